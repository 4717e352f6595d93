package pulumischema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

type object = map[string]any

// Marshal writes any package's schema in Pulumi's format. That has no sets, which become arrays, and
// no second spellings of properties. An object with no name is named for its first use.
func Marshal(pkg schema.Package, version string) ([]byte, error) {
	w := &writer{name: pkg.Name(), types: object{}, tokens: map[*schema.Type]string{}, shapes: map[string]string{}, replacing: map[*schema.Property]bool{}}
	resources, functions := object{}, object{}
	var described []*schema.Resource
	for _, token := range slices.Sorted(slices.Values(pkg.Resources())) {
		r, err := pkg.Resource(token)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", token, err)
		}
		for _, path := range r.Implied.ReplaceOnChanges {
			w.replacing[propertyAt(r.Outputs, path)] = true
		}
		described = append(described, r)
	}
	for _, r := range described {
		resources[r.Token] = w.resource(r)
	}
	for _, token := range slices.Sorted(slices.Values(pkg.Functions())) {
		f, err := pkg.Function(token)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", token, err)
		}
		functions[token] = w.function(f)
	}
	settings, required := w.properties(pkg.Config(), "Provider", false)
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(pruned(object{
		"name": w.name, "version": version, "meta": object{"moduleFormat": "(.*?)(?:/[^/]*)?$"},
		"config":    pruned(object{"variables": settings}),
		"provider":  pruned(object{"inputProperties": settings, "requiredInputs": required}),
		"resources": resources, "functions": functions, "types": w.types,
	}))
	return text.Bytes(), err
}

// pruned drops the entries that say nothing.
func pruned(spec object) object {
	for key, entry := range spec {
		names, isNames := entry.([]string)
		if nested, isObject := entry.(object); (isObject && len(nested) == 0) || (isNames && len(names) == 0) || entry == "" || entry == false {
			delete(spec, key)
		}
	}
	return spec
}

func propertyAt(t *schema.Type, path value.Path) (last *schema.Property) {
	for _, step := range path {
		if t != nil && t.Kind != schema.Object {
			t = t.Elem
		} else if last = t.Property(step.Key); last != nil {
			t = last.Type
		} else {
			return nil
		}
	}
	return last
}

type writer struct {
	name  string
	types object
	// tokens has the objects that are written, and "" for those being written that nothing refers to yet.
	tokens map[*schema.Type]string
	// shapes merges equal types: some of AWS's repeat one block many thousand times.
	shapes    map[string]string
	replacing map[*schema.Property]bool
	// open are the lists and maps around the type in hand, within its object.
	open []*schema.Type
}

func (w *writer) resource(r *schema.Resource) object {
	inputs, requiredInputs := w.properties(r.Inputs, localName(r.Token), false)
	outputs, required := w.properties(r.Outputs, localName(r.Token), true)
	for _, constant := range r.Implied.Constants {
		for _, properties := range []object{inputs, outputs} {
			if spec, found := properties[constant.Key].(object); found {
				spec["const"] = json.RawMessage(constant.Value.String())
			}
		}
	}
	for _, name := range r.Implied.SecretOutputs {
		if spec, found := outputs[name].(object); found {
			spec["secret"] = true
		}
	}
	spec := pruned(object{
		"type": "object", "description": r.Description, "isComponent": r.Component,
		"inputProperties": inputs, "requiredInputs": requiredInputs, "properties": outputs, "required": required,
	})
	var aliases []object
	for _, former := range r.Implied.FormerTypes {
		aliases = append(aliases, object{"type": former})
		spec["aliases"] = aliases
	}
	return spec
}

func (w *writer) function(f *schema.Function) object {
	name := localName(f.Token)
	spec := pruned(object{"description": f.Description, "inputs": w.fields(f.Inputs, name, false)})
	if f.Wrapped || (f.Outputs != nil && (f.Outputs.Kind != schema.Object || f.Outputs.Name != "")) {
		spec["outputs"] = w.of(f.Outputs, name+"Result")
	} else if f.Outputs != nil {
		spec["outputs"] = w.fields(f.Outputs, name+"Result", true)
	}
	return spec
}

