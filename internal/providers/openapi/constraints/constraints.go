// Package constraints holds values to what a specification says of them beyond their types.
package constraints

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// Check finds all the ways in which v, which lies at a path, breaks its shape's enums, bounds, patterns
// and alternatives. v has a program's names, and conforms to the shape's type. An unknown may yet
// fit. No problem quotes a secret.
func Check(shape *api.Shape, v value.Value, at value.Path) diag.List {
	return (&place{v: v, at: at, spelling: shape, secret: v.IsSecret()}).check(shape)
}

// place is a part of the value. It remembers its verdict on each shape, as nested alternatives
// would otherwise ask for it exponentially often.
type place struct {
	v  value.Value
	at value.Path
	// spelling is the shape that the program wrote it for. Only if that is an Object are its keys
	// a program's names, whatever alternative it is held against.
	spelling *api.Shape
	secret   bool
	inner    map[string]*place
	verdicts map[*api.Shape]diag.List
}

func (p *place) problem(format string, args ...any) diag.Diagnostic {
	return diag.Diagnostic{Path: p.at, Message: fmt.Sprintf(format, args...)}
}

func (p *place) spelt(wire string) *api.Field {
	if p.spelling == nil || p.spelling.Kind != schema.Object {
		return nil
	}
	return p.spelling.Field(wire)
}

// key is how the program writes a name in JSON.
func (p *place) key(wire string) string {
	if field := p.spelt(wire); field != nil {
		return field.Name
	}
	return wire
}

func (p *place) enter(key string, v value.Value, at value.Path) *place {
	if p.inner == nil {
		p.inner = map[string]*place{}
	}
	if p.inner[key] == nil {
		p.inner[key] = &place{v: v, at: at, secret: p.secret || v.IsSecret()}
		if p.spelling != nil {
			p.inner[key].spelling = p.spelling.Elem
		}
	}
	return p.inner[key]
}

func (p *place) entry(wire string) *place {
	key, field := p.key(wire), p.spelt(wire)
	at := p.at
	if !p.secret || field != nil { // a map's keys are part of the secret
		at = at.Key(key)
	}
	inner := p.enter(key, p.v.Get(key), at)
	if field != nil {
		inner.spelling, inner.secret = field.Shape, inner.secret || field.Secret || field.WriteOnly
	}
	return inner
}

func (p *place) check(shape *api.Shape) diag.List {
	if shape == nil || p.v.IsNull() || p.v.IsUnknown() {
		return nil
	} else if verdict, known := p.verdicts[shape]; known {
		return verdict
	} else if p.verdicts == nil {
		p.verdicts = map[*api.Shape]diag.List{}
	}
	p.verdicts[shape] = nil // for an alternative that leads back here
	problems := p.checkItself(shape)
	if len(problems) == 0 {
		problems = slices.Concat(p.checkAlternatives(shape.OneOf, true), p.checkAlternatives(shape.AnyOf, false))
	}
	p.verdicts[shape] = problems
	return problems
}

func (p *place) checkItself(shape *api.Shape) diag.List {
	if !fitsKind(shape.Kind, p.v) {
		return diag.List{p.problem("expected %s, found %s", nounOf(shape.Kind), p.described())}
	}
	problems := p.checkEnum(shape)
	switch p.v.Kind() {
	case value.KindString:
		return slices.Concat(problems, p.checkText(shape))
	case value.KindNumber:
		return slices.Concat(problems, p.checkNumber(shape))
	case value.KindList:
		return slices.Concat(problems, p.checkList(shape))
	case value.KindMap:
		return slices.Concat(problems, p.checkObject(shape))
	default:
		return problems
	}
}

// fitsKind matters within alternatives, which the value's type does not cover.
func fitsKind(kind schema.Kind, v value.Value) bool {
	switch kind {
	case schema.Bool:
		return v.Kind() == value.KindBool
	case schema.Number:
		return v.Kind() == value.KindNumber
	case schema.Integer:
		return v.IsInteger()
	case schema.String:
		return v.Kind() == value.KindString
	case schema.List, schema.Set:
		return v.Kind() == value.KindList
	case schema.Map, schema.Object:
		return v.Kind() == value.KindMap
	default:
		return true
	}
}

func nounOf(kind schema.Kind) string {
	if kind == schema.Integer || kind == schema.Object {
		return "an " + kind.String()
	}
	return "a " + kind.String()
}

// described quotes a short scalar that is no secret.
func (p *place) described() string {
	const longestQuoted = 60
	if p.secret || len(p.v.Text()) > longestQuoted || p.v.Text() == "" && p.v.Kind() != value.KindString {
		return "the " + p.v.Kind().String() + " given"
	}
	return p.v.String()
}

func (p *place) checkList(shape *api.Shape) (problems diag.List) {
	if shape.Kind != schema.Any {
		problems = p.checkLength(shape, p.v.Len(), "item")
	}
	seen := map[string]int{}
	for i, item := range p.v.Items() {
		inner := p.enter(strconv.Itoa(i), item, p.at.Index(i))
		problems = append(problems, inner.check(shape.Elem)...)
		if shape.Kind != schema.Set || item.ContainsUnknown() {
			continue
		}
		text := item.Revealed().String()
		if first, repeated := seen[text]; repeated {
			problems = append(problems, inner.problem("it repeats item %d, and the items must all differ", first))
		} else {
			seen[text] = i
		}
	}
	return problems
}

func (p *place) checkObject(shape *api.Shape) (problems diag.List) {
	if shape.Kind != schema.Any {
		problems = p.checkLength(shape, p.v.Len(), "key")
	}
	for _, field := range shape.Fields {
		if key := p.key(field.Wire); !p.v.Get(key).IsNull() {
			problems = append(problems, p.entry(field.Wire).check(field.Shape)...)
		} else if _, asNull := p.v.Lookup(key); field.Required && !field.ReadOnly && !p.isReadOnly(field.Wire) && (!asNull || field.Shape == nil || !field.Shape.Nullable) {
			problems = append(problems, p.problem("the required property %q is missing", key))
		}
	}
	if shape.Elem != nil && (p.spelling == nil || p.spelling.Kind != schema.Object) {
		for _, given := range p.v.Fields() {
			if field := shape.Field(given.Key); field == nil || field.Shape == nil {
				problems = append(problems, p.entry(given.Key).check(shape.Elem)...)
			}
		}
	}
	return problems
}

func (p *place) isReadOnly(wire string) bool {
	field := p.spelt(wire)
	return field != nil && field.ReadOnly
}
