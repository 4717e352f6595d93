package shared

import (
	"context"
	"errors"
	"sync"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// guest is one run's use of a process. A Host has no components, so it is no program.Constructor.
type guest struct {
	pkg     *pkg
	options providers.StartOptions
	open    context.Context
	cancel  context.CancelFunc
	calls   sync.WaitGroup

	mu   sync.Mutex
	held *entry

	viewMu sync.Mutex
	view   providers.Provider
}

var errClosed = errors.New("the provider has been closed")

// enter admits a call. The first one settles which process serves them all.
func (g *guest) enter(request *providers.ConfigRequest) (*entry, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open.Err() != nil {
		return nil, errClosed
	}
	if g.held == nil {
		g.held = g.pkg.processFor(g.options, request)
	}
	g.calls.Add(1)
	return g.held, nil
}

func (g *guest) viewOf(ctx context.Context, running *process) (providers.Provider, error) {
	if err := running.starting.wait(ctx); err != nil {
		return nil, err
	}
	g.viewMu.Lock()
	defer g.viewMu.Unlock()
	if g.view == nil {
		g.view = running.view(g.options.Log)
	}
	return g.view, nil
}

// call makes a call that ends when the guest is closed, and leaves other guests' calls alone.
func call[T any](ctx context.Context, g *guest, request *providers.ConfigRequest, do func(context.Context, providers.Provider) (T, error)) (result T, err error) {
	held, err := g.enter(request)
	if err != nil {
		return result, err
	}
	defer g.calls.Done()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(g.open, func() { cancel(errClosed) })()
	view, err := g.viewOf(ctx, held.thing.(*process))
	if err == nil {
		result, err = do(ctx, view)
	}
	// An abandoned call may still be running in the process, and only ending that stops it.
	if err != nil && (ctx.Err() != nil || errors.Is(err, providers.ErrUnknownOutcome)) {
		g.pkg.pool.retire(held)
	}
	return result, err
}

// forward is call for a method that takes one request.
func forward[R, T any](ctx context.Context, g *guest, method func(providers.Provider, context.Context, R) (T, error), request R) (T, error) {
	return call(ctx, g, nil, func(ctx context.Context, view providers.Provider) (T, error) { return method(view, ctx, request) })
}

func (g *guest) PlanConfig(ctx context.Context, request providers.ConfigRequest) (providers.ConfigPlan, error) {
	return call(ctx, g, &request, func(ctx context.Context, view providers.Provider) (providers.ConfigPlan, error) {
		return view.PlanConfig(ctx, request)
	})
}

func (g *guest) Configure(ctx context.Context, config value.Value) error {
	_, err := call(ctx, g, nil, func(ctx context.Context, _ providers.Provider) (any, error) {
		err := g.held.thing.(*process).configure(ctx, config, g.options.Log)
		if err != nil {
			g.pkg.pool.retire(g.held) // the next run tries afresh
		}
		return nil, err
	})
	return err
}

func (g *guest) Validate(ctx context.Context, request providers.ValidateRequest) (providers.Validated, error) {
	return forward(ctx, g, providers.Provider.Validate, request)
}

func (g *guest) Plan(ctx context.Context, request providers.PlanRequest) (*providers.Plan, error) {
	return forward(ctx, g, providers.Provider.Plan, request)
}

func (g *guest) Apply(ctx context.Context, request providers.ApplyRequest) (*providers.Object, error) {
	return forward(ctx, g, providers.Provider.Apply, request)
}

func (g *guest) Read(ctx context.Context, request providers.ReadRequest) (*providers.Object, error) {
	return forward(ctx, g, providers.Provider.Read, request)
}

func (g *guest) Import(ctx context.Context, request providers.ImportRequest) (*providers.Object, error) {
	return forward(ctx, g, providers.Provider.Import, request)
}

func (g *guest) Invoke(ctx context.Context, token string, args value.Value) (value.Value, error) {
	return call(ctx, g, nil, func(ctx context.Context, view providers.Provider) (value.Value, error) {
		return view.Invoke(ctx, token, args)
	})
}

// ValidateCall implements providers.CallValidator.
func (g *guest) ValidateCall(ctx context.Context, token string, args value.Value) error {
	_, err := call(ctx, g, nil, func(ctx context.Context, view providers.Provider) (any, error) {
		return nil, providers.ValidateCall(ctx, view, token, args)
	})
	return err
}

// Investigate implements providers.Investigator.
func (g *guest) Investigate(ctx context.Context, inquiry providers.Inquiry) (providers.Finding, error) {
	return call(ctx, g, nil, func(ctx context.Context, view providers.Provider) (providers.Finding, error) {
		return providers.Investigate(ctx, view, inquiry)
	})
}

// Declare implements providers.Declarer.
func (g *guest) Declare(ctx context.Context, u urn.URN, imported *providers.Object) (value.Value, error) {
	return call(ctx, g, nil, func(ctx context.Context, view providers.Provider) (value.Value, error) {
		return providers.Declare(ctx, view, u, imported)
	})
}

// Close abandons the guest's calls, and ends the process only if no other run uses it.
func (g *guest) Close() error {
	g.mu.Lock()
	first, held := g.open.Err() == nil, g.held
	g.cancel()
	g.mu.Unlock()
	if g.calls.Wait(); !first || held == nil {
		return nil
	}
	return g.pkg.pool.leave(held)
}
