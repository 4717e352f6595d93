package goprogram

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/program/link"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// ErrUndecided is the error of a read of an unknown value.
var ErrUndecided = errors.New("the value is not known yet, so what follows is decided at apply")

// Scope is one thread of a program: the program itself, a branch, or a component's code.
type Scope struct {
	context.Context
	run  *run
	work *group
	// component is nil outside of any.
	component *resource

	mu sync.Mutex
	// after are the resources whose values the code has read. All that it declares depends on them.
	after []urn.URN
	// undecided says that it has read an unknown, and so has no true values to go on with.
	undecided bool
	// failed says that a read has failed, which leaves it none either.
	failed bool
}

// Info describes the run.
func (s *Scope) Info() link.Info { return s.run.info }

func (s *Scope) inner(work *group, component *resource) *Scope {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &Scope{Context: s.Context, run: s.run, work: work, component: component, after: slices.Clone(s.after)}
}

var (
	errDeclaredInMap = diag.Diagnostic{
		Message: "a function of Map can only compute a value: a preview may not run it, so it cannot declare, call or export anything",
		Hint:    "Read the value with Get, and go on from there.",
	}
	errLate = diag.Diagnostic{
		Message: "this comes after the program, or the component that its Context belongs to, has ended",
		Hint:    "Start concurrent work with Context.Go, which is waited for.",
	}
)

// admit starts a piece of work, which must then leave s.work. Its error is for what the work would have given.
func (s *Scope) admit(place link.Place) error {
	s.mu.Lock()
	undecided, failed := s.undecided, s.failed
	s.mu.Unlock()
	switch {
	case isInMap():
		return s.run.fail(errDeclaredInMap, place)
	case failed:
		return program.ErrStopped
	case undecided:
		return ErrUndecided
	case !s.work.enter():
		return s.run.fail(errLate, place)
	}
	return nil
}

// Go runs code as a branch.
func (s *Scope) Go(code func(*Scope) error) {
	place := caller()
	if s.admit(place) != nil {
		return
	}
	branch := s.inner(s.work, s.component)
	go func() {
		err := errGoexit
		defer func() {
			_ = branch.conclude(err, link.Place{})
			s.work.leave()
		}()
		err = guard(func() error { return code(branch) })
	}()
}

// conclude takes the result of the scope's code. It gives ErrUndecided if that did not get to its end.
func (s *Scope) conclude(err error, place link.Place) error {
	if errors.Is(err, ErrUndecided) {
		s.putOff(place)
	} else if err != nil {
		return s.run.fail(err, place)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.undecided {
		return ErrUndecided
	}
	return nil
}

// putOff tells the engine, once, that the rest of the scope's code is decided at apply.
func (s *Scope) putOff(place link.Place) {
	s.mu.Lock()
	already := s.undecided
	s.undecided = true
	s.mu.Unlock()
	if already {
		return
	}
	s.run.hides.Store(true)
	why := link.Remark{Severity: diag.Warning, Place: place, Message: "what follows this read is decided at apply, when its value is known"}
	if !s.run.info.Preview {
		why.Message = "what follows this read is left as it is, and nothing is deleted: its value comes from a resource that was skipped"
	}
	if s.component != nil {
		registered, err := s.run.await(s.component.registered)
		if why.URN = registered.Ref().URN; err == nil && place == (link.Place{}) && s.run.info.Preview {
			why.Message = "its children are decided at apply, when its arguments are known"
		}
	}
	_, err := s.run.ask(link.Request{Undecided: &why})
	_ = s.run.fail(err, place)
}

// learn notes that the code has a value in clear, or would have if it were known.
func (s *Scope) learn(v value.Value) {
	if s.run.secrets.Add(v); v.ContainsUnknown() && !s.run.info.Preview {
		s.run.mu.Lock()
		for around := s.component; around != nil; around = around.outer {
			around.lacking = append(around.lacking, v.Resources()...)
		}
		s.run.mu.Unlock()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.after = append(s.after, v.Resources()...)
	slices.Sort(s.after)
	s.after = slices.Compact(s.after)
}

// Read blocks until a cell has its value, and decodes it. An error other than ErrUndecided has
// failed the run: code that passes over it would go on with a zero value.
func Read[T any](s *Scope, cell Cell) (decoded T, err error) {
	place := caller()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.failed = s.failed || errors.Is(err, program.ErrStopped)
	}()
	switch {
	case cell.future == nil:
		return decoded, s.run.fail(diag.Diagnostic{
			Message: "this read can never finish: its Output has not been set", Hint: "Declare the resource before the read. Or gives an optional Output a default.",
		}, place)
	case isInMap():
		return decoded, s.run.fail(diag.Diagnostic{
			Message: "a function of Map cannot wait for another Output, which may be waiting for it", Hint: "Use Map2 or All, or read both values with Get outside of Map.",
		}, place)
	}
	if err := s.component.waitFor(cell.future); err != nil {
		return decoded, s.run.fail(err, place)
	}
	v, err := s.run.await(cell.future)
	switch {
	case errors.Is(err, ErrUndecided), v.ContainsUnknown():
		s.learn(v)
		s.putOff(place)
		return decoded, ErrUndecided
	case err != nil:
		return decoded, s.run.fail(err, place)
	}
	s.learn(v)
	decoded, err = Decode[T](v)
	return decoded, s.run.fail(err, place)
}

// Export sets a stack output.
func (s *Scope) Export(name string, v any) {
	place := caller()
	if s.admit(place) != nil {
		return
	}
	defer s.work.leave()
	r, exported := s.run, export{Snapshot(v), place}
	r.mu.Lock()
	_, twice := r.exports[name]
	r.exports[name] = exported
	r.mu.Unlock()
	if s.component != nil {
		_ = r.fail(fmt.Errorf("a component cannot export %q from the stack: return it among its outputs", name), place)
	} else if twice {
		_ = r.fail(fmt.Errorf("the output %q is exported twice", name), place)
	}
}

// Say shows a message.
func (s *Scope) Say(severity diag.Severity, message string) {
	remark := link.Remark{Severity: severity, Message: message}
	if severity == diag.Warning {
		remark.Place = caller()
	}
	s.run.report(remark)
}
