// Package event is the one typed stream that feeds every display.
//
// Text in events has had known secrets masked, but may hold control characters. Values keep
// their secret marks: hiding them is the display's job.
package event

import (
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Event is one of Began, StepStarted, StepEnded, Message and Ended. Each pass, preview or
// apply, runs from a Began to an Ended. A Message may also come outside of any.
type Event interface{ isEvent() }

// Sink receives events, one at a time.
type Sink func(Event)

// Kind is what a run does, under Pulumi's name for it.
type Kind string

// The kinds of run.
const (
	KindUpdate  Kind = "update"
	KindRefresh Kind = "refresh"
	KindDestroy Kind = "destroy"
	// KindImport records objects that exist.
	KindImport Kind = "resource-import"
	// KindRollback is Corbel's own.
	KindRollback Kind = "rollback"
)

// Op is what a step does, under Pulumi's name for it.
type Op string

// The operations. A Summary has one Replace where the events have a CreateReplacement and a
// DeleteReplaced, in the order in which they happen; it has a DeleteReplaced only for an old
// object that an earlier run left behind.
const (
	Same              Op = "same"
	Create            Op = "create"
	Update            Op = "update"
	Replace           Op = "replace"
	Delete            Op = "delete"
	Import            Op = "import"
	Read              Op = "read"      // an object that is looked up, not managed
	Discard           Op = "discard"   // such an object leaves the state
	Skip              Op = "skip"      // in doubt, or held up by something that is or that failed
	Restore           Op = "restore"   // a rollback takes back an earlier object that still exists
	Undecided         Op = "undecided" // in a preview: it stays if the code that an unknown value holds up declares it again
	CreateReplacement Op = "create-replacement"
	DeleteReplaced    Op = "delete-replaced"
)

// Adopts reports whether the operation gives a resource an object that exists already. The
// resource may then have a second step.
func (op Op) Adopts() bool { return op == Import || op == Restore }

// Step is what happens to one resource.
type Step struct {
	Op     Op
	URN    urn.URN
	Type   string
	Parent urn.URN
	// Refresh marks a step that only brings the record in line with the world: Same, Update
	// (it drifted) or Delete (it is gone).
	Refresh bool
	// Prior and Next are the records before and after; either may be nil.
	Prior, Next *state.Record

	// Declared holds the inputs as the program gave them, less those whose changes it ignores.
	Declared value.Value
	// Before and After are the maps to compare; either may be null. Shape describes both, and may be nil.
	Before, After value.Value
	Shape         *schema.Type
	HideDiffs     []value.Path
	// ReplacePaths are the properties that force a replacement.
	ReplacePaths []value.Path
	// Reason gives any cause that the values do not show, as a phrase: "it is tainted".
	Reason string
	// Causes say which inputs change because another resource does.
	Causes []Cause

	// DeleteFirst orders a Replace.
	DeleteFirst bool
	// Retained says that the object that leaves the state is not deleted.
	Retained bool
	// Uncertain marks an Undecided step, and a previewed Delete that unknown values may prove wrong.
	Uncertain bool
}

// Surprise holds steps that go beyond what the preview showed, and that have not begun.
type Surprise struct {
	// Why has a line for each step.
	Why   string
	Steps []*Step
}

// Cause ties a changing input to the resource that it comes from.
type Cause struct {
	// Path leads to the input in a step's After, or to the set that holds it. Value is the input.
	Path  value.Path
	Value value.Value
	// Reason is a phrase: "subnet is replaced".
	Reason string
}

// Began opens a pass.
type Began struct {
	Time           time.Time
	Kind           Kind
	Preview        bool
	Project, Stack string
	// Config maps NAMESPACE:KEY to its value.
	Config value.Value
}

// StepStarted says that a provider is now being asked to change something. Steps that need
// no such call, and all steps of a preview, only end.
type StepStarted struct {
	Stack string
	Time  time.Time
	Step  *Step
}

// StepEnded says that a step is settled. If it Failed, a Message says why.
type StepEnded struct {
	Stack  string
	Time   time.Time
	Step   *Step
	Failed bool
	// InDoubt, on a failed step, says that nobody knows whether the change happened.
	InDoubt bool
}

// Message carries a diagnostic.
type Message struct {
	Stack      string
	Time       time.Time
	Diagnostic diag.Diagnostic
}

// Ended closes a pass.
type Ended struct {
	Stack   string
	Time    time.Time
	Summary *Summary
}

// Outcome is how a pass ended, under Pulumi's name for it.
type Outcome string

// The outcomes.
const (
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	Cancelled Outcome = "canceled"
)

// Summary is the whole of a pass. For a preview it overrides the events: the order of a
// replacement can depend on a resource that is declared later.
type Summary struct {
	Kind     Kind
	Preview  bool
	Outcome  Outcome
	Duration time.Duration
	// Refreshed says whether the world was read first.
	Refreshed bool
	// Unsaved says that the store stopped taking entries, so that some steps may not be recorded.
	Unsaved bool
	// Writes says whether the pass changed, or would change, anything in the state, be it only an option or an output.
	Writes bool
	// Steps are those that succeeded, in an order that does not depend on timing: refreshes,
	// then declared resources with dependencies first, then deletes with dependents first.
	Steps []*Step
	// Changes counts Steps by operation. It leaves out default providers that did not change
	// configuration, reads that found nothing new, and, in an update or destroy, refreshes.
	Changes map[Op]int
	// PriorOutputs and Outputs are the stack's outputs, as maps.
	PriorOutputs, Outputs value.Value
}

func (Began) isEvent()       {}
func (StepStarted) isEvent() {}
func (StepEnded) isEvent()   {}
func (Message) isEvent()     {}
func (Ended) isEvent()       {}
