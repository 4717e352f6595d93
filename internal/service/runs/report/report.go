// Package report tells the service of a run as it goes. That is for showing, so it never fails or holds up the run.
package report

import (
	"crypto/rand"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/drift"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/render"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/client"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/urn"
)

const (
	// maxChatter bounds the bytes of info messages, so that a talkative provider leaves room for the steps.
	maxChatter   = 8 << 20
	maxInfoBytes = 16 << 10
	// spareEvents and spareBytes are held back for the last word.
	spareEvents, spareBytes = 1, 1 << 10
)

// Reporter follows one run. It is safe for concurrent use, and a nil one reports nothing.
type Reporter struct {
	client *client.Client
	stack  store.Stack
	// ended is closed by End, and sent once the last report has gone or been given up. failure says why.
	ended, sent chan struct{}
	failure     error

	mu  sync.Mutex
	run api.Run
	// closed says that no more events are taken, and lacking that some were left out.
	closed, lacking bool
	// queue has the events that the service has not acknowledged, of count and bytes in all.
	queue                 []json.RawMessage
	count, bytes, chatter int
	drift                 *api.Drift
	previewing            bool
	preview               *event.Summary
	// open counts each resource's steps that have started and not ended.
	open   map[urn.URN]int
	warned map[string]bool
	// secretive has the resources whose remarks may hold a secret that is not known yet, and so not masked.
	secretive map[urn.URN]bool
}

// New prepares the report of a run. It gathers events from now on, and sends nothing before Begin.
func New(to *client.Client, stack store.Stack, kind string) *Reporter {
	return &Reporter{
		client: to, stack: stack, open: map[urn.URN]int{}, warned: map[string]bool{}, secretive: map[urn.URN]bool{},
		run: api.Run{ID: strings.ToLower(rand.Text()), Kind: kind, Outcome: api.OutcomeRunning},
	}
}

func (r *Reporter) looksOnly() bool {
	return r.run.Kind == api.RunPreview || r.run.Kind == api.RunDrift
}

// Begin starts the reports. after is the stack's latest update that has ended.
func (r *Reporter) Begin(after int) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.run.After, r.run.Started, r.ended, r.sent = after, time.Now().UTC(), make(chan struct{}), make(chan struct{})
	go r.send()
}

// Numbered notes the update that the run has opened. A second one undoes the first.
func (r *Reporter) Numbered(update int) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.run.Update == 0 {
		r.run.Update = update
	} else {
		r.run.Undo = update
	}
}

// Handle takes in an event.
func (r *Reporter) Handle(happened event.Event) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return
	}
	switch e := happened.(type) {
	case event.Began:
		if r.previewing = e.Preview; e.Preview {
			r.add(api.RunEvent{Time: e.Time, Type: api.EventPreviewing})
		} else {
			r.add(api.RunEvent{Time: e.Time, Type: api.EventApplying})
		}
	case event.StepStarted:
		if next := e.Step.Next; e.Step.After.ContainsSecret() || (next != nil && len(next.AdditionalSecretOutputs) > 0) {
			r.secretive[e.Step.URN] = true
		}
		// A refresh learns only at its end whether the resource is unchanged.
		if !r.previewing && !e.Step.Refresh && render.Listed(e.Step) {
			r.open[e.Step.URN]++
			r.addStep(e.Time, api.EventStarted, render.ShowStarted(e.Step))
		}
	case event.StepEnded:
		r.stepEnded(e)
	case event.Message:
		if e.Diagnostic.Severity != diag.Info || !r.secretive[e.Diagnostic.URN] {
			r.message(e.Time, e.Diagnostic)
		}
	case event.Ended:
		if e.Summary.Preview {
			r.preview, r.run.Planned = e.Summary, counts(e.Summary.Changes)
		} else if r.run.Undo == 0 {
			r.run.Changes = counts(e.Summary.Changes)
		}
	}
}

func counts(changes map[event.Op]int) map[string]int {
	named := make(map[string]int, len(changes))
	for op, count := range changes {
		named[string(op)] = count
	}
	return named
}

func (r *Reporter) stepEnded(e event.StepEnded) {
	kind, started := api.EventDone, r.open[e.Step.URN] > 0
	if r.open[e.Step.URN]--; r.open[e.Step.URN] <= 0 {
		delete(r.open, e.Step.URN)
	}
	switch {
	case e.InDoubt:
		kind = api.EventInDoubt
	case e.Failed:
		kind = api.EventFailed
	case !started && (r.previewing || !render.Listed(e.Step)):
		return
	}
	r.addStep(e.Time, kind, render.ShowEnded(e, r.previewing))
}

