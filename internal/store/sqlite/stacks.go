package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	sqlite3 "modernc.org/sqlite/lib"

	"github.com/corbel-iac/corbel/internal/store"
)

// Create implements store.Store.
func (s *Store) Create(ctx context.Context, stack store.Stack) error {
	return s.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		// A removed stack can be restored under its ID, and no lease from before may fit it then.
		return saveStack(ctx, tx, "INSERT INTO stacks (project, name, description, id, fence) VALUES (?, ?, ?, ?, abs(random() / 4))", stack)
	})
}

func saveStack(ctx context.Context, tx *sql.Tx, statement string, stack store.Stack) error {
	description, err := json.Marshal(stack)
	if err != nil {
		return err
	}
	if _, err = tx.ExecContext(ctx, statement, stack.Project, stack.Name, string(description), stack.ID); hasCode(err, sqlite3.SQLITE_CONSTRAINT) {
		return store.ErrExists
	}
	return err
}

// Find implements store.Store.
func (s *Store) Find(ctx context.Context, project, name string) (store.Stack, error) {
	return only(s.stacks(ctx, "WHERE project = ? AND name = ?", project, name))
}

// ByID implements store.Lender.
func (s *Store) ByID(ctx context.Context, id string) (store.Stack, error) {
	return only(s.stacks(ctx, "WHERE id = ?", id))
}

func only(found []store.Stack, err error) (store.Stack, error) {
	if err != nil {
		return store.Stack{}, err
	}
	if len(found) == 0 {
		return store.Stack{}, store.ErrNotFound
	}
	return found[0], nil
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, project string) ([]store.Stack, error) {
	return s.stacks(ctx, "WHERE ?1 IN ('', project) ORDER BY project, name", project)
}

func (s *Store) stacks(ctx context.Context, condition string, args ...any) (found []store.Stack, err error) {
	err = each(ctx, s.db, func(rows *sql.Rows) error {
		var description []byte
		if err := rows.Scan(&description); err != nil {
			return err
		}
		found = append(found, store.Stack{})
		return json.Unmarshal(description, &found[len(found)-1])
	}, "SELECT description FROM stacks "+condition, args...)
	return found, err
}

// Read implements store.Store.
func (s *Store) Read(ctx context.Context, id string, visit func(store.Seq, []byte, bool) error) error {
	return s.readFrom(ctx, "checkpoints", id, visit)
}

// Replay implements store.Store.
func (s *Store) Replay(ctx context.Context, id string, visit func(store.Seq, []byte, bool) error) error {
	return s.readFrom(ctx, "bases", id, visit)
}

// readFrom visits the stack's snapshot in the named table, and then each later entry.
func (s *Store) readFrom(ctx context.Context, snapshots, id string, visit func(store.Seq, []byte, bool) error) error {
	tx, err := s.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // nothing was written
	var head, last store.Seq
	if err := tx.QueryRowContext(ctx, "SELECT head FROM stacks WHERE id = ?", id).Scan(&head); err != nil {
		return orNotFound(err)
	}
	scan := func(checkpoint bool) func(*sql.Rows) error {
		return func(rows *sql.Rows) error {
			var data []byte
			if err := rows.Scan(&last, &data); err != nil {
				return err
			}
			return visit(last, data, checkpoint)
		}
	}
	if err := each(ctx, tx, scan(true), "SELECT seq, entry FROM "+snapshots+" WHERE stack = ?", id); err != nil {
		return err
	}
	if err := each(ctx, tx, scan(false), "SELECT seq, entry FROM journal WHERE stack = ? AND seq > ? ORDER BY seq", id, last); err != nil {
		return err
	}
	if last < head {
		return visit(head, nil, false)
	}
	return nil
}

func orNotFound(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return store.ErrNotFound
	}
	return err
}

// Updates implements store.Store.
func (s *Store) Updates(ctx context.Context, id string, limit int) (updates [][]byte, err error) {
	if limit == 0 {
		limit = -1
	}
	err = each(ctx, s.db, func(rows *sql.Rows) error {
		updates = append(updates, nil)
		return rows.Scan(&updates[len(updates)-1])
	}, "SELECT description FROM updates WHERE stack = ? ORDER BY number DESC LIMIT ?", id, limit)
	return updates, err
}

// Post implements store.Store.
func (s *Store) Post(ctx context.Context, id string, data []byte) error {
	err := s.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "INSERT INTO inbox (stack, letter) VALUES (?, ?)", id, data)
		return err
	})
	if hasCode(err, sqlite3.SQLITE_CONSTRAINT) {
		return store.ErrNotFound
	}
	return err
}

// Inbox implements store.Store.
func (s *Store) Inbox(ctx context.Context, id string) (letters []store.Letter, err error) {
	err = each(ctx, s.db, func(rows *sql.Rows) error {
		letters = append(letters, store.Letter{})
		letter := &letters[len(letters)-1]
		return rows.Scan(&letter.ID, &letter.Data)
	}, "SELECT id, letter FROM inbox WHERE stack = ? ORDER BY id", id)
	return letters, err
}
