package fleet

import (
	"time"

	"github.com/corbel-iac/corbel/internal/event"
)

// The outcomes that a stack of a fleet can have besides those of a run.
const (
	// Blocked is that of a stack that another one holds up.
	Blocked event.Outcome = "blocked"
	// LeftOut is that of a project that does not have the stack.
	LeftOut event.Outcome = "left-out"
)

// Result is what became of one project's stack.
type Result struct {
	// Dir is the project's folder, from the fleet's, with forward slashes.
	Dir string
	// Project and Stack are empty where they could not be told.
	Project, Stack string
	Outcome        event.Outcome
	// Reason says in one line why it failed, did not run, or keeps another stack from running.
	Reason string
	// Err is the error of opening or running the stack.
	Err error
	// Summary is that of its last pass, or nil.
	Summary  *event.Summary
	Duration time.Duration
	// References names the fleet's stacks that it is known to read, as PROJECT/STACK.
	References []string
}

// Name is PROJECT/STACK, or as much of that as is known, or else the folder.
func (r Result) Name() string {
	switch {
	case r.Project == "":
		return r.Dir
	case r.Stack == "":
		return r.Project
	}
	return r.Project + "/" + r.Stack
}
