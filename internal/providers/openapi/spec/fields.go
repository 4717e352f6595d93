package spec

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// fillObject reads the fields of a draft that may be an object, and decides whether it is a Map.
func (s *shapes) fillObject(d *draft) {
	declared := s.addFields(d)
	extra := d.facets.first("additionalProperties")
	closed := extra != nil && extra.raw.Kind == yamldoc.Bool && !extra.raw.Value().Bool()
	patterned := d.facets.first("patternProperties") != nil
	if d.typed && d.Kind == schema.Any || !d.typed && len(d.Fields) == 0 && extra == nil && !patterned {
		return
	}
	d.Kind, d.typed = schema.Map, d.typed || declared || extra != nil || patterned
	// A Map has nowhere to say that an entry is secret or is never sent.
	plain := !slices.ContainsFunc(d.Fields, func(f *api.Field) bool { return f.ReadOnly || f.WriteOnly || f.Secret || f.Immutable != "" })
	switch described := patterned || extra.isMap() && len(extra.raw.Fields) > 0; {
	case declared && described && plain:
		d.open = true
	case declared, closed && !patterned:
		d.Kind = schema.Object
	case extra.isMap() && !patterned:
		d.Elem, d.open = s.partOf(d, extra).Shape, true
	default:
		d.open = extra != nil || patterned
	}
}

// addFields reports whether any field is declared, and not just required.
func (s *shapes) addFields(d *draft) bool {
	var wires []string
	schemas := map[string][]*node{}
	for _, n := range slices.Backward(d.facets) {
		properties := n.get("properties")
		if properties != nil && !properties.isMap() {
			d.problem = cmp.Or(d.problem, properties.errorf("expected a map, found a %s", properties.raw.Kind))
		}
		for wire, property := range properties.entries() {
			if schemas[wire] == nil {
				wires = append(wires, wire)
			}
			schemas[wire] = slices.Insert(schemas[wire], 0, property)
		}
	}
	fields := map[string]*api.Field{}
	for _, wire := range wires {
		g, err := s.gather(schemas[wire]...)
		fields[wire] = fieldOf(wire, g.facets)
		fields[wire].Shape = s.draftOf(g, err).usedBy(d).Shape
		d.Fields = append(d.Fields, fields[wire])
	}
	for _, n := range d.facets {
		for _, wire := range n.texts("required") {
			if fields[wire] == nil {
				fields[wire] = &api.Field{Wire: wire}
				d.Fields = append(d.Fields, fields[wire])
			}
			fields[wire].Required = !fields[wire].ReadOnly
		}
	}
	nameFields(d.Fields)
	return len(wires) > 0
}

func fieldOf(wire string, f facets) *api.Field {
	field := &api.Field{
		Wire: wire, Description: f.text("description"), Flatten: f.flag("x-ms-client-flatten"),
		ReadOnly: f.flag("readOnly"), WriteOnly: f.flag("writeOnly"), Secret: f.flag("x-ms-secret") || f.text("format") == "password",
	}
	if f.flag("deprecated") {
		field.Deprecated = "the specification says so"
	}
	if mutability := f.first("x-ms-mutability"); mutability != nil {
		applyMutability(field, mutability.parent.texts(mutability.key))
	}
	if len(f) > 0 && f[0].doc.discovery {
		applyBehaviour(field, f[0])
	}
	field.Required = field.Required && !field.ReadOnly
	return field
}

// nameFields gives each field a name that is no other's name, in programs or in JSON.
func nameFields(fields []*api.Field) {
	taken := make(map[string]bool, len(fields))
	for _, field := range fields {
		taken[field.Wire] = true
	}
	repeats := map[string]int{}
	for _, field := range fields {
		name := api.CamelCase(field.Wire)
		for field.Name = name; field.Name != field.Wire && taken[field.Name]; {
			repeats[name]++
			field.Name = name + strconv.Itoa(repeats[name]+1)
		}
		taken[field.Name] = true
	}
}

// markHiddenSecrets makes a field secret if it holds a secret that no field of an Object marks: an
// item of a list, or part of a union of several kinds.
func (s *shapes) markHiddenSecrets() {
	holders := s.spread(func(d *draft) bool {
		return d.Format == "password" || slices.ContainsFunc(d.Fields, func(f *api.Field) bool { return f.Secret || f.WriteOnly })
	})
	for _, d := range s.drafts {
		for _, field := range d.Fields {
			inner := field.Shape
			for depth := 0; inner != nil && inner.Elem != nil && depth < maxDepth; depth++ {
				inner = inner.Elem
			}
			field.Secret = field.Secret || holders[s.byShape[inner]] != nil && inner.Kind != schema.Object
		}
	}
}
