// Package value is the one immutable value type that programs, providers and state share.
//
// Any node, leaf or container, can be secret and can name the resources it came from.
// Marks stay on the node they were put on: nothing here moves one up or down unasked.
package value

import (
	"iter"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/urn"
)

// Kind is the shape of a value.
type Kind uint8

// The kinds of value.
const (
	KindNull Kind = iota
	KindUnknown
	KindBool
	KindNumber
	KindString
	KindList
	KindMap
	KindAsset
	KindArchive
	KindRef
)

func (k Kind) String() string {
	return [...]string{"null", "unknown", "boolean", "number", "string", "list", "map", "asset", "archive", "resource"}[k]
}

// Value is immutable and safe to share. The zero Value is null.
type Value struct {
	kind    Kind
	secret  bool
	truth   bool
	output  bool
	origins *[]Origin
	text    string // a string's bytes, or a number's canonical digits
	more    any    // []Value, []Field sorted by key, *Blob or *Ref
}

// Field is one entry of a map.
type Field struct {
	Key   string
	Value Value
}

// Blob describes an asset or an archive. One of Path, URI, and Text (assets) or Members
// (archives) gives its content.
type Blob struct {
	Hash    string // hex SHA-256; empty until computed
	Text    string
	Path    string
	URI     string
	Members Value // a map of assets and archives
}

// Ref is a reference to a resource. ID is null for a component.
type Ref struct {
	URN            urn.URN
	ID             Value
	PackageVersion string
}

// Null is the absent value.
func Null() Value { return Value{} }

// Unknown stands for a value that only applying a change will reveal.
func Unknown() Value { return Value{kind: KindUnknown} }

// Bool makes a boolean.
func Bool(b bool) Value { return Value{kind: KindBool, truth: b} }

// String makes a string. Its bytes need not be UTF-8.
func String(s string) Value { return Value{kind: KindString, text: s} }

// List makes a list, and takes ownership of items.
func List(items ...Value) Value { return Value{kind: KindList, more: items} }

// Strings makes a list of strings.
func Strings(items []string) Value {
	list := make([]Value, len(items))
	for i, item := range items {
		list[i] = String(item)
	}
	return List(list...)
}

// Map makes a map, and takes ownership of fields. Of two with one key, the later wins.
func Map(fields ...Field) Value {
	byKey := func(a, b Field) int { return strings.Compare(a.Key, b.Key) }
	if !slices.IsSortedFunc(fields, byKey) {
		slices.SortStableFunc(fields, byKey)
	}
	kept := fields[:0]
	for i, field := range fields {
		if i+1 == len(fields) || fields[i+1].Key != field.Key {
			kept = append(kept, field)
		}
	}
	return Value{kind: KindMap, more: kept}
}

// MapOf makes a map from a Go map.
func MapOf(entries map[string]Value) Value {
	fields := make([]Field, 0, len(entries))
	for key, v := range entries {
		fields = append(fields, Field{key, v})
	}
	return Map(fields...)
}

// Asset makes an asset.
func Asset(b Blob) Value { return Value{kind: KindAsset, more: &b} }

// Archive makes an archive.
func Archive(b Blob) Value { return Value{kind: KindArchive, more: &b} }

// Reference makes a reference to a resource.
func Reference(r Ref) Value { return Value{kind: KindRef, more: &r} }

// Kind is the value's shape.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether v is null.
func (v Value) IsNull() bool { return v.kind == KindNull }

// IsUnknown reports whether this node is unknown; see also ContainsUnknown.
func (v Value) IsUnknown() bool { return v.kind == KindUnknown }

// Bool is true only for the boolean true.
func (v Value) Bool() bool { return v.truth }

// Text is a string's bytes, a number's digits (never with an exponent) or a boolean's
// name. It is empty for other kinds.
func (v Value) Text() string {
	switch {
	case v.kind != KindBool:
		return v.text
	case v.truth:
		return "true"
	}
	return "false"
}

// Items are a list's elements, or nil. The caller must not change them.
func (v Value) Items() []Value {
	items, _ := v.more.([]Value)
	return items
}

// Fields are a map's entries in key order, or nil. The caller must not change them.
func (v Value) Fields() []Field {
	fields, _ := v.more.([]Field)
	return fields
}

// Len counts a list's elements or a map's entries.
func (v Value) Len() int { return len(v.Items()) + len(v.Fields()) }

// Blob describes an asset or archive; it is zero for other kinds.
func (v Value) Blob() Blob {
	if b, ok := v.more.(*Blob); ok {
		return *b
	}
	return Blob{}
}

