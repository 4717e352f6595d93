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

// quieted returns two values that differ only where before and after really do.
func (t *typ) quieted(before, after value.Value) (value.Value, value.Value) {
	fullBefore, fullAfter := t.filled(before, true), t.filled(after, true)
	switch {
	case fullBefore.Equal(fullAfter):
		return before, before
	case absent(before) || absent(after):
		return before, after
	case t.kind == kindSet && !t.single:
		return fullBefore, fullAfter // elements are matched by content, so both sides need one form
	}
	befores := map[value.Step]value.Value{}
	after = t.rebuild(after, func(c part) value.Value {
		if was, existed := before.At(value.Path{c.step}); existed {
			befores[c.step], c.value = c.typ.quieted(was, c.value)
		}
		return c.value
	})
	return t.rebuild(before, func(c part) value.Value {
		if quiet, paired := befores[c.step]; paired {
			return quiet
		}
		return c.value
	}), after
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
