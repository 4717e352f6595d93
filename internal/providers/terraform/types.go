package terraform

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/corbel-iac/corbel/internal/providers/terraform/tfplugin"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

type kind uint8

const (
	kindDynamic kind = iota
	kindBool
	kindNumber
	kindString
	kindList
	kindSet
	kindMap
	kindObject
	kindTuple
)

// kindNames are the words of Terraform's type notation.
var kindNames = []string{"dynamic", "bool", "number", "string", "list", "set", "map", "object", "tuple"}

// typ is a Terraform type, with what the schema says of its attributes and blocks.
type typ struct {
	kind   kind
	elem   *typ     // of a list, set or map
	items  []*typ   // of a tuple
	fields []*field // of an object, sorted by tfName like the entries of its values

	// blocks marks a collection of blocks, or a group block. Neither is ever null.
	blocks             bool
	minItems, maxItems int
	// single marks a list or set of at most one block, which Corbel shows as that block.
	single bool
	// boxed marks a collection of blocks that travels as a dynamic value, because its
	// elements may differ in type.
	boxed bool
}

// field is an attribute or a block of an object.
type field struct {
	tfName, name string
	typ          *typ
	// nested says that the field holds attributes that each follow the planning rules.
	nested, block                bool
	required, optional, computed bool
	sensitive, writeOnly         bool
	deprecated, description      string
}

var (
	dynamicType = &typ{kind: kindDynamic}
	errBadType  = errors.New("a type is malformed")
)

func (f *field) configurable() bool { return f.required || f.optional }

func byTFName(a, b *field) int { return strings.Compare(a.tfName, b.tfName) }

func newObject(fields []*field) *typ {
	slices.SortFunc(fields, byTFName)
	t := &typ{kind: kindObject, fields: fields}
	nameFields(t)
	return t
}

// field finds an object's field by its Terraform name.
func (t *typ) field(tfName string) *field {
	at, found := slices.BinarySearchFunc(t.fields, tfName, func(f *field, name string) int { return strings.Compare(f.tfName, name) })
	if !found {
		return nil
	}
	return t.fields[at]
}

// has reports whether match holds for t or a type inside it. The field is nil for elements.
func (t *typ) has(match func(*typ, *field) bool) bool {
	inside := func(t *typ) bool { return t != nil && (match(t, nil) || t.has(match)) }
	return inside(t.elem) || slices.ContainsFunc(t.items, inside) ||
		slices.ContainsFunc(t.fields, func(f *field) bool { return match(f.typ, f) || f.typ.has(match) })
}

func parseType(text []byte) (*typ, error) {
	notation, err := value.ParseJSON(text)
	if err != nil {
		return nil, errBadType
	}
	return typeOf(notation)
}

// typeOf reads Terraform's type notation, such as ["list","string"].
func typeOf(notation value.Value) (*typ, error) {
	word, argument := notation.Text(), value.Null()
	if parts := notation.Items(); len(parts) >= 2 {
		word, argument = parts[0].Text(), parts[1]
	}
	at := slices.Index(kindNames, word)
	if at < 0 {
		return nil, errBadType
	}
	t := &typ{kind: kind(at)}
	var err error
	switch t.kind {
	case kindList, kindSet, kindMap:
		t.elem, err = typeOf(argument)
	case kindTuple:
		t.items = make([]*typ, len(argument.Items()))
		for i, item := range argument.Items() {
			if t.items[i], err = typeOf(item); err != nil {
				return nil, err
			}
		}
	case kindObject:
		fields := make([]*field, len(argument.Fields()))
		for i, entry := range argument.Fields() {
			fields[i] = &field{tfName: entry.Key, optional: true}
			if fields[i].typ, err = typeOf(entry.Value); err != nil {
				return nil, err
			}
		}
		t = newObject(fields)
	}
	return t, err
}

// notation is the inverse of typeOf.
func (t *typ) notation() value.Value {
	word := value.String(kindNames[t.kind])
	switch {
	case t.boxed:
		return dynamicType.notation()
	case t.elem != nil:
		return value.List(word, t.elem.notation())
	case t.kind == kindTuple:
		items := make([]value.Value, len(t.items))
		for i, item := range t.items {
			items[i] = item.notation()
		}
		return value.List(word, value.List(items...))
	case t.kind == kindObject:
		fields := make([]value.Field, len(t.fields))
		for i, f := range t.fields {
			fields[i] = value.Field{Key: f.tfName, Value: f.typ.notation()}
		}
		return value.List(word, value.Map(fields...))
	}
	return word
}

