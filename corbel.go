// Package corbel is the Corbel engine as a library. Open a Workspace, take a Stack from it,
// and preview, update, refresh or destroy that. The corbel command is one caller of this API.
//
// Nothing here changes the process's directory or environment, or handles its signals.
// docs/embedding.md is the guide.
package corbel

import (
	"context"
	"errors"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
)

// Version is this release of Corbel.
const Version = "0.1.0"

var (
	// ErrChanges is returned by a run that was told to expect no changes, and found some.
	ErrChanges = errors.New("changes were found where none were expected")
	// ErrRolledBack is wrapped by the error of an update that failed and was rolled back.
	ErrRolledBack = errors.New("the update failed, and has been rolled back")
	// ErrDeclined is returned by a run whose preview was not confirmed.
	ErrDeclined = errors.New("the changes were not confirmed, and nothing was changed")
)

// RunError is returned by a run that failed or was cancelled. Its problems have also been
// emitted as events.
type RunError struct {
	problems  diag.List
	Cancelled bool
	// cause is the error of the caller's context, if that has ended.
	cause error
	// stopped is why the run was cancelled, such as by `corbel cancel` or by the loss of its store.
	stopped error
}

// Problems lists what went wrong, with known secrets masked.
func (e *RunError) Problems() []Diagnostic { return slices.Clone(e.problems) }

// Is makes a cancelled run a context.Canceled, or a context.DeadlineExceeded if its time ran out.
func (e *RunError) Is(target error) bool {
	if errors.Is(e.stopped, target) {
		return true
	} else if e.cause != nil {
		return errors.Is(e.cause, target)
	}
	return e.Cancelled && target == context.Canceled
}

func (e *RunError) Error() string {
	if len(e.problems) == 0 {
		return "the run was cancelled"
	}
	return e.problems.Error()
}
