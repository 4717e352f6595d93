package plugin

import (
	"context"

	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/program/monitor"
	"github.com/corbel-iac/corbel/internal/value"
)

var _ program.Constructor = (*provider)(nil)

func (p *provider) Construct(ctx context.Context, m program.Monitor, goal program.Goal) (program.Result, error) {
	server, err := p.serving(m)
	if err != nil {
		return program.Result{}, err
	}
	result, err := server.Construct(ctx, p.client, goal, p.can.Accepts)
	if err != nil && err.Error() == program.ErrStopped.Error() { // a component on package sdk has said why
		err = program.ErrStopped
	}
	return result, err
}

func (p *provider) Call(ctx context.Context, m program.Monitor, call program.Call) (value.Value, error) {
	server, err := p.serving(m)
	if err != nil {
		return value.Value{}, err
	}
	return server.Call(ctx, p.client, call, p.can.Accepts)
}

// serving starts the provider's one monitor. The engine keeps a provider that has one to a single pass.
func (p *provider) serving(m program.Monitor) (_ *monitor.Server, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, program.ErrStopped
	}
	if p.server == nil {
		p.server, err = monitor.Serve(m)
	}
	return p.server, err
}
