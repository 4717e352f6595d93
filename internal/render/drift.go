package render

import (
	"fmt"
	"strings"

	"github.com/corbel-iac/corbel/internal/drift"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/timing"
	"github.com/corbel-iac/corbel/internal/urn"
)

// DriftText prints a drift report for people. Its errors are left to the caller.
func DriftText(report *drift.Report, o Options) {
	p := painter(o.Color)
	var lines []string
	for _, s := range report.Drifted {
		l := stepLook(s)
		lines = append(append(lines, heading(s, l.color, l.done, p)), indent("     ", details(s, o))...)
	}
	note := func(symbol string, tint color, status string, notes []drift.Note) {
		for _, n := range notes {
			lines = append(lines, p.paint(tint, pad(symbol, 2))+" "+p.paint(bold, Clean(n.URN.Name()))+" "+
				p.paint(dim, "("+typeText(n.Type)+")")+": "+p.paint(tint, status)+": "+Clean(n.Reason))
		}
	}
	note("", dim, "differences ignored", report.Ignored)
	note("!", red, "not checked", report.Unchecked)
	if len(lines) > 0 {
		lines = append(lines, "")
	}
	lines = append(lines, p.paint(bold, "Drift check of "+Clean(report.Project+"/"+report.Stack)+":")+" "+driftCounts(report, p))
	fmt.Fprintln(o.Out, strings.Join(lines, "\n"))
}

func driftCounts(report *drift.Report, p painter) string {
	t, counts := &tally{painter: p}, map[event.Op]int{}
	for _, s := range report.Drifted {
		counts[s.Op]++
	}
	if !report.Complete() {
		t.phrases = append(t.phrases, p.paint(red, "incomplete"))
	} else if len(report.Drifted) == 0 {
		t.phrases = append(t.phrases, "no drift")
	}
	for _, op := range []event.Op{event.Update, event.Delete} {
		t.addLook(counts[op], refreshLook(op), false)
	}
	t.add(len(report.Unchecked), red, "not checked")
	t.add(report.Unchanged, plain, "unchanged")
	return t.String()
}

// driftDocument is described in docs/drift.md.
type driftDocument struct {
	Version   int          `json:"version"`
	Project   string       `json:"project"`
	Stack     string       `json:"stack"`
	Complete  bool         `json:"complete"`
	Drifted   []driftEntry `json:"drifted"`
	Ignored   []driftEntry `json:"ignored"`
	Unchecked []driftEntry `json:"unchecked"`
	Unchanged int          `json:"unchanged"`
	Errors    []string     `json:"errors"`

	Timings *timing.Report `json:"timings,omitempty"`
}

type driftEntry struct {
	URN     urn.URN      `json:"urn"`
	Name    string       `json:"name"`
	Type    string       `json:"type"`
	Status  string       `json:"status,omitempty"`
	Changes []changeJSON `json:"changes,omitempty"`
	Reason  string       `json:"reason,omitempty"`
}

// DriftJSON prints a drift report as one document, with timings if they are not nil.
func DriftJSON(report *drift.Report, timings *timing.Report, o Options) {
	entries := func(notes []drift.Note) []driftEntry {
		all := []driftEntry{}
		for _, n := range notes {
			all = append(all, driftEntry{URN: n.URN, Name: n.URN.Name(), Type: n.Type, Reason: n.Reason})
		}
		return all
	}
	document := driftDocument{
		Version: 1, Project: report.Project, Stack: report.Stack, Complete: report.Complete(), Drifted: []driftEntry{},
		Ignored: entries(report.Ignored), Unchecked: entries(report.Unchecked), Unchanged: report.Unchanged, Errors: []string{},
		Timings: timings,
	}
	for _, s := range report.Drifted {
		entry := driftEntry{URN: s.URN, Name: s.URN.Name(), Type: s.Type, Status: "gone"}
		if s.Op == event.Update {
			entry.Status, entry.Changes = "changed", changesJSON(compareStep(s, o.ShowSecrets))
		}
		document.Drifted = append(document.Drifted, entry)
	}
	for _, problem := range report.Errors {
		document.Errors = append(document.Errors, problem.Error())
	}
	(&JSON{options: o}).write(document, "  ")
}
