package pulumischema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// A typeSpec is a type, a property or a named type: their keys do not clash.
type typeSpec struct {
	Type                        string
	Ref                         string `json:"$ref"`
	Items, AdditionalProperties *typeSpec
	OneOf                       json.RawMessage

	Properties map[string]*typeSpec
	Required   []string
	Enum       []struct{ Value json.RawMessage }

	Description, DeprecationMessage string
	Const, Default, DefaultInfo     json.RawMessage
	Secret, ReplaceOnChanges        bool
	WillReplaceOnChanges            bool
}

// types decodes named types, each once.
type types struct {
	section[schema.Type]
	replacing map[*schema.Property]bool // those marked replaceOnChanges
	err       error
}

// problem returns and forgets the first error, and with it the types that it may have left half made.
func (ts *types) problem() error {
	err := ts.err
	if ts.err = nil; err != nil {
		clear(ts.decoded)
	}
	return err
}

var (
	primitives = map[string]schema.Kind{"boolean": schema.Bool, "integer": schema.Integer, "number": schema.Number, "string": schema.String}
	blobs      = map[string]schema.Kind{"pulumi.json#/Asset": schema.Asset, "pulumi.json#/Archive": schema.Archive}
)

func verbatim(kind schema.Kind, elem *schema.Type) *schema.Type {
	if kind == schema.Any {
		return nil
	}
	return &schema.Type{Kind: kind, Elem: elem, Verbatim: true}
}

func isExternalType(ref string) bool { return strings.Index(ref, "#/types/") > 0 }

func (ts *types) of(spec *typeSpec) *schema.Type {
	switch {
	case spec == nil || spec.OneOf != nil:
		return nil
	case spec.Ref != "":
		if token, local := strings.CutPrefix(spec.Ref, "#/types/"); local {
			return ts.named(token)
		}
		return verbatim(blobs[spec.Ref], nil)
	case spec.Type == "array":
		return verbatim(schema.List, ts.of(spec.Items))
	case spec.Type == "object":
		return verbatim(schema.Map, ts.of(spec.AdditionalProperties))
	}
	return verbatim(primitives[spec.Type], nil)
}

// named is nil for a token that the schema does not define, which Pulumi allows.
func (ts *types) named(token string) *schema.Type {
	if unescaped, err := url.PathUnescape(token); err == nil {
		token = unescaped
	}
	if t := ts.decoded[token]; t != nil || ts.raw[token] == nil {
		return t
	}
	var spec typeSpec
	if err := json.Unmarshal(ts.raw[token], &spec); err != nil {
		ts.err = cmp.Or(ts.err, fmt.Errorf("the type %s: %w", token, err))
		return nil
	}
	if spec.Type != "object" && spec.Properties == nil {
		t := ts.of(&typeSpec{Type: spec.Type})
		for _, entry := range spec.Enum {
			if allowed, err := value.ParseJSON(entry.Value); err == nil && t != nil {
				t.Enum = append(t.Enum, allowed)
			}
		}
		ts.decoded[token] = t
		return t
	}
	t := &schema.Type{Name: localName(token)}
	ts.decoded[token] = t // before its properties, which may lead back to it
	ts.fill(t, spec.Properties, spec.Required)
	return t
}

// fill makes t an object.
func (ts *types) fill(t *schema.Type, properties map[string]*typeSpec, required []string) {
	t.Kind, t.Verbatim = schema.Object, true
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		spec := cmp.Or(properties[name], &typeSpec{})
		property := &schema.Property{
			Name: name, Type: ts.of(spec), Description: spec.Description, Deprecated: spec.DeprecationMessage,
			Required: slices.Contains(required, name) && spec.Const == nil && spec.Default == nil && spec.DefaultInfo == nil,
			Replaces: spec.WillReplaceOnChanges,
		}
		if spec.ReplaceOnChanges {
			ts.replacing[property] = true
		}
		t.Properties = append(t.Properties, property)
	}
}

func (ts *types) topLevel(properties map[string]*typeSpec, required []string) *schema.Type {
	t := &schema.Type{}
	ts.fill(t, properties, required)
	for _, property := range t.Properties {
		property.Secret = properties[property.Name] != nil && properties[property.Name].Secret
	}
	return t
}

// replacingPaths lists the paths to properties marked replaceOnChanges. A recursive type is entered once.
func (ts *types) replacingPaths(root *schema.Type) []value.Path {
	if len(ts.replacing) == 0 {
		return nil
	}
	// Types that nest each other many times over have more paths than can be listed.
	const most = 1000
	found := map[*schema.Type][]value.Path{}
	var within func(t *schema.Type) []value.Path
	within = func(t *schema.Type) (paths []value.Path) {
		if known, seen := found[t]; seen || t == nil {
			return known
		}
		found[t] = nil
		add := func(step value.Step, rests []value.Path) {
			for _, rest := range rests[:min(len(rests), most-len(paths))] {
				paths = append(paths, append(value.Path{step}, rest...))
			}
		}
		add(value.Step{Kind: value.StepWildcard}, within(t.Elem))
		for _, property := range t.Properties {
			if ts.replacing[property] {
				add(value.Step{Key: property.Name}, []value.Path{nil})
			} else {
				add(value.Step{Key: property.Name}, within(property.Type))
			}
		}
		found[t] = paths
		return paths
	}
	return within(root)
}
