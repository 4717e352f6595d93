package goprovider

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/govalue"
	"github.com/corbel-iac/corbel/internal/program/goprogram"
	"github.com/corbel-iac/corbel/internal/schema"
)

// describer makes the schema of Go's types.
type describer struct {
	// within are the types that are being described, outermost first.
	within []reflect.Type
}

// object describes a struct of arguments or settings. Only a component's may hold Outputs and assets.
func (d *describer) object(t reflect.Type, component bool) (*schema.Type, error) {
	if t.Kind() != reflect.Struct || goprogram.IsOutput(t) {
		return nil, fmt.Errorf("%s must be a struct of properties", t)
	}
	fields, err := govalue.Fields(t)
	if err != nil {
		return nil, err
	}
	described := &schema.Type{Kind: schema.Object}
	for _, field := range fields {
		property := &schema.Property{Name: field.Name, Description: field.Doc, Required: !field.Optional, Secret: field.Secret, Replaces: field.Replace}
		place := t.String() + "." + t.FieldByIndex(field.Index).Name
		switch property.Type, err = d.describe(field.Type, component); {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", place, err)
		case strings.HasPrefix(field.Name, "__"):
			return nil, fmt.Errorf("%s: names that start with __ are the engine's own", place)
		case field.Replace && (len(d.within) > 0 || component):
			return nil, fmt.Errorf("%s: replace is for the outermost fields of a resource or of the configuration", place)
		}
		described.Properties = append(described.Properties, property)
	}
	return described, nil
}

// results describes a resource's state, a function's result or a component's outputs.
func (d *describer) results(t reflect.Type, component bool) (*schema.Type, error) {
	if component {
		if _, err := goprogram.OutputFields(t); err != nil {
			return nil, err
		}
	}
	return d.object(t, component)
}

func (d *describer) describe(t reflect.Type, component bool) (_ *schema.Type, err error) {
	if slices.Contains(d.within, t) {
		return nil, fmt.Errorf("%s holds itself, which a property's type cannot: use any for the part that repeats", t)
	}
	d.within = append(d.within, t)
	defer func() { d.within = d.within[:len(d.within)-1] }()

	blob, isBlob := map[reflect.Type]schema.Kind{reflect.TypeFor[govalue.Asset](): schema.Asset, reflect.TypeFor[govalue.Archive](): schema.Archive}[t]
	switch kind := t.Kind(); {
	case (isBlob || goprogram.IsOutput(t)) && !component:
		return nil, fmt.Errorf("only a component can have a %s: use a plain type", t)
	case isBlob:
		return &schema.Type{Kind: blob}, nil
	case goprogram.IsOutput(t):
		return d.describe(goprogram.ContentType(t), component)
	case kind == reflect.Pointer:
		return d.describe(t.Elem(), component)
	case scalarKind(t) != schema.Any, kind == reflect.Interface && t.NumMethod() == 0:
		return &schema.Type{Kind: scalarKind(t)}, nil
	case kind == reflect.Slice, kind == reflect.Array:
		elem, err := d.describe(t.Elem(), component)
		return &schema.Type{Kind: schema.List, Elem: elem}, err
	case kind == reflect.Map && t.Key().Kind() == reflect.String:
		elem, err := d.describe(t.Elem(), component)
		return &schema.Type{Kind: schema.Map, Elem: elem}, err
	case kind == reflect.Struct:
		return d.nested(t, component)
	}
	return nil, fmt.Errorf("a %s cannot be a property: use strings, numbers, booleans, slices, structs and maps with string keys, or tag the field `corbel:\"-\"`", t)
}

// scalarKind is Any for what is no scalar.
func scalarKind(t reflect.Type) schema.Kind {
	zero := reflect.Zero(t)
	hasText := t.Implements(reflect.TypeFor[encoding.TextMarshaler]()) && reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[json.Number]():
		return schema.Number
	case hasText, t == reflect.TypeFor[time.Duration](), kind == reflect.String, kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return schema.String
	case kind == reflect.Bool:
		return schema.Bool
	case zero.CanInt(), zero.CanUint():
		return schema.Integer
	case zero.CanFloat():
		return schema.Number
	}
	return schema.Any
}

func (d *describer) nested(t reflect.Type, component bool) (*schema.Type, error) {
	described, err := d.object(t, component)
	if err != nil {
		return nil, err
	} else if len(described.Properties) == 0 {
		return nil, fmt.Errorf("%s has no exported fields, so its content would be lost", t)
	}
	described.Name, _, _ = strings.Cut(t.Name(), "[")
	return described, nil
}
