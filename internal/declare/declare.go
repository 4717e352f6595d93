// Package declare prints resources as the declarations of a YAML program, for people to read
// and keep. It does no I/O.
//
// Marks decide how a value is written. A value that is an exact copy of an output (see CopyOf)
// becomes ${name.output}, a value.Reference becomes ${name}, and a secret becomes a reference to
// config. All else is literal, whatever it holds.
package declare

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Program is a whole program, or what is to be added to one.
type Program struct {
	Resources []Resource
	// Outputs is a map, or null.
	Outputs value.Value
	// Taken lists further names that the config values made for secrets must not have.
	Taken []string
}

// Resource is one declaration.
type Resource struct {
	// Name is its key, by which others refer to it. It is the name in its URN.
	Name, Type string
	// Comment goes on the lines above it.
	Comment string
	// Properties and Options are maps, or null.
	Properties, Options value.Value
}

// Printed is a program as text.
type Printed struct {
	// YAML has those of the top-level keys config, resources and outputs that are not empty.
	YAML string
	// Secrets are the config values that YAML declares and reads, for the caller to set.
	Secrets []value.Field
}

// CopyOf marks v as an exact copy of a resource's output.
func CopyOf(v value.Value, resource urn.URN, output value.Path) value.Value {
	return v.WithoutOrigins().From(value.Origin{Resource: resource, Output: output.String()})
}

// To stands for a resource itself, in an option such as dependsOn.
func To(resource urn.URN) value.Value { return value.Reference(value.Ref{URN: resource}) }

// Names hands out names that a program can declare, each once.
type Names map[string]bool

// Claim returns wanted with all but letters, digits, - and _ made hyphens, and numbered if it is taken.
func (n Names) Claim(wanted string) string {
	words := strings.FieldsFunc(wanted, func(r rune) bool { return !isWordy(r) && r != '-' })
	base := cmp.Or(strings.Join(words, "-"), "unnamed")
	name := base
	for i := 2; n[name] || name == "pulumi" || name == "each"; i++ {
		name = base + "-" + strconv.Itoa(i)
	}
	n[name] = true
	return name
}

// printer writes one program.
type printer struct {
	out     strings.Builder
	names   Names
	secrets []value.Field
	// secretNames finds a secret that is used again, by its JSON.
	secretNames map[string]string
	// variables are the lines of that section.
	variables []string
	err       error
}

// Print writes a program. Resources keep their order, and keys are sorted. It fails on what a
// program cannot spell: an unknown, an asset, or text that is not UTF-8.
func Print(program Program) (Printed, error) {
	p := &printer{names: Names{}, secretNames: map[string]string{}}
	for _, name := range program.Taken {
		p.names[name] = true
	}
	for _, resource := range program.Resources {
		p.names[resource.Name] = true
	}
	var sections []string
	section := func() {
		sections = append(sections, p.out.String())
		p.out.Reset()
	}
	for i, resource := range program.Resources {
		if i == 0 {
			p.out.WriteString("resources:")
		}
		p.resource(resource)
	}
	if section(); program.Outputs.Len() > 0 {
		p.out.WriteString("outputs:\n")
		for _, output := range program.Outputs.Fields() {
			p.entry("  "+scalar(output.Key)+":", output.Value, "  ", value.KeyPath("output", output.Key))
		}
	}
	section()
	if len(p.variables) > 0 {
		sections = slices.Insert(sections, 0, "variables:\n"+strings.Join(p.variables, ""))
	}
	p.config()
	sections = slices.DeleteFunc(append([]string{p.out.String()}, sections...), func(text string) bool { return text == "" })
	return Printed{YAML: strings.Join(sections, "\n"), Secrets: p.secrets}, p.err
}

func (p *printer) resource(resource Resource) {
	p.out.WriteString("\n")
	for line := range strings.Lines(resource.Comment) {
		p.out.WriteString("  # " + printable(strings.TrimSuffix(line, "\n")) + "\n")
	}
	fmt.Fprintf(&p.out, "  %s:\n    type: %s\n", scalar(resource.Name), scalar(resource.Type))
	for _, part := range []value.Field{{Key: "properties", Value: resource.Properties}, {Key: "options", Value: resource.Options}} {
		if part.Value.Len() > 0 {
			p.entry("    "+part.Key+":", part.Value, "    ", value.KeyPath(resource.Name))
		}
	}
}

func (p *printer) config() {
	for i, secret := range p.secrets {
		if i == 0 {
			p.out.WriteString("config:\n")
		}
		kind := map[value.Kind]string{value.KindBool: "boolean", value.KindNumber: "number", value.KindList: "array", value.KindMap: "object"}[secret.Value.Kind()]
		fmt.Fprintf(&p.out, "  %s: {type: %s, secret: true}\n", scalar(secret.Key), cmp.Or(kind, "string"))
	}
}

// secretName names the config value that holds v, after the place where it is first used.
func (p *printer) secretName(v value.Value, at value.Path) string {
	v = v.Revealed().WithoutOrigins()
	for node := range v.Nodes() {
		p.check(node, at)
	}
	name, known := p.secretNames[v.String()]
	// Two short secrets may be equal by chance.
	if !known || len(v.String()) < 10 {
		name = p.names.Claim(at.String())
		p.secretNames[v.String()], p.secrets = name, append(p.secrets, value.Field{Key: name, Value: v.Secret()})
	}
	return name
}

func (p *printer) fail(at value.Path, what string) {
	p.err = errors.Join(p.err, fmt.Errorf("%s is %s, which a YAML program cannot spell", at, what))
}
