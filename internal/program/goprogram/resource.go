package goprogram

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/corbel-iac/corbel/internal/govalue"
	"github.com/corbel-iac/corbel/internal/program/link"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

type resource struct {
	// registered and reference give a reference to it: the first as soon as it can be a parent,
	// the second once all of it is settled. They differ only for a component that is built here.
	registered, reference *Future
	// outputs is a map, or unknown.
	outputs *Future

	// The rest is a component's. dependsOn is set before it is registered.
	outer     *resource
	dependsOn []urn.URN
	// published says that code can get at the component, and so wait for it.
	published atomic.Bool
}

// Handle is what sdk.Resource is made of. The zero Handle has not been declared.
type Handle struct{ resource *resource }

var handleType = reflect.TypeFor[Handle]()

// handleIn finds the Handle of an sdk.Resource, or of a struct that embeds one.
func handleIn(v reflect.Value) (reflect.Value, bool) {
	field, found := handleField(v)
	if !found {
		return v, false
	}
	return field.Convert(handleType), true
}

func handleField(v reflect.Value) (reflect.Value, bool) {
	if v.Kind() != reflect.Struct {
		return v, false
	} else if v.Type().ConvertibleTo(handleType) {
		return v, true
	}
	for declared, field := range v.Fields() {
		if declared.Anonymous && declared.IsExported() {
			if handle, found := handleField(field); found {
				return handle, true
			}
		}
	}
	return v, false
}

func (h Handle) part(take func(value.Ref) value.Value) *Future {
	if h.resource == nil {
		return nil
	}
	return Change(h.resource.reference, func(v value.Value) (value.Value, error) { return take(v.Ref()), nil })
}

// ID is nil for the zero Handle, as are URN and Output.
func (h Handle) ID() *Future {
	return h.part(func(ref value.Ref) value.Value { return ref.ID.From(value.Origin{Resource: ref.URN, Output: "id"}) })
}

// URN is the resource's URN.
func (h Handle) URN() *Future {
	return h.part(func(ref value.Ref) value.Value {
		return value.String(string(ref.URN)).From(value.Origin{Resource: ref.URN})
	})
}

// Outputs is the map of the resource's outputs.
func (h Handle) Outputs() *Future {
	if h.resource == nil {
		return nil
	}
	return h.resource.outputs
}

// output is null if the resource lacks it, and comes from the resource even then.
func (res *resource) output(name string) *Future {
	return derive([]*Future{res.reference, res.outputs}, func(values []value.Value) (*Future, error) {
		output, found := values[1].At(value.KeyPath(name))
		if !found {
			output = output.From(value.Origin{Resource: values[0].Ref().URN})
		}
		return Constant(output), nil
	})
}

// waitFor notes that a component, and those around it, cannot finish before f has.
func (res *resource) waitFor(f *Future) error {
	for ; res != nil; res = res.outer {
		if res.reference.note(f); res.published.Load() && f.waitsFor(res.reference, map[*Future]bool{}) {
			return errCycle
		}
	}
	return nil
}

// unavailableResource stands for one that was not admitted.
func unavailableResource(err error) *resource {
	f := Failed(err)
	return &resource{registered: f, reference: f, outputs: f}
}

// task runs work that has been admitted, and settles a future with its result. If that cannot be
// done for something that is decided at apply, so is the work.
func (s *Scope) task(f *Future, place link.Place, work func() (value.Value, error)) {
	cyclic := s.component.waitFor(f)
	go func() {
		v, err := value.Value{}, errGoexit
		defer func() {
			if !errors.Is(err, ErrUndecided) {
				err = s.run.fail(err, place)
			} else {
				s.inner(s.work, s.component).putOff(place)
			}
			f.settle(v, err)
			s.work.leave()
		}()
		if err = cyclic; cyclic == nil {
			err = errGoexit
			err = guard(func() (err error) { v, err = work(); return err })
		}
	}()
}

