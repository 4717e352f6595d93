// Package catalog finds, installs, verifies and pins the packages that a project uses.
package catalog

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/lockfile"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/providers"
)

// Options place a Catalog.
type Options struct {
	// ProjectDir holds corbel.lock, and is where relative paths start. If it is empty, pins
	// last only as long as the Catalog.
	ProjectDir string
	Declared   map[string]project.Package
	// Home is CORBEL_HOME. It and ProjectDir are absolute.
	Home string
	// Env is the whole environment, as KEY=VALUE.
	Env []string
	// Report takes warnings and remarks, one at a time. It may be nil.
	Report func(diag.Diagnostic)
	// Dynamic returns the command that serves the program's dynamic providers. It may be nil.
	Dynamic func(ctx context.Context, engineAddress string) (*exec.Cmd, error)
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
}

// New makes a Catalog. It touches neither the disk nor the network.
func New(options Options) *Catalog {
	return &Catalog{
		options:  options,
		pins:     pins{dir: options.ProjectDir},
		hasher:   newHasher(options.Home),
		turns:    map[string]chan struct{}{},
		answers:  map[providers.Request]answer{},
		opened:   map[identity]providers.Package{},
		reported: map[string]bool{},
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
	found, err := c.settle(ctx, request, followPin)
	switch {
	case err == nil:
		result.pkg = c.open(found)
	case ctx.Err() != nil:
		return nil, ctx.Err() // no answer: the next asker tries again
	default:
		result.err = err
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

func (c *Catalog) settle(ctx context.Context, request providers.Request, how policy) (*resolution, error) {
	found, err := c.resolve(ctx, request, how)
	if err != nil {
		return nil, err
	}
	return found, c.pin(ctx, found)
}

// open gives one Package to all the requests that come to the same implementation.
func (c *Catalog) open(found *resolution) providers.Package {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := identity{found.name, found.implementation}
	if c.opened[key] == nil {
		c.opened[key] = found.open()
	}
	return c.opened[key]
}

// Install finds or downloads every declared package, pins it, and lists them by name. It goes
// on past a package that fails. With upgrade, each pin moves to the newest acceptable version,
// and the pins of undeclared packages are dropped.
func (c *Catalog) Install(ctx context.Context, upgrade bool) ([]Installed, error) {
	if _, err := c.pins.read(); err != nil {
		return nil, err
	}
	defer c.forgetAnswers()
	how := followPin
	if upgrade {
		how = movePin
	}
	var (
		work      sync.WaitGroup
		mu        sync.Mutex
		installed []Installed
		problems  diag.List
	)
	for name := range c.options.Declared {
		work.Go(func() {
			found, err := c.settle(ctx, providers.Request{Name: name}, how)
			mu.Lock()
			defer mu.Unlock()
			if problems = append(problems, diag.From(err)...); err == nil {
				installed = append(installed, found.installed)
			}
		})
	}
	work.Wait()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	slices.SortFunc(installed, compareInstalled)
	if problems.Sort(); len(problems) > 0 || !upgrade {
		return installed, problems.Err()
	}
	return installed, c.pins.update(ctx, func(file lockfile.File) error {
		for name := range file {
			if _, declared := c.options.Declared[name]; !declared {
				delete(file, name)
			}
		}
		return nil
	})
}

// Switch returns what the project declares for a package today, whatever made its records and
// whatever the lock file says. Nothing is pinned until commit is called.
func (c *Catalog) Switch(ctx context.Context, name string) (pkg providers.Package, commit func() error, err error) {
	found, err := c.resolve(ctx, providers.Request{Name: name}, overrulePin)
	if err != nil {
		return nil, nil, err
	}
	return c.open(found), func() error {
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
	clear(c.opened)
	clear(c.answers)
	return errors.Join(failures...)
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
