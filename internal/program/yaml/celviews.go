package yaml

import (
	"github.com/google/cel-go/common/types/ref"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// A celView gives CEL the parts of a term. A resource is the map of its id, urn and outputs.
type celView struct {
	reader *celReader
	term   term
}

func (v celView) Part(step value.Step) ref.Val {
	return v.reader.take(v.reader.scope.descend(v.term, step))
}

// hasSchema reports whether every valid key can be read, as null if it is not set.
func (v celView) hasSchema() bool {
	typ := v.term.known().typ
	return v.term.Kind() == value.KindRef || (typ != nil && typ.Kind == schema.Object)
}

func (v celView) Keys() []string {
	var keys []string
	content := v.term.Value
	if v.term.Kind() == value.KindRef {
		if made := v.reader.scope.instances.find(v.term.Ref().URN); made != nil {
			content = made.outputs.From(value.Origin{Resource: made.urn})
			v.reader.note(content)
		}
		content = content.With("id", value.Null()).With("urn", value.Null())
	}
	for _, field := range content.Fields() {
		keys = append(keys, field.Key)
	}
	return keys
}

func (v celView) Len() int {
	if v.term.Kind() == value.KindRef {
		return len(v.Keys())
	}
	return v.term.Len()
}

// Same compares resources by their URNs.
func (v celView) Same(other any) (same, decided bool) {
	view, ok := other.(celView)
	return v.term.Ref().URN == view.term.Ref().URN, ok && v.term.Kind() == value.KindRef
}

func (v celView) Has(key string) bool {
	if !v.hasSchema() {
		_, found := v.term.Lookup(key)
		return found
	}
	t, err := v.reader.scope.descend(v.term, value.Step{Key: key})
	if err != nil {
		return false
	}
	v.reader.note(t.Value)
	return !t.IsNull()
}

func (v celView) Offers(key string) bool {
	_, found := v.term.Lookup(key)
	return found || v.hasSchema() || v.term.known().entry != ""
}
