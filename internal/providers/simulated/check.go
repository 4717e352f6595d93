package simulated

import (
	"context"
	"slices"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/value"
)

// offlineCheckers are the packages known to check inputs without configuration, a network
// or a side effect. Of any other, only the schema is used.
var offlineCheckers = []string{"pulumi:command", "pulumi:random", providers.InProcessSource}

// askPlugin has a plugin check inputs that fit its schema. Planning a create does only that.
func (p *provider) askPlugin(ctx context.Context, request providers.ValidateRequest) error {
	if !slices.Contains(offlineCheckers, p.pkg.Implementation().Source) {
		return nil
	}
	p.mu.Lock()
	var err error
	if p.checker == nil && !p.closed {
		p.checker, err = p.pkg.Package.Start(ctx, p.start)
	}
	checker := p.checker
	p.mu.Unlock()
	if request.Inputs = withoutInvented(request.Inputs); checker != nil {
		_, err = checker.Validate(ctx, request)
	}
	if checker != nil && err == nil {
		_, err = checker.Plan(ctx, providers.PlanRequest{URN: request.URN, Type: request.Type, Inputs: request.Inputs, Seed: make([]byte, 32)})
	}
	return err
}

// ValidateCall implements providers.CallValidator.
func (p *provider) ValidateCall(ctx context.Context, token string, args value.Value) error {
	return providers.ValidateCall(ctx, p.real, token, withoutInvented(args))
}
