package plan

import (
	"cmp"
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
	binding Binding

	steps map[state.Key]*event.Step
	early map[state.Key]bool
	// displaced holds the records whose object makes way for one that exists already.
	displaced map[state.Key]bool
	// retained holds those whose object is forgotten, and missing those that a read did not find.
	retained, missing map[state.Key]bool
	// condemned holds the objects that are deleted as old ones, whose keys a preview makes up.
	condemned map[generation]bool
	// declared and imports find a step by the URN that the program gave. Of a new resource there is only an outline.
	declared, imports map[urn.URN]*event.Step
	// Spared holds the unwanted records that the preview kept for the sake of others.
	Spared map[state.Key]bool
	// Undecided reports whether unknown values may have hidden a declaration from the preview.
	Undecided func(urn.URN) bool
}

type generation struct {
	urn    urn.URN
	number int
}

// NewForecast settles DeleteFirst on a preview's steps. yielding holds the replacements whose
// order gives way to a create-first dependent, and displaced leads from the key of each object that
// another took the place of to the key that it had. Errors among the problems are reasons not to apply.
func NewForecast(steps []*event.Step, yielding map[*event.Step]bool, displaced map[state.Key]state.Key, undecided func(urn.URN) bool, binding Binding) (*Forecast, diag.List) {
	f := &Forecast{
		steps: map[state.Key]*event.Step{}, early: map[state.Key]bool{}, condemned: map[generation]bool{},
		declared: map[urn.URN]*event.Step{}, imports: map[urn.URN]*event.Step{}, displaced: map[state.Key]bool{},
		retained: map[state.Key]bool{}, missing: map[state.Key]bool{}, Undecided: undecided, binding: binding,
	}
	keyOf := func(step *event.Step) state.Key { return cmp.Or(displaced[step.Prior.Key], step.Prior.Key) }
	for _, key := range displaced {
		f.displaced[key] = true
	}
	for _, step := range steps {
		if step.Refresh && step.Next == nil {
			f.missing[step.Prior.Key] = true
		} else if step.Retained {
			f.retained[keyOf(step)] = true
		}
	}
	steps = slices.DeleteFunc(slices.Clone(steps), func(step *event.Step) bool { return step.Refresh })
	replaces, outlines := false, outlines{}
	for _, step := range steps {
		if step.Prior != nil {
			f.steps[step.Prior.Key] = step
		}
		switch {
		case step.Op == event.DeleteReplaced:
			f.condemned[generation{step.URN, step.Prior.Generation}] = true
		case step.Op.Adopts():
			f.imports[step.URN] = step
		case step.Op == event.Create && step.Prior == nil:
			f.declared[step.URN] = outlines.of(step, binding)
		case step.Next != nil:
			f.declared[step.URN] = step
		}
		replaces = replaces || step.Op == event.Replace
	}
	if !replaces {
		return f, nil
	}
	spreadCreateFirst(steps, yielding)
	return f, f.doom(steps, keyOf)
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

// usage says which objects, as a run finds them, use which.
type usage struct {
	// current leads from each URN that an edge may have to its resource's.
	current     map[urn.URN]urn.URN
	users       map[urn.URN][]*event.Step
	generations map[urn.URN][]*state.Record
}

func newUsage(steps []*event.Step) usage {
	u := usage{map[urn.URN]urn.URN{}, map[urn.URN][]*event.Step{}, map[urn.URN][]*state.Record{}}
	for _, step := range steps {
		if step.Prior != nil && step.Prior.URN != step.URN {
			u.current[step.Prior.URN] = step.URN
		}
	}
	for _, step := range steps {
		if step.Prior == nil {
			continue
		}
		u.generations[u.name(step.URN)] = append(u.generations[u.name(step.URN)], step.Prior)
		for _, needed := range step.Prior.Needs() {
			u.users[u.name(needed)] = append(u.users[u.name(needed)], step)
		}
	}
	return u
}

func (u usage) name(edge urn.URN) urn.URN { return cmp.Or(u.current[edge], edge) }

// is returns a test for the edges that lead to a step's resource.
func (u usage) is(step *event.Step) func(urn.URN) bool {
	return func(edge urn.URN) bool { return u.name(edge) == u.name(step.URN) }
}

func (u usage) usersOf(base *event.Step) []*event.Step {
	name := u.name(base.URN)
	return slices.DeleteFunc(slices.Clone(u.users[name]), func(user *event.Step) bool { return !MayUse(user.Prior, base.Prior, u.generations[name]) })
}

func (u usage) leadsTo(from, to urn.URN, seen map[urn.URN]bool) bool {
	if from, to = u.name(from), u.name(to); from == to || seen[to] {
		return from == to
	}
	seen[to] = true
	return slices.ContainsFunc(u.users[to], func(user *event.Step) bool { return u.leadsTo(from, user.URN, seen) })
}

// doom finds the objects that go before a delete-first replacement that they depend on.
func (f *Forecast) doom(steps []*event.Step, keyOf func(*event.Step) state.Key) (problems diag.List) {
	uses, protected := newUsage(steps), map[state.Key]bool{}
	for _, step := range steps {
		// The record of a displaced object has lost the option, but has it until its resource is declared.
		if step.Prior != nil && step.Prior.Protect && (step.Op.Adopts() || step.Op == event.Read) {
			protected[step.Prior.Key] = true
		}
	}
	queue := slices.DeleteFunc(slices.Clone(steps), func(step *event.Step) bool { return step.Op != event.Replace || !step.DeleteFirst })
	for passed := map[*event.Step]bool{}; len(queue) > 0; queue = queue[1:] {
		for _, user := range uses.usersOf(queue[0]) {
			switch {
			case passed[user]:
			case !user.Prior.Custom: // a component stands for what depends on it
				passed[user], queue = true, append(queue, user)
			case goesBefore(user, uses.is(queue[0])):
				passed[user], queue = true, append(queue, user)
				f.early[keyOf(user)] = true
				user.DeleteFirst = user.Op == event.Replace
				if user.Prior.Protect || protected[keyOf(user)] {
					problems = append(problems, ProtectedDependent(user.URN, queue[0].URN))
				}
			}
		}
	}
	for _, step := range steps {
		if step.Prior != nil && step.Prior.HasObject() && !step.Retained && (step.DeleteFirst || (step.Next == nil && f.early[keyOf(step)])) {
			problems = append(problems, f.warnOfSurvivors(step, uses, keyOf)...)
		}
	}
	return problems
}

// MayMoveEarly reports whether part of a previewed step can be made before the program declares
// its resource. Hooks cannot run until then.
func MayMoveEarly(step *event.Step) bool {
	return step != nil && step.Op == event.Update && step.Prior.HasObject() && !step.Prior.External && !isBlind(step) &&
		len(step.Prior.Hooks)+len(step.Next.Hooks) == 0
}

// Stays reports whether a previewed step leaves a resource the object that it has.
func Stays(step *event.Step) bool {
	return step != nil && step.Prior != nil && step.Next != nil && (step.Op == event.Same || step.Op == event.Update || step.Op == event.Read) &&
		step.Prior.ID.Equal(step.Next.ID)
}

// movesAway reports whether all that an update puts in place of what it took from base exists already.
func (f *Forecast) movesAway(user, base *event.Step, uses usage) bool {
	taken := TakenFrom(user.Prior, uses.is(base))
	return MayMoveEarly(user) && len(taken) > 0 && !slices.ContainsFunc(taken, func(property string) bool {
		return user.Next.Inputs.Get(property).ContainsUnknown() || slices.ContainsFunc(user.Next.PropertyDependencies[property], func(u urn.URN) bool {
			return f.imports[u] != nil || !Stays(f.declared[u]) || uses.leadsTo(u, user.URN, map[urn.URN]bool{})
		})
	})
}

// warnOfSurvivors names the objects that still use a delete-first object while it is gone.
func (f *Forecast) warnOfSurvivors(base *event.Step, uses usage, keyOf func(*event.Step) state.Key) (problems diag.List) {
	var names []string
	for _, user := range uses.usersOf(base) {
		if user.Prior.HasObject() && !user.Prior.External && !f.early[keyOf(user)] && !f.movesAway(user, base, uses) {
			names = append(names, user.URN.Name())
			if user.Op == event.Read && uses.is(base)(user.Prior.DeletedWith) {
				problems = append(problems, diag.Diagnostic{
					URN: user.URN, Message: "its object would go with " + base.URN.Name() + ", though `get` deletes nothing",
					Hint: "Turn it into a `get` in an update of its own.",
				})
			}
		}
	}
	if len(names) == 0 {
		return nil
	}
	return append(problems, StillInUse(base.URN, names...))
}

// StillInUse is the warning that the named resources use a delete-first object while it is gone.
func StillInUse(base urn.URN, names ...string) diag.Diagnostic {
	slices.Sort(names)
	const most = 3
	survivors, first := strings.Join(names[:min(most, len(names))], ", "), names[0]
	if len(names) > most {
		survivors += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return diag.Diagnostic{
		Severity: diag.Warning, URN: base, Message: "it is deleted first, while still in use by " + survivors,
		Hint: fmt.Sprintf("If that delete would fail or do harm, set `deleteBeforeReplace: false` on %s, or add it to `replaceWith` on %s.", base.Name(), first),
	}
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

// Displaces reports whether the preview gave a resource an existing object in place of its own,
// whether or not it got as far as deleting that.
func (f *Forecast) Displaces(key state.Key) bool { return f != nil && f.displaced[key] }

// Retains reports whether the preview showed a record's object as forgotten, not deleted.
func (f *Forecast) Retains(key state.Key) bool { return f != nil && f.retained[key] }

// Misses reports whether the preview read a record's object as gone.
func (f *Forecast) Misses(key state.Key) bool { return f != nil && f.missing[key] }

// Loses reports whether the preview showed a record's object as deleted or replaced, or as
// one that might be. as is the URN that the program gives the resource.
func (f *Forecast) Loses(record *state.Record, as urn.URN) bool {
	step := f.Step(record.Key)
	if f != nil && f.imports[as] != nil && f.declared[as] != nil && SameObject(f.declared[as].Prior, record) {
		step = f.declared[as] // a preview makes up the key of an object that is taken over
	}
	return f.GoesEarly(record.Key) || (step != nil && slices.Contains([]event.Op{event.Delete, event.DeleteReplaced, event.Replace}, step.Op)) ||
		(f != nil && f.condemned[generation{as, record.Generation}])
}
