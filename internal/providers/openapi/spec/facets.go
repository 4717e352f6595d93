package spec

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// facets are all the schemas that one value must fit: those given, and what their $ref and allOf
// lead to. The more specific come first. Merging these, instead of finished shapes, lets
// definitions depend on each other in any order.
type facets []*node

// first is the most specific entry of a key.
func (f facets) first(key string) *node {
	for _, n := range f {
		if found := n.get(key); found != nil {
			return found
		}
	}
	return nil
}

func (f facets) text(key string) string {
	for _, n := range f {
		if text := n.text(key); text != "" {
			return text
		}
	}
	return ""
}

func (f facets) flag(key string) bool { return strings.EqualFold(f.text(key), "true") }

func (f facets) contains(n *node) bool {
	return slices.ContainsFunc(f, func(other *node) bool { return other.raw == n.raw })
}

// gathering collects facets.
type gathering struct {
	facets facets
	// definition is the first facet that has a name. extended says that others, which it does not
	// itself lead to, add fields to it.
	definition *node
	extended   bool
}

func (s *shapes) gather(schemas ...*node) (*gathering, error) {
	g := &gathering{}
	for _, schema := range schemas {
		if err := g.add(schema, 0, false); err != nil {
			return g, err
		}
	}
	return g, s.spend(len(g.facets) + len(g.facets)*len(g.facets)/64)
}

func (g *gathering) add(n *node, depth int, defined bool) error {
	const maxFacets = 1000
	switch {
	case n.flaw() != nil:
		return n.flaw()
	case n.raw.Kind == yamldoc.Bool, n.raw.Kind == yamldoc.Null, g.facets.contains(n):
		return nil
	case !n.isMap():
		return n.errorf("expected a schema, found a %s", n.raw.Kind)
	case depth > maxDepth || len(g.facets) == maxFacets:
		return n.errorf("the schema is made of more than %d others, or of a chain of more than %d", maxFacets, maxDepth)
	}
	g.facets = append(g.facets, n)
	if g.definition == nil && nameOf(n) != "" {
		g.definition, defined = n, true
	}
	g.extended = g.extended || !defined && n.has("properties")

	parts := n.get("allOf").items()
	slices.Reverse(parts)
	for _, keyword := range unionKeywords {
		if variants, _ := variantsOf(n, keyword); len(variants) == 1 {
			parts = append(parts, variants[0])
		}
	}
	if target, err := n.target(); err != nil {
		return err
	} else if target != nil {
		if g.facets.contains(target) && !saysSomething(n) {
			// Two ways to one definition are fine, and references that never reach one are not.
			if _, err := n.resolved(); err != nil {
				return err
			}
		}
		parts = append(parts, target)
	}
	for _, part := range parts {
		if err := g.add(part, depth+1, defined); err != nil {
			return err
		}
	}
	return nil
}

// telling leaves out the facets that do not bear on a shape, so that all ways to refer to a
// definition come to the same.
func (g *gathering) telling() facets {
	telling := slices.DeleteFunc(slices.Clone(g.facets), func(n *node) bool { return n != g.definition && !saysSomething(n) })
	if stated := g.facets.first("type"); stated != nil && telling.first("type") == nil && telling.first("properties") == nil {
		telling = append(telling, stated.parent)
	}
	return telling
}

var unionKeywords = []string{"oneOf", "anyOf"}

// variantsOf lists the alternatives under a keyword, but for null.
func variantsOf(n *node, keyword string) (variants []*node, nullable bool) {
	all := n.get(keyword).items()
	variants = slices.DeleteFunc(all, func(variant *node) bool {
		stated := variant.lookup("type")
		return stated != nil && (stated.Text == "null" || len(stated.Items) == 1 && stated.Items[0].Text == "null")
	})
	return variants, len(variants) < len(all)
}

// saysSomething reports whether a schema bears on a shape, and does not just lead to others or
// describe the field that has it.
func saysSomething(n *node) bool {
	for _, field := range n.raw.Fields {
		switch field.Key {
		case "type":
			if field.Value.Kind == yamldoc.List || !n.has("$ref") && !n.has("allOf") {
				return true
			}
		case "required":
			if field.Value.Kind == yamldoc.List {
				return true
			}
		case "nullable", "x-nullable":
			if n.flag(field.Key) {
				return true
			}
		case "oneOf", "anyOf":
			if len(field.Value.Items) > 1 {
				return true
			}
		case "properties", "additionalProperties", "patternProperties", "items", "uniqueItems", "discriminator",
			"enum", "const", "x-extensible-enum", "default", "format", "pattern", "multipleOf",
			"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
			"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
			return true
		}
	}
	return false
}

// nameOf is the name that a schema is defined under, if it is more than a reference to another.
func nameOf(n *node) string {
	name := ""
	switch in := n.parent; {
	case in == nil:
		file := path.Base(filepath.ToSlash(displayed(n.doc.location)))
		name = strings.TrimSuffix(file, path.Ext(file))
	case in.parent == nil: // a file of schemas, unless it is one schema, parameter or response
		if n.key != "items" && n.key != "additionalProperties" && n.key != "schema" {
			name = n.key
		}
	case in.key == "$defs",
		in.parent.parent == nil && (in.key == "definitions" || in.key == "schemas"),
		in.key == "schemas" && in.parent.key == "components" && in.parent.parent.parent == nil:
		name = n.key
	}
	if name == "" || n.has("in") || n.has("$ref") && !saysSomething(n) {
		return ""
	}
	return name
}
