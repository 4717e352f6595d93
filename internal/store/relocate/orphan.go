package relocate

import (
	"context"
	"errors"
	"fmt"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/store"
)

// RunWithoutSource does step 4 alone, for a move whose source is lost for good. From is unused.
// Nothing here can show that the source is gone, so Approve must ask.
func (m Move) RunWithoutSource(ctx context.Context) (err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	target, err := hold(ctx, m.To, m, stop)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, target.release()) }()
	arrived, err := store.FindByID(ctx, m.To, m.ID)
	switch {
	case err != nil:
		return err
	case arrived.MovedTo != nil:
		return arrived.CheckPresent()
	case arrived.CheckPresent() == nil:
		return fmt.Errorf("stack '%s' is in use in the store %s already", arrived.Name, m.To.URL)
	case !arrived.MovedFrom.Verified:
		return diag.Errorf(diag.Pos{}, "the copy of stack '%s' was never finished, and may lack resources, so it cannot be put into use", arrived.Name).
			WithHint("Restore the store %s, and move the stack again. Failing that, remove the copy with `corbel stack rm %s --force`, and import an export.",
				arrived.MovedFrom.Store, arrived.Name)
	}
	if err := m.Approve(arrived); err != nil {
		return err
	}
	return putIntoUse(ctx, arrived, target)
}
