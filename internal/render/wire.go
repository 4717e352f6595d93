package render

import (
	"time"

	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/timing"
	"github.com/corbel-iac/corbel/internal/urn"
)

// The types here follow Pulumi's JSON. Fields after a blank line are Corbel's own.

// EngineEvent is one line of the event stream. Exactly one of its pointers is set.
type EngineEvent struct {
	Sequence    int              `json:"sequence"`
	Timestamp   int64            `json:"timestamp"`
	Cancel      *struct{}        `json:"cancelEvent,omitempty"`
	Diagnostic  *diagnosticEvent `json:"diagnosticEvent,omitempty"`
	Prelude     *preludeEvent    `json:"preludeEvent,omitempty"`
	Summary     *summaryEvent    `json:"summaryEvent,omitempty"`
	ResourcePre *stepEvent       `json:"resourcePreEvent,omitempty"`
	ResOutputs  *stepEvent       `json:"resOutputsEvent,omitempty"`
	ResOpFailed *failedEvent     `json:"resOpFailedEvent,omitempty"`

	Timings *timing.Report `json:"timingsEvent,omitempty"`
}

type diagnosticEvent struct {
	URN      urn.URN `json:"urn,omitempty"`
	Prefix   string  `json:"prefix,omitempty"`
	Message  string  `json:"message"`
	Color    string  `json:"color,omitempty"`
	Severity string  `json:"severity"`

	Position  *position `json:"position,omitempty"`
	Path      string    `json:"path,omitempty"`
	Hint      string    `json:"hint,omitempty"`
	Undecided bool      `json:"undecided,omitempty"`
}

type position struct {
	File   string `json:"file"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

type preludeEvent struct {
	Config map[string]string `json:"config"`
}

type summaryEvent struct {
	MaybeCorrupt    bool              `json:"maybeCorrupt"`
	DurationSeconds int64             `json:"durationSeconds"`
	ResourceChanges map[event.Op]int  `json:"resourceChanges"`
	PolicyPacks     map[string]string `json:"PolicyPacks"`
	IsPreview       bool              `json:"isPreview"`
	Result          event.Outcome     `json:"result"`

	summaryExtras
}

type summaryExtras struct {
	Refreshed     bool         `json:"refreshed"`
	Skipped       int          `json:"skipped,omitempty"`
	Uncertain     int          `json:"uncertain,omitempty"`
	Outputs       any          `json:"outputs,omitempty"`
	OutputChanges []changeJSON `json:"outputChanges,omitempty"`
}

type stepEvent struct {
	Metadata *stepMetadata `json:"metadata"`
	Planning bool          `json:"planning,omitempty"`
}

// The values of failedEvent.Status.
const (
	statusPartial = 1
	statusUnknown = 2
)

type failedEvent struct {
	Metadata *stepMetadata `json:"metadata"`
	Status   int           `json:"status"`
	Steps    int           `json:"steps"`

	InDoubt bool `json:"inDoubt,omitempty"`
}

type stepMetadata struct {
	Op           event.Op                `json:"op"`
	URN          urn.URN                 `json:"urn"`
	Type         string                  `json:"type"`
	Old          *stateJSON              `json:"old"`
	New          *stateJSON              `json:"new"`
	Keys         []string                `json:"keys,omitempty"`
	Diffs        []string                `json:"diffs,omitempty"`
	DetailedDiff map[string]propertyDiff `json:"detailedDiff"`
	Logical      bool                    `json:"logical,omitempty"`
	Provider     string                  `json:"provider"`

	stepExtras
}

type stepExtras struct {
	Reason      string       `json:"reason,omitempty"`
	Refresh     bool         `json:"refresh,omitempty"`
	Skipped     bool         `json:"skipped,omitempty"`
	DeleteFirst bool         `json:"deleteFirst,omitempty"`
	Retained    bool         `json:"retained,omitempty"`
	Uncertain   bool         `json:"uncertain,omitempty"`
	Changes     []changeJSON `json:"changes,omitempty"`
}

// propertyDiff has its kind under one name in events and under another in a digest.
type propertyDiff struct {
	EventKind  string `json:"diffKind,omitempty"`
	DigestKind string `json:"kind,omitempty"`
	InputDiff  bool   `json:"inputDiff"`
}

type changeJSON struct {
	Path              string `json:"path"`
	Kind              string `json:"kind"`
	Before            any    `json:"before,omitempty"`
	After             any    `json:"after,omitempty"`
	Hidden            bool   `json:"hidden,omitempty"`
	ForcesReplacement bool   `json:"forcesReplacement,omitempty"`
	Reordered         bool   `json:"reordered,omitempty"`
	Cause             string `json:"cause,omitempty"`
}

// stateJSON serves for an event's state and, with the fields from Dependencies on, a digest's.
type stateJSON struct {
	URN                     urn.URN              `json:"urn"`
	Type                    string               `json:"type"`
	Custom                  bool                 `json:"custom"`
	Delete                  bool                 `json:"delete,omitempty"`
	ID                      string               `json:"id"`
	Parent                  urn.URN              `json:"parent"`
	Provider                string               `json:"provider"`
	Inputs                  map[string]any       `json:"inputs"`
	Outputs                 map[string]any       `json:"outputs"`
	Protect                 bool                 `json:"protect,omitempty"`
	Taint                   bool                 `json:"taint,omitempty"`
	External                bool                 `json:"external,omitempty"`
	RetainOnDelete          bool                 `json:"retainOnDelete,omitempty"`
	InitErrors              []string             `json:"initErrors,omitempty"`
	Dependencies            []urn.URN            `json:"dependencies,omitempty"`
	PropertyDependencies    map[string][]urn.URN `json:"propertyDependencies,omitempty"`
	PendingReplacement      bool                 `json:"pendingReplacement,omitempty"`
	AdditionalSecretOutputs []string             `json:"additionalSecretOutputs,omitempty"`
	Aliases                 []urn.URN            `json:"aliases,omitempty"`
	DeletedWith             urn.URN              `json:"deletedWith,omitempty"`
	ReplaceWith             []urn.URN            `json:"replaceWith,omitempty"`
	IgnoreChanges           []string             `json:"ignoreChanges,omitempty"`
	ReplaceOnChanges        []string             `json:"replaceOnChanges,omitempty"`
	Created                 time.Time            `json:"created,omitzero"`
	Modified                time.Time            `json:"modified,omitzero"`
}

// previewDigest lacks its steps, which writeDigest puts after Config.
type previewDigest struct {
	Config        map[string]string  `json:"config,omitempty"`
	Diagnostics   []*diagnosticEvent `json:"diagnostics,omitempty"`
	Duration      time.Duration      `json:"duration,omitempty"`
	ChangeSummary map[event.Op]int   `json:"changeSummary,omitempty"`

	Result event.Outcome `json:"result"`
	summaryExtras
	Timings *timing.Report `json:"timings,omitempty"`
}

type previewStep struct {
	Op             event.Op                `json:"op"`
	URN            urn.URN                 `json:"urn"`
	Provider       string                  `json:"provider,omitempty"`
	OldState       *stateJSON              `json:"oldState,omitempty"`
	NewState       *stateJSON              `json:"newState,omitempty"`
	DiffReasons    []string                `json:"diffReasons,omitempty"`
	ReplaceReasons []string                `json:"replaceReasons,omitempty"`
	DetailedDiff   map[string]propertyDiff `json:"detailedDiff"`

	stepExtras
}
