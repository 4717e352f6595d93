package engine

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
)

// stepLog holds the steps that have succeeded. A record's later step stands for its earlier
// one, as a Replace does for the delete that came first.
type stepLog struct {
	steps map[stepKey]*event.Step
	// superseded leads from the old objects of this run's Replace steps to the new ones.
	superseded map[state.Key]state.Key
	// displaced does so for those that an existing object took the place of.
	displaced  map[state.Key]state.Key
	yielding   map[*event.Step]bool
	casualties map[state.Key][]casualty
	// replaces holds the answer to each inquiry.
	replaces *sync.Map
	// survivors outlive a delete-first replacement that they depend on.
	survivors []casualty
	// spared records are unwanted, and kept for the sake of others.
	spared map[state.Key]bool
	// doubted records had a call in this run whose outcome is unknown.
	doubted map[state.Key]bool
}

// stepKey sets apart the steps that come before a record's main one.
type stepKey struct {
	key             state.Key
	refresh, adopts bool
}

func newStepLog() stepLog {
	return stepLog{
		steps: map[stepKey]*event.Step{}, superseded: map[state.Key]state.Key{}, yielding: map[*event.Step]bool{},
		displaced: map[state.Key]state.Key{}, casualties: map[state.Key][]casualty{},
		replaces: &sync.Map{}, spared: map[state.Key]bool{}, doubted: map[state.Key]bool{},
	}
}

func recordOfStep(step *event.Step) *state.Record { return cmp.Or(step.Next, step.Prior) }

func (r *run) logStep(step *event.Step) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := stepKey{refresh: step.Refresh, adopts: step.Op.Adopts()}
	if record := recordOfStep(step); record != nil {
		key.key = record.Key
	} else {
		key.key = r.declared[step.URN].key
	}
	earlier := r.log.steps[key]
	if r.log.superseded[key.key] == 0 && (earlier == nil || (step.Op != event.Same && step.Op != event.Skip)) {
		r.log.steps[key] = step
	}
}

// finish logs and announces a step that needed no changing call.
func (r *run) finish(step *event.Step) {
	r.logStep(step)
	r.emit(event.StepEnded{Time: time.Now(), Step: r.asShown(step)})
}

func (r *run) summarize() *event.Summary {
	summary := &event.Summary{
		Kind: r.shownKind(), Preview: r.preview, Outcome: event.Succeeded, Refreshed: r.Refresh, Changes: map[event.Op]int{},
		PriorOutputs: r.priorOutputs, Outputs: r.state.Outputs(), Writes: r.writes,
	}
	var refreshes, declared, removed []*event.Step
	for _, step := range r.log.steps {
		switch {
		case step.Refresh:
			refreshes = append(refreshes, step)
		case step.Next != nil || step.Op == event.Skip:
			declared = append(declared, step)
		default:
			removed = append(removed, step)
		}
		if r.counts(step) {
			summary.Changes[r.asShown(step).Op]++
		}
	}
	removed = r.dependenciesFirst(removed)
	slices.Reverse(removed)
	summary.Steps = slices.Concat(r.dependenciesFirst(refreshes), r.dependenciesFirst(declared), removed)
	return summary
}

func (r *run) counts(step *event.Step) bool {
	switch {
	case step.Refresh:
		return r.Kind == event.KindRefresh
	case step.URN.IsDefaultProvider():
		return step.Op == event.Update || step.Op == event.Replace
	case step.Op == event.Read:
		return !step.Before.Equal(step.After) || step.Reason != ""
	}
	return true
}

// asShown is no delete where the program has said that it cannot tell yet. To the forecast and
// the rules it stays one that may happen.
func (r *run) asShown(step *event.Step) *event.Step {
	if !step.Uncertain || step.Op != event.Delete || r.blind {
		return step
	}
	shown := *step
	shown.Op = event.Undecided
	return &shown
}

// dependenciesFirst orders steps as the source does, except that each follows those it needs.
func (r *run) dependenciesFirst(steps []*event.Step) []*event.Step {
	positions := make(map[*event.Step]diag.Pos, len(steps))
	for _, step := range steps {
		if d := r.declared[step.URN]; d != nil && d.locate != nil {
			positions[step] = d.locate(nil)
		}
	}
	slices.SortFunc(steps, func(a, b *event.Step) int {
		return cmp.Or(cmp.Compare(positions[a].Line, positions[b].Line), cmp.Compare(a.URN, b.URN), cmp.Compare(a.Op, b.Op))
	})
	byURN := make(map[urn.URN][]*event.Step, len(steps))
	for _, step := range steps {
		byURN[step.URN] = append(byURN[step.URN], step)
	}
	ordered := make([]*event.Step, 0, len(steps))
	var visit func(urn.URN)
	visit = func(u urn.URN) {
		own := byURN[u]
		delete(byURN, u)
		for _, step := range own {
			if record := recordOfStep(step); record != nil {
				for _, needed := range record.Needs() {
					visit(needed)
				}
			}
		}
		ordered = append(ordered, own...)
	}
	for _, step := range steps {
		visit(step.URN)
	}
	return ordered
}