func blockType(block *tfplugin.Schema_Block) (*typ, error) {
	fields, err := attributeFields(block.GetAttributes())
	if err != nil {
		return nil, err
	}
	for _, nested := range block.GetBlockTypes() {
		t, err := blockType(nested.GetBlock())
		if err == nil {
			t, err = nest(t, nested.GetNesting().String())
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", nested.GetTypeName(), err)
		}
		t.blocks = nested.GetNesting() != tfplugin.Schema_NestedBlock_SINGLE
		if t.elem != nil {
			t.minItems, t.maxItems = int(nested.GetMinItems()), int(nested.GetMaxItems())
			t.single = t.kind != kindMap && t.maxItems == 1
			t.boxed = t.kind != kindSet && t.has(func(t *typ, _ *field) bool { return t.kind == kindDynamic })
		}
		fields = append(fields, &field{
			tfName: nested.GetTypeName(), typ: t, nested: true, block: true,
			required: nested.GetMinItems() > 0, optional: nested.GetMinItems() == 0,
			deprecated:  deprecation(nested.GetBlock().GetDeprecated(), nested.GetBlock().GetDeprecationMessage()),
			description: nested.GetBlock().GetDescription(),
		})
	}
	return newObject(fields), nil
}

func attributeFields(attributes []*tfplugin.Schema_Attribute) ([]*field, error) {
	fields := make([]*field, len(attributes))
	for i, a := range attributes {
		// Protocol 5's own fields have other wire types than 6's, and so are left over.
		var v5 tfplugin.Attribute5
		var t *typ
		err := proto.Unmarshal(a.ProtoReflect().GetUnknown(), &v5)
		if err == nil {
			t, err = attributeType(a)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", a.GetName(), err)
		}
		fields[i] = &field{
			tfName: a.GetName(), typ: t, nested: a.GetNestedType() != nil,
			required: a.GetRequired(), optional: a.GetOptional(), computed: a.GetComputed(),
			sensitive: a.GetSensitive(), writeOnly: a.GetWriteOnly() || v5.GetWriteOnly(),
			deprecated:  deprecation(a.GetDeprecated(), cmp.Or(a.GetDeprecationMessage(), v5.GetDeprecationMessage())),
			description: a.GetDescription(),
		}
	}
	return fields, nil
}

func attributeType(a *tfplugin.Schema_Attribute) (*typ, error) {
	nested := a.GetNestedType()
	if nested == nil {
		return parseType(a.GetType())
	}
	fields, err := attributeFields(nested.GetAttributes())
	if err != nil {
		return nil, err
	}
	return nest(newObject(fields), nested.GetNesting().String())
}

func nest(object *typ, nesting string) (*typ, error) {
	switch nesting {
	case "SINGLE", "GROUP":
		return object, nil
	case "LIST":
		return &typ{kind: kindList, elem: object}, nil
	case "SET":
		return &typ{kind: kindSet, elem: object}, nil
	case "MAP":
		return &typ{kind: kindMap, elem: object}, nil
	}
	return nil, fmt.Errorf("the nesting mode %s is unknown", nesting)
}

func deprecation(deprecated bool, message string) string {
	if !deprecated {
		return ""
	}
	return cmp.Or(message, "the provider may remove it in a later version")
}

// describe gives t in Corbel's terms: as inputs, what can be set; otherwise everything.
func (t *typ) describe(inputs bool) *schema.Type {
	switch {
	case t.single:
		object := t.elem.describe(inputs)
		object.Single = true
		return object
	case t.kind == kindObject:
		object := &schema.Type{Kind: schema.Object, Properties: make([]*schema.Property, 0, len(t.fields))}
		for _, f := range t.fields {
			if inputs && !f.configurable() {
				continue
			}
			property := &schema.Property{
				Name: f.name, Type: f.typ.describe(inputs), Required: f.required && (inputs || !f.writeOnly),
				Secret: f.sensitive, WriteOnly: f.writeOnly, Deprecated: f.deprecated, Description: f.description,
				Computed: f.computed,
			}
			if f.tfName != f.name {
				property.Alias = f.tfName
			}
			object.Properties = append(object.Properties, property)
		}
		return object
	}
	described := &schema.Type{Kind: [...]schema.Kind{
		kindDynamic: schema.Any, kindBool: schema.Bool, kindNumber: schema.Number, kindString: schema.String,
		kindList: schema.List, kindSet: schema.Set, kindMap: schema.Map, kindTuple: schema.List,
	}[t.kind]}
	if t.elem != nil {
		described.Elem = t.elem.describe(inputs)
	}
	return described
}
