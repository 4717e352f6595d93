package engine

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// removal is the end of one object.
type removal struct {
	step *event.Step
	// awaitsReplacement keeps the record, marked as having no object.
	awaitsReplacement bool
	// regained says that its resource has the object again, under another record.
	regained bool
}

func (r *run) removalStep(record *state.Record) *event.Step {
	step := &event.Step{
		Op: event.Delete, URN: record.URN, Type: record.Type, Parent: record.Parent, Prior: record, Before: record.Inputs,
		HideDiffs: record.HideDiffs, Retained: (r.retains(record) || r.forecast.Retains(r.previewedAs(record))) && record.HasObject() && !record.External,
	}
	switch {
	case record.Condemned:
		step.Op = event.DeleteReplaced
	case record.External:
		step.Op = event.Discard
	case record.PendingReplacement:
		step.Reason = "its object has been deleted already"
	}
	if r.Return.Releases(record) {
		step.Reason = "Corbel did not create it"
	}
	return step
}

// removing says, after "this would", what the end of a record does to its object.
func removing(retained bool) string {
	if retained {
		return "forget it, and leave its object in place"
	}
	return "delete it"
}

// previewedAs is the key by which the forecast knows a record: the one that it had when the run began.
func (r *run) previewedAs(record *state.Record) state.Key {
	return locked(r, func() state.Key { return cmp.Or(r.log.superseded[record.Key], r.log.displaced[record.Key], record.Key) })
}

// removeUnwanted removes what the program no longer declares, and the old objects of replacements.
func (r *run) removeUnwanted() {
	r.blind = r.mayHideAnything()
	r.hideFormerChildren()
	hidden := func(record *state.Record) bool { return !record.Condemned && r.mayBeHidden(record.URN) }
	unwanted := slices.DeleteFunc(r.state.Records(), func(record *state.Record) bool {
		return r.owners[record.Key] != nil || (hidden(record) && !r.preview) || r.stood(record) || r.heldBack(record) != ""
	})
	going, problems := r.removable(unwanted)
	if len(going) == 0 {
		r.reportAll(problems)
		return
	}
	removals := make(map[state.Key]removal, len(going))
	var losses []*event.Step
	for _, record := range going {
		step := r.removalStep(record)
		step.Uncertain = hidden(record)
		r.loadForRules(record)
		if r.log.superseded[record.Key] == 0 {
			losses = append(losses, step)
		}
		if record.Protect && !record.External && !step.Uncertain {
			problems = append(problems, plan.Protected(record, removing(step.Retained)))
		} else if record.Protect && !record.External {
			problems = append(problems, diag.Diagnostic{Severity: diag.Warning, URN: record.URN, Message: "it is protected, so the update fails partway if it is not declared again"})
		}
		removals[record.Key] = removal{step: step}
	}
	if r.blind && slices.ContainsFunc(going, func(record *state.Record) bool { return record.HasObject() && !record.Condemned }) {
		problems = append(problems, diag.Warningf(diag.Pos{}, "unknown values may hide declarations, such as those inside `apply`: "+
			"a resource shown as deleted stays if the program declares it once they are known"))
	}
	problems = append(problems, r.mayMoveIn(losses)...)
	if r.reportAll(problems); problems.Err() != nil {
		return
	}
	err := r.vet(losses...)
	if err == nil {
		err = r.tearDown(going, removals)
	}
	r.final = slices.ContainsFunc(going, func(record *state.Record) bool {
		mayBeGone := r.state.Get(record.Key) == nil || r.doubts[record.Key] != nil
		return record.HasObject() && !record.External && !removals[record.Key].step.Retained && mayBeGone
	})
	r.fail(nil, err)
}

// removable narrows the unwanted records to those that may go. What a preview keeps, its apply
// keeps too, though the object that needed it may have been deleted first.
func (r *run) removable(unwanted []*state.Record) ([]*state.Record, diag.List) {
	unwanted = slices.DeleteFunc(unwanted, func(record *state.Record) bool { return r.forecast != nil && r.forecast.Spared[r.previewedAs(record)] })
	going, problems := plan.Removable(r.state, unwanted, r.scope, r.isCurrent)
	for _, record := range unwanted {
		r.log.spared[r.previewedAs(record)] = r.log.superseded[record.Key] == 0
	}
	for _, record := range going {
		delete(r.log.spared, r.previewedAs(record))
	}
	return going, problems
}

