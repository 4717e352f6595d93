package terraform

import (
	"slices"

	"github.com/corbel-iac/corbel/internal/value"
)

// toRaw turns a value in Corbel's names, with any marks, into a raw value.
func (t *typ) toRaw(v value.Value) (value.Value, problems) { return t.fit(t.respelled(v)) }

// respelled is lenient, since it also reads the outputs that other implementations recorded.
func (t *typ) respelled(v value.Value) value.Value {
	switch {
	case absent(v):
		return v
	case t.kind == kindDynamic:
		return boxUntyped(v.Transform(func(node value.Value) value.Value {
			if node.Kind() == value.KindRef && !node.Ref().ID.IsNull() {
				return node.Ref().ID
			}
			return node
		}))
	case t.kind == kindList || t.kind == kindSet:
		if v.Kind() == value.KindMap && t.elem.kind == kindObject {
			v = value.List(v)
		}
		if v.Kind() != value.KindList {
			return v
		}
	case t.kind == kindTuple:
		if len(v.Items()) != len(t.items) || v.Kind() != value.KindList {
			return v
		}
	case v.Kind() != value.KindMap:
		return v
	}
	return t.rebuild(v, func(c part) value.Value {
		if c.field != nil {
			c.value = c.field.in(v)
		}
		return c.typ.respelled(c.value)
	})
}

// in finds the field in an object that has Corbel's names or, failing that, Terraform's.
func (f *field) in(object value.Value) value.Value {
	if v, found := object.Lookup(f.name); found || f.name == f.tfName {
		return v
	}
	return object.Get(f.tfName)
}

// fromRaw gives a raw value Corbel's names, with what the schema calls sensitive marked secret.
// It leaves out the attributes that omit matches, at any depth.
func (t *typ) fromRaw(v value.Value, omit func(*field, value.Value) bool) value.Value {
	switch {
	case absent(v):
		return v
	case t.kind == kindDynamic:
		return t.unboxed(v)
	case t.single && v.Len() <= 1:
		return t.elem.fromRaw(item(v, 0), omit)
	case t.kind == kindObject:
		fields := make([]value.Field, 0, len(t.fields))
		for _, f := range t.fields {
			if raw := v.Get(f.tfName); !omit(f, raw) {
				entry := f.typ.fromRaw(raw, omit)
				fields = append(fields, value.Field{Key: f.name, Value: entry.SecretIf((f.sensitive || f.writeOnly) && !entry.IsNull())})
			}
		}
		return value.Map(fields...)
	}
	return t.rebuild(v, func(c part) value.Value { return c.typ.fromRaw(c.value, omit) })
}

// markSets hides secret inputs inside sets, where sorting has moved them from the places that
// the engine marks. What is secret in one element of given becomes secret in every element of v.
// Both values have Corbel's names.
func (t *typ) markSets(given, v value.Value, inSet bool) value.Value {
	switch {
	case v.IsNull() || v.IsSecret() || !given.ContainsSecret():
		return v
	case given.IsSecret() || given.Kind() != v.Kind() || t.kind == kindDynamic || t.kind == kindTuple:
		return v.SecretIf(inSet)
	case t.single:
		return t.elem.markSets(given, v, inSet)
	case t.kind == kindObject:
		for _, f := range t.fields {
			if entry, found := v.Lookup(f.name); found && given.Get(f.name).ContainsSecret() {
				v = v.With(f.name, f.typ.markSets(given.Get(f.name), entry, inSet))
			}
		}
		return v
	}
	inSet = inSet || t.kind == kindSet
	secretive := slices.DeleteFunc(slices.Clone(given.Items()), func(item value.Value) bool { return !item.ContainsSecret() })
	return t.rebuild(v, func(c part) value.Value {
		if t.kind == kindMap || !inSet {
			return c.typ.markSets(child(given, c.step), c.value, inSet)
		}
		for _, item := range secretive {
			c.value = c.typ.markSets(item, c.value, true)
		}
		return c.value
	})
}

func omitNothing(*field, value.Value) bool { return false }

// unset matches an attribute that is null, or a block that is not there.
func unset(f *field, v value.Value) bool {
	return v.IsNull() || (f.typ.blocks && !v.IsUnknown() && v.Len() == 0)
}

// corbelPath respells a raw path. It stops at a set, whose elements have no address, and at a
// sensitive attribute, whose keys are secret.
func (t *typ) corbelPath(raw value.Path) value.Path {
	var path value.Path
	for i, step := range raw {
		switch {
		case t.single && step.Kind == value.StepIndex:
			t = t.elem
			continue
		case t.kind == kindDynamic || t.kind == kindTuple:
			return append(path, raw[i:]...)
		case t.kind == kindObject && t.field(step.Key) != nil:
			f := t.field(step.Key)
			if step.Key, t = f.name, f.typ; f.sensitive {
				return append(path, step)
			}
		case t.kind == kindList || t.kind == kindMap:
			t = t.elem
		default:
			return path
		}
		path = append(path, step)
	}
	return path
}
