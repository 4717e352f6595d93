package corbel

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// planKey, in an update's Environment, has the digest of the plan that it applies.
const planKey = "corbel.plan"

func (p *Plan) digest() string {
	sum := sha256.Sum256(p.data)
	return hex.EncodeToString(sum[:])
}

// resumption is what a run knows of the unfinished updates that its plan has had.
type resumption struct {
	// first found the plan to fit exactly, and before is the state that it found.
	first  journal.Update
	before *state.State
	// quiet keeps a pass from being shown.
	quiet atomic.Bool
}

// resume looks in the history for earlier runs of the plan, and sets options.resumed if they left
// it unfinished. If one finished it, finished describes that. The caller holds the lease.
func (s *Stack) resume(ctx context.Context, running *engine.Engine, current *state.State, options *RunOptions) (finished *Summary, err error) {
	history, err := s.updates(ctx)
	if err != nil {
		return nil, err
	}
	digest := options.Plan.digest()
	isOwn := func(update journal.Update) bool { return update.Environment[planKey] == digest }
	slices.Reverse(history)
	first := slices.IndexFunc(history, isOwn)
	if first < 0 {
		return nil, nil
	}
	history = history[first:]
	if at := slices.IndexFunc(history, func(u journal.Update) bool { return isOwn(u) && u.Result == journal.Succeeded }); at >= 0 {
		s.workspace.inform("Update %d has applied this plan already.", history[at].Number)
		finished = &Summary{Kind: event.KindUpdate, Outcome: event.Succeeded, Changes: map[Op]int{}, PriorOutputs: current.Outputs(), Outputs: current.Outputs()}
		return finished, nil
	}
	for _, update := range history {
		if !isOwn(update) && !update.RecordsLateResults() {
			return nil, errors.Join(fmt.Errorf("update %d (%s) has come since the run of this plan was interrupted", update.Number, update.Kind), ErrStalePlan)
		}
	}
	resumed := &resumption{first: history[0]}
	if resumed.before, err = s.stateAt(ctx, resumed.first.After, nil); err != nil {
		return nil, err
	}
	show := running.Events
	running.Events = func(e Event) {
		if !resumed.quiet.Load() {
			show(e)
		}
	}
	s.workspace.inform("Going on with the plan that update %d left unfinished.", resumed.first.Number)
	options.resumed = resumed
	return nil, nil
}

// differences holds a preview, which now describes, to the saved plan, or to the rest of it if r is set.
func (r *resumption) differences(ctx context.Context, running *engine.Engine, saved, now value.Value, preview engine.Outcome) diag.List {
	if r == nil {
		return plan.Differences(saved, now)
	}
	// Only the program can say what it could not declare when the plan was made.
	original := sync.OnceValue(func() *plan.Forecast {
		r.quiet.Store(true)
		defer r.quiet.Store(false)
		return running.Preview(ctx, r.before).Forecast
	})
	interrupted := plan.Interrupted{Saved: saved, Before: r.before, Undecided: func(u urn.URN) bool { return original().Undecided(u) }}
	return interrupted.Differences(now, preview.Summary.Steps, len(preview.Doubts) > 0)
}
