package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
)

// Forecast is what a preview expects of each record, with what only the whole picture can
// tell: which replacements delete first, and what has to go before them. A nil *Forecast
// expects nothing.
type Forecast struct {
	steps map[state.Key]*event.Step
	early map[state.Key]bool
	// condemned holds the objects that are deleted as old ones, whose keys a preview makes up.
	condemned map[generation]bool
	// declared and imports find a step by the URN that the program gave.
	declared, imports map[urn.URN]*event.Step
	// Undecided reports whether unknown values may have hidden a declaration from the preview.
	Undecided func(urn.URN) bool
}

type generation struct {
	urn    urn.URN
	number int
}

// NewForecast settles DeleteFirst on a preview's steps. yielding holds the replacements whose
// order gives way to a create-first dependent. Errors among the problems are reasons not to apply.
func NewForecast(steps []*event.Step, yielding map[*event.Step]bool, undecided func(urn.URN) bool) (*Forecast, diag.List) {
	f := &Forecast{
		steps: map[state.Key]*event.Step{}, early: map[state.Key]bool{}, condemned: map[generation]bool{},
		declared: map[urn.URN]*event.Step{}, imports: map[urn.URN]*event.Step{}, Undecided: undecided,
	}
	steps = slices.DeleteFunc(slices.Clone(steps), func(step *event.Step) bool { return step.Refresh })
	replaces := false
	for _, step := range steps {
		if step.Prior != nil {
			f.steps[step.Prior.Key] = step
		}
		switch {
		case step.Op == event.DeleteReplaced:
			f.condemned[generation{step.URN, step.Prior.Generation}] = true
		case step.Op.Adopts():
			f.imports[step.URN] = step
		case step.Next != nil:
			f.declared[step.URN] = step
		}
		replaces = replaces || step.Op == event.Replace
	}
	if !replaces {
		return f, nil
	}
	spreadCreateFirst(steps, yielding)
	return f, f.doom(steps)
}

// identities are the URNs by which edges, old or new, may name a step's resource.
func identities(step *event.Step) []urn.URN {
	if step.Prior != nil && step.Prior.URN != step.URN {
		return []urn.URN{step.URN, step.Prior.URN}
	}
	return []urn.URN{step.URN}
}

// spreadCreateFirst keeps alive whatever a create-first resource needs until it has moved on.
func spreadCreateFirst(steps []*event.Step, yielding map[*event.Step]bool) {
	declared := map[urn.URN]*event.Step{}
	var queue []*event.Step
	for _, step := range steps {
		if step.Next != nil {
			for _, u := range identities(step) {
				declared[u] = step
			}
		}
		if step.DeleteFirst = step.DeleteFirst || yielding[step]; CreatesFirst(step.Next) {
			queue = append(queue, step)
		}
	}
	for reached := map[*event.Step]bool{}; len(queue) > 0; queue = queue[1:] {
		needs := queue[0].Next.Needs()
		if queue[0].Prior != nil {
			needs = append(needs, queue[0].Prior.Needs()...)
		}
		for _, u := range needs {
			if needed := declared[u]; needed != nil && !reached[needed] {
				reached[needed], queue = true, append(queue, needed)
				needed.DeleteFirst = needed.DeleteFirst && !yielding[needed]
			}
		}
	}
}

// doom finds the objects that go before a delete-first replacement that they depend on.
func (f *Forecast) doom(steps []*event.Step) (problems diag.List) {
	users := map[urn.URN][]*event.Step{}
	var queue []*event.Step
	for _, step := range steps {
		if step.Prior != nil {
			for _, u := range step.Prior.Needs() {
				users[u] = append(users[u], step)
			}
		}
		if step.Op == event.Replace && step.DeleteFirst {
			queue = append(queue, step)
		}
	}
	for passed := map[*event.Step]bool{}; len(queue) > 0; queue = queue[1:] {
		names := identities(queue[0])
		doomed := func(u urn.URN) bool { return slices.Contains(names, u) }
		for _, name := range names {
			for _, user := range users[name] {
				switch {
				case passed[user]:
				case !user.Prior.Custom: // a component stands for what depends on it
					passed[user], queue = true, append(queue, user)
				case goesBefore(user, doomed):
					passed[user], f.early[user.Prior.Key] = true, true
					user.DeleteFirst = user.Op == event.Replace
					if !user.Prior.Condemned {
						queue = append(queue, user)
					}
					if user.Prior.Protect {
						problems = append(problems, ProtectedDependent(user.URN, queue[0].URN))
					}
				}
			}
		}
	}
	for _, step := range steps {
		if step.Op == event.Replace && step.DeleteFirst && !step.Retained && step.Prior.HasObject() {
			problems = append(problems, f.warnOfSurvivors(step, users)...)
		}
	}
	return problems
}

// warnOfSurvivors names the objects that still use a delete-first object while it is gone.
func (f *Forecast) warnOfSurvivors(base *event.Step, users map[urn.URN][]*event.Step) diag.List {
	var names []string
	for _, name := range identities(base) {
		for _, user := range users[name] {
			if user.Prior.HasObject() && !user.Prior.External && !f.early[user.Prior.Key] {
				names = append(names, user.URN.Name())
			}
		}
	}
	if slices.Sort(names); len(names) == 0 {
		return nil
	}
	const most = 3
	survivors, first := strings.Join(names[:min(most, len(names))], ", "), names[0]
	if len(names) > most {
		survivors += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return diag.List{{
		Severity: diag.Warning, URN: base.URN, Message: "it is deleted first, while still in use by " + survivors,
		Hint: fmt.Sprintf("If that delete would fail or do harm, set `deleteBeforeReplace: false` on %s, or add it to `replaceWith` on %s.", base.URN.Name(), first),
	}}
}

func goesBefore(user *event.Step, doomed func(urn.URN) bool) bool {
	if !user.Prior.HasObject() || user.Prior.External {
		return false
	}
	switch user.Op {
	case event.Delete, event.DeleteReplaced:
		return !user.Uncertain
	case event.Replace:
		return user.DeleteFirst || Follower(user.Prior, doomed) || len(TakenFrom(user.Prior, doomed)) > 0
	default:
		return false
	}
}

// ProtectedDependent is the refusal to delete a protected object ahead of what it depends on.
func ProtectedDependent(dependent, base urn.URN) diag.Diagnostic {
	return diag.Diagnostic{
		URN: dependent, Message: "it is protected, and replacing " + base.Name() + " would delete it first",
		Hint: "To allow that, remove `protect` from it and run `corbel state unprotect " + dependent.Name() + "`.",
	}
}

// Step is what the preview expected of a record, or nil.
func (f *Forecast) Step(key state.Key) *event.Step {
	if f == nil {
		return nil
	}
	return f.steps[key]
}

// GoesEarly reports whether a record's object is deleted ahead of a replacement.
func (f *Forecast) GoesEarly(key state.Key) bool { return f != nil && f.early[key] }

// Loses reports whether the preview showed a record's object as deleted or replaced, or as
// one that might be. as is the URN that the program gives the resource.
func (f *Forecast) Loses(record *state.Record, as urn.URN) bool {
	step := f.Step(record.Key)
	return (step != nil && slices.Contains([]event.Op{event.Delete, event.DeleteReplaced, event.Replace}, step.Op)) ||
		(f != nil && f.condemned[generation{as, record.Generation}])
}
