// Package bridged gives a Terraform provider the habits that it has under Pulumi's
// terraform-provider bridge.
package bridged

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"unicode/utf8"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/autonaming"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

const (
	nameProperty  = "name"
	maxNameLength = 255
	suffixLength  = 7
)

// Wrap returns a package that replaces by creating first, and names what a program leaves unnamed.
func Wrap(native providers.Package) providers.Package { return bridge{native} }

type bridge struct{ providers.Package }

func (b bridge) Traits() providers.Traits {
	traits := b.Package.Traits()
	traits.DeleteFirst = false
	return traits
}

func (b bridge) Start(ctx context.Context, options providers.StartOptions) (providers.Provider, error) {
	rules, err := autonaming.Parse(autonaming.Stack{Organization: options.Organization, Project: options.Project, Name: options.Stack, Config: options.Config})
	if err != nil {
		return nil, err
	}
	native, err := b.Package.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	described, err := b.Schema(ctx)
	if err != nil {
		native.Close()
		return nil, err
	}
	return &provider{native, described, rules}, nil
}

type provider struct {
	providers.Provider
	described schema.Package
	rules     autonaming.Rules
}

// PlanConfig drops what Pulumi records among a provider's settings for its own use.
func (p *provider) PlanConfig(ctx context.Context, request providers.ConfigRequest) (providers.ConfigPlan, error) {
	for _, key := range []string{"__internal", "version", "pluginDownloadURL"} {
		if _, set := request.Config.Lookup(key); set && p.described.Config().Property(key) == nil {
			request.Config = request.Config.Without(key)
		}
	}
	return p.Provider.PlanConfig(ctx, request)
}

// Read spells outputs as a record from the bridge does, so that only real changes look like drift:
// that has keys of its own, and leaves out what is null.
func (p *provider) Read(ctx context.Context, request providers.ReadRequest) (*providers.Object, error) {
	object, err := p.Provider.Read(ctx, request)
	if object == nil || len(request.Prior.Native.State) > 0 {
		return object, err
	}
	for _, field := range object.Outputs.Fields() {
		if _, found := request.Prior.Outputs.Lookup(field.Key); !found && field.Value.IsNull() {
			object.Outputs = object.Outputs.Without(field.Key)
		}
	}
	for _, key := range []string{"id", "__meta", "__pulumi_raw_state_delta"} {
		if kept, found := request.Prior.Outputs.Lookup(key); found {
			object.Outputs = object.Outputs.With(key, kept)
		}
	}
	return object, err
}

// named reports whether a type's objects are given names.
func (p *provider) named(token string) bool {
	resource, err := schema.ResolveResource(p.described, token)
	if err != nil {
		return false // the provider says why
	}
	property := resource.Inputs.Property(nameProperty)
	return property != nil && property.Type.Kind == schema.String
}

func unnamed(inputs value.Value) bool {
	return inputs.IsNull() || inputs.Kind() == value.KindMap && inputs.Get(nameProperty).IsNull()
}

func withName(inputs, name value.Value) value.Value {
	if inputs.IsNull() {
		inputs = value.Map()
	}
	return inputs.With(nameProperty, name)
}

// ValidateCall implements providers.CallValidator.
func (p *provider) ValidateCall(ctx context.Context, token string, args value.Value) error {
	return providers.ValidateCall(ctx, p.Provider, token, args)
}

// Validate leaves the name out, since only Plan knows whether there is one to keep.
func (p *provider) Validate(ctx context.Context, request providers.ValidateRequest) (providers.Validated, error) {
	if !unnamed(request.Inputs) || !p.named(request.Type) {
		return p.Provider.Validate(ctx, request)
	}
	request.Inputs = withName(request.Inputs, value.Unknown())
	validated, err := p.Provider.Validate(ctx, request)
	if err == nil {
		validated.Inputs = validated.Inputs.Without(nameProperty)
	}
	return validated, err
}

func (p *provider) Plan(ctx context.Context, request providers.PlanRequest) (*providers.Plan, error) {
	if !p.named(request.Type) {
		return p.Provider.Plan(ctx, request)
	}
	var current value.Value
	if request.Prior != nil {
		if current = request.Prior.Inputs.Get(nameProperty); current.IsNull() {
			current = request.Prior.Outputs.Get(nameProperty)
		}
	}
	// successor is the name that would be generated for a new object.
	var successor value.Value
	if unnamed(request.Inputs) {
		fresh, err := p.freshName(request)
		successor = value.String(fresh)
		switch {
		case request.Prior != nil:
			request.Inputs = withName(request.Inputs, current)
		case err != nil:
			return nil, diag.Diagnostic{URN: request.URN, Path: value.KeyPath(nameProperty), Message: err.Error(), Hint: "Give it a name."}
		default:
			request.Inputs = withName(request.Inputs, successor)
			// The provider has not seen this name yet, and may have rules for it.
			if _, err := p.Provider.Validate(ctx, providers.ValidateRequest{URN: request.URN, Type: request.Type, Inputs: request.Inputs}); err != nil {
				return nil, err
			}
		}
	}
	plan, err := p.Provider.Plan(ctx, request)
	if err == nil && current.Text() != "" && current.Text() == successor.Text() {
		plan.DeleteFirst = true
	}
	return plan, err
}

func (p *provider) freshName(request providers.PlanRequest) (string, error) {
	choice := p.rules.For(request.URN, request.Seed)
	switch choice.Mode {
	case autonaming.Enforce:
		return choice.Name, nil
	case autonaming.Disable:
		return "", fmt.Errorf("it has no %s, and pulumi:autonaming disables automatic ones", nameProperty)
	case autonaming.Default:
		random := sha256.Sum256(request.Seed)
		choice.Name = request.URN.Name() + "-" + hex.EncodeToString(random[:])[:suffixLength]
	}
	if utf8.RuneCountInString(choice.Name) > maxNameLength {
		return "", fmt.Errorf("its automatic name would be longer than %d characters", maxNameLength)
	}
	return choice.Name, nil
}

// Declare implements providers.Declarer.
func (p *provider) Declare(ctx context.Context, u urn.URN, imported *providers.Object) (value.Value, error) {
	return providers.Declare(ctx, p.Provider, u, imported)
}
