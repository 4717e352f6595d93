package simulated

import (
	"context"
	"errors"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

type provider struct {
	pkg   *simulation
	start providers.StartOptions
	// real is never configured. It is nil unless the package checks offline.
	real providers.Provider
	// described is nil for a package without a schema.
	described schema.Package

	// declared holds each resource's latest inputs, by URN: an imported object is found to match them.
	declared sync.Map

	mu sync.Mutex
	// asked is the configuration as first given, for components, which is started on demand.
	asked      *providers.ConfigRequest
	components providers.Provider
	// checker is a plugin that is never configured.
	checker providers.Provider
	closed  bool
}

func (p *provider) warn(about urn.URN, message, hint string) {
	p.start.Log(diag.Diagnostic{Severity: diag.Warning, URN: about, Message: message, Hint: hint})
}

// resource has nil types if there is no schema.
func (p *provider) resource(token string) (*schema.Resource, error) {
	if p.described == nil {
		return &schema.Resource{Token: token}, nil
	}
	return schema.ResolveResource(p.described, token)
}

func (p *provider) PlanConfig(ctx context.Context, request providers.ConfigRequest) (providers.ConfigPlan, error) {
	config := request.Config.WithoutOrigins()
	if p.real != nil {
		request.Config = withoutInvented(request.Config)
		planned, err := p.real.PlanConfig(ctx, request)
		if err == nil && !request.Config.Equal(config) {
			for _, setting := range planned.Config.Fields() {
				if given := config.Get(setting.Key); setting.Value.ContainsUnknown() && !given.IsNull() {
					planned.Config = planned.Config.With(setting.Key, given.MarkedLike(setting.Value))
				}
			}
		}
		return planned, err
	}
	p.mu.Lock()
	if p.asked == nil {
		p.asked = &request
	}
	p.mu.Unlock()
	if p.described == nil {
		return providers.ConfigPlan{Config: config}, nil
	}
	// A plugin takes settings as text, and some that its schema lacks.
	planned := providers.ConfigPlan{Config: withSecrets(p.described.Config(), config)}
	if !request.Prior.IsNull() {
		planned.Replace = replacing(p.described.Config(), request.Prior, config, nil)
	}
	return planned, nil
}

func (*provider) Configure(context.Context, value.Value) error { return nil }

func (p *provider) Validate(ctx context.Context, request providers.ValidateRequest) (validated providers.Validated, err error) {
	given := request.Inputs
	if p.real != nil && p.described == nil {
		validated, err = p.real.Validate(ctx, request)
	} else if p.real != nil {
		// An invented string is no ARN, and the provider would say so.
		request.Inputs = withoutInvented(given)
		if validated, err = p.real.Validate(ctx, request); err == nil && !request.Inputs.Equal(given) {
			var problems diag.List
			validated.Inputs, problems = schema.ConformPart(validated.Schema.Inputs, given)
			err = problems.Err()
		}
	} else if validated.Schema, err = p.resource(request.Type); err == nil {
		var problems diag.List
		validated.Inputs, problems = schema.Conform(validated.Schema.Inputs, given)
		if err = problems.Err(); err == nil {
			err = p.askPlugin(ctx, request)
		}
	}
	if err == nil {
		p.declared.Store(request.URN, validated.Inputs.WithoutOrigins())
	}
	return validated, err
}

func (p *provider) Apply(_ context.Context, request providers.ApplyRequest) (*providers.Object, error) {
	if fail := p.pkg.options.Fail; fail != nil {
		if err := fail(request); err != nil {
			return nil, err
		}
	}
	if request.Plan == nil {
		return nil, nil
	}
	return p.realize(request.URN, request.Plan.Object, p.pkg.options.Generation)
}

// realize fills in an expected object's unknowns, and applies its mocks.
func (p *provider) realize(u urn.URN, object providers.Object, generation int) (*providers.Object, error) {
	described, err := p.resource(object.Type)
	if err != nil {
		return nil, err
	}
	mocked, err := p.pkg.options.Mocks.forResource(u, described)
	if err != nil {
		return nil, err
	}
	from := inventorFor(u, generation, object.Inputs)
	object.ID = overlay(from.fill(nil, object.ID, value.KeyPath("id")), mocked.id)
	object.Outputs = overlay(from.fill(described.Outputs, object.Outputs, nil), mocked.outputs)
	// Only the outputs are kept true, and a real provider that plans rebuilds its state from them.
	object.Native = providers.Native{}
	return &object, nil
}

func (*provider) Read(_ context.Context, request providers.ReadRequest) (*providers.Object, error) {
	return request.Prior, nil
}

func (p *provider) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	var failures []error
	for _, running := range []providers.Provider{p.real, p.components, p.checker} {
		if running != nil {
			failures = append(failures, running.Close())
		}
	}
	return errors.Join(failures...)
}