// Ref describes a resource reference; it is zero for other kinds.
func (v Value) Ref() Ref {
	if r, ok := v.more.(*Ref); ok {
		return *r
	}
	return Ref{}
}

func (v Value) find(key string) (int, bool) {
	return slices.BinarySearchFunc(v.Fields(), key, func(f Field, key string) int { return strings.Compare(f.Key, key) })
}

// Lookup finds a map's entry, with the entry's own marks only.
func (v Value) Lookup(key string) (Value, bool) {
	if at, ok := v.find(key); ok {
		return v.Fields()[at].Value, true
	}
	return Value{}, false
}

// Get is Lookup, with null for a missing entry.
func (v Value) Get(key string) Value {
	entry, _ := v.Lookup(key)
	return entry
}

// With returns the map with one entry set. Any other kind counts as an empty map.
func (v Value) With(key string, entry Value) Value {
	at, replaces := v.find(key)
	rest := v.Fields()[at:]
	if replaces {
		rest = rest[1:]
	}
	fields := append(append(append(make([]Field, 0, at+1+len(rest)), v.Fields()[:at]...), Field{key, entry}), rest...)
	return Value{kind: KindMap, more: fields}.MarkedLike(v)
}

// Without returns the map with one entry removed.
func (v Value) Without(key string) Value {
	if at, ok := v.find(key); ok {
		v.more = slices.Delete(slices.Clone(v.Fields()), at, at+1)
	}
	return v
}

// Nodes yields v and everything inside it, parents first.
func (v Value) Nodes() iter.Seq[Value] {
	return func(yield func(Value) bool) { v.visit(yield) }
}

func (v Value) visit(yield func(Value) bool) bool {
	if !yield(v) {
		return false
	}
	switch more := v.more.(type) {
	case []Value:
		for _, item := range more {
			if !item.visit(yield) {
				return false
			}
		}
	case []Field:
		for _, field := range more {
			if !field.Value.visit(yield) {
				return false
			}
		}
	case *Blob:
		return more.Members.IsNull() || more.Members.visit(yield)
	case *Ref:
		return more.ID.IsNull() || more.ID.visit(yield)
	}
	return true
}

// Transform rebuilds v with change applied to every node, children first.
func (v Value) Transform(change func(Value) Value) Value {
	return change(v.WithChildren(func(child Value) Value { return child.Transform(change) }))
}

// WithChildren returns v, with its own marks, after change has replaced each value directly inside it.
// A list or map in which nothing changes is not copied.
func (v Value) WithChildren(change func(Value) Value) Value {
	switch more := v.more.(type) {
	case []Value:
		if items := changeEach(more, func(item *Value) *Value { return item }, change); items != nil {
			v.more = items
		}
	case []Field:
		if fields := changeEach(more, func(field *Field) *Value { return &field.Value }, change); fields != nil {
			v.more = fields
		}
	case *Blob:
		if !more.Members.IsNull() {
			blob := *more
			blob.Members = change(blob.Members)
			v.more = &blob
		}
	case *Ref:
		if !more.ID.IsNull() {
			ref := *more
			ref.ID = change(ref.ID)
			v.more = &ref
		}
	}
	return v
}

// ContainsUnknown reports whether v or anything inside it is unknown.
func (v Value) ContainsUnknown() bool {
	return !v.visit(func(node Value) bool { return !node.IsUnknown() })
}

// Equal compares content and ignores marks. Two unknowns are equal.
func (v Value) Equal(other Value) bool { return equal(v, other, false) }

// Identical is Equal, with secret marks in the same places.
func (v Value) Identical(other Value) bool { return equal(v, other, true) }

func equal(a, b Value, secrecy bool) bool {
	if a.kind != b.kind || a.truth != b.truth || a.text != b.text || (secrecy && a.secret != b.secret) {
		return false
	}
	switch a.kind {
	case KindList:
		return slices.EqualFunc(a.Items(), b.Items(), func(x, y Value) bool { return equal(x, y, secrecy) })
	case KindMap:
		return slices.EqualFunc(a.Fields(), b.Fields(), func(x, y Field) bool {
			return x.Key == y.Key && equal(x.Value, y.Value, secrecy)
		})
	case KindAsset, KindArchive:
		x, y := a.Blob(), b.Blob()
		if x.Hash != "" && y.Hash != "" && !secrecy {
			return x.Hash == y.Hash
		}
		return x.Hash == y.Hash && x.Text == y.Text && x.Path == y.Path && x.URI == y.URI && equal(x.Members, y.Members, secrecy)
	case KindRef:
		return a.Ref().URN == b.Ref().URN && equal(a.Ref().ID, b.Ref().ID, secrecy)
	default:
		return true
	}
}
