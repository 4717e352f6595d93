// Package openapi is the provider of any API that has a specification. It goes by a model of that,
// which its subpackages read and infer.
package openapi

import (
	"context"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
	"github.com/corbel-iac/corbel/internal/schema"
)

type pkg struct {
	source         model.Source
	schema         *described
	implementation providers.Implementation
}

// New serves a model.
func New(source model.Source, implementation providers.Implementation) providers.Package {
	return &pkg{source: source, schema: describe(source), implementation: implementation}
}

func (p *pkg) Implementation() providers.Implementation { return p.implementation }

func (*pkg) Traits() providers.Traits {
	return providers.Traits{ReadOnConfigChange: true, UniqueIDs: true}
}

func (p *pkg) Schema(context.Context) (schema.Package, error) { return p.schema, nil }

func (p *pkg) Start(_ context.Context, options providers.StartOptions) (providers.Provider, error) {
	return &provider{pkg: p, options: options}, nil
}

func (*pkg) Close() error { return nil }
