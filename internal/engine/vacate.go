package engine

import (
	"slices"

	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// This file brings forward the steps of a run that would otherwise come too late for a replacement.

// holdUsers takes every record that leads to the task's resource, also through old objects, each
// after those that it needs. Such paths can run both ways, so the task lets go of its own record
// while it waits.
func (t *task) holdUsers() (users []*state.Record, release func()) {
	free := func(keys ...state.Key) {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, key := range keys {
			delete(t.busy, key)
		}
		t.freed.Broadcast()
	}
	free(t.key)
	var keys []state.Key
	t.hold(func() []*state.Record {
		users, keys = nil, nil
		seen, visited := map[state.Key]bool{t.key: true}, map[urn.URN]bool{}
		var visit func(records []*state.Record)
		visit = func(records []*state.Record) {
			for _, record := range records {
				if seen[record.Key] {
					continue
				}
				if seen[record.Key] = true; !visited[record.URN] {
					visited[record.URN] = true
					visit(t.state.Users(record.URN))
				}
				users, keys = append(users, record), append(keys, record.Key)
			}
		}
		visit(t.state.Users(t.recordedAs(t.key, t.urn)))
		visit(t.state.Generations(t.recordedAs(t.key, t.urn)))
		slices.Reverse(users)
		return append(slices.Clip(users), t.next)
	})
	return users, func() { free(keys...) }
}

// recordedAs is the name that a resource's records have now. The caller holds the lock.
func (r *run) recordedAs(key state.Key, declared urn.URN) urn.URN {
	if record := r.state.Get(key); record != nil {
		return record.URN
	}
	return declared
}

// usesAny returns a test for the resources of which user may use an object that is going.
func (r *run) usesAny(user *state.Record, going map[state.Key]bool) func(urn.URN) bool {
	return func(u urn.URN) bool {
		generations := locked(r, func() []*state.Record { return r.state.Generations(u) })
		return slices.ContainsFunc(generations, func(needed *state.Record) bool {
			return going[needed.Key] && plan.MayUse(user, needed, generations)
		})
	}
}

// clearLeftovers deletes, before a create, the resource's old objects from earlier runs that the
// new one may not be able to exist with: all of them if the resource deletes first, has no object or
// changes its provider, and otherwise those to whose values it goes back. One that is still in use stays.
func (t *task) clearLeftovers(step *event.Step) error {
	clashes := func(old *state.Record) bool {
		moves := step.Op == event.Create || step.Prior.Provider != step.Next.Provider
		return old.Condemned && (moves || step.DeleteFirst || slices.ContainsFunc(step.ReplacePaths, func(path value.Path) bool {
			was, _ := old.Inputs.At(path)
			return !was.IsNull() && len(value.ChangedAt(old.Inputs, step.Next.Inputs, path)) == 0
		}))
	}
	own := func() []*state.Record {
		return slices.DeleteFunc(locked(t.run, func() []*state.Record { return t.state.Generations(t.recordedAs(t.key, t.urn)) }), func(old *state.Record) bool { return !clashes(old) })
	}
	if t.preview || len(own()) == 0 {
		return nil
	}
	users, release := t.holdUsers()
	defer release()
	users = append(users, locked(t.run, func() []*state.Record { return t.state.Generations(t.recordedAs(t.key, t.urn)) })...)
	removals, records := map[state.Key]removal{}, map[state.Key]*state.Record{}
	for _, old := range own() {
		for _, record := range t.idleWith(old, users) {
			if records[record.Key] = record; record.HasObject() && record.Condemned {
				removals[record.Key] = removal{step: t.removalStep(record)}
			}
		}
	}
	var going []*state.Record
	for key, record := range records {
		if going = append(going, record); removals[key].step != nil {
			if err := t.vet(removals[key].step); err != nil {
				return err
			}
		}
	}
	return t.tearDown(going, removals)
}

// idleWith lists an old object and what uses it, or nothing unless all of that may go now.
func (t *task) idleWith(old *state.Record, users []*state.Record) []*state.Record {
	found, going := []*state.Record{old}, map[state.Key]bool{old.Key: true}
	for known := 0; known < len(found); {
		known = len(found)
		for _, user := range users {
			moved := locked(t.run, func() bool { return t.isCurrent(user.Key) })
			if !going[user.Key] && !moved && !user.PendingReplacement && !user.External && slices.ContainsFunc(user.Needs(), t.usesAny(user, going)) {
				found, going[user.Key] = append(found, user), true
			}
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, record := range found {
		due := record.Condemned && !record.Protect && t.log.superseded[record.Key]+t.log.displaced[record.Key] == 0 && !t.stood(record) &&
			t.scope.Selects(record.URN, record) && (t.forecast == nil || t.forecast.Loses(record, record.URN))
		if len(t.doubts) > 0 || (record.Custom && !due) {
			return nil
		}
	}
	return found
}

// moveAway makes, ahead of its turn, the part of a dependent's previewed update that ends its use of
// the objects that are going. It does nothing if the new values do not exist yet.
func (r *run) moveAway(record *state.Record, going map[state.Key]bool) error {
	expected, taken := r.forecast.Step(record.Key), plan.TakenFrom(record, r.usesAny(record, going))
	if !plan.MayMoveEarly(expected) || !plan.SameObject(expected.Prior, record) || len(taken) == 0 {
		return nil
	}
	next := locked(r, func() *state.Record { return r.detached(record, expected.Next, taken, going) })
	if next == nil || next.Inputs.Equal(record.Inputs) {
		return nil
	}
	t, proposal, err := r.proposeOutOfTurn(record, next)
	if proposal == nil || !proposal.Changed {
		return err
	}
	// It stays within the previewed step, so that is the one to judge.
	if err := r.vet(expected); err != nil {
		return err
	}
	next.Modified = now()
	step := t.proposalStep(event.Update, next, proposal)
	step.Reason = "what it used is deleted first"
	return t.change(step, state.Updating, providers.ApplyRequest{Prior: record.Object(), Plan: proposal}, t.put)
}

// detached is record with those of the given properties that are to be had by now as wanted has
// them, or nil if it is past its turn. The caller holds the lock.
func (r *run) detached(record, wanted *state.Record, properties []string, going map[state.Key]bool) *state.Record {
	if r.isCurrent(record.Key) || r.setbacks.stranded[record.Key] {
		return nil
	}
	wanted, next := r.linked(wanted), record.Relinked(func(u urn.URN) urn.URN { return u })
	for path, origin := range wanted.Sources {
		wanted.Inputs = r.filledIn(wanted.Inputs, path, origin)
	}
	unready := func(u urn.URN) bool {
		source := r.state.Live(u)
		exists := source != nil && !going[source.Key] && (r.isCurrent(source.Key) || plan.Stays(r.forecast.Step(source.Key)))
		return !exists || slices.Contains(r.state.Dependents(record.URN), source)
	}
	properties = slices.DeleteFunc(properties, func(property string) bool {
		return wanted.Inputs.Get(property).ContainsUnknown() || slices.ContainsFunc(wanted.PropertyDependencies[property], unready)
	})
	next.IgnoreChanges, next.ReplaceOnChanges = wanted.IgnoreChanges, wanted.ReplaceOnChanges
	for _, property := range properties {
		input := wanted.Inputs.Get(property)
		if next.Inputs = next.Inputs.With(property, input); input.IsNull() {
			next.Inputs = next.Inputs.Without(property)
		}
		next.PropertyDependencies[property] = wanted.PropertyDependencies[property]
		next.Dependencies = append(next.Dependencies, wanted.PropertyDependencies[property]...)
	}
	for path := range next.Sources {
		if parsed, err := value.ParsePath(path); err != nil || slices.Contains(properties, parsed[0].Key) {
			delete(next.Sources, path)
		}
	}
	return next
}

// filledIn gives an input that the preview did not know the output that it copies, if the run has
// settled that by now. The caller holds the lock.
func (r *run) filledIn(inputs value.Value, property string, origin value.Origin) value.Value {
	source := r.state.Live(origin.Resource)
	unknown, found := inputs.Lookup(property)
	output, err := value.ParsePath(origin.Output)
	if !found || !unknown.IsUnknown() || err != nil || source == nil || !source.Custom || !r.isCurrent(source.Key) {
		return inputs
	}
	if known, found := source.Outputs.With("id", source.ID).At(output); found {
		return inputs.With(property, known.SecretIf(unknown.IsSecret()))
	}
	return inputs
}

// proposeOutOfTurn plans the update of a record that the program has not declared yet. It returns
// no proposal if the provider refuses or would replace it: the resource's own turn reports that.
func (r *run) proposeOutOfTurn(record, next *state.Record) (t *task, proposal *providers.Plan, err error) {
	t = &task{run: r, prior: record, next: next, declaration: &declaration{urn: record.URN, key: record.Key}, goal: &program.Goal{
		Type: record.Type, Inputs: next.Inputs, Options: program.Options{Parent: record.Parent, Timeouts: next.Timeouts, Retry: next.Retry, HideDiffs: next.HideDiffs},
	}}
	if t.via, err = r.servingProvider(record); err != nil {
		return t, nil, err
	}
	if proposal, err = t.propose(record, nil); isInterruption(err) {
		return t, nil, err
	} else if err != nil || len(proposal.Unconfirmed)+len(plan.ReplacePaths(record, proposal, t.replacesOn(record))) > 0 {
		return t, nil, nil
	}
	return t, proposal, nil
}
