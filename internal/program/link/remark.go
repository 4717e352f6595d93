package link

import (
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
)

// Remarks are the diagnostics that err carries.
func Remarks(err error) (remarks []Remark) {
	for _, d := range diag.From(err) {
		remarks = append(remarks, Remark{
			Severity: d.Severity, Place: Place{d.Pos.File, d.Pos.Line}, URN: d.URN, Path: d.Path.String(), Message: d.Message, Hint: d.Hint,
		})
	}
	return remarks
}

// Diagnostic is the reverse of Remarks.
func (r Remark) Diagnostic() diag.Diagnostic {
	d := diag.Diagnostic{Severity: r.Severity, Pos: r.Place.Pos(), URN: r.URN, Message: r.Message, Hint: r.Hint}
	if r.Path != "" {
		d.Path, _ = value.ParsePath(r.Path) // Remarks has spelt it
	}
	return d
}

// Pos is the place, for a diagnostic.
func (p Place) Pos() diag.Pos { return diag.Pos{File: p.File, Line: p.Line} }

// Err is the response's problems, or nil.
func (r Response) Err() error {
	var problems diag.List
	for _, remark := range r.Problems {
		problems = append(problems, remark.Diagnostic())
	}
	return problems.Err()
}
