package spec

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// stage is how far a draft has been united with its variants.
type stage uint8

const (
	apart stage = iota
	uniting
	united
)

// unite gives a draft its alternatives, and the kind, fields and items that take the values of them all.
func (s *shapes) unite(d *draft, depth int) {
	if d.stage != apart || len(d.unions) == 0 {
		return
	}
	d.stage = uniting
	defer func() { d.stage = united }()
	if depth > maxDepth {
		d.problem = fmt.Errorf("the alternatives of %q are nested deeper than the limit of %d levels", d.Name, maxDepth)
		return
	}
	var all []*draft
	for _, u := range d.unions {
		// An alternative that is the union itself adds nothing, and would never end.
		seen := map[*draft]bool{}
		u.variants = slices.DeleteFunc(u.variants, func(variant *draft) bool {
			repeated := seen[variant]
			seen[variant] = true
			return repeated || variant.stage == uniting
		})
		for _, variant := range u.variants {
			s.unite(variant, depth+1)
		}
		all = append(all, u.variants...)
		if alternatives := s.alternatives(d, u); u.exclusive && d.OneOf == nil {
			d.OneOf = alternatives
		} else if d.AnyOf == nil {
			d.AnyOf = alternatives
		}
	}
	if len(all) == 0 || s.spend(len(all)) != nil {
		return
	}
	d.uniteKinds(all)
	switch d.Kind {
	case schema.Object:
		s.uniteFields(d, all)
	case schema.List, schema.Set, schema.Map:
		if d.Elem == nil && !d.open && !slices.ContainsFunc(all, func(variant *draft) bool { return variant.Elem == nil }) {
			var elems []*api.Shape
			for _, variant := range all {
				elems = append(elems, variant.Elem)
			}
			d.Elem = s.either(d, elems)
		}
	default:
		d.uniteEnums(all)
	}
}

func (s *shapes) alternatives(d *draft, u *union) (alternatives []*api.Shape) {
	for _, variant := range u.variants {
		if u.discriminator == "" {
			alternatives = append(alternatives, variant.Shape)
			continue
		}
		tags := u.tagsOf(variant)
		if len(variant.unions) > 0 && variant.unions[0].discriminator == u.discriminator {
			alternatives = slices.Concat(alternatives, variant.OneOf, variant.AnyOf) // these have their tags
		} else {
			alternatives = append(alternatives, tagged(variant.Shape, u.discriminator, tags, false))
		}
		_ = s.spend(len(variant.Fields)/8 + len(variant.AnyOf) + len(variant.OneOf)) // unite looks next
	}
	if u.subtypes {
		// Other subtypes may be defined in documents that nothing here refers to.
		alternatives = append(alternatives, tagged(d.Shape, u.discriminator, u.tagsOf(d), true))
	}
	return alternatives
}

// tagged is a copy of an object whose discriminator has one of some values.
func tagged(shape *api.Shape, discriminator string, tags []string, open bool) *api.Shape {
	copied := *shape
	if len(tags) == 0 {
		return &copied
	}
	tag := &api.Field{Wire: discriminator, Name: api.CamelCase(discriminator), Required: true}
	tag.Shape = &api.Shape{Kind: schema.String, Enum: value.Strings(tags).Items(), OpenEnum: open}
	if declared := shape.Field(discriminator); declared != nil {
		tag.Name, tag.ReadOnly, tag.Required = declared.Name, declared.ReadOnly, declared.Required
		if declared.Shape != nil && declared.Shape.Kind != schema.Any {
			tag.Shape.Kind = declared.Shape.Kind
		}
	}
	copied.Fields = append(slices.DeleteFunc(slices.Clone(shape.Fields), func(f *api.Field) bool { return f.Wire == discriminator }), tag)
	return &copied
}

func (d *draft) uniteKinds(variants []*draft) {
	var kinds []schema.Kind
	for _, variant := range variants {
		d.Nullable = d.Nullable || variant.Nullable
		// One that only requires fields goes with any object.
		if onlyRequires := variant.Kind == schema.Map && !variant.open && len(variant.Fields) > 0; !onlyRequires {
			kinds = append(kinds, variant.Kind)
		}
	}
	switch common := commonKind(kinds); {
	case len(kinds) == 0 && !d.typed:
		d.Kind = schema.Map
	case !d.typed && (d.Kind == schema.Any || common == schema.Object), d.Kind == schema.Map && !d.open && common == schema.Object:
		d.Kind = common
	}
}

