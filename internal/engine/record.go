package engine

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// draft is the record that a goal asks for, before any provider has had a say.
func draft(d *declaration, goal *program.Goal) *state.Record {
	isSet := func(option *bool) bool { return option != nil && *option }
	record := &state.Record{
		Key: d.key, URN: d.urn, Type: goal.Type, Custom: goal.Custom, Parent: goal.Parent,
		Provider: urn.ProviderRef{URN: goal.Provider}, PropertyDependencies: goal.PropertyDependencies,
		Dependencies: slices.Concat(goal.DependsOn, value.List(goal.Inputs, goal.Get, goal.Import, goal.ReplacementTrigger).Resources()),
		DeletedWith:  goal.DeletedWith, ReplaceWith: goal.ReplaceWith,
		Protect: isSet(goal.Protect), RetainOnDelete: isSet(goal.RetainOnDelete), DeleteBeforeReplace: goal.DeleteBeforeReplace,
		ReplacementTrigger: goal.ReplacementTrigger.WithoutOrigins(), Aliases: d.former, Timeouts: goal.Timeouts, Retry: goal.Retry,
		IgnoreChanges: goal.IgnoreChanges, ReplaceOnChanges: goal.ReplaceOnChanges, HideDiffs: goal.HideDiffs,
		AdditionalSecretOutputs: goal.AdditionalSecretOutputs, Hooks: goal.Hooks,
	}
	for _, dependencies := range goal.PropertyDependencies {
		record.Dependencies = append(record.Dependencies, dependencies...)
	}
	return record
}

// withInputs sets a draft's inputs, and turns their origins into edges.
func withInputs(record *state.Record, inputs value.Value) {
	byProperty := map[string][]urn.URN{}
	for _, field := range inputs.Fields() {
		if dependencies := slices.Concat(field.Value.Resources(), record.PropertyDependencies[field.Key]); len(dependencies) > 0 {
			byProperty[field.Key] = dependencies
			collectSources(record, field.Value, value.KeyPath(field.Key))
		}
	}
	record.Inputs, record.PropertyDependencies = inputs.WithoutOrigins(), byProperty
}

func collectSources(record *state.Record, v value.Value, at value.Path) {
	if origins := v.Origins(); len(origins) == 1 && origins[0].Output != "" {
		if record.Sources == nil {
			record.Sources = map[string]value.Origin{}
		}
		record.Sources[at.String()] = origins[0]
		return
	}
	if v.IsSecret() { // a path would give its keys away
		return
	}
	for i, item := range v.Items() {
		collectSources(record, item, at.Index(i))
	}
	for _, field := range v.Fields() {
		collectSources(record, field.Value, at.Key(field.Key))
	}
}

// spreadTopMarks hands the marks of a whole map of inputs to its entries, which providers
// take one by one.
func spreadTopMarks(inputs value.Value) value.Value {
	if inputs.IsNull() {
		return value.Map()
	}
	if inputs.Kind() != value.KindMap || (!inputs.IsSecret() && len(inputs.Origins()) == 0) {
		return inputs
	}
	fields := make([]value.Field, inputs.Len())
	for i, field := range inputs.Fields() {
		fields[i].Key = field.Key
		fields[i].Value, _ = inputs.At(value.KeyPath(field.Key))
	}
	return value.Map(fields...)
}

// linked returns a record with its edges led to the URNs that their targets are recorded
// under now. Edges to what has no record are dropped. The caller holds the lock.
func (r *run) linked(record *state.Record) *state.Record {
	record = record.Relinked(func(u urn.URN) urn.URN {
		target := r.state.Live(u)
		if d := r.find(u); d != nil {
			target = r.state.Get(d.key)
		}
		if target == nil || target.Key == record.Key {
			return ""
		}
		return target.URN
	})
	for _, followed := range append([]urn.URN{record.DeletedWith}, record.ReplaceWith...) {
		_, known := record.Follows[followed] // the object goes on following the one that it knew
		if target := plan.Followed(record, r.state.Generations(followed)); target != nil && !known {
			if record.Follows == nil {
				record.Follows = map[urn.URN]int{}
			}
			record.Follows[followed] = target.Generation
		}
	}
	return record
}

