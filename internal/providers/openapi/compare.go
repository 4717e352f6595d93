package openapi

import (
	"slices"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// Where a function here takes a shape, its values have a program's names.

// same ignores the order of sets. An unknown may differ.
func same(shape *api.Shape, a, b value.Value) bool {
	return !a.ContainsUnknown() && !b.ContainsUnknown() && canonical(shape, a).Equal(canonical(shape, b))
}

func canonical(shape *api.Shape, v value.Value) value.Value {
	switch {
	case shape == nil:
		return v
	case v.Kind() == value.KindMap:
		fields := slices.Clone(v.Fields())
		for i, field := range fields {
			fields[i].Value = canonical(inside(shape, field.Key), field.Value)
		}
		return value.Map(fields...).MarkedLike(v)
	}
	if v = v.WithChildren(func(item value.Value) value.Value { return canonical(shape.Elem, item) }); shape.Kind == schema.Set && v.Kind() == value.KindList {
		return sorted(v)
	}
	return v
}

// isEmpty is true of what many servers leave out.
func isEmpty(v value.Value) bool {
	switch v.Kind() {
	case value.KindList, value.KindMap:
		return v.Len() == 0
	case value.KindBool:
		return !v.Bool()
	case value.KindNumber:
		return v.Text() == "0"
	}
	return v.IsNull() || (v.Kind() == value.KindString && v.Text() == "")
}

// seenAs is what the API holds, cut down to what a program has declared: the server's defaults and
// extra keys are left out, and secrets stay as declared. Where the two agree, it is declared itself.
func seenAs(shape *api.Shape, declared, live value.Value) value.Value {
	switch {
	case live.IsNull() && isEmpty(declared):
		return declared
	case declared.Kind() == value.KindMap && (live.IsNull() || live.Kind() == value.KindMap):
		var fields []value.Field
		for _, given := range declared.Fields() {
			seen := given.Value
			if field := fieldNamed(shape, given.Key); field == nil || (!field.WriteOnly && !field.Secret) {
				seen = seenAs(inside(shape, given.Key), given.Value, live.Get(given.Key))
			}
			if !seen.IsNull() || given.Value.IsNull() {
				fields = append(fields, value.Field{Key: given.Key, Value: seen})
			}
		}
		return value.Map(fields...).MarkedLike(declared)
	case declared.Kind() == value.KindList && live.Kind() == value.KindList:
		return value.List(itemsSeenAs(shape, declared.Items(), live.Items())...).MarkedLike(declared)
	case live.Text() != "" && live.Text() == declared.Text(): // some servers quote their numbers
		return declared
	case shape != nil && shape.Format == "date-time" && sameInstant(declared.Text(), live.Text()):
		return declared
	}
	return live.SecretIf(declared.ContainsSecret() && !live.IsNull())
}

func sameInstant(a, b string) bool {
	first, errFirst := time.Parse(time.RFC3339, a)
	second, errSecond := time.Parse(time.RFC3339, b)
	return errFirst == nil && errSecond == nil && first.Equal(second)
}

func itemsSeenAs(shape *api.Shape, declared, live []value.Value) (seen []value.Value) {
	elem := inside(shape, "")
	if shape != nil && shape.Kind == schema.Set {
		seen, declared, live = matchSet(elem, declared, live)
		// The rest are paired in turn, which must not depend on what the server alone sets.
		slices.SortStableFunc(live, func(a, b value.Value) int {
			return strings.Compare(asInput(elem, a).String(), asInput(elem, b).String())
		})
	}
	for i, item := range live {
		if i < len(declared) {
			item = seenAs(elem, declared[i], item)
		} else {
			item = asInput(elem, item)
		}
		seen = append(seen, item)
	}
	return seen
}

// matchSet finds the declared items that the API has, and gives what is left of either side.
func matchSet(elem *api.Shape, declared, live []value.Value) (matched, missing, extra []value.Value) {
	// One live item may fit several declared ones, so an earlier match may have to give way.
	owner := slices.Repeat([]int{-1}, len(live))
	var place func(d int, tried []bool) bool
	place = func(d int, tried []bool) bool {
		for _, wantFree := range []bool{true, false} {
			for l := range live {
				if tried[l] || (owner[l] < 0) != wantFree || !same(elem, declared[d], seenAs(elem, declared[d], live[l])) {
					continue
				}
				if tried[l] = true; wantFree || place(owner[l], tried) {
					owner[l] = d
					return true
				}
			}
		}
		return false
	}
	for d, item := range declared {
		if place(d, make([]bool, len(live))) {
			matched = append(matched, item)
		} else {
			missing = append(missing, item)
		}
	}
	for l, item := range live {
		if owner[l] < 0 {
			extra = append(extra, item)
		}
	}
	return matched, missing, extra
}

// asInput leaves out of what the API holds all that a program cannot set.
func asInput(shape *api.Shape, live value.Value) value.Value {
	if !isObject(shape, live) {
		return live.WithChildren(func(child value.Value) value.Value { return asInput(inside(shape, ""), child) })
	}
	var fields []value.Field
	for _, found := range live.Fields() {
		if field := fieldNamed(shape, found.Key); field != nil && !field.ReadOnly && !field.WriteOnly && !field.Secret {
			fields = append(fields, value.Field{Key: found.Key, Value: asInput(field.Shape, found.Value)})
		}
	}
	return value.Map(fields...).MarkedLike(live)
}

// merged is live with a program's change from was to now. What the program never set stays.
func merged(live, was, now value.Value) value.Value {
	switch {
	case now.Kind() == value.KindMap && live.Kind() == value.KindMap:
		for _, dropped := range was.Fields() {
			if _, kept := now.Lookup(dropped.Key); !kept {
				live = live.Without(dropped.Key)
			}
		}
		for _, given := range now.Fields() {
			live = live.With(given.Key, merged(live.Get(given.Key), was.Get(given.Key), given.Value))
		}
		return live
	case now.Kind() == value.KindList && live.Kind() == value.KindList:
		// An item that the program leaves alone keeps what others have set in it.
		items, unclaimed := slices.Clone(now.Items()), slices.Clone(live.Items())
		for i, item := range items {
			if item.Kind() != value.KindMap || !slices.ContainsFunc(was.Items(), item.Equal) {
				continue
			}
			if at := slices.IndexFunc(unclaimed, func(found value.Value) bool { return seenAs(nil, item, found).Equal(item) }); at >= 0 {
				items[i], unclaimed = merged(unclaimed[at], item, item), slices.Delete(unclaimed, at, at+1)
			}
		}
		return value.List(items...)
	}
	return now
}

// withRemovals is a JSON merge patch from was to now.
func withRemovals(was, now value.Value) value.Value {
	if was.Kind() != value.KindMap || now.Kind() != value.KindMap {
		return now
	}
	for _, earlier := range was.Fields() {
		now = now.With(earlier.Key, withRemovals(earlier.Value, now.Get(earlier.Key)))
	}
	return now
}

// fixedChanges finds, below at, the fields that are fixed once created and that a program changes.
// It does not look into lists, where a changed item cannot be told from a new one.
func fixedChanges(shape *api.Shape, was, now, live value.Value, at value.Path) (paths []value.Path) {
	if !isObject(shape, now) {
		return nil
	}
	for _, given := range now.Fields() {
		field, earlier, found := fieldNamed(shape, given.Key), was.Get(given.Key), live.Get(given.Key)
		switch {
		case field == nil, same(field.Shape, earlier, given.Value):
		case field.Immutable == "":
			paths = append(paths, fixedChanges(field.Shape, earlier, given.Value, found, at.Key(given.Key))...)
		case earlier.IsNull() && found.IsNull(): // the server will say if it cannot be added
		case field.WriteOnly || field.Secret || !same(field.Shape, given.Value, seenAs(field.Shape, given.Value, found)):
			paths = append(paths, at.Key(given.Key))
		}
	}
	return paths
}
