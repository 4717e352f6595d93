// Package corbel is the Corbel engine as a library. Open a Workspace, take a Stack from it,
// and preview, update, refresh or destroy that. The corbel command is one caller of this API.
//
// Nothing here reads or changes the process's directory or environment.
package corbel

import (
	"errors"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/value"
)

// Version is this release of Corbel.
const Version = "0.1.0"

type (
	// Event is something that happened in a run.
	Event = event.Event
	// Summary is the result of a run.
	Summary = event.Summary
	// Surprise holds steps that go beyond what the preview showed.
	Surprise = event.Surprise
	// Value is an immutable value that may hold secrets. Printing it hides them.
	Value = value.Value
)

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
}

func (e *RunError) Error() string {
	if len(e.problems) == 0 {
		return "the run was cancelled"
	}
	return e.problems.Error()
}
