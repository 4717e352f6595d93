package goprogram

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/govalue"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/program/link"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Component declares a component, and calls build for its children. build fills the struct that target points to.
func (s *Scope) Component(token, name string, o Options, target any, build func(*Scope) error) {
	r, place, result := s.run, caller(), reflect.ValueOf(target).Elem()
	fields, err := OutputFields(result.Type())
	if err == nil {
		err = o.only("a component", "Parent", "DependsOn", "Provider", "Protect", "RetainOnDelete", "DeletedWith", "SecretOutputs",
			"FormerName", "FormerType", "FormerParent", "FormerURN")
	}
	if err == nil {
		fields, err = withSecrets(fields, o.Plain.SecretOutputs)
	}
	if err = r.fail(err, place); err == nil {
		err = s.admit(place)
	}
	if err != nil {
		res := unavailableResource(err)
		_ = fill(result, res, func(string) *Future { return res.outputs }) // OutputFields has been heard
		return
	}
	s.work.enter() // the declaration is one piece of work, and the outputs another
	res := s.declare(link.Declaration{Type: schema.ComponentToken(token), Name: name, Local: true, Place: place}, Constant(value.Map()), o)
	res.outer, res.reference = s.component, r.promise(res.registered)
	inner := s.inner(newGroup(s.work), res)

	outputs, ended := map[string]Cell{}, errGoexit
	defer func() {
		ended = inner.conclude(ended, place)
		for _, field := range fields {
			outputs[field.Name] = inner.outputFor(field, result.FieldByIndex(field.Index).Convert(cellType).Interface().(Cell), ended)
			res.names = append(res.names, field.Name)
		}
		res.outputs = Snapshot(outputs)
		_ = fill(result, res, func(name string) *Future { return outputs[name].future })
		res.published.Store(true)
		s.task(res.reference, place, func() (value.Value, error) { return r.finishComponent(res, inner.work) })
	}()
	ended = guard(func() error { return build(inner) })
}

func withSecrets(fields []govalue.Field, secret []string) ([]govalue.Field, error) {
	fields = slices.Clone(fields)
	for _, name := range secret {
		at := slices.IndexFunc(fields, func(field govalue.Field) bool { return field.Name == name })
		if at < 0 {
			return nil, fmt.Errorf("%s is to be secret, and is no output of the component", name)
		}
		fields[at].Secret = true
	}
	return fields, nil
}

// checkParent keeps what a component declares below it, which is where a preview looks for what it has put off.
func (s *Scope) checkParent(parent urn.URN) error {
	if s.component == nil {
		return nil
	}
	registered, err := s.run.await(s.component.registered)
	if own := registered.Ref().URN; err == nil && parent != own && !parent.Within(own) {
		err = diag.Diagnostic{
			Message: fmt.Sprintf("the component %s declares this, and its parent %s is outside of it", own.Name(), parent.Name()), Hint: "Use DependsOn in place of Parent.",
		}
	}
	return err
}

// outputFor is what the scope's component gives for a field, after its code has ended with an
// error or none. The value may have been computed from anything that the code has read.
func (s *Scope) outputFor(field govalue.Field, built Cell, ended error) Cell {
	s.mu.Lock()
	read := originsOf(s.after)
	s.mu.Unlock()
	switch {
	case errors.Is(ended, ErrUndecided):
		return Cell{Change(s.component.registered, func(v value.Value) (value.Value, error) {
			return value.Unknown().SecretIf(field.Secret).From(value.Origin{Resource: v.Ref().URN}).From(read...), nil
		})}
	case ended != nil:
		return Cell{Failed(ended)}
	}
	return Cell{Change(built.Future(), func(v value.Value) (value.Value, error) {
		return s.run.secrets.Mark(v).SecretIf(field.Secret).From(read...), nil
	})}
}

func originsOf(resources []urn.URN) (origins []value.Origin) {
	for _, resource := range resources {
		origins = append(origins, value.Origin{Resource: resource})
	}
	return origins
}

func (r *run) finishComponent(res *resource, children *group) (value.Value, error) {
	children.finish()
	reference, err := r.await(res.registered)
	if err != nil {
		return reference, err
	}
	outputs, err := r.await(res.outputs)
	if err == nil {
		_, err = r.ask(link.Request{Outputs: &link.Outputs{URN: reference.Ref().URN, Values: link.Value{Value: r.secrets.Mark(outputs)}}})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return reference.From(originsOf(res.lacking)...), err // so that what waits for all of it is skipped too
}

// Construct declares a component for another program. The inputs of goal become an A for build,
// in which an Output may be unknown; if another field is, the children are decided at apply.
// Its problems are reported to the engine, and leave program.ErrStopped.
func Construct[A, R any](ctx context.Context, engine link.Engine, goal program.Goal, build func(*Scope, A) (R, error)) (program.Result, error) {
	options, err := link.OptionsOf(goal.Options)
	if err != nil {
		return program.Result{}, err
	}
	r, err := start(ctx, engine)
	if err != nil {
		return program.Result{}, err
	}
	var made R
	var reference, outputs value.Value
	err = r.perform(func(s *Scope) error {
		s.Component(goal.Type, goal.Name, Options{Plain: options}, &made, func(inner *Scope) error {
			args, err := arguments[A](inner, goal.Inputs)
			if err == nil {
				made, err = build(inner, args)
			}
			return err
		})
		return nil
	}, func() {
		if handle, found := handleIn(reflect.ValueOf(made)); found && handle.Interface().(Handle).resource != nil {
			res := handle.Interface().(Handle).resource
			values, err := r.awaitAll([]*Future{res.reference, res.outputs})
			if r.fail(err, link.Place{}) == nil {
				reference, outputs = values[0], r.secrets.Mark(values[1])
			}
		}
	})
	if err != nil {
		return program.Result{}, err
	}
	return program.Result{URN: reference.Ref().URN, Outputs: outputs}, nil
}

// arguments decodes a component's inputs. What lands in a plain field counts as read.
func arguments[A any](s *Scope, inputs value.Value) (args A, err error) {
	unknown := false
	err = govalue.Decoder{Special: func(v value.Value, target reflect.Value) bool {
		if decoder.Special(v, target) {
			return true
		}
		whole := target.Kind() == reflect.Interface || v.Len() == 0
		if whole {
			s.learn(v)
		}
		hidden := v.IsUnknown() || (whole && v.ContainsUnknown())
		unknown = unknown || hidden
		return hidden
	}}.Decode(inputs, reflect.ValueOf(&args).Elem())
	if err == nil && unknown {
		s.putOff(link.Place{})
		err = ErrUndecided
	}
	return args, err
}