// declare registers a resource, for work that has been admitted.
func (s *Scope) declare(d link.Declaration, inputs *Future, o Options) *resource {
	r, options := s.run, s.awaited(o)
	res := &resource{registered: r.promise(append(slices.Clip(options.needs), inputs)...)}
	var outputs value.Value
	res.reference = res.registered
	res.outputs = Change(res.registered, func(value.Value) (value.Value, error) { return outputs, nil })
	s.task(res.registered, d.Place, func() (_ value.Value, err error) {
		if d.Options, err = options.resolve(r); err != nil {
			return value.Value{}, err
		}
		if d.Inputs.Value, err = r.arguments(inputs); err != nil {
			return value.Value{}, err
		}
		if r.secrets.Mark(value.String(d.Name)).IsSecret() {
			return value.Value{}, errors.New("a resource's name cannot hold a secret: names are stored and shown in clear")
		}
		res.dependsOn = d.DependsOn
		answer, err := r.ask(link.Request{Declare: &d})
		outputs = cameFrom(answer.URN, answer.Value.Value)
		return value.Reference(value.Ref{URN: answer.URN, ID: answer.ID.Value}), err
	})
	return res
}

// arguments awaits a resource's inputs or a function's arguments, and marks the secrets that were read in clear.
func (r *run) arguments(f *Future) (value.Value, error) {
	v, err := r.await(f)
	if err == nil && v.Kind() != value.KindMap && (!v.IsNull() || len(v.Origins()) > 0) {
		err = fmt.Errorf("arguments are a struct or a map whose keys are known, and these are of the kind %s", v.Kind())
	}
	return r.secrets.Mark(v), err
}

func cameFrom(resource urn.URN, outputs value.Value) value.Value {
	if outputs.IsUnknown() {
		return outputs.From(value.Origin{Resource: resource})
	}
	fields := slices.Clone(outputs.Fields())
	for i, field := range fields {
		fields[i].Value = field.Value.From(value.Origin{Resource: resource, Output: value.KeyPath(field.Key).String()})
	}
	return value.Map(fields...).MarkedLike(outputs)
}

// Declare declares a resource, and fills the struct that target points to.
func (s *Scope) Declare(token, name string, args any, o Options, target any) {
	place := caller()
	var res *resource
	if err := s.admit(place); err != nil {
		res = unavailableResource(err)
	} else {
		res = s.declare(link.Declaration{Type: token, Name: name, Place: place}, Snapshot(args), o)
	}
	_ = s.run.fail(fill(reflect.ValueOf(target).Elem(), res, res.output), place)
}

// OutputFields lists the fields of a struct that stands for a resource.
func OutputFields(t reflect.Type) ([]govalue.Field, error) {
	if _, found := handleField(reflect.Zero(t)); !found {
		return nil, fmt.Errorf("%s must be a struct that embeds sdk.Resource", t)
	}
	fields, err := govalue.Fields(t)
	for _, field := range fields {
		if !IsOutput(field.Type) {
			return nil, fmt.Errorf("the field for %q in %s must be an sdk.Output: its value may be unknown in a preview", field.Name, t)
		}
	}
	return fields, err
}

// fill sets a struct's resource, and each output for which outputOf gives a future.
func fill(target reflect.Value, res *resource, outputOf func(name string) *Future) error {
	fields, err := OutputFields(target.Type())
	if err != nil {
		return err
	}
	handle, _ := handleField(target)
	handle.Set(reflect.ValueOf(Handle{res}).Convert(handle.Type()))
	for _, field := range fields {
		target.FieldByIndex(field.Index).Set(reflect.ValueOf(Cell{outputOf(field.Name)}).Convert(field.Type))
	}
	return nil
}

// Invoke calls a function.
func (s *Scope) Invoke(token string, args any, o Options) *Future {
	r, place := s.run, caller()
	if err := o.only("a function", "Parent", "DependsOn", "Provider", "Version"); err != nil {
		return Failed(r.fail(err, place))
	}
	if err := s.admit(place); err != nil {
		return Failed(err)
	}
	inputs, options := Snapshot(args), s.awaited(o)
	f := r.promise(append(slices.Clip(options.needs), inputs)...)
	s.task(f, place, func() (_ value.Value, err error) {
		call := link.Invocation{Token: token}
		if call.Options, err = options.resolve(r); err != nil {
			return value.Value{}, err
		}
		if call.Args.Value, err = r.arguments(inputs); err != nil {
			return value.Value{}, err
		}
		answer, err := r.ask(link.Request{Invoke: &call})
		return answer.Value.Value, err
	})
	return f
}

// only refuses the options that something lacks.
func (o Options) only(what string, allowed ...string) error {
	for _, name := range o.Given {
		if !slices.Contains(allowed, name) {
			return fmt.Errorf("%s cannot have the option %s", what, name)
		}
	}
	return nil
}
