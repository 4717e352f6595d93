package diff

import (
	"slices"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// AsRecorded gives what was read of an object in the form to compare with its record. It takes
// empty for unset, since many providers read the one back as the other.
func AsRecorded(recorded, actual value.Value, shape *schema.Type) value.Value {
	if recorded.Equal(actual) {
		return actual
	}
	if Equal(withoutEmpties(recorded), withoutEmpties(actual), shape) {
		return recorded
	}
	return keepEmpties(recorded, actual)
}

// withoutEmpties drops, at any depth, the entries that are null or an empty string, list or map.
func withoutEmpties(v value.Value) value.Value {
	return v.Transform(func(node value.Value) value.Value {
		if node.Kind() != value.KindMap {
			return node
		}
		return value.Map(slices.DeleteFunc(slices.Clone(node.Fields()), func(f value.Field) bool { return isEmpty(f.Value) })...).MarkedLike(node)
	})
}

func isEmpty(v value.Value) bool {
	switch v.Kind() {
	case value.KindString:
		return v.Text() == ""
	case value.KindList, value.KindMap:
		return v.Len() == 0
	}
	return v.IsNull()
}

// keepEmpties gives actual with each entry spelt as it is recorded where both are empty, so
// that those do not show beside a real change.
func keepEmpties(recorded, actual value.Value) value.Value {
	switch {
	case recorded.Kind() == value.KindList && actual.Kind() == value.KindList && recorded.Len() == actual.Len():
		items := make([]value.Value, actual.Len())
		for i, item := range actual.Items() {
			items[i] = keepEmpties(recorded.Items()[i], item)
		}
		return value.List(items...).MarkedLike(actual)
	case recorded.Kind() != value.KindMap || actual.Kind() != value.KindMap:
		return actual
	}
	var fields []value.Field
	for _, field := range actual.Fields() {
		if was := recorded.Get(field.Key); isEmpty(withoutEmpties(was)) && isEmpty(withoutEmpties(field.Value)) {
			field.Value = was
		} else {
			field.Value = keepEmpties(was, field.Value)
		}
		fields = append(fields, field)
	}
	for _, field := range recorded.Fields() {
		if _, kept := actual.Lookup(field.Key); !kept && isEmpty(withoutEmpties(field.Value)) {
			fields = append(fields, field)
		}
	}
	return value.Map(fields...).MarkedLike(actual)
}
