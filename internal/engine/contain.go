package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

var errProviderPanic = errors.New("the provider panicked")

// contained makes an error of a provider's panic. Some run in the engine's process, which may
// be serving other stacks.
func contained[T any](call func() (T, error)) (result T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v\n%s", errProviderPanic, cause, debug.Stack())
		}
	}()
	return call()
}

func contain(call func() error) error {
	_, err := contained(func() (struct{}, error) { return struct{}{}, call() })
	return err
}

func schemaOf(ctx context.Context, pkg providers.Package) (schema.Package, error) {
	return contained(func() (schema.Package, error) { return pkg.Schema(ctx) })
}

func (i *instance) PlanConfig(ctx context.Context, request providers.ConfigRequest) (providers.ConfigPlan, error) {
	return contained(func() (providers.ConfigPlan, error) { return i.Provider.PlanConfig(ctx, request) })
}

func (i *instance) Configure(ctx context.Context, config value.Value) error {
	return contain(func() error { return i.Provider.Configure(ctx, config) })
}

func (i *instance) Validate(ctx context.Context, request providers.ValidateRequest) (providers.Validated, error) {
	return contained(func() (providers.Validated, error) { return i.Provider.Validate(ctx, request) })
}

func (i *instance) Plan(ctx context.Context, request providers.PlanRequest) (*providers.Plan, error) {
	return contained(func() (*providers.Plan, error) { return i.Provider.Plan(ctx, request) })
}

// Apply cannot tell how far a call got before it panicked.
func (i *instance) Apply(ctx context.Context, request providers.ApplyRequest) (*providers.Object, error) {
	object, err := contained(func() (*providers.Object, error) { return i.Provider.Apply(ctx, request) })
	if errors.Is(err, errProviderPanic) {
		err = fmt.Errorf("%w: %w", providers.ErrUnknownOutcome, err)
	}
	return object, err
}

func (i *instance) Read(ctx context.Context, request providers.ReadRequest) (*providers.Object, error) {
	return contained(func() (*providers.Object, error) { return i.Provider.Read(ctx, request) })
}

func (i *instance) Import(ctx context.Context, request providers.ImportRequest) (*providers.Object, error) {
	return contained(func() (*providers.Object, error) { return i.Provider.Import(ctx, request) })
}

func (i *instance) Invoke(ctx context.Context, token string, args value.Value) (value.Value, error) {
	return contained(func() (value.Value, error) { return i.Provider.Invoke(ctx, token, args) })
}

func (i *instance) Investigate(ctx context.Context, inquiry providers.Inquiry) (providers.Finding, error) {
	return contained(func() (providers.Finding, error) { return providers.Investigate(ctx, i.Provider, inquiry) })
}

func (i *instance) Close() error { return contain(i.Provider.Close) }

type containedConstructor struct{ inner program.Constructor }

func (c containedConstructor) Construct(ctx context.Context, monitor program.Monitor, goal program.Goal) (program.Result, error) {
	return contained(func() (program.Result, error) { return c.inner.Construct(ctx, monitor, goal) })
}

func (c containedConstructor) Call(ctx context.Context, monitor program.Monitor, call program.Call) (value.Value, error) {
	return contained(func() (value.Value, error) { return c.inner.Call(ctx, monitor, call) })
}
