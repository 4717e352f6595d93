package openapi

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/constraints"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
	"github.com/corbel-iac/corbel/internal/providers/openapi/transport"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

type provider struct {
	*pkg
	options providers.StartOptions
	config  value.Value
	// client is nil while the config holds unknowns.
	client *transport.Client
}

var (
	_ providers.CallValidator = (*provider)(nil)
	_ providers.Investigator  = (*provider)(nil)

	errUnconfigured = errors.New("its provider's configuration is not known yet")
)

func (p *provider) service() api.Service { return p.source.Header().Service }

func (p *provider) PlanConfig(_ context.Context, request providers.ConfigRequest) (providers.ConfigPlan, error) {
	config := request.Config
	for _, field := range config.Fields() {
		property := p.schema.config.Property(field.Key)
		if !request.FromStackConfig || property == nil || property.Type == nil || property.Type.Elem == nil {
			continue
		}
		if parsed, err := value.ParseJSON([]byte(field.Value.Text())); err == nil {
			config = config.With(field.Key, parsed.MarkedLike(field.Value))
		}
	}
	config, problems := schema.Conform(p.schema.config, config)
	if problems.Err() == nil {
		checked := config
		if config.Get("baseUrl").IsNull() { // a check or a test needs no server; Configure says if there is none
			checked = config.With("baseUrl", value.Unknown())
		}
		problems = transport.CheckConfig(p.service(), checked)
	}
	return providers.ConfigPlan{Config: config}, p.relay(problems)
}

// relay shows the warnings among problems, and returns the errors.
func (p *provider) relay(problems diag.List) error {
	return slices.DeleteFunc(problems, func(problem diag.Diagnostic) bool {
		if problem.Severity != diag.Error {
			p.options.Log(problem)
		}
		return problem.Severity != diag.Error
	}).Err()
}

func (p *provider) Configure(_ context.Context, config value.Value) (err error) {
	if p.config = config; !config.ContainsUnknown() {
		p.client, err = transport.New(transport.Options{
			Service: p.service(), Config: config, Dir: p.options.Dir, Env: p.options.Env, Log: p.options.Log, Verbose: p.options.Verbose,
		})
	}
	return err
}

func (p *provider) Close() error {
	if p.client != nil {
		p.client.Close()
	}
	return nil
}

// kind is one type of resource, as a provider serves it.
type kind struct {
	*provider
	*model.Resource
	described *schema.Resource
}

func (p *provider) kindOf(token string) (*kind, error) {
	described, err := schema.ResolveResource(p.schema, token)
	if err != nil {
		return nil, err
	}
	resource, err := p.source.Resource(described.Token)
	return &kind{p, resource, described}, err
}

// reachable is kindOf for a call that makes requests.
func (p *provider) reachable(token string) (*kind, error) {
	if p.client == nil {
		return nil, errUnconfigured
	}
	return p.kindOf(token)
}

func (p *provider) Validate(_ context.Context, request providers.ValidateRequest) (providers.Validated, error) {
	k, err := p.kindOf(request.Type)
	if err != nil {
		return providers.Validated{}, err
	}
	inputs, problems := check(k.described.Inputs, k.Inputs, k.withParentKeys(request.Inputs))
	if problems.Err() == nil {
		problems = append(problems, slices.Concat(k.checkAlternatives(inputs), k.checkKeys(inputs))...)
	}
	for i := range problems {
		problems[i].URN = request.URN
	}
	return providers.Validated{Inputs: inputs, Schema: k.described}, p.relay(problems)
}

func check(t *schema.Type, declared []*model.Input, given value.Value) (value.Value, diag.List) {
	conformed, problems := schema.Conform(t, given)
	for _, in := range declared {
		v, found := conformed.At(value.KeyPath(in.Name))
		if !found || slices.ContainsFunc(problems, func(d diag.Diagnostic) bool {
			return len(d.Path) > 0 && t.Property(d.Path[0].Key) == t.Property(in.Name)
		}) {
			continue
		}
		problems = append(problems, constraints.Check(in.Shape, v, value.KeyPath(in.Name))...)
		if in.Deprecated != "" {
			problems = append(problems, diag.Diagnostic{Severity: diag.Warning, Path: value.KeyPath(in.Name), Message: "it is deprecated: " + in.Deprecated})
		}
	}
	return conformed, problems
}

