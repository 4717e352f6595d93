package corbel

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/state"
)

// commitAdoption is one transaction, which also ends the stack's Adopting. describe adds to s.stored.
func (s *Stack) commitAdoption(ctx context.Context, entry state.Entry, message string, describe func()) error {
	key, err := s.unlock(ctx)
	if err != nil {
		return err
	}
	return s.withLease(ctx, key, false, func(writer *journal.Writer, current *state.State) error {
		s.stored.Adopting = false
		// Another run may have come between the first look and the lease.
		if err := cmp.Or(s.checkNeverUpdated(ctx), s.checkNotMoving()); err != nil {
			return err
		} else if len(current.Records())+len(current.Pending()) > 0 {
			return stackExists{name: s.Name()}
		}
		describe()
		update := s.describeUpdate(journal.KindImport, message)
		return writer.Commit(ctx, journal.Edit{Entries: []state.Entry{entry}, Stack: &s.stored, Update: update}, current)
	})
}

func (s *Stack) checkNeverUpdated(ctx context.Context) error {
	updates, err := journal.History(ctx, s.store, s.stored.ID, 1)
	if err != nil || len(updates) == 0 {
		return err
	}
	return diag.Errorf(diag.Pos{}, "the store already has a stack %s/%s, and adoption never overwrites one", s.Project(), s.Name()).
		WithHint("`corbel stack history --stack %s` shows where it came from. To replace its state all the same, use `corbel stack import`.", s.Name())
}

// checkAdopted keeps a run from taking a half-made stack for an empty one, and creating everything again.
func (s *Stack) checkAdopted() error {
	if !s.stored.Adopting {
		return nil
	}
	return diag.Errorf(diag.Pos{}, "the adoption of stack '%s' has not finished, so it has no state yet", s.Name()).
		WithHint("Run the same `corbel adopt` command again. To give up, run `corbel stack rm %s --preserve-config`, which keeps %s.", s.Name(), filepath.Base(cmp.Or(s.configPath, "its config file")))
}
