package terraform

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
)

// A raw value is a value.Value in Terraform's shape, that of the attributes in a state file:
// Terraform's names, every attribute present, no block flattened, no marks, and a dynamic
// value boxed as {type, value}. Sets are sorted and free of duplicates, so Equal compares them.

// problem is something wrong at a raw path. Its text never quotes a value.
type problem struct {
	at   value.Path
	text string
}

type problems []problem

func (p *problems) add(at value.Path, format string, args ...any) {
	*p = append(*p, problem{slices.Clone(at), fmt.Sprintf(format, args...)})
}

func keyStep(key string) value.Step { return value.Step{Key: key} }
func indexStep(i int) value.Step    { return value.Step{Kind: value.StepIndex, Index: i} }

func absent(v value.Value) bool { return v.IsNull() || v.IsUnknown() }

// item is a list's element, or null.
func item(list value.Value, i int) value.Value {
	if items := list.Items(); i >= 0 && i < len(items) {
		return items[i]
	}
	return value.Null()
}

func child(v value.Value, step value.Step) value.Value {
	if step.Kind == value.StepKey {
		return v.Get(step.Key)
	}
	return item(v, step.Index)
}

// itemType is the type of element i of a list, set or tuple.
func (t *typ) itemType(i int) *typ {
	if t.kind == kindTuple {
		return t.items[i]
	}
	return t.elem
}

// part is one child of a value. Its field is nil unless the value is an object.
type part struct {
	typ   *typ
	field *field
	step  value.Step
	value value.Value
}

// rebuild replaces each child of v, which has t's shape at the top. A dynamic value has none.
func (t *typ) rebuild(v value.Value, change func(part) value.Value) value.Value {
	if absent(v) {
		return v
	}
	switch t.kind {
	case kindObject:
		fields := make([]value.Field, len(t.fields))
		for i, f := range t.fields {
			fields[i] = value.Field{Key: f.tfName, Value: change(part{f.typ, f, keyStep(f.tfName), v.Get(f.tfName)})}
		}
		return value.Map(fields...)
	case kindMap:
		fields := make([]value.Field, len(v.Fields()))
		for i, entry := range v.Fields() {
			fields[i] = value.Field{Key: entry.Key, Value: change(part{t.elem, nil, keyStep(entry.Key), entry.Value})}
		}
		return value.Map(fields...)
	case kindList, kindSet, kindTuple:
		items := make([]value.Value, len(v.Items()))
		for i, item := range v.Items() {
			items[i] = change(part{t.itemType(i), nil, indexStep(i), item})
		}
		if t.kind == kindSet {
			slices.SortStableFunc(items, compare)
			// Two unknowns may yet turn out different.
			items = slices.CompactFunc(items, func(a, b value.Value) bool { return a.Equal(b) && !a.ContainsUnknown() })
		}
		return value.List(items...)
	}
	return v
}

// each visits what rebuild would replace.
func (t *typ) each(v value.Value, visit func(part)) {
	switch {
	case absent(v) || t.kind == kindDynamic:
	case t.kind == kindObject:
		for _, f := range t.fields {
			visit(part{f.typ, f, keyStep(f.tfName), v.Get(f.tfName)})
		}
	default:
		for _, entry := range v.Fields() {
			visit(part{t.elem, nil, keyStep(entry.Key), entry.Value})
		}
		for i, item := range v.Items() {
			visit(part{t.itemType(i), nil, indexStep(i), item})
		}
	}
}

func compare(a, b value.Value) int {
	if a.Kind() != b.Kind() {
		return cmp.Compare(a.Kind(), b.Kind())
	}
	if a.Kind() == value.KindNumber {
		x, _ := a.Float64()
		y, _ := b.Float64()
		if x != y {
			return cmp.Compare(x, y)
		}
	}
	return cmp.Or(strings.Compare(a.Text(), b.Text()), slices.CompareFunc(a.Items(), b.Items(), compare),
		slices.CompareFunc(a.Fields(), b.Fields(), func(x, y value.Field) int {
			return cmp.Or(strings.Compare(x.Key, y.Key), compare(x.Value, y.Value))
		}))
}

// fit makes a raw value of v, which has Terraform's names and comes from the wire, a state or
// toRaw. What does not fit becomes null and is reported, so that the rest is never lost.
func (t *typ) fit(v value.Value) (value.Value, problems) {
	var found problems
	v = found.fit(t, v, make(value.Path, 0, 8))
	return v, found
}

func (p *problems) fit(t *typ, v value.Value, at value.Path) value.Value {
	if v.IsUnknown() {
		return value.Unknown()
	}
	if !v.IsNull() && (t.kind == kindDynamic || (t.boxed && isBox(v))) {
		inner, content, err := openBox(v)
		switch {
		case err != nil:
			p.add(at, "a dynamic value has no valid type")
			return value.Null()
		case t.boxed:
			v = rebox(t, inner, p.fit(inner, content, at))
		default:
			return box(inner.notation(), p.fit(inner, content, at))
		}
	}
	if v.IsNull() && t.blocks {
		if v = value.Map(); t.kind == kindList || t.kind == kindSet {
			v = value.List()
		}
	}
	if absent(v) {
		return v.Revealed()
	}
	switch t.kind {
	case kindObject, kindMap:
		if v.Kind() == value.KindMap {
			return t.rebuild(v, func(c part) value.Value { return p.fit(c.typ, c.value, append(at, c.step)) })
		}
	case kindList, kindSet, kindTuple:
		if v.Kind() == value.KindList && (t.kind != kindTuple || v.Len() == len(t.items)) {
			return t.rebuild(v, func(c part) value.Value { return p.fit(c.typ, c.value, append(at, c.step)) })
		}
	default:
		if scalar, ok := fitScalar(t.kind, v); ok {
			return scalar
		}
	}
	if t.kind == kindTuple {
		p.add(at, "expected a list of %s", diag.Count(len(t.items), "element"))
	} else {
		p.add(at, "expected the type %s, found %s", kindNames[t.kind], v.Kind())
	}
	return p.fit(t, value.Null(), at)
}

