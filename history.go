package corbel

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/history"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/value"
)

// gitPatience is how long after its start a run still waits to hear whether the checkout is dirty.
const gitPatience = 200 * time.Millisecond

// Update is one entry of a stack's history.
type Update struct {
	Number int
	// Kind is "update", "refresh", "destroy", "rollback", "import", "rename", "edit" or "recover".
	Kind    string
	Message string
	// Result is "succeeded", "failed" or "in-progress". End is zero if the run never ended.
	Result string
	// Cancelled says that a failed run was asked to stop.
	Cancelled   bool
	Start, End  time.Time
	Changes     map[string]int
	Environment map[string]string
	// Config maps NAMESPACE:KEY to the value that the run had.
	Config Value
	// Restores, on a rollback, is the update whose end it returns to.
	Restores *int
	// Migration names the migration that the update is part of.
	Migration string
}

// History lists at most limit updates, newest first; 0 is no limit. Only secrets need the key.
func (s *Stack) History(ctx context.Context, limit int, secrets bool) ([]Update, error) {
	cipher, err := s.stateCipher(ctx, secrets)
	if err != nil {
		return nil, err
	}
	stored, err := journal.History(ctx, s.store, s.stored.ID, limit)
	if err != nil {
		return nil, err
	}
	holder, err := s.store.Holder(ctx, s.stored.ID)
	if err != nil {
		return nil, err
	}
	updates := make([]Update, len(stored))
	for i, update := range stored {
		if update.Result == journal.InProgress && holder == nil {
			update.Result = journal.Failed
		}
		updates[i] = Update{
			Number: update.Number, Kind: update.Kind, Message: update.Message, Result: update.Result, Start: update.Start, End: update.End,
			Changes: update.Changes, Environment: update.Environment, Cancelled: update.Cancelled,
			Restores: update.Restores, Migration: update.Migration,
		}
		if updates[i].Config, err = (value.Codec{Cipher: secret.WithRetired(cipher, s.stored.Rekeyed.DataKeys)}).Decode(update.Config); err != nil {
			return nil, s.explainRead(ctx, err)
		}
	}
	return updates, nil
}

// Difference leads from the state after one update to that after another.
type Difference = history.Difference

// Difference compares the states after two updates, of which either may be the earlier. Update 0
// is the empty stack. It needs the key, or a changed secret would not show.
func (s *Stack) Difference(ctx context.Context, from, to int) (*Difference, error) {
	key, err := s.unlock(ctx)
	if err != nil {
		return nil, err
	}
	updates, err := s.updates(ctx)
	if err != nil {
		return nil, err
	}
	d, lostConfig, err := journal.Difference(ctx, s.store, s.stored, key, updates, from, to, nil)
	if err = cmp.Or(s.checkHistoryKey(ctx), err); err != nil {
		return nil, err
	}
	if lostConfig {
		s.workspace.report(diag.Warningf(diag.Pos{}, "config is not compared: the run that had that of update %d has been pruned", min(from, to)))
	}
	return d, nil
}

// stateAt is journal.StateAt, with the stack's key.
func (s *Stack) stateAt(ctx context.Context, at store.Seq, later func(state.Entry, *state.State)) (*state.State, error) {
	key, err := s.unlock(ctx)
	if err != nil {
		return nil, err
	}
	past, err := journal.StateAt(ctx, s.store, s.stored, key, at, later)
	return past, cmp.Or(s.checkHistoryKey(ctx), err)
}

// ExportAfter is Export for the state after an earlier update.
func (s *Stack) ExportAfter(ctx context.Context, number int, showSecrets bool) ([]byte, error) {
	updates, err := s.updates(ctx)
	if err != nil {
		return nil, err
	}
	last, err := journal.EndOf(updates, number)
	if err != nil {
		return nil, err
	}
	past, err := s.stateAt(ctx, last, nil)
	if err != nil {
		return nil, err
	}
	ledger := s.stored.Migrations
	if slices.ContainsFunc(updates, func(u journal.Update) bool {
		return u.Number > number && (u.Migration != "" || u.Kind == journal.KindImport)
	}) {
		ledger = nil // it describes a later state
	}
	return s.export(past, ledger, showSecrets)
}

// PruneOptions say which updates stay: those that Keep or Before spares, and always the latest.
type PruneOptions struct {
	// Keep counts the newest updates.
	Keep int
	// Before, if set, spares the updates that started then or later.
	Before time.Time
	// Confirm, if set, may refuse to lose the updates from first to last.
	Confirm func(ctx context.Context, first, last int) error
}

// PruneHistory removes old updates for good, and counts them. It then clears the store of their
// bytes, also if an earlier prune did the removing.
func (s *Stack) PruneHistory(ctx context.Context, options PruneOptions) (pruned int, err error) {
	if options.Keep < 0 || (options.Keep == 0 && options.Before.IsZero()) {
		return 0, errors.New("a prune needs a number of updates to keep, or a time")
	}
	key, err := s.unlock(ctx)
	if err != nil {
		return 0, err
	}
	err = s.withLease(ctx, key, false, func(writer *journal.Writer, _ *state.State) error {
		updates, err := journal.History(ctx, s.store, s.stored.ID, 0)
		if err != nil {
			return err
		}
		kept, held := journal.Retention{Keep: options.Keep, Since: options.Before}.Kept(updates)
		if held {
			s.workspace.inform("The history stays from update %d on: the latest change did not succeed, and `corbel rollback` needs that much.", updates[kept-1].Number)
		}
		if kept == len(updates) {
			return nil
		}
		if options.Confirm != nil {
			if err := options.Confirm(ctx, updates[len(updates)-1].Number, updates[kept].Number); err != nil {
				return err
			}
		}
		if err = writer.Prune(ctx, updates[kept-1]); err == nil {
			pruned = len(updates) - kept
		}
		return err
	})
	if err != nil {
		return pruned, err
	}
	if err := s.store.Scrub(ctx); errors.Is(err, store.ErrCopiesStay) {
		s.workspace.report(diag.Warningf(diag.Pos{}, "the history is pruned, but %v", err))
	} else if err != nil {
		return pruned, diag.Errorf(diag.Pos{}, "the history is pruned, but the store may still hold the bytes of what went: %v", err).WithHint("Run the command again.")
	}
	return pruned, nil
}
