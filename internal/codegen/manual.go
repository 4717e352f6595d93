package codegen

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
)

const manualWidth = 100

// Manual is text for a terminal about the members that a name stands for, as in Describe. With no
// name it lists them all. It has no control character but the line feed.
func Manual(from schema.Package, implementation providers.Implementation, name string) (string, error) {
	m, provider, only := &manual{}, urn.ProviderType(from.Name()), []string{name}
	switch name {
	case provider:
		from, only = settingsOnly{from}, nil
	case "":
		only = nil
	}
	if name == "" || strings.Contains(name, "*") {
		resources, functions, err := choose(from, only)
		m.line(0, "%s (%s)", shown(from.Name()), shown(strings.TrimSpace(implementation.Source+" "+implementation.Version)))
		m.list("Types", resources)
		m.list("Functions", functions)
		m.list("Provider", []string{provider})
		return m.String(), err
	}
	pkg, err := Describe(from, implementation, only)
	if err != nil {
		return "", err
	}
	if name == provider {
		pkg.Resources = []*Resource{pkg.Provider}
	}
	for _, r := range pkg.Resources {
		m.member(r.Member, r.Outputs)
		m.line(0, "\nExample\n  resources:\n    example:\n      type: %s", yamlText(schema.ShortToken(r.Token)))
		m.example(6, "properties:", r.Inputs, 0)
	}
	for _, f := range pkg.Functions {
		outputs := []*Property{{Name: "(the result)", Type: f.Result}}
		if f.Result.Object != nil {
			outputs = f.Result.Object.Properties
		}
		m.member(f.Member, outputs)
		m.line(0, "\nExample\n  variables:\n    example:\n      fn::invoke:\n        function: %s", yamlText(schema.ShortToken(f.Token)))
		m.example(8, "arguments:", f.Inputs, 0)
	}
	return m.String(), nil
}

// settingsOnly is a package without its members.
type settingsOnly struct{ schema.Package }

func (settingsOnly) Resources() []string { return nil }
func (settingsOnly) Functions() []string { return nil }

type manual struct {
	strings.Builder
	// nested are the objects that have been mentioned.
	nested []*Object
}

// shown quotes a name that a terminal would not show as it is.
func shown(name string) string {
	if quoted := strconv.Quote(name); name == "" || quoted != `"`+name+`"` {
		return quoted
	}
	return name
}

func yamlText(text string) string {
	if plain, _ := regexp.MatchString(`^[A-Za-z]([\w:/.-]*\w)?$`, text); plain && !slices.Contains([]string{"null", "true", "false"}, strings.ToLower(text)) {
		return text
	}
	return strconv.Quote(text)
}

func (m *manual) line(indent int, format string, args ...any) {
	m.WriteString(strings.TrimRight(strings.Repeat(" ", indent)+fmt.Sprintf(format, args...), " ") + "\n")
}

func (m *manual) text(indent int, text string) {
	if text != "" {
		for _, line := range Wrap(text, manualWidth-indent) {
			m.line(indent, "%s", line)
		}
	}
}

func (m *manual) list(title string, tokens []string) {
	if len(tokens) > 0 {
		m.line(0, "\n%s", title)
	}
	for _, token := range tokens {
		m.line(2, "%s", shown(schema.ShortToken(token)))
	}
}

func (m *manual) member(member Member, outputs []*Property) {
	if m.line(0, "%s", shown(schema.ShortToken(member.Token))); member.Description != "" {
		m.line(0, "")
		m.text(0, member.Description)
	}
	m.properties("Inputs", member.Inputs, true)
	var echoed []string
	m.properties("Outputs", slices.DeleteFunc(slices.Clone(outputs), func(output *Property) bool {
		isInput := slices.ContainsFunc(member.Inputs, func(input *Property) bool {
			return input.Name == output.Name && input.Secret == output.Secret && input.Type.Innermost().Object == output.Type.Innermost().Object
		})
		if isInput {
			echoed = append(echoed, shown(output.Name))
		}
		return isInput
	}), false)
	if len(echoed) > 0 {
		m.line(0, "\nInputs that are also outputs")
		m.text(2, strings.Join(echoed, ", "))
	}
	for i := 0; i < len(m.nested); i++ { // it grows
		m.properties(m.nested[i].Identifier, m.nested[i].Properties, m.nested[i].Input)
	}
}

func (m *manual) properties(title string, properties []*Property, inputs bool) {
	if len(properties) > 0 {
		m.line(0, "\n%s", title)
	}
	for _, p := range properties {
		notes := append([]string{m.spell(p.Type)}, p.Notes(inputs)...)
		m.line(2, "%s: %s", shown(p.Name), strings.Join(notes, ", "))
		m.text(6, p.Description)
		var values []string
		for _, allowed := range p.Type.Innermost().Enum {
			values = append(values, shown(allowed.Text()))
		}
		if len(values) > 0 {
			m.text(6, "Values: "+strings.Join(values, ", "))
		}
		if p.Deprecated != "" {
			m.text(6, "Deprecated: "+p.Deprecated)
		}
	}
}

func (m *manual) spell(t *Type) string {
	switch {
	case t.Elem != nil:
		return t.Kind.String() + " of " + m.spell(t.Elem)
	case t.Object == nil:
		return t.Kind.String()
	case !slices.Contains(m.nested, t.Object):
		m.nested = append(m.nested, t.Object)
	}
	return t.Object.Identifier
}

// deepestExample ends an example of types that require each other many times over.
const deepestExample = 4

// example writes the required properties under a key or a dash, which it leaves out at the top if there are none.
func (m *manual) example(indent int, lead string, properties []*Property, depth int) {
	required := slices.DeleteFunc(slices.Clone(properties), func(p *Property) bool { return !p.Required || depth > deepestExample })
	if len(required) > 0 {
		m.line(indent, "%s", lead)
	} else if depth > 0 {
		m.line(indent, "%s {}", lead)
	}
	for _, p := range required {
		switch t, name := p.Type, yamlText(p.Name); {
		case t.Object != nil:
			m.example(indent+2, name+":", t.Object.Properties, depth+1)
		case t.Elem != nil && t.Elem.Object != nil && t.Kind != schema.Map:
			m.line(indent+2, "%s:", name)
			m.example(indent+4, "-", t.Elem.Object.Properties, depth+1)
		default:
			m.line(indent+2, "%s: %s", name, placeholder(t))
		}
	}
}

func placeholder(t *Type) string {
	if len(t.Enum) > 0 && t.Kind == schema.String {
		return strconv.Quote(t.Enum[0].Text())
	}
	return cmp.Or(map[schema.Kind]string{
		schema.Bool: "true", schema.Number: "1", schema.Integer: "1", schema.List: "[]", schema.Set: "[]", schema.Map: "{}",
		schema.Asset: "{fn::fileAsset: ./file}", schema.Archive: "{fn::fileArchive: ./folder}",
	}[t.Kind], "TEXT")
}
