package celvalue

import (
	"reflect"
	"slices"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"github.com/corbel-iac/corbel/internal/value"
)

// A Source hands over the parts of a list or map, only as they are asked for.
type Source interface {
	Len() int
	Part(step value.Step) ref.Val
}

// A MapSource is the Source of a map.
type MapSource interface {
	Source
	Keys() []string
	// Has reports whether a key is set, and Offers whether it may be asked for.
	Has(key string) bool
	Offers(key string) bool
}

// List shows a source as a list. The result's Value is the source.
func List(source Source) ref.Val { return list{source} }

// Map shows a source as a map. The result's Value is the source. A source that has the method
// Same(other any) (same, decided bool) may settle its comparison with another itself.
func Map(source MapSource) ref.Val { return mapping{source} }

type list struct{ source Source }

func (l list) item(i int) ref.Val { return l.source.Part(value.Step{Kind: value.StepIndex, Index: i}) }

// all takes every item.
func (l list) all() traits.Lister {
	items := make([]ref.Val, l.source.Len())
	for i := range items {
		items[i] = l.item(i)
	}
	return types.NewRefValList(types.DefaultTypeAdapter, items)
}

func (l list) Value() any                                  { return l.source }
func (l list) Type() ref.Type                              { return types.ListType }
func (l list) Size() ref.Val                               { return types.Int(l.source.Len()) }
func (l list) Add(other ref.Val) ref.Val                   { return l.all().Add(other) }
func (l list) Contains(item ref.Val) ref.Val               { return l.all().Contains(item) }
func (l list) Iterator() traits.Iterator                   { return l.all().Iterator() }
func (l list) Equal(other ref.Val) ref.Val                 { return l.all().Equal(other) }
func (l list) ConvertToType(t ref.Type) ref.Val            { return l.all().ConvertToType(t) }
func (l list) ConvertToNative(t reflect.Type) (any, error) { return l.all().ConvertToNative(t) }

func (l list) Get(index ref.Val) ref.Val {
	at, err := types.IndexOrError(index)
	if err != nil {
		return types.WrapErr(err)
	}
	if at < 0 {
		return types.NewErr("index %d is negative", at)
	}
	return l.item(at)
}

type mapping struct{ source MapSource }

// all takes every entry.
func (m mapping) all() traits.Mapper {
	entries := map[ref.Val]ref.Val{}
	for _, key := range m.source.Keys() {
		entries[types.String(key)] = m.source.Part(value.Step{Key: key})
	}
	return types.NewRefValMap(types.DefaultTypeAdapter, entries)
}

func (m mapping) Value() any                                  { return m.source }
func (m mapping) Type() ref.Type                              { return types.MapType }
func (m mapping) Size() ref.Val                               { return types.Int(m.source.Len()) }
func (m mapping) ConvertToType(t ref.Type) ref.Val            { return m.all().ConvertToType(t) }
func (m mapping) ConvertToNative(t reflect.Type) (any, error) { return m.all().ConvertToNative(t) }

func (m mapping) Iterator() traits.Iterator {
	return types.NewStringList(types.DefaultTypeAdapter, m.source.Keys()).Iterator()
}

func (m mapping) Equal(other ref.Val) ref.Val {
	if own, ok := m.source.(interface{ Same(any) (bool, bool) }); ok {
		if same, decided := own.Same(other.Value()); decided {
			return types.Bool(same)
		}
	}
	return m.all().Equal(other)
}

func (m mapping) Contains(key ref.Val) ref.Val {
	text, ok := key.(types.String)
	return types.Bool(ok && m.source.Has(string(text)))
}

func (m mapping) Find(key ref.Val) (ref.Val, bool) {
	text, ok := key.(types.String)
	if !ok || !m.source.Offers(string(text)) {
		return nil, false
	}
	return m.source.Part(value.Step{Key: string(text)}), true
}

func (m mapping) Get(key ref.Val) ref.Val {
	if entry, found := m.Find(key); found {
		return entry
	}
	return types.NewErr("no such key: %v", key)
}

// Blob shows an asset or an archive, which can only be passed along and compared. The
// result's Value is source.
func Blob(v value.Value, source any) ref.Val { return blob{content: v, source: source} }

type blob struct {
	Opaque
	content value.Value
	source  any
}

func (b blob) Value() any     { return b.source }
func (b blob) Type() ref.Type { return types.NewOpaqueType(b.content.Kind().String()) }

func (b blob) Equal(other ref.Val) ref.Val {
	that, ok := other.(blob)
	return types.Bool(ok && b.content.Equal(that.content))
}

// An orderedMap is one of CEL's own maps, which are Go's, visited in key order.
type orderedMap struct{ traits.Mapper }

func (m orderedMap) Iterator() traits.Iterator {
	return types.NewRefValList(types.DefaultTypeAdapter, SortedKeys(m.Mapper)).Iterator()
}

// Ordered makes a loop visit a map in key order. Other values pass through.
func Ordered(v ref.Val) ref.Val {
	if m, ok := v.(traits.Mapper); ok {
		return orderedMap{m}
	}
	return v
}

// SortedKeys lists a map's keys.
func SortedKeys(m traits.Mapper) []ref.Val {
	var keys []ref.Val
	for each := m.Iterator(); each.HasNext() == types.True; {
		keys = append(keys, each.Next())
	}
	slices.SortFunc(keys, compareKeys)
	return keys
}

func compareKeys(a, b ref.Val) int {
	if comparer, ok := a.(traits.Comparer); ok && a.Type() == b.Type() {
		if order, ok := comparer.Compare(b).(types.Int); ok {
			return int(order)
		}
	}
	return strings.Compare(a.Type().TypeName(), b.Type().TypeName())
}
