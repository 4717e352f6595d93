package codegen

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/naming"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
)

// Describe reads the resources and functions that only names, or with none, all. A name has any
// spelling that YAML accepts, or is a pattern with * for the short one.
func Describe(from schema.Package, implementation providers.Implementation, only []string) (*Package, error) {
	resources, functions, err := choose(from, only)
	if err != nil {
		return nil, err
	}
	d := &describer{
		pkg: &Package{Name: from.Name(), Implementation: implementation}, names: Namer{Fold: true},
		seen: map[*schema.Type]*Object{}, recurs: map[*Object]bool{},
	}
	d.pkg.Provider = &Resource{Member: Member{Token: urn.ProviderType(from.Name()), Identifier: d.names.Take("Provider"), Local: "Provider"}}
	// Every member is named first, so that no name depends on which are chosen.
	members := map[string]Member{}
	for _, token := range slices.Sorted(slices.Values(from.Resources())) {
		members["resource "+token] = d.member(token)
	}
	for _, token := range slices.Sorted(slices.Values(from.Functions())) {
		members["function "+token] = d.member(token)
	}
	for _, token := range resources {
		found, err := from.Resource(token)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", token, err)
		}
		r := &Resource{Member: members["resource "+token], Component: found.Component, Implied: found.Implied}
		r.Description, r.Inputs = CleanText(found.Description), d.inputs(found.Inputs, r.Identifier)
		r.Outputs = slices.DeleteFunc(d.properties(results(found.Outputs), r.Identifier), func(p *Property) bool { return p.Name == "urn" || (p.Name == "id" && !r.Component) })
		mark(r.Inputs, false)
		mark(r.Outputs, true)
		d.pkg.Resources = append(d.pkg.Resources, r)
	}
	for _, token := range functions {
		found, err := from.Function(token)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", token, err)
		}
		f := &Function{Member: members["function "+token], Wrapped: found.Wrapped}
		f.Description, f.Inputs, f.Result = CleanText(found.Description), d.inputs(found.Inputs, f.Identifier), d.typeOf(results(found.Outputs), f.Identifier+"Result")
		mark(f.Inputs, false)
		mark([]*Property{{Type: f.Result}}, true)
		d.pkg.Functions = append(d.pkg.Functions, f)
	}
	d.pkg.Provider.Inputs = d.inputs(from.Config(), "Provider")
	mark(d.pkg.Provider.Inputs, false)
	return d.pkg, nil
}

func choose(from schema.Package, only []string) (resources, functions []string, err error) {
	if len(only) == 0 {
		resources, functions = slices.Clone(from.Resources()), slices.Clone(from.Functions())
	}
	for _, name := range only {
		if !strings.Contains(name, ":") {
			name = from.Name() + ":" + name
		}
		matching := func(tokens []string) []string {
			return slices.DeleteFunc(slices.Clone(tokens), func(token string) bool {
				matches, _ := path.Match(strings.ReplaceAll(name, "/", "."), strings.ReplaceAll(schema.ShortToken(token), "/", "."))
				return !matches
			})
		}
		if strings.Contains(name, "*") {
			types, calls := matching(from.Resources()), matching(from.Functions())
			if resources, functions = append(resources, types...), append(functions, calls...); len(types)+len(calls) == 0 {
				err = errors.Join(err, fmt.Errorf("no type or function of %s matches %q", from.Name(), name))
			}
		} else if resource, missing := schema.ResolveResource(from, name); missing == nil {
			resources = append(resources, resource.Token)
		} else if function, alsoMissing := schema.ResolveFunction(from, name); alsoMissing == nil {
			functions = append(functions, function.Token)
		} else if strings.HasPrefix(name[strings.LastIndex(name, ":")+1:], "get") {
			err = errors.Join(err, alsoMissing)
		} else {
			err = errors.Join(err, missing)
		}
	}
	slices.Sort(resources)
	slices.Sort(functions)
	return slices.Compact(resources), slices.Compact(functions), err
}

type shape [sha256.Size]byte

type describer struct {
	pkg   *Package
	names Namer
	seen  map[*schema.Type]*Object
	// shapes merges the equal types of one member: some of AWS's repeat one block many thousand times.
	shapes map[shape]*Object
	// recurs marks the objects that something else refers to already.
	recurs map[*Object]bool
	// open are the lists and maps around the type in hand, within its object.
	open []*schema.Type
	// depth counts the objects around it.
	depth int
	// pastInputs says that it is among its member's outputs.
	pastInputs bool
}

