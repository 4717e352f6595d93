package simulated

import (
	"context"
	"fmt"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/stackref"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// Import finds every object, and finds it as the program declares it.
func (p *provider) Import(ctx context.Context, request providers.ImportRequest) (*providers.Object, error) {
	if p.pkg.name == stackref.Name {
		return p.readStack(ctx, request)
	}
	described, err := p.resource(request.Type)
	if err != nil {
		return nil, err
	}
	object := providers.Object{Type: request.Type, Inputs: value.Map()}
	if declared, managed := p.declared.Load(request.URN); managed {
		plan, _, err := p.propose(ctx, providers.PlanRequest{URN: request.URN, Type: request.Type, Inputs: declared.(value.Value), Preview: true}, described)
		if err != nil {
			return nil, err
		}
		object = plan.Object
	} else {
		// Nothing says which of its properties are set, so all are.
		object.Outputs = expect(&schema.Type{}, described.Outputs, overlay(value.Map(), request.Hints.WithoutOrigins()))
	}
	if object.ID = request.ID; p.pkg.options.Unknown {
		return &object, nil
	}
	// The object was there before, whichever update finds it.
	found, err := p.realize(request.URN, object, 0)
	if err == nil {
		found.ID = request.ID
	}
	return found, err
}

func (p *provider) readStack(ctx context.Context, request providers.ImportRequest) (*providers.Object, error) {
	mocked := false
	stacks := stackref.Package{Outputs: func(_ context.Context, name string) (outputs value.Value, _, _ error) {
		if outputs, mocked = p.pkg.options.Mocks.forStack(name); !mocked && !p.pkg.options.Unknown {
			p.warn(request.URN, fmt.Sprintf("the stack %s has no mock, and so no outputs", name), "Give its outputs under mocks.stacks in a test file.")
		}
		return outputs, nil, nil
	}}
	object, err := stacks.Import(ctx, request)
	if err == nil && !mocked && p.pkg.options.Unknown {
		object.Outputs = object.Outputs.With("outputs", value.Unknown())
	}
	return object, err
}

func (p *provider) Invoke(_ context.Context, token string, args value.Value) (_ value.Value, err error) {
	described := &schema.Function{Token: token}
	if p.described != nil {
		if described, err = schema.ResolveFunction(p.described, token); err != nil {
			return value.Null(), err
		}
	}
	args, problems := schema.Conform(described.Inputs, args.WithoutOrigins())
	if problems.Err() != nil {
		return value.Null(), problems
	}
	mock, err := p.pkg.options.Mocks.forFunction(described, args)
	if err != nil {
		return value.Null(), err
	} else if mock.IsNull() && p.pkg.options.Unknown {
		return value.Unknown(), nil
	}
	result := value.Unknown()
	if !described.Wrapped {
		result = expect(described.Inputs, described.Outputs, overlay(value.Map(), args))
	}
	// String hides the secrets among the arguments.
	from := inventor{label: token[strings.LastIndex(token, ":")+1:], seed: described.Token + args.String(), number: value.Int(1)}
	if result = overlay(from.fill(described.Outputs, result, nil), mock); described.Wrapped {
		result = value.Map().With("result", result)
	}
	return result, nil
}
