// Package diag describes problems as values: deep code says what is wrong, and a caller that
// knows the source adds where.
package diag

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Severity says how much a diagnostic matters. The zero Severity is Error.
type Severity uint8

// The severities, worst first. Debug is shown only on request.
const (
	Error Severity = iota
	Warning
	Info
	Debug
)

func (s Severity) String() string { return [...]string{"error", "warning", "info", "debug"}[s] }

// Pos is a place in a file. Lines and columns count from 1; 0 is unknown.
type Pos struct {
	File         string
	Line, Column int
}

func (p Pos) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Diagnostic is one problem or remark.
type Diagnostic struct {
	Severity Severity
	Pos      Pos
	URN      urn.URN    // the resource concerned, if any
	Path     value.Path // the property concerned, if any; Message does not repeat it
	Message  string     // the cause
	Hint     string     // what to do about it
	// Undecided marks a preview's warning that an unknown value hides declarations.
	Undecided bool
}

// Errorf makes an error at a position.
func Errorf(pos Pos, format string, args ...any) Diagnostic {
	return Diagnostic{Pos: pos, Message: fmt.Sprintf(format, args...)}
}

// Warningf makes a warning at a position.
func Warningf(pos Pos, format string, args ...any) Diagnostic {
	return Diagnostic{Severity: Warning, Pos: pos, Message: fmt.Sprintf(format, args...)}
}

// WithHint adds what to do.
func (d Diagnostic) WithHint(format string, args ...any) Diagnostic {
	d.Hint = fmt.Sprintf(format, args...)
	return d
}

// Subject names the resource and property concerned, or is empty.
func (d Diagnostic) Subject() string {
	switch {
	case d.URN == "":
		return d.Path.String()
	case len(d.Path) == 0:
		return d.URN.Name()
	}
	return d.URN.Name() + ": " + d.Path.String()
}

func (d Diagnostic) Error() string {
	parts := slices.DeleteFunc([]string{d.Pos.String(), d.Subject(), d.Message}, func(s string) bool { return s == "" })
	text := strings.Join(parts, ": ")
	if d.Hint != "" {
		text += "\n" + d.Hint
	}
	return text
}

// List is several diagnostics, usable as one error.
type List []Diagnostic

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, d := range l {
		lines[i] = d.Error()
	}
	return strings.Join(lines, "\n")
}

// Err is the list if it holds an error, and nil otherwise.
func (l List) Err() error {
	if slices.ContainsFunc(l, func(d Diagnostic) bool { return d.Severity == Error }) {
		return l
	}
	return nil
}

// Sort orders the list by position.
func (l List) Sort() {
	slices.SortStableFunc(l, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Pos.File, b.Pos.File), cmp.Compare(a.Pos.Line, b.Pos.Line), cmp.Compare(a.Pos.Column, b.Pos.Column))
	})
}

// From returns the diagnostics that err carries, or one made from its text.
func From(err error) List {
	if err == nil {
		return nil
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok && isJoin(err, joined.Unwrap()) {
		var all List
		for _, part := range joined.Unwrap() {
			all = append(all, From(part)...)
		}
		return all
	}
	if list, ok := errors.AsType[List](err); ok {
		return slices.Clone(list)
	}
	if one, ok := errors.AsType[Diagnostic](err); ok {
		return List{one}
	}
	return List{{Message: err.Error()}}
}

// isJoin tells errors.Join from fmt.Errorf with several %w, whose own words would be lost.
func isJoin(err error, parts []error) bool { return err.Error() == errors.Join(parts...).Error() }

// NewerFormat is the refusal to read what a later Corbel stored.
type NewerFormat struct{ Found, Known int }

func (e NewerFormat) Error() string {
	return fmt.Sprintf("it has format %d, and this Corbel reads up to %d: upgrade Corbel", e.Found, e.Known)
}
