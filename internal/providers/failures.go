package providers

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// An error of any call may wrap these, to say whether it is worth repeating. An implementation
// never uses them for what a user's own script or code reports.
var (
	// ErrThrottled says that the call was turned away, for coming too soon.
	ErrThrottled = errors.New("throttled")
	// ErrTransient says that the cause is likely to pass.
	ErrTransient = errors.New("transient")
	// ErrUnanswered says that a request of the provider's own got no answer, and so may have arrived.
	ErrUnanswered = errors.New("unanswered")
)

// Timeout names the request's operation, and gives its timeout.
func (r ApplyRequest) Timeout() (operation string, timeout time.Duration) {
	switch {
	case r.Plan == nil:
		return "delete", r.Timeouts.Delete
	case r.Prior == nil:
		return "create", r.Timeouts.Create
	}
	return "update", r.Timeouts.Update
}

// Grace is the time that a provider which knows of a timeout gets beyond it, to stop by itself
// and to say what it left behind.
func Grace(timeout time.Duration) time.Duration {
	return min(max(timeout/10, 2*time.Second), 30*time.Second)
}

// Bound ends a context once an operation's timeout and then the grace have run out, unless
// the timeout is zero.
func Bound(ctx context.Context, operation string, timeout, grace time.Duration) (context.Context, context.CancelFunc) {
	if timeout <= 0 {
		return ctx, func() {}
	}
	return context.WithDeadlineCause(ctx, time.Now().Add(timeout).Add(grace), TimedOut{operation, timeout})
}

// TimedOut is why Bound ended a context.
type TimedOut struct {
	Operation string
	Timeout   time.Duration
}

func (t TimedOut) Error() string {
	return fmt.Sprintf("the %s timeout of %s ran out", t.Operation, t.Timeout)
}
