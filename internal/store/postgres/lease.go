package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/corbel-iac/corbel/internal/store"
)

// randomNumber is never 0. As a fencing number, it lets a writer recognise a grant whose answer
// it missed, and does not come again in a database that is restored from a backup.
func randomNumber() int64 { return 1 + rand.Int64N(math.MaxInt64) }

// writer is a stack's latest lease. Its fence is 0 if that has ended, and its holder nil unless it is live.
type writer struct {
	fence  int64
	holder *store.Holder
	died   bool
}

func (db *database) writer(ctx context.Context, id string) (writer, error) {
	found, err := collect(ctx, db, briefly(), func(row pgx.CollectableRow) (w writer, err error) {
		var description []byte
		if err = row.Scan(&w.fence, &description); err != nil {
			return w, err
		}
		if w.died = w.fence != 0 && hasDied(w.fence); description != nil && !w.died {
			err = json.Unmarshal(description, &w.holder)
		}
		return w, err
	}, "SELECT coalesce(fence, 0), CASE WHEN expires > clock_timestamp() THEN holder END FROM corbel.stacks WHERE id = $1", id)
	return only(found, err, store.ErrNotFound)
}

// forget removes what a killed writer has left on this machine, once its lease has ended.
func (w writer) forget() {
	if w.died {
		_ = os.Remove(pulsePath(w.fence)) // it may be another user's
	}
}

func (db *database) Holder(ctx context.Context, id string) (*store.Holder, error) {
	current, err := db.writer(ctx, id)
	return current.holder, err
}

const endLease = "UPDATE corbel.stacks SET fence = NULL, holder = NULL WHERE id = $1 AND fence = $2"

func (db *database) Cancel(ctx context.Context, id string, force bool) (*store.Holder, error) {
	current, err := db.writer(ctx, id)
	if err != nil {
		return nil, err
	}
	statement := "UPDATE corbel.stacks SET stop = true WHERE id = $1 AND fence = $2"
	if force {
		statement = endLease
	}
	if _, err = db.exec(ctx, briefly(), statement, id, current.fence); err == nil && force {
		current.forget()
	}
	return current.holder, err
}

type lease struct {
	db       *database
	id       string
	fence    int64
	term     time.Duration
	endPulse func()
	// renewed is when the present term was asked for.
	renewed atomic.Pointer[time.Time]
	// committing makes batches reach the server in the order of their numbers.
	committing sync.Mutex
	batches    int64
}

func (db *database) Acquire(ctx context.Context, id string, holder store.Holder, term time.Duration) (store.Lease, error) {
	l := &lease{db: db, id: id, fence: randomNumber(), term: term}
	l.endPulse = sync.OnceFunc(startPulse(ctx, l.fence))
	if err := l.take(ctx, holder); err != nil {
		l.endPulse()
		return nil, err
	}
	return l, nil
}

func (db *database) Lend(ctx context.Context, loan store.Loan, holder store.Holder) error {
	return db.lent(loan).take(ctx, holder)
}

func (db *database) Lent(loan store.Loan) store.Lease { return db.lent(loan) }

// lent uses the ticket as the fencing number. No pulse has that number, so the term decides alone.
func (db *database) lent(loan store.Loan) *lease {
	l := &lease{db: db, id: loan.Stack, fence: loan.Ticket, term: loan.Term, batches: loan.Commits, endPulse: func() {}}
	l.renewed.Store(new(time.Now()))
	return l
}

func (l *lease) take(ctx context.Context, holder store.Holder) error {
	description, err := json.Marshal(holder)
	if err != nil {
		return err
	}
	for {
		l.renewed.Store(new(time.Now()))
		current, err := l.db.writer(ctx, l.id)
		switch {
		case err != nil:
			return err
		case current.fence == l.fence: // granted, and the answer was lost
			return nil
		case current.holder != nil:
			return &store.LockedError{Holder: *current.holder}
		}
		// A grant that is given up halfway would keep the stack locked for a term.
		taken, err := l.db.exec(context.WithoutCancel(ctx), briefly(), `
			UPDATE corbel.stacks SET fence = $2, holder = $3, expires = clock_timestamp() + $4::bigint * interval '1 microsecond', stop = false, commits = 0
			WHERE id = $1 AND (fence IS NULL OR fence = $5 AND ($6 OR expires <= clock_timestamp()))`,
			l.id, l.fence, string(description), l.term.Microseconds(), current.fence, current.died)
		if taken {
			current.forget()
		}
		if taken || err != nil {
			return err
		}
	}
}

