package openapi

import (
	"cmp"
	"slices"
	"sync"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/providers/openapi/model"
	"github.com/corbel-iac/corbel/internal/providers/openapi/transport"
	"github.com/corbel-iac/corbel/internal/schema"
)

// described is a model as a schema.Package.
type described struct {
	source model.Source
	config *schema.Type

	mu        sync.Mutex
	types     map[use]*schema.Type
	resources map[string]*schema.Resource
}

// use is a shape as programs write it, or as the API returns it.
type use struct {
	shape  *api.Shape
	output bool
}

func describe(source model.Source) *described {
	header := source.Header()
	config := &schema.Type{Kind: schema.Object, Properties: transport.Settings(header.Service)}
	for _, shared := range header.Shared {
		if config.Property(shared.Name) == nil {
			config.Properties = append(config.Properties, &schema.Property{Name: shared.Name, Description: shared.Description, Type: &schema.Type{Kind: schema.String}})
		}
	}
	return &described{source: source, config: config, types: map[use]*schema.Type{}, resources: map[string]*schema.Resource{}}
}

func (d *described) Name() string         { return d.source.Header().Name }
func (d *described) Config() *schema.Type { return d.config }
func (d *described) Resources() []string  { return d.source.ResourceTokens() }
func (d *described) Functions() []string  { return d.source.FunctionTokens() }

const inspectHint = "`corbel package inspect` says what was left out of the specification, and why."

func (d *described) Resource(token string) (*schema.Resource, error) {
	r, err := d.source.Resource(token)
	if err != nil || r == nil {
		return nil, cmp.Or[error](err, &schema.NotFoundError{Token: token, Hint: inspectHint})
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.resources[token] == nil {
		inputs, outputs := d.inputs(r.Inputs), &schema.Type{Kind: schema.Object}
		for _, out := range r.Outputs {
			outputs.Properties = append(outputs.Properties, &schema.Property{
				Name: out.Name, Alias: aliasOf(out.Name, out.At), Type: d.typeOf(out.Shape, true), Secret: out.Secret, Description: out.Description,
			})
		}
		for _, in := range inputs.Properties { // what the API does not return is as the program gave it
			if outputs.Property(in.Name) == nil && in.Name != "id" && in.Name != "urn" {
				outputs.Properties = append(outputs.Properties, in)
			}
		}
		d.resources[token] = &schema.Resource{Token: token, Description: r.Description, Inputs: inputs, Outputs: outputs, Version: stateVersion}
	}
	return d.resources[token], nil
}

func aliasOf(name string, at []string) string {
	if len(at) != 1 || at[0] == name || at[0] == "id" || at[0] == "urn" {
		return ""
	}
	return at[0]
}

func (d *described) Function(token string) (*schema.Function, error) {
	f, err := d.source.Function(token)
	if err != nil || f == nil {
		return nil, cmp.Or[error](err, &schema.NotFoundError{Token: token, Hint: inspectHint})
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return &schema.Function{Token: token, Description: f.Description, Inputs: d.inputs(f.Inputs), Outputs: d.typeOf(resultOf(f), true)}, nil
}

// resultOf is the shape of what a function gives, which is always a map.
func resultOf(f *model.Function) *api.Shape {
	result := f.Operation.Result
	if f.Paging != nil {
		result = result.At(f.Paging.Items)
	}
	name := "value"
	switch {
	case f.Paging != nil, isList(result):
		name = "items"
	case result != nil && (result.Kind == schema.Object || result.Kind == schema.Map):
		return result
	}
	return &api.Shape{Kind: schema.Object, Fields: []*api.Field{{Wire: name, Name: name, Shape: result, Required: true}}}
}

func isList(shape *api.Shape) bool {
	return shape != nil && (shape.Kind == schema.List || shape.Kind == schema.Set)
}

func (d *described) isShared(in *model.Input) bool {
	return in.Param != "" && slices.ContainsFunc(d.source.Header().Shared, func(shared model.Shared) bool { return shared.Name == in.Name })
}

func (d *described) inputs(inputs []*model.Input) *schema.Type {
	t := &schema.Type{Kind: schema.Object}
	for _, in := range inputs {
		t.Properties = append(t.Properties, &schema.Property{
			Name: in.Name, Alias: in.Alias, Type: d.typeOf(in.Shape, false), Required: in.Required && !d.isShared(in), Secret: in.Secret,
			Description: in.Description, Deprecated: in.Deprecated, Replaces: in.Change != model.InPlace,
		})
	}
	return t
}

// typeOf needs the lock.
func (d *described) typeOf(shape *api.Shape, output bool) *schema.Type {
	if shape == nil {
		return nil
	} else if known := d.types[use{shape, output}]; known != nil {
		return known
	}
	t := &schema.Type{Kind: shape.Kind, Enum: shape.Enum}
	d.types[use{shape, output}] = t
	if t.Elem = d.typeOf(shape.Elem, output); shape.Kind != schema.Object {
		return t
	}
	t.Name = shape.Name
	for _, field := range shape.Fields {
		if output || !field.ReadOnly {
			t.Properties = append(t.Properties, &schema.Property{
				Name: field.Name, Alias: aliasOf(field.Name, []string{field.Wire}), Type: d.typeOf(field.Shape, output), Required: field.Required && !output,
				Secret: field.Secret || field.WriteOnly, Description: field.Description, Deprecated: field.Deprecated, Replaces: field.Immutable != "",
			})
		}
	}
	return t
}
