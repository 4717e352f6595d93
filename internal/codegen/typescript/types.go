package typescript

import (
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/codegen"
	"github.com/corbel-iac/corbel/internal/naming"
	"github.com/corbel-iac/corbel/internal/schema"
)

// objectMethods are the names that every object seems to have.
var objectMethods = []string{"constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toLocaleString", "toString", "valueOf"}

func (g *generator) object(name, about string, properties []*codegen.Property, u codegen.Use) {
	g.types.WriteString("\n")
	g.comment("", about, "")
	fmt.Fprintf(&g.types, "export interface %s {\n", name)
	for _, p := range properties {
		key, text := g.key(p.Name), g.typeOf(p.Type, u)
		if u == codegen.AsInput {
			text = "pulumi.Input<" + orUndefined(text, !p.Required) + ">"
		}
		if !p.Required {
			key += "?"
			if u != codegen.AsResult && slices.Contains(objectMethods, p.Name) { // or it could not be left out
				text += fmt.Sprintf(" | globalThis.Object[%q]", p.Name)
			}
		}
		g.comment("  ", p.Doc(u != codegen.AsResult), p.Deprecated)
		fmt.Fprintf(&g.types, "  %s: %s;\n", key, text)
	}
	g.types.WriteString("}\n")
}

func orUndefined(text string, optional bool) string {
	if optional && text != "any" {
		return text + " | undefined"
	}
	return text
}

func (g *generator) typeOf(t *codegen.Type, u codegen.Use) string {
	if len(t.Enum) > 0 {
		choices := make([]string, len(t.Enum))
		for i, choice := range t.Enum {
			choices[i] = g.literal(choice.Plain())
		}
		return strings.Join(choices, " | ")
	}
	switch t.Kind {
	case schema.Bool:
		return "boolean"
	case schema.Number, schema.Integer:
		return "number"
	case schema.String:
		return "string"
	case schema.Asset:
		return "pulumi.asset.Asset | pulumi.asset.Archive"
	case schema.Archive:
		return "pulumi.asset.Archive"
	case schema.Object:
		if u == codegen.AsResult {
			return t.Object.Identifier
		}
		return g.args.Objects[t.Object]
	case schema.List, schema.Set, schema.Map:
		elem := g.typeOf(t.Elem, u)
		if u == codegen.AsInput {
			elem = "pulumi.Input<" + elem + ">"
		} else if t.Kind != schema.Map && strings.Contains(elem, "|") {
			elem = "(" + elem + ")"
		}
		if t.Kind == schema.Map {
			return "{ [key: string]: " + elem + " }"
		}
		return elem + "[]"
	default:
		return "any"
	}
}

// key quotes a property's name unless it is a plain word.
func (g *generator) key(name string) string {
	if name != "" && name[0] > '9' && strings.Join(naming.Words(name), "") == name {
		return name
	}
	return g.literal(name)
}

// commentText keeps text from ending a comment, or from being read as a tag.
var commentText = strings.NewReplacer("*/", `*\/`, "@", `\@`)

func (g *generator) comment(indent, text, deprecated string) {
	text = commentText.Replace(text)
	if deprecated != "" {
		text += "\n@deprecated " + commentText.Replace(deprecated)
	}
	switch text = strings.TrimSpace(text); {
	case text == "":
	case !strings.Contains(text, "\n"):
		fmt.Fprintf(&g.types, "%s/** %s */\n", indent, text)
	default:
		g.types.WriteString(indent + "/**\n")
		for line := range strings.SplitSeq(text, "\n") {
			g.types.WriteString(strings.TrimRight(indent+" * "+line, " ") + "\n")
		}
		g.types.WriteString(indent + " */\n")
	}
}