// patience lasts to the end of the term: until then, nobody else can have the stack.
func (l *lease) patience() patience { return patience{l.renewed.Load().Add(l.term), silence} }

// largestBatch keeps a batch, which is sent in hex, within the longest text that the server parses.
const largestBatch = 250_000_000

func sizeOf(batch store.Batch) int {
	size := len(batch.Checkpoint) + len(batch.Update)
	for _, entry := range batch.Entries {
		size += len(entry)
	}
	if batch.Prune != nil {
		size += len(batch.Prune.Base)
	}
	return size
}

func (l *lease) Commit(ctx context.Context, batch store.Batch) error {
	size := sizeOf(batch)
	if size > largestBatch {
		return fmt.Errorf("a PostgreSQL store takes %d MB in one commit, and this one has %d MB: split the stack with `corbel state move`", largestBatch/1_000_000, size/1_000_000)
	}
	patience := l.patience().forBytes(size)
	var through, base, firstUpdate, project, name, description any
	if p := batch.Prune; p != nil {
		through, base, firstUpdate, patience = int64(p.Through), p.Base, p.FirstUpdate, patience.forLongWork()
	}
	if batch.Stack != nil {
		stack := *batch.Stack
		stack.ID = l.id
		encoded, err := json.Marshal(stack)
		if err != nil {
			return err
		}
		project, name, description = stack.Project, stack.Name, string(encoded)
	}
	l.committing.Lock()
	defer l.committing.Unlock()
	l.batches++
	rows, err := collect(ctx, l.db, patience, pgx.RowTo[bool],
		"SELECT corbel.commit_batch($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)",
		l.id, l.fence, l.batches, int64(batch.After), batch.Entries, batch.Checkpoint, batch.UpdateNumber, batch.Update, batch.Handled,
		through, base, firstUpdate, project, name, description)
	if hasCode(err, uniqueViolation) && batch.Stack != nil {
		return store.ErrExists
	}
	if err == nil && !rows[0] {
		return store.ErrLeaseLost
	}
	return err
}

func (l *lease) Renew(ctx context.Context) (stop bool, err error) {
	asked := time.Now()
	rows, err := collect(ctx, l.db, l.patience(), pgx.RowTo[bool],
		"UPDATE corbel.stacks SET expires = clock_timestamp() + $3::bigint * interval '1 microsecond' WHERE id = $1 AND fence = $2 RETURNING stop",
		l.id, l.fence, l.term.Microseconds())
	if stop, err = only(rows, err, store.ErrLeaseLost); err == nil {
		l.renewed.Store(&asked)
	}
	return stop, err
}

func (l *lease) Remove(ctx context.Context) error {
	var removed, maybeRemoved bool
	err := l.db.do(ctx, l.patience().forLongWork(), func(ctx context.Context) error {
		tag, err := l.db.pool.Exec(ctx, l.db.sql("DELETE FROM corbel.stacks WHERE id = $1 AND fence = $2"), l.id, l.fence)
		if removed = tag.RowsAffected() > 0; err == nil && !removed && maybeRemoved {
			return l.db.pool.QueryRow(ctx, l.db.sql("SELECT NOT EXISTS (SELECT FROM corbel.stacks WHERE id = $1)"), l.id).Scan(&removed)
		}
		maybeRemoved = true
		return err
	})
	if err == nil && !removed {
		return store.ErrLeaseLost
	}
	return err
}

func (l *lease) Release(ctx context.Context) error {
	defer l.endPulse()
	_, err := l.db.exec(ctx, l.patience(), endLease, l.id, l.fence)
	return err
}
