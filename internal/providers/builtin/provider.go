package builtin

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// provider drives the resources and functions of one catalog.
type provider struct {
	catalog *catalog
	options providers.StartOptions

	open context.Context // ends with Close
	shut context.CancelFunc
	busy sync.RWMutex // read-locked by each call that may run a process
}

func (p *provider) resource(token string) (*resource, error) {
	if r, ok := p.catalog.resources[token]; ok {
		return r, nil
	}
	return nil, p.catalog.notFound(token)
}

func (p *provider) PlanConfig(ctx context.Context, request providers.ConfigRequest) (providers.ConfigPlan, error) {
	return providers.ConfigPlan{Config: value.Map()}, p.Configure(ctx, request.Config)
}

func (p *provider) Configure(_ context.Context, config value.Value) error {
	var problems diag.List
	for _, field := range config.Fields() {
		if !field.Value.IsNull() {
			problems = append(problems, diag.Diagnostic{
				Path:    value.KeyPath(field.Key),
				Message: fmt.Sprintf("the built-in %s provider takes no configuration", p.catalog.name),
				Hint:    "Remove this setting.",
			})
		}
	}
	return problems.Err()
}

func (p *provider) Validate(_ context.Context, request providers.ValidateRequest) (providers.Validated, error) {
	r, err := p.resource(request.Type)
	if err != nil {
		return providers.Validated{}, err
	}
	inputs, err := validate(r.Inputs, r.check, request.Inputs)
	return providers.Validated{Inputs: inputs, Schema: &r.Resource}, err
}

// Plan compares with the prior outputs, which is where Read leaves drift.
func (p *provider) Plan(_ context.Context, request providers.PlanRequest) (*providers.Plan, error) {
	r, err := p.resource(request.Type)
	if err != nil {
		return nil, err
	}
	plan := &providers.Plan{Changed: true, Shape: r.Outputs, After: r.settings(request.Inputs)}
	var prior result
	if request.Prior != nil {
		plan.Before, prior = r.split(request.Prior)
		for _, path := range request.IgnoreChanges {
			plan.After = value.Restore(plan.Before, plan.After, path)
		}
		p.compare(r, request.Prior, plan)
	} else if request.Replaces != nil {
		plan.DeleteFirst = request.Replaces.DeleteFirst
	}
	expected := prior
	if len(plan.Replace) > 0 {
		expected = result{}
	}
	if plan.Changed {
		expected = r.predict(call{settings: plan.After, prior: expected})
	}
	plan.Object, plan.Handle = *r.join(request.Inputs, plan.After, expected), plan.After
	if plan.After = plan.Object.Outputs; request.Prior != nil {
		plan.Before = r.join(request.Prior.Inputs, plan.Before, prior).Outputs
	}
	return plan, nil
}

func (p *provider) compare(r *resource, prior *providers.Object, plan *providers.Plan) {
	plan.Changed = prior.Incomplete
	for _, name := range r.Inputs.PropertyNames() {
		before, after := plan.Before.Get(name), plan.After.Get(name)
		if !after.ContainsUnknown() && (before.Equal(after) || isEmpty(before) && isEmpty(after)) {
			continue
		}
		plan.Changed = true
		if r.replaces(name, before, after) {
			plan.Replace = append(plan.Replace, value.KeyPath(name))
		}
	}
	// An alias cannot turn one of this package's types into another.
	if other, ours := p.catalog.resources[prior.Type]; ours && other != r {
		plan.Changed, plan.Replace = true, append(plan.Replace, value.KeyPath("id"))
	}
	// This is set even with no change, since the engine may force a replacement.
	plan.DeleteFirst = r.clashes != nil && r.clashes(p.options.Dir, plan.Before, plan.After)
}

func isEmpty(v value.Value) bool {
	return v.IsNull() || (v.Kind() == value.KindList || v.Kind() == value.KindMap) && v.Len() == 0
}

