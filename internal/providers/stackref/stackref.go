// Package stackref serves the package "pulumi", whose types read another stack's outputs and
// stash a value in the state.
package stackref

import (
	"context"
	"errors"
	"fmt"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Name is the package's name.
const Name = "pulumi"

var errUnsupported = errors.New("the package pulumi has only pulumi:pulumi:StackReference, which can only be read, and pulumi:index:Stash, which cannot be read or imported")

// Package is both the package and its provider.
type Package struct {
	// Outputs reads a stack's outputs. Secrets that cannot be decrypted are unknown, and
	// locked says why. With no such reason, an unknown value is one that a preview cannot tell yet.
	Outputs func(ctx context.Context, stack string) (outputs value.Value, locked, err error)
	log     func(diag.Diagnostic)
}

// Implementation implements providers.Package.
func (*Package) Implementation() providers.Implementation {
	return providers.Implementation{Source: providers.BuiltinSource}
}

// Traits implements providers.Package.
func (*Package) Traits() providers.Traits { return providers.Traits{} }

// Schema implements providers.Package.
func (*Package) Schema(context.Context) (schema.Package, error) { return nil, errUnsupported }

// Start implements providers.Package.
func (p *Package) Start(_ context.Context, options providers.StartOptions) (providers.Provider, error) {
	return &Package{Outputs: p.Outputs, log: options.Log}, nil
}

// Close implements providers.Package and providers.Provider.
func (*Package) Close() error { return nil }

// PlanConfig implements providers.Provider. Config in this namespace is the engine's own.
func (*Package) PlanConfig(context.Context, providers.ConfigRequest) (providers.ConfigPlan, error) {
	return providers.ConfigPlan{Config: value.Map()}, nil
}

// Configure implements providers.Provider.
func (*Package) Configure(context.Context, value.Value) error { return nil }

// Invoke implements providers.Provider.
func (*Package) Invoke(context.Context, string, value.Value) (value.Value, error) {
	return value.Value{}, errUnsupported
}

// Read implements providers.Provider. Every update reads the reference anew, so a refresh
// need not depend on the other stack still being there.
func (*Package) Read(_ context.Context, request providers.ReadRequest) (*providers.Object, error) {
	return request.Prior, nil
}

// Import implements providers.Provider.
func (p *Package) Import(ctx context.Context, request providers.ImportRequest) (*providers.Object, error) {
	if request.Type != urn.StackReferenceType {
		return nil, errUnsupported
	}
	name := request.ID
	if given := request.Hints.Get("name"); !given.IsNull() {
		name = given
	}
	all, locked, err := p.Outputs(ctx, name.Text())
	if err != nil {
		return nil, err
	}
	var outputs []value.Field
	var secretNames []string
	for _, field := range all.Fields() {
		if locked != nil && field.Value.ContainsUnknown() {
			p.log(diag.Diagnostic{Severity: diag.Warning, URN: request.URN, Message: fmt.Sprintf("the secret output %q is left out: %v", field.Key, locked)})
			continue
		}
		if outputs = append(outputs, field); field.Value.ContainsSecret() {
			secretNames = append(secretNames, field.Key)
		}
	}
	return &providers.Object{
		Type: request.Type, ID: request.ID, Inputs: value.Map(value.Field{Key: "name", Value: name}),
		Outputs: value.MapOf(map[string]value.Value{"name": name, "outputs": value.Map(outputs...), "secretOutputNames": value.Strings(secretNames)}),
	}, nil
}