func (r *Reporter) message(at time.Time, d diag.Diagnostic) {
	if d.Severity == diag.Debug || (d.Severity == diag.Info && r.chatter > maxChatter) {
		return
	}
	text := render.ShowMessage(d)
	if d.Severity == diag.Info {
		text = cut(text, maxInfoBytes)
		const envelope = 1 << 8
		if r.chatter += envelope + len(text); r.chatter > maxChatter {
			text = "Further remarks of providers and programs are left out."
		}
	} else if r.warned[string(d.URN)+text] { // the apply repeats what its preview said
		return
	} else if !r.lacking {
		r.warned[string(d.URN)+text] = true
	}
	r.add(api.RunEvent{Time: at, Type: api.EventMessage, Severity: d.Severity.String(), Text: text})
}

func cut(text string, limit int) string {
	const mark = "…"
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(mark)], "") + mark
}

func (r *Reporter) addStep(at time.Time, kind string, step render.Shown) {
	r.add(api.RunEvent{Time: at, Type: kind, Step: (*api.Step)(&step)})
}

func (r *Reporter) add(happened api.RunEvent) {
	happened.Time = happened.Time.UTC()
	data, err := json.Marshal(happened)
	events, bytes := api.MaxRunEvents, api.MaxRunBytes
	if !r.closed {
		events, bytes = events-spareEvents, bytes-spareBytes
	}
	if err != nil || len(data) > api.MaxEventBytes || r.count >= events || r.bytes+len(data) > bytes {
		r.lacking = true
		return
	}
	r.queue, r.count, r.bytes = append(r.queue, data), r.count+1, r.bytes+len(data)
}

// Result is how a run ended.
type Result struct {
	Outcome string
	// Problems are those that no event has told of. Their secrets are masked.
	Problems diag.List
	// Checked is a drift check's report, if it came that far. Whole says that it was asked about the whole stack.
	Checked *drift.Report
	Whole   bool
}

// End starts the last report, for which Wait waits. Only its first call counts.
func (r *Reporter) End(result Result) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || r.ended == nil {
		r.closed = true
		return
	}
	now := time.Now().UTC()
	for _, problem := range result.Problems {
		r.message(now, problem)
	}
	if r.run.Kind == api.RunDrift {
		r.addDrift(now, result)
	} else if r.run.Kind == api.RunPreview && r.preview != nil {
		r.addPlan(now)
	}
	r.closed, r.run.Ended, r.run.Outcome = true, now, result.Outcome
	if r.lacking {
		r.add(api.RunEvent{Time: now, Type: api.EventMessage, Severity: diag.Error.String(), Text: errLacking.Error()})
		if r.looksOnly() && result.Outcome == api.OutcomeSucceeded {
			r.run.Outcome = api.OutcomeFailed
		}
	}
	close(r.ended)
}

// addPlan goes by the summary, which for a preview overrides the events.
func (r *Reporter) addPlan(now time.Time) {
	for _, step := range r.preview.Steps {
		if render.Listed(step) {
			r.addStep(now, api.EventPlanned, render.ShowPlanned(step))
		}
	}
	// A run that stopped early has not worked out its outputs.
	if lines := render.ShowChanges(r.preview.PriorOutputs, r.preview.Outputs); len(lines) > 0 && r.preview.Outcome == event.Succeeded {
		r.add(api.RunEvent{Time: now, Type: api.EventOutputs, Text: strings.Join(lines, "\n")})
	}
}

func (r *Reporter) addDrift(now time.Time, result Result) {
	found, planned := &api.Drift{Checked: now}, map[string]int{}
	if checked := result.Checked; checked != nil {
		found.Drifted, found.Unchecked, found.Complete = len(checked.Drifted), len(checked.Unchecked), checked.Complete()
		for _, step := range checked.Drifted {
			shown := render.ShowPlanned(step)
			if planned[shown.Op]++; len(found.Names) < api.MaxDriftNames {
				found.Names = append(found.Names, cut(shown.Name, api.MaxNameBytes))
			}
			r.addStep(now, api.EventPlanned, shown)
		}
		for _, note := range checked.Ignored {
			r.message(now, diag.Diagnostic{Severity: diag.Info, URN: note.URN, Message: "differences ignored: " + note.Reason})
		}
		for _, note := range checked.Unchecked {
			r.message(now, diag.Diagnostic{Severity: diag.Warning, URN: note.URN, Message: "not checked: " + note.Reason})
		}
		planned[string(event.Same)] = checked.Unchanged
	}
	if r.run.Planned = planned; result.Whole && result.Outcome != api.OutcomeCancelled {
		r.drift = found
	}
}
