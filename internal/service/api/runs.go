package api

import "time"

// Run is what a client has reported of one command. It is for showing: the journal is the record.
type Run struct {
	ID string `json:"id"`
	// Kind is preview, drift, or that of an update.
	Kind string `json:"kind"`
	// Update is its number in the history, once it has one.
	Update  int       `json:"update,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// Outcome is running, succeeded, failed or cancelled; or interrupted, once its reports have stopped.
	Outcome string `json:"outcome"`
	// Planned counts the steps that its preview found, and Changes those that it took, by operation.
	Planned map[string]int `json:"planned,omitempty"`
	Changes map[string]int `json:"changes,omitempty"`
	// After is the latest update that had ended when it began. Undo is the one that rolled it back, if it failed.
	After int `json:"after,omitempty"`
	Undo  int `json:"undo,omitempty"`
	// Job and Actor come from the token that reported it.
	Job   string `json:"job,omitempty"`
	Actor string `json:"actor,omitempty"`
}

// The kinds of Run that change nothing. One of these has succeeded only if all of its events are stored.
const (
	RunPreview = "preview"
	RunDrift   = "drift"
)

// The outcomes of a Run, and the results of an Update.
const (
	OutcomeRunning     = "running"
	OutcomeSucceeded   = "succeeded"
	OutcomeFailed      = "failed"
	OutcomeCancelled   = "cancelled"
	OutcomeInterrupted = "interrupted"
)

// The limits of a run's reports. Bytes are those of the events as JSON.
const (
	MaxRunEvents  = 200_000
	MaxRunBytes   = 64 << 20
	MaxEventBytes = 4 << 20
	MaxDriftNames = 10
	MaxNameBytes  = 500
	// RunSilence is how long a run may go without a report before it shows as interrupted.
	RunSilence = 30 * time.Second
)

// The types of RunEvent.
const (
	EventPreviewing = "previewing"
	EventApplying   = "applying"
	// EventPlanned is a step of a run that is only a preview or a drift check, with its diff.
	EventPlanned = "planned"
	EventStarted = "started"
	EventDone    = "done"
	EventFailed  = "failed"
	EventInDoubt = "in-doubt"
	EventMessage = "message"
	// EventOutputs has a preview's changes of the stack's outputs as its Text, line by line.
	EventOutputs = "outputs"
)

// RunEvent is one moment of a run.
type RunEvent struct {
	Time time.Time `json:"time"`
	Type string    `json:"type"`
	Step *Step     `json:"step,omitempty"`
	// Severity is error, warning or info.
	Severity string `json:"severity,omitempty"`
	Text     string `json:"text,omitempty"`
}

// RunReport is a run with some of its events: those from the one numbered First on, counted from 0.
// A client sends these in turn, and a reader asks for what follows those that it has.
type RunReport struct {
	Run    Run        `json:"run"`
	First  int        `json:"first"`
	Events []RunEvent `json:"events"`
	// More tells a reader that further events are there already.
	More bool `json:"more,omitempty"`
	// Drift comes with the last report of a check of the whole stack.
	Drift *Drift `json:"drift,omitempty"`
}

// Drift is the result of a check.
type Drift struct {
	Checked   time.Time `json:"checked"`
	Drifted   int       `json:"drifted"`
	Unchecked int       `json:"unchecked"`
	// Complete is false if the check failed, or left resources unchecked.
	Complete bool `json:"complete"`
	// Names has the first few of the resources that drifted. The Run has them all.
	Names []string `json:"names,omitempty"`
	Run   string   `json:"run,omitempty"`
	// Stale says that the stack has been updated since.
	Stale bool `json:"stale,omitempty"`
}
