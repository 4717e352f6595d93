package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// construct has a provider declare a component. The goal claims no URN, and holds no record
// and no slot: the provider registers that same URN while this call waits.
func (r *run) construct(goal program.Goal) (program.Result, error) {
	r.Secrets.Add(goal.Inputs)
	d := &declaration{urn: urn.New(r.Stack, r.Project, goal.Parent, goal.Type, goal.Name), locate: goal.Locate}
	result, err := r.tryConstruct(d, goal)
	if err == nil {
		return result, nil
	}
	if (r.preview || r.persists()) && !errors.Is(err, errInDoubt) {
		// The run goes on, so what needs the component must find it, even if its provider never declared it.
		if missing, taken := r.declare(&goal); taken == nil {
			missing.standing = failed
			close(missing.done)
		}
		r.mu.Lock()
		r.setbacks.unfinished[d.urn] = true
		r.mu.Unlock()
	}
	if r.failStep(d, err); errors.Is(err, errInDoubt) || (r.preview && !r.stopped()) {
		return program.Result{URN: d.urn, Outputs: value.Unknown()}, nil
	} else if r.persists() {
		return program.Result{URN: d.urn, Outputs: value.Unknown(), Failed: true}, nil
	}
	return program.Result{}, program.ErrStopped
}

func (r *run) tryConstruct(d *declaration, goal program.Goal) (program.Result, error) {
	if !goal.Get.IsNull() || !goal.Import.IsNull() { // its provider would create the children
		return program.Result{}, errNotAdoptable
	}
	r.mu.Lock()
	r.parked[d.urn] = goal.Transforms
	if root := urn.Root(r.Stack, r.Project); goal.Parent == "" && r.declared[root] != nil {
		goal.Parent = root
	}
	if parent := r.find(goal.Parent); parent != nil {
		inherit(&goal.Options, parent.inherited)
	}
	r.mu.Unlock()
	asked := goal.Package(goal.Type)
	// The option also hands providers of other packages down to the children.
	explicit := goal.Providers[asked.Name]
	if goal.Provider != "" && urn.Package(goal.Provider.Type()) == asked.Name {
		explicit = goal.Provider
	}
	constructor, err := r.constructorFor(asked, explicit)
	if err != nil {
		return program.Result{}, err
	}
	if constructor != nil {
		result, err := constructor.Construct(r.ctx, r, goal)
		if err != nil || locked(r, func() bool { return r.find(result.URN) != nil }) {
			return result, err
		}
		// A component need not have a record, but to overlook one would delete its children.
		if result.URN = d.urn; locked(r, func() bool { return r.find(d.urn) == nil && r.state.Live(d.urn) != nil }) {
			err = errors.New("its plugin returned without registering the component, which the stack has a record of")
		}
		return result, err
	}
	// Its provider's configuration is unknown, and so are its children.
	r.Undecided(d.place(undecidedComponent), func(u urn.URN) bool { return u.Within(d.urn) })
	goal.Remote, goal.Inputs = false, value.Map()
	r.register(&goal)
	return program.Result{URN: d.urn, Outputs: value.Unknown()}, nil
}

// isConstructed reports whether a provider was asked to declare a component. The caller holds the lock.
func (r *run) isConstructed(component urn.URN) bool {
	_, asked := r.parked[component]
	return asked
}

// constructorFor returns nil, and no error, while the provider's configuration is unknown.
func (r *run) constructorFor(asked program.PackageRef, explicit urn.URN) (program.Constructor, error) {
	if firstWith(r.await([]urn.URN{explicit}), absent) != nil {
		return nil, nil
	}
	via, _, err := r.providerFor(asked, explicit)
	if err != nil || via.config.ContainsUnknown() {
		return nil, err
	}
	constructor, able := via.Provider.(program.Constructor)
	if !able {
		return nil, fmt.Errorf("the package %s (%s) has no components or methods", asked.Name, via.pkg.Implementation().Source)
	}
	if err := via.ready(r.ctx); err != nil {
		return nil, r.providerFailed(via, err)
	}
	via.boundTo.Store(r)
	return containedConstructor{constructor}, nil
}

// Call implements program.Monitor.
func (r *run) Call(_ context.Context, call program.Call) (value.Value, error) {
	if r.prepare(); r.stopped() {
		return value.Value{}, program.ErrStopped
	}
	r.Secrets.Add(call.Args)
	constructor, err := r.constructorFor(call.Package(), call.Provider)
	if err != nil || constructor == nil {
		return r.unanswered(value.Unknown().MadeFrom(call.Args), err)
	}
	result, err := constructor.Call(r.ctx, r, call)
	r.Secrets.Add(result)
	return result, err
}

// AddTransform implements program.Monitor.
func (r *run) AddTransform(transform program.Transform) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.transforms = append(slices.Clip(r.transforms), transform)
}

// AddInvokeTransform implements program.Monitor.
func (r *run) AddInvokeTransform(transform program.InvokeTransform) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.invokeTransforms = append(slices.Clip(r.invokeTransforms), transform)
}

// transform applies a goal's own transforms, its ancestors' from the nearest, then the stack's.
func (r *run) transform(goal *program.Goal) error {
	if !goal.Get.IsNull() {
		return nil
	}
	r.mu.Lock()
	// The component that a provider declares stands for the goal that asked for it.
	if self := urn.New(r.Stack, r.Project, goal.Parent, goal.Type, goal.Name); !goal.Remote && len(r.parked[self]) > 0 {
		goal.Transforms = r.parked[self]
	}
	transforms := goal.Transforms
	if parent := r.find(goal.Parent); parent != nil {
		// A transform sees what the goal inherits, or it could hand back "false" for "unset".
		inherit(&goal.Options, parent.inherited)
		transforms = slices.Concat(transforms, parent.inherited.Transforms)
	}
	transforms = slices.Concat(transforms, r.transforms)
	r.mu.Unlock()
	for _, transform := range transforms {
		r.Secrets.Add(goal.Inputs)
		changed, err := transform(r.ctx, *goal)
		if err != nil {
			return fmt.Errorf("a transform failed: %w", err)
		}
		changed.Parent, changed.Transforms = goal.Parent, goal.Transforms
		goal.Inputs, goal.Options = changed.Inputs, changed.Options
	}
	return nil
}

func (r *run) transformCall(call program.Call) (program.Call, error) {
	for _, transform := range locked(r, func() []program.InvokeTransform { return r.invokeTransforms }) {
		changed, err := transform(r.ctx, call)
		if err != nil {
			return call, fmt.Errorf("a transform failed: %w", err)
		}
		changed.Token = call.Token
		call = changed
	}
	return call, nil
}
