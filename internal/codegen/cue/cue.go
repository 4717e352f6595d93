// Package cue generates CUE definitions that check a YAML program before it is printed.
package cue

import (
	"bytes"
	_ "embed" // for program
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/codegen"
	"github.com/corbel-iac/corbel/internal/schema"
)

// program has the definitions that are the same for every package.
//
//go:embed program.cue
var program string

// reserved are the keywords, and the names that a bare label would hide.
var reserved = strings.Fields(`bool bytes close else fallback false float for func if import in int len let null number
	otherwise package string struct true try`)

var plainLabel = regexp.MustCompile(`^[a-z][A-Za-z0-9]*$`)

type writer struct {
	bytes.Buffer
	definitions codegen.Namer
	names       map[string]string // by Identifier
}

// Generate writes one CUE package, with a closed definition for the inputs of each type and function.
func Generate(pkg *codegen.Package) (codegen.Files, error) {
	name := codegen.Snake(pkg.Name)
	if slices.Contains(reserved, name) {
		name += "_"
	}
	header := fmt.Sprintf("// %s\n\npackage %s\n\n", codegen.Banner, name)
	w := &writer{names: map[string]string{}}
	w.definitions.Reserve("Expression", "Call", "Text", "Texts", "Flag", "Program", "Resource", "Options", "OwnTypes", "Properties")
	resources := append([]*codegen.Resource{pkg.Provider}, pkg.Resources...)

	w.line("%s#OwnTypes: %s", header, quote("^"+regexp.QuoteMeta(pkg.Name)+":|^"+regexp.QuoteMeta(pkg.Provider.Token)+"$"))
	w.line("\n// The definition of each type's properties.\n#Properties: {")
	for _, r := range resources {
		for _, spelling := range slices.Compact(slices.Sorted(slices.Values(schema.Spellings(r.Token)))) {
			w.line("\t%s: *%s | #Expression", quote(spelling), w.name(r.Identifier))
		}
	}
	w.line("}")
	for _, r := range resources {
		w.definition(r.Identifier, r.Description, r.SettableInputs())
	}
	for _, f := range pkg.Functions {
		w.definition(f.Identifier, f.Description, f.Inputs)
	}
	for _, o := range pkg.Objects {
		if o.Input {
			w.definition(o.Identifier, "", o.Properties)
		}
	}
	return codegen.Files{"program.cue": []byte(header + program), "types.cue": w.Bytes()}, nil
}

func (w *writer) line(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }

func (w *writer) comment(indent, text string) {
	for line := range strings.Lines(text) {
		w.line("%s", strings.TrimRight(indent+"// "+line, " \n"))
	}
}

func (w *writer) name(identifier string) string {
	if w.names[identifier] == "" {
		w.names[identifier] = "#" + w.definitions.Take(identifier)
	}
	return w.names[identifier]
}

func (w *writer) definition(identifier, description string, properties []*codegen.Property) {
	w.line("")
	w.comment("", description)
	w.line("%s: {", w.name(identifier))
	for _, p := range properties {
		w.comment("\t", p.Description)
		if p.Deprecated != "" {
			w.comment("\t", "Deprecated: "+p.Deprecated)
		}
		label, presence := p.Name, "?"
		if !plainLabel.MatchString(label) || slices.Contains(reserved, label) {
			label = quote(strings.ReplaceAll(label, "$", "$$"))
		}
		if p.Required {
			presence = "!"
		}
		w.line("\t%s%s: %s", label, presence, w.typeOf(p.Type))
	}
	w.line("}")
}

// typeOf makes a struct the default, because {} does not yet rule out a call.
func (w *writer) typeOf(t *codegen.Type) string {
	switch t.Kind {
	case schema.Bool:
		return "#Flag"
	case schema.Number:
		return "number | #Expression"
	case schema.Integer:
		return "int | #Expression"
	case schema.String:
		return "#Text"
	case schema.List, schema.Set:
		return "[...(" + w.typeOf(t.Elem) + ")] | #Expression"
	case schema.Map:
		return `*{[!~"^fn::"]: ` + w.typeOf(t.Elem) + "} | #Expression"
	case schema.Object:
		return "*" + w.name(t.Object.Identifier) + " | #Expression"
	case schema.Asset, schema.Archive:
		return "#Expression"
	default:
		return "_"
	}
}

// quote makes a string literal. CUE has Go's escapes, except for \x.
func quote(text string) string {
	var literal strings.Builder
	for _, r := range text {
		if r < ' ' || r == 0x7f {
			fmt.Fprintf(&literal, `\u%04x`, r)
		} else {
			quoted := strconv.Quote(string(r))
			literal.WriteString(quoted[1 : len(quoted)-1])
		}
	}
	return `"` + literal.String() + `"`
}
