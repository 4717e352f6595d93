package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/corbel-iac/corbel/internal/callpolicy"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

// investigate settles the creates in doubt whose providers can prove what became of them.
func (r *run) investigate() {
	var inquiries sync.WaitGroup
	for _, doubt := range r.state.Pending() {
		if doubt.Action != state.Creating {
			continue
		}
		inquiries.Go(func() {
			if err := r.inquire(doubt); err != nil && !r.stopped() {
				r.Report(diag.Diagnostic{Severity: diag.Warning, URN: doubt.Record.URN, Message: fmt.Sprintf("looking for its object failed: %v", err)})
			}
		})
	}
	inquiries.Wait()
}

func (r *run) inquire(doubt *state.Operation) error {
	intended := doubt.Record
	provider := locked(r, func() *state.Record { return r.state.Provider(intended.Provider) })
	if provider == nil { // an imported state need not say
		return nil
	}
	r.Secrets.Add(intended.Inputs)
	// Only the configuration that the call had is sure to look in the right place.
	via, missing := r.recordedInstance(provider)
	if missing != nil {
		return nil //nolint:nilerr // whatever needs the provider reports that
	}
	if _, able := via.Provider.(providers.Investigator); !able {
		return nil
	}
	if err := via.ready(r.ctx); err != nil {
		return err
	}
	calls := r.callerFor(via, intended)
	finding, err := query(calls, callpolicy.Read, func(ctx context.Context) (providers.Finding, error) {
		return via.Investigate(ctx, providers.Inquiry{
			URN: intended.URN, Type: intended.Type, Inputs: intended.Inputs, Timeouts: calls.timeouts, Progress: intended.Native.Private,
		})
	})
	if err != nil || (!finding.Absent && finding.Object == nil) {
		return err
	}
	remark := diag.Diagnostic{Severity: diag.Info, URN: intended.URN, Message: "its interrupted create left nothing behind, so it is no longer in doubt"}
	var found *state.Record
	if !finding.Absent {
		if locked(r, func() error { return r.refuseTracked(intended, finding.Object.ID) }) != nil {
			return nil
		}
		finding.Object.Inputs = intended.Inputs
		found = r.marker(nil, intended, via).complete(intended, *finding.Object)
		remark.Message = "its interrupted create had succeeded, so the object is now tracked"
	}
	if found != nil && !finding.Made {
		remark.Severity, remark.Message = diag.Warning, fmt.Sprintf("an object with its ID %s exists, but may not be the one that was being created", found.ID)
	} else {
		r.fail(nil, r.note(func() state.Entry { return r.settlement(doubt, found) }))
	}
	r.Report(remark)
	return nil
}

// settlement is the entry that ends a create in doubt, with its object if there is one.
// The caller holds the lock.
func (r *run) settlement(doubt *state.Operation, made *state.Record) (entry state.Entry) {
	if made != nil {
		entry = (&task{run: r}).supersedeVisibly(made)
	}
	entry.End = doubt.ID
	delete(r.doubts, doubt.Record.Key)
	return entry
}

// refuseTracked keeps an object from being recorded twice. The ID may well be the old object's,
// which that would get deleted. The caller holds the lock.
func (r *run) refuseTracked(intended *state.Record, id value.Value) error {
	for _, other := range r.state.Users(intended.Provider.URN) {
		if other.HasObject() && !other.External && other.Type == intended.Type && other.Provider == intended.Provider &&
			other.ID.Equal(id) && id.Text() != providers.NoID {
			return fmt.Errorf("that object is tracked already, as %s", other.URN.Name())
		}
	}
	return nil
}

// Adopt returns the entry that ends a create in doubt with the object that has the given ID.
// It changes nothing.
func (e *Engine) Adopt(ctx context.Context, current *state.State, doubt *state.Operation, id string) (state.Entry, error) {
	t, err := e.newRun(ctx, current, nil, nil).resume(doubt)
	if err != nil {
		return state.Entry{}, err
	}
	t.adopting = true
	object, err := t.fetch(value.String(id), t.next.Inputs)
	if err == nil {
		err = t.refuseTracked(t.next, object.ID)
	}
	if err != nil {
		return state.Entry{}, about(t.urn, err)
	}
	object.Inputs = t.next.Inputs
	adopted := t.marker(nil, t.next, t.via).complete(t.next, *object)
	// Some plugins "find" any ID, and give back a state that they then cannot work with.
	if _, err := t.propose(adopted, nil); err != nil {
		return state.Entry{}, about(t.urn, errors.Join(errors.New("its provider cannot manage what it found under that ID, so nothing is recorded"), err))
	}
	return t.settlement(doubt, adopted), nil
}

// resume is the task that a create in doubt was part of, without its program.
func (r *run) resume(doubt *state.Operation) (t *task, err error) {
	intended, provider := doubt.Record, r.state.Provider(doubt.Record.Provider)
	if provider == nil {
		return nil, about(intended.URN, errors.New("the state does not say which provider was creating it"))
	}
	r.Secrets.Add(intended.Inputs)
	t = &task{
		run: r, declaration: &declaration{urn: intended.URN, key: intended.Key, custom: true}, prior: r.state.Get(intended.Key), next: intended.Copy(),
		goal: &program.Goal{Type: intended.Type, Inputs: intended.Inputs, Options: program.Options{Parent: intended.Parent, Timeouts: intended.Timeouts, Retry: intended.Retry, HideDiffs: intended.HideDiffs}},
	}
	t.via, err = r.todaysInstance(provider)
	return t, err
}

// Retry makes creates in doubt again, from their recorded inputs, and stops at the first that
// fails. A call that fails with no object says nothing about the first, so that doubt stays.
func (e *Engine) Retry(ctx context.Context, current *state.State, journal Journal, doubts []*state.Operation) (problems diag.List) {
	r := e.newRun(ctx, current, journal, nil)
	for _, doubt := range doubts {
		if r.repeated = doubt; r.healthy() {
			r.fail(nil, about(doubt.Record.URN, r.createAgain(doubt)))
		}
	}
	r.fail(nil, journal.Flush())
	return r.problems
}

func (r *run) createAgain(doubt *state.Operation) error {
	if hooks := doubt.Record.Hooks; len(hooks[state.BeforeCreate])+len(hooks[state.AfterCreate]) > 0 {
		return diag.Diagnostic{Message: "its create has hooks, which only the program can run", Hint: "Drop it, and run `corbel up`."}
	}
	t, err := r.resume(doubt)
	if err != nil {
		return err
	}
	if _, moved, err := r.configChange(r.state.Provider(t.next.Provider), t.via); err != nil {
		return err
	} else if len(moved) > 0 {
		return fmt.Errorf("its provider's setting %s has changed, so the call would go elsewhere", moved[0])
	}
	creation, err := t.propose(nil, nil)
	if err != nil {
		return err
	}
	step := t.proposalStep(event.Create, newObject(t.prior, t.next), creation)
	if err := t.vet(step); err != nil {
		return err
	}
	if err := t.carryOut(step, state.Creating, providers.ApplyRequest{Plan: creation}, t.supersede); err != nil {
		return err
	}
	r.Report(diag.Diagnostic{Severity: diag.Info, URN: t.urn, Message: "it is created, with the ID " + r.state.Get(t.key).ID.String()})
	return nil
}
