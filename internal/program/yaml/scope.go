package yaml

import (
	"errors"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// A scope evaluates one declaration, or one instance of it. An expression that goes wrong is
// reported, sets failed and yields an unknown, so that the rest is still checked.
type scope struct {
	*run
	each term
	urn  urn.URN // of the instance, once it is known
	// typesOnly makes every reference an unknown of its shape. It is for checking a resource
	// that may not exist, whose references need not hold.
	typesOnly bool
	// trial says that the resource is only being checked: nothing is declared or called.
	trial  bool
	failed bool
}

func (s *scope) report(d diag.Diagnostic) {
	s.failed = true
	d.URN = s.urn
	s.run.report(d)
}

func (s *scope) errorf(e expr, format string, args ...any) term {
	s.report(diag.Errorf(e.pos(), format, args...))
	return unknownTerm()
}

// fail reports an error from deeper code at e. What, if set, opens the message.
func (s *scope) fail(e expr, what string, err error) term {
	return s.failAt(what, err, func(value.Path) diag.Pos { return e.pos() })
}

// failAt is fail for an error, which may be nil, about the parts of something.
func (s *scope) failAt(what string, err error, locate func(value.Path) diag.Pos) term {
	if err == nil {
		return unknownTerm()
	}
	s.failed = true
	if errors.Is(err, program.ErrStopped) {
		return unknownTerm()
	}
	for _, d := range diag.From(err) {
		if d.Pos.File == "" {
			d.Pos = locate(d.Path)
		}
		s.report(about(what, d))
	}
	return unknownTerm()
}

// about makes d speak of a part of the language, such as an option, instead of a property.
func about(what string, d diag.Diagnostic) diag.Diagnostic {
	if what != "" {
		d.Message = what + strings.TrimPrefix(append(value.KeyPath("_"), d.Path...).String(), "_") + ": " + d.Message
		d.Path = nil
	}
	return d
}

// bounded evaluates e, and refuses a result that is past the limits.
func (s *scope) bounded(e expr) term {
	t := e.eval(s)
	// What a reference yields was measured when it was made.
	if _, measured := e.(*reference); !measured && !new(budget).admits(t.Value, 0) {
		return s.fail(e, "", errTooLarge)
	}
	return t
}

// as evaluates e to a value of type want, which may be null or unknown.
func (s *scope) as(e expr, want *schema.Type, what string) value.Value {
	return s.conform(s.bounded(e), e, want, what)
}

// conform checks t, which came from e, against want.
func (s *scope) conform(t term, e expr, want *schema.Type, what string) value.Value {
	var problems diag.List
	v, more := schema.Conform(want, applyShape(t, want, nil, &problems))
	for _, d := range append(problems, more...) {
		d.Pos = locate(e.source(), want, d.Path, e.pos())
		s.report(about(what, d))
		v = value.Unknown()
	}
	return v
}

// required is conform, with null refused.
func (s *scope) required(t term, e expr, want *schema.Type, what string) value.Value {
	if t.IsNull() {
		return s.errorf(e, "%s: expected %s, found null", what, withArticle(typeName(want))).Value
	}
	return s.conform(t, e, want, what)
}

// text evaluates e to a string or an unknown.
func (s *scope) text(e expr, what string) value.Value {
	return s.required(s.bounded(e), e, stringType, what)
}

// computed marks a new value with its sources' marks, and has it masked if it is secret.
func (s *scope) computed(v value.Value, sources ...value.Value) value.Value {
	v = v.MadeFrom(sources...)
	if v.ContainsSecret() {
		s.monitor.Protect(v)
	}
	return v
}
