package terraform

import (
	"github.com/corbel-iac/corbel/internal/value"
)

// Providers built on Terraform's older SDK do not tell null from empty or zero, and swap them freely.

// filled replaces each null with its type's empty value; those of scalars only on request.
func (t *typ) filled(v value.Value, scalars bool) value.Value {
	if v.IsNull() {
		switch {
		case t.kind == kindList || t.kind == kindSet:
			return value.List()
		case t.kind == kindMap || t.kind == kindObject:
			v = value.Map()
		case scalars && t.kind == kindString:
			return value.String("")
		case scalars && t.kind == kindNumber:
			return value.Int(0)
		case scalars && t.kind == kindBool:
			return value.Bool(false)
		}
	}
	return t.rebuild(v, func(c part) value.Value { return c.typ.filled(c.value, scalars) })
}

// terse gives the elements of sets, which are matched by content, one form: an optional attribute
// with an empty value is null, unless config spells out such a value for it in some element.
func (t *typ) terse(v, config value.Value) value.Value {
	spelled := map[*field]bool{}
	var note func(t *typ, v value.Value)
	note = func(t *typ, v value.Value) {
		t.each(v, func(c part) {
			if c.field != nil && !c.value.IsNull() && !c.typ.blocks && c.typ.isZero(c.value) {
				spelled[c.field] = true
			}
			note(c.typ, c.value)
		})
	}
	note(t, config)
	var trim func(t *typ, v value.Value, inSet bool) value.Value
	trim = func(t *typ, v value.Value, inSet bool) value.Value {
		inSet = inSet || (t.kind == kindSet && !t.single)
		return t.rebuild(v, func(c part) value.Value {
			switch {
			case !inSet || c.field == nil || !c.typ.isZero(c.value):
				return trim(c.typ, c.value, inSet)
			case c.field.required || spelled[c.field]:
				return c.typ.filled(c.value, true)
			}
			return value.Null()
		})
	}
	return trim(t, v, false)
}

func (t *typ) isZero(v value.Value) bool { return v.IsNull() || v.Equal(t.filled(value.Null(), true)) }

// quieted respells before so that it differs from after only where it really does.
func (t *typ) quieted(before, after value.Value) value.Value {
	switch {
	case t.filled(before, true).Equal(t.filled(after, true)):
		return after
	case absent(after) || (t.kind == kindSet && !t.single):
		return before
	}
	return t.rebuild(before, func(c part) value.Value {
		if now, exists := after.At(value.Path{c.step}); exists {
			return c.typ.quieted(c.value, now)
		}
		return c.value
	})
}

// withoutNoise gives two states in the form to compare. That of after does not depend on before.
func (t *typ) withoutNoise(before, after, config value.Value) (value.Value, value.Value) {
	after = t.terse(after, config)
	if before.IsNull() {
		return before, after
	}
	return t.quieted(t.terse(before, config), after), after
}

// keepEmpties undoes a read's swaps of null and empty collections, which would look like drift.
func (t *typ) keepEmpties(prior, read value.Value) value.Value {
	return t.rebuild(read, func(c part) value.Value {
		if was := child(prior, c.step); was.Equal(c.value) || c.typ.filled(was, false).Equal(c.typ.filled(c.value, false)) {
			return was
		}
		return c.value
	})
}

func isEmpty(v value.Value) bool { return !v.IsUnknown() && v.Len() == 0 && v.Text() == "" }
