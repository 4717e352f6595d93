package goprogram

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/govalue"
	"github.com/corbel-iac/corbel/internal/program/link"
	"github.com/corbel-iac/corbel/internal/value"
)

// Cell is what every sdk.Output is made of. The zero Cell is unset, and reads as null.
type Cell struct{ future *Future }

var cellType = reflect.TypeFor[Cell]()

// NotText is what formatting an Output gives. A value that holds it is refused.
const NotText = "<an sdk.Output, which has no text yet>"

// CellOf holds a future.
func CellOf(f *Future) Cell { return Cell{f} }

// Future is the cell's content.
func (c Cell) Future() *Future {
	if c.future == nil {
		return Constant(value.Null())
	}
	return c.future
}

// IsOutput reports whether t is an sdk.Output.
func IsOutput(t reflect.Type) bool { return t.Kind() == reflect.Struct && t.ConvertibleTo(cellType) }

// ContentType is the T of an sdk.Output[T].
func ContentType(output reflect.Type) reflect.Type {
	get, _ := output.MethodByName("Get")
	return get.Type.Out(0)
}

// Snapshot copies a Go value as it is now. The Outputs and resources in it are filled in later.
func Snapshot(v any) *Future {
	var parts []*Future
	placeholder := func(part *Future) value.Value {
		parts = append(parts, part)
		return value.Reference(value.Ref{ID: value.Int(int64(len(parts) - 1))})
	}
	outline, err := govalue.Encoder{Special: func(v reflect.Value) (value.Value, bool, error) {
		if IsOutput(v.Type()) {
			if cell := v.Convert(cellType).Interface().(Cell); cell.future != nil {
				return placeholder(cell.future), true, nil
			}
			return value.Null(), true, nil
		}
		if handle, is := handleIn(v); is && handle.Interface().(Handle).resource != nil {
			return placeholder(handle.Interface().(Handle).resource.reference), true, nil
		}
		if v.Kind() == reflect.String && strings.Contains(v.String(), NotText) {
			return value.Value{}, true, errors.New("this text was made by formatting an Output, which has no value yet: use sdk.Sprintf")
		}
		return value.Value{}, false, nil
	}}.Encode(v)
	if err != nil || len(parts) == 0 {
		return settled(outline, err)
	}
	return derive(parts, func(values []value.Value) (*Future, error) {
		return Constant(outline.Transform(func(node value.Value) value.Value {
			if index, _ := node.Ref().ID.Int64(); node.Kind() == value.KindRef && node.Ref().URN == "" {
				return values[index].MarkedLike(node)
			}
			return node
		})), nil
	})
}

// decoder gives an Output its part of a value as it is, unknown or not.
var decoder = govalue.Decoder{Special: func(v value.Value, target reflect.Value) bool {
	isOutput := IsOutput(target.Type())
	if isOutput && !v.IsNull() {
		target.Set(reflect.ValueOf(Cell{Constant(v)}).Convert(target.Type()))
	}
	return isOutput
}}

// Decode converts a known value.
func Decode[T any](v value.Value) (decoded T, err error) {
	err = decoder.Decode(v, reflect.ValueOf(&decoded).Elem())
	return decoded, err
}

// Map computes a future with the user's code, unless an input holds an unknown. The result is
// secret if any input is, and comes from all that they do.
func Map(code func(inputs []value.Value) (any, error), inputs ...*Future) *Future {
	place := caller()
	return derive(inputs, func(values []value.Value) (*Future, error) {
		if value.List(values...).ContainsUnknown() {
			return Constant(value.Unknown().MadeFrom(values...)), nil
		}
		var made *Future
		err := guard(func() error {
			return inMap(func() error {
				result, err := code(values)
				made = Snapshot(result)
				return err
			})
		})
		if err != nil {
			return nil, concealing(placed(err, place), values)
		}
		return Change(made, func(v value.Value) (value.Value, error) { return v.MadeFrom(values...), nil }), nil
	})
}

// Change computes a future with Corbel's own code, which sees unknowns and marks.
func Change(f *Future, change func(value.Value) (value.Value, error)) *Future {
	return derive([]*Future{f}, func(values []value.Value) (*Future, error) {
		changed, err := change(values[0])
		return Constant(changed), err
	})
}

// Secret is f, as a secret.
func Secret(f *Future) *Future {
	return Change(f, func(v value.Value) (value.Value, error) { return v.Secret(), nil })
}

// Or is fallback where f is null.
func Or(f, fallback *Future) *Future {
	return derive([]*Future{f}, func(values []value.Value) (*Future, error) {
		if !values[0].IsNull() {
			return Constant(values[0]), nil
		}
		return Change(fallback, func(v value.Value) (value.Value, error) { return v.MadeFrom(values[0]), nil }), nil
	})
}

// Part is what lies at a path in a future's value. Below a null, that is null.
func Part(f *Future, path string) *Future {
	place := caller()
	steps, err := value.ParsePath(path)
	if err != nil {
		return Failed(placed(err, place))
	}
	return descend(f, steps, 0, place)
}

// descend follows a path, of which some steps have been taken.
func descend(f *Future, steps value.Path, taken int, place link.Place) *Future {
	return Change(f, func(v value.Value) (value.Value, error) {
		for i, step := range steps[taken:] {
			part, found := v.At(value.Path{step})
			switch {
			case step.Kind == value.StepWildcard:
				return part, placed(errors.New("a path to one value has no *"), place)
			case found:
				v = part
			case v.IsNull(), v.Kind() == value.KindMap && step.Kind == value.StepKey:
				return value.Null().MadeFrom(value.Null().MarkedLike(v)), nil
			default:
				return part, placed(diag.Diagnostic{Message: fmt.Sprintf("this %s has nothing at %s", v.Kind(), steps[:taken+i+1])}, place)
			}
		}
		return v, nil
	})
}
