// Package jsonschema generates a JSON Schema with which editors complete and check a YAML program.
// It allows the conversions that Corbel makes, such as 80 for "80".
package jsonschema

import (
	_ "embed" // for program
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/codegen"
	"github.com/corbel-iac/corbel/internal/schema"
)

// program is the part that is the same for every package. Its definitions start with a small
// letter, and so cannot clash with an Identifier. Generate adds type, typed and variable.
//
//go:embed program.json
var program []byte

type node = map[string]any

// Generate writes schema.json.
func Generate(pkg *codegen.Package) (codegen.Files, error) {
	var root node
	if err := json.Unmarshal(program, &root); err != nil {
		return nil, err
	}
	root["$comment"] = codegen.Banner
	definitions, _ := root["definitions"].(node)
	addResources(definitions, pkg)
	addFunctions(definitions, pkg)
	for _, o := range pkg.Objects {
		if o.Input {
			// Terraform writes a block that cannot repeat as a list of one.
			block := object("", o.Properties)
			block["type"], block["maxItems"], block["items"] = []string{"object", "array"}, 1, ref(o.Identifier)
			definitions[o.Identifier] = orExpression(block)
		}
	}
	encoded, err := json.Marshal(root)
	return codegen.Files{"schema.json": append(encoded, '\n')}, err
}

func addResources(definitions node, pkg *codegen.Package) {
	var short, other []string
	var cases []node
	for _, r := range append([]*codegen.Resource{pkg.Provider}, pkg.Resources...) {
		definitions[r.Identifier] = orExpression(object(r.Description, r.SettableInputs()))
		short, other = append(short, schema.ShortToken(r.Token)), append(other, schema.Spellings(r.Token)...)
		then := node{"properties": node{"properties": ref(r.Identifier)}}
		if slices.ContainsFunc(r.SettableInputs(), func(p *codegen.Property) bool { return p.Required }) {
			then["if"], then["else"] = node{"required": []string{"get"}}, node{"required": []string{"properties"}}
		}
		cases = append(cases, node{"if": names("type", r.Token), "then": then})
	}
	definitions["typed"] = node{"allOf": cases}
	definitions["type"] = node{"type": "string", "anyOf": []node{
		{"enum": distinct(short)},
		{"enum": distinct(other), "doNotSuggest": true},
		{"not": node{"pattern": "^" + regexp.QuoteMeta(pkg.Name) + ":"}},
	}}
}

func addFunctions(definitions node, pkg *codegen.Package) {
	calls, cases := node{}, []node{{"properties": node{"function": node{}, "arguments": node{}, "options": node{}, "return": node{}}}}
	for _, f := range pkg.Functions {
		definitions[f.Identifier] = orExpression(object(f.Description, f.Inputs))
		calls["fn::"+schema.ShortToken(f.Token)] = ref(f.Identifier)
		cases = append(cases, node{"if": names("function", f.Token), "then": node{"properties": node{"arguments": ref(f.Identifier)}}})
	}
	calls["fn::invoke"] = node{"allOf": cases}
	definitions["variable"] = node{"properties": calls}
}

// names matches a map whose key has any spelling of a token.
func names(key, token string) node {
	return node{"required": []string{key}, "properties": node{key: node{"enum": distinct(schema.Spellings(token))}}}
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

func ref(definition string) node { return node{"$ref": "#/definitions/" + definition} }

func orExpression(typed node) node { return node{"if": ref("expression"), "else": typed} }

func object(description string, properties []*codegen.Property) node {
	fields := node{}
	var required []string
	var either []node
	for _, p := range properties {
		fields[p.Name] = property(p)
	}
	for _, p := range properties {
		hasAlias := p.Alias != "" && fields[p.Alias] == nil
		if hasAlias {
			fields[p.Alias] = node{"allOf": []node{typeOf(p.Type)}, "doNotSuggest": true}
		}
		if p.Required && hasAlias {
			either = append(either, node{"if": node{"required": []string{p.Alias}}, "else": node{"required": []string{p.Name}}})
		} else if p.Required {
			required = append(required, p.Name)
		}
	}
	// A key may be computed.
	typed := node{"type": "object", "properties": fields, "patternProperties": node{`\$[${]`: node{}}, "additionalProperties": false}
	if description != "" {
		typed["description"] = description
	}
	if required != nil {
		typed["required"] = required
	}
	if either != nil {
		typed["allOf"] = either
	}
	return typed
}

func property(p *codegen.Property) node {
	// Draft 7 ignores what stands beside a $ref.
	field := node{"allOf": []node{typeOf(p.Type)}}
	if p.Description != "" {
		field["description"] = p.Description
	}
	if p.Deprecated != "" {
		field["deprecationMessage"] = p.Deprecated
	}
	var examples []any
	for _, v := range p.Type.Enum {
		if p.Type.Kind == schema.String {
			examples = append(examples, strings.ReplaceAll(v.Text(), "$", "$$"))
		} else {
			examples = append(examples, json.RawMessage(v.String()))
		}
	}
	if examples != nil {
		field["examples"] = examples
	}
	return field
}

func typeOf(t *codegen.Type) node {
	switch t.Kind {
	case schema.Bool, schema.Number, schema.Integer, schema.String:
		return ref(t.Kind.String())
	case schema.List, schema.Set:
		return orExpression(node{"type": "array", "items": typeOf(t.Elem)})
	case schema.Map:
		return orExpression(node{"type": "object", "additionalProperties": typeOf(t.Elem)})
	case schema.Object:
		return ref(t.Object.Identifier)
	case schema.Asset, schema.Archive:
		return ref("expression")
	default:
		return node{}
	}
}
