package engine

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/corbel-iac/corbel/internal/callpolicy"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
)

// change is an operation on its way through its attempts. Each goes on from whatever object
// the one before left, and none follows an unknown outcome.
type change struct {
	operation
	*attempts
	// asked is the operation as it began, before any attempt had to finish another's work.
	asked callpolicy.Operation
	hook  program.HookCall
	// failure is the last attempt's, and left says that it altered the object or made one.
	failure error
	left    bool
	// incomplete says that the provider knows the object to be unfinished.
	incomplete bool
}

// operate makes a changing call, and again for as long as an error hook or the policy asks.
func (r *run) operate(op operation) error {
	name, _ := op.request.Timeout()
	c := &change{operation: op, asked: callpolicy.Operation(name), hook: hookCall(op.action, op.step.Prior, op.step.Next)}
	c.hook.Point = state.OnError
	calls := r.callerFor(op.via, c.subject())
	c.request.Timeouts = r.Calls.TimeoutsFor(calls.target, op.request.Timeouts)
	return calls.retrying(func(tried *attempts) error {
		c.attempts = tried
		err := r.retarget(c)
		if err == nil {
			if err = r.perform(c); !errors.Is(err, program.ErrStopped) {
				return err
			}
		}
		if c.failure == nil {
			return err
		}
		// The attempt that was announced is not made, so the last one's failure stands.
		if !errors.Is(err, program.ErrStopped) {
			c.failure = errors.Join(c.failure, fmt.Errorf("it cannot be tried again: %w", err))
		}
		r.failStep(nil, placed(c.operation, c.failure))
		r.emit(event.StepEnded{Time: time.Now(), Step: op.step, Failed: true})
		return errReported
	})
}

// subject is the record whose options govern the call.
func (c *change) subject() *state.Record {
	if c.asked == callpolicy.Delete {
		return c.step.Prior
	}
	return c.step.Next
}

// repeats decides what follows a known failure, which came with the given object or none.
// It calls leave before it runs any of the program's code, which may make calls of its own.
func (r *run) repeats(c *change, object *providers.Object, failure error, leave func()) bool {
	c.failure, c.left = failure, object != nil && !untouched(c.request.Prior, object)
	c.incomplete = object != nil && object.Incomplete
	demanded := false
	if len(c.subject().Hooks[state.OnError]) > 0 {
		leave()
		c.hook.Errors = slices.Insert(c.hook.Errors, 0, r.Secrets.Mask(failure.Error()))
		var err error
		if demanded, err = r.runHooks(c.hook); err != nil {
			r.fail(c.declaration, err)
		}
	}
	// Only a replacement can mend a tainted object, and that is for a preview to show.
	if object != nil && (object.Tainted || (c.action == state.Creating && !object.Incomplete)) {
		return false
	}
	unanswered := errors.Is(failure, providers.ErrUnanswered)
	return c.again(callpolicy.Failure{
		Operation: c.asked, Text: failure.Error(), Unanswered: unanswered && c.action == state.Creating,
		Safe: errors.Is(failure, providers.ErrThrottled) && !unanswered && !c.left,
	}, demanded)
}

// untouched reports whether a failed call has only handed back the object that it was given.
func untouched(prior, returned *providers.Object) bool {
	return prior != nil && prior.Outputs.Equal(returned.Outputs) && bytes.Equal(prior.Native.State, returned.Native.State)
}

// retarget aims the next attempt at the object that the last one left. A create that has made
// one is finished by an update.
func (r *run) retarget(c *change) error {
	if !c.left {
		return nil
	}
	record := locked(r, func() *state.Record { return r.state.Get(c.key()) })
	if c.request.Prior = record.Object(); c.action == state.Deleting {
		return nil
	}
	if !c.incomplete {
		// Some providers answer a failed update with the values that they were asked for.
		found, err := c.read(c.request.Prior, nil)
		if err != nil || found == nil {
			return cmp.Or(err, errors.New("its object is gone"))
		}
		c.request.Prior.Outputs, c.request.Prior.Native = found.Outputs, found.Native
	}
	inputs := c.request.Plan.Object.Inputs
	proposal, err := c.plan(providers.PlanRequest{Prior: c.request.Prior, Inputs: inputs, IgnoreChanges: record.IgnoreChanges})
	switch {
	case err != nil:
		return err
	case len(proposal.Replace)+len(proposal.Unconfirmed) > 0:
		return errors.New("its object would have to be replaced")
	case !proposal.Changed:
		return errors.New("its provider sees nothing left to change")
	}
	proposal.Object.Inputs = copySecrecy(inputs, proposal.Object.Inputs)
	c.action, c.request.Plan = state.Updating, proposal
	return nil
}
