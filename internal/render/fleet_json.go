package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/fleet"
)

const fleetJSONVersion = 1

type fleetDocument struct {
	Version     int                `json:"version"`
	Kind        event.Kind         `json:"kind"`
	Preview     bool               `json:"preview"`
	Result      event.Outcome      `json:"result"`
	Duration    time.Duration      `json:"duration"`
	Stacks      []fleetStack       `json:"stacks"`
	Diagnostics []*diagnosticEvent `json:"diagnostics,omitempty"`
}

type fleetStack struct {
	Dir           string           `json:"dir"`
	Project       string           `json:"project,omitempty"`
	Stack         string           `json:"stack,omitempty"`
	Result        event.Outcome    `json:"result"`
	Reason        string           `json:"reason,omitempty"`
	References    []string         `json:"references,omitempty"`
	Duration      time.Duration    `json:"duration,omitempty"`
	ChangeSummary map[event.Op]int `json:"changeSummary,omitempty"`
	// Run is the document that `preview --json` gives, of the stack's last pass.
	Run json.RawMessage `json:"run,omitempty"`
}

// FleetJSON is the display for scripts when several stacks run at once. It writes one document
// when it is closed, and is safe for concurrent use.
type FleetJSON struct {
	options Options
	began   time.Time

	mu       sync.Mutex
	document fleetDocument
	results  []fleet.Result
	own      *JSON
	stacks   map[string]*JSON
}

// NewFleetJSON makes a display for a kind of run.
func NewFleetJSON(o Options, kind event.Kind) *FleetJSON {
	return &FleetJSON{
		options: o, began: time.Now(), own: NewJSON(o, true), stacks: map[string]*JSON{},
		document: fleetDocument{Version: fleetJSONVersion, Kind: kind, Result: event.Failed, Stacks: []fleetStack{}},
	}
}

// Handle takes an event that is about no one project. An error among those fails the whole.
func (f *FleetJSON) Handle(e event.Event) { f.HandleIn("", e) }

// HandleIn takes an event of the project in dir.
func (f *FleetJSON) HandleIn(dir string, e event.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if dir == "" {
		if message, is := e.(event.Message); is && message.Diagnostic.Severity == diag.Error && f.document.Result == event.Succeeded {
			f.document.Result = event.Failed
		}
		f.own.Handle(e)
		return
	}
	if f.stacks[dir] == nil {
		f.stacks[dir] = NewJSON(f.options, true)
	}
	f.stacks[dir].Handle(e)
}

// Summarize takes the results. preview says that nothing has been applied.
func (f *FleetJSON) Summarize(results []fleet.Result, preview bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.results, f.document.Preview, f.document.Result = results, preview, event.Succeeded
	for _, r := range results {
		if r.Outcome == event.Cancelled {
			f.document.Result = event.Cancelled
		}
	}
}

// Close writes the document, and reports whether that failed.
func (f *FleetJSON) Close() (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	d := f.document
	d.Duration, d.Diagnostics = time.Since(f.began), f.own.digest.Diagnostics
	for _, r := range f.results {
		entry := fleetStack{Dir: r.Dir, Project: r.Project, Stack: r.Stack, Result: r.Outcome, Reason: r.Reason, References: r.References, Duration: r.Duration}
		if s := r.Summary; s != nil && (d.Preview || !s.Preview || r.Outcome == event.Succeeded) {
			entry.ChangeSummary = changeCounts(s)
		}
		if run := f.stacks[r.Dir]; run != nil && (r.Summary != nil || r.Err != nil) {
			var text bytes.Buffer
			run.options.Out = &text
			err, entry.Run = cmp.Or(err, run.Close()), text.Bytes()
		}
		d.Stacks = append(d.Stacks, entry)
	}
	f.own.write(d, "    ")
	return cmp.Or(err, f.own.err)
}
