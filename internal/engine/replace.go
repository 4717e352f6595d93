package engine

import (
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

func (t *task) replace(decided decision) error {
	t.replaced = true
	step := t.proposalStep(event.Replace, newObject(t.prior, t.next), decided.creation)
	step.ReplacePaths, step.Reason = decided.cause.Paths, decided.cause.Reason
	step.Before, step.Retained = t.prior.Outputs, t.prior.RetainOnDelete || t.next.RetainOnDelete
	ordering := decided.creation
	if decided.inPlace != nil {
		step.Before = t.marker(t.prior, t.next, t.via).before(decided.inPlace.Before)
		if decided.inPlace.DeleteFirst {
			ordering = decided.inPlace
		}
	}
	var yields bool
	step.DeleteFirst, yields = plan.Order(t.next, ordering, t.via.pkg.Traits())
	expected := t.forecast.Step(t.key)
	if expected != nil && expected.Op == event.Replace {
		step.DeleteFirst, yields = expected.DeleteFirst, false
	}
	// A preview leaves dependents to its forecast, which knows only those that the run reaches.
	inspect := !t.preview || locked(t.run, func() bool { return t.scope.Limited() || len(t.doubts) > 0 })
	if t.preview && yields {
		t.mu.Lock()
		t.log.yielding[step] = true
		t.mu.Unlock()
	}
	if step.DeleteFirst && inspect {
		if err := t.clearTheWay(step, yields); err != nil {
			return err
		}
	}
	return t.create(step, decided.creation)
}

// clearTheWay deletes the old object of a delete-first replacement, after the dependents that
// cannot outlive it.
func (t *task) clearTheWay(step *event.Step, yields bool) error {
	dependents, release := t.hold(func() []*state.Record { return t.state.Dependents(t.state.Get(t.key).URN) })
	defer release()
	base := locked(t.run, func() *state.Record { return t.state.Get(t.key) })
	if yields && slices.ContainsFunc(dependents, plan.CreatesFirst) {
		step.DeleteFirst = false
		return nil
	}
	if t.touchesDoubt(base, dependents) {
		return errInDoubt
	}
	removals, err := t.doom(base, dependents)
	if err != nil || t.preview {
		return err
	}
	own := *step
	own.Op, own.Prior, own.Next = event.DeleteReplaced, base, nil
	removals[t.key] = removal{step: &own, awaitsReplacement: true}
	return t.tearDown(append(dependents, base), removals)
}

func (t *task) touchesDoubt(base *state.Record, dependents []*state.Record) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key := range t.doubts {
		needs := t.state.PendingOn(key).Record.Needs()
		if slices.ContainsFunc(append(slices.Clip(dependents), base), func(record *state.Record) bool {
			return record.Key == key || slices.Contains(needs, record.URN)
		}) {
			return true
		}
	}
	return false
}

// doom picks the dependents that go before base.
func (t *task) doom(base *state.Record, dependents []*state.Record) (map[state.Key]removal, error) {
	removals, going := map[state.Key]removal{}, map[urn.URN]bool{base.URN: true}
	doomed := func(u urn.URN) bool { return going[u] }
	var problems diag.List
	for _, dependent := range dependents {
		if !slices.ContainsFunc(dependent.Needs(), doomed) || dependent.External || dependent.IsProvider() {
			continue
		}
		if !dependent.HasObject() { // a component, or an object that went with another base
			going[dependent.URN] = true
			continue
		}
		t.mu.Lock()
		selected, current := t.scope.Selects(dependent.URN, dependent), t.isCurrent(dependent.Key)
		t.mu.Unlock()
		if current {
			continue
		}
		goes, err := t.goesFirst(dependent, doomed, selected)
		switch {
		case err != nil:
			return nil, about(dependent.URN, err)
		case !goes:
			continue
		case !selected:
			problems = append(problems, diag.Diagnostic{
				Message: fmt.Sprintf("replacing it would first delete %s, which this run leaves out", dependent.URN.Name()),
				Hint:    "Select that resource too (--target-dependents selects them all), or set `deleteBeforeReplace: false`.",
			})
		case dependent.Protect && !t.preview:
			problems = append(problems, plan.ProtectedDependent(dependent.URN, base.URN))
		}
		going[dependent.URN] = going[dependent.URN] || !dependent.Condemned
		removals[dependent.Key] = t.earlyRemoval(dependent, base)
	}
	return removals, problems.Err()
}

// goesFirst follows the forecast where that knows the dependent's fate. Otherwise it asks the
// provider whether new values from the doomed resources would replace the dependent.
func (t *task) goesFirst(dependent *state.Record, doomed func(urn.URN) bool, selected bool) (bool, error) {
	base, expected := t.forecast.Step(t.key), t.forecast.Step(dependent.Key)
	switch {
	case dependent.Condemned:
		return true, nil
	case selected && base != nil && base.Op == event.Replace && expected != nil && !expected.Uncertain:
		return t.forecast.GoesEarly(dependent.Key), nil
	case plan.Follower(dependent, doomed):
		return true, nil
	}
	inputs, taken := dependent.Inputs, plan.TakenFrom(dependent, doomed)
	if len(taken) == 0 {
		return false, nil
	}
	for _, property := range taken {
		inputs = inputs.With(property, value.Unknown())
	}
	for _, path := range dependent.IgnoreChanges {
		inputs = value.Restore(dependent.Inputs, inputs, path)
	}
	via, err := t.servingProvider(dependent)
	if err != nil {
		return false, err
	}
	var proposal *providers.Plan
	err = t.call(func() (err error) {
		proposal, err = via.Plan(t.ctx, providers.PlanRequest{
			URN: dependent.URN, Type: dependent.Type, Prior: dependent.Object(), Inputs: inputs, Preview: true,
			IgnoreChanges: dependent.IgnoreChanges, Timeouts: dependent.Timeouts,
		})
		return err
	})
	return err == nil && len(plan.ReplacePaths(dependent, proposal, dependent.ReplaceOnChanges)) > 0, err
}

func (t *task) earlyRemoval(dependent, base *state.Record) removal {
	step := removalStep(dependent)
	if step.Reason = base.URN.Name() + " is replaced"; dependent.Condemned {
		return removal{step: step}
	}
	expected := t.forecast.Step(dependent.Key)
	if expected == nil || expected.Op != event.Delete {
		step.Op, step.DeleteFirst = event.DeleteReplaced, true
	}
	step.Retained = step.Retained || (expected != nil && expected.Retained)
	return removal{step: step, awaitsReplacement: true}
}
