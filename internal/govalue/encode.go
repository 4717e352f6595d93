package govalue

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
)

// maxDepth ends a value that holds itself.
const maxDepth = 200

// Encoder turns Go's values into Corbel's.
type Encoder struct {
	// Special, if set, is offered each node first.
	Special func(reflect.Value) (_ value.Value, taken bool, _ error)
}

// Encode converts v. A struct becomes a map, without the fields that are null, or optional and zero.
func (e Encoder) Encode(v any) (value.Value, error) { return e.encode(reflect.ValueOf(v), nil, 0) }

func problem(at value.Path, format string, args ...any) error {
	return diag.Diagnostic{Path: at, Message: fmt.Sprintf(format, args...)}
}

func (e Encoder) encode(v reflect.Value, at value.Path, depth int) (value.Value, error) {
	if depth > maxDepth {
		return value.Value{}, problem(at[:min(len(at), 3)], "it is nested more than %d deep, or holds itself", maxDepth)
	}
	switch v.Kind() {
	case reflect.Invalid:
		return value.Null(), nil
	case reflect.Pointer, reflect.Interface:
		if v.IsNil() {
			return value.Null(), nil
		} else if _, isText := v.Interface().(encoding.TextMarshaler); !isText || v.Kind() == reflect.Interface {
			return e.encode(v.Elem(), at, depth+1)
		}
	case reflect.Slice, reflect.Map:
		if v.IsNil() {
			return value.Null(), nil
		}
	}
	if encoded, taken, err := e.named(v, at, depth); err != nil {
		return value.Value{}, problem(at, "%v", err)
	} else if taken {
		return encoded, nil
	}
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		return value.Bool(v.Bool()), nil
	case kind == reflect.String:
		return value.String(v.String()), nil
	case v.CanInt():
		return value.Int(v.Int()), nil
	case v.CanUint():
		return value.ParseNumber(strconv.FormatUint(v.Uint(), 10))
	case v.CanFloat():
		number, err := value.ParseNumber(strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits()))
		if err != nil {
			return number, problem(at, "it is not a finite number")
		}
		return number, nil
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return value.String(string(v.Bytes())), nil
	case kind == reflect.Slice, kind == reflect.Array:
		return e.list(v, at, depth)
	case kind == reflect.Map && v.Type().Key().Kind() == reflect.String:
		return e.entries(v, at, depth)
	case kind == reflect.Struct:
		return e.object(v, at, depth)
	}
	return value.Value{}, problem(at, "a %s cannot be a property's value", v.Type())
}

// named converts the types that have a form of their own.
func (e Encoder) named(v reflect.Value, at value.Path, depth int) (encoded value.Value, taken bool, err error) {
	if e.Special != nil {
		if encoded, taken, err = e.Special(v); taken || err != nil {
			return encoded, taken, err
		}
	}
	switch known := v.Interface().(type) {
	case value.Value:
		return known, true, nil
	case json.Number:
		encoded, err = value.ParseNumber(string(known))
	case time.Duration:
		encoded = value.String(known.String())
	case Asset:
		if encoded = value.Asset(value.Blob{Path: known.Path, Text: known.Text, URI: known.URI}); severalOf(known.Path != "", known.Text != "", known.URI != "") {
			err = errTwoSources
		}
	case Archive:
		var members value.Value
		members, err = Encoder{}.encode(reflect.ValueOf(known.Members), at, depth+1)
		if encoded = value.Archive(value.Blob{Path: known.Path, URI: known.URI, Members: members}); severalOf(known.Path != "", known.URI != "", known.Members != nil) {
			err = errTwoSources
		}
		for _, member := range members.Fields() {
			if kind := member.Value.Kind(); kind != value.KindAsset && kind != value.KindArchive {
				err = fmt.Errorf("the member %q is neither an Asset nor an Archive", member.Key)
			}
		}
	case encoding.TextMarshaler:
		var text []byte
		text, err = known.MarshalText()
		encoded = value.String(string(text))
	default:
		return encoded, false, nil
	}
	return encoded, true, err
}

func (e Encoder) list(v reflect.Value, at value.Path, depth int) (_ value.Value, err error) {
	items := make([]value.Value, v.Len())
	for i := range items {
		if items[i], err = e.encode(v.Index(i), at.Index(i), depth+1); err != nil {
			return value.Value{}, err
		}
	}
	return value.List(items...), nil
}

func (e Encoder) entries(v reflect.Value, at value.Path, depth int) (value.Value, error) {
	fields := make([]value.Field, 0, v.Len())
	for key, entry := range v.Seq2() {
		encoded, err := e.encode(entry, at.Key(key.String()), depth+1)
		if err != nil {
			return value.Value{}, err
		}
		fields = append(fields, value.Field{Key: key.String(), Value: encoded})
	}
	return value.Map(fields...), nil
}

func (e Encoder) object(v reflect.Value, at value.Path, depth int) (value.Value, error) {
	declared, err := Fields(v.Type())
	if err != nil {
		return value.Value{}, problem(at, "%v", err)
	}
	if len(declared) == 0 && !v.IsZero() {
		return value.Value{}, problem(at, "a %s has no exported fields, so its content would be lost", v.Type())
	}
	var fields []value.Field
	for _, field := range declared {
		part := v.FieldByIndex(field.Index)
		if field.Optional && part.IsZero() {
			continue
		}
		encoded, err := e.encode(part, at.Key(field.Name), depth+1)
		if err != nil {
			return value.Value{}, err
		}
		if !encoded.IsNull() {
			fields = append(fields, value.Field{Key: field.Name, Value: encoded.SecretIf(field.Secret)})
		}
	}
	return value.Map(fields...), nil
}
