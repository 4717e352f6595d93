package render

import (
	"fmt"
	"strings"

	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/history"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// pastStatus does not say "created" or "deleted": a record also comes by import, and goes by being forgotten.
func pastStatus(s *event.Step) string {
	switch {
	case s.Op == event.Create:
		return "added"
	case s.Op == event.Delete:
		return "removed"
	case s.Op == event.Replace:
		return "replaced"
	case s.Op == event.Same && isRenamed(s):
		return "renamed"
	}
	return "changed"
}

func pastDetails(s *event.Step, o Options) []string {
	// What a preview would say in place of a diff is about a provider's wishes.
	if s.Op == event.Replace && len(compareStep(s, o.ShowSecrets).changes) == 0 {
		return nil
	}
	return details(s, o)
}

func compareMaps(before, after value.Value, o Options) *comparison {
	return compareOutputs(&event.Summary{PriorOutputs: before, Outputs: after}, o.ShowSecrets)
}

// HistoryText prints the difference between two updates for people.
func HistoryText(d *history.Difference, o Options) {
	p, counts := painter(o.Color), map[string]int{}
	var lines []string
	for _, s := range d.Steps {
		status := pastStatus(s)
		counts[status]++
		lines = append(lines, heading(s, stepLook(s).color, status, p))
		lines = append(lines, indent("     ", pastDetails(s, o))...)
	}
	t := &tally{painter: p}
	for _, status := range []string{"added", "changed", "replaced", "renamed", "removed"} {
		t.add(counts[status], plain, status)
	}
	if len(d.Steps) == 0 {
		t.phrases = append(t.phrases, "no resource differs")
	}
	t.add(d.Unchanged, plain, "unchanged")
	section := func(title string, c *comparison) {
		if len(c.changes) > 0 {
			lines = append(lines, "", p.paint(bold, title))
		}
		for _, ch := range c.changes {
			lines = append(lines, indent("   ", c.lines(ch, false, p))...)
		}
	}
	section("Outputs:", compareMaps(d.PriorOutputs, d.Outputs, o))
	section("Config:", compareMaps(d.PriorConfig, d.Config, o))
	lines = append(lines, "", p.paint(bold, fmt.Sprintf("From update %d to %d of %s:", d.From, d.To, Clean(d.Project+"/"+d.Stack)))+" "+t.String())
	fmt.Fprintln(o.Out, strings.TrimLeft(strings.Join(lines, "\n"), "\n"))
}

// historyDocument is described in docs/history.md.
type historyDocument struct {
	Version   int            `json:"version"`
	Project   string         `json:"project"`
	Stack     string         `json:"stack"`
	From      int            `json:"from"`
	To        int            `json:"to"`
	Resources []historyEntry `json:"resources"`
	Unchanged int            `json:"unchanged"`
	Outputs   []changeJSON   `json:"outputs"`
	Config    []changeJSON   `json:"config"`
}

type historyEntry struct {
	URN         urn.URN      `json:"urn"`
	Name        string       `json:"name"`
	Type        string       `json:"type"`
	Status      string       `json:"status"`
	RenamedFrom urn.URN      `json:"renamedFrom,omitempty"`
	Protect     *bool        `json:"protect,omitempty"`
	Changes     []changeJSON `json:"changes,omitempty"`
}

// HistoryJSON prints the difference between two updates as one document.
func HistoryJSON(d *history.Difference, o Options) {
	document := historyDocument{
		Version: 1, Project: d.Project, Stack: d.Stack, From: d.From, To: d.To, Resources: []historyEntry{}, Unchanged: d.Unchanged,
		Outputs: append([]changeJSON{}, changesJSON(compareMaps(d.PriorOutputs, d.Outputs, o))...),
		Config:  append([]changeJSON{}, changesJSON(compareMaps(d.PriorConfig, d.Config, o))...),
	}
	for _, s := range d.Steps {
		entry := historyEntry{URN: s.URN, Name: s.URN.Name(), Type: s.Type, Status: pastStatus(s), Changes: changesJSON(compareStep(s, o.ShowSecrets))}
		if isRenamed(s) {
			entry.RenamedFrom = s.Prior.URN
		}
		if changesProtection(s) {
			entry.Protect = &s.Next.Protect
		}
		document.Resources = append(document.Resources, entry)
	}
	(&JSON{options: o}).write(document, "  ")
}
