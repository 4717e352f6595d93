package plan

import (
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Interrupted is a saved plan of which a part may have been carried out.
type Interrupted struct {
	// Saved comes from Describe, and Before is the state that it describes.
	Saved  value.Value
	Before *state.State
	// Undecided reports whether unknown values hid a declaration from the plan's preview.
	Undecided func(urn.URN) bool
}

// Differences says where a new preview, which now describes, is more than the rest of the plan.
// inDoubt excuses what the program leaves out.
func (p Interrupted) Differences(now value.Value, steps []*event.Step, inDoubt bool) diag.List {
	problems := append(basisDifferences(p.Saved.Without("state"), now.Without("state")), providerDifferences(p.Saved, now)...)
	objects, declared := map[generation]bool{}, map[urn.URN]bool{}
	for _, record := range p.Before.Records() {
		objects[generation{record.URN, record.Generation}] = true
	}
	for _, step := range steps {
		declared[step.URN] = true
		if why := p.excess(step, objects); why != "" {
			problems = append(problems, diag.Diagnostic{URN: step.URN, Message: why})
		}
	}
	for _, field := range p.Saved.Get("steps").Fields() {
		u, op := urnOfStep(field.Key), opOf(field.Value)
		if !inDoubt && !declared[u] && !u.IsDefaultProvider() && op != event.Read && !field.Value.Get("inputs").IsNull() {
			problems = append(problems, diag.Diagnostic{URN: u, Message: "the plan changes it, but the program has not declared it this time"})
		}
	}
	return problems
}

func opOf(planned value.Value) event.Op { return event.Op(planned.Get("op").Text()) }

// excess is Forecast.Excess and Forecast.Loses for what a plan's file holds. objects has those that the plan knew.
func (p Interrupted) excess(step *event.Step, objects map[generation]bool) string {
	if step.Refresh || slices.Contains([]event.Op{event.Same, event.Skip, event.Read}, step.Op) {
		return ""
	}
	planned := p.Saved.Get("steps").Get(nameOfStep(step))
	if planned.IsNull() && step.Op == event.DeleteReplaced {
		planned = p.Saved.Get("steps").Get(string(step.URN))
	}
	has := func(flag string) bool { return !planned.Get(flag).IsNull() }
	loses := step.Prior != nil && step.Prior.HasObject() && !step.Prior.External &&
		slices.Contains([]event.Op{event.Replace, event.Delete, event.DeleteReplaced, event.Undecided}, step.Op)
	if loses && !objects[generation{step.URN, step.Prior.Generation}] && !objects[generation{urn.URN(planned.Get("renamedFrom").Text()), step.Prior.Generation}] {
		return "the object that the interrupted run made would now be deleted or replaced"
	}
	switch {
	case has("uncertain"), planned.IsNull() && !loses && (step.URN.IsDefaultProvider() || p.Undecided(step.URN)):
		return ""
	case !includes(opOf(planned), step.Op):
		return fmt.Sprintf("its step is now %q, which the plan did not show", step.Op)
	case loses && step.Op == event.Replace && step.DeleteFirst && !has("deleteFirst"):
		return "it would now be deleted before its replacement exists, which the plan did not show"
	case loses && has("retained") && !step.Retained:
		return "its object would now be deleted, where the plan keeps it"
	case step.Next == nil:
		return ""
	}
	if found := mismatches(planned.Get("options"), optionsOf(step)); len(found) > 0 {
		return "its option " + found[0].String()
	}
	return changedInput(withUnknowns(planned.Get("inputs")), step)
}

// includes reports whether an operation is the planned one, or a part of it.
func includes(planned, actual event.Op) bool {
	return actual == planned || (planned == event.Replace && slices.Contains([]event.Op{event.Create, event.Update, event.DeleteReplaced}, actual))
}

// changedInput believes either form of an input, since the one that a provider gives it may
// depend on what is known.
func changedInput(planned value.Value, step *event.Step) string {
	asDeclared := shapedMismatches(planned, step.Declared, step.Shape, true)
	for _, found := range shapedMismatches(planned, step.Next.Inputs, step.Shape, true) {
		if slices.ContainsFunc(asDeclared, func(other mismatch) bool { return other.path.Covers(found.path) || found.path.Covers(other.path) }) {
			return "its property " + found.String()
		}
	}
	return ""
}

// withUnknowns undoes withoutUnknowns.
func withUnknowns(v value.Value) value.Value {
	return v.Transform(func(node value.Value) value.Value {
		if ref := node.Ref(); node.Kind() == value.KindRef && ref.ID.Text() == value.UnknownText {
			ref.ID = value.Unknown()
			return value.Reference(ref).MarkedLike(node)
		} else if node.Kind() == value.KindString && node.Text() == value.UnknownText {
			return value.Unknown().MarkedLike(node)
		}
		return node
	})
}
