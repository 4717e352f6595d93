package goprogram

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/corbel-iac/corbel/internal/diag"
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
	// names are the outputs that its type has, if that is known. They are set before outputs has its value.
	names []string

	// The rest is a component's. dependsOn is set before it is registered.
	outer     *resource
	dependsOn []urn.URN
	// lacking are the skipped resources for want of which an update has left children undeclared. The run's mu guards it.
	lacking []urn.URN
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
	return h.part(idOf)
}

func idOf(ref value.Ref) value.Value {
	return ref.ID.From(value.Origin{Resource: ref.URN, Output: "id"})
}

func urnOf(ref value.Ref) value.Value {
	return value.String(string(ref.URN)).From(value.Origin{Resource: ref.URN})
}

// URN is the resource's URN.
func (h Handle) URN() *Future { return h.part(urnOf) }

// Output is what lies at a path among the resource's outputs.
func (h Handle) Output(path string) *Future {
	if h.resource == nil {
		return nil
	}
	steps, err := value.ParsePath(path)
	if err != nil || steps[0].Kind != value.StepKey {
		return Part(h.resource.outputs, path)
	}
	place := caller()
	return descend(h.resource.output(steps[0].Key, place), steps, 1, place)
}

// output is null if the object lacks it, and comes from the resource even then. One that the type
// lacks is an error: a loop over it would declare nothing, and so delete what it made before.
func (res *resource) output(name string, place link.Place) *Future {
	return derive([]*Future{res.reference, res.outputs}, func(values []value.Value) (*Future, error) {
		ref := values[0].Ref()
		switch _, has := values[1].Lookup(name); {
		case has, slices.Contains(res.names, name):
		case name == "id":
			return Constant(idOf(ref)), nil
		case name == "urn":
			return Constant(urnOf(ref)), nil
		case len(res.names) > 0:
			return nil, placed(diag.Diagnostic{Message: fmt.Sprintf("%s has no output %q", ref.URN.Name(), name), Hint: diag.Suggest(name, res.names)}, place)
		}
		output, found := values[1].At(value.KeyPath(name))
		if !found {
			output = output.From(value.Origin{Resource: ref.URN})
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
		if err := s.checkParent(d.Parent); err != nil {
			return value.Value{}, err
		}
		res.dependsOn = d.DependsOn
		answer, err := r.ask(link.Request{Declare: &d})
		if !d.Local {
			res.names = answer.Outputs
		}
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
	place, result := caller(), reflect.ValueOf(target).Elem()
	fields, _ := OutputFields(result.Type()) // fill has the error
	for _, field := range fields {
		if field.Secret {
			o.Plain.SecretOutputs = append(o.Plain.SecretOutputs, field.Name)
		}
	}
	var res *resource
	if err := s.admit(place); err != nil {
		res = unavailableResource(err)
	} else {
		res = s.declare(link.Declaration{Type: token, Name: name, Place: place}, Snapshot(args), o)
	}
	_ = s.run.fail(fill(result, res, func(name string) *Future { return res.output(name, place) }), place)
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
