// Package goprovider runs the packages that are written with package provider, which is a typed
// face on it: in the engine's own process, or as a plugin.
package goprovider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
)

// Definition is what provider.Package is made of.
type Definition struct {
	Name    string
	Version string
	Members []Member
}

// Package is a Definition that has been checked. It is its own schema.
type Package struct {
	definition Definition
	// configType is the struct that the members share, and config describes it.
	configType reflect.Type
	config     *schema.Type
	resources  map[string]*resource
	functions  map[string]*function
}

type resource struct {
	schema.Resource
	Member
	// state describes the outputs that are no inputs.
	state *schema.Type
}

type function struct {
	schema.Function
	Member
}

var (
	packageName    = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z0-9]+)*$`)
	memberName     = regexp.MustCompile(`^[A-Za-z]\w*:[A-Za-z]\w*$`)
	packageVersion = regexp.MustCompile(`^(\d+\.\d+\.\d+([-+][\w.+-]+)?)?$`)
	noConfig       = reflect.TypeFor[struct{}]()
)

// New reports all that is wrong with a definition. It runs none of its code.
func New(definition Definition) (*Package, error) {
	p := &Package{definition: definition, configType: noConfig, resources: map[string]*resource{}, functions: map[string]*function{}}
	if !packageName.MatchString(definition.Name) || definition.Name == "pulumi" {
		return nil, fmt.Errorf("%q cannot be a package's name: use small letters, digits and hyphens, and not pulumi", definition.Name)
	}
	var problems []error
	note := func(about string, err error) {
		if err != nil {
			problems = append(problems, fmt.Errorf("the package %s: %s: %w", definition.Name, about, err))
		}
	}
	if !packageVersion.MatchString(definition.Version) {
		note("its version", fmt.Errorf("%q is not of the form 1.2.3", definition.Version))
	}
	types := &describer{}
	for _, member := range definition.Members {
		note(fmt.Sprintf("%q", member.token), p.add(types, member))
	}
	var err error
	if p.config, err = types.object(p.configType, false); err == nil {
		err = refuseNames(p.config, "version", "pluginDownloadURL")
	}
	if note("its configuration", err); len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	return p, nil
}

func (p *Package) add(types *describer, member Member) (err error) {
	token := schema.ComponentToken(member.token)
	switch rest, ours := strings.CutPrefix(token, p.Name()+":"); {
	case !ours || !memberName.MatchString(rest):
		return fmt.Errorf("a token is %s:NAME or %[1]s:MODULE:NAME", p.Name())
	case p.resources[token] != nil || p.functions[token] != nil:
		return errors.New("two members have this token")
	case member.lacks != "":
		return fmt.Errorf("it needs %s", member.lacks)
	case member.configType == noConfig:
	case p.configType != noConfig && p.configType != member.configType:
		return fmt.Errorf("its configuration is a %s, and another member's is a %s: a package has one", member.configType, p.configType)
	default:
		p.configType = member.configType
	}
	component := member.construct != nil
	inputs, err := types.object(member.argsType, component)
	if err != nil {
		return err
	}
	results, err := types.results(member.resultType, component)
	if err != nil {
		return err
	}
	if member.invoke != nil {
		p.functions[token] = &function{schema.Function{Token: token, Description: member.doc, Inputs: inputs, Outputs: results}, member}
		return nil
	}
	outputs := results
	if !component {
		if outputs, err = outputsOf(inputs, results, member.update != nil); err != nil {
			return err
		}
	}
	p.resources[token] = &resource{schema.Resource{Token: token, Description: member.doc, Inputs: inputs, Outputs: outputs, Component: component}, member, results}
	return refuseNames(outputs, "id", "urn")
}

// outputsOf joins a resource's arguments and state. Without updates, every argument replaces.
func outputsOf(args, state *schema.Type, updates bool) (*schema.Type, error) {
	outputs := &schema.Type{Kind: schema.Object}
	for _, property := range args.Properties {
		property.Replaces = property.Replaces || !updates
		outputs.Properties = append(outputs.Properties, property)
	}
	for _, property := range state.Properties {
		if args.Property(property.Name) != nil {
			return nil, fmt.Errorf("its arguments and its state both have %q: the arguments are outputs already", property.Name)
		}
		output := *property
		output.Replaces = false
		outputs.Properties = append(outputs.Properties, &output)
	}
	return outputs, nil
}

func refuseNames(t *schema.Type, reserved ...string) error {
	for _, name := range reserved {
		if t.Property(name) != nil {
			return fmt.Errorf("the name %q is the engine's own: give the field another in its corbel tag", name)
		}
	}
	return nil
}

// Implementation implements providers.Package.
func (p *Package) Implementation() providers.Implementation {
	return providers.Implementation{Source: providers.InProcessSource, Version: p.definition.Version}
}

// Traits implements providers.Package.
func (*Package) Traits() providers.Traits { return providers.Traits{} }

// Schema implements providers.Package.
func (p *Package) Schema(context.Context) (schema.Package, error) { return p, nil }

// Start implements providers.Package.
func (p *Package) Start(context.Context, providers.StartOptions) (providers.Provider, error) {
	return p.start(), nil
}

// Close implements providers.Package.
func (*Package) Close() error { return nil }

// Name implements schema.Package.
func (p *Package) Name() string { return p.definition.Name }

// Config implements schema.Package.
func (p *Package) Config() *schema.Type { return p.config }

// Resources implements schema.Package.
func (p *Package) Resources() []string { return slices.Sorted(maps.Keys(p.resources)) }

// Functions implements schema.Package.
func (p *Package) Functions() []string { return slices.Sorted(maps.Keys(p.functions)) }

// Resource implements schema.Package.
func (p *Package) Resource(token string) (*schema.Resource, error) {
	if found := p.resources[token]; found != nil {
		return &found.Resource, nil
	}
	return nil, &schema.NotFoundError{Token: token}
}

// Function implements schema.Package.
func (p *Package) Function(token string) (*schema.Function, error) {
	if found := p.functions[token]; found != nil {
		return &found.Function, nil
	}
	return nil, &schema.NotFoundError{Token: token}
}

// member finds a component, or else a type that has objects.
func (p *Package) member(token string, component bool) (*resource, error) {
	found, err := schema.ResolveResource(p, token)
	switch {
	case err != nil:
		return nil, err
	case found.Component && !component:
		return nil, fmt.Errorf("%s is a component, and has no object of its own", token)
	case !found.Component && component:
		return nil, fmt.Errorf("%s is not a component", token)
	}
	return p.resources[found.Token], nil
}
