package goprovider

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/providers"
)

// cutShort is the error of an author's code that did not come to its end.
type cutShort struct{ error }

func (c cutShort) Unwrap() error { return c.error }

// guarded runs an author's code, which may panic, end its goroutine or ignore its context.
func guarded[T any](ctx context.Context, code func() (T, error)) (T, error) {
	type outcome struct {
		result T
		err    error
	}
	ended := make(chan outcome, 1)
	go func() {
		got := outcome{err: cutShort{errors.New("the provider's code ended its goroutine")}}
		defer func() {
			if cause := recover(); cause != nil {
				got.err = cutShort{fmt.Errorf("panic: %v%s", cause, trace())}
			}
			ended <- got
		}()
		got.result, got.err = code()
	}()
	var got outcome
	select {
	case got = <-ended:
	case <-ctx.Done():
		timedOut, _ := errors.AsType[providers.TimedOut](context.Cause(ctx))
		select {
		case got = <-ended:
		case <-time.After(providers.Grace(timedOut.Timeout)):
			got.err = cutShort{fmt.Errorf("%w, and the provider's code has not stopped", context.Cause(ctx))}
		}
	}
	return got.result, got.err
}

// trace lists the author's frames. Unlike Go's own trace it has no arguments, which may be secret.
func trace() (lines string) {
	counters := make([]uintptr, 16)
	frames := runtime.CallersFrames(counters[:runtime.Callers(2, counters)])
	for frame, _ := frames.Next(); frame.PC != 0; frame, _ = frames.Next() {
		if !strings.HasPrefix(frame.Function, "runtime.") && !strings.Contains(frame.Function, "/goprovider.") {
			lines += fmt.Sprintf("\nin %s, at %s:%d", frame.Function, frame.File, frame.Line)
		}
	}
	return lines
}
