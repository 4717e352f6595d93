package probe

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
)

// shownLines is how much of a command's last output the error of a wait has.
const shownLines = 10

// Wait is a condition to try until it holds: a Command that exits 0, or else a Request.
type Wait struct {
	Pos               diag.Pos
	Command           *Command
	Request           *Request
	Interval, Timeout time.Duration
}

// Verify finds the wait's references that outputs, which may hold unknowns, cannot satisfy.
func (w *Wait) Verify(outputs value.Value) diag.List {
	if w.Command != nil {
		return w.Command.Verify(outputs)
	}
	return w.Request.verify(outputs)
}

// miss is why a condition does not hold yet. Its detail is masked.
type miss struct{ what, detail string }

// attempt tries a condition once, and returns nil if it holds.
type attempt func(context.Context) *miss

// Wait returns once the condition holds. At its timeout the error says what it last saw, and
// when ctx is cancelled it is ctx's. What no retry could mend fails at once.
func (r Runner) Wait(ctx context.Context, wait *Wait) (err error) {
	r = r.ready()
	var try attempt
	if wait.Command != nil {
		try, err = r.commandAttempt(wait.Command)
	} else {
		try, err = r.requestAttempt(wait.Request)
	}
	if err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, wait.Timeout)
	defer cancel()
	var last *miss
	for limited.Err() == nil {
		seen := try(limited)
		switch {
		case seen == nil:
			return nil
		case limited.Err() == nil:
			if last == nil || last.what != seen.what {
				r.log("not yet: " + seen.what)
			}
			last = seen
		case last == nil: // an attempt that was cut short says less than a whole one
			last = &miss{"the first attempt had not ended", seen.detail}
		}
		select {
		case <-limited.Done():
		case <-time.After(wait.Interval):
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case last == nil:
		return fmt.Errorf("gave up after %v, before the first attempt", wait.Timeout)
	}
	return fmt.Errorf("gave up after %v: %s%s", wait.Timeout, r.mask(last.what), last.detail)
}

func (r Runner) commandAttempt(command *Command) (attempt, error) {
	launch, err := r.prepare(command)
	return func(ctx context.Context) *miss {
		var tail []string
		err := launch.run(ctx, func(line string) {
			tail = append(tail[max(0, len(tail)-shownLines+1):], "\n  "+r.excerpt(line))
		})
		if err == nil {
			return nil
		}
		return &miss{err.Error(), strings.Join(tail, "")}
	}, err
}

// excerpt masks before it cuts, since half a secret would not be found.
func (r Runner) excerpt(text string) string {
	const longest = 300
	if text = r.mask(text); len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "..."
	}
	return text
}
