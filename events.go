package corbel

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
)

// StackOf is the name of the stack that an event is about, or "" if it is the workspace's own.
func StackOf(happened Event) string { return event.StackOf(happened) }

// WithEvents returns a copy of the stack whose events go to receive, one at a time, and not to
// the workspace's Events. A receiver that is slow holds up only this copy's runs.
func (s *Stack) WithEvents(receive func(Event)) *Stack {
	copied := s.clone()
	copied.workspace = s.workspace.withEvents(receive)
	return copied
}

// sink hands events to one receiver, one at a time.
type sink struct {
	mu      sync.Mutex
	receive func(Event)
}

func (w *Workspace) withEvents(receive func(Event)) *Workspace {
	view := *w
	view.sink = &sink{receive: receive}
	return &view
}

// about is the workspace as one stack uses it.
func (w *Workspace) about(stack string) *Workspace {
	view := *w
	view.subject = stack
	return &view
}

func (w *Workspace) emit(happened event.Event) {
	if w.reporter.Handle(happened); w.sink.receive == nil {
		return
	}
	w.sink.mu.Lock()
	defer w.sink.mu.Unlock()
	err := guard("the receiver of events", func() error {
		w.sink.receive(event.About(w.subject, happened))
		return nil
	})
	if err != nil && w.stopRun != nil {
		w.stopRun(err)
	}
}

func (w *Workspace) report(d diag.Diagnostic) { w.emit(event.Message{Time: time.Now(), Diagnostic: d}) }

func (w *Workspace) inform(format string, args ...any) {
	w.report(diag.Diagnostic{Severity: diag.Info, Message: fmt.Sprintf(format, args...)})
}

// callbackPanic is a panic in a function that the caller gave.
type callbackPanic struct{ text string }

func (p callbackPanic) Error() string { return p.text }

// guard makes an error of a callback's panic: callbacks run in goroutines where the caller cannot recover.
func guard(what string, callback func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = callbackPanic{fmt.Sprintf("%s panicked: %v\n%s", what, cause, debug.Stack())}
		}
	}()
	return callback()
}

// guardQuestion is guard for a callback that answers, and may be nil.
func guardQuestion[T any](what string, ask func(context.Context, T) (bool, error)) func(context.Context, T) (bool, error) {
	if ask == nil {
		return nil
	}
	return func(ctx context.Context, about T) (yes bool, err error) {
		err = guard(what, func() (err error) {
			yes, err = ask(ctx, about)
			return err
		})
		return yes, err
	}
}

// supervise has a panic in one of a run's callbacks stop that run. conclude ends this, and
// completes the run's error.
func (s *Stack) supervise(ctx context.Context, options *RunOptions) (_ context.Context, conclude func(error) error) {
	options.Confirm, options.Reconfirm = guardQuestion("Confirm", options.Confirm), guardQuestion("Reconfirm", options.Reconfirm)
	if save := options.SavePlan; save != nil {
		options.SavePlan = func(plan *Plan) error { return guard("SavePlan", func() error { return save(plan) }) }
	}
	supervised, stop := context.WithCancelCause(ctx)
	outer, view := s.workspace, *s.workspace
	view.stopRun, s.workspace = stop, &view
	return supervised, func(err error) error {
		defer stop(nil)
		s.workspace = outer
		if failed := (*RunError)(nil); errors.As(err, &failed) {
			failed.cause = ctx.Err()
		}
		if cause := context.Cause(supervised); errors.As(cause, new(callbackPanic)) {
			return errors.Join(cause, err)
		}
		return err
	}
}
