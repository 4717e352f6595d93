package goprogram

import (
	"errors"
	"slices"

	"github.com/corbel-iac/corbel/internal/program/link"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Options are a resource's, with the futures that they wait for.
type Options struct {
	// Plain has those that wait for nothing.
	Plain link.Options
	// Given names each option, so that a use which lacks it can refuse it.
	Given []string

	Parent, DeletedWith                              *Handle
	DependsOn, Providers, ReplaceWith, FormerParents []Handle
	Existing, Import, ReplacementTrigger             *Future
}

var errUndeclared = errors.New("an option names a resource that has not been declared")

// awaited is options on their way to the engine: fill puts in the values of needs.
type awaited struct {
	options link.Options
	needs   []*Future
	fill    []func(*link.Options, value.Value)
}

func (a *awaited) value(f *Future, fill func(*link.Options, value.Value)) {
	if f != nil {
		a.needs, a.fill = append(a.needs, f), append(a.fill, fill)
	}
}

// await gives a reference after all of a component, or with early as soon as that has its URN.
func (h Handle) await(early bool) *Future {
	switch {
	case h.resource == nil:
		return Failed(errUndeclared)
	case early:
		return h.resource.registered
	}
	return h.resource.reference
}

func (a *awaited) resource(handle *Handle, early bool, fill func(*link.Options, urn.URN)) {
	if handle != nil {
		a.value(handle.await(early), func(o *link.Options, reference value.Value) { fill(o, reference.Ref().URN) })
	}
}

// combined adds the aliases of a resource whose name, type and parent have changed together.
func combined(given []link.Alias) (all []link.Alias) {
	hasParent := func(a link.Alias) bool { return a.Parent != "" || a.NoParent }
	for _, next := range given {
		for _, a := range all {
			if a.URN == "" && next.URN == "" && (a.Name == "" || next.Name == "") && (a.Type == "" || next.Type == "") && (!hasParent(a) || !hasParent(next)) {
				all = append(all, link.Alias{Name: a.Name + next.Name, Type: a.Type + next.Type, Parent: a.Parent + next.Parent, NoParent: a.NoParent || next.NoParent})
			}
		}
		all = append(all, next)
	}
	return all
}

func (s *Scope) awaited(o Options) *awaited {
	a := &awaited{options: o.Plain}
	s.mu.Lock()
	a.options.DependsOn = slices.Concat(o.Plain.DependsOn, s.after)
	s.mu.Unlock()
	if o.Parent == nil && s.component != nil {
		o.Parent = &Handle{s.component}
	}
	a.resource(o.Parent, true, func(o *link.Options, u urn.URN) { o.Parent = u })
	for _, handle := range o.FormerParents {
		a.resource(&handle, true, func(o *link.Options, u urn.URN) { o.Aliases = append(o.Aliases, link.Alias{Parent: u}) })
	}
	if len(o.Given) > 0 { // those of another program stand each by itself
		a.value(Constant(value.Null()), func(o *link.Options, _ value.Value) { o.Aliases = combined(o.Aliases) })
	}
	a.resource(o.DeletedWith, true, func(o *link.Options, u urn.URN) { o.DeletedWith = u })
	for _, handle := range o.DependsOn {
		a.value(handle.await(false), func(o *link.Options, v value.Value) { o.DependsOn = append(o.DependsOn, v.Resources()...) })
	}
	for _, handle := range o.Providers {
		a.resource(&handle, false, func(o *link.Options, u urn.URN) { o.Providers = append(o.Providers, u) })
	}
	for _, handle := range o.ReplaceWith {
		a.resource(&handle, false, func(o *link.Options, u urn.URN) { o.ReplaceWith = append(o.ReplaceWith, u) })
	}
	// An ID that turns out null must not make a read, or an import, into a create.
	id := func(v value.Value) link.Value {
		if v.IsNull() {
			v = value.String("")
		}
		return link.Value{Value: v}
	}
	a.value(o.Existing, func(o *link.Options, v value.Value) {
		o.Existing, o.DependsOn = id(v), append(o.DependsOn, v.Resources()...)
	})
	a.value(o.Import, func(o *link.Options, v value.Value) {
		o.Import, o.DependsOn = id(v), append(o.DependsOn, v.Resources()...)
	})
	a.value(o.ReplacementTrigger, func(o *link.Options, v value.Value) {
		o.ReplacementTrigger, o.DependsOn = link.Value{Value: v}, append(o.DependsOn, v.Resources()...)
	})
	if s.component != nil { // what a component waits for, its children do
		a.value(s.component.registered, func(o *link.Options, _ value.Value) { o.DependsOn = append(o.DependsOn, s.component.dependsOn...) })
	}
	return a
}

func (a *awaited) resolve(r *run) (link.Options, error) {
	values, err := r.awaitAll(a.needs)
	if err != nil {
		return a.options, err
	}
	for i, v := range values {
		a.fill[i](&a.options, r.secrets.Mark(v))
	}
	slices.Sort(a.options.DependsOn)
	a.options.DependsOn = slices.Compact(a.options.DependsOn)
	return a.options, nil
}
