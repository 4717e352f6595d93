package yaml

import (
	"reflect"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// A celView shows a term to CEL, taking its parts only as they are asked for. On its own it
// stands for an asset or an archive, which can only be passed along and compared.
type celView struct {
	reader *celReader
	term   term
}

func (v celView) original() term { return v.term }

func (v celView) part(step value.Step) ref.Val {
	return v.reader.take(v.reader.scope.descend(v.term, step))
}

func (v celView) Value() any                                  { return v.term.Value }
func (v celView) Type() ref.Type                              { return types.NewOpaqueType(v.term.Kind().String()) }
func (v celView) ConvertToType(ref.Type) ref.Val              { return types.NoSuchOverloadErr() }
func (v celView) ConvertToNative(t reflect.Type) (any, error) { return opaque{}.ConvertToNative(t) }

func (v celView) Equal(other ref.Val) ref.Val {
	view, ok := other.(celView)
	return types.Bool(ok && v.term.Equal(view.term.Value))
}

type celList struct{ celView }

// all takes every item.
func (l celList) all() traits.Lister {
	items := make([]ref.Val, l.term.Len())
	for i := range items {
		items[i] = l.part(indexStep(i))
	}
	return types.NewRefValList(types.DefaultTypeAdapter, items)
}

func (l celList) Type() ref.Type                              { return types.ListType }
func (l celList) Size() ref.Val                               { return types.Int(l.term.Len()) }
func (l celList) Add(other ref.Val) ref.Val                   { return l.all().Add(other) }
func (l celList) Contains(item ref.Val) ref.Val               { return l.all().Contains(item) }
func (l celList) Iterator() traits.Iterator                   { return l.all().Iterator() }
func (l celList) Equal(other ref.Val) ref.Val                 { return l.all().Equal(other) }
func (l celList) ConvertToType(t ref.Type) ref.Val            { return l.all().ConvertToType(t) }
func (l celList) ConvertToNative(t reflect.Type) (any, error) { return l.all().ConvertToNative(t) }

func (l celList) Get(index ref.Val) ref.Val {
	at, err := types.IndexOrError(index)
	if err != nil {
		return types.WrapErr(err)
	}
	if at < 0 {
		return types.NewErr("index %d is negative", at)
	}
	return l.part(indexStep(at))
}

// A celMap shows a map, or a resource as the map of its id, urn and outputs.
type celMap struct{ celView }

// hasSchema reports whether every valid key can be read, as null if it is not set.
func (m celMap) hasSchema() bool {
	typ := m.term.known().typ
	return m.term.Kind() == value.KindRef || (typ != nil && typ.Kind == schema.Object)
}

func (m celMap) keys() []string {
	var keys []string
	content := m.term.Value
	if m.term.Kind() == value.KindRef {
		if made := m.reader.scope.instances.find(m.term.Ref().URN); made != nil {
			content = made.outputs.From(value.Origin{Resource: made.urn})
			m.reader.note(content)
		}
		content = content.With("id", value.Null()).With("urn", value.Null())
	}
	for _, field := range content.Fields() {
		keys = append(keys, field.Key)
	}
	return keys
}

// all takes every entry.
func (m celMap) all() traits.Mapper {
	entries := map[ref.Val]ref.Val{}
	for _, key := range m.keys() {
		entries[types.String(key)] = m.part(value.Step{Key: key})
	}
	return types.NewRefValMap(types.DefaultTypeAdapter, entries)
}

func (m celMap) Type() ref.Type                              { return types.MapType }
func (m celMap) ConvertToType(t ref.Type) ref.Val            { return m.all().ConvertToType(t) }
func (m celMap) ConvertToNative(t reflect.Type) (any, error) { return m.all().ConvertToNative(t) }

func (m celMap) Size() ref.Val {
	if m.term.Kind() == value.KindRef {
		return types.Int(len(m.keys()))
	}
	return types.Int(m.term.Len())
}

func (m celMap) Iterator() traits.Iterator {
	return types.NewStringList(types.DefaultTypeAdapter, m.keys()).Iterator()
}

func (m celMap) Equal(other ref.Val) ref.Val {
	if view, ok := other.(celMap); ok && m.term.Kind() == value.KindRef {
		return types.Bool(m.term.Ref().URN == view.term.Ref().URN)
	}
	return m.all().Equal(other)
}

func (m celMap) Contains(key ref.Val) ref.Val {
	text, ok := key.(types.String)
	if !ok || !m.hasSchema() {
		_, found := m.term.Lookup(string(text))
		return types.Bool(ok && found)
	}
	t, err := m.reader.scope.descend(m.term, value.Step{Key: string(text)})
	if err != nil {
		return types.False
	}
	m.reader.note(t.Value)
	return types.Bool(!t.IsNull())
}

func (m celMap) Find(key ref.Val) (ref.Val, bool) {
	text, ok := key.(types.String)
	if _, found := m.term.Lookup(string(text)); !ok || (!found && !m.hasSchema() && m.term.known().entry == "") {
		return nil, false
	}
	return m.part(value.Step{Key: string(text)}), true
}

func (m celMap) Get(key ref.Val) ref.Val {
	if entry, found := m.Find(key); found {
		return entry
	}
	return types.NewErr("no such key: %v", key)
}

// An orderedMap is one of CEL's own maps, which are Go's, visited in key order.
type orderedMap struct{ traits.Mapper }

func (m orderedMap) Iterator() traits.Iterator {
	return types.NewRefValList(types.DefaultTypeAdapter, sortedKeys(m.Mapper)).Iterator()
}

func ordered(v ref.Val) ref.Val {
	if m, ok := v.(traits.Mapper); ok {
		return orderedMap{m}
	}
	return v
}

func compareKeys(a, b ref.Val) int {
	if comparer, ok := a.(traits.Comparer); ok && a.Type() == b.Type() {
		if order, ok := comparer.Compare(b).(types.Int); ok {
			return int(order)
		}
	}
	return strings.Compare(a.Type().TypeName(), b.Type().TypeName())
}
