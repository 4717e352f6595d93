package schema

import (
	"fmt"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
)

// Conform checks v against t and returns it in canonical form: aliases respelled, null
// properties dropped, secret properties marked, and scalars converted where no information
// is lost (80 and "80", true and "true"). Unknowns fit any type, and marks are kept.
// Each problem carries the path as it was written, and never quotes a secret.
func Conform(t *Type, v value.Value) (value.Value, diag.List) {
	var c conformer
	if t != nil && t.Kind == Object && v.IsNull() {
		v = value.Map()
	}
	return c.conform(t, v, nil, false), c.problems
}

// ConformPart is Conform for a value that may leave out required properties.
func ConformPart(t *Type, v value.Value) (value.Value, diag.List) {
	c := conformer{partial: true}
	return c.conform(t, v, nil, false), c.problems
}

type conformer struct {
	problems diag.List
	partial  bool
}

func (c *conformer) report(at value.Path, hint, format string, args ...any) {
	c.problems = append(c.problems, diag.Diagnostic{Path: at, Message: fmt.Sprintf(format, args...), Hint: hint})
}

func (c *conformer) conform(t *Type, v value.Value, at value.Path, secret bool) value.Value {
	if t == nil || t.Kind == Any || v.IsNull() || v.IsUnknown() {
		return v
	}
	if t.Verbatim && len(at) > 0 && len(v.Origins()) > 0 {
		return v // one provider's output is for the other provider to judge
	}
	secret = secret || v.IsSecret()
	switch kind := v.Kind(); {
	case t.Kind == Object && kind == value.KindMap:
		return c.object(t, v, at, secret)
	case t.Kind == Object && t.Single && kind == value.KindList && v.Len() == 0:
		return value.Null()
	case t.Kind == Object && t.Single && kind == value.KindList && v.Len() == 1:
		return c.conform(t, v.Items()[0], at.Index(0), secret).MarkedLike(v)
	case t.Kind == Map && kind == value.KindMap:
		fields := make([]value.Field, v.Len())
		for i, field := range v.Fields() {
			fields[i] = value.Field{Key: field.Key, Value: c.conform(t.Elem, field.Value, keyed(at, field.Key, secret), secret)}
		}
		return value.Map(fields...).MarkedLike(v)
	case (t.Kind == List || t.Kind == Set) && kind == value.KindList:
		items := make([]value.Value, v.Len())
		for i, item := range v.Items() {
			items[i] = c.conform(t.Elem, item, at.Index(i), secret)
		}
		return value.List(items...).MarkedLike(v)
	}
	want := t.Kind
	if t.Verbatim && want == Integer {
		want = Number // as in Pulumi YAML
	}
	converted, ok := scalar(want, v)
	if t.Verbatim && (ok || t.Kind == String && v.Kind() == value.KindRef) {
		return v
	} else if ok {
		return converted
	}
	hint := ""
	if (t.Kind == List || t.Kind == Set) && t.Elem != nil && t.Elem.Kind == Object && v.Kind() == value.KindMap {
		hint = "This block can be repeated, so write it as a list, even of one: [{...}]."
	}
	c.report(at, hint, "expected %s, found %s", withArticle(want.String()), describe(v, secret))
	return v
}

// keyed extends a path, unless the key is part of a secret.
func keyed(at value.Path, key string, secret bool) value.Path {
	if secret {
		return at
	}
	return at.Key(key)
}

func (c *conformer) object(t *Type, v value.Value, at value.Path, secret bool) value.Value {
	fields := make([]value.Field, 0, v.Len())
	given := make(map[*Property]string, v.Len())
	misspelt := map[string]bool{}
	for _, field := range v.Fields() {
		property, here := t.Property(field.Key), keyed(at, field.Key, secret)
		if property == nil {
			misspelt[diag.Nearest(field.Key, t.PropertyNames())] = true
			c.report(here, diag.Suggest(field.Key, t.PropertyNames()), "unknown property")
			continue
		}
		entry := c.conform(property.Type, field.Value, here, secret || property.Secret)
		if entry.IsNull() {
			continue
		}
		if other, twice := given[property]; twice {
			c.report(here, "Remove one of the two.", "this property is also set as %q", other)
		}
		given[property] = field.Key
		fields = append(fields, value.Field{Key: property.Name, Value: entry.SecretIf(property.Secret || property.WriteOnly)})
	}
	for _, property := range t.Properties {
		_, set := given[property]
		if !set && t.Verbatim {
			_, set = v.Lookup(property.Name) // as null
		}
		if property.Required && !set && !c.partial && !misspelt[property.Name] {
			c.report(at, "", "the required property %q is missing", property.Name)
		}
	}
	return value.Map(fields...).MarkedLike(v)
}

func scalar(want Kind, v value.Value) (value.Value, bool) {
	kind := v.Kind()
	switch want {
	case String:
		if kind == value.KindRef && !v.Ref().ID.IsNull() {
			return v.Ref().ID.MarkedLike(v).From(value.Origin{Resource: v.Ref().URN, Output: "id"}), true
		}
		return value.String(v.Text()).MarkedLike(v), kind == value.KindString || kind == value.KindNumber || kind == value.KindBool
	case Bool:
		return value.Bool(v.Text() == "true").MarkedLike(v), v.Text() == "true" || v.Text() == "false"
	case Number, Integer:
		number, err := value.ParseNumber(v.Text())
		return number.MarkedLike(v), err == nil && (want == Number || number.IsInteger())
	case Asset:
		return v, kind == value.KindAsset || kind == value.KindArchive
	case Archive:
		return v, kind == value.KindArchive
	default:
		return v, false
	}
}

func describe(v value.Value, secret bool) string {
	const longestQuoted = 40
	if text := v.Text(); text == "" || secret || len(text) > longestQuoted {
		return withArticle(v.Kind().String())
	}
	return fmt.Sprintf("the %s %s", v.Kind(), v)
}

func withArticle(noun string) string {
	if strings.ContainsAny(noun[:1], "aeiou") {
		return "an " + noun
	}
	return "a " + noun
}
