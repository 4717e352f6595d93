package value

import "slices"

// Sharing returns v unchanged in content and marks, but using other's memory wherever other has
// the same in the same place. An output is often a copy of an input that a provider has sent back.
func (v Value) Sharing(other Value) Value {
	if v.kind != other.kind {
		return v
	}
	if v.text == other.text {
		v.text = other.text
	}
	if sameParts(v, other) {
		return v
	}
	switch more := v.more.(type) {
	case []Value:
		items, theirs := slices.Clone(more), other.Items()
		for i := range min(len(items), len(theirs)) {
			items[i] = items[i].Sharing(theirs[i])
		}
		if v.more = other.more; !slices.EqualFunc(items, theirs, interchangeable) {
			v.more = items
		}
	case []Field:
		fields, theirs := slices.Clone(more), other.Fields()
		for i, field := range fields {
			if at, found := other.find(field.Key); found {
				fields[i] = Field{theirs[at].Key, field.Value.Sharing(theirs[at].Value)}
			}
		}
		same := func(a, b Field) bool { return a.Key == b.Key && interchangeable(a.Value, b.Value) }
		if v.more = other.more; !slices.EqualFunc(fields, theirs, same) {
			v.more = fields
		}
	}
	return v
}

// interchangeable reports whether two nodes have the same content and marks, without looking
// inside them: it misses equal parts that lie in different memory.
func interchangeable(a, b Value) bool {
	return a.kind == b.kind && a.secret == b.secret && a.truth == b.truth && a.output == b.output &&
		a.origins == b.origins && a.text == b.text && sameParts(a, b)
}

// sameParts is for two values of one kind.
func sameParts(a, b Value) bool {
	switch a.kind {
	case KindList:
		return sameMemory(a.Items(), b.Items())
	case KindMap:
		return sameMemory(a.Fields(), b.Fields())
	default:
		return a.more == b.more
	}
}

func sameMemory[T any](a, b []T) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// changeEach applies change to the value in each part. It returns nil if that changed none.
func changeEach[T any](parts []T, valueOf func(*T) *Value, change func(Value) Value) (changed []T) {
	for i := range parts {
		before := *valueOf(&parts[i])
		after := change(before)
		if changed == nil && !interchangeable(before, after) {
			changed = slices.Clone(parts)
		}
		if changed != nil {
			*valueOf(&changed[i]) = after
		}
	}
	return changed
}
