package sdk

import (
	"errors"
	"fmt"

	"github.com/corbel-iac/corbel/internal/govalue"
	"github.com/corbel-iac/corbel/internal/program/goprogram"
	"github.com/corbel-iac/corbel/internal/value"
)

// Output is a T that may exist only once a resource does. It knows where it came from, and
// whether it is secret. The zero Output is unset: as an input, it is left out.
type Output[T any] goprogram.Cell

// Input is a T, an [Output] of T, or for a list, a map or a struct, one that holds Outputs. Go's
// compiler cannot check that, so the schema does, before anything is changed. nil is left out.
type Input[T any] any

type (
	// Asset is a file's content: Path, Text or URI.
	Asset = govalue.Asset
	// Archive is a folder's content: Path, URI or Members.
	Archive = govalue.Archive
)

// ErrUndecided is what [Output.Get] gives for a value that only applying a change will reveal.
// Return it: it is no failure.
var ErrUndecided = goprogram.ErrUndecided

func outputOf[T any](f *goprogram.Future) Output[T] { return Output[T](goprogram.CellOf(f)) }

func (o Output[T]) future() *goprogram.Future { return goprogram.Cell(o).Future() }

// Get waits for the value, so that ordinary code can branch on it. What ctx declares afterwards
// depends on the resources behind the value, and text from a secret stays secret there.
//
// In a preview the value may be unknown. The error is then [ErrUndecided], and the rest of the
// program, or of the branch or component that ctx belongs to, is decided at apply. Any other
// error has failed the run. Either way, return it.
func (o Output[T]) Get(ctx *Context) (T, error) {
	return goprogram.Read[T](ctx.scope(), goprogram.Cell(o))
}

// Or is fallback where the Output is unset or null.
func (o Output[T]) Or(fallback Input[T]) Output[T] {
	return outputOf[T](goprogram.Or(o.future(), goprogram.Snapshot(fallback)))
}

// Secret is the same value, encrypted where it is stored and hidden where it is shown.
func (o Output[T]) Secret() Output[T] {
	return outputOf[T](goprogram.Secret(o.future()))
}

// Format says that an Output has no text yet, in words that no input may hold. See [Sprintf].
func (Output[T]) Format(state fmt.State, _ rune) { fmt.Fprint(state, goprogram.NotText) }

// MarshalJSON fails, where it would otherwise give {}. See [JSON].
func (Output[T]) MarshalJSON() ([]byte, error) {
	return nil, errors.New("an Output has no value yet: use sdk.JSON")
}

// Known is a plain value as an Output.
func Known[T any](plain T) Output[T] { return outputOf[T](goprogram.Snapshot(plain)) }

// Resolve is an Input as an Output.
func Resolve[T any](input Input[T]) Output[T] { return outputOf[T](goprogram.Snapshot(input)) }

// All gathers Outputs in one.
func All[T any](outputs ...Output[T]) Output[[]T] {
	return outputOf[[]T](goprogram.Snapshot(append([]Output[T]{}, outputs...)))
}

// Map computes a value from another, once that is known and the result is needed. The result is
// secret if the argument is. compute must only compute: it cannot declare resources or call Get.
func Map[A, B any](a Output[A], compute func(A) B) Output[B] {
	return Try(a, func(a A) (B, error) { return compute(a), nil })
}

// Try is [Map] for a function that can fail, and so fail the run.
func Try[A, B any](a Output[A], compute func(A) (B, error)) Output[B] {
	return outputOf[B](goprogram.Map(func(values []value.Value) (any, error) {
		known, err := goprogram.Decode[A](values[0])
		if err != nil {
			return nil, err
		}
		return compute(known)
	}, a.future()))
}

// Map2 is [Map] for two Outputs.
func Map2[A, B, C any](a Output[A], b Output[B], compute func(A, B) C) Output[C] {
	return outputOf[C](goprogram.Map(func(values []value.Value) (any, error) {
		first, firstErr := goprogram.Decode[A](values[0])
		second, secondErr := goprogram.Decode[B](values[1])
		if err := errors.Join(firstErr, secondErr); err != nil {
			return nil, err
		}
		return compute(first, second), nil
	}, a.future(), b.future()))
}

// Part is the T at a path such as `subject.names[0]` in an Output. Unlike with [Map], it is known
// and not secret even if other parts are. A key that is not there gives T's zero value.
func Part[T, Whole any](whole Output[Whole], path string) Output[T] {
	return outputOf[T](goprogram.Part(whole.future(), path))
}

// JSON is the JSON text of a value that may hold Outputs. Structs are spelt as for inputs.
func JSON(v any) Output[string] {
	return outputOf[string](goprogram.Map(func(values []value.Value) (any, error) {
		return values[0].Revealed().String(), nil
	}, goprogram.Snapshot(v)))
}

// Sprintf is [fmt.Sprintf] for arguments that may be Outputs. One that is unset or null fails the run.
func Sprintf(format string, args ...any) Output[string] {
	var futures []*goprogram.Future
	plain := make([]func([]value.Value) (any, error), len(args))
	for i, arg := range args {
		if output, is := arg.(untyped); is {
			at := len(futures)
			futures, plain[i] = append(futures, output.future()), func(values []value.Value) (any, error) {
				if values[at].IsNull() { // "rm -r %s/cache" must not lose its folder
					return nil, fmt.Errorf("the value %d of Sprintf is an Output that is unset or null: give it a default with Or", i+1)
				}
				return output.decode(values[at])
			}
		} else {
			plain[i] = func([]value.Value) (any, error) { return arg, nil }
		}
	}
	return outputOf[string](goprogram.Map(func(values []value.Value) (_ any, err error) {
		known := make([]any, len(plain))
		for i := 0; i < len(plain) && err == nil; i++ {
			known[i], err = plain[i](values)
		}
		return fmt.Sprintf(format, known...), err
	}, futures...))
}

// untyped is any Output.
type untyped interface {
	future() *goprogram.Future
	decode(value.Value) (any, error)
}

func (Output[T]) decode(v value.Value) (any, error) {
	decoded, err := goprogram.Decode[T](v)
	if number, isFloat := any(decoded).(float64); isFloat && v.IsInteger() {
		return wholeNumber(number), err
	}
	return decoded, err
}

// wholeNumber takes %d too: Terraform's schemas call every number a float, ports among them.
type wholeNumber float64

func (n wholeNumber) Format(state fmt.State, verb rune) {
	if verb == 'd' || verb == 'v' {
		fmt.Fprintf(state, fmt.FormatString(state, verb), int64(n))
	} else {
		fmt.Fprintf(state, fmt.FormatString(state, verb), float64(n))
	}
}
