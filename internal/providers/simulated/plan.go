package simulated

import (
	"context"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

func (p *provider) Plan(ctx context.Context, request providers.PlanRequest) (*providers.Plan, error) {
	request.Inputs = request.Inputs.WithoutOrigins()
	described, err := p.resource(request.Type)
	if err != nil {
		return nil, err
	}
	mocked, err := p.pkg.options.Mocks.forResource(request.URN, described)
	if err != nil {
		return nil, err
	}
	plan, exact, err := p.propose(ctx, request, described)
	if err != nil || !plan.Changed {
		return plan, err
	}
	if prior := request.Prior; prior != nil {
		for _, pattern := range mocked.replaceOn {
			for _, path := range value.ChangedAt(prior.Inputs, request.Inputs, pattern) {
				if !slices.ContainsFunc(plan.Replace, path.Covers) {
					plan.Replace = append(plan.Replace, path)
				}
			}
		}
		if !exact && !mocked.saysWhatReplaces && len(plan.Replace) == 0 && !request.Preview {
			p.warn(request.URN, "it is taken to be updated in place: only its real provider knows whether this change replaces it",
				"List the properties that replace it under replaceOn in a mock, or give an empty list.")
		}
	}
	for _, field := range mocked.outputs.Fields() {
		if expected := plan.Object.Outputs.Get(field.Key); !overlay(expected, field.Value).Equal(expected) {
			plan.Object.Outputs = plan.Object.Outputs.With(field.Key, value.Unknown().MarkedLike(expected))
		}
	}
	if request.Prior == nil && !mocked.id.IsNull() {
		plan.Object.ID = value.Unknown().MarkedLike(plan.Object.ID)
	}
	return plan, nil
}

// propose asks the real provider where that is safe. A plan that is not exact may miss a replacement.
func (p *provider) propose(ctx context.Context, request providers.PlanRequest, described *schema.Resource) (plan *providers.Plan, exact bool, err error) {
	prior := request.Prior
	// A Terraform provider may look at the clock, and cannot take a state with unknowns.
	unchanged := prior != nil && !differ(prior.Inputs, request.Inputs)
	if p.pkg.from(providers.BuiltinSource) || p.pkg.plansOffline() && !unchanged && (prior == nil || !prior.Outputs.ContainsUnknown()) {
		plan, err = p.real.Plan(ctx, request)
		// It may have choked on what was invented, which is no mistake of the program's.
		if err == nil || ctx.Err() != nil || prior == nil && withoutInvented(request.Inputs).Equal(request.Inputs) {
			return plan, true, err
		}
	}
	return planFromSchema(request, described), p.real == nil && saysWhatReplaces(described.Inputs), nil
}

func saysWhatReplaces(inputs *schema.Type) bool {
	return inputs != nil && slices.ContainsFunc(inputs.Properties, func(p *schema.Property) bool { return p.Replaces })
}

// planFromSchema compares inputs. Outputs repeat them, and what was computed stays as it is.
func planFromSchema(request providers.PlanRequest, described *schema.Resource) *providers.Plan {
	inputs, prior := request.Inputs, request.Prior
	plan := &providers.Plan{
		Changed: true, After: visible(inputs), Shape: described.Inputs,
		Object: providers.Object{Type: request.Type, ID: value.Unknown(), Inputs: inputs, Outputs: expect(described.Inputs, described.Outputs, inputs)},
	}
	if prior == nil {
		return plan
	}
	plan.Before, plan.Object.ID = visible(prior.Inputs), prior.ID
	plan.Changed = prior.Incomplete || differ(sortSets(described.Inputs, prior.Inputs), sortSets(described.Inputs, inputs))
	if !plan.Changed {
		plan.Object.Outputs = prior.Outputs
		return plan
	}
	plan.Replace = replacing(described.Inputs, prior.Inputs, inputs, nil)
	for _, field := range prior.Outputs.Fields() {
		if now := inputs.Get(field.Key); !now.ContainsUnknown() && now.Equal(prior.Inputs.Get(field.Key)) {
			plan.Object.Outputs = plan.Object.Outputs.With(field.Key, field.Value.MarkedLike(now))
		}
	}
	return plan
}

// expect gives the outputs of type out for inputs of type in, with unknowns for what is computed.
func expect(in, out *schema.Type, given value.Value) value.Value {
	switch {
	case in == nil || out == nil || given.IsNull() || given.IsUnknown():
		return given
	case out.Kind == schema.Object && given.Kind() == value.KindMap:
		var fields []value.Field
		for _, property := range out.Properties {
			input, entry := in.Property(property.Name), given.Get(property.Name)
			switch {
			case property.WriteOnly:
				entry = value.Null()
			case !entry.IsNull() && input != nil:
				entry = expect(input.Type, property.Type, entry)
			case entry.IsNull() && (input == nil || property.Computed || property.Required):
				entry = value.Unknown()
			}
			fields = append(fields, value.Field{Key: property.Name, Value: entry.SecretIf(property.Secret && !entry.IsNull())})
		}
		return value.Map(fields...).MarkedLike(given)
	}
	return mapElements(given, func(_ value.Step, element value.Value) value.Value { return expect(in.Elem, out.Elem, element) })
}

// mapElements rebuilds a list or a map, and leaves anything else as it is.
func mapElements(v value.Value, change func(value.Step, value.Value) value.Value) value.Value {
	switch v.Kind() {
	case value.KindList:
		items := make([]value.Value, v.Len())
		for i, item := range v.Items() {
			items[i] = change(value.Step{Kind: value.StepIndex, Index: i}, item)
		}
		return value.List(items...).MarkedLike(v)
	case value.KindMap:
		fields := make([]value.Field, v.Len())
		for i, field := range v.Fields() {
			fields[i] = value.Field{Key: field.Key, Value: change(value.Step{Key: field.Key}, field.Value)}
		}
		return value.Map(fields...).MarkedLike(v)
	}
	return v
}

// typeAt is the type one step into t.
func typeAt(t *schema.Type, step value.Step) *schema.Type {
	if t == nil {
		return nil
	}
	if property := t.Property(step.Key); property != nil {
		return property.Type
	}
	return t.Elem
}

func sortSets(t *schema.Type, v value.Value) value.Value {
	if t == nil {
		return v
	}
	v = mapElements(v, func(step value.Step, element value.Value) value.Value { return sortSets(typeAt(t, step), element) })
	if t.Kind != schema.Set || v.Kind() != value.KindList {
		return v
	}
	byText := make(map[string]value.Value, v.Len())
	for _, item := range v.Items() {
		byText[item.Revealed().String()] = item
	}
	var items []value.Value
	for _, field := range value.MapOf(byText).Fields() {
		items = append(items, field.Value)
	}
	return value.List(items...)
}

// replacing lists the changed properties that the schema says take a new object.
func replacing(t *schema.Type, before, after value.Value, at value.Path) (paths []value.Path) {
	if t == nil || !after.ContainsUnknown() && before.Equal(after) {
		return nil
	}
	for _, property := range t.Properties {
		was, now := before.Get(property.Name), after.Get(property.Name)
		if !property.Replaces {
			paths = append(paths, replacing(property.Type, was, now, at.Key(property.Name))...)
		} else if now.ContainsUnknown() || !was.Equal(now) {
			paths = append(paths, at.Key(property.Name))
		}
	}
	for i := range min(len(before.Items()), len(after.Items())) {
		paths = append(paths, replacing(t.Elem, before.Items()[i], after.Items()[i], at.Index(i))...)
	}
	return paths
}

func differ(prior, next value.Value) bool {
	return next.ContainsUnknown() || !visible(prior).Equal(visible(next))
}

// visible leaves out an SDK's own entries, such as a dynamic provider's code.
func visible(inputs value.Value) value.Value {
	shown := slices.DeleteFunc(slices.Clone(inputs.Fields()), func(f value.Field) bool { return strings.HasPrefix(f.Key, "__") })
	return value.Map(shown...).MarkedLike(inputs)
}

// withSecrets marks the entries of a map that its type calls secret.
func withSecrets(t *schema.Type, v value.Value) value.Value {
	return mapElements(v, func(step value.Step, entry value.Value) value.Value {
		property := t.Property(step.Key)
		return entry.SecretIf(property != nil && property.Secret)
	})
}
