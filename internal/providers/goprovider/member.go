package goprovider

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/corbel-iac/corbel/internal/govalue"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/program/goprogram"
	"github.com/corbel-iac/corbel/internal/program/link"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/value"
)

// ErrNotFound says that there is no such object.
var ErrNotFound = errors.New("the object does not exist")

// Member is a resource, a function or a component, without its Go types.
type Member struct {
	token, doc string
	// lacks names the code that it must have, and has not.
	lacks                            string
	configType, argsType, resultType reflect.Type
	deleteFirst                      bool

	// Each config is a pointer to a configType, or to anything if that is noConfig.
	check     func(args value.Value) error
	create    func(ctx context.Context, config any, args value.Value) (thing, error)
	read      func(ctx context.Context, config any, old thing) (thing, error)
	update    func(ctx context.Context, config any, old thing, args value.Value) (thing, error)
	remove    func(ctx context.Context, config any, old thing) error
	invoke    func(ctx context.Context, config any, args value.Value) (value.Value, error)
	construct func(ctx context.Context, engine link.Engine, goal program.Goal) (program.Result, error)
}

// thing is an Object in values.
type thing struct {
	id          string
	args, state value.Value
}

// Object is a thing that a provider manages.
type Object[Args, State any] struct {
	ID    string
	Args  Args
	State State
}

// Resource is what provider.Resource is made of.
type Resource[C, A, S any] struct {
	Token       string
	Doc         string
	DeleteFirst bool
	Check       func(A) error
	Create      func(context.Context, *C, A) (string, S, error)
	Read        func(context.Context, *C, Object[A, S]) (Object[A, S], error)
	Update      func(context.Context, *C, Object[A, S], A) (S, error)
	Delete      func(context.Context, *C, Object[A, S]) error
}

func newMember[C, A, R any](token, doc string, complete bool, needs string) Member {
	m := Member{token: token, doc: doc, configType: reflect.TypeFor[C](), argsType: reflect.TypeFor[A](), resultType: reflect.TypeFor[R]()}
	if !complete {
		m.lacks = needs
	}
	return m
}

func configOf[C any](config any) *C {
	if own, is := config.(*C); is {
		return own
	}
	return new(C) // it is empty, and the configuration is for other members
}

func typed[A, S any](old thing) (Object[A, S], error) {
	args, argsErr := govalue.As[A](old.args)
	state, stateErr := govalue.As[S](old.state)
	if err := errors.Join(argsErr, stateErr); err != nil {
		return Object[A, S]{}, fmt.Errorf("its record does not fit the provider's types: %v", err) //nolint:errorlint // a diagnostic would hide these words
	}
	return Object[A, S]{old.id, args, state}, nil
}

func encode(v any) (value.Value, error) {
	encoded, err := govalue.Encoder{}.Encode(v)
	if err != nil {
		return value.Map(), fmt.Errorf("the provider's result cannot be recorded: %v", err) //nolint:errorlint // a diagnostic would hide these words
	}
	return encoded, nil
}

// Member erases the resource's types.
func (r Resource[C, A, S]) Member() Member {
	m := newMember[C, A, S](r.Token, r.Doc, r.Create != nil && r.Delete != nil, "Create and Delete")
	m.deleteFirst = r.DeleteFirst
	m.check = func(given value.Value) error {
		args, err := govalue.As[A](given)
		if err != nil || r.Check == nil {
			return err
		}
		return r.Check(args)
	}
	m.create = func(ctx context.Context, config any, given value.Value) (thing, error) {
		args, err := govalue.As[A](given)
		if err != nil {
			return thing{}, err
		}
		id, state, err := r.Create(ctx, configOf[C](config), args)
		if id == "" && err == nil {
			return thing{}, fmt.Errorf("%w: Create returned neither an ID nor an error", providers.ErrUnknownOutcome)
		} else if id == "" {
			return thing{}, err
		}
		encoded, unfit := encode(state)
		return thing{id, given, encoded}, errors.Join(err, unfit)
	}
	m.remove = func(ctx context.Context, config any, old thing) error {
		object, err := typed[A, S](old)
		if err != nil {
			return err
		}
		return r.Delete(ctx, configOf[C](config), object)
	}
	if r.Read != nil {
		m.read = r.read
	}
	if r.Update != nil {
		m.update = r.update
	}
	return m
}

func (r Resource[C, A, S]) read(ctx context.Context, config any, old thing) (thing, error) {
	object, err := typed[A, S](old)
	if err == nil {
		object, err = r.Read(ctx, configOf[C](config), object)
	}
	if err != nil {
		return thing{}, err
	} else if object.ID == "" {
		return thing{}, errors.New("its Read returned an object with no ID: for one that is gone, it must return provider.ErrNotFound")
	}
	args, argsErr := encode(object.Args)
	state, stateErr := encode(object.State)
	return thing{object.ID, args, state}, errors.Join(argsErr, stateErr)
}

func (r Resource[C, A, S]) update(ctx context.Context, config any, old thing, given value.Value) (thing, error) {
	object, err := typed[A, S](old)
	args, argsErr := govalue.As[A](given)
	if err = errors.Join(err, argsErr); err != nil {
		return thing{}, err
	}
	state, err := r.Update(ctx, configOf[C](config), object, args)
	if err != nil {
		return thing{}, err
	}
	encoded, err := encode(state)
	if err != nil {
		return thing{}, err
	}
	return thing{old.id, given, encoded}, nil
}

// Function makes a member of a function.
func Function[C, A, R any](token, doc string, call func(context.Context, *C, A) (R, error)) Member {
	m := newMember[C, A, R](token, doc, call != nil, "Call")
	m.invoke = func(ctx context.Context, config any, given value.Value) (value.Value, error) {
		args, err := govalue.As[A](given)
		if err != nil {
			return value.Value{}, err
		}
		result, err := call(ctx, configOf[C](config), args)
		if err != nil {
			return value.Value{}, err
		}
		return encode(result)
	}
	return m
}

// Component makes a member of a component's code, which is nil if its author gave none.
func Component[A, R any](token, doc string, build func(scope *goprogram.Scope, name string, args A) (R, error)) Member {
	m := newMember[struct{}, A, R](token, doc, build != nil, "Build")
	m.construct = func(ctx context.Context, engine link.Engine, goal program.Goal) (program.Result, error) {
		return goprogram.Construct(ctx, engine, goal, func(scope *goprogram.Scope, args A) (R, error) { return build(scope, goal.Name, args) })
	}
	return m
}
