package plan

import (
	"fmt"
	"slices"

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

// mismatches compares exactly, except that null is absent and, if unknownsFit, that an unknown
// in planned stands for anything.
func mismatches(planned, now value.Value, unknownsFit bool) (found []mismatch) {
	var compare func(planned, now value.Value, at value.Path)
	compare = func(planned, now value.Value, at value.Path) {
		before := len(found)
		switch {
		case unknownsFit && planned.IsUnknown():
		case isMapOrNull(planned) && isMapOrNull(now) && (planned.Kind() == now.Kind() || len(at) == 0):
			for _, key := range keysOf(planned, now) {
				compare(planned.Get(key), now.Get(key), at.Key(key))
			}
		case planned.Kind() == value.KindList && now.Kind() == value.KindList && planned.Len() == now.Len():
			for i, item := range planned.Items() {
				compare(item, now.Items()[i], at.Index(i))
			}
		case planned.Kind() == value.KindRef && now.Kind() == value.KindRef && planned.Ref().URN == now.Ref().URN:
			compare(planned.Ref().ID, now.Ref().ID, at)
		case !planned.Equal(now):
			found = append(found, mismatch{at, planned, now})
		}
		// A path into a secret would give its keys away.
		if len(found) > before && (planned.IsSecret() || now.IsSecret()) {
			found = append(found[:before], mismatch{at, planned.Secret(), now.Secret()})
		}
	}
	compare(planned, now, nil)
	return found
}

func isMapOrNull(v value.Value) bool { return v.Kind() == value.KindMap || v.IsNull() }

func keysOf(a, b value.Value) (keys []string) {
	for _, field := range slices.Concat(a.Fields(), b.Fields()) {
		keys = append(keys, field.Key)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
