package engine

import (
	"slices"

	"github.com/corbel-iac/corbel/internal/diff"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

// sides are the two maps that show a change.
type sides struct {
	before, after value.Value
	shape         *schema.Type
}

func (s sides) differ() bool { return !diff.Equal(s.before, s.after, s.shape) }

func (s sides) show(step *event.Step) {
	step.Before, step.After, step.Shape = s.before, s.after, s.shape
}

// driftOf compares a record with what a read made of it.
func driftOf(record, found *state.Record, object *providers.Object, marks *marker) sides {
	drift := sides{record.Outputs, found.Outputs, object.Shape}
	if !object.After.IsNull() {
		drift.before, drift.after = marks.before(object.Before), marks.after(object.After)
	}
	drift.after = diff.AsRecorded(drift.before, drift.after, drift.shape)
	if !record.ID.Equal(found.ID) {
		drift.before, drift.after = drift.before.With("id", record.ID), drift.after.With("id", found.ID)
	}
	return drift
}

// explain completes an update or a replacement: with the inputs that change, if its provider
// shows nothing that does, and with the resources that cause the change.
func (t *task) explain(step *event.Step, proposal *providers.Plan) {
	if proposal != nil && step.Reason == "" {
		step.Reason = proposal.Reason
	}
	if !(sides{step.Before, step.After, step.Shape}).differ() {
		if inputs := (sides{t.prior.Inputs, step.Next.Inputs, step.Shape}); inputs.differ() {
			marks := t.marker(t.prior, step.Next, t.via)
			step.Before, step.After = marks.before(inputs.before), marks.after(inputs.after)
		}
	}
	t.findCauses(step)
}

// replacedSide is the old object of a replacement, in the form in which step shows the new one.
func (t *task) replacedSide(step *event.Step, inPlace, creation *providers.Plan) value.Value {
	if !creation.Before.IsNull() {
		return step.Before
	}
	marks := t.marker(t.prior, t.next, t.via)
	if inPlace != nil {
		// What the provider would work out again for an update, and no input sets, it does for a new object too.
		for _, field := range inPlace.After.Fields() {
			if _, shown := step.After.Lookup(field.Key); !shown && field.Value.IsUnknown() && t.next.Inputs.Get(field.Key).IsNull() {
				step.After = step.After.With(field.Key, field.Value)
			}
		}
		return marks.before(inPlace.Before)
	}
	// No provider has compared the two. An output that the new side has no word on is not being removed.
	var fields []value.Field
	for _, field := range slices.Concat(t.prior.Inputs.Fields(), step.After.Fields()) {
		input, output := t.prior.Inputs.Get(field.Key), t.prior.Outputs.Get(field.Key)
		if field.Value = output.SecretIf(t.prior.Outputs.IsSecret()); output.IsNull() || (!input.IsNull() && input.Equal(step.After.Get(field.Key))) {
			field.Value = input
		}
		fields = append(fields, field)
	}
	return marks.before(value.Map(fields...))
}

// findCauses ties each input that comes from a changing resource to that resource.
func (t *task) findCauses(step *event.Step) {
	var visit func(v value.Value, at value.Path, origins []value.Origin)
	visit = func(v value.Value, at value.Path, origins []value.Origin) {
		for _, origin := range origins {
			path, _, _ := step.Shape.Canonical(at)
			if reason := t.fateOf(origin, path, v); reason != "" {
				step.Causes = append(step.Causes, event.Cause{Path: upToSet(path, step.Shape), Value: v, Reason: reason})
			}
		}
		for i, item := range v.Items() {
			visit(item, at.Index(i), item.Origins())
		}
		for _, field := range v.Fields() {
			visit(field.Value, at.Key(field.Key), field.Value.Origins())
		}
	}
	for _, field := range t.goal.Inputs.Fields() {
		// An SDK says only which resources a whole property depends on.
		origins, traced := slices.Clone(field.Value.Origins()), field.Value.Resources()
		for _, dependency := range t.goal.PropertyDependencies[field.Key] {
			if _, found := slices.BinarySearch(traced, dependency); !found {
				origins = append(origins, value.Origin{Resource: dependency})
			}
		}
		visit(field.Value, value.KeyPath(field.Key), origins)
	}
}

// fateOf says what happens to the resource that an input comes from, if that can change the input.
func (t *task) fateOf(origin value.Origin, path value.Path, input value.Value) string {
	was, had := t.prior.Inputs.At(path)
	if had && was.Equal(input) {
		return ""
	}
	source := locked(t.run, func() *event.Step {
		if d := t.find(origin.Resource); d != nil {
			return t.log.steps[stepKey{key: d.key}]
		}
		return nil
	})
	name := origin.Resource.Name()
	switch {
	case source == nil || source.Next == nil || !source.Next.Custom:
	case source.Op == event.Create:
		return name + " is created"
	case input.ContainsUnknown() && source.Op == event.Read:
		return name + " is read at apply"
	case source.Prior == nil || (!input.ContainsUnknown() && !outputChanges(source, origin.Output)):
	case source.Op == event.Replace:
		return name + " is replaced"
	case source.Op == event.Update:
		return name + " is updated"
	}
	if origin.Output != "" && t.prior.Sources[path.String()] == origin && !input.ContainsUnknown() {
		return name + " has changed"
	}
	return ""
}

// outputChanges reports whether a step changes the output at a path, or any if that is empty.
func outputChanges(step *event.Step, output string) bool {
	path, _ := value.ParsePath(output)
	was, _ := step.Prior.Outputs.With("id", step.Prior.ID).At(path)
	now, _ := step.Next.Outputs.With("id", step.Next.ID).At(path)
	return !was.Equal(now)
}

// upToSet cuts a path at the first set, whose elements a provider may put in any order.
func upToSet(path value.Path, shape *schema.Type) value.Path {
	for i := range path {
		if _, t, _ := shape.Canonical(path[:i]); t != nil && t.Kind == schema.Set {
			return path[:i]
		}
	}
	return path
}
