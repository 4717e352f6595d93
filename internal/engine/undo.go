package engine

import (
	"errors"
	"slices"
	"sync"

	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
)

// retreat takes back a failed update's creates and updates, dependents first, which is the
// reverse of the order in which they were made. It stops at whatever needs a new object, and
// leaves that, with all that it depends on, to the rollback's program. It is worked out from
// the state alone, so an interrupted one can simply be run again.
func (r *run) retreat() {
	if len(r.doubts) > 0 {
		return
	}
	removals := map[state.Key]removal{}
	for _, record := range r.state.Records() {
		if r.isSurplus(record) {
			removals[record.Key] = removal{step: r.removalStep(record)}
		}
	}
	if err := r.spareInherited(removals); err != nil {
		r.fail(nil, err)
		return
	}
	order := plan.DeleteOrder(r.state.Records(), func(record *state.Record) bool { return removals[record.Key].step != nil })
	var blocked sync.Map
	visit := func(deletion *plan.Deletion) (err error) {
		_, waits := blocked.Load(deletion)
		back := false
		if !waits {
			back, err = r.stepBack(deletion, removals)
		}
		for _, freed := range deletion.Frees {
			if !back {
				blocked.Store(freed, true)
			}
		}
		return err
	}
	if !r.preview {
		r.fail(nil, r.inOrder(order, visit))
		return
	}
	for _, deletion := range order {
		r.fail(nil, about(deletion.Record.URN, visit(deletion)))
	}
}

// isSurplus reports whether an object can go with nothing to take its place.
func (r *run) isSurplus(record *state.Record) bool {
	then := r.Return.Then(record.URN)
	earlier := r.Return.Target.Live(then)
	return record.HasObject() && !record.External && !record.Protect && r.Return.Earlier(record) == nil &&
		(record.Condemned || earlier == nil || earlier.PendingReplacement) && r.Selects(record.URN, then)
}

// stepBack reports whether a record no longer uses anything that the failed update made.
func (r *run) stepBack(deletion *plan.Deletion, removals map[state.Key]removal) (bool, error) {
	record := deletion.Record
	if own := removals[record.Key]; own.step != nil {
		if deletion.Carrier != nil {
			return false, nil
		}
		if err := r.vet(own.step); err != nil {
			return false, err
		}
		return true, r.remove(deletion, removals)
	}
	earlier := r.Return.Earlier(record)
	switch {
	case !record.Custom || record.External || record.PendingReplacement:
		return true, nil
	case earlier == nil:
		return record.IsProvider() && r.Return.Target.Live(r.Return.Then(record.URN)) == nil, nil
	case r.isUntouched(record, earlier), record.Inputs.Equal(earlier.Inputs) && len(record.InitErrors) <= len(earlier.InitErrors):
		// An edge alone can tie its fate to a new object's.
		return record.DeletedWith == "" || r.Return.Then(record.DeletedWith) == earlier.DeletedWith, nil
	case record.URN.IsDefaultProvider():
		return true, nil
	case record.IsProvider() || record.Condemned || !r.Selects(record.URN, earlier.URN):
		return false, nil
	}
	return r.updateBack(record.Key, earlier)
}

// updateBack gives an object its earlier inputs, if all that those name still exists.
func (r *run) updateBack(key state.Key, earlier *state.Record) (bool, error) {
	t := &task{run: r, goal: &program.Goal{Inputs: earlier.Inputs, Options: program.Options{Timeouts: earlier.Timeouts, Retry: earlier.Retry, HideDiffs: earlier.HideDiffs}}}
	if slices.ContainsFunc(earlier.Needs(), func(u urn.URN) bool {
		needed := r.Return.Target.Live(u)
		return needed != nil && needed.Custom && !r.Return.Survives(needed)
	}) {
		return false, nil
	}
	// Names and options wait for the program. Until then, the edges of both times hold.
	r.mu.Lock()
	t.prior = r.state.Get(key)
	t.next = t.prior.Copy()
	t.next.Dependencies = slices.Concat(t.prior.Dependencies, earlier.Relinked(r.Return.Now).Dependencies)
	t.next = r.acyclic(t.next)
	r.mu.Unlock()
	t.next.Inputs, t.next.Sources, t.next.InitErrors = earlier.Inputs, nil, nil
	t.next.IgnoreChanges, t.next.Follows = earlier.IgnoreChanges, t.prior.Follows
	t.declaration = &declaration{urn: t.prior.URN, key: key}
	t.goal.Type, t.goal.Parent = t.prior.Type, t.prior.Parent
	var err error
	if t.via, err = r.servingProvider(t.prior); err != nil || t.prior.Type != earlier.Type {
		return false, err
	}
	var decided decision
	if decided.inPlace, err = t.propose(t.prior, nil); errors.Is(err, program.ErrStopped) {
		return false, err
	} else if err != nil || !decided.inPlace.Changed || len(plan.ReplacePaths(t.prior, decided.inPlace, earlier.ReplaceOnChanges)) > 0 {
		return err == nil && !decided.inPlace.Changed, nil // the program's turn reports any refusal
	}
	if err := t.update(decided.inPlace); err != nil {
		return false, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.undone[key] = true
	return true, nil
}