// mayBeHidden reports whether the program may declare a resource once unknown values are known.
func (r *run) mayBeHidden(u urn.URN) bool { return r.hidden()(u) }

// hidden is mayBeHidden as it stands, for a forecast, which must not keep its whole preview in memory.
func (r *run) hidden() func(urn.URN) bool {
	blind, undecided := r.blind, r.undecided
	return func(u urn.URN) bool {
		return blind || slices.ContainsFunc(undecided, func(covers func(urn.URN) bool) bool { return covers(u) })
	}
}

// mayHideAnything reports whether a preview has given unknown values to a program that cannot
// say what it left undeclared because of them.
func (r *run) mayHideAnything() bool {
	if candid, able := r.Program.(program.Candid); !r.preview || !r.Opaque || (able && candid.SaysWhatIsHidden()) {
		return false
	}
	for key, owner := range r.owners {
		if record := r.state.Get(key); owner.changed && record != nil && value.List(record.ID, record.Outputs).ContainsUnknown() {
			return true
		}
	}
	return false
}

// tearDown carries out removals, each before those that it needs. records holds theirs, and
// may hold others through which that order runs.
func (r *run) tearDown(records []*state.Record, removals map[state.Key]removal) error {
	err := r.spareInherited(removals)
	for _, gone := range removals {
		if runsDeleteHooks(gone.step) && r.Return == nil {
			err = errors.Join(err, r.checkDeleteHooks(gone.step.Prior))
		}
	}
	if err != nil {
		return err
	}
	order := r.deleteOrder(records, removals)
	if !r.preview {
		if err := r.inOrder(order, func(deletion *plan.Deletion) error {
			// Providers stay to the end, since riders that they serve leave out of turn.
			if deletion.Record.IsProvider() {
				return nil
			}
			if !removals[deletion.Record.Key].awaitsReplacement { // or its time is its replacement's
				defer r.Timings.Deleted(deletion.Record.URN, deletion.Record.Needs)
			}
			return r.remove(deletion, removals)
		}); err != nil {
			return err
		}
	}
	for _, providersTurn := range []bool{false, true} {
		for _, deletion := range order {
			if deletion.Record.IsProvider() == providersTurn && (r.preview || providersTurn) {
				if err := r.remove(deletion, removals); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (r *run) deleteOrder(records []*state.Record, removals map[state.Key]removal) []*plan.Deletion {
	return plan.DeleteOrder(records, func(record *state.Record) plan.Fate {
		switch step := removals[record.Key].step; {
		case step == nil, removals[record.Key].regained:
			return plan.Left
		case r.Return != nil && (record.External || r.Return.Releases(record)): // it stays, and what was put in it goes
			return plan.Left
		case step.Retained || record.External:
			return plan.Forgotten
		}
		return plan.Removed
	})
}

// inOrder visits deletions concurrently, each after those that it waits for have succeeded.
func (r *run) inOrder(order []*plan.Deletion, visit func(*plan.Deletion) error) (failure error) {
	var running sync.WaitGroup
	var mu sync.Mutex
	var start func(*plan.Deletion)
	start = func(deletion *plan.Deletion) {
		running.Go(func() {
			err := about(deletion.Record.URN, visit(deletion))
			r.failStep(nil, err)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				if failure == nil || !errors.Is(err, errInDoubt) {
					failure = err
				}
				return
			}
			for _, freed := range deletion.Frees {
				if freed.Waits--; freed.Waits == 0 {
					start(freed)
				}
			}
		})
	}
	mu.Lock()
	for _, deletion := range order {
		if deletion.Waits == 0 {
			start(deletion)
		}
	}
	mu.Unlock()
	running.Wait()
	if failure != nil && !errors.Is(failure, errInDoubt) {
		return errReported
	}
	return failure
}

func (r *run) remove(deletion *plan.Deletion, removals map[state.Key]removal) error {
	own, record := removals[deletion.Record.Key], deletion.Record
	if own.step == nil || deletion.Carrier != nil {
		return nil
	}
	var riders []removal
	for _, rider := range deletion.Riders {
		riding := removals[rider.Record.Key]
		riders, riding.step.Reason = append(riders, riding), "it goes with "+rider.Record.DeletedWith.Name()
		if (own.step.Retained || record.External) && rider.Record.HasObject() && !rider.Record.External {
			riding.step.Retained, riding.step.Reason = true, riding.step.Reason+", which is not deleted"
			if replacement := r.replacementOf(rider.Record.Key); replacement != nil {
				replacement.Retained = true
			}
		}
	}
	all := append(slices.Clip(riders), own)
	entry := func() state.Entry { return r.removalEntry(all) }
	if err := r.runDeleteHooks(all, state.BeforeDelete); err != nil {
		return err
	}
	if r.preview || !record.HasObject() || record.External || own.step.Retained {
		if r.stopped() {
			return program.ErrStopped
		}
		if err := r.note(entry); err != nil {
			return err
		}
		riders = append(riders, own)
	} else if err := r.deleteObject(own, entry); err != nil {
		return err
	}
	for _, done := range riders {
		r.finishRemoval(done.step)
	}
	return r.runDeleteHooks(all, state.AfterDelete)
}

// runsDeleteHooks is false for a record whose hooks ran when its object went, and for a lookup.
func runsDeleteHooks(step *event.Step) bool {
	return !step.Prior.PendingReplacement && !step.Prior.External && !step.Uncertain
}

func (r *run) runDeleteHooks(removals []removal, point state.HookPoint) error {
	for _, gone := range removals {
		if runsDeleteHooks(gone.step) && (point == state.AfterDelete || !r.stopped()) {
			if _, err := r.runHooks(program.HookCall{Point: point, Action: state.Deleting, Prior: gone.step.Prior}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) deleteObject(own removal, entry func() state.Entry) error {
	record := own.step.Prior
	via, err := r.servingProvider(record)
	if err != nil {
		return err
	}
	return r.operate(operation{
		action: state.Deleting, step: own.step, via: via, awaitsReplacement: own.awaitsReplacement,
		request: providers.ApplyRequest{URN: record.URN, Prior: record.Object(), Timeouts: record.Timeouts},
		outcome: func(left *providers.Object, failure error) (func() state.Entry, *event.Step, error) {
			switch {
			case failure == nil:
				return entry, own.step, nil
			case left == nil || left.Outputs.ContainsUnknown():
				return nil, nil, failure
			}
			return func() state.Entry {
				current := r.state.Get(record.Key)
				left.ID, left.Inputs = current.ID, current.Inputs
				return state.Entry{Put: []*state.Record{r.marker(current, current, via).complete(current, *left)}}
			}, nil, failure
		},
	})
}

// removalEntry records that objects are gone. The caller holds the lock.
func (r *run) removalEntry(removals []removal) (entry state.Entry) {
	for _, gone := range removals {
		if key := gone.step.Prior.Key; gone.awaitsReplacement {
			entry.Put = append(entry.Put, awaitingReplacement(r.state.Get(key)))
		} else {
			entry.Remove = append(entry.Remove, key)
		}
	}
	return entry
}

func awaitingReplacement(record *state.Record) *state.Record {
	record = record.Copy()
	record.PendingReplacement, record.Protect = true, false
	return record
}

func (r *run) finishRemoval(step *event.Step) {
	// An object that went early has been shown, and this is only its record.
	if step.Prior.PendingReplacement && locked(r, func() bool { return r.log.steps[stepKey{key: step.Prior.Key}] != nil }) {
		return
	}
	if step.Retained && !step.Prior.RetainOnDelete && step.Reason != "" {
		r.Report(diag.Diagnostic{Severity: diag.Warning, URN: step.URN, Message: "it is forgotten, not deleted: " + step.Reason})
	}
	r.logStep(step)
	r.emit(event.StepEnded{Time: time.Now(), Step: r.asShown(step)})
}
