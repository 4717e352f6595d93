package terraform

import (
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
)

// The contract between Terraform and its providers, as pure functions of raw values.

// propose merges prior and config into the state that the provider is asked to refine.
func (t *typ) propose(prior, config value.Value) value.Value {
	if absent(prior) {
		return config
	}
	unused := prior.Items()
	if t.kind == kindSet {
		unused = slices.Clone(unused)
	}
	return t.rebuild(config, func(c part) value.Value {
		was := child(prior, c.step)
		switch f := c.field; {
		case t.kind == kindSet:
			at := slices.IndexFunc(unused, func(was value.Value) bool { return c.typ.couldYield(c.value, was) })
			if at < 0 {
				return c.value
			}
			was = unused[at]
			unused = slices.Delete(unused, at, at+1)
		case f == nil:
		case f.computed && c.value.IsNull():
			// Content that only a user can have set was removed by the user.
			if f.optional && f.nested && f.typ.holdsConfigured(was) {
				return c.value
			}
			return was
		case !f.nested:
			return c.value
		}
		return c.typ.propose(was, c.value)
	})
}

func (t *typ) holdsConfigured(v value.Value) (found bool) {
	t.each(v, func(c part) {
		switch {
		case found || c.value.IsNull():
		case c.field != nil && !c.field.computed:
			found = true
		case c.field == nil || c.field.nested:
			found = c.typ.holdsConfigured(c.value)
		}
	})
	return found
}

// couldYield reports whether prior is config with only unset computed attributes filled in.
func (t *typ) couldYield(config, prior value.Value) bool {
	if absent(config) || absent(prior) || t.kind == kindSet || config.Len() != prior.Len() {
		return config.Equal(prior)
	}
	could := true
	t.each(prior, func(c part) {
		wanted := child(config, c.step)
		switch f := c.field; {
		case !could || (f != nil && f.computed && wanted.IsNull()):
		case f == nil || f.nested:
			could = c.typ.couldYield(wanted, c.value)
		default:
			could = c.typ.same(wanted, c.value)
		}
	})
	return could
}

// checkPlanned reports where planned contradicts config. Neither holds write-only values.
func (p *problems) checkPlanned(t *typ, prior, config, planned value.Value, at value.Path) {
	switch {
	case config.IsUnknown() || planned.Equal(config):
		return
	case absent(config) || absent(planned):
		p.add(at, "it planned %s where the program has %s", presence(planned), presence(config))
		return
	case t.kind == kindSet:
		// Elements cannot be paired, and those with computed parts may merge.
		if !t.blocks && !config.ContainsUnknown() && !planned.ContainsUnknown() && planned.Len() != config.Len() {
			p.add(at, "it planned %s where the program has %d", diag.Count(planned.Len(), "element"), config.Len())
		}
		return
	case planned.Len() != config.Len():
		p.add(at, "it planned %s where the program has %d", diag.Count(planned.Len(), "element"), config.Len())
		return
	}
	t.each(config, func(c part) {
		was, will, here := child(prior, c.step), child(planned, c.step), append(at, c.step)
		switch f := c.field; {
		case f == nil || f.block:
			p.checkPlanned(c.typ, was, c.value, will, here)
		case f.computed && c.value.IsNull(), c.typ.same(will, c.value):
		case !c.value.IsNull() && !was.IsNull() && c.typ.same(will, was): // the provider finds them equivalent
		case f.nested:
			p.checkPlanned(c.typ, was, c.value, will, here)
		case c.value.IsNull():
			p.add(here, "it planned a value for an attribute that is neither set nor computed")
		default:
			p.add(here, "it planned a value other than the program's")
		}
	})
}

func presence(v value.Value) string {
	switch {
	case v.IsNull():
		return "nothing"
	case v.IsUnknown():
		return "an unknown"
	}
	return "a value"
}

