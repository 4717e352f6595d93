package corbel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/fleet"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

const notStarted = "it was not started"

// runs reports whether nothing so far keeps the member from the next round.
func (m *fleetMember) runs() bool {
	return m.stack != nil && (m.Outcome == "" || m.Outcome == Succeeded)
}

// skip ends a member that does not run, and forgets what an earlier preview expected of it.
func (m *fleetMember) skip(outcome Outcome, reason string) {
	m.Outcome, m.Reason, m.Summary, m.Duration = outcome, reason, nil, 0
}

// round runs every member that still can: as a preview, or for real.
func (f *fleetRun) round(ctx context.Context, preview bool) {
	tasks := make([]fleet.Task, len(f.members))
	if f.kind == event.KindDestroy {
		f.orderDestroys(ctx, tasks)
	} else {
		f.orderUpdates(ctx, tasks)
	}
	for i, m := range f.members {
		if tasks[i].Name = m.Name(); m.runs() {
			tasks[i].Work = func(await fleet.Await) bool { return f.work(ctx, m, preview, await) }
		}
	}
	for i, err := range fleet.Run(ctx, tasks, f.Parallel) {
		m := f.members[i]
		if blocked, is := errors.AsType[fleet.BlockedError](err); is {
			m.skip(Blocked, f.explain(blocked))
		} else if errors.As(err, new(fleet.CycleError)) {
			m.skip(Failed, "")
			f.fail(m, err)
		} else if err != nil {
			m.skip(Cancelled, notStarted)
		}
	}
}

func (f *fleetRun) explain(blocked fleet.BlockedError) string {
	if f.kind == event.KindDestroy {
		return blocked.Name + " references it, and is not wholly destroyed"
	}
	return "it references " + blocked.Name + ", which did not succeed"
}

// work runs one member, and reports whether those that wait for it may go on.
func (f *fleetRun) work(ctx context.Context, m *fleetMember, preview bool, await fleet.Await) bool {
	s, options, began := m.stack.clone(), f.Run, time.Now()
	reader := &fleetReader{fleetRun: f, member: m, preview: preview, await: await}
	if f.kind == event.KindUpdate {
		options.outputsOf = reader.outputsOf
	}
	options.PreviewOnly, options.Reconfirm = preview, f.reconfirmFor(m)
	remaining := 0
	if preview {
		options.conclude = func(running *engine.Engine, _ *state.State, outcome engine.Outcome) error {
			if outcome.Summary.Outcome == Succeeded {
				m.previewed, m.acts, remaining = newShownPreview(outcome), outcome.Writes || running.Checks != nil, objectsIn(outcome.Expected)
			}
			return verdict(outcome, f.Run, true)
		}
	} else if m.previewed != nil {
		s = s.WithEvents(withoutGoodPreview(f.receiver(m.Dir)))
		if f.Confirm != nil {
			options.Confirm = m.previewed.holdTo(options.Reconfirm)
		}
	}
	m.Outcome, m.Reason = Succeeded, ""
	m.Summary, m.Err = s.run(ctx, f.kind, options)
	m.Duration = time.Since(began)
	if m.Err != nil && !onlyChanges(m.Err) {
		if f.fail(m, m.Err); reader.blocked != nil && m.Outcome == Failed {
			m.Outcome, m.Reason = Blocked, f.explain(*reader.blocked)
		}
		return false
	} else if m.Err != nil {
		m.Reason = "it has changes, and none were expected"
		return preview || !m.Summary.Preview
	}
	if f.kind != event.KindDestroy {
		return true
	}
	if !preview {
		after, err := s.load(context.WithoutCancel(ctx), false)
		if err != nil {
			f.fail(m, err)
			return false
		}
		remaining = objectsIn(after)
	}
	if remaining > 0 {
		m.Reason = "it keeps " + diag.Count(remaining, "resource")
	}
	return remaining == 0
}

func onlyChanges(err error) bool { return errors.Is(err, ErrChanges) && len(diag.From(err)) == 1 }

// fail ends a member with an error, and reports the parts of that which its run has not.
func (f *fleetRun) fail(m *fleetMember, err error) {
	m.Outcome, m.Err, m.Reason = Failed, err, ""
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		m.Outcome = Cancelled
	}
	var visit func(error)
	visit = func(part error) {
		failed, shown := errors.AsType[*RunError](part)
		if joined, isJoin := part.(interface{ Unwrap() []error }); shown && isJoin {
			for _, inner := range joined.Unwrap() {
				visit(inner)
			}
			return
		}
		problems := diag.From(part)
		if shown {
			problems = failed.problems
		} else if errors.Is(part, context.Canceled) {
			return
		}
		for _, problem := range problems {
			if !shown {
				f.report(m, problem)
			}
			if problem.Severity == diag.Error {
				m.Reason = cmp.Or(m.Reason, firstLine(problem))
			}
		}
	}
	visit(err)
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// fleetReader serves the stack references of one member's update.
type fleetReader struct {
	*fleetRun
	member  *fleetMember
	preview bool
	await   fleet.Await

	mu      sync.Mutex
	blocked *fleet.BlockedError
}

// outputsOf reads another member's outputs once it has had its turn in this round.
func (r *fleetReader) outputsOf(ctx context.Context, reference string) (outputs value.Value, locked, err error) {
	m := r.member
	others := r.link(m, reference)
	if len(others) == 0 {
		return m.workspace.outputsOf(ctx, reference)
	}
	other := r.members[others[0]]
	name := other.Project + "/" + other.Stack // Name would copy all of a result that is being written
	err = r.await(ctx, other.index, func() { r.inform(m, "Waiting for %s, which it references.", name) })
	if blocked, is := errors.AsType[fleet.BlockedError](err); is {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.blocked = &blocked
		return outputs, nil, fmt.Errorf("blocked: %s did not succeed", blocked.Name)
	} else if err != nil {
		return outputs, nil, err
	} else if !r.preview {
		return other.workspace.outputsOf(ctx, other.Stack) // which has its key already
	}
	if outputs = other.Summary.Outputs; outputs.ContainsUnknown() {
		r.inform(m, "This preview uses the outputs that %s would have. Some are unknown until it is updated.", name)
	} else if !outputs.Equal(other.Summary.PriorOutputs) {
		r.inform(m, "This preview uses the outputs that %s would have after its update.", name)
	}
	return outputs, nil, nil
}
