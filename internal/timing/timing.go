// Package timing records where a run's time goes. Every method of a nil *Recorder does nothing,
// and allocates nothing. A Recorder is safe for concurrent use.
package timing

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/urn"
)

// mostPhases bounds a report, however many providers a stack has. Passes are always kept.
const mostPhases = 200

// Recorder times one run, from the moment that it is made.
type Recorder struct {
	now   func() time.Time
	began time.Time

	mu     sync.Mutex
	mask   func(string) string
	phases []*Timer
	seen   map[[2]string]bool
	pass   *pass // nil between passes
	passes []Pass
}

// New starts a Recorder that goes by the given clock.
func New(now func() time.Time) *Recorder {
	return &Recorder{now: now, began: now(), seen: map[[2]string]bool{}, mask: func(text string) string { return text }}
}

func (r *Recorder) elapsed() time.Duration { return r.now().Sub(r.began) }

// MaskWith has every name in the report go through mask.
func (r *Recorder) MaskWith(mask func(string) string) {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.mask = mask
	}
}

// Timer is a phase that has begun.
type Timer struct {
	recorder *Recorder
	phase    Phase
	ended    bool
	pass     *pass // if the phase is one
}

// Phase begins a stretch of wall time, which may overlap others.
func (r *Recorder) Phase(name string) *Timer {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.begin(name, nil)
}

// First is Phase for work that is asked for often and done once: later calls time nothing.
func (r *Recorder) First(work, subject string) *Timer {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	key := [2]string{work, subject}
	if r.seen[key] || len(r.phases) >= mostPhases {
		return nil
	}
	r.seen[key] = true
	return r.begin(work+" "+subject, nil)
}

// Provider is Phase for work on one configuration of a provider.
func (r *Recorder) Provider(work string, provider urn.URN) *Timer {
	if r == nil {
		return nil
	}
	name := work + " " + urn.Package(provider.Type())
	if !provider.IsDefaultProvider() {
		name += " (" + provider.Name() + ")"
	}
	return r.Phase(name)
}

// Pass begins a preview or an apply, in which at most parallel calls run at once. Passes do not overlap.
func (r *Recorder) Pass(preview bool, parallel int) *Timer {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	name := "apply"
	if preview {
		name = "preview"
	}
	current := newPass(parallel)
	timer := r.begin(name, current)
	r.pass = current
	return timer
}

func (r *Recorder) begin(name string, is *pass) *Timer {
	if is == nil && len(r.phases) >= mostPhases {
		return nil
	}
	timer := &Timer{recorder: r, phase: Phase{Name: name, Start: r.elapsed(), InPass: r.pass != nil}, pass: is}
	r.phases = append(r.phases, timer)
	return timer
}

// End ends the phase. It does nothing on a nil Timer, or a second time.
func (t *Timer) End() {
	if t == nil {
		return
	}
	r := t.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	if t.ended {
		return
	}
	t.ended, t.phase.Duration = true, r.elapsed()-t.phase.Start
	if t.pass != nil {
		r.passes = append(r.passes, t.pass.report(t.phase, r.phasesDuring(t)))
		r.pass, t.pass = nil, nil // its resources are not kept
	}
}

// phasesDuring has the other phases, each with as much of its time as fell within a pass that ends now.
func (r *Recorder) phasesDuring(whole *Timer) (during []Phase) {
	for i, phase := range r.allPhases() {
		if r.phases[i] != whole {
			phase.Duration -= max(whole.phase.Start-phase.Start, 0)
			during = append(during, phase)
		}
	}
	return during
}

// allPhases takes a phase that has not ended to last until now.
func (r *Recorder) allPhases() []Phase {
	phases := []Phase{}
	for _, timer := range r.phases {
		phase := timer.phase
		if !timer.ended {
			phase.Duration = r.elapsed() - phase.Start
		}
		phases = append(phases, phase)
	}
	return phases
}

// Report says where the time has gone so far. It has the passes that have ended.
func (r *Recorder) Report() *Report {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	report := &Report{Phases: r.allPhases(), Passes: append([]Pass{}, r.passes...), Duration: r.elapsed()}
	for i := range report.Phases {
		report.Phases[i].Name = r.mask(report.Phases[i].Name)
	}
	for i := range report.Passes {
		p := &report.Passes[i]
		p.Conclusion, p.Slowest, p.Path = r.mask(p.Conclusion), r.masked(p.Slowest), r.masked(p.Path)
	}
	return report
}

func (r *Recorder) masked(resources []Resource) []Resource {
	resources = slices.Clone(resources)
	for i, resource := range resources {
		resources[i].Name = r.mask(resource.Name)
	}
	return resources
}

// Span is a call or a wait that has begun. The zero Span times nothing.
type Span struct {
	recorder *Recorder
	began    time.Duration
	resource urn.URN
	// call is empty for a wait.
	call callKey
	wait Wait
}

type callKey struct{ provider, kind string }

func (k callKey) compare(other callKey) int {
	return cmp.Or(strings.Compare(k.provider, other.provider), strings.Compare(k.kind, other.kind))
}

// Call begins a provider call of some kind, about a resource or, for a function, about none.
func (r *Recorder) Call(provider urn.URN, kind string, resource urn.URN) Span {
	if r == nil {
		return Span{}
	}
	return Span{recorder: r, began: r.elapsed(), resource: resource, call: callKey{urn.Package(provider.Type()), kind}}
}

// Wait is what a call can be held up by.
type Wait int

// The waits.
const (
	Slot Wait = iota
	Limit
	Retry
	Journal
)

// Wait begins a wait on behalf of a resource, or of none.
func (r *Recorder) Wait(wait Wait, resource urn.URN) Span {
	if r == nil {
		return Span{}
	}
	return Span{recorder: r, began: r.elapsed(), resource: resource, wait: wait}
}

// End counts the span toward the pass that is under way, if there is one.
func (s Span) End() {
	r := s.recorder
	if r == nil {
		return
	}
	took := r.elapsed() - s.began
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pass != nil {
		r.pass.add(s, took)
	}
}

// Read says that a resource has been refreshed.
func (r *Recorder) Read(resource urn.URN) {
	r.inPass(func(p *pass, now time.Duration) { p.finish(resource, stageRead, now) })
}

// Settled says that a declared resource is done. needs lists what it had to wait for.
func (r *Recorder) Settled(resource urn.URN, needs func() []urn.URN) {
	r.inPass(func(p *pass, now time.Duration) {
		for _, need := range needs() {
			// A default provider is set up when it is first needed, so it ends after all that
			// its user really waited for, and would hide that.
			if !need.IsDefaultProvider() {
				p.working(resource).follow(p.finished[need])
			}
		}
		p.finish(resource, "", now)
	})
}

// Deleted says that a resource is gone. needs lists what could not be deleted before it.
func (r *Recorder) Deleted(resource urn.URN, needs func() []urn.URN) {
	r.inPass(func(p *pass, now time.Duration) {
		gone := p.finish(resource, stageDelete, now)
		for _, need := range needs() {
			p.working(need).follow(gone)
		}
	})
}

// Barrier says that all that comes later had to wait for all that is done.
func (r *Recorder) Barrier() {
	r.inPass(func(p *pass, _ time.Duration) { p.barrier = p.last })
}

func (r *Recorder) inPass(work func(*pass, time.Duration)) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pass != nil {
		work(r.pass, r.elapsed())
	}
}
