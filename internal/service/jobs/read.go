package jobs

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/service/runs"
)

var statuses = []string{
	api.JobQueued, api.JobRunning, api.JobAwaitsApproval, api.JobApproved, api.JobSuperseded,
	api.JobSucceeded, api.JobErrored, api.JobNeedsRecovery, api.JobCancelled,
}

const unsettled = "('queued', 'running', 'awaiting-approval')"

// oneOf is the condition that a column has one of these values, which it appends to args.
func oneOf(column string, values []string, args []any) (string, []any) {
	if len(values) == 0 {
		return "false", args
	}
	places := make([]string, len(values))
	for i, value := range values {
		args = append(args, value)
		places[i] = fmt.Sprintf("$%d", len(args))
	}
	return column + " IN (" + strings.Join(places, ", ") + ")", args
}

// show lists jobs for their readers.
func (q *Queue) show(ctx context.Context, condition string, args ...any) ([]api.Job, error) {
	return database.All(ctx, q.db, func(row database.Row) (api.Job, error) {
		job, served := &record{}, false
		err := row.Scan(database.JSON{Of: job}, &served)
		if job.Status == api.JobQueued && !served {
			job.Problem = strings.TrimSpace(fmt.Sprintf("%s\nno worker of the pool %q is running", job.Problem, job.Pool))
		}
		return job.public(), err
	}, `SELECT body, EXISTS (SELECT 1 FROM service.workers w WHERE w.pool = j.pool AND w.deadline > {now}) FROM service.jobs j WHERE `+condition, args...)
}

// StackOf gives the ID of a job's stack.
func (q *Queue) StackOf(ctx context.Context, id string) (string, error) {
	job, err := readJob(ctx, q.db, id)
	if err != nil {
		return "", err
	}
	return job.StackID, nil
}

// Job gives a job with its runs.
func (q *Queue) Job(ctx context.Context, id string) (api.Job, error) {
	found, err := q.show(ctx, "id = $1", id)
	if err != nil {
		return api.Job{}, err
	} else if len(found) == 0 {
		return api.Job{}, ErrNoJob
	}
	reported, err := runs.OfJob(ctx, q.db, id)
	for _, run := range reported {
		found[0].Runs = append(found[0].Runs, run.ID)
	}
	return found[0], err
}

// Filter picks jobs.
type Filter struct {
	// Stacks are IDs. With none, no job is picked.
	Stacks []string
	// Status, and Before, the ID of a job, may be empty.
	Status, Before string
	Limit          int
}

// List gives jobs, newest first.
func (q *Queue) List(ctx context.Context, filter Filter) ([]api.Job, error) {
	if filter.Status != "" && !slices.Contains(statuses, filter.Status) {
		return nil, api.Errorf(api.BadRequest, "a job's status is one of %s", strings.Join(statuses, ", "))
	}
	among, args := oneOf("stack", filter.Stacks, []any{filter.Status, filter.Before, filter.Limit})
	if filter.Before != "" {
		if stackID, err := q.StackOf(ctx, filter.Before); err != nil {
			return nil, err
		} else if !slices.Contains(filter.Stacks, stackID) {
			return nil, ErrNoJob
		}
	}
	return q.show(ctx, among+` AND ($1 = '' OR status = $1) AND ($2 = '' OR place < (SELECT place FROM service.jobs WHERE id = $2))
		ORDER BY place DESC LIMIT $3`, args...)
}

// Counts gives the number of jobs in each state.
func (q *Queue) Counts(ctx context.Context) (map[string]int, error) {
	counts := map[string]int{}
	for _, status := range statuses {
		counts[status] = 0
	}
	return counts, q.db.Each(ctx, func(row database.Row) error {
		status, count := "", 0
		err := row.Scan(&status, &count)
		counts[status] = count
		return err
	}, "SELECT status, count(*) FROM service.jobs GROUP BY status")
}

// Unsettled gives the IDs of a stack's jobs that have yet to end, or to be reviewed.
func (q *Queue) Unsettled(ctx context.Context, stackID string) ([]string, error) {
	return database.All(ctx, q.db, database.Column[string], "SELECT id FROM service.jobs WHERE stack = $1 AND status IN "+unsettled, stackID)
}