func (d *draft) uniteEnums(variants []*draft) {
	if len(d.Enum) > 0 || d.Kind == schema.Any {
		return
	}
	seen := map[string]bool{}
	for _, variant := range variants {
		d.OpenEnum = d.OpenEnum || variant.OpenEnum || len(variant.Enum) == 0
		for _, v := range variant.Enum {
			if !seen[v.Text()] {
				seen[v.Text()], d.Enum = true, append(d.Enum, v)
			}
		}
	}
	d.OpenEnum = d.OpenEnum && len(d.Enum) > 0
}

// uniteFields adds the fields of variants as optional ones.
func (s *shapes) uniteFields(d *draft, variants []*draft) {
	type merged struct {
		*api.Field
		own    bool
		shapes []*api.Shape
	}
	var all []*merged
	byWire := map[string]*merged{}
	for i, from := range append([]*draft{d}, variants...) {
		if s.spend(len(from.Fields)) != nil {
			return
		}
		for _, field := range from.Fields {
			u := byWire[field.Wire]
			switch {
			case u == nil:
				u = &merged{Field: new(*field), own: i == 0 && field.Shape != nil}
				u.Required = u.Required && i == 0
				all, byWire[field.Wire] = append(all, u), u
			case field.Shape == nil: // it is only required there
			case len(u.shapes) == 0:
				required := u.Required
				*u.Field = *field
				u.Required = required && !field.ReadOnly
			default:
				u.Secret, u.WriteOnly = u.Secret || field.Secret, u.WriteOnly || field.WriteOnly
				if !u.own {
					u.ReadOnly, u.UpdateOnly = u.ReadOnly && field.ReadOnly, u.UpdateOnly && field.UpdateOnly
					if field.Immutable == "" {
						u.Immutable = ""
					}
				}
			}
			if field.Shape != nil {
				u.shapes = append(u.shapes, field.Shape)
			}
		}
	}
	for _, u := range d.unions {
		if u.discriminator != "" && byWire[u.discriminator] == nil {
			byWire[u.discriminator] = &merged{Field: &api.Field{Wire: u.discriminator, Shape: &api.Shape{Kind: schema.String}}}
			all = append(all, byWire[u.discriminator])
		}
	}
	d.Fields = make([]*api.Field, len(all))
	for i, u := range all {
		// A variant can only narrow a scalar, but it can add to an object.
		if d.Fields[i] = u.Field; len(u.shapes) > 0 && (!u.own || !isScalar(u.Shape.Kind)) {
			u.Shape = s.either(d, u.shapes)
		}
	}
	nameFields(d.Fields)
}

func isScalar(kind schema.Kind) bool {
	return kind == schema.String || kind == schema.Number || kind == schema.Integer || kind == schema.Bool
}

// either is a shape that takes the values of several. It is united later, from the queue.
func (s *shapes) either(user *draft, shapes []*api.Shape) *api.Shape {
	var members []*draft
	for _, shape := range shapes {
		if d := s.byShape[shape]; d == nil { // an undeclared discriminator's
			return shape
		} else if d.members != nil {
			members = append(members, d.members...)
		} else {
			members = append(members, d)
		}
	}
	_ = s.spend(len(members)) // complete looks next
	slices.SortFunc(members, func(a, b *draft) int { return cmp.Compare(a.id, b.id) })
	if members = slices.Compact(members); len(members) == 1 {
		return members[0].Shape
	}
	var key []byte
	for _, member := range members {
		key = binary.AppendUvarint(key, uint64(member.id))
	}
	d := s.byMembers[string(key)]
	if d == nil {
		d = s.newDraft()
		d.members, d.unions, s.byMembers[string(key)] = members, []*union{{variants: slices.Clone(members)}}, d
		for _, member := range members {
			member.usedBy(d)
		}
	}
	return d.usedBy(user).Shape
}
