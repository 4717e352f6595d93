package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// mismatch is one place where a value is not the planned one.
type mismatch struct {
	path         value.Path
	planned, now value.Value
}

func (m mismatch) String() string { return fmt.Sprintf("%s %s", m.path, m.phrase()) }

func (m mismatch) phrase() string {
	if m.planned.IsSecret() || m.now.IsSecret() {
		return "is a secret, and not the planned one"
	}
	// Never cut short: masking would miss the start of a secret.
	const longest = 300
	if phrase := fmt.Sprintf("is now %s, where the plan has %s", spell(m.now), spell(m.planned)); len(phrase) <= longest {
		return phrase
	}
	return "is not the planned one"
}

func spell(v value.Value) string {
	switch {
	case v.IsNull():
		return "nothing"
	case v.IsUnknown() || v.Text() == value.UnknownText:
		return "a value known after apply"
	}
	return v.String()
}

// mismatches compares exactly, except that null is absent.
func mismatches(planned, now value.Value) []mismatch {
	return shapedMismatches(planned, now, nil, false)
}

// shapedMismatches has no order in what shape calls a set. If unknownsFit, an unknown in
// planned stands for anything.
func shapedMismatches(planned, now value.Value, shape *schema.Type, unknownsFit bool) (found []mismatch) {
	var compare func(planned, now value.Value, shape *schema.Type, at value.Path)
	compare = func(planned, now value.Value, shape *schema.Type, at value.Path) {
		before := len(found)
		switch {
		case unknownsFit && planned.IsUnknown():
		case isMapOrNull(planned) && isMapOrNull(now) && (planned.Kind() == now.Kind() || len(at) == 0):
			for _, key := range keysOf(planned, now) {
				compare(planned.Get(key), now.Get(key), partOf(shape, key), at.Key(key))
			}
		case planned.Kind() == value.KindList && now.Kind() == value.KindList && shape != nil && shape.Kind == schema.Set:
			if !sameElements(planned, now, shape.Elem, unknownsFit) {
				found = append(found, mismatch{at, planned, now})
			}
		case planned.Kind() == value.KindList && now.Kind() == value.KindList && planned.Len() == now.Len():
			for i, item := range planned.Items() {
				compare(item, now.Items()[i], partOf(shape, ""), at.Index(i))
			}
		case planned.Kind() == value.KindRef && now.Kind() == value.KindRef && planned.Ref().URN == now.Ref().URN:
			compare(planned.Ref().ID, now.Ref().ID, nil, at)
		case !planned.Equal(now):
			found = append(found, mismatch{at, planned, now})
		}
		// A path into a secret would give its keys away.
		if len(found) > before && (planned.IsSecret() || now.IsSecret()) {
			found = append(found[:before], mismatch{at, planned.Secret(), now.Secret()})
		}
	}
	compare(planned, now, shape, nil)
	return found
}

func partOf(shape *schema.Type, key string) *schema.Type {
	switch {
	case shape == nil:
		return nil
	case shape.Kind != schema.Object:
		return shape.Elem
	case shape.Single && key == "":
		return shape
	case shape.Property(key) != nil:
		return shape.Property(key).Type
	}
	return nil
}

// sameElements pairs off equal elements, and has each of the rest fit one on the other side.
func sameElements(planned, now value.Value, elem *schema.Type, unknownsFit bool) bool {
	unpaired := func(of, among value.Value) []value.Value {
		texts := map[string]bool{}
		for _, item := range among.Items() {
			texts[sortKey(sortedSets(item, elem))] = true
		}
		return slices.DeleteFunc(slices.Clone(of.Items()), func(item value.Value) bool { return texts[sortKey(sortedSets(item, elem))] })
	}
	fit := func(a, b value.Value) bool { return len(shapedMismatches(a, b, elem, unknownsFit)) == 0 }
	for _, item := range unpaired(planned, now) {
		if !slices.ContainsFunc(now.Items(), func(other value.Value) bool { return fit(item, other) }) {
			return false
		}
	}
	for _, item := range unpaired(now, planned) {
		if !slices.ContainsFunc(planned.Items(), func(other value.Value) bool { return fit(other, item) }) {
			return false
		}
	}
	return now.Len() <= planned.Len()
}

func sortKey(v value.Value) string { return v.Revealed().String() }

// sortedSets puts each set in v into one order, whichever the program gave it in.
func sortedSets(v value.Value, shape *schema.Type) value.Value {
	switch {
	case shape == nil:
	case v.Kind() == value.KindMap:
		fields := slices.Clone(v.Fields())
		for i, field := range fields {
			fields[i].Value = sortedSets(field.Value, partOf(shape, field.Key))
		}
		return value.Map(fields...).MarkedLike(v)
	case v.Kind() == value.KindList:
		type keyed struct {
			key  string
			item value.Value
		}
		entries, items := make([]keyed, v.Len()), make([]value.Value, v.Len())
		for i, item := range v.Items() {
			if entries[i].item = sortedSets(item, partOf(shape, "")); shape.Kind == schema.Set {
				entries[i].key = sortKey(entries[i].item)
			}
		}
		slices.SortStableFunc(entries, func(a, b keyed) int { return strings.Compare(a.key, b.key) })
		for i, entry := range entries {
			items[i] = entry.item
		}
		return value.List(items...).MarkedLike(v)
	}
	return v
}

func isMapOrNull(v value.Value) bool { return v.Kind() == value.KindMap || v.IsNull() }

func keysOf(a, b value.Value) (keys []string) {
	for _, field := range slices.Concat(a.Fields(), b.Fields()) {
		keys = append(keys, field.Key)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
