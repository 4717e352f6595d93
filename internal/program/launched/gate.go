package launched

import (
	"context"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/runtimes"
	"github.com/corbel-iac/corbel/internal/value"
)

// gate holds back whatever may change something until the toolchain's static checks have
// passed. A preview runs beside them.
type gate struct {
	program.Monitor
	// check waits for the checks, reports their problems once, and then fails with ErrStopped.
	check func() error
}

func newGate(ctx context.Context, m program.Monitor, toolchain runtimes.Toolchain) *gate {
	return &gate{Monitor: m, check: sync.OnceValue(func() error {
		err := toolchain.Check(ctx)
		if err == nil {
			return nil
		}
		if ctx.Err() == nil {
			for _, problem := range diag.From(err) {
				m.Report(problem)
			}
		}
		return program.ErrStopped
	})}
}

func (g *gate) pass() error {
	if g.Info().Preview {
		return nil
	}
	return g.check()
}

func (g *gate) Register(ctx context.Context, goal program.Goal) (program.Result, error) {
	if err := g.pass(); err != nil {
		return program.Result{}, err
	}
	return g.Monitor.Register(ctx, goal)
}

func (g *gate) Invoke(ctx context.Context, call program.Call) (value.Value, error) {
	if err := g.pass(); err != nil {
		return value.Value{}, err
	}
	return g.Monitor.Invoke(ctx, call)
}

func (g *gate) Call(ctx context.Context, call program.Call) (value.Value, error) {
	if err := g.pass(); err != nil {
		return value.Value{}, err
	}
	return g.Monitor.Call(ctx, call)
}

func (g *gate) Finish(ctx context.Context) {
	if g.check() == nil {
		g.Monitor.Finish(ctx)
	}
}
