package yaml

import (
	"fmt"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// Limits on one computed value. A few variables that each double the one before would
// otherwise fill any machine.
const (
	maxValueNodes = 5_000_000
	maxValueBytes = 64 << 20
)

var errTooLarge = fmt.Errorf("the value is too large: the limits are %d parts, %d MiB of text and %d levels of nesting",
	maxValueNodes, maxValueBytes>>20, yamldoc.MaxDepth)

// A term is the result of an expression: a value, and what is known about it besides.
type term struct {
	value.Value
	shape *shape // nil if nothing is
}

// A shape follows a value through variables and references. It lets an unknown be checked,
// and a scalar be spelled as it was written.
type shape struct {
	typ      *schema.Type
	resource *resource // the value is one instance of this declaration
	off      string    // the value is null because the resource of this name is off
	written  string    // the source's text, where it is not the value's own
	// entry, on a map whose missing keys are mistakes, is the word for one entry.
	entry string
	parts map[value.Step]*shape
	elem  *shape // of any part that parts lacks
}

var (
	stringType     = &schema.Type{Kind: schema.String}
	boolType       = &schema.Type{Kind: schema.Bool}
	integerType    = &schema.Type{Kind: schema.Integer}
	listType       = &schema.Type{Kind: schema.List}
	mapType        = &schema.Type{Kind: schema.Map}
	stringListType = &schema.Type{Kind: schema.List, Elem: stringType}
	stringMapType  = &schema.Type{Kind: schema.Map, Elem: stringType}
	assetType      = &schema.Type{Kind: schema.Asset}
	archiveType    = &schema.Type{Kind: schema.Archive}
)

func unknownTerm() term { return term{Value: value.Unknown()} }

func typed(v value.Value, typ *schema.Type) term {
	if typ == nil || typ.Kind == schema.Any {
		return term{Value: v}
	}
	return term{v, &shape{typ: typ}}
}

// known is the shape, or an empty one.
func (t term) known() shape {
	if t.shape == nil {
		return shape{}
	}
	return *t.shape
}

// withPart records the shape of one part. It may be called on nil.
func (s *shape) withPart(step value.Step, part *shape) *shape {
	if part == nil {
		return s
	}
	if s == nil {
		s = &shape{}
	}
	if s.parts == nil {
		s.parts = map[value.Step]*shape{}
	}
	s.parts[step] = part
	return s
}

func indexStep(i int) value.Step { return value.Step{Kind: value.StepIndex, Index: i} }

// ownMarks stands for the node v alone, without its content, as a source for MadeFrom.
func ownMarks(v value.Value) value.Value { return value.Null().MarkedLike(v) }

// noun names the kind of value that t is or, if its shape tells, will be.
func (t term) noun() string {
	noun := t.Kind().String()
	switch known := t.known(); {
	case t.IsNull():
		return noun
	case !t.IsUnknown():
	case known.resource != nil:
		noun = "resource"
	case known.typ != nil:
		noun = typeName(known.typ)
	case known.entry != "":
		noun = "map"
	}
	return withArticle(noun)
}

func typeName(t *schema.Type) string {
	if t.Elem != nil && t.Elem.Kind != schema.Any && t.Elem.Elem == nil {
		return fmt.Sprintf("%s of %ss", t.Kind, t.Elem.Kind)
	}
	return t.Kind.String()
}

func withArticle(noun string) string {
	if strings.ContainsAny(noun[:1], "aeiou") {
		return "an " + noun
	}
	return "a " + noun
}

// mayBecome reports whether an unknown of this shape could turn out to conform to want.
func (s shape) mayBecome(want *schema.Type) bool {
	switch {
	case want == nil || want.Kind == schema.Any:
		return true
	case s.resource != nil:
		return want.Kind == schema.String
	case s.typ == nil && s.entry != "":
		return convertible(mapType, want)
	}
	return convertible(s.typ, want)
}

// convertible reports whether schema.Conform accepts some value of type have as want.
func convertible(have, want *schema.Type) bool {
	if have == nil || want == nil || have.Kind == schema.Any || want.Kind == schema.Any {
		return true
	}
	switch have.Kind {
	case schema.String:
		return want.Kind == schema.String || want.Kind == schema.Bool || want.Kind == schema.Number || want.Kind == schema.Integer
	case schema.Bool:
		return want.Kind == schema.String || want.Kind == schema.Bool
	case schema.Number, schema.Integer:
		return want.Kind == schema.String || want.Kind == schema.Number || want.Kind == schema.Integer
	case schema.List, schema.Set:
		if want.Single {
			return convertible(have.Elem, mapType)
		}
		return (want.Kind == schema.List || want.Kind == schema.Set) && convertible(have.Elem, want.Elem)
	case schema.Map, schema.Object:
		return (want.Kind == schema.Map || want.Kind == schema.Object) && convertible(have.Elem, want.Elem)
	default:
		return want.Kind == schema.Asset || want.Kind == schema.Archive
	}
}

// partType is the type of one part of a t, and nil if that is not known.
func partType(t *schema.Type, step value.Step) *schema.Type {
	_, part, _ := t.Canonical(value.Path{step})
	return part
}

// applyShape does for want what schema.Conform cannot do from the value alone: it spells
// scalars as written where a string is wanted, and finds unknowns that cannot fit.
func applyShape(t term, want *schema.Type, at value.Path, problems *diag.List) value.Value {
	if t.shape == nil || want == nil || want.Kind == schema.Any {
		return t.Value
	}
	part := func(step value.Step, v value.Value) value.Value {
		inner := t.shape.parts[step]
		if inner == nil {
			return v
		}
		return applyShape(term{v, inner}, partType(want, step), append(at[:len(at):len(at)], step), problems)
	}
	switch {
	case t.IsUnknown():
		if !t.shape.mayBecome(want) {
			message := fmt.Sprintf("expected %s, found %s", withArticle(typeName(want)), t.noun())
			*problems = append(*problems, diag.Diagnostic{Path: at, Message: message})
		}
	case t.shape.written != "" && want.Kind == schema.String && (!want.Verbatim || t.Text() == ""):
		return value.String(t.shape.written).MarkedLike(t.Value)
	case t.shape.parts != nil && t.Kind() == value.KindList:
		items := make([]value.Value, t.Len())
		for i, item := range t.Items() {
			items[i] = part(indexStep(i), item)
		}
		return value.List(items...).MarkedLike(t.Value)
	case t.shape.parts != nil && t.Kind() == value.KindMap:
		fields := make([]value.Field, t.Len())
		for i, field := range t.Fields() {
			fields[i] = value.Field{Key: field.Key, Value: part(value.Step{Key: field.Key}, field.Value)}
		}
		return value.Map(fields...).MarkedLike(t.Value)
	}
	return t.Value
}

// locate finds where path, in canonical or written spelling, lies in a node of type t.
// It gives the nearest place that is written out, and at worst fallback.
func locate(node *yamldoc.Node, t *schema.Type, path value.Path, fallback diag.Pos) diag.Pos {
	pos := fallback
	for _, step := range path {
		if node != nil && node.Kind == yamldoc.List && len(node.Items) == 1 && step.Kind == value.StepKey {
			node = node.Items[0] // an object written as a list of one
		}
		if node == nil {
			break
		}
		var next *yamldoc.Node
		if step.Kind == value.StepIndex && step.Index >= 0 && step.Index < len(node.Items) {
			next = node.Items[step.Index]
			pos = next.Pos
		}
		property := t.Property(step.Key)
		for _, field := range node.Fields {
			if step.Kind == value.StepKey && (field.Key == step.Key || property != nil && t.Property(field.Key) == property) {
				next, pos = field.Value, field.KeyPos
				if field.Key == step.Key {
					break
				}
			}
		}
		node, t = next, partType(t, step)
	}
	return pos
}

// A budget counts a value's size against the limits.
type budget struct{ nodes, bytes int }

func (b *budget) spend(text string, depth int) bool {
	b.nodes++
	b.bytes += len(text)
	return b.nodes <= maxValueNodes && b.bytes <= maxValueBytes && depth <= yamldoc.MaxDepth
}

func (b *budget) admits(v value.Value, depth int) bool {
	blob := v.Blob()
	if !b.spend(v.Text()+blob.Text, depth) || (!blob.Members.IsNull() && !b.admits(blob.Members, depth+1)) {
		return false
	}
	for _, item := range v.Items() {
		if !b.admits(item, depth+1) {
			return false
		}
	}
	for _, field := range v.Fields() {
		if b.bytes += len(field.Key); !b.admits(field.Value, depth+1) {
			return false
		}
	}
	return true
}