// checkApplied reports where actual differs from what planned promised.
func (p *problems) checkApplied(t *typ, planned, actual value.Value, at value.Path) {
	if t.kind == kindDynamic && !absent(planned) && !absent(actual) {
		if inner, content, err := openBox(planned); err == nil {
			if actual, misfits := inner.fit(t.unboxed(actual)); len(misfits) == 0 {
				p.checkApplied(inner, content, actual, at)
				return
			}
		}
		if !planned.ContainsUnknown() && !t.same(planned, actual) {
			p.add(at, "the result differs from the planned value")
		}
		return
	}
	switch {
	case planned.IsUnknown() || planned.Equal(actual):
	case !planned.ContainsUnknown() && t.kind != kindObject, absent(planned), absent(actual),
		t.kind != kindSet && planned.Len() != actual.Len():
		if !t.same(planned, actual) {
			p.add(at, "the result differs from the planned value")
		}
	case t.kind == kindSet:
		if !setFulfils(t.elem, planned.Items(), actual.Items()) {
			p.add(at, "the result has other elements than were planned")
		}
	default:
		t.each(planned, func(c part) { p.checkApplied(c.typ, c.value, child(actual, c.step), append(at, c.step)) })
	}
}

func setFulfils(elem *typ, planned, actual []value.Value) bool {
	fulfils := func(promise, result value.Value) bool {
		var found problems
		found.checkApplied(elem, promise, result, nil)
		return len(found) == 0
	}
	for _, promise := range planned {
		if !slices.ContainsFunc(actual, func(result value.Value) bool { return fulfils(promise, result) }) {
			return false
		}
	}
	for _, result := range actual {
		if !slices.ContainsFunc(planned, func(promise value.Value) bool { return fulfils(promise, result) }) {
			return false
		}
	}
	return len(actual) <= len(planned)
}

// settle makes null each unknown that a provider left in a final state.
func (p *problems) settle(t *typ, v value.Value, at value.Path) value.Value {
	if !v.ContainsUnknown() {
		return v
	}
	if v.IsUnknown() || t.kind == kindDynamic {
		p.add(at, "it left the value unknown")
		return p.fit(t, v.Transform(func(node value.Value) value.Value {
			if node.IsUnknown() {
				return value.Null()
			}
			return node
		}), at)
	}
	return t.rebuild(v, func(c part) value.Value { return p.settle(c.typ, c.value, append(at, c.step)) })
}

// restore puts prior's value back into desired at path, which is in Corbel's spelling.
// As under ignore_changes, only what exists on both sides is entered, and sets never are.
func (t *typ) restore(prior, desired value.Value, path value.Path) value.Value {
	switch {
	case len(path) == 0:
		return prior
	case t.kind == kindDynamic:
		return boxUntyped(value.Restore(t.unboxed(prior), t.unboxed(desired), path))
	case t.kind == kindMap && len(path) == 1:
		return value.Restore(prior, desired, path)
	case absent(prior) || (t.kind == kindSet && !t.single):
		return desired
	case t.single && path[0].Kind == value.StepKey:
		path = append(value.Path{indexStep(0)}, path...)
	}
	return t.rebuild(desired, func(c part) value.Value {
		was, existed := prior.At(value.Path{c.step})
		named := path[0].Kind == value.StepWildcard || path[0] == c.step || (c.field != nil && path[0] == keyStep(c.field.name))
		if !existed || !named || (c.field != nil && c.field.writeOnly) {
			return c.value
		}
		return c.typ.restore(was, c.value, path[1:])
	})
}

// forcesReplacement reports whether a path that the provider cannot update has changed.
// A write-only value always may have.
func (t *typ) forcesReplacement(prior, planned value.Value, path value.Path) bool {
	for _, step := range path {
		if t.kind == kindDynamic {
			prior, planned = t.unboxed(prior), t.unboxed(planned)
			t = &typ{kind: kindString} // plain data from here on
		}
		if planned.IsUnknown() || t.kind == kindSet {
			break
		}
		prior, planned = child(prior, step), child(planned, step)
		switch f := t.field(step.Key); {
		case f != nil && f.writeOnly:
			return true
		case f != nil:
			t = f.typ
		case t.elem != nil:
			t = t.elem
		default:
			t = &typ{kind: kindString}
		}
	}
	return planned.ContainsUnknown() || !t.same(prior, planned)
}
