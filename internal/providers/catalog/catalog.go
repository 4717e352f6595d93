// Package catalog finds, installs, verifies and pins the packages that a project uses.
package catalog

import (
	"context"
	"errors"
	"os/exec"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/runtimes"
)

// Options place a Catalog.
type Options struct {
	// ProjectDir holds corbel.lock, and is where relative paths start. If it is empty, pins
	// last only as long as the Catalog.
	ProjectDir string
	// KeepLock obeys corbel.lock, and never writes it.
	KeepLock bool
	Declared map[string]project.Package
	Plugins  []project.LocalPlugin
	// InProcess serves these packages, whatever is declared.
	InProcess map[string]providers.Package
	// Home is CORBEL_HOME. It and ProjectDir are absolute.
	Home string
	// Env is the whole environment, as KEY=VALUE.
	Env []string
	// Report takes warnings and remarks, one at a time. It may be nil.
	Report func(diag.Diagnostic)
	// Dynamic returns the command that serves the program's dynamic providers. It may be nil.
	Dynamic func(ctx context.Context, engineAddress string) (*exec.Cmd, error)
	// Common is shared with the Catalogs of other runs. It may be nil.
	Common *Common
}

// Catalog is the providers.Loader of one project. It is safe for concurrent use.
type Catalog struct {
	options Options
	pins    pins
	hasher  hasher

	mu      sync.Mutex
	turns   map[string]chan struct{}
	answers map[providers.Request]answer
	opened  map[identity]providers.Package

	readSources sync.Once
	sourcesMu   sync.Mutex
	inherited   map[string]project.Package
	toolchains  []runtimes.Toolchain

	reportMu sync.Mutex
	reported map[string]bool
}

var _ providers.Loader = (*Catalog)(nil)

type answer struct {
	pkg providers.Package
	err error
}

type identity struct {
	name           string
	implementation providers.Implementation
	parameter      string
	// server and asked, a version, tell Pulumi's plugins apart because their providers record them.
	server, asked string
}

// New makes a Catalog. It touches neither the disk nor the network.
func New(options Options) *Catalog {
	return &Catalog{
		options:   options,
		pins:      pins{dir: options.ProjectDir, readOnly: options.KeepLock, common: options.Common},
		hasher:    newHasher(options.Home, options.Common),
		turns:     map[string]chan struct{}{},
		answers:   map[providers.Request]answer{},
		opened:    map[identity]providers.Package{},
		inherited: map[string]project.Package{},
		reported:  map[string]bool{},
	}
}

// Load returns the package that serves a request, installing and pinning it if it must.
// The Catalog owns the package, and closes it.
func (c *Catalog) Load(ctx context.Context, request providers.Request) (providers.Package, error) {
	turn := c.turnFor(request.Name)
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	c.mu.Lock()
	result, known := c.answers[request]
	c.mu.Unlock()
	if known {
		return result.pkg, result.err
	}
	if result.pkg, result.err = c.settle(ctx, request); result.err != nil && ctx.Err() != nil {
		return nil, ctx.Err() // no answer: the next asker tries again
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answers[request] = result
	return result.pkg, result.err
}

// turnFor returns the semaphore at which the requests for one package take turns.
func (c *Catalog) turnFor(name string) chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.turns[name] == nil {
		c.turns[name] = make(chan struct{}, 1)
	}
	return c.turns[name]
}

// settle resolves, opens and pins a request.
func (c *Catalog) settle(ctx context.Context, request providers.Request) (providers.Package, error) {
	found := &resolution{name: request.Name, request: request}
	if err := c.resolve(ctx, found); err != nil {
		return nil, err
	}
	pkg, err := c.open(found)
	if err == nil {
		err = c.pin(ctx, found)
	}
	if err != nil {
		return nil, err
	}
	return pkg, nil
}

// open gives one Package to all the requests that come to the same implementation.
func (c *Catalog) open(found *resolution) (providers.Package, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := identity{found.name, found.served(), found.request.Plugin.Parameter, found.request.DownloadURL, ""}
	if found.installed.Kind == KindPulumi {
		key.asked = found.request.Version
	}
	if c.opened[key] == nil {
		pkg, err := found.open()
		if err != nil {
			return nil, err
		}
		c.opened[key] = pkg
	}
	return c.opened[key], nil
}

// Switch returns what the project declares for a package today, whatever made its records and
// whatever the lock file says. Nothing is pinned until commit is called.
func (c *Catalog) Switch(ctx context.Context, name string) (pkg providers.Package, commit func() error, err error) {
	found := &resolution{name: name, request: providers.Request{Name: name}, policy: overrulePin}
	if err = c.resolve(ctx, found); err == nil {
		pkg, err = c.open(found)
	}
	if err != nil {
		return nil, nil, err
	}
	return pkg, func() error {
		defer c.forgetAnswers()
		// By now the state has switched, and the lock file has to follow it.
		return c.pin(context.WithoutCancel(ctx), found)
	}, nil
}

// forgetAnswers makes later requests see pins that have moved.
func (c *Catalog) forgetAnswers() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.answers)
}

// Close closes every package that the Catalog has returned. No other call may be running.
func (c *Catalog) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var failures []error
	for _, pkg := range c.opened {
		failures = append(failures, pkg.Close())
	}
	for _, toolchain := range c.toolchains {
		failures = append(failures, toolchain.Close())
	}
	c.toolchains = nil
	clear(c.opened)
	clear(c.answers)
	return errors.Join(failures...)
}

// log passes on the output of a tool.
func (c *Catalog) log(line diag.Diagnostic) {
	c.reportMu.Lock()
	defer c.reportMu.Unlock()
	if c.options.Report != nil {
		c.options.Report(line)
	}
}

// report says each thing once.
func (c *Catalog) report(severity diag.Severity, remark diag.Diagnostic) {
	c.reportMu.Lock()
	defer c.reportMu.Unlock()
	remark.Severity = severity
	if text := remark.Error(); c.options.Report != nil && !c.reported[text] {
		c.reported[text] = true
		c.options.Report(remark)
	}
}