func fitScalar(want kind, v value.Value) (value.Value, bool) {
	text := v.Text()
	switch want {
	case kindString:
		return value.String(text), v.Kind() == value.KindString || text != ""
	case kindBool:
		return value.Bool(text == "true"), text == "true" || text == "false"
	}
	if v.Kind() == value.KindNumber {
		return v.Revealed().WithoutOrigins(), true
	}
	if number, err := value.ParseNumber(text); err == nil {
		return number, true
	}
	// Terraform has numbers that Corbel lacks, infinite or very long. They are carried as text.
	_, _, err := big.ParseFloat(text, 10, 1, big.ToZero)
	return value.String(text), err == nil
}

func box(notation, content value.Value) value.Value {
	if absent(content) {
		return content
	}
	return value.Map(value.Field{Key: "type", Value: notation}, value.Field{Key: "value", Value: content})
}

// isBox tells a dynamic value, in its JSON or its msgpack form, from a collection of blocks.
func isBox(v value.Value) bool {
	return v.Len() == 2 && (item(v, 0).Kind() == value.KindString || v.Get("type").Kind() == value.KindList)
}

func openBox(v value.Value) (t *typ, content value.Value, err error) {
	if v.Kind() == value.KindList {
		t, err = parseType([]byte(item(v, 0).Text()))
		return t, item(v, 1), err
	}
	t, err = typeOf(v.Get("type"))
	return t, v.Get("value"), err
}

// boxUntyped gives plain data the type that it would have as a Terraform literal.
func boxUntyped(v value.Value) value.Value { return box(literalType(v), v) }

func literalType(v value.Value) value.Value {
	switch v.Kind() {
	case value.KindNull, value.KindUnknown:
		return value.String("dynamic")
	case value.KindBool:
		return value.String("bool")
	case value.KindNumber:
		return value.String("number")
	case value.KindList:
		items := make([]value.Value, v.Len())
		for i, item := range v.Items() {
			items[i] = literalType(item)
		}
		return value.List(value.String("tuple"), value.List(items...))
	case value.KindMap:
		fields := make([]value.Field, v.Len())
		for i, entry := range v.Fields() {
			fields[i] = value.Field{Key: entry.Key, Value: literalType(entry.Value)}
		}
		return value.List(value.String("object"), value.Map(fields...))
	}
	return value.String("string")
}

// unboxed is v as plain data, without the types of its dynamic values.
func (t *typ) unboxed(v value.Value) value.Value {
	if t.kind == kindDynamic && !absent(v) {
		if inner, content, err := openBox(v); err == nil {
			return inner.unboxed(content)
		}
	}
	return t.rebuild(v, func(c part) value.Value { return c.typ.unboxed(c.value) })
}

// rebox takes v, of type actual, and boxes the parts that t calls dynamic.
func rebox(t, actual *typ, v value.Value) value.Value {
	switch {
	case actual.kind == kindDynamic:
		return v
	case t.kind == kindDynamic:
		return box(actual.notation(), v)
	}
	return actual.rebuild(v, func(c part) value.Value {
		declared := t.elem
		if f := t.field(c.step.Key); f != nil {
			declared = f.typ
		} else if c.step.Kind == value.StepIndex && c.step.Index < len(t.items) {
			declared = t.items[c.step.Index]
		}
		if declared == nil {
			return c.value
		}
		return rebox(declared, c.typ, c.value)
	})
}

// boxBlocks gives a boxed collection the type of a tuple or object of its blocks.
func (t *typ) boxBlocks(v value.Value) *typ {
	if t.kind == kindList {
		return &typ{kind: kindTuple, items: slices.Repeat([]*typ{t.elem}, v.Len())}
	}
	object := &typ{kind: kindObject}
	for _, entry := range v.Fields() {
		object.fields = append(object.fields, &field{tfName: entry.Key, typ: t.elem})
	}
	return object
}

// stored is v as a state file has it, with boxed collections in their boxes.
func (t *typ) stored(v value.Value) value.Value {
	v = t.rebuild(v, func(c part) value.Value { return c.typ.stored(c.value) })
	if t.boxed {
		return box(t.boxBlocks(v).notation(), v)
	}
	return v
}

// without makes null each attribute that matches, at any depth.
func (t *typ) without(v value.Value, match func(*field) bool) value.Value {
	return t.rebuild(v, func(c part) value.Value {
		switch {
		case c.field != nil && match(c.field):
			return value.Null()
		case c.field != nil && !c.field.nested:
			return c.value
		}
		return c.typ.without(c.value, match)
	})
}

// same reports whether two raw values are equal, whatever types their dynamic parts were given.
func (t *typ) same(a, b value.Value) bool {
	return a.Equal(b) || (t.kind != kindString && t.unboxed(a).Equal(t.unboxed(b)))
}
