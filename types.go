package corbel

import (
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

type (
	// Event is a Began, StepStarted, StepEnded, Message or Ended. Each pass of a run, preview or
	// apply, goes from a Began to an Ended. A Message may also come outside of any.
	Event = event.Event
	// Began opens a pass.
	Began = event.Began
	// StepStarted says that a provider is now being asked to change something.
	StepStarted = event.StepStarted
	// StepEnded says that a step is settled.
	StepEnded = event.StepEnded
	// Message carries a Diagnostic.
	Message = event.Message
	// Ended closes a pass.
	Ended = event.Ended

	// Summary is the result of a run.
	Summary = event.Summary
	// Step is what happens to one resource.
	Step = event.Step
	// Cause ties a step's changing input to the resource that it comes from.
	Cause = event.Cause
	// Surprise holds steps that go beyond what the preview showed.
	Surprise = event.Surprise
	// Op is what a step does.
	Op = event.Op
	// Kind is what a run does.
	Kind = event.Kind
	// Outcome is how a pass ended.
	Outcome = event.Outcome

	// Record is a resource as the state has it, with its options. It must not be changed.
	Record = state.Record
	// URN names a resource.
	URN = urn.URN
	// Value is an immutable value that may hold secrets. Printing it hides them; Decode does not.
	Value = value.Value
	// ValueKind is what a Value is.
	ValueKind = value.Kind
	// Field is an entry of a Value that is a map.
	Field = value.Field
	// Path leads to a node inside a Value.
	Path = value.Path

	// Diagnostic is a problem or a remark, with its place. It is an error.
	Diagnostic = diag.Diagnostic
	// Severity says how much a Diagnostic matters.
	Severity = diag.Severity
	// Diagnostics is a list of them, and is an error too.
	Diagnostics = diag.List
	// Pos is a place in a file.
	Pos = diag.Pos

	// LockedError says that another run holds the stack's lease.
	LockedError = store.LockedError
	// Holder describes that run.
	Holder = store.Holder
)

// The operations. A Summary has one OpReplace where the events have an OpCreateReplacement and an OpDeleteReplaced.
const (
	OpSame              = event.Same
	OpCreate            = event.Create
	OpUpdate            = event.Update
	OpReplace           = event.Replace
	OpDelete            = event.Delete
	OpImport            = event.Import
	OpRead              = event.Read
	OpDiscard           = event.Discard
	OpSkip              = event.Skip
	OpUndecided         = event.Undecided
	OpRestore           = event.Restore
	OpCreateReplacement = event.CreateReplacement
	OpDeleteReplaced    = event.DeleteReplaced
)

// The kinds of run.
const (
	KindUpdate   = event.KindUpdate
	KindRefresh  = event.KindRefresh
	KindDestroy  = event.KindDestroy
	KindRollback = event.KindRollback
	KindImport   = event.KindImport
)

// The outcomes.
const (
	Succeeded = event.Succeeded
	Failed    = event.Failed
	Cancelled = event.Cancelled
)

// The severities.
const (
	SeverityError   = diag.Error
	SeverityWarning = diag.Warning
	SeverityInfo    = diag.Info
	SeverityDebug   = diag.Debug
)

// The kinds of value.
const (
	ValueNull    = value.KindNull
	ValueUnknown = value.KindUnknown
	ValueBool    = value.KindBool
	ValueNumber  = value.KindNumber
	ValueString  = value.KindString
	ValueList    = value.KindList
	ValueMap     = value.KindMap
	ValueAsset   = value.KindAsset
	ValueArchive = value.KindArchive
	ValueRef     = value.KindRef
)

// ParsePath reads a path such as tags.team or ports[0].
func ParsePath(text string) (Path, error) { return value.ParsePath(text) }
