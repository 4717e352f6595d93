package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/drift"
	"github.com/corbel-iac/corbel/internal/event"
)

// Markdown is the display for a comment on a pull request. It writes one document to
// Options.Out when it is closed, and messages to Options.Err as they come. It never shows a
// secret. It takes one event at a time.
type Markdown struct {
	options  Options
	messages *Text
	began    event.Began
	summary  *event.Summary
	drift    *drift.Report
	// errors, warnings and undecided hold each message once.
	errors, warnings, undecided []entry
	seen                        map[string]bool
}

// NewMarkdown makes a display for a preview, or for a drift check.
func NewMarkdown(o Options) *Markdown {
	messages := NewText(Options{Out: o.Err, Err: o.Err, Color: o.Color, Verbose: o.Verbose})
	o.Color, o.Live, o.ShowSecrets = false, false, false
	return &Markdown{options: o, messages: messages, seen: map[string]bool{}}
}

// Handle takes one event.
func (m *Markdown) Handle(e event.Event) {
	switch e := e.(type) {
	case event.Began:
		m.began = e
	case event.Ended:
		m.summary = e.Summary
	case event.Message:
		m.messages.Handle(e)
		m.keep(e.Diagnostic)
	}
}

func (m *Markdown) keep(d diag.Diagnostic) {
	text := strings.TrimSuffix(diagnosticText(d, false), "\n")
	key := string(d.URN) + "\n" + text
	if d.Severity > diag.Warning || m.seen[key] {
		return
	}
	into := &m.warnings
	if d.Severity == diag.Error {
		into = &m.errors
	} else if d.Undecided {
		into = &m.undecided
	}
	m.seen[key], *into = true, append(*into, entry{head: fence("text", clip(strings.Split(text, "\n"), longestMessage))})
}

// ShowDrift makes the document that of a drift check.
func (m *Markdown) ShowDrift(report *drift.Report) { m.drift = report }

// Close writes the document.
func (m *Markdown) Close() error {
	page := page{head: "### Corbel failed before it could check anything\n\nNothing was changed.\n\n"}
	if m.drift != nil {
		page = m.driftPage()
	} else if m.summary != nil {
		page = m.previewPage()
	}
	page.sections = slices.Insert(page.sections, 0,
		&section{title: "Errors", rank: rankMessages, open: true, entries: m.errors},
		&section{title: "Warnings", rank: rankMessages, entries: m.warnings})
	_, err := io.WriteString(m.options.Out, page.text())
	if lost := m.messages.Close(); err == nil {
		err = lost
	}
	return err
}

func (m *Markdown) stepEntry(s *event.Step) entry {
	l := stepLook(s)
	status := l.planned
	if destroys(s) {
		status = "**" + status + "**"
	}
	return entry{head: subject(s.URN.Name(), s.Type) + ": " + status + "\n\n", diff: func() []string { return details(s, m.options) }}
}

func subject(name, token string) string { return code(name) + " (" + code(typeText(token)) + ")" }

// destroys reports whether a step deletes or replaces something.
func destroys(s *event.Step) bool {
	return !s.Refresh && !isForgotten(s) && (s.Op == event.Delete || isReplacement(s))
}

