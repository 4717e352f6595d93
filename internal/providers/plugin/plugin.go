// Package plugin hosts Pulumi provider plugins: programs that serve Pulumi's provider protocol.
package plugin

import (
	"context"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/autonaming"
	"github.com/corbel-iac/corbel/internal/schema"
)

// Options describe a plugin, and the package that it is to serve.
type Options struct {
	// Name is the package's.
	Name           string
	Implementation providers.Implementation
	// Request holds the version, URL and parameterization as they were asked for.
	Request providers.Request
	// Parameters parameterize the plugin by arguments, unless Request does so by value.
	Parameters []string
	// Command returns the command that serves the plugin, not tied to ctx. Unless it sets its
	// own, it gets env and the provider's directory.
	Command func(ctx context.Context, engineAddress string, env []string) (*exec.Cmd, error)
	// Dynamic says that a default provider's configuration is the whole stack's.
	Dynamic bool
	// Dir and Env place the process that is asked for the schema.
	Dir string
	Env []string
	// SchemaCache is the file that keeps the schema, or "" for none.
	SchemaCache string
}

// startTimeout allows for the cold start of a large binary, or of an interpreter on a busy machine.
const startTimeout = 2 * time.Minute

type pluginPackage struct {
	options  Options
	patience time.Duration

	fetching  sync.Mutex
	schemaErr error
	described atomic.Pointer[schema.Package]
}

// New returns the package that a plugin serves. It starts nothing. Its providers are also
// program.Constructors.
func New(options Options) providers.Package {
	return &pluginPackage{options: options, patience: startTimeout}
}

func (p *pluginPackage) Implementation() providers.Implementation { return p.options.Implementation }

func (*pluginPackage) Traits() providers.Traits { return providers.Traits{} }

func (*pluginPackage) Close() error { return nil }

func (p *pluginPackage) Start(ctx context.Context, options providers.StartOptions) (providers.Provider, error) {
	naming, err := autonaming.Parse(autonaming.Stack{
		Organization: options.Organization, Project: options.Project, Name: options.Stack, Config: options.Config,
	})
	if err != nil {
		return nil, err
	}
	running, err := p.launch(ctx, options)
	if err != nil {
		return nil, err
	}
	return &provider{process: running, pkg: p, stack: options, naming: naming}, nil
}
