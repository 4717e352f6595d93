package yaml

import (
	"strings"
	"sync/atomic"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// An item is one entry of forEach.
type item struct {
	key   value.Value
	value term
}

func (it item) each() term {
	known := (&shape{entry: "part of each"}).withPart(value.Step{Key: "value"}, it.value.shape)
	return term{value.Map(value.Field{Key: "key", Value: it.key}, value.Field{Key: "value", Value: it.value.Value}), known}
}

// expand declares a resource's instances, and finishes its declaration when all are settled.
// Tainted says that something it needs has failed.
func (r *run) expand(res *resource, tainted bool) {
	s := &scope{run: r}
	if res.forEach == nil {
		only := s.declare(res, nil)
		r.reportUndecided(res, tainted, only)
		r.finish(res.owner, outcome{only.term, only.failed || tainted})
		return
	}
	collection := s.bounded(res.forEach)
	items, known := s.items(res.forEach, collection)
	if len(items) == 0 {
		s.each = item{value.Unknown(), term{value.Unknown(), elemShape(collection)}}.each()
		s.checkHidden(res, nil, !known)
		result := term{value.Map(), instancesShape(res)}
		if !known {
			result.Value = value.Unknown()
			r.reportUndecided(res, tainted, verdict{undecided: &undecided{"forEach", res.forEach.pos()}, failed: s.failed})
		}
		result.Value = result.MadeFrom(collection.Revealed())
		r.finish(res.owner, outcome{result, s.failed || tainted})
		return
	}
	verdicts := make([]verdict, len(items))
	var settled atomic.Int64
	for i, it := range items {
		r.pool.submit(func() {
			key := it.key.Text()
			// An instance depends on its own entry, so that adding another changes nothing here.
			verdicts[i] = (&scope{run: r, each: it.each()}).declare(res, &key, it.value.Revealed())
			if settled.Add(1) == int64(len(items)) {
				r.reportUndecided(res, tainted, verdicts...)
				all := gather(res, items, verdicts)
				all.failed = all.failed || tainted || s.failed
				r.finish(res.owner, all)
			}
		})
	}
}

func instancesShape(res *resource) *shape {
	return &shape{entry: "instance", elem: &shape{resource: res}}
}

func elemShape(collection term) *shape {
	known := collection.known()
	if known.typ != nil && known.typ.Elem != nil {
		return &shape{typ: known.typ.Elem}
	}
	return known.elem
}

// gather makes the map of instances. It is unknown unless every instance is decided.
func gather(res *resource, items []item, verdicts []verdict) outcome {
	all := outcome{term: term{shape: instancesShape(res)}}
	var fields []value.Field
	var unknowns []value.Value
	for i, v := range verdicts {
		all.failed = all.failed || v.failed
		switch key := items[i].key.Text(); {
		case v.IsUnknown():
			unknowns = append(unknowns, v.Value)
		case v.IsNull():
			all.shape.withPart(value.Step{Key: key}, v.shape)
		default:
			fields = append(fields, value.Field{Key: key, Value: v.Value})
		}
	}
	if all.Value = value.Map(fields...); len(unknowns) > 0 {
		all.Value = value.Unknown().MadeFrom(unknowns...)
	}
	return all
}

// items lists the entries of forEach, and reports whether their keys are known.
func (s *scope) items(e expr, collection term) (items []item, known bool) {
	const secretKeys = "the keys of forEach cannot be secret, because they become part of resource names"
	v := collection.Value
	switch shape := collection.known(); {
	case v.Kind() == value.KindMap:
		if v.IsSecret() {
			s.report(diag.Errorf(e.pos(), secretKeys).WithHint("Make the map's values secret instead of the whole map."))
			return nil, false
		}
		for _, field := range v.Fields() {
			entry, err := s.descend(collection, value.Step{Key: field.Key})
			if err != nil {
				s.fail(e, "forEach", err)
				return nil, false
			}
			items = append(items, item{value.String(field.Key).MadeFrom(ownMarks(v)), entry})
		}
		return items, true
	case v.IsUnknown() && shape.resource == nil && (shape.mayBecome(mapType) || shape.mayBecome(stringListType)):
		return nil, false
	case v.Kind() != value.KindList:
		s.errorf(e, "forEach must be a map or a list of strings, not %s", collection.noun())
		return nil, false
	}

	for i, entry := range v.Items() {
		if entry.IsNull() || entry.Kind() == value.KindRef {
			s.errorf(e, "forEach[%d]: expected a string, found %s", i, term{Value: entry}.noun())
			return nil, false
		}
	}
	if v = s.conform(collection, e, stringListType, "forEach"); v.ContainsSecret() {
		s.report(diag.Errorf(e.pos(), secretKeys).WithHint("Use a map, with plain keys and secret values."))
		return nil, false
	}
	seen := make(map[string]bool, v.Len())
	for i := range v.Items() {
		key, _ := partOf(v, indexStep(i))
		if seen[key.Text()] && !key.IsUnknown() {
			s.report(diag.Errorf(locate(e.source(), nil, value.Path{indexStep(i)}, e.pos()), "forEach lists %s twice", key))
		}
		seen[key.Text()] = seen[key.Text()] || !key.IsUnknown()
		items = append(items, item{key, term{Value: key}})
	}
	if s.failed || v.ContainsUnknown() {
		return nil, false
	}
	return items, true
}

// reportUndecided tells the engine, in one call, of every instance that an unknown hides.
// After a failure there is no need: a failed program deletes nothing.
func (r *run) reportUndecided(res *resource, tainted bool, verdicts ...verdict) {
	var first *undecided
	names := map[string]bool{}
	for _, v := range verdicts {
		if v.undecided != nil && !v.failed {
			names[v.name] = true
			if first == nil {
				first = v.undecided
			}
		}
	}
	if first == nil || tainted || r.checking {
		return
	}
	why := diag.Warningf(first.where, "%q is decided at apply, because its %s is not known yet", res.owner.name, first.what)
	aliased, prefix := res.option("aliases") != nil, r.within.childName(res.owner.name+"-")
	r.monitor.Undecided(why, func(u urn.URN) bool {
		switch {
		case aliased: // it may take over a resource of any type and name
			return true
		case res.component && nesting(u, res.token) > 0 && u.Type() != res.token: // a child, whose name is the component's to choose
			return true
		case u.Type() != res.token:
			return false
		case !names[""]:
			return names[u.Name()]
		}
		return res.name != nil || strings.HasPrefix(u.Name(), prefix)
	})
}
