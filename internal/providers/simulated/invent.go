package simulated

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

const (
	// inventedTime is far enough ahead that nothing seems to have expired.
	inventedTime = "2099-01-01T00:00:00Z"
	// deepestInvention bounds the path of an invented value, since types may be recursive.
	deepestInvention = 7
)

var (
	inventedText = regexp.MustCompile(`-sim[0-9a-f]{6}`)
	timeName     = regexp.MustCompile(`[a-z](Time|At|Date)$|(?i:rfc3339|timestamp)$`)
)

// An inventor makes the values of one object or call. They do not depend on an object's inputs,
// so that one edit does not change a whole snapshot, and no secret goes into a hash.
type inventor struct {
	label, seed string
	// number is what every invented number is.
	number value.Value
}

func inventorFor(u urn.URN, generation int, inputs value.Value) inventor {
	from := inventor{label: u.Name(), seed: fmt.Sprint(generation, " ", u), number: value.Int(1)}
	if least := inputs.Get("min"); least.Kind() == value.KindNumber {
		from.number = least
	}
	return from
}

// fill replaces the unknowns in v, which is of type t.
func (from inventor) fill(t *schema.Type, v value.Value, at value.Path) value.Value {
	switch {
	case v.IsUnknown():
		return from.invent(t, at).MarkedLike(v)
	case !v.ContainsUnknown():
		return v
	}
	return mapElements(v, func(step value.Step, element value.Value) value.Value {
		return from.fill(typeAt(t, step), element, append(slices.Clip(at), step))
	})
}

func (from inventor) invent(t *schema.Type, at value.Path) value.Value {
	if t == nil {
		return from.text(at)
	}
	switch t.Kind {
	case schema.Bool:
		return value.Bool(false)
	case schema.Number, schema.Integer:
		return from.number
	case schema.Map:
		return value.Map()
	case schema.List, schema.Set:
		if len(at) >= deepestInvention {
			return value.List()
		}
		return value.List(from.invent(t.Elem, at.Index(0)))
	case schema.Object:
		var fields []value.Field
		for _, property := range t.Properties {
			if len(at) < deepestInvention && !property.WriteOnly {
				fields = append(fields, value.Field{Key: property.Name, Value: from.invent(property.Type, at.Key(property.Name)).SecretIf(property.Secret)})
			}
		}
		return value.Map(fields...)
	case schema.Asset:
		text := from.text(at).Text()
		return value.Asset(value.Blob{Text: text, Hash: fmt.Sprintf("%x", sha256.Sum256([]byte(text)))})
	case schema.Archive:
		return value.Archive(value.Blob{Members: value.Map()})
	}
	return from.text(at)
}

// text says where it came from, as in "vpc-arn-sim3fa2c1", unless its name asks for a format.
func (from inventor) text(at value.Path) value.Value {
	name := "result"
	for _, step := range at {
		if step.Kind == value.StepKey {
			name = step.Key
		}
	}
	sum := sha256.Sum256([]byte(from.seed + " " + at.String()))
	text := fmt.Sprintf("%s-%s-sim%x", from.label, name, sum[:3])
	switch {
	case timeName.MatchString(name):
		text = inventedTime
	case strings.HasSuffix(strings.ToLower(name), "base64"):
		text = base64.StdEncoding.EncodeToString([]byte(text))
	}
	return value.String(text)
}

// withoutInvented makes unknown what may have been invented, so that no provider judges it.
func withoutInvented(v value.Value) value.Value {
	return v.Transform(func(node value.Value) value.Value {
		if inventedText.MatchString(node.Text()) || node.Equal(value.Int(1)) && len(node.Origins()) > 0 {
			return value.Unknown().MarkedLike(node)
		}
		return node
	})
}

// overlay lays a mock over a value: maps merge, and anything else takes the value's place.
func overlay(v, mock value.Value) value.Value {
	if mock.IsNull() {
		return v
	} else if v.Kind() != value.KindMap || mock.Kind() != value.KindMap {
		return mock.MarkedLike(v)
	}
	for _, field := range mock.Fields() {
		v = v.With(field.Key, overlay(v.Get(field.Key), field.Value))
	}
	return v.MarkedLike(mock)
}
