package shared

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/corbel-iac/corbel/internal/providers"
)

// Package returns the pool's package for a key, which must cover all that open depends on.
// Its providers must be Hosts. Closing the result gives up only the caller's use of it.
func (p *Pool) Package(key string, open func() providers.Package) providers.Package {
	held := p.join(identity{text: "package " + key}, func() io.Closer { return open() })
	return &pkg{Package: held.thing.(providers.Package), pool: p, key: key, leave: sync.OnceValue(func() error { return p.leave(held) })}
}

type pkg struct {
	providers.Package
	pool  *Pool
	key   string
	leave func() error
}

func (p *pkg) Close() error { return p.leave() }

// Start leaves the choice of a process to PlanConfig, which is the first to see the configuration.
func (p *pkg) Start(ctx context.Context, options providers.StartOptions) (providers.Provider, error) {
	if options.Verbose { // a process's own log cannot be told apart by run
		return p.Package.Start(ctx, options)
	}
	g := &guest{pkg: p, options: options}
	g.open, g.cancel = context.WithCancel(context.Background())
	return g, nil
}

// processFor joins or starts the process for a configuration, which is nil if there is none to go by.
func (p *pkg) processFor(options providers.StartOptions, request *providers.ConfigRequest) *entry {
	create := func() io.Closer { return start(p.Package, options.Dir, options.Env) }
	if request == nil || request.Config.ContainsUnknown() {
		return &entry{thing: create(), users: 1}
	}
	text := fmt.Sprintf("process %q %q %q %t", p.key, options.Dir, options.Env, request.FromStackConfig)
	return p.pool.join(identity{text, request.Config}, create)
}
