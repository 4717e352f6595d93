package render

import (
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/value"
)

// Shown is a step in the terminal's words, for a page. Nothing in this file can show a secret.
type Shown struct {
	URN, Name, Type, Op, Status string
	Lines                       []string
}

func shown(s *event.Step, status string, lines []string) Shown {
	return Shown{URN: string(s.URN), Name: Clean(s.URN.Name()), Type: Clean(s.Type), Op: string(s.Op), Status: status, Lines: lines}
}

// Listed reports whether a step that did not fail is worth showing.
func Listed(s *event.Step) bool { return isListed(s, Options{}) }

// ShowPlanned gives a step of a preview or a drift check, with its values in full.
func ShowPlanned(s *event.Step) Shown {
	return shown(s, stepLook(s).planned, details(s, Options{Diff: true}))
}

// ShowStarted gives a step that is under way.
func ShowStarted(s *event.Step) Shown { return shown(s, stepLook(s).doing, nil) }

// ShowEnded gives a step that is settled.
func ShowEnded(e event.StepEnded, preview bool) Shown {
	return shown(e.Step, endText(e, preview), nil)
}

// ShowPast gives a step between two updates.
func ShowPast(s *event.Step) Shown { return shown(s, pastStatus(s), pastDetails(s, Options{})) }

// ShowChanges gives the lines that lead from some outputs, or some config, to others.
func ShowChanges(before, after value.Value) (lines []string) {
	return outputLines(&event.Summary{Preview: true, PriorOutputs: before, Outputs: after}, Options{})
}

// ShowMessage gives a diagnostic without its severity.
func ShowMessage(d diag.Diagnostic) string { return strings.Join(cleanLines(d.Error()), "\n") }

// ShowProperties gives a map as a JSON object. It also hides what is secret in another view of the same resource.
func ShowProperties(v value.Value, others ...value.Value) []byte {
	switch {
	case v.IsSecret():
		v = value.Map(value.Field{Key: "(all properties)", Value: v})
	case v.Kind() != value.KindMap:
		v = value.Map()
	}
	return []byte(veiled(v, others...).String())
}
