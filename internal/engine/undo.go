package engine

import (
	"slices"
	"sync"

	"github.com/corbel-iac/corbel/internal/plan"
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
	order := r.deleteOrder(r.state.Records(), removals)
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

// stillHas reports whether the object of a target's record is there, as far as this run has read.
func (r *run) stillHas(earlier *state.Record) bool {
	records := locked(r, func() []*state.Record { return r.state.Generations(r.Return.Now(earlier.URN)) })
	return slices.ContainsFunc(records, func(record *state.Record) bool { return plan.SameObject(earlier, record) })
}

// updateBack gives an object its earlier inputs, if all that those name still exists.
func (r *run) updateBack(key state.Key, earlier *state.Record) (bool, error) {
	if slices.ContainsFunc(earlier.Needs(), func(u urn.URN) bool {
		needed := r.Return.Target.Live(u)
		return needed != nil && needed.Custom && !r.stillHas(needed)
	}) {
		return false, nil
	}
	// Names and options wait for the program. Until then, the edges of both times hold.
	r.mu.Lock()
	prior := r.state.Get(key)
	next := prior.Copy()
	next.Dependencies = slices.Concat(prior.Dependencies, earlier.Relinked(r.Return.Now).Dependencies)
	next = r.acyclic(next)
	r.mu.Unlock()
	if prior.Type != earlier.Type {
		return false, nil
	}
	next.Inputs, next.Sources, next.InitErrors, next.Follows = earlier.Inputs, nil, nil, prior.Follows
	next.IgnoreChanges, next.HideDiffs = earlier.IgnoreChanges, earlier.HideDiffs
	next.Timeouts, next.Retry = earlier.Timeouts, earlier.Retry
	t, proposal, err := r.proposeOutOfTurn(prior, next)
	if proposal == nil || !proposal.Changed {
		return proposal != nil, err
	}
	if err := t.update(proposal); err != nil {
		return false, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.undone[key] = true
	return true, nil
}
