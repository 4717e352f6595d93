package catalog

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/lockfile"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/runtimes"
)

// Install finds or downloads every declared package and the plugins that SDKs name, installs the
// dependencies of those that run from source, pins them, and lists them by name. It goes on past
// a package that fails. With upgrade, each pin moves to the newest acceptable version, and the
// pins of packages that nothing names are dropped.
func (c *Catalog) Install(ctx context.Context, upgrade bool, named ...runtimes.Plugin) ([]Installed, error) {
	if _, err := c.pins.read(); err != nil {
		return nil, err
	}
	defer c.forgetAnswers()
	job := installation{catalog: c, seen: map[providers.Request]bool{}, prepared: map[string]bool{}}
	if upgrade {
		job.policy = movePin
	}
	// A source package may name more packages, and so may its dependencies.
	for job.named = named; ctx.Err() == nil; {
		requests := job.pending()
		if len(requests) == 0 {
			break
		}
		for _, found := range job.settle(ctx, requests) {
			job.prepare(ctx, found)
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	slices.SortFunc(job.installed, compareInstalled)
	installed := slices.CompactFunc(job.installed, func(a, b Installed) bool { return compareInstalled(a, b) == 0 })
	if job.problems.Sort(); len(job.problems) > 0 || !upgrade {
		return installed, job.problems.Err()
	}
	used := map[string]bool{}
	for request := range job.seen {
		used[request.Name] = true
	}
	return installed, c.pins.update(ctx, func(file lockfile.File) error {
		maps.DeleteFunc(file, func(name string, _ lockfile.Pin) bool { return !used[name] })
		return nil
	})
}

// installation is one call of Install.
type installation struct {
	catalog *Catalog
	policy  policy
	named   []runtimes.Plugin
	seen    map[providers.Request]bool
	// prepared holds the folders whose dependencies have been installed.
	prepared  map[string]bool
	installed []Installed
	problems  diag.List
}

// pending lists the requests that have not been made yet.
func (job *installation) pending() (requests []providers.Request) {
	add := func(request providers.Request) {
		if !job.seen[request] && request.Name != "pulumi" && !isDynamic(request.Name) {
			job.seen[request], requests = true, append(requests, request)
		}
	}
	options := job.catalog.options
	for name := range options.Declared {
		add(providers.Request{Name: name})
	}
	for name := range job.catalog.inheritedDeclarations() {
		add(providers.Request{Name: name})
	}
	for _, local := range options.Plugins {
		add(providers.Request{Name: local.Name, Version: local.Version, Plugin: providers.Plugin{FromSDK: true}})
	}
	for _, plugin := range job.named {
		request := providers.Request{Name: plugin.Name, Version: plugin.Version, DownloadURL: plugin.DownloadURL, Plugin: providers.Plugin{FromSDK: true}}
		if plugin.Package != "" {
			request.Name, request.Version = plugin.Package, plugin.PackageVersion
			request.Plugin.Base, request.Plugin.BaseVersion = plugin.Name, plugin.Version
			request.Plugin.Parameter = base64.StdEncoding.EncodeToString(plugin.Parameter)
		}
		add(request)
	}
	return requests
}

// settle resolves and pins all the requests at once, and returns those that need files.
func (job *installation) settle(ctx context.Context, requests []providers.Request) (settled []*resolution) {
	var (
		work sync.WaitGroup
		mu   sync.Mutex
	)
	for _, request := range requests {
		work.Go(func() {
			turn := job.catalog.turnFor(request.Name)
			turn <- struct{}{}
			defer func() { <-turn }()
			found := &resolution{name: request.Name, request: request, policy: job.policy, installing: true}
			err := job.catalog.resolve(ctx, found)
			needed := err == nil && found.implementation.Source != providers.BuiltinSource
			if needed {
				err = job.catalog.pin(ctx, found)
			}
			mu.Lock()
			defer mu.Unlock()
			if job.problems = append(job.problems, diag.From(err)...); needed && err == nil {
				settled = append(settled, found)
			}
		})
	}
	work.Wait()
	return settled
}

// prepare installs a package's dependencies. Package managers take turns, since they share caches.
func (job *installation) prepare(ctx context.Context, found *resolution) {
	if manifest := found.manifest; manifest != nil && !job.prepared[manifest.Dir] {
		job.prepared[manifest.Dir] = true
		named, err := job.catalog.installDependencies(ctx, manifest)
		if err != nil {
			job.problems = append(job.problems, diag.From(found.located(err))...)
			return
		}
		job.named = append(job.named, named...)
	}
	job.installed = append(job.installed, found.installed)
}
