package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// renderBlock writes a node as YAML lines that start with indent.
func renderBlock(node *yamldoc.Node, indent string) lines {
	var out lines
	for _, item := range node.Items {
		out = append(out, renderEntry(value.Step{Kind: value.StepIndex}, item, indent)...)
	}
	for _, field := range node.Fields {
		out = append(out, renderEntry(value.Step{Key: field.Key}, field.Value, indent)...)
	}
	switch {
	case out != nil:
		return out
	case node.Kind == yamldoc.String:
		return lines{indent + renderString(node.Text)}
	}
	return lines{indent + renderJSON(node, "")}
}

// renderEntry writes one entry of a block map or list.
func renderEntry(step value.Step, node *yamldoc.Node, indent string) lines {
	inner := indent + "  "
	out, head := renderBlock(node, inner), indent+"-"
	if step.Kind == value.StepKey {
		if head = indent + renderString(step.Key) + ":"; len(node.Items)+len(node.Fields) > 0 {
			return append(lines{head}, out...)
		}
	}
	out[0] = head + " " + out[0][len(inner):]
	return out
}

// renderString leaves out the quotes only where every version of YAML reads a string.
func renderString(text string) string {
	isLetter := func(r rune) bool { return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' }
	if text == "" || !isLetter(rune(text[0])) || strings.HasSuffix(text, ":") ||
		strings.ContainsFunc(text, func(r rune) bool { return !isLetter(r) && !strings.ContainsRune("0123456789_-./:@+=", r) }) ||
		slices.Contains([]string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}, strings.ToLower(text)) {
		return quote(text)
	}
	return text
}

// quote uses only the escapes that YAML and JSON share.
func quote(text string) string {
	var out strings.Builder
	out.WriteByte('"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out.WriteByte('\\')
			out.WriteRune(r)
		case r == '\n':
			out.WriteString(`\n`)
		case r <= 0xFFFF && !unicode.IsPrint(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	out.WriteByte('"')
	return out.String()
}

// renderJSON writes a node as JSON, on one line if indent is empty.
func renderJSON(node *yamldoc.Node, indent string) string {
	var parts []string
	for _, item := range node.Items {
		parts = append(parts, renderJSON(item, ""))
	}
	for _, field := range node.Fields {
		parts = append(parts, quote(field.Key)+":"+renderJSON(field.Value, ""))
	}
	text := cmp.Or(textOf(node), "null")
	switch node.Kind {
	case yamldoc.String:
		text = quote(node.Text)
	case yamldoc.List:
		text = "[" + strings.Join(parts, ",") + "]"
	case yamldoc.Map:
		text = "{" + strings.Join(parts, ",") + "}"
	}
	var indented bytes.Buffer
	if indent == "" || json.Indent(&indented, []byte(text), "", indent) != nil {
		return text
	}
	return indented.String()
}