// withEdgesOf returns a record that also depends on what another does.
func withEdgesOf(record, other *state.Record) *state.Record {
	record = record.Copy()
	byProperty := map[string][]urn.URN{}
	maps.Copy(byProperty, record.PropertyDependencies)
	for property, dependencies := range other.PropertyDependencies {
		byProperty[property] = slices.Concat(byProperty[property], dependencies)
	}
	record.Dependencies, record.PropertyDependencies = slices.Concat(record.Dependencies, other.Dependencies), byProperty
	return record.Relinked(func(u urn.URN) urn.URN { return u })
}

// checkEdges refuses edges that lead nowhere, and those that would close a cycle with the
// edges of records that this run leaves as they are. The caller holds the lock.
func (r *run) checkEdges(d *declaration, prior, next *state.Record) error {
	for _, u := range next.Needs() {
		if r.find(u) != nil || (r.isConstructed(u) && u != next.Parent) {
			continue
		}
		if r.state.Live(u) == nil {
			return fmt.Errorf("it depends on %s, which the program has not declared", u)
		}
		r.stale = true
	}
	if prior == nil || !r.stale {
		return nil
	}
	had := prior.Needs()
	gained := slices.DeleteFunc(r.linked(next).Needs(), func(u urn.URN) bool { return slices.Contains(had, u) })
	if len(gained) == 0 {
		return nil
	}
	for _, dependent := range r.state.Dependents(prior.URN) {
		if !dependent.Condemned && slices.Contains(gained, dependent.URN) {
			return diag.Diagnostic{
				Message: fmt.Sprintf("it now depends on %s, whose record still depends on %s", dependent.URN.Name(), d.urn.Name()),
				Hint:    "Update both in one run.",
			}
		}
	}
	return nil
}

// succeeding carries over to next what belongs to prior's object.
func succeeding(prior, next *state.Record) *state.Record {
	next = next.Copy()
	next.Generation, next.Created, next.Modified = prior.Generation, prior.Created, prior.Modified
	if next.ImportID.IsNull() {
		next.ImportID = prior.ImportID
	}
	return next
}

// newObject stamps next as a new object, in place of prior's if there is one.
func newObject(prior, next *state.Record) *state.Record {
	next = next.Copy()
	if next.Created = now(); prior != nil {
		next.Generation = prior.Generation + 1
	}
	next.Modified, next.Taint = next.Created, false
	return next
}

func now() time.Time { return time.Now().UTC() }

// put is the entry that stores next, or an empty one if that is stored already.
// The caller holds the lock.
func (r *run) put(next *state.Record) state.Entry {
	next = r.linked(next)
	r.noteIdentity(next)
	current := r.state.Get(next.Key)
	if plan.SameObject(current, next) { // supersede may have renumbered it
		next.Generation = current.Generation
	}
	if current != nil && current.SameAs(next) {
		return state.Entry{}
	}
	return state.Entry{Put: []*state.Record{next}}
}

// supersede is put for a new object: it also keeps the old one, under a new key, until that
// is deleted. The caller holds the lock.
func (r *run) supersede(next *state.Record) state.Entry {
	entry := state.Entry{Put: []*state.Record{r.linked(next)}}
	r.noteIdentity(next)
	if follows := r.Return.StaleFollows(next); follows != nil {
		entry.Put[0].Follows = follows
	}
	// After a rollback or a delete, an old object may have the number that this one would get.
	taken := func(old *state.Record) bool { return old.Condemned && old.Generation == entry.Put[0].Generation }
	for slices.ContainsFunc(r.state.Generations(r.recordedAs(next.Key, next.URN)), taken) {
		entry.Put[0].Generation++
	}
	if old := r.state.Get(next.Key); old != nil && old.Custom && !old.PendingReplacement && !old.External {
		released := r.Return.Releases(old)
		old = old.Copy()
		old.Key, old.URN, old.Condemned = r.state.NewKey(), next.URN, true
		old.Protect, old.RetainOnDelete = false, old.RetainOnDelete || next.RetainOnDelete || released
		entry.Put = append(entry.Put, old)
		r.log.superseded[old.Key] = next.Key
	}
	return entry
}
