package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/corbel-iac/corbel/internal/filelock"
	"github.com/corbel-iac/corbel/internal/store"
)

// A writer holds a lock on a file of its own for as long as it lives. The system drops that
// lock with the process, so a killed writer's lease need not run out first.
func (s *Store) pulsePath(id string, fence int64) string {
	return filepath.Join(s.dir, "leases", fmt.Sprintf("%x.%d", id, fence))
}

func (s *Store) isAlive(id string, fence int64) bool {
	held, err := filelock.Held(s.pulsePath(id, fence))
	return held || err != nil
}

// writer returns the stack's fencing number, and its holder if that is live.
func (s *Store) writer(ctx context.Context, db querier, id string) (fence int64, holder *store.Holder, err error) {
	var description []byte
	var expires int64
	var lent bool
	err = db.QueryRowContext(ctx, `SELECT fence, holder, expires, EXISTS (SELECT 1 FROM loans WHERE stack = id AND loans.fence = stacks.fence)
		FROM stacks WHERE id = ?`, id).Scan(&fence, &description, &expires, &lent)
	if err != nil {
		return 0, nil, orNotFound(err)
	}
	if description == nil || time.Now().UnixNano() >= expires || (!lent && !s.isAlive(id, fence)) {
		return fence, nil, nil
	}
	err = json.Unmarshal(description, &holder)
	return fence, holder, err
}

// Holder implements store.Store.
func (s *Store) Holder(ctx context.Context, id string) (*store.Holder, error) {
	_, holder, err := s.writer(ctx, s.db, id)
	return holder, err
}

// Cancel implements store.Store.
func (s *Store) Cancel(ctx context.Context, id string, force bool) (holder *store.Holder, err error) {
	err = s.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		var fence int64
		if fence, holder, err = s.writer(ctx, tx, id); err != nil {
			return err
		}
		statement := "UPDATE stacks SET stop = 1 WHERE id = ?"
		if force {
			statement = "UPDATE stacks SET fence = fence + 1, holder = NULL WHERE id = ?"
			_ = os.Remove(s.pulsePath(id, fence)) // no later writer would know of it
		}
		_, err := tx.ExecContext(ctx, statement, id)
		return err
	})
	return holder, err
}

type lease struct {
	store *Store
	id    string
	term  time.Duration
	// A lease is either this process's, with a fence and a pulse, or lent, with a ticket.
	fence   int64
	pulse   *filelock.Lock
	ticket  int64
	commits int64
}

// isCurrent is the condition on a stack's row that a lease's id, fence and ticket hold it.
const isCurrent = `id = ?1 AND holder IS NOT NULL AND fence = iif(?3, (SELECT fence FROM loans WHERE stack = ?1 AND ticket = ?3), ?2)`

// Acquire implements store.Store.
func (s *Store) Acquire(ctx context.Context, id string, holder store.Holder, term time.Duration) (store.Lease, error) {
	l := &lease{store: s, id: id, term: term}
	err := s.write(ctx, func(ctx context.Context, tx *sql.Tx) (err error) {
		if l.fence, err = s.grant(ctx, tx, id, holder, term); err == nil {
			l.pulse, err = filelock.Acquire(ctx, s.pulsePath(id, l.fence))
		}
		return err
	})
	if err != nil {
		l.endPulse()
		return nil, err
	}
	return l, nil
}

// Lend implements store.Lender.
func (s *Store) Lend(ctx context.Context, loan store.Loan, holder store.Holder) error {
	return s.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		var granted bool
		err := tx.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM stacks WHERE "+isCurrent+")", loan.Stack, 0, loan.Ticket).Scan(&granted)
		if granted || err != nil {
			return err
		}
		fence, err := s.grant(ctx, tx, loan.Stack, holder, loan.Term)
		if err == nil {
			_, err = tx.ExecContext(ctx, "INSERT OR REPLACE INTO loans VALUES (?, ?, ?, 0)", loan.Stack, fence, loan.Ticket)
		}
		return err
	})
}

// Lent implements store.Lender.
func (s *Store) Lent(loan store.Loan) store.Lease {
	return &lease{store: s, id: loan.Stack, term: loan.Term, ticket: loan.Ticket, commits: loan.Commits}
}

// grant gives holder the stack's next fencing number, unless it has a live writer.
func (s *Store) grant(ctx context.Context, tx *sql.Tx, id string, holder store.Holder, term time.Duration) (int64, error) {
	fence, current, err := s.writer(ctx, tx, id)
	if err != nil {
		return 0, err
	}
	if current != nil {
		return 0, &store.LockedError{Holder: *current}
	}
	_ = os.Remove(s.pulsePath(id, fence)) // left behind if its writer was killed
	description, err := json.Marshal(holder)
	if err == nil {
		_, err = tx.ExecContext(ctx, "UPDATE stacks SET fence = ?, holder = ?, expires = ?, stop = 0 WHERE id = ?",
			fence+1, string(description), time.Now().Add(term).UnixNano(), id)
	}
	return fence + 1, err
}

