package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

// This file finds the losses of objects that a preview would hide, and those that must not
// happen because another resource has taken the object over.

// casualty is a dependent that a previewed delete-first replacement affects.
type casualty struct {
	record *state.Record
	of     *event.Step
}

// unshownCasualties finds those that the preview says nothing of, or leaves as they are though they cannot stay.
func (r *run) unshownCasualties() (problems diag.List) {
	for key, losses := range r.log.casualties {
		at := slices.IndexFunc(losses, func(lost casualty) bool { return lost.of.DeleteFirst })
		if at >= 0 && !r.isCurrent(key) && !r.forecast.Loses(losses[at].record, losses[at].record.URN) {
			problems = append(problems, r.declared[losses[at].of.URN].place(leftOut(losses[at].record)))
		}
	}
	for _, user := range r.log.survivors {
		// The forecast has warned of those that have a step.
		if user.of.DeleteFirst && !user.of.Retained && r.forecast.Step(user.record.Key) == nil && r.log.superseded[user.record.Key] == 0 {
			problems = append(problems, plan.StillInUse(user.of.URN, user.record.URN.Name()))
		}
	}
	problems.Sort()
	return problems
}

func leftOut(dependent *state.Record) diag.Diagnostic {
	return diag.Diagnostic{
		Message: fmt.Sprintf("replacing it would first delete %s, which this run leaves as it is", dependent.URN.Name()),
		Hint:    "Include that resource (--target-dependents does), settle any doubt about it, or set `deleteBeforeReplace: false`.",
	}
}

// identity is what two records of one object have in common.
type identity struct{ typ, id string }

func identityOf(record *state.Record) identity { return identity{record.Type, record.ID.Text()} }

// mostNamesakes bounds the records kept for one ID, so that a shared one costs little.
const mostNamesakes = 4

// noteIdentity indexes a record by its object. The caller holds the lock.
func (r *run) noteIdentity(record *state.Record) {
	id := identityOf(record)
	if !providers.Identifies(id.id) {
		return
	}
	known := r.namesakes[id]
	if (len(known) < mostNamesakes || !record.ImportID.IsNull()) && !slices.Contains(known, record.Key) {
		r.namesakes[id] = append(known, record.Key)
	}
}

// claimants lists the other resources that may have a record's object: through an import, a
// lookup, or a create that found it there.
func (r *run) claimants(record *state.Record, going map[state.Key]removal) (found []*state.Record) {
	unique := r.hasUniqueID(record)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, key := range r.namesakes[identityOf(record)] {
		other := r.state.Get(key)
		if other == nil || key == record.Key || other.Condemned || !other.HasObject() || identityOf(other) != identityOf(record) {
			continue
		}
		imported := !other.External && !other.ImportID.IsNull()
		sameAccount := r.state.Provider(other.Provider).Inputs.Equal(r.state.Provider(record.Provider).Inputs)
		stays := going[key].step == nil && (!other.External || r.isCurrent(key))
		// Of two records that both go, the one that came last decides what becomes of the object.
		decides := imported && (record.ImportID.IsNull() || key > record.Key)
		if decides || (stays && (imported || (sameAccount && (other.External || unique || r.mayHaveFound(other, record))))) {
			found = append(found, other)
		}
	}
	return found
}

// hasUniqueID reports whether a record shares its ID, and its package gives no two objects the same.
func (r *run) hasUniqueID(record *state.Record) bool {
	isOther := func(key state.Key) bool { return key != record.Key }
	if !locked(r, func() bool { return slices.ContainsFunc(r.namesakes[identityOf(record)], isOther) }) {
		return false
	}
	pkg, missing := r.load(askedFor(r.providerOf(record))) // whatever needs the package reports that
	return missing == nil && pkg.Traits().UniqueIDs
}

// mayHaveFound reports whether the create of other could have returned record's object: the ID
// is made from a name that it was given, or this run gave it the very same inputs. Otherwise the
// provider just gives every object one ID. The caller holds the lock.
func (r *run) mayHaveFound(other, record *state.Record) bool {
	for node := range other.Inputs.Nodes() {
		if name := node.Text(); node.Kind() == value.KindString && (name == other.ID.Text() || (len(name) > 1 && strings.Contains(other.ID.Text(), name))) {
			return true
		}
	}
	return r.isCurrent(other.Key) && r.owners[other.Key].changed && other.Inputs.Equal(record.Inputs)
}

// isSameObject looks past an equal ID, which two regions or folders can share: the objects
// differ if turning one into the other would take a replacement.
func (r *run) isSameObject(record, other *state.Record) (bool, error) {
	if other.External || (r.hasUniqueID(record) && r.providerOf(other).Inputs.Equal(r.providerOf(record).Inputs)) {
		return true, nil
	}
	proposal, err := r.planFromRecord(record, other.Inputs, other.IgnoreChanges)
	return err == nil && len(proposal.Replace) == 0, about(record.URN, err)
}

// replacementOf finds the step of this run that made an object an old one, or returns nil.
func (r *run) replacementOf(key state.Key) *event.Step {
	return locked(r, func() *event.Step { return r.log.steps[stepKey{key: r.log.superseded[key]}] })
}

// spareInherited turns the deletion of each object that another resource has into forgetting it.
func (r *run) spareInherited(removals map[state.Key]removal) error {
	for key, gone := range removals {
		record := gone.step.Prior
		if !record.HasObject() || record.External || r.retains(record) {
			continue
		}
		// A preview keeps the old object of a delete-first replacement until the end, too.
		replacement := r.replacementOf(key)
		for _, other := range r.claimants(record, removals) {
			if replacement != nil && replacement.DeleteFirst && other.URN == record.URN {
				continue
			}
			if same, err := r.isSameObject(record, other); err != nil {
				return err
			} else if same {
				gone.step.Retained, gone.step.Reason = true, "the same object is now "+other.URN.Name()
				gone.regained = gone.regained || other.URN == record.URN
				removals[key] = gone
				r.mu.Lock()
				r.shared[other.Key] = true
				r.mu.Unlock()
			}
		}
		if replacement != nil && gone.step.Retained {
			replacement.Retained = true
		}
	}
	return nil
}
