// Package render shows a run's events: as text for a pipe or a terminal, or as Pulumi's JSON.
// docs/output.md describes both.
package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
)

// Options say where a display writes, and how much.
type Options struct {
	// Out takes the display. Err takes a text display's errors, warnings and debug messages.
	Out, Err io.Writer
	Color    bool
	// Live says that Out is a terminal, on which progress is redrawn in place.
	Live bool
	// Size gives that terminal's present size. It may be nil, or give zeros, for 80 by 24.
	Size func() (width, height int)
	// Diff shows values in full, and also while applying.
	Diff bool
	// ShowSames and ShowReads list resources that are unchanged, or only looked up.
	ShowSames, ShowReads bool
	ShowSecrets          bool
	// SuppressOutputs leaves out the stack's outputs.
	SuppressOutputs bool
	// Verbose shows debug messages.
	Verbose bool
}

// color is the parameter of an ANSI "select graphic rendition" code.
type color string

const (
	plain   color = ""
	bold    color = "1"
	dim     color = "2"
	red     color = "31"
	green   color = "32"
	yellow  color = "33"
	magenta color = "35"
	cyan    color = "36"

	resetColor = "\x1b[0m"
)

// painter colours text if it is true.
type painter bool

func (p painter) paint(c color, text string) string {
	if !p || c == plain || text == "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + resetColor
}

// Diagnostic prints "FILE:LINE:COLUMN: SEVERITY: NAME: PATH: CAUSE", with the rest of a long
// cause and the hint indented below.
func Diagnostic(w io.Writer, d diag.Diagnostic, color bool) {
	fmt.Fprint(w, diagnosticText(d, painter(color)))
}

func diagnosticText(d diag.Diagnostic, p painter) string {
	var out strings.Builder
	if pos := d.Pos.String(); pos != "" {
		out.WriteString(p.paint(bold, Clean(pos)) + ": ")
	}
	tint := [...]color{diag.Error: red, diag.Warning: yellow, diag.Info: cyan, diag.Debug: dim}[d.Severity]
	out.WriteString(p.paint(tint, d.Severity.String()) + ": ")
	if subject := d.Subject(); subject != "" {
		out.WriteString(Clean(subject) + ": ")
	}
	lines := cleanLines(d.Message)
	if d.Hint != "" {
		lines = append(lines, cleanLines(d.Hint)...)
	}
	for i, line := range lines {
		if i > 0 && line != "" {
			out.WriteString("  ")
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}

// Table prints cleaned cells in aligned columns. The header may be empty.
func Table(w io.Writer, header []string, rows [][]string) {
	if len(header) > 0 {
		rows = append([][]string{header}, rows...)
	}
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], columns(Clean(cell)))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		line := ""
		for i, cell := range row {
			line += pad(Clean(cell), widths[i]+2)
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	fmt.Fprint(w, out.String())
}