// isRepeated counts a commit of a lent lease, and reports whether it has been applied before.
func (l *lease) isRepeated(ctx context.Context, tx *sql.Tx) (bool, error) {
	if l.ticket == 0 {
		return false, nil
	}
	l.commits++
	statement, err := l.store.statement(ctx, tx, "UPDATE loans SET commits = ?1 WHERE stack = ?2 AND commits < ?1")
	if err != nil {
		return false, err
	}
	result, err := statement.ExecContext(context.WithoutCancel(ctx), l.commits, l.id)
	if err != nil {
		return false, err
	}
	changed, err := result.RowsAffected()
	return changed == 0, err
}

func (l *lease) endPulse() {
	if l.pulse != nil {
		l.pulse.Release()
	}
}

// fenced runs change in a transaction that only this lease's holder can open.
func (l *lease) fenced(ctx context.Context, change func(ctx context.Context, tx *sql.Tx, head store.Seq, stop bool) error) error {
	return l.store.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		var head store.Seq
		var stop bool
		query, err := l.store.statement(ctx, tx, "SELECT head, stop FROM stacks WHERE "+isCurrent)
		if err == nil {
			err = query.QueryRowContext(ctx, l.id, l.fence, l.ticket).Scan(&head, &stop)
		}
		if errors.Is(err, sql.ErrNoRows) {
			return store.ErrLeaseLost
		} else if err != nil {
			return err
		}
		return change(ctx, tx, head, stop)
	})
}

func (l *lease) Commit(ctx context.Context, batch store.Batch) error {
	return l.fenced(ctx, func(ctx context.Context, tx *sql.Tx, head store.Seq, _ bool) (err error) {
		if repeated, err := l.isRepeated(ctx, tx); repeated || err != nil {
			return err
		}
		if head != batch.After && (len(batch.Entries) > 0 || batch.Checkpoint != nil) {
			return fmt.Errorf("the journal ends at entry %d, not %d", head, batch.After)
		}
		exec := func(statement string, args ...any) {
			if err == nil {
				_, err = tx.ExecContext(ctx, statement, args...)
			}
		}
		often := func(text string, args ...any) {
			var statement *sql.Stmt
			if err == nil {
				statement, err = l.store.statement(ctx, tx, text)
			}
			if err == nil {
				// A context that can end costs each statement a goroutine. The transaction heeds it.
				_, err = statement.ExecContext(context.WithoutCancel(ctx), args...)
			}
		}
		for _, entry := range batch.Entries {
			head++
			often("INSERT INTO journal VALUES (?, ?, ?)", l.id, int64(head), entry)
		}
		if len(batch.Entries) > 0 {
			often("UPDATE stacks SET head = ? WHERE id = ?", head, l.id)
		}
		if batch.Checkpoint != nil {
			exec("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?)", l.id, head, batch.Checkpoint)
		}
		if batch.Update != nil {
			exec("INSERT OR REPLACE INTO updates VALUES (?, ?, ?)", l.id, batch.UpdateNumber, batch.Update)
		}
		for _, letter := range batch.Handled {
			exec("DELETE FROM inbox WHERE stack = ? AND id = ?", l.id, letter)
		}
		if err == nil && batch.Prune != nil {
			err = prune(ctx, tx, l.id, head, batch.Prune)
		}
		if err == nil && batch.Stack != nil {
			stack := *batch.Stack
			stack.ID = l.id
			err = saveStack(ctx, tx, "UPDATE stacks SET project = ?, name = ?, description = ? WHERE id = ?", stack)
		}
		return err
	})
}

func (l *lease) Renew(ctx context.Context) (stop bool, err error) {
	err = l.fenced(ctx, func(ctx context.Context, tx *sql.Tx, _ store.Seq, asked bool) error {
		stop = asked
		_, err := tx.ExecContext(ctx, "UPDATE stacks SET expires = ? WHERE id = ?", time.Now().Add(l.term).UnixNano(), l.id)
		return err
	})
	return stop, err
}

func (l *lease) Remove(ctx context.Context) error {
	return l.fenced(ctx, func(ctx context.Context, tx *sql.Tx, _ store.Seq, _ bool) error {
		_, err := tx.ExecContext(ctx, "DELETE FROM stacks WHERE id = ?", l.id)
		return err
	})
}

func (l *lease) Release(ctx context.Context) error {
	defer l.endPulse()
	return l.store.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "UPDATE stacks SET holder = NULL WHERE "+isCurrent, l.id, l.fence, l.ticket)
		return err
	})
}
