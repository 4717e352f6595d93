// Package terraform hosts Terraform providers, over plugin protocols 5 and 6, under the names
// that Pulumi's dynamic bridge gives their types and properties.
package terraform

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
)

// Options describe one provider binary.
type Options struct {
	// Name is the package's local name, which starts its tokens.
	Name           string
	Implementation providers.Implementation
	// Binary is the path of the provider. A relative one starts at Dir.
	Binary string
	// Includes, unless it is empty, lists the only resource types and data sources to serve, by their
	// Terraform names. Excludes lists those not to.
	Includes, Excludes []string
	// CacheDir keeps schemas between runs. If it is empty, nothing is kept.
	CacheDir string
	// Dir and Env place a process that is started only to ask for the schema.
	Dir string
	Env []string
}

// New returns the package that a provider binary serves. It starts nothing yet.
func New(options Options) providers.Package {
	if !filepath.IsAbs(options.Binary) {
		options.Binary = filepath.Join(options.Dir, options.Binary)
	}
	return &host{options: options}
}

type host struct {
	options Options

	mu      sync.Mutex
	catalog *catalog
	spare   *process // fetched the schema, and waits for the first Start
}

func (h *host) Implementation() providers.Implementation { return h.options.Implementation }

func (h *host) Traits() providers.Traits {
	return providers.Traits{DeleteFirst: true, ReadOnConfigChange: true}
}

func (h *host) launch(options providers.StartOptions) launch {
	return launch{label: fmt.Sprintf("provider %q", h.options.Name), binary: h.options.Binary, StartOptions: options, patience: handshakeTimeout}
}

func (h *host) Schema(ctx context.Context) (schema.Package, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.catalog == nil {
		var err error
		if h.spare, err = h.load(ctx, providers.StartOptions{Dir: h.options.Dir, Env: h.options.Env}); err != nil {
			return nil, err
		}
	}
	return h.catalog, nil
}

// load sets the catalog, and returns the process that it had to start, if any.
func (h *host) load(ctx context.Context, options providers.StartOptions) (*process, error) {
	cache, err := cacheFor(h.options.CacheDir, h.options.Binary)
	if err != nil {
		return nil, fmt.Errorf("cannot use provider %q: %w", h.options.Name, err)
	}
	if replies, found := cache.read(); found {
		if h.catalog, err = newCatalog(h.options, replies); err == nil {
			return nil, nil
		}
	}
	p, err := h.launch(options).start(ctx)
	if err != nil {
		return nil, err
	}
	replies, err := fetchSchema(ctx, p)
	if err == nil {
		h.catalog, err = newCatalog(h.options, replies)
	}
	if err != nil {
		p.close()
		return nil, fmt.Errorf("cannot get the schema of provider %q: %w", h.options.Name, err)
	}
	_ = cache.write(replies) // without a cache, the next run is only slower
	return p, nil
}

func fetchSchema(ctx context.Context, p *process) (replies schemaReplies, err error) {
	if replies.schema, err = p.exchange(ctx, "GetProviderSchema", nil); err != nil {
		return replies, err
	}
	replies.identities, err = p.exchange(ctx, "GetResourceIdentitySchemas", nil)
	if status.Code(errors.Unwrap(err)) == codes.Unimplemented {
		err = nil // the provider is older than resource identities
	}
	return replies, err
}

// prepared returns the catalog, and a process that has given its schema if one fits options.
func (h *host) prepared(ctx context.Context, options providers.StartOptions) (*catalog, *process, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.catalog == nil {
		p, err := h.load(ctx, options)
		return h.catalog, p, err
	}
	p := h.spare
	h.spare = nil
	if p != nil && (p.exited() || options.Verbose || options.Dir != h.options.Dir || !slices.Equal(options.Env, h.options.Env)) {
		p.close()
		p = nil
	}
	return h.catalog, p, nil
}

func (h *host) Start(ctx context.Context, options providers.StartOptions) (providers.Provider, error) {
	catalog, p, err := h.prepared(ctx, options)
	if err != nil {
		return nil, err
	}
	if p == nil {
		if p, err = h.launch(options).start(ctx); err != nil {
			return nil, err
		}
		// Some providers set themselves up while they answer this call.
		if !catalog.capabilities.GetGetProviderSchemaOptional() {
			if _, err := p.exchange(ctx, "GetProviderSchema", nil); err != nil {
				p.close()
				return nil, err
			}
		}
	}
	return &provider{process: p, catalog: catalog, implementation: h.options.Implementation, log: options.Log}, nil
}

func (h *host) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.spare != nil {
		h.spare.close()
		h.spare = nil
	}
	return nil
}