func (m *Markdown) previewPage() page {
	summary := m.summary
	var (
		destructive = &section{title: "Deletes and replacements", rank: rankDestructive, open: true}
		undecided   = &section{title: "Decided at apply", rank: rankDestructive, open: true}
		found       = &section{title: "Changed outside Corbel", rank: rankChanges}
		updates     = &section{title: "Updates", rank: rankChanges}
		others      = &section{title: "Other steps", rank: rankChanges}
		creates     = &section{title: "Creates", rank: rankCreates}
		outputs     = &section{title: "Outputs", rank: rankChanges, uncounted: true}
	)
	var doomed []*event.Step
	for _, s := range summary.Steps {
		into := others
		switch {
		case !isListed(s, m.options):
			continue
		case s.Uncertain:
			into = undecided
		case destroys(s):
			into = destructive
		case s.Refresh && s.Op != event.Same:
			into = found
		case s.Op == event.Update:
			into = updates
		case s.Op == event.Create:
			into = creates
		}
		if into.entries = append(into.entries, m.stepEntry(s)); destroys(s) {
			doomed = append(doomed, s)
		}
	}
	undecided.entries = append(undecided.entries, m.undecided...)
	if summary.Outcome == event.Succeeded && !m.options.SuppressOutputs {
		if lines := outputLines(summary, m.options); len(lines) > 0 {
			outputs.entries = []entry{{diff: func() []string { return lines }}}
		}
	}
	p := page{head: m.previewHead() + caution(doomed), sections: []*section{destructive, undecided, found, updates, creates, others, outputs}}
	if !summary.Refreshed && summary.Kind != event.KindRefresh && summary.Outcome == event.Succeeded {
		p.foot = "Nothing was refreshed; `--refresh` shows changes made outside Corbel.\n\n"
	}
	return p
}

func (m *Markdown) previewHead() string {
	summary, pass, counts := m.summary, newProgress(m.began, m.options), &tally{}
	pass.addChanges(counts, textCounts(summary, len(m.undecided)))
	unchanged := summary.Changes[event.Same] - pass.addRecordChanges(counts, summary)
	changes := len(counts.phrases) > 0
	what := map[event.Kind]string{event.KindUpdate: "Preview", event.KindRefresh: "Refresh preview", event.KindDestroy: "Destroy preview", event.KindRollback: "Rollback preview"}[m.began.Kind]
	head := "### " + what + " of " + code(m.began.Project+"/"+m.began.Stack) + ": "
	if summary.Outcome != event.Succeeded {
		head += map[event.Outcome]string{event.Failed: "failed", event.Cancelled: "cancelled"}[summary.Outcome] + "\n\n"
		if changes {
			head += "It came as far as " + counts.String() + ". **What follows may be incomplete.**\n\n"
		}
		return head
	}
	if !changes {
		counts.phrases = append(counts.phrases, "no changes")
	}
	counts.add(unchanged, plain, "unchanged")
	return head + counts.String() + "\n\n"
}

// namedInCaution is how many deletes and replacements the box at the top names.
const namedInCaution = 10

func caution(doomed []*event.Step) string {
	if len(doomed) == 0 {
		return ""
	}
	verb := "deletes or replaces"
	if !slices.ContainsFunc(doomed, func(s *event.Step) bool { return !s.Uncertain }) {
		verb = "may delete or replace"
	}
	text := fmt.Sprintf("> [!CAUTION]\n> **This %s %s:**\n", verb, diag.Count(len(doomed), "resource"))
	for _, s := range doomed[:min(len(doomed), namedInCaution)] {
		text += "> - " + subject(s.URN.Name(), s.Type) + ": " + stepLook(s).planned + "\n"
	}
	if more := len(doomed) - namedInCaution; more > 0 {
		text += fmt.Sprintf("> - and %d more\n", more)
	}
	return text + "\n"
}

func (m *Markdown) driftPage() page {
	report := m.drift
	gone := &section{title: "Gone", rank: rankDestructive, open: true}
	changed := &section{title: "Changed outside Corbel", rank: rankChanges}
	for _, s := range report.Drifted {
		into := changed
		if s.Op == event.Delete {
			into = gone
		}
		into.entries = append(into.entries, m.stepEntry(s))
	}
	noted := func(s *section, notes []drift.Note) *section {
		for _, n := range notes {
			s.entries = append(s.entries, entry{head: subject(n.URN.Name(), n.Type) + ": " + code(n.Reason) + "\n\n"})
		}
		return s
	}
	return page{
		head: "### Drift check of " + code(report.Project+"/"+report.Stack) + ": " + driftCounts(report, false) + "\n\n",
		sections: []*section{
			gone, changed,
			noted(&section{title: "Not checked", rank: rankChanges, open: true}, report.Unchecked),
			noted(&section{title: "Differences ignored", rank: rankCreates}, report.Ignored),
		},
	}
}
