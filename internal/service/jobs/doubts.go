package jobs

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/assignment"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
)

// errNeedsDoubts has a change made again with them: the store must not be read within a transaction.
var errNeedsDoubts = errors.New("the stack's creates in doubt have not been read")

// openCreates are a stack's creates with no recorded end. Any run settles the other operations by reading.
type openCreates struct {
	all []api.Doubt
	// live is the update that holds the stack, or nil.
	live *journal.Update
}

// readOpenCreates finds none in a stack that is gone or damaged, or its jobs could never end.
func (q *Queue) readOpenCreates(ctx context.Context, stackID string) (*openCreates, error) {
	open := &openCreates{}
	current, loadErr := journal.Load(ctx, q.db.Store, stackID, secret.Locked)
	latest, historyErr := journal.History(ctx, q.db.Store, stackID, 1)
	holder, holderErr := q.db.Store.Holder(ctx, stackID)
	for _, err := range []error{loadErr, historyErr, holderErr} {
		if err != nil && !errors.Is(err, store.ErrNotFound) && !journal.IsUnreadable(err) {
			return nil, err
		}
	}
	if current == nil {
		return open, nil
	}
	if holder != nil && len(latest) > 0 && latest[0].Result == journal.InProgress {
		open.live = &latest[0]
	}
	for _, operation := range current.Pending() {
		if made := operation.Record; operation.Action == state.Creating {
			open.all = append(open.all, api.Doubt{URN: string(made.URN), Name: made.URN.Name(), Type: made.Type, Action: string(operation.Action), Since: operation.Since})
		}
	}
	return open, nil
}

// doubtsOf leaves out the calls that another run is making. A dead worker's lease may not have run out yet.
func (o *openCreates) doubtsOf(job *record) (doubts []api.Doubt) {
	for _, create := range o.all {
		if o.live == nil || o.live.Environment[assignment.JobKey] == job.ID || create.Since.Before(o.live.Start) {
			doubts = append(doubts, create)
		}
	}
	return doubts
}

// noteRescued also works for a job that is lost: an outage that strands results costs the worker its job too.
func (a *attempt) noteRescued(ctx context.Context, rescued string) error {
	if rescued == "" {
		return nil
	}
	err := a.queue.changeJob(ctx, a.Job.StackID, a.Job.ID, func(c *change, job *record) error {
		if job.Rescued == nil {
			job.Rescued = map[string]string{}
		}
		job.Rescued[a.Job.Worker] = rescued
		return c.save(ctx, job)
	})
	if errors.Is(err, ErrNoJob) {
		return nil
	}
	return err
}

// recoveryAdvice is empty for a job without doubts.
func (r *record) recoveryAdvice() string {
	if len(r.Doubts) == 0 {
		return ""
	}
	names := make([]string, len(r.Doubts))
	for i, doubt := range r.Doubts {
		names[i] = doubt.Name
	}
	return fmt.Sprintf("%s in doubt, and not repeated: %s.\nIn the project's folder, run `corbel recover --stack %s` with --adopt NAME=ID for each that exists "+
		"and --drop NAME for each that does not. Then queue a new job.", diag.Count(len(names), "create"), strings.Join(names, ", "), r.Stack)
}
