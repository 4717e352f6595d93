package spec

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

var kindsByType = map[string]schema.Kind{
	"any": schema.Any, "boolean": schema.Bool, "number": schema.Number, "integer": schema.Integer,
	"string": schema.String, "array": schema.List, "object": schema.Map,
}

// fill reads the keywords of a draft's facets.
func (s *shapes) fill(d *draft) {
	if d.problem != nil {
		return
	}
	d.problem = d.readType()
	switch d.Kind {
	case schema.List:
		s.fillList(d)
	case schema.Map, schema.Any:
		s.fillObject(d)
	}
	d.Format, d.Pattern = d.facets.text("format"), d.facets.text("pattern")
	if stated := d.facets.first("default"); stated != nil {
		d.Default = asKind(d.Kind, stated.raw)
	}
	for _, n := range d.facets {
		d.Nullable = d.Nullable || n.flag("nullable") || n.flag("x-nullable")
		d.readEnum(n)
		d.readBounds(n)
		d.problem = cmp.Or(d.problem, s.spend(len(d.Enum)/8))
		s.addUnions(d, n)
	}
	if !d.typed && len(d.Enum) > 0 {
		d.Kind, d.typed = kindOfValues(d.Enum), true
	}
}

func (d *draft) readType() error {
	stated := d.facets.first("type")
	if stated == nil {
		if d.facets.first("items") != nil {
			d.Kind, d.typed = schema.List, true
		}
		return nil
	}
	types := stated.items()
	if stated.raw.Kind != yamldoc.List {
		types = []*node{stated}
	}
	var kinds []schema.Kind
	for _, each := range types {
		switch kind, known := kindsByType[each.raw.Text]; {
		case known:
			kinds = append(kinds, kind)
		case each.raw.Text == "null":
			d.Nullable = true
		default:
			return stated.errorf("the type %q is not one of JSON's", each.raw.Text)
		}
	}
	d.Kind, d.typed = commonKind(kinds), true
	return nil
}

// commonKind is the narrowest kind that takes the values of all.
func commonKind(kinds []schema.Kind) schema.Kind {
	if len(kinds) == 0 {
		return schema.Any
	}
	wider := map[schema.Kind]schema.Kind{schema.Integer: schema.Number, schema.Set: schema.List, schema.Object: schema.Map}
	common := kinds[0]
	for _, kind := range kinds {
		if kind != common {
			if common = cmp.Or(wider[common], common); cmp.Or(wider[kind], kind) != common {
				return schema.Any
			}
		}
	}
	return common
}

func kindOfValues(values []value.Value) schema.Kind {
	kinds := make([]schema.Kind, len(values))
	for i, v := range values {
		switch v.Kind() {
		case value.KindString:
			kinds[i] = schema.String
		case value.KindBool:
			kinds[i] = schema.Bool
		case value.KindNumber:
			kinds[i] = schema.Number
		}
	}
	return commonKind(kinds)
}

func (s *shapes) fillList(d *draft) {
	var items []*node
	for _, n := range d.facets {
		// The items of a tuple differ by position, and so are left open.
		if each := n.get("items"); each != nil && each.raw.Kind != yamldoc.List && !n.has("prefixItems") {
			items = append(items, each)
		}
		if n.flag("uniqueItems") || n.doc.discovery && behaviourOf(n.text("description")).unordered {
			d.Kind = schema.Set
		}
	}
	if len(items) > 0 {
		d.Elem = s.partOf(d, items...).Shape
	}
}

// asKind reads a default or a member of an enum, which are often written as another kind than their schema's.
func asKind(kind schema.Kind, raw *yamldoc.Node) value.Value {
	if !raw.IsScalar() {
		return raw.Value()
	} else if kind == schema.String {
		return value.String(raw.Text)
	}
	converted, _ := schema.Conform(&schema.Type{Kind: kind}, raw.Value())
	return converted
}

func (d *draft) readEnum(n *node) {
	var listed []*yamldoc.Node
	open := n.get("x-ms-enum").flag("modelAsString")
	switch {
	case n.has("const"):
		listed = []*yamldoc.Node{n.lookup("const")}
	case n.has("enum"):
		listed = n.lookup("enum").Items
	case n.has("x-extensible-enum"):
		listed, open = n.lookup("x-extensible-enum").Items, true
	}
	var values []value.Value
	for _, raw := range listed {
		if raw.IsNull() {
			d.Nullable = true
		} else {
			values = append(values, asKind(d.Kind, raw))
		}
	}
	switch {
	case len(values) == 0:
	case len(d.Enum) == 0:
		d.Enum, d.OpenEnum = values, open
	case !open:
		allowed := map[string]bool{}
		for _, v := range values {
			allowed[v.String()] = true
		}
		// Enums that share nothing are an attempt to override, and the more specific one stands.
		if both := slices.DeleteFunc(slices.Clone(d.Enum), func(v value.Value) bool { return !allowed[v.String()] }); len(both) > 0 {
			d.Enum = both
		}
	}
}

func (d *draft) readBounds(n *node) {
	// The exclusive keywords are flags up to OpenAPI 3.0, and numbers after it.
	tighten(&d.Minimum, &d.ExclusiveMinimum, n.number("minimum"), n.flag("exclusiveMinimum"), +1)
	tighten(&d.Minimum, &d.ExclusiveMinimum, n.number("exclusiveMinimum"), true, +1)
	tighten(&d.Maximum, &d.ExclusiveMaximum, n.number("maximum"), n.flag("exclusiveMaximum"), -1)
	tighten(&d.Maximum, &d.ExclusiveMaximum, n.number("exclusiveMaximum"), true, -1)
	if d.MultipleOf.IsNull() {
		d.MultipleOf = n.number("multipleOf")
	}
	least, most := lengthKeywords(d.Shape)
	if length, ok := n.number(least).Int64(); ok {
		d.MinLength = max(d.MinLength, int(length))
	}
	if length, ok := n.number(most).Int64(); ok && length >= 0 && (d.MaxLength == nil || int(length) < *d.MaxLength) {
		d.MaxLength = new(int(length))
	}
}

func lengthKeywords(shape *api.Shape) (least, most string) {
	switch shape.Kind {
	case schema.List, schema.Set:
		return "minItems", "maxItems"
	case schema.Map, schema.Object:
		return "minProperties", "maxProperties"
	default:
		return "minLength", "maxLength"
	}
}

// tighten moves a bound to another, if that lies further in the direction of a sign.
func tighten(bound *value.Value, exclusive *bool, other value.Value, otherExclusive bool, sign int) {
	if other.IsNull() {
		return
	}
	order := sign
	if !bound.IsNull() {
		a, _ := new(big.Rat).SetString(other.Text())
		b, _ := new(big.Rat).SetString(bound.Text())
		order = a.Cmp(b)
	}
	if order == sign || order == 0 && otherExclusive {
		*bound, *exclusive = other, otherExclusive
	}
}
