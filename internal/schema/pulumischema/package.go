// Package pulumischema reads and writes Pulumi's JSON package schema.
//
// Types are no stricter than Pulumi YAML's, and are Verbatim. Unions, references to resources and
// types of other packages accept anything, an enum accepts any value of its base type, and defaults
// are the provider's to apply. Only top-level properties of resources and providers are secret.
package pulumischema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

type pulumiPackage struct {
	name      string
	config    *schema.Type
	resources section[schema.Resource]
	functions section[schema.Function]

	mu    sync.Mutex
	types types
}

// A section holds each token's JSON, and what has been decoded of it.
type section[T any] struct {
	raw     map[string][]byte
	decoded map[string]*T
}

// Parse indexes a schema, and decodes a type when it is first asked for. It keeps data, which
// must not change afterwards.
func Parse(data []byte) (schema.Package, error) {
	p, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("the package's schema cannot be read: %w", err)
	}
	return p, nil
}

func parse(data []byte) (*pulumiPackage, error) {
	top, err := index(data)
	if err != nil {
		return nil, err
	}
	p := &pulumiPackage{}
	if json.Unmarshal(top["name"], &p.name) != nil || p.name == "" {
		return nil, errors.New("it has no name")
	}
	for key, into := range map[string]*map[string][]byte{"resources": &p.resources.raw, "functions": &p.functions.raw, "types": &p.types.raw} {
		if *into, err = index(top[key]); err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
	}
	p.resources.decoded, p.functions.decoded = map[string]*schema.Resource{}, map[string]*schema.Function{}
	p.types.decoded, p.types.replacing = map[string]*schema.Type{}, map[*schema.Property]bool{}

	var provider resourceSpec
	var config struct{ Variables map[string]*typeSpec }
	for key, into := range map[string]any{"provider": &provider, "config": &config} {
		if top[key] == nil {
			continue
		}
		if err := json.Unmarshal(top[key], into); err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
	}
	settings := map[string]*typeSpec{}
	for _, more := range []map[string]*typeSpec{provider.Properties, config.Variables, provider.InputProperties} {
		maps.Copy(settings, more)
	}
	p.config = p.types.topLevel(settings, provider.RequiredInputs)
	return p, p.types.problem()
}

func (p *pulumiPackage) Name() string         { return p.name }
func (p *pulumiPackage) Config() *schema.Type { return p.config }
func (p *pulumiPackage) Resources() []string  { return slices.Sorted(maps.Keys(p.resources.raw)) }
func (p *pulumiPackage) Functions() []string  { return slices.Sorted(maps.Keys(p.functions.raw)) }

func (p *pulumiPackage) Resource(token string) (*schema.Resource, error) {
	return find(p, p.resources, token, p.resource)
}

func (p *pulumiPackage) Function(token string) (*schema.Function, error) {
	return find(p, p.functions, token, p.function)
}

func find[T, Spec any](p *pulumiPackage, in section[T], token string, build func(string, Spec) *T) (*T, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if found := in.decoded[token]; found != nil {
		return found, nil
	}
	if in.raw[token] == nil {
		return nil, &schema.NotFoundError{Token: token}
	}
	var spec Spec
	err := json.Unmarshal(in.raw[token], &spec)
	built := build(token, spec)
	if err = cmp.Or(err, p.types.problem()); err != nil {
		return nil, fmt.Errorf("the schema of %s cannot be read: %w", token, err)
	}
	in.decoded[token] = built
	return built, nil
}

type resourceSpec struct {
	Description                 string
	Properties, InputProperties map[string]*typeSpec
	Required, RequiredInputs    []string
	IsComponent                 bool
	Aliases                     []alias
}

// An alias is a former token, written bare or as an object.
type alias struct{ Type string }

func (a *alias) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &a.Type)
	}
	return json.Unmarshal(data, (*struct{ Type string })(a))
}

func (p *pulumiPackage) resource(token string, spec resourceSpec) *schema.Resource {
	r := &schema.Resource{
		Token: token, Description: spec.Description, Component: spec.IsComponent,
		Inputs: p.types.topLevel(spec.InputProperties, spec.RequiredInputs), Outputs: p.types.topLevel(spec.Properties, nil),
	}
	for _, output := range r.Outputs.Properties {
		output.Computed = slices.Contains(spec.Required, output.Name)
		if output.Secret {
			r.Implied.SecretOutputs = append(r.Implied.SecretOutputs, output.Name)
		}
		if described := spec.Properties[output.Name]; described != nil {
			if constant, err := value.ParseJSON(described.Const); err == nil && !constant.IsNull() {
				r.Implied.Constants = append(r.Implied.Constants, value.Field{Key: output.Name, Value: constant})
			}
		}
	}
	for _, former := range spec.Aliases {
		if former.Type != "" {
			r.Implied.FormerTypes = append(r.Implied.FormerTypes, former.Type)
		}
	}
	r.Implied.ReplaceOnChanges = p.types.replacingPaths(r.Outputs)
	return r
}

type functionSpec struct {
	Description                 string
	Inputs, Outputs, ReturnType *typeSpec
}

func (p *pulumiPackage) function(token string, spec functionSpec) *schema.Function {
	inputs := cmp.Or(spec.Inputs, &typeSpec{})
	f := &schema.Function{Token: token, Description: spec.Description, Inputs: &schema.Type{}}
	p.types.fill(f.Inputs, inputs.Properties, inputs.Required)
	switch result := cmp.Or(spec.ReturnType, spec.Outputs); {
	case result == nil:
	case result.Properties != nil || result.Ref == "" && result.AdditionalProperties == nil && result.OneOf == nil && (result.Type == "" || result.Type == "object"):
		f.Outputs = &schema.Type{}
		p.types.fill(f.Outputs, result.Properties, nil)
		for _, output := range f.Outputs.Properties {
			output.Computed = slices.Contains(result.Required, output.Name)
		}
	default:
		f.Outputs = p.types.of(result)
		f.Wrapped = (f.Outputs == nil || f.Outputs.Kind != schema.Object) && !isExternalType(result.Ref)
	}
	return f
}
