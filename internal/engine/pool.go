package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/timing"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// instance is a running provider with one configuration.
type instance struct {
	providers.Provider
	urn         urn.URN
	pkg         providers.Package
	envMappings map[string]string
	timings     *timing.Recorder
	// given is the configuration as it was asked for, and config as the provider validated it.
	given, config value.Value

	// id is that of the record that it serves.
	id atomic.Value

	// boundTo is the pass that it has run components in. They keep state of that pass, so
	// no other can use it.
	boundTo atomic.Pointer[run]

	started    chan struct{}
	startErr   error
	configured sync.Once
	configErr  error
}

// ready configures the provider when it is first needed.
func (i *instance) ready(ctx context.Context) error {
	i.configured.Do(func() {
		defer i.timings.Provider("configuring", i.urn).End()
		i.configErr = i.Configure(ctx, i.config)
	})
	return i.configErr
}

// pool keeps providers running from a preview to its apply.
type pool struct {
	mu        sync.Mutex
	instances []*instance
}

// instanceFor starts a provider with the given configuration, unless one is running.
func (e *Engine) instanceFor(ctx context.Context, pkg providers.Package, request providers.ConfigRequest, envMappings map[string]string) (*instance, error) {
	wanted := &instance{urn: request.URN, pkg: pkg, envMappings: envMappings, timings: e.Timings, given: request.Config, started: make(chan struct{})}
	wanted.id.Store("")
	if running := e.pool.add(wanted, e.latest.Load()); running != wanted {
		<-running.started
		return running, running.startErr
	}
	defer close(wanted.started)
	defer e.Timings.Provider("starting", request.URN).End()
	wanted.Provider, wanted.startErr = contained(func() (providers.Provider, error) {
		return pkg.Start(ctx, providers.StartOptions{
			Dir: e.Dir, Env: remapEnv(e.Env, envMappings), Verbose: e.Verbose, Log: e.relay,
			Organization: e.Organization, Project: e.Project, Stack: e.Stack, Config: e.Config,
			ID: func() string { return wanted.id.Load().(string) },
		})
	})
	if wanted.startErr == nil {
		var planned providers.ConfigPlan
		planned, wanted.startErr = wanted.PlanConfig(ctx, request)
		wanted.config = copySecrecy(request.Config, planned.Config)
		e.Secrets.Add(wanted.config)
	}
	return wanted, wanted.startErr
}

// add returns the instance that is like wanted, which is wanted itself if there was none.
func (p *pool) add(wanted *instance, pass *run) *instance {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, running := range p.instances {
		if running.urn != wanted.urn || running.pkg != wanted.pkg || !maps.Equal(running.envMappings, wanted.envMappings) {
			continue
		}
		if bound := running.boundTo.Load(); bound != nil && bound != pass {
			continue
		}
		if running.given.Identical(wanted.given) {
			return running
		}
		select {
		case <-running.started:
			if running.startErr == nil && running.config.Identical(wanted.given) {
				return running
			}
		default:
		}
	}
	p.instances = append(p.instances, wanted)
	return wanted
}

func (p *pool) close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	failures := make([]error, len(p.instances))
	var closing sync.WaitGroup
	for i, running := range p.instances {
		closing.Go(func() {
			if <-running.started; running.Provider != nil {
				failures[i] = running.Close()
			}
		})
	}
	closing.Wait()
	p.instances = nil
	return errors.Join(failures...)
}

// remapEnv also offers each variable named by a key under the name that is its value.
func remapEnv(env []string, mappings map[string]string) []string {
	remapped := slices.Clip(env)
	for _, variable := range env {
		if name, content, _ := strings.Cut(variable, "="); mappings[name] != "" {
			remapped = append(remapped, mappings[name]+"="+content)
		}
	}
	return remapped
}
