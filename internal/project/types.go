package project

import (
	"fmt"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// ConfigType is a declared type. A nil one allows any value.
type ConfigType struct {
	Kind value.Kind
	// Integer narrows a number.
	Integer bool
	// Items is the type of a list's elements.
	Items *ConfigType
}

var typesByName = map[string]ConfigType{
	"string":  {Kind: value.KindString},
	"number":  {Kind: value.KindNumber},
	"integer": {Kind: value.KindNumber, Integer: true},
	"int":     {Kind: value.KindNumber, Integer: true},
	"boolean": {Kind: value.KindBool},
	"bool":    {Kind: value.KindBool},
	"array":   {Kind: value.KindList},
	"object":  {Kind: value.KindMap},
}

func (t *ConfigType) String() string {
	switch {
	case t == nil:
		return "any"
	case t.Integer:
		return "integer"
	case t.Kind == value.KindMap:
		return "object"
	case t.Items != nil:
		return "list of " + t.Items.String()
	}
	return t.Kind.String()
}

// configType reads the `type` and `items` of a map.
func (r *reader) configType(node *yamldoc.Node) *ConfigType {
	var declared *ConfigType
	if name := node.Get("type"); name != nil && name.Kind == yamldoc.Map {
		r.IsMapOf(name, "a type", "type", "items")
		declared = r.configType(name)
	} else if text := r.Text(name, "type"); text != "" {
		if declared = namedType(strings.ToLower(text), 0); declared == nil {
			r.Report(diag.Errorf(name.Pos, "unknown config type %q", text).
				WithHint("The types are string, integer, number, boolean, object, array and List<TYPE>."))
			return nil
		}
	}
	if items := node.Get("items"); r.IsMapOf(items, "items", "type", "items") {
		if declared == nil || declared.Kind != value.KindList || declared.Items != nil {
			r.Report(diag.Errorf(items.Pos, "items goes only with `type: array`"))
			return declared
		}
		declared.Items = r.configType(items)
	}
	return declared
}

func namedType(name string, depth int) *ConfigType {
	name = strings.TrimSpace(name)
	if named, ok := typesByName[name]; ok {
		return &named
	}
	if inner, ok := strings.CutPrefix(name, "list<"); ok && strings.HasSuffix(inner, ">") && depth < yamldoc.MaxDepth {
		if items := namedType(strings.TrimSuffix(inner, ">"), depth+1); items != nil {
			return &ConfigType{Kind: value.KindList, Items: items}
		}
	}
	return nil
}

func typeLike(example value.Value) *ConfigType {
	if example.IsNull() || example.IsUnknown() {
		return nil
	}
	return &ConfigType{Kind: example.Kind()}
}

// Element is the type of a list's elements, or nil.
func (t *ConfigType) Element() *ConfigType {
	if t == nil {
		return nil
	}
	return t.Items
}

// Read converts node. Where the type is string, a scalar keeps its text: 1.10 is not 1.1.
func (t *ConfigType) Read(node *yamldoc.Node) value.Value {
	switch {
	case t != nil && t.Kind == value.KindString && node.IsScalar():
		return value.String(node.Text)
	case t.Element() != nil && node.Kind == yamldoc.List:
		items := make([]value.Value, len(node.Items))
		for i, item := range node.Items {
			items[i] = t.Items.Read(item)
		}
		return value.List(items...)
	}
	return node.Value()
}

func (t *ConfigType) coerce(v value.Value, at value.Path) (value.Value, error) {
	if t == nil || v.IsUnknown() {
		return v, nil
	}
	result := v
	switch {
	case t.Kind == value.KindString && (v.Kind() == value.KindNumber || v.Kind() == value.KindBool):
		result = value.String(v.Text())
	case t.Kind != value.KindString && v.Kind() == value.KindString:
		result = t.parse(v.Text())
	}
	if result.Kind() != t.Kind || t.Integer && !result.IsInteger() {
		return value.Value{}, t.mismatch(v, at)
	}
	if t.Items != nil {
		items := make([]value.Value, result.Len())
		for i, item := range result.Items() {
			var err error
			if items[i], err = t.Items.coerce(item, at.Index(i)); err != nil {
				return value.Value{}, err
			}
		}
		result = value.List(items...)
	}
	return result.MarkedLike(v), nil
}

// parse reads text as JSON if t is a list or an object, and else as a scalar. Failure is null.
func (t *ConfigType) parse(text string) value.Value {
	if t.Kind != value.KindList && t.Kind != value.KindMap {
		text = strings.TrimSpace(text)
		return (&yamldoc.Node{Kind: yamldoc.PlainKind(text), Text: text}).Value()
	}
	node, problems := yamldoc.Parse("value.json", []byte(text))
	if len(problems) > 0 {
		return value.Null()
	}
	return t.Read(node)
}

func (t *ConfigType) mismatch(v value.Value, at value.Path) error {
	found := "a " + v.Kind().String()
	switch {
	case v.IsNull():
		found = "null"
	case v.Kind() == value.KindNumber && t.Integer:
		found = "a number with a fraction"
	case v.Kind() != value.KindString:
	case t.Kind == value.KindBool:
		found = "text other than true or false"
	case t.Kind == value.KindNumber:
		found = "text that is not one (write no separators, units or leading zeros)"
	default:
		found = "text that is not the JSON of one"
	}
	if len(at) > 0 {
		found += " at " + at.String()
	}
	return fmt.Errorf("expected type %s, found %s", t, found)
}