func (w *writer) fields(t *schema.Type, name string, results bool) object {
	properties, required := w.properties(t, name, results)
	spec := pruned(object{"type": "object", "required": required})
	spec["properties"] = properties
	return spec
}

func (w *writer) properties(t *schema.Type, name string, results bool) (specs object, required []string) {
	specs = object{}
	for _, p := range cmp.Or(t, &schema.Type{}).Properties {
		spec := w.of(p.Type, name+title(p.Name))
		spec["description"], spec["deprecationMessage"], spec["secret"] = p.Description, p.Deprecated, p.Secret || p.WriteOnly
		spec["willReplaceOnChanges"], spec["replaceOnChanges"] = p.Replaces, w.replacing[p]
		if specs[p.Name] = pruned(spec); p.Required || (results && p.Computed) {
			required = append(required, p.Name)
		}
	}
	return specs, required
}

func (w *writer) of(t *schema.Type, name string) object {
	if t == nil || t.Kind == schema.Any || slices.Contains(w.open, t) {
		return object{"$ref": "pulumi.json#/Any"}
	}
	switch t.Kind {
	case schema.Asset, schema.Archive:
		return object{"$ref": "pulumi.json#/" + title(t.Kind.String())}
	case schema.Object:
		return reference(w.object(t, name))
	case schema.List, schema.Set, schema.Map:
		w.open = append(w.open, t)
		elem := w.of(t.Elem, name)
		if w.open = w.open[:len(w.open)-1]; t.Kind == schema.Map {
			return object{"type": "object", "additionalProperties": elem}
		}
		return object{"type": "array", "items": elem}
	}
	if len(t.Enum) == 0 {
		return object{"type": t.Kind.String()}
	}
	var values []object
	for _, allowed := range t.Enum {
		values = append(values, object{"value": json.RawMessage(allowed.String())})
	}
	return reference(w.define(t, name, object{"type": t.Kind.String(), "enum": values}))
}

func reference(token string) object { return object{"$ref": "#/types/" + url.PathEscape(token)} }

func (w *writer) object(t *schema.Type, name string) string {
	if token, met := w.tokens[t]; met {
		if token == "" { // it holds itself
			w.tokens[t] = w.reserve(cmp.Or(t.Name, name))
		}
		return w.tokens[t]
	}
	around := w.open
	w.tokens[t], w.open = "", nil
	spec := w.fields(t, cmp.Or(t.Name, name), false)
	if w.open = around; w.tokens[t] == "" {
		w.tokens[t] = w.define(t, name, spec)
	} else {
		w.types[w.tokens[t]] = spec
	}
	return w.tokens[t]
}

// define adds a type, unless there is one like it.
func (w *writer) define(t *schema.Type, name string, spec object) string {
	text, _ := json.Marshal(spec) // Marshal meets the same error
	shape := t.Name + "\x00" + string(text)
	if w.shapes[shape] == "" {
		w.shapes[shape] = w.reserve(cmp.Or(t.Name, name))
		w.types[w.shapes[shape]] = spec
	}
	return w.shapes[shape]
}

func (w *writer) reserve(name string) string {
	wanted := schema.ComponentToken(w.name + ":" + name)
	token := wanted
	for n := 2; w.types[token] != nil; n++ {
		token = wanted + strconv.Itoa(n)
	}
	w.types[token] = object{}
	return token
}

// localName is a token's short form without its package: s3:Bucket, or Vpc.
func localName(token string) string {
	short := schema.ShortToken(token)
	return short[strings.Index(short, ":")+1:]
}

// title makes a part of a type's name from a property's.
func title(name string) string {
	name = strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return -1
	}, name)
	return strings.ToUpper(name[:min(len(name), 1)]) + name[min(len(name), 1):]
}
