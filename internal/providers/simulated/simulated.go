// Package simulated stands in for providers. It takes the schemas of the real ones, and
// invents what they would compute. It configures no provider that manages objects, runs no
// command and writes no file.
package simulated

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/stackref"
)

// Options steer a simulation. The zero Options invent everything and fail nothing.
type Options struct {
	// Unknown leaves unknown what Invoke and Import would invent. It is for previews only.
	Unknown bool
	// Generation goes into the values invented for objects. Give each update of a state its
	// own, so that a replacement differs from what it replaces.
	Generation int
	// Mocks take the place of invented values. It may be nil.
	Mocks *Mocks
	// Fail is asked before each change, which its error prevents. It may be nil.
	Fail func(providers.ApplyRequest) error
}

// New simulates the packages that actual finds, and the package of stack references. Closing
// the real packages stays with whoever owns them.
func New(actual providers.Loader, options Options) providers.Loader {
	if options.Mocks == nil {
		options.Mocks = &Mocks{}
	}
	return &loader{real: actual, options: options, stacks: &stackref.Package{}, packages: map[providers.Package]*simulation{}}
}

type loader struct {
	real    providers.Loader
	options Options
	stacks  providers.Package

	mu       sync.Mutex
	packages map[providers.Package]*simulation
}

func (l *loader) Load(ctx context.Context, request providers.Request) (_ providers.Package, err error) {
	found := l.stacks
	if request.Name != stackref.Name {
		if found, err = l.real.Load(ctx, request); err != nil {
			return nil, err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.packages[found] == nil {
		l.packages[found] = &simulation{Package: found, name: request.Name, options: l.options}
	}
	return l.packages[found], nil
}

// simulation is a real package whose providers are simulated.
type simulation struct {
	providers.Package
	name    string
	options Options
}

// offlinePlanners are known to plan without configuration, a network or a side effect. Of any
// other Terraform provider, nothing tells what it does when it is asked for a plan.
var offlinePlanners = []string{
	providers.BuiltinSource,
	"terraform:hashicorp/local", "terraform:hashicorp/null", "terraform:hashicorp/random",
	"terraform:hashicorp/time", "terraform:hashicorp/tls",
}

func (s *simulation) from(scheme string) bool {
	return strings.HasPrefix(s.Implementation().Source, scheme)
}

func (s *simulation) plansOffline() bool {
	return slices.Contains(offlinePlanners, s.Implementation().Source)
}

// checksOffline says that the real provider validates before it is configured.
func (s *simulation) checksOffline() bool {
	return s.from(providers.BuiltinSource) || s.from("terraform:") || s.from("openapi:")
}

// schemaless holds for stack references and dynamic providers.
func (s *simulation) schemaless() bool {
	return slices.Contains([]string{stackref.Name, "pulumi-nodejs", "pulumi-python"}, s.name)
}

func (s *simulation) Close() error { return nil }

func (s *simulation) Start(ctx context.Context, options providers.StartOptions) (_ providers.Provider, err error) {
	p := &provider{pkg: s, start: options}
	if s.checksOffline() {
		if p.real, err = s.Package.Start(ctx, options); err != nil {
			return nil, err
		}
	}
	if !s.schemaless() {
		if p.described, err = s.Schema(ctx); err != nil && s.from("path:") {
			p.warn("", "its package has no schema, so nothing of it is checked: "+err.Error(), "")
			p.described = nil
		} else if err != nil {
			_ = p.Close() // the first error is the one that matters
			return nil, err
		}
	}
	return p, nil
}
