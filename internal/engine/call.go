package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/corbel-iac/corbel/internal/callpolicy"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/timing"
	"github.com/corbel-iac/corbel/internal/value"
)

// caller makes the provider calls about one resource or function, under their limits,
// timeouts and retries.
type caller struct {
	run      *run
	via      *instance
	target   callpolicy.Target
	own      callpolicy.Retry
	timeouts providers.Timeouts
}

func (r *run) callerFor(via *instance, record *state.Record) caller {
	target := callpolicy.Target{Provider: via.urn, Type: record.Type, Resource: record.URN}
	return caller{r, via, target, record.Retry, r.Calls.TimeoutsFor(target, record.Timeouts)}
}

// caller is for the calls about the task's goal.
func (t *task) caller() caller {
	return t.callerFor(t.via, &state.Record{URN: t.urn, Type: t.goal.Type, Retry: t.goal.Retry, Timeouts: t.goal.Timeouts})
}

// validating runs work that needs no configuration, and so cannot reach what a rate is meant for.
func (c caller) validating(work func() error) error { return c.once("validate", false, work) }

func (c caller) validate(inputs value.Value) (validated providers.Validated, err error) {
	err = c.validating(func() (err error) {
		validated, err = c.via.Validate(c.run.ctx, providers.ValidateRequest{URN: c.target.Resource, Type: c.target.Type, Inputs: inputs})
		return err
	})
	return validated, err
}

func (c caller) plan(request providers.PlanRequest) (*providers.Plan, error) {
	request.URN, request.Type, request.Timeouts = c.target.Resource, c.target.Type, c.timeouts
	return query(c, callpolicy.Plan, func(ctx context.Context) (*providers.Plan, error) { return c.via.Plan(ctx, request) })
}

func (c caller) read(prior *providers.Object, progress []byte) (*providers.Object, error) {
	return query(c, callpolicy.Read, func(ctx context.Context) (*providers.Object, error) {
		return c.via.Read(ctx, providers.ReadRequest{URN: c.target.Resource, Prior: prior, Timeouts: c.timeouts, Progress: progress})
	})
}

func (c caller) find(id, hints value.Value) (*providers.Object, error) {
	return query(c, callpolicy.Read, func(ctx context.Context) (*providers.Object, error) {
		return c.via.Import(ctx, providers.ImportRequest{URN: c.target.Resource, Type: c.target.Type, ID: id, Hints: hints, Made: c.run.adopting, Timeouts: c.timeouts})
	})
}

func (c caller) invoke(args value.Value) (value.Value, error) {
	c.run.mu.Lock()
	c.run.invoked[c.target] = true
	c.run.mu.Unlock()
	return query(c, callpolicy.Invoke, func(ctx context.Context) (value.Value, error) {
		ctx, cancel := providers.Bound(ctx, "read", c.timeouts.Read, 0)
		defer cancel()
		return c.via.Invoke(ctx, c.target.Type, args)
	})
}

// query makes a call that changes nothing.
func query[T any](c caller, operation callpolicy.Operation, call func(context.Context) (T, error)) (result T, err error) {
	err = c.retrying(func(tried *attempts) error {
		err := c.once(string(operation), true, func() (err error) {
			result, err = call(c.run.ctx)
			return err
		})
		if err == nil || errors.Is(err, program.ErrStopped) || errors.Is(err, providers.ErrUnknownOutcome) {
			return err
		}
		safe := errors.Is(err, providers.ErrThrottled) || errors.Is(err, providers.ErrTransient)
		if tried.again(callpolicy.Failure{Operation: operation, Text: err.Error(), Safe: safe}, false) {
			return errAgain
		}
		return err
	})
	return result, err
}

// once runs work, which calls the provider, when there is room for it.
func (c caller) once(kind string, paced bool, work func() error) error {
	leave, err := c.run.enter(c.target, paced)
	if err != nil {
		return err
	}
	defer leave()
	defer c.run.Timings.Call(c.via.urn, kind, c.target.Resource).End()
	if err = work(); err != nil && c.run.ctx.Err() != nil {
		// Providers wrap a cancellation in errors of their own.
		return program.ErrStopped
	}
	return err
}

// attempts is the course of one call so far.
type attempts struct {
	caller
	failures int
	pause    time.Duration
}

// retrying is the only place that repeats a call: for as long as attempt returns errAgain. It
// holds no slot while it waits. Once the run stops, so does the wait, and attempt finds no room.
func (c caller) retrying(attempt func(*attempts) error) error {
	tried := &attempts{caller: c}
	for {
		if err := attempt(tried); !errors.Is(err, errAgain) {
			return err
		}
		pause := c.run.Timings.Wait(timing.Retry, c.target.Resource)
		c.run.sleep(tried.pause)
		pause.End()
	}
}

// again decides whether a failure is followed by another attempt, and tells the user if so.
// With demanded, an error hook has asked for one, which is made at once.
func (a *attempts) again(failure callpolicy.Failure, demanded bool) bool {
	r, retry := a.run, callpolicy.Retry{Attempts: callpolicy.MostAttempts}
	if !demanded {
		retry = r.Calls.RetryFor(a.target, a.own, failure)
	}
	if a.failures++; a.failures >= retry.Attempts || r.stopped() {
		return false
	}
	when := "as its error hook asks"
	if a.pause = retry.Backoff(a.failures, r.Chance()); !demanded {
		when = fmt.Sprintf("in %s (attempt %d of %d)", a.pause.Round(time.Millisecond), a.failures+1, retry.Attempts)
	}
	what := string(failure.Operation)
	if a.target.Resource == "" {
		what = a.target.Type
	}
	// Not through Report, which drops a warning that it has seen.
	r.say(diag.Diagnostic{Severity: diag.Warning, URN: a.target.Resource, Message: fmt.Sprintf("%s failed, and is tried again %s: %s", what, when, failure.Text)})
	return true
}

// warnOfIdleSelectors names what the project's settings select in vain, in the first pass that
// has seen the whole program.
func (r *run) warnOfIdleSelectors(steps []*event.Step) {
	if r.Calls.Empty() || r.Kind != event.KindUpdate || r.Return != nil || r.forecast != nil || !r.healthy() {
		return
	}
	r.mu.Lock()
	partial, records := r.scope.Limited() || r.blind || len(r.undecided)+len(r.doubts) > 0, r.state.Records()
	var targets []callpolicy.Target
	for target := range r.invoked {
		targets = append(targets, target)
	}
	r.mu.Unlock()
	for _, step := range steps { // what is deleted has needed its settings too
		records = append(records, cmp.Or(step.Prior, step.Next))
	}
	for _, record := range slices.DeleteFunc(records, func(record *state.Record) bool { return record == nil || record.Provider.URN == "" }) {
		targets = append(targets, callpolicy.Target{Provider: record.Provider.URN, Type: record.Type, Resource: record.URN})
	}
	if !partial {
		r.reportAll(r.Calls.Unmatched(targets))
	}
}
