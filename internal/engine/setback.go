package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
)

// mostNamed bounds the names in a list at the end of a run.
const mostNamed = 20

// skip ends a step that an earlier failure rules out, and says why.
type skip string

func (s skip) Error() string { return string(s) }

// setbacks are the failures that a run has gone on past. The run's lock guards them.
type setbacks struct {
	failed map[urn.URN]bool
	// stranded records will not be brought up to date, and used holds what they needed until now.
	stranded map[state.Key]bool
	used     map[urn.URN]bool
	// unfinished components have a descendant that failed or was skipped.
	unfinished map[urn.URN]bool
}

func newSetbacks() setbacks {
	return setbacks{failed: map[urn.URN]bool{}, stranded: map[state.Key]bool{}, used: map[urn.URN]bool{}, unfinished: map[urn.URN]bool{}}
}

// persists reports whether the run goes on past a failed step.
func (r *run) persists() bool { return r.ContinueOnError && !r.preview && !r.stopped() }

func (r *run) hasSetbacks() bool {
	return locked(r, func() bool { return len(r.setbacks.failed) > 0 })
}

// failStep is fail for an error that concerns one resource only.
func (r *run) failStep(d *declaration, err error) {
	if !r.persists() || err == nil || errors.Is(err, errReported) || errors.Is(err, errInDoubt) || errors.Is(err, program.ErrStopped) {
		r.fail(d, err)
		return
	}
	for _, problem := range diag.From(err) {
		if problem = d.place(problem); problem.Severity == diag.Error {
			r.mu.Lock()
			r.setbacks.failed[problem.URN] = true
			r.mu.Unlock()
		}
		r.record(problem)
	}
}

// strand notes that a resource has failed or is skipped.
func (t *task) strand() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stale = true
	for parent := t.state.Live(t.goal.Parent); parent != nil && !parent.Custom && !parent.IsRoot(); parent = t.state.Live(parent.Parent) {
		t.setbacks.unfinished[parent.URN] = true
	}
	if t.prior == nil {
		return
	}
	// A change that failed halfway has recorded new edges, while the object may have the old ones.
	for _, u := range slices.Concat(t.linked(t.prior).Dependencies, []urn.URN{t.urn, t.prior.URN}) {
		t.setbacks.used[u] = true
	}
	if current := t.state.Get(t.key); current != nil && !t.setbacks.stranded[t.key] {
		for _, record := range append(t.state.Dependents(current.URN), current) {
			t.setbacks.stranded[record.Key] = true
		}
	}
}

// blocker finds, among the resources that a record needs, one that failed or was skipped.
// The caller holds the lock.
func (r *run) blocker(record *state.Record) urn.URN {
	for _, u := range record.Needs() {
		if d := r.find(u); d != nil && d.finished() && d.standing == failed {
			return u
		}
		if r.setbacks.unfinished[u] && slices.Contains(record.Dependencies, u) && u != record.Parent {
			return u
		}
	}
	return ""
}

// skipIfBlocked keeps a resource from going ahead without what it needs.
func (t *task) skipIfBlocked() error {
	if !t.persists() {
		return nil
	}
	if u := locked(t.run, func() urn.URN { return t.blocker(t.next) }); u != "" {
		return skip(fmt.Sprintf("it needs %s, which failed or was skipped", u.Name()))
	}
	return nil
}

// skipIfRash refuses, after a failure, a delete-first replacement whose loss the run would not make good.
func (r *run) skipIfRash(step *event.Step) error {
	if step.Op != event.Replace || !step.DeleteFirst || !step.Prior.HasObject() || !r.hasSetbacks() {
		return nil
	}
	if r.RollsBack {
		return skip("it would be deleted first, which the rollback could not undo")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, dependent := range r.state.Dependents(r.state.Get(step.Prior.Key).URN) {
		expected := r.forecast.Step(dependent.Key)
		if r.setbacks.stranded[dependent.Key] || (expected != nil && expected.Next != nil && r.blocker(expected.Next) != "") {
			return skip(fmt.Sprintf("it would be deleted first, and %s, which a failure holds up, uses it", dependent.URN.Name()))
		}
	}
	return nil
}

// removesDespiteSetbacks reports whether an update that has gone on past failures gets to its deletes.
func (r *run) removesDespiteSetbacks() bool {
	// Deletes would make the update final, and they wait for checks that it cannot pass.
	return r.persists() && r.hasSetbacks() && !r.RollsBack && r.Checks == nil && len(r.scope.Unmatched())+len(r.unfulfilled()) == 0
}

// heldBack says why a failure keeps a record that would otherwise go, or returns "".
func (r *run) heldBack(record *state.Record) string {
	if r.Kind != event.KindUpdate || len(r.setbacks.failed) == 0 {
		return ""
	}
	// Code in an SDK, be it a component's, declares nothing that waits for a failed resource.
	if !record.Condemned && (r.Opaque || len(r.parked) > 0) {
		return "the program may not have reached it"
	}
	for holder := record; holder != nil && !holder.IsRoot(); holder = r.state.Live(holder.Parent) {
		if r.setbacks.used[holder.URN] && (holder == record || !holder.Custom) {
			return "a resource that failed or was skipped may still use it"
		}
	}
	return ""
}

// skipUndeleted shows the objects that failures have kept from being deleted.
func (r *run) skipUndeleted() {
	if !r.hasSetbacks() || r.ctx.Err() != nil {
		return
	}
	for _, record := range r.state.Records() {
		if r.owners[record.Key] != nil || !record.HasObject() || record.External || r.setbacks.failed[record.URN] ||
			r.doubts[record.Key] != nil || !r.scope.Selects(record.URN, record) {
			continue
		}
		why := r.heldBack(record)
		if why == "" {
			why = "its delete waits for a step that failed"
		}
		r.finish(&event.Step{Op: event.Skip, URN: record.URN, Type: record.Type, Parent: record.Parent, Prior: record, Reason: "it is left as it is: " + why})
	}
}

// reportSetbacks ends a run with the names of what failed and what was skipped.
func (r *run) reportSetbacks(steps []*event.Step) {
	if !r.hasSetbacks() {
		return
	}
	skipped := map[urn.URN]bool{}
	for _, step := range steps {
		if step.Op == event.Skip {
			skipped[step.URN] = true
		}
	}
	message := "the run went on past errors. Failed: " + listNames(r.setbacks.failed)
	if len(skipped) > 0 {
		message += ". Skipped: " + listNames(skipped)
	}
	r.record(diag.Diagnostic{Message: message})
}

func listNames(resources map[urn.URN]bool) string {
	var names []string
	for u := range resources {
		names = append(names, u.Name())
	}
	if slices.Sort(names); len(names) > mostNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:mostNamed], ", "), len(names)-mostNamed)
	}
	return strings.Join(names, ", ")
}
