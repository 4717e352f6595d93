package python

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/codegen"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

var keywords = strings.Fields(`False None True and as assert async await break class continue def del elif else except
	finally for from global if import in is lambda nonlocal not or pass raise return try while with yield`)

func unreserved(name string, reserved ...string) string {
	if slices.Contains(keywords, name) || slices.Contains(reserved, name) {
		return name + "_"
	}
	return name
}

// propertyNames maps wire names to Python's. One that is in snake case already keeps its spelling,
// and numbers go to the others of a clash only after all first choices are served.
func propertyNames(properties []*codegen.Property, reserved []string) map[string]string {
	names, claimed := map[string]string{}, map[string]bool{}
	var namer codegen.Namer
	for round := range 3 {
		for _, p := range properties {
			if names[p.Name] != "" {
				continue
			}
			wanted := unreserved(codegen.Snake(p.Name), reserved...)
			if wanted == p.Name || round == 1 && !claimed[wanted] || round == 2 {
				names[p.Name], claimed[wanted] = namer.Take(wanted), true
			}
		}
	}
	return names
}

// shape tells runtime.py what to convert in a value.
func shape(t *codegen.Type) string {
	switch {
	case t.Kind == schema.Integer:
		return "#"
	case t.Object != nil:
		return unreserved(t.Object.Identifier)
	case t.Elem == nil:
		return ""
	}
	switch inner := shape(t.Elem); {
	case inner == "":
		return ""
	case t.Kind == schema.Map:
		return "{" + inner
	default:
		return "[" + inner
	}
}

func (g *generator) typedDict(name, of string, properties []*codegen.Property, names map[string]string, u codegen.Use) {
	g.define(name, member{Kind: "args", Of: of})
	fmt.Fprintf(&g.stub, "\nclass %s(_t.TypedDict, total=False):\n", name)
	g.docstring("    ", "The arguments of "+of+".", "")
	for _, p := range properties {
		text := orNone(g.typeOf(p.Type, u), !p.Required)
		if u == codegen.AsInput {
			text = "_p.Input[" + text + "]"
		}
		if p.Required {
			text = "_t.Required[" + text + "]"
		}
		g.attribute(names[p.Name], text, p, u)
	}
}

func (g *generator) attribute(name, annotation string, p *codegen.Property, u codegen.Use) {
	fmt.Fprintf(&g.stub, "    %s: %s\n", name, annotation)
	g.docstring("    ", p.Doc(u != codegen.AsResult), p.Deprecated)
}

func orNone(text string, optional bool) string {
	if optional {
		return text + " | None"
	}
	return text
}

func (g *generator) typeOf(t *codegen.Type, u codegen.Use) string {
	if choices := literals(t.Enum); choices != nil {
		return "_t.Literal[" + strings.Join(choices, ", ") + "]"
	}
	switch t.Kind {
	case schema.Bool:
		return "_b.bool"
	case schema.Number:
		return "_b.float"
	case schema.Integer:
		return "_b.int"
	case schema.String:
		return "_b.str"
	case schema.Asset:
		return "_p.Asset | _p.Archive"
	case schema.Archive:
		return "_p.Archive"
	case schema.Object:
		if u == codegen.AsResult {
			return unreserved(t.Object.Identifier)
		}
		return g.args.Objects[t.Object]
	case schema.List, schema.Set, schema.Map:
		elem := g.typeOf(t.Elem, u)
		if u == codegen.AsInput {
			elem = "_p.Input[" + elem + "]"
		}
		if t.Kind == schema.Map {
			return "_c.Mapping[_b.str, " + elem + "]"
		}
		return "_c.Sequence[" + elem + "]"
	default:
		return "_t.Any"
	}
}

// literals returns nil for an enum that Literal cannot hold, such as one of fractions.
func literals(enum []value.Value) (choices []string) {
	for _, choice := range enum {
		switch {
		case choice.Kind() == value.KindString:
			choices = append(choices, strconv.QuoteToASCII(choice.Text()))
		case choice.Kind() == value.KindBool:
			choices = append(choices, codegen.Pascal(strconv.FormatBool(choice.Bool())))
		case choice.IsInteger():
			choices = append(choices, choice.Text())
		default:
			return nil
		}
	}
	return choices
}

var docstringText = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (g *generator) docstring(indent, text, deprecated string) {
	if deprecated != "" {
		text += "\n\nDeprecated: " + deprecated
	}
	if text = strings.TrimSpace(text); text != "" {
		text = strings.ReplaceAll(docstringText.Replace(text), "\n", "\n"+indent)
		fmt.Fprintf(&g.stub, "%s\"\"\"%s\"\"\"\n", indent, strings.ReplaceAll(text, "\n"+indent+"\n", "\n\n"))
	}
}
