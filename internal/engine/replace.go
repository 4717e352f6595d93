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
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

func (t *task) replace(decided decision) error {
	t.replaced = true
	step := t.proposalStep(event.Replace, newObject(t.prior, t.next), decided.creation)
	step.ReplacePaths, step.Reason = decided.cause.Paths, decided.cause.Reason
	step.Before, step.Retained = t.replacedSide(step, decided.inPlace, decided.creation), t.retains(t.prior) || t.next.RetainOnDelete
	t.explain(step, decided.inPlace)
	ordering := decided.creation
	if decided.inPlace != nil && decided.inPlace.DeleteFirst {
		ordering = decided.inPlace
	}
	var yields bool
	step.DeleteFirst, yields = plan.Order(t.next, ordering, t.via.pkg.Traits())
	expected := t.forecast.Step(t.key)
	if expected != nil && expected.Op == event.Replace {
		step.DeleteFirst, step.Retained, yields = expected.DeleteFirst, step.Retained || expected.Retained, false
	}
	if err := t.vet(step); err != nil {
		return err
	}
	// A preview leaves dependents to its forecast, which knows only those that the run reaches.
	inspect := !t.preview || locked(t.run, func() bool {
		// What goes before a replacement that is sure to delete first has been inspected with it.
		covered := slices.ContainsFunc(t.log.casualties[t.key], func(lost casualty) bool { return !t.log.yielding[lost.of] })
		return (t.scope.Limited() || len(t.doubts) > 0) && !covered
	})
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
	dependents, release := t.holdUsers()
	defer release()
	base := locked(t.run, func() *state.Record { return t.state.Get(t.key) })
	if base.PendingReplacement { // it has gone ahead of another meanwhile
		return nil
	}
	if yields && slices.ContainsFunc(dependents, plan.CreatesFirst) {
		// The forecast goes by the program's options, and may yet have it delete first.
		if step.DeleteFirst = false; !t.preview {
			return nil
		}
	}
	if t.touchesDoubt(base, dependents) {
		return errInDoubt
	}
	going := map[state.Key]bool{t.key: true}
	removals, err := t.doom(step, base, dependents, going)
	if err != nil || t.preview {
		return err
	}
	for i, dependent := range dependents {
		if going[dependent.Key] {
			continue
		}
		if err := t.moveAway(dependent, going); err != nil {
			return about(dependent.URN, err)
		}
		dependents[i] = locked(t.run, func() *state.Record { return t.state.Get(dependent.Key) })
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

// doom picks the dependents that go before base, and adds them to going.
func (t *task) doom(step *event.Step, base *state.Record, dependents []*state.Record, going map[state.Key]bool) (map[state.Key]removal, error) {
	for known := 0; known < len(going); {
		known = len(going)
		for _, dependent := range dependents {
			doomed := t.usesAny(dependent, going)
			if going[dependent.Key] || dependent.External || dependent.IsProvider() || !slices.ContainsFunc(dependent.Needs(), doomed) {
				continue
			}
			if goes, err := t.goesFirst(dependent, doomed); err != nil {
				return nil, about(dependent.URN, err)
			} else if goes {
				going[dependent.Key] = true
			}
		}
	}
	removals := map[state.Key]removal{}
	var problems diag.List
	var losses []*event.Step
	for _, dependent := range dependents {
		if !dependent.HasObject() || dependent.External {
			continue
		}
		if !going[dependent.Key] {
			if t.preview && slices.ContainsFunc(dependent.Needs(), t.usesAny(dependent, going)) {
				t.mu.Lock()
				t.log.survivors = append(t.log.survivors, casualty{dependent, step})
				t.mu.Unlock()
			} else if !t.preview && !step.Retained && t.wouldGoUnseen(dependent, going) {
				problems = append(problems, leftOut(dependent))
			}
			continue
		}
		selected := locked(t.run, func() bool { return t.scope.Selects(dependent.URN, dependent) }) ||
			t.forecast.GoesEarly(dependent.Key) // its declaration, which is yet to come, may be what selects it
		switch {
		case t.preview:
			t.mu.Lock()
			t.log.casualties[dependent.Key] = append(t.log.casualties[dependent.Key], casualty{dependent, step})
			t.mu.Unlock()
		case !selected:
			problems = append(problems, leftOut(dependent))
		case dependent.Protect:
			problems = append(problems, plan.ProtectedDependent(dependent.URN, base.URN))
		case t.forecast == nil && !dependent.Condemned && !dependent.ImportID.IsNull():
			problems = append(problems, diag.Diagnostic{
				Message: fmt.Sprintf("replacing it would first delete %s, which was imported", dependent.URN.Name()),
				Hint:    "Run without --skip-preview.",
			})
		}
		removals[dependent.Key] = t.earlyRemoval(dependent, base)
		if loss := *removals[dependent.Key].step; !dependent.Condemned {
			if loss.Op == event.DeleteReplaced {
				loss.Op = event.Replace
			}
			losses = append(losses, &loss)
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return removals, t.vet(losses...)
}

// wouldGoUnseen reports whether a dependent that is to stay lies in an object that is going.
func (r *run) wouldGoUnseen(dependent *state.Record, going map[state.Key]bool) bool {
	expected := r.forecast.Step(r.previewedAs(dependent))
	freed := expected != nil && expected.Next != nil && expected.Next.DeletedWith == ""
	deleted := map[state.Key]bool{}
	for _, container := range locked(r, func() []*state.Record { return r.state.Generations(dependent.DeletedWith) }) {
		generation, known := dependent.Follows[container.URN]
		deleted[container.Key] = going[container.Key] && (!known || generation == container.Generation) && !r.removalStep(container).Retained
	}
	return !freed && !r.forecast.Misses(dependent.Key) && r.usesAny(dependent, deleted)(dependent.DeletedWith) &&
		!locked(r, func() bool { return r.isCurrent(dependent.Key) })
}

// inquiry asks whether new values for some properties would replace a record's object.
type inquiry struct {
	record     *state.Record
	properties string
}

// goesFirst follows the forecast where that knows the dependent's fate. Otherwise it asks the
// provider whether new values from the doomed resources would replace the dependent.
func (t *task) goesFirst(dependent *state.Record, doomed func(urn.URN) bool) (bool, error) {
	key, current := t.previewedAs(dependent), locked(t.run, func() bool { return t.isCurrent(dependent.Key) })
	base, expected := t.forecast.Step(t.key), t.forecast.Step(key)
	switch {
	case !dependent.HasObject(): // a component, or an object that went with another base, stands for what depends on it
		return true, nil
	case current, t.forecast.Misses(key):
		return false, nil
	case base != nil && base.Op == event.Replace && expected != nil && !expected.Uncertain:
		return t.forecast.GoesEarly(key) && !t.hasNewObject(dependent), nil
	case dependent.Condemned:
		return true, nil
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
	// Each replacement along a chain asks about all that is behind it.
	slices.Sort(taken)
	asked := inquiry{dependent, strings.Join(taken, "\n")}
	if goes, known := t.log.replaces.Load(asked); known {
		return goes.(bool), nil
	}
	proposal, err := t.planFromRecord(dependent, inputs, dependent.IgnoreChanges)
	if err != nil {
		return false, err
	}
	goes := len(plan.ReplacePaths(dependent, proposal, dependent.ReplaceOnChanges)) > 0
	t.log.replaces.Store(asked, goes)
	return goes, nil
}

// hasNewObject reports whether this run has given a record its object, even if it then failed.
func (r *run) hasNewObject(record *state.Record) bool {
	return locked(r, func() bool {
		return slices.ContainsFunc(r.state.Generations(record.URN), func(old *state.Record) bool {
			return r.log.superseded[old.Key] == record.Key || r.log.displaced[old.Key] == record.Key
		})
	})
}

// decideWithoutPrior handles a provider's refusal to plan from an existing object. A preview
// still has the objects that a delete-first replacement will have taken by now, and for those
// only a new object has to be acceptable.
func (t *task) decideWithoutPrior(existing *state.Record, refusal error) (decided decision, err error) {
	if !t.preview || existing != t.prior {
		return decided, refusal
	}
	doomed := func(u urn.URN) bool {
		return locked(t.run, func() bool {
			base := t.state.Live(u)
			if base == nil {
				return false
			}
			step := t.log.steps[stepKey{key: base.Key}]
			return step != nil && step.Op == event.Replace && step.DeleteFirst
		})
	}
	if goes, _ := t.goesFirst(existing, doomed); !goes {
		return decided, refusal
	}
	decided.cause.Reason = "what it depends on is deleted first"
	if err := t.mayReplace(decided.cause); err != nil {
		return decided, err
	}
	decided.creation, err = t.propose(nil, nil)
	return decided, err
}

// planFromRecord asks what it would take to give a recorded object other inputs.
func (r *run) planFromRecord(record *state.Record, inputs value.Value, ignored []value.Path) (proposal *providers.Plan, err error) {
	via, err := r.servingProvider(record)
	if err != nil {
		return nil, err
	}
	for _, path := range ignored {
		inputs = value.Restore(record.Inputs, inputs, path)
	}
	return r.callerFor(via, record).plan(providers.PlanRequest{Prior: record.Object(), Inputs: inputs, Preview: true, IgnoreChanges: ignored})
}

func (t *task) earlyRemoval(dependent, base *state.Record) removal {
	step := t.removalStep(dependent)
	if step.Reason = base.URN.Name() + " is replaced"; dependent.Condemned {
		return removal{step: step}
	}
	expected := t.forecast.Step(dependent.Key)
	if expected == nil || expected.Op != event.Delete {
		step.Op, step.DeleteFirst = event.DeleteReplaced, true
	}
	return removal{step: step, awaitsReplacement: true}
}