func (d *describer) member(token string) Member {
	parts := strings.Split(schema.ShortToken(token), ":")
	m := Member{Token: token, Local: parts[len(parts)-1]}
	if len(parts) == 3 {
		m.Module = parts[1]
	}
	m.Identifier = d.names.Take(Pascal(m.Module + " " + m.Local))
	return m
}

// inputs starts on a member.
func (d *describer) inputs(of *schema.Type, prefix string) []*Property {
	d.shapes, d.pastInputs = map[shape]*Object{}, false
	defer func() { d.pastInputs = true }()
	return d.properties(of, prefix)
}

// results takes the outputs that a provider computes to be always there, as Pulumi's SDKs do.
func results(of *schema.Type) *schema.Type {
	if of == nil || of.Kind != schema.Object || of.Name != "" {
		return of
	}
	settled := &schema.Type{Kind: schema.Object}
	for _, p := range of.Properties {
		output := *p
		output.Required = p.Required || p.Computed
		settled.Properties = append(settled.Properties, &output)
	}
	return settled
}

func (d *describer) properties(of *schema.Type, prefix string) (properties []*Property) {
	if of == nil {
		return nil
	}
	for _, p := range of.Properties {
		properties = append(properties, &Property{
			Name: p.Name, Alias: p.Alias, Type: d.typeOf(p.Type, prefix+Pascal(p.Name)), Required: p.Required, Secret: p.Secret || p.WriteOnly,
			Replaces: p.Replaces, Description: CleanText(p.Description), Deprecated: CleanText(p.Deprecated),
		})
	}
	return properties
}

func (d *describer) typeOf(t *schema.Type, name string) *Type {
	switch {
	case t == nil:
		return &Type{Kind: schema.Any}
	case t.Kind == schema.Object:
		return &Type{Kind: t.Kind, Object: d.object(t, name)}
	case t.Kind == schema.List, t.Kind == schema.Set, t.Kind == schema.Map:
		if slices.Contains(d.open, t) { // no language can spell a list of itself
			return &Type{Kind: schema.Any}
		}
		d.open = append(d.open, t)
		defer func() { d.open = d.open[:len(d.open)-1] }()
		return &Type{Kind: t.Kind, Elem: d.typeOf(t.Elem, name)}
	}
	return &Type{Kind: t.Kind, Enum: t.Enum}
}

// longestName keeps the names of deeply nested types readable, and within file systems' limits.
const longestName = 80

// shortened drops whole words from the middle of a name that is too long.
func shortened(name string) string {
	for words := naming.Words(name); len(name) > longestName && len(words) > 2; name = Pascal(strings.Join(words, " ")) {
		words = slices.Delete(words, len(words)/2, len(words)/2+1)
	}
	return name[:min(len(name), longestName)]
}

// namedDepth is how deep an object keeps a name of its own beside another of its shape.
const namedDepth = 2

func (d *describer) object(t *schema.Type, name string) *Object {
	if known := d.seen[t]; known != nil {
		d.recurs[known] = true
		return known
	}
	name = shortened(cmp.Or(t.Name, name))
	o, around := &Object{}, d.open
	d.seen[t], d.open = o, nil
	d.depth++
	o.Properties = d.properties(t, Pascal(name))
	d.open, d.depth = around, d.depth-1
	key := shapeOf(t.Name, o)
	if d.depth < namedDepth {
		key = shapeOf(name, o)
	}
	if twin := d.shapes[key]; twin != nil && !d.recurs[o] {
		d.seen[t] = twin
		return twin
	}
	if name = Pascal(name); d.pastInputs && d.names.Taken(name) {
		name += "Output"
	}
	o.Identifier, d.shapes[key] = d.names.Take(name), o
	d.pkg.Objects = append(d.pkg.Objects, o)
	return o
}

// shapeOf digests an object whose own objects have been merged.
func shapeOf(name string, o *Object) shape {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q", name)
	for _, p := range o.Properties {
		fmt.Fprintf(digest, "\n%q %q %t %t %t %q %q", p.Name, p.Alias, p.Required, p.Secret, p.Replaces, p.Description, p.Deprecated)
		for t := p.Type; t != nil; t = t.Elem {
			fmt.Fprintf(digest, " %d %p %v", t.Kind, t.Object, t.Enum)
		}
	}
	return shape(digest.Sum(nil))
}

func mark(properties []*Property, output bool) {
	for _, p := range properties {
		if o := p.Type.Innermost().Object; o != nil && output && !o.Output {
			o.Output = true
			mark(o.Properties, output)
		} else if o != nil && !output && !o.Input {
			o.Input = true
			mark(o.Properties, output)
		}
	}
}
