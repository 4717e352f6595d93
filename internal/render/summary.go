package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/event"
)

func title(b event.Began) string {
	verb := "Updating"
	switch {
	case b.Preview:
		verb = "Previewing " + noun(b.Kind) + " of"
	case b.Kind == event.KindRefresh:
		verb = "Refreshing"
	case b.Kind == event.KindDestroy:
		verb = "Destroying"
	case b.Kind == event.KindImport:
		verb = "Importing into"
	case b.Kind == event.KindRollback:
		verb = "Rolling back"
	}
	return verb + " " + Clean(b.Project+"/"+b.Stack)
}

// noun is what people call a kind of run.
func noun(kind event.Kind) string { return strings.TrimPrefix(string(kind), "resource-") }

// tally is a list of phrases such as "2 to create".
type tally struct {
	painter
	phrases []string
}

func (t *tally) add(n int, tint color, words string) {
	if n > 0 {
		t.phrases = append(t.phrases, t.paint(tint, fmt.Sprintf("%d %s", n, words)))
	}
}

func (t *tally) addLook(n int, l look, preview bool) {
	if preview && l.planned != l.done {
		t.add(n, l.color, "to "+l.planned)
	} else {
		t.add(n, l.color, l.done)
	}
}

func (t *tally) String() string { return strings.Join(t.phrases, ", ") }

// These are counted in text only.
const (
	forget      event.Op = "forget"       // in place of a delete that leaves the object alone
	maybeDelete event.Op = "maybe-delete" // in place of one that unknown values may call off
)

// ownLooks has the words for them.
var ownLooks = map[event.Op]look{
	forget:      {color: red, planned: "forget", done: "forgotten"},
	maybeDelete: {color: red, planned: "possibly to delete", done: "possibly to delete"},
}

func isForgotten(s *event.Step) bool {
	return s.Retained && !s.Refresh && (s.Op == event.Delete || s.Op == event.DeleteReplaced)
}

func isMaybeDeleted(s *event.Step) bool { return s.Uncertain && s.Op == event.Delete && !isPlumbing(s) }

func textCounts(s *event.Summary, hidden int) map[event.Op]int {
	counts := map[event.Op]int{}
	maps.Copy(counts, s.Changes)
	counts[event.Undecided] += hidden
	for _, step := range s.Steps {
		if isForgotten(step) {
			counts[step.Op]--
			counts[forget]++
		} else if isMaybeDeleted(step) {
			counts[step.Op]--
			counts[maybeDelete]++
		}
	}
	return counts
}

// addChanges adds every count but that of unchanged resources.
func (p *progress) addChanges(t *tally, counts map[event.Op]int) {
	for _, op := range []event.Op{
		event.Create, event.Update, event.Replace, event.Delete, maybeDelete, forget,
		event.Import, event.Restore, event.Read, event.Discard, event.Skip, event.Undecided,
	} {
		n, l := counts[op], opLook(op)
		if op == event.Delete {
			n += counts[event.DeleteReplaced]
		}
		if p.began.Kind == event.KindRefresh {
			l = refreshLook(op)
		}
		if own, found := ownLooks[op]; found {
			l = own
		}
		t.addLook(n, l, p.began.Preview)
	}
}

func (p *progress) addFailures(t *tally) {
	t.add(len(p.failed)-p.inDoubt, red, "failed")
	t.add(p.inDoubt, red, "in doubt")
}

// totals is the last line of the live view, with what matters most first in case it is cut.
func (p *progress) totals(now time.Time) string {
	t := &tally{painter: painter(p.options.Color)}
	p.addFailures(t)
	t.add(p.running.Len(), plain, "running")
	p.addChanges(t, p.counts)
	t.add(p.counts[event.Same], dim, "unchanged")
	return strings.TrimSpace(max(0, now.Sub(p.began.Time)).Truncate(time.Second).String() + "  " + t.String())
}

// summaryLine says how a pass ended.
func (p *progress) summaryLine(s *event.Summary) string {
	t := &tally{painter: painter(p.options.Color)}
	p.addChanges(t, textCounts(s, len(p.undecided)))
	unchanged := s.Changes[event.Same] - p.addRecordChanges(t, s)
	changes := len(t.phrases) > 0
	p.addFailures(t)
	if s.Outcome == event.Succeeded && !changes {
		t.phrases = append(t.phrases, "no changes")
	}
	t.add(unchanged, plain, "unchanged")

	kind := "Preview"
	if !s.Preview && s.Kind != "" {
		kind = strings.ToUpper(noun(s.Kind)[:1]) + noun(s.Kind)[1:]
	}
	took := t.paint(dim, "("+durationText(s.Duration)+")")
	if s.Outcome == event.Succeeded {
		if !s.Preview {
			kind += " complete"
		}
		return t.paint(bold, kind+":") + " " + t.String() + " " + took
	}
	text := t.paint(red, kind+" failed")
	if s.Outcome == event.Cancelled {
		text = t.paint(yellow, kind+" cancelled")
	}
	if !s.Preview && len(t.phrases) > 0 {
		text += ": " + t.String()
	}
	return text + " " + took + ". " + p.consequence(s, changes)
}

// addRecordChanges counts what Summary.Changes does not tell apart: changes to a record alone,
// and what a refresh within another kind of run found. It returns the number of the former.
func (p *progress) addRecordChanges(t *tally, s *event.Summary) (recordOnly int) {
	var looks []look
	counts := map[look]int{}
	for _, step := range s.Steps {
		found := step.Refresh && step.Op != event.Same && s.Kind != event.KindRefresh
		edited := !step.Refresh && step.Op == event.Same && (isRenamed(step) || changesProtection(step))
		if isPlumbing(step) || (!found && !edited) {
			continue
		}
		if edited {
			recordOnly++
		}
		l := stepLook(step)
		if counts[l]++; !slices.Contains(looks, l) {
			looks = append(looks, l)
		}
	}
	for _, l := range looks {
		t.addLook(counts[l], l, s.Preview)
	}
	return recordOnly
}

func (p *progress) consequence(s *event.Summary, changes bool) string {
	switch {
	case s.Preview && changes:
		return "The list above may be incomplete. Nothing was changed."
	case s.Preview:
		return "Nothing was changed."
	case s.Unsaved && (p.attempted || p.changed):
		return "The state could not be saved, and may lack some of the changes."
	case p.inDoubt > 0 || (p.attempted && len(p.calls) > 0):
		return "Some changes may have happened: their outcome is unknown."
	case p.changed:
		return "The changes made so far are recorded."
	case p.attempted:
		return "No change was completed."
	}
	return "Nothing was changed."
}
