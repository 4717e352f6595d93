package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diff"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Binding says how closely an apply must follow its preview.
type Binding uint8

// The bindings. Each includes those before it.
const (
	// BindLosses allows no delete or replacement that the preview did not show as possible.
	BindLosses Binding = iota
	// BindOperations allows only the operations and the changed paths that it showed.
	BindOperations
	// BindValues also holds each input to the value that it showed, where it knew one.
	BindValues
)

// Excess says, as a sentence, how a declared resource's step goes beyond the preview; "" means
// that it does not. Doing less is no excess: an unknown value may turn out to be the old one.
// Losses are for Loses to judge.
func (f *Forecast) Excess(step *event.Step) string {
	exact := f.binding == BindValues
	expected, imported := f.declared[step.URN], f.imports[step.URN]
	if expected == nil || (step.Op.Adopts() && imported != nil) {
		expected = imported
	}
	switch {
	case step.URN.IsDefaultProvider() && expected == nil, !step.Next.Custom && !exact:
		return ""
	case expected == nil && (f.Undecided(step.URN) || step.Op == event.Read || (step.Op == event.Same && !exact)):
		return ""
	case expected == nil || !allows(expected, step.Op):
		return fmt.Sprintf("it would now be %s, which the preview did not show", participle(step.Op))
	}
	if found := mismatches(optionsOf(expected), optionsOf(step)); len(found) > 0 {
		return "its option " + found[0].String()
	}
	if exact && expected.Op != event.Same {
		if found := shapedMismatches(expected.Declared, step.Declared, expected.Shape, true); len(found) > 0 {
			return "its property " + found[0].String()
		}
	}
	if step.Op != event.Update || isBlind(expected) {
		return ""
	}
	if unshown := unshownChanges(expected, step); len(unshown) > 0 {
		return fmt.Sprintf("%s would now change, which the preview did not show", strings.Join(unshown, ", "))
	}
	return ""
}

// isBlind reports whether too little was known of a step for its provider to describe it.
func isBlind(step *event.Step) bool { return step.Next != nil && step.Next.Outputs.IsUnknown() }

func allows(expected *event.Step, actual event.Op) bool {
	switch {
	case actual == expected.Op, actual == event.Same:
		return true
	case expected.Op == event.Same, expected.Op == event.Skip, actual == event.Read:
		return false
	case expected.Op == event.Replace:
		return !actual.Adopts()
	}
	return isBlind(expected)
}

func participle(op event.Op) string {
	return map[event.Op]string{
		event.Same: "kept", event.Create: "created", event.Update: "updated", event.Replace: "replaced", event.Import: "imported", event.Read: "only read",
		event.Restore: "restored",
	}[op]
}

// unshownChanges looks at inputs only: what a provider derives from a value that was unknown
// cannot have been shown.
func unshownChanges(expected, step *event.Step) (unshown []string) {
	shown := changesOf(expected)
	for _, change := range changesOf(step) {
		if len(change.Path) == 0 || change.After.IsUnknown() {
			continue
		}
		property := change.Path[0].Key
		isInput := !step.Next.Inputs.Get(property).IsNull() || !step.Prior.Inputs.Get(property).IsNull()
		if isInput && !slices.ContainsFunc(shown, func(other *diff.Change) bool { return other.Path.Covers(change.Path) || change.Path.Covers(other.Path) }) {
			unshown = append(unshown, change.Path.String())
		}
	}
	return unshown
}

// changesOf lists a step's changes, down to each list or text: how the parts of those pair up
// depends on their values.
func changesOf(step *event.Step) (changes []*diff.Change) {
	var collect func(*diff.Change)
	collect = func(change *diff.Change) {
		if change.Op != diff.EditMap && change.Op != diff.Same {
			changes = append(changes, change)
			return
		}
		for _, part := range change.Changes {
			collect(part)
		}
	}
	collect(diff.Compute(step.Before, step.After, step.Shape))
	return changes
}

// outlines cuts the creates of new resources down to what Excess reads, so that an apply does not
// hold every planned object beside the real one. Those that are alike share one step, which has no URN.
type outlines map[outline]*event.Step

// outline is what isBlind and optionsOf read of a step's record.
type outline struct {
	blind, protect, retainOnDelete bool
	provider, deletedWith          urn.URN
}

func outlineOf(step *event.Step) outline {
	return outline{isBlind(step), step.Next.Protect, step.Next.RetainOnDelete, step.Next.Provider.URN, step.Next.DeletedWith}
}

func (known outlines) of(step *event.Step, binding Binding) *event.Step {
	o := outlineOf(step)
	if known[o] == nil {
		next := &state.Record{Protect: o.protect, RetainOnDelete: o.retainOnDelete, Provider: urn.ProviderRef{URN: o.provider}, DeletedWith: o.deletedWith}
		if o.blind {
			next.Outputs = value.Unknown()
		}
		known[o] = &event.Step{Op: event.Create, Next: next}
	}
	if binding == BindValues {
		return &event.Step{Op: event.Create, Next: known[o].Next, Declared: step.Declared, Shape: step.Shape}
	}
	return known[o]
}

// optionsOf holds the options that decide what becomes of an object later.
func optionsOf(step *event.Step) value.Value {
	if step.Next == nil {
		return value.Null()
	}
	next := outlineOf(step)
	var fields []value.Field
	for name, on := range map[string]bool{"protect": next.protect, "retainOnDelete": next.retainOnDelete} {
		if on {
			fields = append(fields, value.Field{Key: name, Value: value.Bool(true)})
		}
	}
	for name, u := range map[string]urn.URN{"provider": next.provider, "deletedWith": next.deletedWith} {
		if u != "" {
			fields = append(fields, value.Field{Key: name, Value: value.String(u.Name())})
		}
	}
	return value.Map(fields...)
}

// Unfulfilled lists the resources that the preview would change and that were never declared.
func (f *Forecast) Unfulfilled(declared func(urn.URN) bool) (missing []urn.URN) {
	for _, steps := range []map[urn.URN]*event.Step{f.declared, f.imports} {
		for u, step := range steps {
			if step.Op != event.Same && step.Op != event.Read && !u.IsDefaultProvider() && !declared(u) {
				missing = append(missing, u)
			}
		}
	}
	slices.Sort(missing)
	return slices.Compact(missing)
}
