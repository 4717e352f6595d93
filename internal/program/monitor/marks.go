package monitor

import (
	"slices"

	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// sources lists, sorted, the resources that v or anything inside it came from.
func sources(v value.Value) (found []urn.URN) {
	for node := range v.Nodes() {
		for _, origin := range node.Origins() {
			found = append(found, origin.Resource)
		}
	}
	return union(found)
}

func union(lists ...[]urn.URN) []urn.URN {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

// without drops the members of a sorted list.
func without(all, sorted []urn.URN) []urn.URN {
	return slices.DeleteFunc(slices.Clone(all), func(u urn.URN) bool {
		_, found := slices.BinarySearch(sorted, u)
		return found
	})
}

// dependingOn marks v with those of the resources that nothing inside it came from.
func dependingOn(v value.Value, resources []urn.URN) value.Value {
	var origins []value.Origin
	for _, resource := range without(resources, sources(v)) {
		origins = append(origins, value.Origin{Resource: resource})
	}
	return v.From(origins...)
}

// secretsAsOutputs keeps each secret in its place: SDKs spread a bare one to all that holds it.
func secretsAsOutputs(v value.Value) value.Value {
	if !v.ContainsSecret() {
		return v
	}
	return v.Transform(func(node value.Value) value.Value {
		if node.IsSecret() {
			return node.AsOutput()
		}
		return node
	})
}

// outermostSecrets drops each secret mark that is inside another. The Node.js SDK takes off one
// wrapper, and would hand the program the next in place of the value.
func outermostSecrets(v value.Value) value.Value {
	if !v.ContainsSecret() {
		return v
	}
	return v.Transform(func(node value.Value) value.Value {
		if node.IsSecret() {
			return node.Revealed().Secret()
		}
		return node
	})
}

// restore puts the marks of what a transform was sent back on what it returned, node by node:
// most SDKs answer with plain values. No mark moves to a list or map that lacked it.
func restore(sent, got value.Value) value.Value {
	switch {
	case got.IsNull() && !sent.IsNull():
		return got
	case got.IsUnknown() && sent.IsOutput() && sent.ContainsUnknown():
		return sent.MarkedLike(got) // SDKs hold a partly known output as wholly unknown
	case got.Kind() != sent.Kind():
		return got.MarkedLike(sent).SecretIf(sent.ContainsSecret() && !got.ContainsSecret())
	case got.Kind() == value.KindMap:
		return value.Map(restoreFields(sent, got)...).MarkedLike(got).MarkedLike(sent)
	case got.Kind() == value.KindList:
		return value.List(restoreItems(sent.Items(), got.Items())...).MarkedLike(got).MarkedLike(sent)
	case got.Equal(sent), got.Kind() == value.KindNumber && nearest(got) == nearest(sent):
		return sent.MarkedLike(got)
	}
	return got.MarkedLike(sent)
}

func nearest(number value.Value) float64 {
	f, _ := number.Float64()
	return f
}

func restoreFields(sent, got value.Value) []value.Field {
	var removed moved
	for _, field := range sent.Fields() {
		if _, kept := got.Lookup(field.Key); !kept {
			removed.add(field.Value)
		}
	}
	fields := slices.Clone(got.Fields())
	for i, field := range fields {
		before, found := sent.Lookup(field.Key)
		if !found {
			before, found = removed.take(field.Value)
		}
		if found {
			fields[i].Value = restore(before, field.Value)
		}
	}
	return fields
}

// restoreItems follows elements that moved. Those that changed pair up in order, counting from
// the front.
func restoreItems(sent, got []value.Value) []value.Value {
	stayed := func(i int) bool { return i < len(sent) && i < len(got) && sent[i].Equal(got[i]) }
	var displaced moved
	for i, item := range sent {
		if !stayed(i) {
			displaced.add(item)
		}
	}
	items := slices.Clone(got)
	var changed []int
	for i, item := range got {
		if stayed(i) {
			items[i] = restore(sent[i], item)
		} else if before, found := displaced.take(item); found {
			items[i] = restore(before, item)
		} else {
			changed = append(changed, i)
		}
	}
	for n, before := range displaced.rest() {
		if n < len(changed) {
			items[changed[n]] = restore(before, got[changed[n]])
		}
	}
	return items
}

// moved holds values that left their place, to be found again by content.
type moved struct {
	values    []value.Value
	taken     []bool
	byContent map[string][]int
}

func (m *moved) add(v value.Value) {
	if m.byContent == nil {
		m.byContent = map[string][]int{}
	}
	content := v.Revealed().String()
	m.byContent[content] = append(m.byContent[content], len(m.values))
	m.values, m.taken = append(m.values, v), append(m.taken, false)
}

func (m *moved) take(like value.Value) (value.Value, bool) {
	if len(m.values) == 0 {
		return value.Value{}, false
	}
	content := like.Revealed().String()
	candidates := m.byContent[content]
	if len(candidates) == 0 {
		return value.Value{}, false
	}
	m.byContent[content], m.taken[candidates[0]] = candidates[1:], true
	return m.values[candidates[0]], true
}

func (m *moved) rest() (values []value.Value) {
	for i, v := range m.values {
		if !m.taken[i] {
			values = append(values, v)
		}
	}
	return values
}
