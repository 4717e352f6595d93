package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/timing"
	"github.com/corbel-iac/corbel/internal/value"
)

// operation is one provider call that changes the world.
type operation struct {
	action      state.Action
	step        *event.Step
	declaration *declaration // nil for a delete
	via         *instance
	request     providers.ApplyRequest
	// awaitsReplacement marks a delete after which the record stays.
	awaitsReplacement bool
	// outcome interprets what the call returned: the entry to commit and the step to log,
	// if anything changed, and the error to report.
	outcome func(*providers.Object, error) (func() state.Entry, *event.Step, error)
}

// key is that of the record which the operation changes.
func (op operation) key() state.Key { return cmp.Or(op.step.Prior, op.step.Next).Key }

// perform is the only place that calls Provider.Apply. The intent is durable before the call,
// or a crash would leave an object that no state mentions; the result is durable on return.
func (r *run) perform(op *change) error {
	leave, err := r.enter(op.target, true)
	if err != nil {
		return err
	}
	wait, done, failure := r.attempt(op, leave)
	leave()
	if wait == nil {
		return failure
	}
	unsaved := r.awaitJournal(op.operation, wait)
	ended := *op.step
	if done != nil {
		ended.Next = done.Next
	}
	if failure == nil && done != nil {
		r.logStep(done)
	}
	if !errors.Is(failure, errAgain) {
		r.emit(event.StepEnded{Time: time.Now(), Step: &ended, Failed: failure != nil, InDoubt: errors.Is(failure, errInDoubt)})
	}
	if unsaved != nil {
		r.fail(nil, unsaved)
		return errReported
	}
	return failure
}

// attempt returns no wait function if the call was never made. It reports a failure before
// its slot is free, so that nothing starts in between.
func (r *run) attempt(op *change, leave func()) (wait func() error, done *event.Step, failure error) {
	intent, err := r.begin(op.operation)
	if err != nil {
		return nil, nil, err
	}
	r.emit(event.StepStarted{Time: time.Now(), Step: op.step})
	op.request.Note = func(progress []byte) error { return r.noteProgress(intent, progress) }
	object, failure := r.apply(op.operation)
	if errors.Is(failure, providers.ErrUnknownOutcome) && object == nil {
		r.mu.Lock()
		r.doubts[intent.Record.Key], r.log.doubted[intent.Record.Key] = intent, true
		r.mu.Unlock()
		for _, problem := range diag.From(about(op.step.URN, failure)) {
			r.record(op.declaration.place(problem))
		}
		return func() error { return nil }, nil, errInDoubt
	}
	build, done, failure := op.outcome(object, failure)
	wait, err = r.end(intent, build)
	if err != nil {
		if wait = func() error { return nil }; done != nil && done.Next != nil {
			err = fmt.Errorf("%w; the object has the ID %s", err, done.Next.ID)
		}
	}
	if failure = errors.Join(failure, err); failure == nil {
		return wait, done, nil
	}
	if err == nil && r.repeats(op, object, failure, leave) {
		return wait, done, errAgain
	}
	r.failStep(nil, placed(op.operation, failure))
	return wait, done, errReported
}

func (r *run) awaitJournal(op operation, wait func() error) error {
	defer r.Timings.Wait(timing.Journal, op.step.URN).End()
	return wait()
}

func placed(op operation, failure error) diag.List {
	problems := diag.From(failure)
	for i, problem := range problems {
		problem.URN, problem.Message = op.step.URN, fmt.Sprintf("%s failed: %s", op.action, problem.Message)
		problems[i] = op.declaration.place(problem)
	}
	return problems
}

func (r *run) begin(op operation) (*state.Operation, error) {
	intent := &state.Operation{ID: rand.Text()[:16], Action: op.action, Since: now()}
	wait, err := r.commit(func() state.Entry {
		if op.action == state.Creating {
			intent.Record = r.linked(op.step.Next)
			intent.Record.ID, intent.Record.Outputs, intent.Record.Native = value.Null(), value.Null(), providers.Native{}
			intent.Record.Inputs = withoutUnknowns(intent.Record.Inputs)
		} else {
			current := r.state.Get(op.key())
			intent.Record = &state.Record{Key: current.Key, URN: current.URN, Type: current.Type, PendingReplacement: op.awaitsReplacement}
			if op.action == state.Updating { // if its outcome is lost, the object may have these edges too
				intent.Record = withEdgesOf(intent.Record, r.linked(op.step.Next))
			}
		}
		if r.repeated != nil && op.action == state.Creating {
			return state.Entry{End: r.repeated.ID, Begin: []*state.Operation{intent}}
		}
		return state.Entry{Begin: []*state.Operation{intent}}
	})
	if err != nil {
		return nil, err
	}
	if err = r.awaitJournal(op, wait); err == nil {
		err = r.journal.Check()
	}
	if err == nil && !r.stopped() {
		return intent, nil
	}
	if _, ended := r.end(intent, nil); err != nil || ended != nil {
		r.fail(nil, errors.Join(err, ended))
	}
	return nil, program.ErrStopped
}

// noteProgress puts an intent in its own place, with what its provider wants back after a crash.
func (r *run) noteProgress(intent *state.Operation, progress []byte) error {
	wait, err := r.commit(func() state.Entry {
		open := r.state.Operation(intent.ID)
		if open == nil {
			return state.Entry{}
		}
		noted := *open
		noted.Record = open.Record.Copy()
		noted.Record.Native = providers.Native{Private: progress}
		return state.Entry{End: intent.ID, Begin: []*state.Operation{&noted}}
	})
	if err != nil {
		return err
	}
	return wait()
}

func (r *run) end(intent *state.Operation, build func() state.Entry) (wait func() error, err error) {
	return r.commit(func() (entry state.Entry) {
		if build != nil {
			entry = build()
		} else if r.repeated != nil && intent.Action == state.Creating { // the first call's outcome is as unknown as before
			entry.Begin = []*state.Operation{r.repeated}
		}
		entry.End = intent.ID
		return entry
	})
}

// apply lets the call outlast a cancelled run, unless that is aborted.
func (r *run) apply(op operation) (*providers.Object, error) {
	ctx, abandon := context.WithCancel(context.WithoutCancel(r.ctx))
	defer abandon()
	if r.Abort != nil {
		go func() {
			select {
			case <-r.Abort:
				abandon()
			case <-ctx.Done():
			}
		}()
	}
	began := r.Clock.Now()
	name, timeout := op.request.Timeout()
	call := r.Timings.Call(op.via.urn, name, op.step.URN)
	object, err := op.via.Apply(ctx, op.request)
	call.End()
	if err != nil && ctx.Err() != nil {
		return object, fmt.Errorf("the call was abandoned: %w", providers.ErrUnknownOutcome)
	}
	if err == nil || timeout <= 0 || r.Clock.Now().Sub(began) < timeout || errors.Is(err, providers.ErrUnknownOutcome) {
		return object, err
	}
	if object != nil && !untouched(op.request.Prior, object) {
		return object, err
	}
	// A provider that gives up waiting has not called back what it asked for.
	return nil, fmt.Errorf("%w: %w: %s", providers.ErrUnknownOutcome, providers.TimedOut{Operation: name, Timeout: timeout}, err.Error())
}
