// Package history compares two states of one stack. It does no I/O.
package history

import (
	"slices"

	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

// Difference leads from the state after one update to that after another.
type Difference struct {
	Project, Stack string
	From, To       int
	// Steps are each a Create, Delete, Replace or Update, or a Same that renames or protects.
	Steps     []*event.Step
	Unchanged int
	// The outputs and config are maps.
	PriorOutputs, Outputs, PriorConfig, Config value.Value
}

// Breaks holds the keys that may have passed to another resource between two states.
type Breaks map[state.Key]bool

// Note takes in an entry that is about to be applied to before.
func (b Breaks) Note(entry state.Entry, before *state.State) {
	for _, key := range entry.Remove {
		b[key] = true
	}
	if !entry.Reset {
		return
	}
	// A rename keeps every key, and an import need not.
	kept := map[state.Key]bool{}
	for _, record := range entry.Put {
		prior := before.Get(record.Key)
		kept[record.Key] = prior != nil && prior.Type == record.Type && prior.ID.Equal(record.ID) && prior.Created.Equal(record.Created)
	}
	for _, record := range before.Records() {
		b[record.Key] = b[record.Key] || !kept[record.Key]
	}
}

// Compare lists what differs between two states, of which either may be the earlier.
func Compare(from, to *state.State, breaks Breaks) *Difference {
	d := &Difference{PriorOutputs: from.Outputs(), Outputs: to.Outputs()}
	nexts := slices.DeleteFunc(to.Ordered(), func(r *state.Record) bool { return !counts(r) })
	// Keys follow a resource through renames, so they come before names.
	priors, taken := map[state.Key]*state.Record{}, map[state.Key]bool{}
	pair := func(find func(next *state.Record) *state.Record) {
		for _, next := range nexts {
			if prior := find(next); priors[next.Key] == nil && counts(prior) && !taken[prior.Key] {
				priors[next.Key], taken[prior.Key] = prior, true
			}
		}
	}
	pair(func(next *state.Record) *state.Record {
		if breaks[next.Key] {
			return nil
		}
		return from.Get(next.Key)
	})
	pair(func(next *state.Record) *state.Record { return from.Live(next.URN) })
	for _, next := range nexts {
		d.add(priors[next.Key], next)
	}
	for _, prior := range slices.Backward(from.Ordered()) {
		if counts(prior) && !taken[prior.Key] {
			d.add(prior, nil)
		}
	}
	return d
}

// counts leaves out the stack's own record, and the two halves of an unfinished replacement.
func counts(r *state.Record) bool {
	return r != nil && !r.IsRoot() && !r.Condemned && !r.PendingReplacement
}

func (d *Difference) add(prior, next *state.Record) {
	step := &event.Step{Op: event.Same, Prior: prior, Next: next, Before: properties(prior), After: properties(next)}
	subject := next
	switch {
	case prior == nil:
		step.Op = event.Create
	case next == nil:
		step.Op, subject = event.Delete, prior
	case next.Custom && !next.External && !next.IsProvider() && !plan.SameObject(prior, next) && !plan.SameObject(next, prior):
		step.Op = event.Replace
	case !step.Before.Identical(step.After):
		step.Op = event.Update
	}
	step.URN, step.Type, step.Parent, step.HideDiffs = subject.URN, subject.Type, subject.Parent, subject.HideDiffs
	switch {
	case step.URN.IsDefaultProvider() && step.Op != event.Update:
	case step.Op == event.Same && prior.URN == next.URN && prior.Protect == next.Protect:
		d.Unchanged++
	default:
		d.Steps = append(d.Steps, step)
	}
}

// properties are a record's outputs and ID, with the inputs that it does not report back.
func properties(r *state.Record) value.Value {
	if r == nil {
		return value.Null()
	}
	var fields []value.Field
	if !r.ID.IsNull() && !r.IsProvider() {
		fields = append(fields, value.Field{Key: "id", Value: r.ID})
	}
	fields = append(fields, r.Inputs.Fields()...)
	for _, output := range r.Outputs.Fields() {
		if !output.Value.IsNull() {
			fields = append(fields, output)
		}
	}
	return value.Map(fields...).SecretIf(r.Inputs.IsSecret() || r.Outputs.IsSecret())
}
