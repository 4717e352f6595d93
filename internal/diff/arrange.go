package diff

import (
	"slices"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// Arrange returns v with the elements of each set in the order of their counterparts in like,
// for whatever compares by position. Nothing is added, dropped or edited.
func Arrange(v, like value.Value, shape *schema.Type) value.Value {
	switch {
	case shape == nil || v.Kind() != like.Kind() || v.Equal(like):
		return v
	case v.Kind() == value.KindMap:
		fields := slices.Clone(v.Fields())
		for i, field := range fields {
			fields[i].Value = Arrange(field.Value, like.Get(field.Key), entryShape(shape, field.Key))
		}
		return value.Map(fields...).MarkedLike(v)
	case v.Kind() != value.KindList:
		return v
	case shape.Kind == schema.Set:
		return arrangeSet(v, like, shape)
	}
	items := slices.Clone(v.Items())
	for i := range min(len(items), like.Len()) {
		items[i] = Arrange(items[i], like.Items()[i], elementShape(shape))
	}
	return value.List(items...).MarkedLike(v)
}

// arrangeSet puts the elements that have no counterpart into the gaps, and the rest of them last.
func arrangeSet(v, like value.Value, shape *schema.Type) value.Value {
	var b builder
	own, model := b.build(v.Revealed(), shape).parts, b.build(like.Revealed(), shape).parts
	from := pair(own, model, matchEqual(ids(own), ids(model)))
	paired := make([]bool, len(own))
	for _, i := range from {
		if i >= 0 {
			paired[i] = true
		}
	}
	var items, spare []value.Value
	for i, item := range v.Items() {
		if !paired[i] {
			spare = append(spare, item)
		}
	}
	for j, i := range from {
		if i >= 0 {
			items = append(items, Arrange(v.Items()[i], like.Items()[j], shape.Elem))
		} else if len(spare) > 0 {
			items, spare = append(items, spare[0]), spare[1:]
		}
	}
	return value.List(append(items, spare...)...).MarkedLike(v)
}
