package unordered

import (
	"context"

	"github.com/corbel-iac/corbel/internal/diff"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// Plan asks a second time, with the difference in order taken away, if the first answer is a
// change and there is such a difference. So it is always the provider that says "no change".
func (p *provider) Plan(ctx context.Context, request providers.PlanRequest) (*providers.Plan, error) {
	plan, err := p.Provider.Plan(ctx, request)
	rules := p.loader.rulesFor(request.Type)
	if err != nil || len(rules) == 0 {
		return plan, err
	}
	shape := withSets(plan.Shape, rules)
	switch {
	case request.Prior == nil || !plan.Changed:
	case len(request.Prior.Native.State) > 0:
		plan, err = p.planInRecordedOrder(ctx, request, plan, shape)
	default:
		plan, err = p.planFromArrangedPrior(ctx, request, plan, shape)
	}
	if err != nil {
		return nil, err
	}
	plan.Shape = shape
	return plan, nil
}

// planFromArrangedPrior shows the provider a prior object that has the program's order. Apply
// still gets the recorded one.
func (p *provider) planFromArrangedPrior(ctx context.Context, request providers.PlanRequest, first *providers.Plan, shape *schema.Type) (*providers.Plan, error) {
	recorded, arranged := request.Prior, *request.Prior
	checked := first.Object.Inputs // these have their defaults, as the recorded ones do
	arranged.Inputs, arranged.Outputs = arrange(recorded.Inputs, checked, shape), arrange(recorded.Outputs, checked, shape)
	if arranged.Inputs.Equal(recorded.Inputs) && arranged.Outputs.Equal(recorded.Outputs) {
		return first, nil
	}
	request.Prior = &arranged
	plan, err := p.Provider.Plan(ctx, request)
	if err == nil && !plan.Changed {
		plan.Object.Outputs = recorded.Outputs
	}
	return plan, err
}

// arrange also takes over like's bookkeeping, for a property in which nothing else differs.
func arrange(v, like value.Value, shape *schema.Type) value.Value {
	v = diff.Arrange(v, like, shape)
	for _, field := range v.Fields() {
		only := func(entry value.Value) value.Value { return value.Map(value.Field{Key: field.Key, Value: entry}) }
		if now := like.Get(field.Key); now.Len() > 0 && field.Value.Len() > 0 && diff.Equal(only(field.Value), only(now), shape) {
			v = v.With(field.Key, now.WithoutOrigins())
		}
	}
	return v
}

// planInRecordedOrder is for a provider that plans from a state of its own, which cannot be
// arranged. It gets the recorded order only where the program's would cost an update or a replacement.
func (p *provider) planInRecordedOrder(ctx context.Context, request providers.PlanRequest, first *providers.Plan, shape *schema.Type) (*providers.Plan, error) {
	arranged := diff.Arrange(request.Inputs, request.Prior.Outputs, shape)
	if arranged.Equal(request.Inputs) {
		return first, nil
	}
	request.Inputs = arranged
	plan, err := p.Provider.Plan(ctx, request)
	switch {
	case err != nil:
		return nil, err
	case !plan.Changed, len(plan.Replace) < len(first.Replace):
		return plan, nil
	}
	return first, nil
}
