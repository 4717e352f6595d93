package postgres

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/corbel-iac/corbel/internal/store"
)

func (db *database) Create(ctx context.Context, stack store.Stack) error {
	description, err := json.Marshal(stack)
	if err != nil {
		return err
	}
	statement := "INSERT INTO corbel.stacks (id, project, name, description) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING"
	var created, maybeCreated bool
	err = db.do(ctx, briefly(), func(ctx context.Context) error {
		tag, err := db.pool.Exec(ctx, db.sql(statement), stack.ID, stack.Project, stack.Name, string(description))
		if created = tag.RowsAffected() > 0; err == nil && !created && maybeCreated {
			return db.pool.QueryRow(ctx, db.sql("SELECT EXISTS (SELECT FROM corbel.stacks WHERE id = $1 AND description = $2)"),
				stack.ID, string(description)).Scan(&created)
		}
		maybeCreated = true
		return err
	})
	if err == nil && !created {
		return store.ErrExists
	}
	return err
}

func (db *database) Find(ctx context.Context, project, name string) (store.Stack, error) {
	found, err := collect(ctx, db, briefly(), scanStack, "SELECT description FROM corbel.stacks WHERE project = $1 AND name = $2", project, name)
	return only(found, err, store.ErrNotFound)
}

func (db *database) ByID(ctx context.Context, id string) (store.Stack, error) {
	found, err := collect(ctx, db, briefly(), scanStack, "SELECT description FROM corbel.stacks WHERE id = $1", id)
	return only(found, err, store.ErrNotFound)
}

func (db *database) Extent(ctx context.Context, id string) (store.Extent, error) {
	found, err := collect(ctx, db, briefly(), pgx.RowToStructByPos[store.Extent],
		"SELECT coalesce((SELECT seq FROM corbel.bases WHERE stack = $1), 0), head FROM corbel.stacks WHERE id = $1", id)
	return only(found, err, store.ErrNotFound)
}

// only returns the row of a statement that has at most one.
func only[T any](rows []T, err, absent error) (row T, _ error) {
	switch {
	case err != nil:
		return row, err
	case len(rows) == 0:
		return row, absent
	}
	return rows[0], nil
}

func (db *database) List(ctx context.Context, project string) ([]store.Stack, error) {
	return collect(ctx, db, briefly(), scanStack, "SELECT description FROM corbel.stacks WHERE $1 = '' OR project = $1 ORDER BY project, name", project)
}

func scanStack(row pgx.CollectableRow) (stack store.Stack, err error) {
	var description []byte
	if err = row.Scan(&description); err == nil {
		err = json.Unmarshal(description, &stack)
	}
	return stack, err
}

func (db *database) Read(ctx context.Context, id string, visit func(store.Seq, []byte, bool) error) error {
	return db.readFrom(ctx, "checkpoints", id, visit)
}

func (db *database) Replay(ctx context.Context, id string, visit func(store.Seq, []byte, bool) error) error {
	return db.readFrom(ctx, "bases", id, visit)
}

// journalQuery is one statement, and so has one view. Its last row, without data, is the journal's end.
const journalQuery = `
	SELECT 1 AS part, seq, entry FROM corbel.%[1]s WHERE stack = $1
	UNION ALL SELECT 2, seq, entry FROM corbel.journal WHERE stack = $1 AND seq > (SELECT coalesce(max(seq), 0) FROM corbel.%[1]s WHERE stack = $1)
	UNION ALL SELECT 3, head, NULL FROM corbel.stacks WHERE id = $1
	ORDER BY part, seq`

const snapshotPart, endPart = 1, 3

// readFrom visits the stack's snapshot in the named table, and then each later entry.
func (db *database) readFrom(ctx context.Context, snapshots, id string, visit func(store.Seq, []byte, bool) error) error {
	select {
	case db.readers <- struct{}{}:
		defer func() { <-db.readers }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var outcome error
	err := db.do(ctx, briefly().forLongWork(), func(ctx context.Context) error {
		// This mode has results in binary, at half the size, and prepares nothing that a pooler could lose.
		rows, err := db.pool.Query(ctx, db.sql(fmt.Sprintf(journalQuery, snapshots)), pgx.QueryExecModeCacheDescribe, id)
		if err != nil {
			return err
		}
		defer rows.Close()
		if !rows.Next() {
			outcome = store.ErrNotFound
			return rows.Err()
		}
		outcome = db.visitRows(rows, visit) // what the reader has seen cannot be tried again
		return nil
	})
	if err != nil {
		return err
	}
	return outcome
}

// visitRows starts with the current row.
func (db *database) visitRows(rows pgx.Rows, visit func(store.Seq, []byte, bool) error) error {
	var last int64
	for more := true; more; more = rows.Next() {
		var part int
		var seq int64
		var data []byte
		if err := rows.Scan(&part, &seq, &data); err != nil {
			return err
		}
		if part == endPart && seq <= last {
			continue
		}
		if err := visit(store.Seq(seq), data, part == snapshotPart); err != nil {
			return err
		}
		last = seq
	}
	if err := rows.Err(); err != nil {
		return fmt.Errorf("%s: %w", db.name, err)
	}
	return nil
}

func (db *database) Updates(ctx context.Context, id string, limit int) ([][]byte, error) {
	return collect(ctx, db, briefly().forLongWork(), pgx.RowTo[[]byte],
		"SELECT description FROM corbel.updates WHERE stack = $1 ORDER BY number DESC LIMIT nullif($2::bigint, 0)", id, limit)
}

func (db *database) Post(ctx context.Context, id string, data []byte) error {
	_, err := db.exec(ctx, briefly().forBytes(len(data)),
		"INSERT INTO corbel.inbox (stack, letter, stamp) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", id, data, randomNumber())
	if hasCode(err, foreignKeyViolation) {
		return store.ErrNotFound
	}
	return err
}

func (db *database) Inbox(ctx context.Context, id string) ([]store.Letter, error) {
	return collect(ctx, db, briefly().forLongWork(), pgx.RowToStructByPos[store.Letter], "SELECT id, letter FROM corbel.inbox WHERE stack = $1 ORDER BY id", id)
}
