package simulated

import (
	"context"
	"fmt"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

var _ program.Constructor = (*provider)(nil)

// onlyComponents says that the package manages no object, so that configuring it reaches nothing.
// One without a schema is the project's own code.
func (p *provider) onlyComponents() bool {
	if p.described == nil {
		return !p.pkg.schemaless()
	} else if p.pkg.from(providers.InProcessSource) { // it connects only to reach an object
		return true
	}
	for _, token := range p.described.Resources() {
		if described, err := p.described.Resource(token); err != nil || !described.Component {
			return false
		}
	}
	return true
}

// constructor starts the real provider of a package of components. It is nil for any other.
func (p *provider) constructor(ctx context.Context) (program.Constructor, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, program.ErrStopped
	}
	if p.components == nil && p.asked != nil && p.onlyComponents() {
		started, err := p.pkg.Package.Start(ctx, p.start)
		if err != nil {
			return nil, err
		}
		var planned providers.ConfigPlan
		if planned, err = started.PlanConfig(ctx, *p.asked); err == nil {
			err = started.Configure(ctx, planned.Config)
		}
		if err != nil {
			_ = started.Close() // the first error is the one that matters
			return nil, err
		}
		p.components = started
	}
	constructor, _ := p.components.(program.Constructor)
	return constructor, nil
}

func (p *provider) Construct(ctx context.Context, monitor program.Monitor, goal program.Goal) (program.Result, error) {
	constructor, err := p.constructor(ctx)
	if err != nil {
		return program.Result{}, err
	} else if constructor != nil {
		return constructor.Construct(ctx, monitor, goal)
	}
	described, err := p.resource(goal.Type)
	if err != nil {
		return program.Result{}, err
	} else if !described.Component {
		return program.Result{}, fmt.Errorf("%s is not a component", goal.Type)
	}
	inputs, problems := schema.Conform(described.Inputs, goal.Inputs)
	if problems.Err() != nil {
		return program.Result{}, problems
	}
	goal.Remote = false
	result, err := monitor.Register(ctx, goal)
	if err != nil {
		return result, err
	}
	p.warn(result.URN, "its children are left out: its package also manages objects, and cannot be run without configuring it", "")
	expected := &providers.Object{Type: goal.Type, Outputs: expect(described.Inputs, described.Outputs, inputs)}
	if !p.pkg.options.Unknown {
		if expected, err = p.realize(result.URN, *expected, 0); err != nil {
			return result, err
		}
	}
	result.Outputs = expected.Outputs
	return result, monitor.RegisterOutputs(ctx, result.URN, result.Outputs)
}

func (p *provider) Call(ctx context.Context, monitor program.Monitor, call program.Call) (value.Value, error) {
	constructor, err := p.constructor(ctx)
	if err != nil {
		return value.Null(), err
	} else if constructor != nil {
		return constructor.Call(ctx, monitor, call)
	} else if call.Args.ContainsUnknown() {
		return value.Unknown().MadeFrom(call.Args), nil
	}
	result, err := p.Invoke(ctx, call.Token, call.Args)
	return result.MadeFrom(call.Args), err
}
