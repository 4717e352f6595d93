package govalue

import (
	"encoding"
	"encoding/json"
	"reflect"
	"strconv"
	"time"

	"github.com/corbel-iac/corbel/internal/value"
)

// Decoder fills Go's values from Corbel's.
type Decoder struct {
	// Special, if set, is offered each target first, with a value that has the marks of all that holds it.
	Special func(v value.Value, target reflect.Value) (taken bool)
}

// Decode fills target, which is settable and zero. Null leaves it so, a struct passes over the keys
// that it has no field for, and an unknown is an error. Scalars convert where nothing is lost.
func (d Decoder) Decode(v value.Value, target reflect.Value) error { return d.decode(v, target, nil) }

// As decodes into a new T.
func As[T any](v value.Value) (decoded T, err error) {
	err = Decoder{}.Decode(v, reflect.ValueOf(&decoded).Elem())
	return decoded, err
}

func (d Decoder) decode(v value.Value, target reflect.Value, at value.Path) error {
	if d.Special != nil && d.Special(v, target) {
		return nil
	}
	if raw, wanted := target.Addr().Interface().(*value.Value); wanted {
		*raw = v
		return nil
	}
	switch kind := target.Kind(); {
	case v.IsNull():
		return nil
	case v.IsUnknown(), kind == reflect.Interface && v.ContainsUnknown():
		return problem(at, "it is not known yet")
	case kind == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return d.decode(v, target.Elem(), at)
	case kind == reflect.Interface && target.NumMethod() == 0:
		target.Set(reflect.ValueOf(Plain(v)))
		return nil
	}
	var fits bool
	var err error
	switch v.Kind() {
	case value.KindList:
		fits, err = d.list(v, target, at)
	case value.KindMap:
		fits, err = d.entries(v, target, at)
	case value.KindAsset, value.KindArchive:
		blob := reflect.ValueOf(blobToGo(v))
		if fits = blob.Type() == target.Type(); fits {
			target.Set(blob)
		}
	case value.KindRef:
		return d.decode(identityOf(v.Ref()), target, at)
	default:
		fits = scalar(v.Text(), target)
	}
	if !fits {
		return problem(at, "this %s does not fit Go's type %s", v.Kind(), target.Type())
	}
	return err
}

func identityOf(ref value.Ref) value.Value {
	if ref.ID.IsNull() {
		return value.String(string(ref.URN))
	}
	return ref.ID
}

func scalar(text string, target reflect.Value) (fits bool) {
	switch known := target.Addr().Interface().(type) {
	case *time.Duration:
		parsed, err := time.ParseDuration(text)
		*known = parsed
		return err == nil
	case encoding.TextUnmarshaler:
		return known.UnmarshalText([]byte(text)) == nil
	}
	switch kind := target.Kind(); {
	case kind == reflect.String:
		target.SetString(text)
	case kind == reflect.Slice && target.Type().Elem().Kind() == reflect.Uint8:
		target.SetBytes([]byte(text))
	case kind == reflect.Bool && (text == "true" || text == "false"):
		target.SetBool(text == "true")
	case target.CanInt():
		number, err := strconv.ParseInt(text, 10, target.Type().Bits())
		target.SetInt(number)
		return err == nil
	case target.CanUint():
		number, err := strconv.ParseUint(text, 10, target.Type().Bits())
		target.SetUint(number)
		return err == nil
	case target.CanFloat():
		_, notDecimal := value.ParseNumber(text)
		number, err := strconv.ParseFloat(text, target.Type().Bits())
		target.SetFloat(number)
		return err == nil && notDecimal == nil
	default:
		return false
	}
	return true
}

// part takes a child out of v with v's marks. A secret's keys stay out of the path.
func part(v value.Value, step value.Step, at value.Path) (value.Value, value.Path) {
	child, _ := v.At(value.Path{step})
	if v.IsSecret() {
		return child, at
	}
	return child, append(at[:len(at):len(at)], step)
}

func (d Decoder) list(v value.Value, target reflect.Value, at value.Path) (fits bool, err error) {
	if target.Kind() == reflect.Slice {
		target.Set(reflect.MakeSlice(target.Type(), v.Len(), v.Len()))
	} else if target.Kind() != reflect.Array || target.Len() != v.Len() {
		return false, nil
	}
	for i := 0; i < v.Len() && err == nil; i++ {
		item, here := part(v, value.Step{Kind: value.StepIndex, Index: i}, at)
		err = d.decode(item, target.Index(i), here)
	}
	return true, err
}

func (d Decoder) entries(v value.Value, target reflect.Value, at value.Path) (fits bool, err error) {
	t := target.Type()
	switch {
	case t.Kind() == reflect.Map && t.Key().Kind() == reflect.String:
		target.Set(reflect.MakeMapWithSize(t, v.Len()))
		for _, field := range v.Fields() {
			entry := reflect.New(t.Elem()).Elem()
			child, here := part(v, value.Step{Key: field.Key}, at)
			if err := d.decode(child, entry, here); err != nil {
				return true, err
			}
			target.SetMapIndex(reflect.ValueOf(field.Key).Convert(t.Key()), entry)
		}
		return true, nil
	case t.Kind() != reflect.Struct, t == reflect.TypeFor[Asset](), t == reflect.TypeFor[Archive](), t == reflect.TypeFor[time.Time]():
		return false, nil
	}
	fields, err := Fields(t)
	for i := 0; i < len(fields) && err == nil; i++ {
		child, here := part(v, value.Step{Key: fields[i].Name}, at)
		err = d.decode(child, target.FieldByIndex(fields[i].Index), here)
	}
	return true, err
}

// Plain is v in encoding/json's types, with its secrets in clear. A number that no float64 holds
// exactly is a json.Number.
func Plain(v value.Value) any {
	switch v.Kind() {
	case value.KindBool:
		return v.Bool()
	case value.KindString:
		return v.Text()
	case value.KindNumber:
		if number, exact := v.Float64(); exact {
			return number
		}
		return json.Number(v.Text())
	case value.KindList:
		items := make([]any, v.Len())
		for i, item := range v.Items() {
			items[i] = Plain(item)
		}
		return items
	case value.KindMap:
		entries := make(map[string]any, v.Len())
		for _, field := range v.Fields() {
			entries[field.Key] = Plain(field.Value)
		}
		return entries
	case value.KindAsset, value.KindArchive:
		return blobToGo(v)
	case value.KindRef:
		return Plain(identityOf(v.Ref()))
	}
	return nil
}
