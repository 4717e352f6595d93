package render

import (
	"fmt"
	"time"

	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
)

// look is how an operation reads before, while and after it runs.
type look struct {
	symbol               string
	color                color
	planned, doing, done string
}

func opLook(op event.Op) look {
	switch op {
	case event.Create:
		return look{"+", green, "create", "creating", "created"}
	case event.Update:
		return look{"~", yellow, "update", "updating", "updated"}
	case event.Replace:
		return look{"+-", magenta, "replace", "replacing", "replaced"}
	case event.CreateReplacement:
		return look{"+-", magenta, "replace", "creating the replacement", "created the replacement"}
	case event.DeleteReplaced:
		return look{"-", red, "delete the old object", "deleting the old object", "deleted the old object"}
	case event.Delete:
		return look{"-", red, "delete", "deleting", "deleted"}
	case event.Import:
		return look{"=", cyan, "import", "importing", "imported"}
	case event.Restore:
		return look{"=", cyan, "restore", "restoring", "restored"}
	case event.Read:
		return look{">", cyan, "read", "reading", "read"}
	case event.Discard:
		return look{"<", cyan, "discard", "discarding", "discarded"}
	case event.Undecided:
		return look{"?", yellow, "decided at apply", "decided at apply", "decided at apply"}
	case event.Skip:
		return look{"!", yellow, "skip", "skipping", "skipped"}
	}
	return look{"", dim, "unchanged", "checking", "unchanged"}
}

func refreshLook(op event.Op) look {
	l := opLook(op)
	switch op {
	case event.Update:
		l.done = "drifted"
	case event.Delete:
		l.done = "gone"
	}
	l.planned, l.doing = l.done, "refreshing"
	return l
}

func stepLook(s *event.Step) look {
	if s.Refresh {
		return refreshLook(s.Op)
	}
	l := opLook(s.Op)
	switch {
	case s.Op == event.Same && isRenamed(s):
		return look{"~", cyan, "rename", "renaming", "renamed"}
	case s.Op == event.Same && changesProtection(s) && s.Next.Protect:
		return look{"~", cyan, "protect", "protecting", "protected"}
	case s.Op == event.Same && changesProtection(s):
		return look{"~", cyan, "unprotect", "unprotecting", "unprotected"}
	case isForgotten(s):
		l.planned, l.doing, l.done = "forget (retained)", "forgetting", "forgotten (retained)"
	case isReplacement(s) && s.DeleteFirst:
		l.symbol, l.color = "-+", magenta
		l.planned = "replace, deleting first"
	case s.Op == event.Replace:
		l.planned = "replace, creating first"
	}
	if s.Op == event.Undecided {
		l.planned += " (it stays only if it is declared again)"
	} else if s.Uncertain {
		l.planned += "? (decided at apply)"
	}
	return l
}

func isReplacement(s *event.Step) bool {
	return s.Op == event.Replace || s.Op == event.CreateReplacement || s.Op == event.DeleteReplaced
}

func isRenamed(s *event.Step) bool {
	return s.Prior != nil && s.Prior.URN != "" && s.Prior.URN != s.URN
}

func changesProtection(s *event.Step) bool {
	return s.Prior != nil && s.Next != nil && s.Prior.Protect != s.Next.Protect
}

// isPlumbing reports whether a step only keeps a default provider in step with its resources.
func isPlumbing(s *event.Step) bool {
	return s.URN.IsDefaultProvider() && s.Op != event.Update && !isReplacement(s)
}

// isListed reports whether a step that did not fail is worth a line.
func isListed(s *event.Step, o Options) bool {
	switch {
	case isPlumbing(s):
		return false
	case s.Op == event.Same:
		return o.ShowSames || isRenamed(s) || changesProtection(s)
	case s.Op == event.Read:
		return o.ShowReads
	}
	return true
}

// notes say what a step does that its values do not show.
func notes(s *event.Step) (notes []string) {
	if s.Reason != "" {
		notes = append(notes, "because "+Clean(s.Reason))
	}
	if isRenamed(s) {
		switch was := s.Prior.URN; {
		case was.WithName(s.URN.Name()) == s.URN:
			notes = append(notes, "renamed from "+Clean(was.Name()))
		default:
			notes = append(notes, "renamed from "+Clean(string(was)))
		}
	}
	switch {
	case !changesProtection(s):
	case s.Next.Protect:
		notes = append(notes, "becomes protected")
	default:
		notes = append(notes, "is no longer protected")
	}
	switch {
	case !s.Retained:
	case isReplacement(s):
		notes = append(notes, "the old object is retained: it leaves the state and is not deleted")
	default:
		notes = append(notes, "it leaves the state and is not deleted")
	}
	return notes
}

func typeText(token string) string {
	if token == urn.StackType {
		return "stack"
	}
	return Clean(schema.ShortToken(token))
}

// heading is a step's line outside a tree.
func heading(s *event.Step, tint color, status string, p painter) string {
	l := stepLook(s)
	return p.paint(l.color, pad(l.symbol, 2)) + " " + p.paint(bold, Clean(s.URN.Name())) +
		" " + p.paint(dim, "("+typeText(s.Type)+")") + ": " + p.paint(tint, status)
}

// callKey ties a step's end to its start.
type callKey struct {
	urn urn.URN
	op  event.Op
	old state.Key // a resource may have several old objects
}

func keyOf(s *event.Step) callKey {
	switch {
	case s.Refresh && s.Prior != nil: // its operation is only known at its end
		return callKey{s.URN, "", s.Prior.Key}
	case s.Refresh:
		return callKey{urn: s.URN}
	case s.Op == event.DeleteReplaced && s.Prior != nil:
		return callKey{s.URN, s.Op, s.Prior.Key}
	}
	return callKey{urn: s.URN, op: s.Op}
}

func durationText(d time.Duration) string {
	switch d = max(0, d); {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Truncate(time.Second).String()
}
