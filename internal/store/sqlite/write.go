package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
)

// change is the work of a write. It must use the context that it is given.
type change func(context.Context, *sql.Tx) error

type queuedWrite struct {
	ctx    context.Context
	change change
	result chan error
}

// write makes a change durably, in whole or not at all. Those that wait for the turn together,
// as the writes of many stacks do, share one transaction and so one wait for the disk.
func (s *Store) write(ctx context.Context, work change) error {
	own := &queuedWrite{ctx, work, make(chan error, 1)}
	s.queueMu.Lock()
	s.queue = append(s.queue, own)
	s.queueMu.Unlock()
	select {
	case err := <-own.result:
		return err
	case <-ctx.Done():
		if s.withdraw(own) {
			return ctx.Err()
		}
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		switch group := s.takeQueue(own); len(group) {
		case 0: // the turn before has served it
		case 1:
			return s.transact(ctx, work)
		default:
			s.writeTogether(group)
		}
	}
	return <-own.result
}

// withdraw reports false if a transaction already has the write.
func (s *Store) withdraw(own *queuedWrite) bool {
	s.queueMu.Lock()
	defer s.queueMu.Unlock()
	at := slices.Index(s.queue, own)
	if at >= 0 {
		s.queue = slices.Delete(s.queue, at, at+1)
	}
	return at >= 0
}

// takeQueue returns all the writes that wait, if own is still among them.
func (s *Store) takeQueue(own *queuedWrite) (group []*queuedWrite) {
	s.queueMu.Lock()
	defer s.queueMu.Unlock()
	if slices.Contains(s.queue, own) {
		group, s.queue = s.queue, nil
	}
	return group
}

// writeTogether undoes a change that fails, and keeps the others. No caller's context reaches
// SQLite, since interrupting one statement would roll back the whole transaction.
func (s *Store) writeTogether(group []*queuedWrite) {
	failures := make([]error, len(group))
	err := s.transact(context.Background(), func(ctx context.Context, tx *sql.Tx) error {
		for i, w := range group {
			if failures[i] = w.ctx.Err(); failures[i] != nil {
				continue
			}
			if _, err := tx.ExecContext(ctx, "SAVEPOINT change"); err != nil {
				return err
			}
			end := "RELEASE change"
			if failures[i] = w.change(ctx, tx); failures[i] != nil {
				end = "ROLLBACK TO change; RELEASE change"
			}
			// This fails if SQLite has given up the transaction, as it may when the disk is full.
			if _, err := tx.ExecContext(ctx, end); err != nil {
				return cmp.Or(failures[i], err)
			}
		}
		return nil
	})
	for i, w := range group {
		// A refusal may rest on an earlier change of the group, and so stands only if that does.
		w.result <- cmp.Or(err, failures[i])
	}
}

func (s *Store) transact(ctx context.Context, work change) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := work(ctx, tx); err != nil {
		_ = tx.Rollback() // the first error is the one that explains
		return err
	}
	return tx.Commit()
}
