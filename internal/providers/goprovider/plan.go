package goprovider

import (
	"context"
	"reflect"

	"github.com/corbel-iac/corbel/internal/govalue"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// halfMade is the output that marks an object whose create failed. Pulumi's protocol has no
// other way to tell a later plan.
const halfMade = "__halfMade"

func (p *provider) Validate(ctx context.Context, request providers.ValidateRequest) (providers.Validated, error) {
	r, err := p.pkg.member(request.Type, false)
	if err != nil {
		return providers.Validated{}, err
	}
	inputs, problems := schema.Conform(r.Inputs, request.Inputs)
	if err = problems.Err(); err == nil && !inputs.ContainsUnknown() {
		_, err = guarded(ctx, func() (any, error) { return nil, r.check(inputs) })
	}
	return providers.Validated{Inputs: inputs, Schema: &r.Resource}, err
}

// Plan compares with the prior outputs, which is where Read leaves drift. It runs none of the author's code.
func (p *provider) Plan(_ context.Context, request providers.PlanRequest) (*providers.Plan, error) {
	r, err := p.pkg.member(request.Type, false)
	if err != nil {
		return nil, err
	}
	args, prior := request.Inputs.WithoutOrigins(), request.Prior
	plan := &providers.Plan{Changed: true, DeleteFirst: r.deleteFirst, Shape: r.Outputs}
	plan.Object = providers.Object{Type: request.Type, ID: value.Unknown(), Inputs: args}
	var old thing
	if prior != nil {
		old = r.split(prior)
		for _, path := range request.IgnoreChanges {
			args = value.Restore(old.args, args, path)
		}
		r.compare(prior, old.args, args, plan)
		plan.Before, plan.Object.ID = join(old.args, old.state), prior.ID
	} else if request.Replaces != nil {
		plan.DeleteFirst = request.Replaces.DeleteFirst
	}
	state := old.state
	for _, property := range r.state.Properties {
		if stays := property.Replaces && prior != nil && len(plan.Replace) == 0; plan.Changed && !stays {
			state = state.With(property.Name, value.Unknown().SecretIf(property.Secret))
		}
	}
	plan.Handle, plan.After = args, join(args, state)
	if plan.Object.Outputs = plan.After; !plan.Changed {
		plan.Before = plan.After
	}
	return plan, nil
}

func (r *resource) compare(prior *providers.Object, before, after value.Value, plan *providers.Plan) {
	names := changed(r.argsType, before, after)
	for _, name := range names {
		if r.Inputs.Property(name).Replaces {
			plan.Replace = append(plan.Replace, value.KeyPath(name))
		}
	}
	if prior.Outputs.Get(halfMade).Bool() {
		plan.Replace, plan.DeleteFirst, plan.Reason = append(plan.Replace, value.KeyPath("id")), true, "its create did not finish"
	}
	plan.Changed = len(names) > 0 || len(plan.Replace) > 0
}

// changed names the fields of a struct whose values differ, or may.
func changed(t reflect.Type, before, after value.Value) (names []string) {
	fields, _ := govalue.Fields(t) // New has checked them
	for _, field := range fields {
		was, now := before.Get(field.Name), after.Get(field.Name)
		if now.ContainsUnknown() || (!was.Equal(now) && !canonical(field.Type, was).Equal(canonical(field.Type, now))) {
			names = append(names, field.Name)
		}
	}
	return names
}

// emptyAsNull spells an empty slice or map as a nil one, except in a document of any shape.
var emptyAsNull = govalue.Encoder{Special: func(v reflect.Value) (value.Value, bool, error) {
	return value.Null(), (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0 && v.Type().Elem().Kind() != reflect.Interface, nil
}}

// canonical spells alike the values that Go's type does not tell apart, such as 60s and 1m.
func canonical(t reflect.Type, v value.Value) value.Value {
	// A type of the author's may convert itself.
	spelt, err := guarded(context.Background(), func() (value.Value, error) {
		decoded := reflect.New(t).Elem()
		if err := (govalue.Decoder{}).Decode(v, decoded); err != nil {
			return v, err
		}
		return emptyAsNull.Encode(decoded.Interface())
	})
	if err != nil {
		return v
	}
	return spelt
}

// split parts an object's outputs.
func (r *resource) split(object *providers.Object) thing {
	pick := func(t *schema.Type) value.Value {
		var fields []value.Field
		for _, name := range t.PropertyNames() {
			if output, has := object.Outputs.At(value.KeyPath(name)); has {
				fields = append(fields, value.Field{Key: name, Value: output})
			}
		}
		return value.Map(fields...)
	}
	return thing{object.ID.Text(), pick(r.Inputs), pick(r.state)}
}

func join(args, state value.Value) value.Value {
	fields := make([]value.Field, 0, args.Len()+state.Len())
	for _, part := range []value.Value{args, state} {
		for _, field := range part.Fields() {
			fields = append(fields, value.Field{Key: field.Key, Value: field.Value.SecretIf(part.IsSecret())})
		}
	}
	return value.Map(fields...)
}
