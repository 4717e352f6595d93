package engine

import (
	"errors"
	"fmt"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

type hookName struct {
	name    string
	onError bool
}

// AddHook implements program.Monitor.
func (r *run) AddHook(hook program.Hook) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := hookName{hook.Name, hook.OnError}
	if _, taken := r.hooks[name]; taken {
		return fmt.Errorf("the hook %q is registered twice", hook.Name)
	}
	r.hooks[name] = hook
	return nil
}

// hookPoints gives the points before and after an action.
func hookPoints(action state.Action) (before, after state.HookPoint) {
	switch action {
	case state.Creating:
		return state.BeforeCreate, state.AfterCreate
	case state.Updating:
		return state.BeforeUpdate, state.AfterUpdate
	default:
		return state.BeforeDelete, state.AfterDelete
	}
}

// hookCall describes the moment before an action on a record.
func hookCall(action state.Action, prior, next *state.Record) program.HookCall {
	call := program.HookCall{Action: action, Prior: prior, Next: next}
	if call.Point, _ = hookPoints(action); action == state.Creating {
		call.Prior = nil
	}
	if next != nil {
		call.Next = next.Copy()
		if call.Next.Outputs = value.Null(); action == state.Creating {
			call.Next.ID = value.Null()
		}
	}
	return call
}

// runAfterHooks follows up the call that hookCall made, with the record that resulted.
func (r *run) runAfterHooks(call program.HookCall, next *state.Record) error {
	_, call.Point = hookPoints(call.Action)
	call.Next = next
	_, err := r.runHooks(call)
	return err
}

// runHooks runs the hooks that the step's record binds at the call's point.
func (r *run) runHooks(call program.HookCall) (retry bool, err error) {
	record := call.Next
	if record == nil {
		record = call.Prior
	}
	if r.Return != nil { // its preview has said so
		return false, nil
	}
	for _, name := range record.Hooks[call.Point] {
		hook, err := r.hookNamed(record, name, call.Point)
		if err != nil && call.Point == state.OnError {
			continue // the program is not running, and the failure stands
		} else if err != nil {
			return false, err
		}
		if r.preview && !hook.InPreview {
			continue
		}
		again, err := hook.Run(r.ctx, call)
		if retry = retry || again; err == nil {
			continue
		}
		failure := diag.Diagnostic{URN: record.URN, Message: fmt.Sprintf("the %s hook %q failed: %v", call.Point, name, err)}
		if !hook.IgnoreErrors {
			return false, failure
		}
		failure.Severity = diag.Warning
		r.Report(failure)
	}
	return retry, nil
}

func (r *run) hookNamed(record *state.Record, name string, point state.HookPoint) (program.Hook, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if hook, found := r.hooks[hookName{name, point == state.OnError}]; found {
		return hook, nil
	}
	missing := diag.Diagnostic{
		URN: record.URN, Message: fmt.Sprintf("its %s hook %q is not registered", point, name),
		Hint: "Keep the hook in the program until the resource is gone.",
	}
	if !r.runsProgram() {
		missing.Hint = "Run again with --run-program."
	}
	return program.Hook{}, missing
}

// checkDeleteHooks finds, before anything is deleted, the delete hooks that could not run.
func (r *run) checkDeleteHooks(record *state.Record) (err error) {
	for _, point := range []state.HookPoint{state.BeforeDelete, state.AfterDelete} {
		for _, name := range record.Hooks[point] {
			_, missing := r.hookNamed(record, name, point)
			err = errors.Join(err, missing)
		}
	}
	return err
}
