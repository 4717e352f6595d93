package journal

import (
	"context"
	"slices"
	"time"

	"github.com/corbel-iac/corbel/internal/store"
)

// Retention says which updates outlast a prune: those that either field keeps, and the latest.
type Retention struct {
	// Keep counts the newest updates.
	Keep int
	// Since, if set, keeps those that started then or later.
	Since time.Time
}

// Kept counts the updates that stay of a history that is newest first. held says that there
// are more than were asked for, because a rollback has yet to return to one of them.
func (r Retention) Kept(history []Update) (count int, held bool) {
	for i, update := range history {
		if i == 0 || i < r.Keep || (!r.Since.IsZero() && !update.Start.Before(r.Since)) {
			count = i + 1
		}
	}
	latest := slices.IndexFunc(history, func(u Update) bool { return u.changesObjects() || (u.Restores != nil && u.Result != Succeeded) })
	if latest < 0 || history[latest].Result == Succeeded {
		return count, false
	}
	target, err := stepBack(history)
	for err == nil && count < len(history) && history[count].Number >= target.Number {
		count, held = count+1, true
	}
	return count, held
}

// Prune makes the history begin with the state after first. Nothing of an earlier state is
// kept, so that a value which first made secret is no longer stored in the open.
func (w *Writer) Prune(ctx context.Context, first Update) error {
	if err := w.Flush(); err != nil {
		return err
	}
	base, err := Past(ctx, w.Store, w.Stack.ID, w.Cipher, first.Last, nil)
	if err != nil {
		return err
	}
	prune := &store.Prune{Through: first.Last, FirstUpdate: first.Number}
	if prune.Base, err = w.encode(base.Snapshot()); err != nil {
		return err
	}
	return w.lease.Commit(ctx, store.Batch{Prune: prune})
}
