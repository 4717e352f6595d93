package openapi

import (
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// This file converts values between a program's names and the API's.

// fieldNamed finds an Object's field by its name in programs. Other shapes have none.
func fieldNamed(shape *api.Shape, name string) *api.Field {
	if shape == nil || shape.Kind != schema.Object {
		return nil
	}
	if at := slices.IndexFunc(shape.Fields, func(f *api.Field) bool { return f.Name == name }); at >= 0 {
		return shape.Fields[at]
	}
	return nil
}

// inside is the shape of a list's items, or of what a map has under a program's key.
func inside(shape *api.Shape, name string) *api.Shape {
	if field := fieldNamed(shape, name); field != nil {
		return field.Shape
	} else if shape != nil {
		return shape.Elem
	}
	return nil
}

func isObject(shape *api.Shape, v value.Value) bool {
	return shape != nil && shape.Kind == schema.Object && v.Kind() == value.KindMap
}

// toWire gives a program's value the API's names.
func toWire(shape *api.Shape, v value.Value) value.Value {
	if !isObject(shape, v) {
		return v.WithChildren(func(child value.Value) value.Value { return toWire(inside(shape, ""), child) })
	}
	fields := slices.Clone(v.Fields())
	for i, given := range fields {
		if field := fieldNamed(shape, given.Key); field != nil {
			fields[i] = value.Field{Key: field.Wire, Value: toWire(field.Shape, given.Value)}
		}
	}
	return value.Map(fields...)
}

// fromWire gives the API's value a program's names and its secret marks. It drops nulls and the
// fields that the specification lacks, and sorts sets.
func fromWire(shape *api.Shape, v value.Value) value.Value {
	if shape == nil {
		return v
	}
	if !isObject(shape, v) {
		if v = v.WithChildren(func(child value.Value) value.Value { return fromWire(shape.Elem, child) }); shape.Kind == schema.Set && v.Kind() == value.KindList {
			return sorted(v)
		}
		return v
	}
	var fields []value.Field
	for _, field := range shape.Fields {
		if found := v.Get(field.Wire); !found.IsNull() {
			fields = append(fields, value.Field{Key: field.Name, Value: fromWire(field.Shape, found).SecretIf(field.Secret || field.WriteOnly)})
		}
	}
	return value.Map(fields...)
}

func sorted(set value.Value) value.Value {
	type keyed struct {
		text string
		item value.Value
	}
	all := make([]keyed, set.Len())
	for i, item := range set.Items() {
		all[i] = keyed{item.Revealed().String(), item}
	}
	slices.SortStableFunc(all, func(a, b keyed) int { return strings.Compare(a.text, b.text) })
	items := make([]value.Value, len(all))
	for i, each := range all {
		items[i] = each.item
	}
	return value.List(items...).MarkedLike(set)
}

// writable is the part of the API's value, as read describes it, that can be sent back in a shape.
func writable(shape, read *api.Shape, v value.Value) value.Value {
	if shape == nil {
		shape = read
	}
	if !isObject(shape, v) {
		return v.WithChildren(func(child value.Value) value.Value { return writable(inside(shape, ""), inside(read, ""), child) })
	}
	var fields []value.Field
	for _, found := range v.Fields() {
		switch field := shape.Field(found.Key); {
		case found.Value.IsNull() && (field == nil || !field.Required):
		case field == nil:
			if read.Field(found.Key) == nil { // a newer server may have more, and a PUT would clear it
				fields = append(fields, found)
			}
		case !field.ReadOnly && !field.WriteOnly && (!field.Secret || !isRedacted(found.Value)):
			fields = append(fields, value.Field{Key: found.Key, Value: writable(field.Shape, read.At([]string{found.Key}), found.Value)})
		}
	}
	return value.Map(fields...)
}

// isRedacted recognises what servers return in place of a secret.
func isRedacted(v value.Value) bool {
	text := strings.ToLower(strings.Trim(v.Text(), "*•x<>[]_ "))
	return v.Kind() == value.KindString && (text == "" || text == "redacted" || text == "hidden")
}

func valueAt(v value.Value, path []string) value.Value {
	found, _ := v.At(value.KeyPath(path...))
	return found
}

func startsWith(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

// withAt sets what lies at a path. An empty one is the whole.
func withAt(v value.Value, path []string, entry value.Value) value.Value {
	if len(path) == 0 {
		return entry
	}
	return v.With(path[0], withAt(v.Get(path[0]), path[1:], entry))
}

func withoutAt(v value.Value, path []string) value.Value {
	if len(path) == 0 {
		return value.Map()
	}
	switch inner, found := v.Lookup(path[0]); {
	case !found:
		return v
	case len(path) == 1:
		return v.Without(path[0])
	default:
		return v.With(path[0], withoutAt(inner, path[1:]))
	}
}
