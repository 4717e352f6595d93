package engine

import (
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// This file has what a rollback does beyond running its program: it returns to the very
// objects of its target wherever they still exist.

// revive makes each old object that awaits deletion, and that the target has, its resource's again.
func (r *run) revive() {
	for _, old := range r.state.Ordered() {
		if old = r.state.Get(old.Key); !old.Condemned {
			continue
		}
		earlier, newer := r.Return.Earlier(old), r.state.Live(old.URN)
		if earlier == nil || earlier.Condemned || !r.Selects(old.URN, earlier.URN) || r.doubts[old.Key] != nil || (newer != nil && r.doubts[newer.Key] != nil) {
			continue
		}
		if newer != nil && newer.Protect && !newer.External {
			r.Report(plan.Protected(newer, removing(r.retains(newer))+", to return to its earlier object"))
			continue
		}
		revived := old.Copy()
		revived.Condemned, revived.Protect = false, earlier.Protect
		entry := state.Entry{Put: []*state.Record{r.acyclic(revived)}}
		step := &event.Step{Op: event.Restore, URN: earlier.URN, Type: old.Type, Parent: earlier.Parent, Next: entry.Put[0], Reason: "its earlier object still exists"}
		if newer != nil {
			// The resource keeps its key and its former names, and the two objects trade places.
			entry.Put[0].Aliases = newer.Aliases
			if entry.Put[0].Key = newer.Key; newer.PendingReplacement || newer.External {
				entry.Remove = []state.Key{old.Key}
			} else {
				newer = newer.Copy()
				newer.Key, newer.Condemned = old.Key, true
				entry.Put = append(entry.Put, newer)
			}
		}
		entry.Put = append(entry.Put, r.unhooked(revived)...)
		err := r.vet(step)
		if err == nil {
			err = r.note(func() state.Entry {
				for _, record := range entry.Put {
					r.noteIdentity(record)
				}
				return entry
			})
		}
		if err != nil {
			r.fail(nil, about(old.URN, err))
			return
		}
		r.shared[entry.Put[0].Key] = true
		r.finish(step)
	}
}

// acyclic drops a record's edges to what depends on it now. Its declaration brings them back.
func (r *run) acyclic(record *state.Record) *state.Record {
	dependents := map[urn.URN]bool{}
	for _, dependent := range r.state.Dependents(record.URN) {
		dependents[dependent.URN] = dependents[dependent.URN] || !dependent.Condemned
	}
	return record.Relinked(func(u urn.URN) urn.URN {
		if dependents[u] && u != record.Provider.URN {
			return ""
		}
		return u
	})
}

// unhooked lists the records through which a revived record's provider depends on it now, each
// without that edge: the one to a provider cannot be dropped.
func (r *run) unhooked(revived *state.Record) (changed []*state.Record) {
	isProvider := func(record *state.Record) bool { return record.URN == revived.Provider.URN && !record.Condemned }
	if !slices.ContainsFunc(r.state.Dependents(revived.URN), isProvider) {
		return nil
	}
	for _, user := range r.state.Users(revived.URN) {
		if !user.Condemned && (isProvider(user) || slices.ContainsFunc(r.state.Dependents(user.URN), isProvider)) {
			changed = append(changed, user.Relinked(func(u urn.URN) urn.URN {
				if u == revived.URN {
					return ""
				}
				return u
			}))
		}
	}
	return changed
}

// Selects implements program.Monitor.
func (r *run) Selects(names ...urn.URN) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.scope.Admit(names, nil)
	return !slices.ContainsFunc(names, func(u urn.URN) bool { return !r.scope.Selects(u, r.state.Live(u)) })
}

// earlier is the target's record of the task's resource, or nil outside a rollback.
func (t *task) earlier() *state.Record {
	if t.Return == nil {
		return nil
	}
	return t.Return.Target.Live(t.urn)
}

// reclaim takes back the target's object if that was only forgotten, and can still be read.
func (t *task) reclaim() error {
	earlier := t.earlier()
	if earlier == nil || !t.Return.Forgotten(earlier) || plan.SameObject(earlier, t.prior) || t.via.config.ContainsUnknown() {
		return nil
	}
	found, _, err := t.read(earlier, t.via)
	if err != nil || found == nil {
		return err
	}
	if existing := t.existing(); existing != nil && existing.Protect {
		return plan.Protected(existing, removing(t.retains(existing))+", to return to its earlier object")
	} else if existing != nil {
		if err := t.vetDisplacement(); err != nil {
			return err
		}
	}
	record := succeeding(earlier, t.next)
	record.ID, record.Inputs, record.Outputs, record.Native = found.ID, found.Inputs, found.Outputs, found.Native
	step := t.step(event.Restore, record)
	step.Prior, step.Reason = nil, "its earlier object was only forgotten, and still exists"
	if err := t.store(step, t.supersedeVisibly); err != nil {
		return err
	}
	t.prior = locked(t.run, func() *state.Record { return t.state.Get(t.key) })
	return nil
}

