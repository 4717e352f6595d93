package diff

import (
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// AsRecorded gives what was read of an object in the form to compare with its record. It takes
// an empty property for an unset one, since many providers read the one back as the other.
// An entry of a map, such as a tag with no value, is there even if it is empty.
func AsRecorded(recorded, actual value.Value, shape *schema.Type) value.Value {
	if recorded.Equal(actual) {
		return actual
	}
	if Equal(withoutEmpties(recorded, shape), withoutEmpties(actual, shape), shape) {
		return recorded
	}
	return keepEmpties(recorded, actual, shape)
}

// withoutEmpties drops, at any depth, the properties that are as good as unset.
func withoutEmpties(v value.Value, shape *schema.Type) value.Value {
	switch v.Kind() {
	case value.KindList:
		items := make([]value.Value, v.Len())
		for i, item := range v.Items() {
			items[i] = withoutEmpties(item, shapeAt(shape, value.Step{Kind: value.StepWildcard}))
		}
		return value.List(items...).MarkedLike(v)
	case value.KindMap:
		var fields []value.Field
		for _, field := range v.Fields() {
			if field.Value = withoutEmpties(field.Value, shapeAt(shape, value.Step{Key: field.Key})); !isUnset(field.Value, shape) {
				fields = append(fields, field)
			}
		}
		return value.Map(fields...).MarkedLike(v)
	}
	return v
}

func shapeAt(shape *schema.Type, step value.Step) *schema.Type {
	_, inner, _ := shape.Canonical(value.Path{step})
	return inner
}

// isUnset judges a field of something that has the shape within.
func isUnset(v value.Value, within *schema.Type) bool {
	switch {
	case within != nil && within.Kind == schema.Map:
	case v.Kind() == value.KindString:
		return v.Text() == ""
	case v.Kind() == value.KindList, v.Kind() == value.KindMap:
		return v.Len() == 0
	}
	return v.IsNull()
}

// keepEmpties gives actual with each property spelt as it is recorded where both are as good as
// unset, so that those do not show beside a real change.
func keepEmpties(recorded, actual value.Value, shape *schema.Type) value.Value {
	switch {
	case recorded.Kind() == value.KindList && actual.Kind() == value.KindList && recorded.Len() == actual.Len():
		items := make([]value.Value, actual.Len())
		for i, item := range actual.Items() {
			items[i] = keepEmpties(recorded.Items()[i], item, shapeAt(shape, value.Step{Kind: value.StepWildcard}))
		}
		return value.List(items...).MarkedLike(actual)
	case recorded.Kind() != value.KindMap || actual.Kind() != value.KindMap:
		return actual
	}
	unset := func(key string, v value.Value) bool {
		return isUnset(withoutEmpties(v, shapeAt(shape, value.Step{Key: key})), shape)
	}
	var fields []value.Field
	for _, field := range actual.Fields() {
		if was := recorded.Get(field.Key); unset(field.Key, was) && unset(field.Key, field.Value) {
			field.Value = was
		} else {
			field.Value = keepEmpties(was, field.Value, shapeAt(shape, value.Step{Key: field.Key}))
		}
		fields = append(fields, field)
	}
	for _, field := range recorded.Fields() {
		if _, kept := actual.Lookup(field.Key); !kept && unset(field.Key, field.Value) {
			fields = append(fields, field)
		}
	}
	return value.Map(fields...).MarkedLike(actual)
}
