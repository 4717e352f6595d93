package spec

import (
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
)

// behaviour is what Google says of a field at the start of its description.
type behaviour struct{ required, outputOnly, inputOnly, immutable, identifier, unordered bool }

// behaviourOf reads markers such as "Required. Immutable." and "[Output Only]", up to the first other text.
func behaviourOf(description string) (b behaviour) {
	for rest := description; rest != ""; rest = strings.TrimSpace(rest) {
		end := "."
		if rest[0] == '[' {
			rest, end = rest[1:], "]"
		}
		var marker string
		marker, rest, _ = strings.Cut(rest, end)
		switch strings.ToLower(marker) {
		case "required":
			b.required = true
		case "output only", "output-only":
			b.outputOnly = true
		case "input only", "input-only":
			b.inputOnly = true
		case "immutable":
			b.immutable = true
		case "identifier":
			b.identifier = true
		case "unordered list":
			b.unordered = true
		case "optional", "deprecated", "non-empty default", "":
		default:
			return b
		}
	}
	return b
}

// applyBehaviour goes by the property's own description: that of its type is about other uses too.
func applyBehaviour(field *api.Field, property *node) {
	description := property.text("description")
	b := behaviourOf(description)
	field.ReadOnly = field.ReadOnly || b.outputOnly || strings.HasSuffix(description, ". Output only.")
	field.WriteOnly = b.inputOnly && !field.ReadOnly
	// The path or a parameter gives an identifier, wherever a create needs one.
	field.Required = (b.required || property.flag("required")) && !b.identifier ||
		slices.ContainsFunc(property.get("annotations").texts("required"), func(method string) bool {
			return strings.HasSuffix(method, ".insert") || strings.HasSuffix(method, ".create")
		})
	switch {
	case b.immutable, strings.HasSuffix(description, ". Immutable."):
		field.Immutable = "its description says Immutable"
	case b.identifier:
		field.Immutable = "its description says Identifier"
	case strings.Contains(description, "creation") && strings.Contains(strings.Join(strings.Fields(description), " "), "can be set only at resource creation time"):
		field.Immutable = "its description says that it can be set only at creation"
	}
}