// reread looks at an object that a newer one may have overwritten or taken with it, as two
// files at one path do, and reports whether it found a change.
func (t *task) reread() (changed bool, err error) {
	if t.Return == nil || t.existing() == nil || t.prior.Outputs.ContainsUnknown() || !locked(t.run, func() bool { return t.shared[t.key] }) {
		return false, nil
	}
	via, err := t.servingProvider(t.prior)
	if err != nil || via.config.ContainsUnknown() {
		return false, err
	}
	found, drift, err := t.read(t.prior, via)
	if err != nil || (found != nil && !drift.differ()) {
		return false, err
	}
	if found == nil {
		found = awaitingReplacement(t.prior)
	}
	t.prior = found
	return true, t.note(func() state.Entry { return t.put(found) })
}

// keepRestored settles, without asking its provider, a resource whose object is as the target
// has it. A rollback has no business with what else a provider may want, such as a renewal.
func (t *task) keepRestored() (kept bool, err error) {
	changed, err := t.reread()
	earlier, prior := t.earlier(), t.prior
	if err != nil || !plan.SameObject(earlier, prior) {
		return err != nil, err
	}
	t.next.Taint = prior.Taint
	undone := locked(t.run, func() bool { return t.undone[t.key] })
	unchanged := prior.Inputs.Identical(earlier.Inputs) && prior.Outputs.Equal(earlier.Outputs) && len(prior.InitErrors) <= len(earlier.InitErrors)
	if t.isUntouched(prior, earlier) { // only its record has moved on
		prior = prior.Copy()
		prior.Inputs, unchanged = earlier.Inputs, true
	}
	if changed || (!undone && !unchanged) || !t.goal.Inputs.Equal(earlier.Inputs) || prior.Provider != t.next.Provider || t.forced() != "" {
		return false, nil
	}
	withInputs(t.next, t.goal.Inputs)
	next := succeeding(prior, t.next)
	next.ID, next.Inputs, next.Outputs, next.Native, next.InitErrors = prior.ID, prior.Inputs, prior.Outputs, prior.Native, prior.InitErrors
	return true, t.store(t.step(event.Same, next), t.put)
}

// isUntouched reports whether the failed update that is being undone made no call on an object.
func (r *run) isUntouched(record, earlier *state.Record) bool {
	return r.Return.Undo && record.Modified.Equal(earlier.Modified) && len(record.InitErrors) <= len(earlier.InitErrors)
}

// ignored lists the paths whose recorded values stay. A rollback restores those that an
// update since its target was free to change.
func (t *task) ignored(existing *state.Record) []value.Path {
	if t.Return == nil {
		return t.next.IgnoreChanges
	}
	return slices.DeleteFunc(slices.Clone(t.next.IgnoreChanges), func(path value.Path) bool {
		return len(value.ChangedAt(existing.Inputs, t.next.Inputs, path)) > 0 && !slices.ContainsFunc(existing.IgnoreChanges, func(today value.Path) bool { return today.Covers(path) })
	})
}

// replacesOn lists the paths whose change forces a replacement. A rollback does not trade the very
// object that it is after for a new one, where it need not.
func (t *task) replacesOn(existing *state.Record) []value.Path {
	if t.Return != nil && t.Return.Earlier(existing) != nil {
		return nil
	}
	return t.next.ReplaceOnChanges
}

// stood reports whether a record is an old object that a rollback's target had, which is no more
// to be deleted now than then, unless the rollback itself has replaced it. The caller holds the lock.
func (r *run) stood(record *state.Record) bool {
	return r.Return != nil && record.Condemned && r.Return.Earlier(record) != nil && r.log.superseded[record.Key] == 0
}

// retains reports whether an object stays when its record goes.
func (r *run) retains(record *state.Record) bool {
	return record.RetainOnDelete || r.Return.Releases(record)
}

// rollbackWarnings are what a preview has to say about going back: now, or after a failure.
func (r *run) rollbackWarnings(steps []*event.Step) (warnings diag.List) {
	if r.RollsBack {
		return plan.Irreversible(steps, r.forecast)
	} else if r.Return == nil {
		return nil
	}
	for _, step := range steps {
		if record := recordOfStep(step); step.Op != event.Same && !step.Refresh && record != nil && len(record.Hooks) > 0 {
			warnings = append(warnings, diag.Diagnostic{Severity: diag.Warning, URN: step.URN, Message: "its hooks do not run, since a rollback runs no program"})
		}
	}
	return append(r.Return.Copies(steps), warnings...)
}