func (p *provider) Apply(ctx context.Context, request providers.ApplyRequest) (*providers.Object, error) {
	operation, timeout := request.Timeout()
	ctx, cancel := providers.Bound(ctx, operation, timeout, 0)
	defer cancel()
	if request.Plan == nil {
		return nil, p.delete(ctx, request)
	}
	r, err := p.resource(request.Plan.Object.Type)
	if err != nil {
		return nil, err
	}
	settings, planned := request.Plan.Handle.(value.Value)
	if !planned || settings.ContainsUnknown() {
		return nil, errors.New("only a plan made from known inputs can be applied")
	}
	c := call{StartOptions: p.options, urn: request.URN, settings: settings}
	if request.Prior != nil {
		_, c.prior = r.split(request.Prior)
	}
	var saved result
	err = p.guard(ctx, func(ctx context.Context) (err error) {
		saved, err = r.save(ctx, c)
		return err
	})
	if saved.id.IsNull() {
		return nil, err
	}
	actual := r.join(request.Plan.Object.Inputs, settings, saved)
	actual.Incomplete = err != nil
	return actual, err
}

func (p *provider) delete(ctx context.Context, request providers.ApplyRequest) error {
	r, err := p.resource(request.Prior.Type)
	if err != nil || r.remove == nil {
		return err
	}
	c := call{StartOptions: p.options, urn: request.URN}
	c.settings, c.prior = r.split(request.Prior)
	return p.guard(ctx, func(ctx context.Context) error { return r.remove(ctx, c) })
}

// guard runs work until its context ends, or until Close.
func (p *provider) guard(ctx context.Context, work func(context.Context) error) error {
	p.busy.RLock()
	defer p.busy.RUnlock()
	if p.open.Err() != nil {
		return errors.New("the provider is closed")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.open, cancel)()
	return work(ctx)
}

func (p *provider) Read(_ context.Context, request providers.ReadRequest) (*providers.Object, error) {
	r, err := p.resource(request.Prior.Type)
	if err != nil {
		return nil, err
	}
	if r.read == nil {
		return request.Prior, nil
	}
	recorded, rest := r.split(request.Prior)
	actual, err := r.read(call{StartOptions: p.options, settings: recorded})
	if err != nil || actual.IsNull() {
		return nil, err
	}
	inputs := request.Prior.Inputs
	for _, field := range actual.Fields() {
		if !field.Value.Equal(recorded.Get(field.Key)) {
			inputs = inputs.With(field.Key, field.Value)
		}
	}
	found := r.join(inputs, actual, rest)
	found.Shape = r.Outputs
	return found, nil
}

func (p *provider) Import(_ context.Context, request providers.ImportRequest) (*providers.Object, error) {
	r, err := p.resource(request.Type)
	if err != nil {
		return nil, err
	}
	if settings := r.settings(request.Hints); request.Made && r.assume != nil {
		return r.join(request.Hints, settings, result{id: request.ID, computed: r.assume(call{settings: settings})}), nil
	}
	if r.find == nil {
		return nil, fmt.Errorf("a %s cannot be imported", schema.ShortToken(r.Token))
	}
	inputs, found, err := r.find(p.options.Dir, request.ID)
	if err != nil || inputs.IsNull() {
		return nil, err
	}
	if inputs, err = validate(r.Inputs, r.check, inputs); err != nil {
		return nil, err
	}
	return r.join(inputs, r.settings(inputs), found), nil
}

func (p *provider) Invoke(ctx context.Context, token string, args value.Value) (value.Value, error) {
	f, ok := p.catalog.functions[token]
	if !ok {
		return value.Null(), p.catalog.notFound(token)
	}
	outputs, err := validate(f.Inputs, f.check, args)
	if err != nil {
		return value.Null(), err
	}
	err = p.guard(ctx, func(ctx context.Context) error {
		computed, err := f.invoke(ctx, call{StartOptions: p.options, settings: outputs})
		for _, field := range computed.Fields() {
			outputs = outputs.With(field.Key, field.Value)
		}
		return err
	})
	if err != nil {
		return value.Null(), err
	}
	return outputs, nil
}

// Close returns once every running command is dead.
func (p *provider) Close() error {
	p.shut()
	p.busy.Lock()
	defer p.busy.Unlock()
	return nil
}