// checkAlternatives holds the inputs together to the oneOf and anyOf of the create's body.
func (k *kind) checkAlternatives(inputs value.Value) diag.List {
	create, _ := k.creatorFor(inputs) // the plan reports that none fits
	if create == nil || create.Body == nil || len(create.Body.OneOf)+len(create.Body.AnyOf) == 0 {
		return nil
	}
	body := value.Map()
	for _, in := range k.Inputs {
		given := inputs.Get(in.Name)
		if given.IsNull() || len(in.CreateAt) == 0 {
			continue
		} else if len(in.CreateAt) > 1 || create.Body.Field(in.CreateAt[0]) == nil {
			return nil // the alternatives speak of a body that is not laid out as the inputs are
		}
		body = body.With(create.Body.Field(in.CreateAt[0]).Name, given)
	}
	return constraints.Check(create.Body, body, nil)
}

// withShared fills in the inputs that the provider's config gives. An object that exists keeps
// those that it has: another default must not replace it.
func (p *provider) withShared(declared []*model.Input, inputs, recorded value.Value) (value.Value, error) {
	for _, in := range declared {
		switch {
		case !p.schema.isShared(in) || !inputs.Get(in.Name).IsNull():
		case !recorded.Get(in.Name).IsNull():
			inputs = inputs.With(in.Name, recorded.Get(in.Name))
		case !p.config.Get(in.Name).IsNull():
			inputs = inputs.With(in.Name, p.config.Get(in.Name))
		case in.Required:
			return inputs, diag.Diagnostic{Message: fmt.Sprintf("the required property %q is missing", in.Name)}.
				WithHint("Give it here, or for all with `corbel config set %s:%s VALUE`.", p.source.Header().Name, in.Name)
		}
	}
	return inputs, nil
}

// paramsOf are the values of an operation's parameters that inputs give.
func paramsOf(operation *api.Operation, declared []*model.Input, inputs value.Value) map[string]value.Value {
	params := map[string]value.Value{}
	for _, in := range declared {
		if v := inputs.Get(in.Name); in.Param != "" && !v.IsNull() && operation.Param(in.Param) != nil {
			params[in.Param] = v
		}
	}
	return params
}

func (p *provider) function(token string, args value.Value) (*model.Function, value.Value, error) {
	described, err := schema.ResolveFunction(p.schema, token)
	if err != nil {
		return nil, args, err
	}
	f, err := p.source.Function(described.Token)
	if err != nil {
		return nil, args, err
	}
	args, problems := check(described.Inputs, f.Inputs, args)
	return f, args, p.relay(problems)
}

func (p *provider) ValidateCall(_ context.Context, token string, args value.Value) error {
	_, _, err := p.function(token, args)
	return err
}

func (p *provider) Invoke(ctx context.Context, token string, args value.Value) (result value.Value, err error) {
	f, args, err := p.function(token, args)
	if err == nil {
		args, err = p.withShared(f.Inputs, args, value.Null())
	}
	if err != nil {
		return result, err
	} else if p.client == nil {
		return result, errUnconfigured
	}
	request := transport.Request{Operation: f.Operation, Params: paramsOf(f.Operation, f.Inputs, args)}
	if f.Paging != nil {
		result, err = p.client.Pages(ctx, request, f.Paging)
	} else if response, failure := p.client.Do(ctx, request); failure == nil {
		result = response.Body
	} else {
		err = failure
	}
	shape := resultOf(f)
	switch {
	case err != nil:
		return result, err
	case shape != f.Operation.Result:
		result = value.Map().With(shape.Fields[0].Wire, result)
	case result.Kind() != value.KindMap:
		return result, fmt.Errorf("%s returned a %s, where the specification has an object", f.Operation, result.Kind())
	}
	return fromWire(shape, result), nil
}
