// Package builtin holds the providers that are part of Corbel, so that a first run needs no
// download: random, command and local.
package builtin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
)

// Names lists the built-in packages.
func Names() []string { return []string{"command", "local", "random"} }

// Package returns the built-in package of that name.
func Package(name string) (providers.Package, bool) {
	switch name {
	case "command":
		c := newCatalog(name, "pulumi:command", commandResource())
		run := runFunction()
		c.functions[run.Token] = run
		return c, true
	case "local":
		return newCatalog(name, "terraform:hashicorp/local", fileResource()), true
	case "random":
		return newCatalog(name, "pulumi:random", randomResources()...), true
	}
	return nil, false
}

// catalog is one built-in package, and its schema.
type catalog struct {
	name string
	// full is the source of the package that this one stands in for.
	full      string
	resources map[string]*resource
	functions map[string]*function
}

func newCatalog(name, full string, resources ...*resource) *catalog {
	c := &catalog{name: name, full: full, resources: map[string]*resource{}, functions: map[string]*function{}}
	for _, r := range resources {
		c.resources[r.Token] = r
	}
	return c
}

func (c *catalog) Implementation() providers.Implementation {
	return providers.Implementation{Source: providers.BuiltinSource}
}

func (c *catalog) Traits() providers.Traits                       { return providers.Traits{} }
func (c *catalog) Schema(context.Context) (schema.Package, error) { return c, nil }
func (c *catalog) Close() error                                   { return nil }
func (c *catalog) Name() string                                   { return c.name }
func (c *catalog) Config() *schema.Type                           { return object() }
func (c *catalog) Resources() []string                            { return slices.Sorted(maps.Keys(c.resources)) }
func (c *catalog) Functions() []string                            { return slices.Sorted(maps.Keys(c.functions)) }

func (c *catalog) Start(_ context.Context, options providers.StartOptions) (providers.Provider, error) {
	p := &provider{catalog: c, options: options}
	p.open, p.shut = context.WithCancel(context.Background())
	return p, nil
}

func (c *catalog) Resource(token string) (*schema.Resource, error) {
	if r, ok := c.resources[token]; ok {
		return &r.Resource, nil
	}
	return nil, c.notFound(token)
}

func (c *catalog) Function(token string) (*schema.Function, error) {
	if f, ok := c.functions[token]; ok {
		return &f.Function, nil
	}
	return nil, c.notFound(token)
}

func (c *catalog) notFound(token string) error {
	return &schema.NotFoundError{Token: token, Hint: fmt.Sprintf(
		"The built-in %s package lacks it. To use the full package, add to the project file: `packages: {%[1]s: %s}`.", c.name, c.full)}
}
