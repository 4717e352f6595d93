package jobs

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/service/access"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
)

// The most jobs that one stack has waiting, and the most that are kept once they have ended.
const (
	MaxQueued = 20
	MaxKept   = 200
)

// record is a job as it is stored. The columns beside it repeat what queries need.
type record struct {
	api.Job
	// Revision is that of the source that it was queued under.
	Revision string `json:"revision"`
	Pool     string `json:"pool"`
	// Base is the number of the stack's latest update when the job began.
	Base int `json:"base,omitempty"`
	// Depth counts the unattended updates that have led to this one, itself included.
	Depth int `json:"depth,omitempty"`
	// Deaths counts the attempts whose worker fell silent, or whose process died.
	Deaths int `json:"deaths,omitempty"`
	// Token is the ID of the latest attempt's token.
	Token string `json:"token,omitempty"`
	// Spared has the IDs of the tokens of workers that fell silent while they were applying.
	Spared []string `json:"spared,omitempty"`
	// EarlierRun is the ID of the last run that an earlier attempt reported.
	EarlierRun string `json:"earlierRun,omitempty"`
	// Stop, once somebody has cancelled it while it ran, says who.
	Stop string `json:"stop,omitempty"`
	// Note says why it is not the kind of job that its source asks for.
	Note string `json:"note,omitempty"`
	// Reported is its runner's problem, which may quote values. Problem is the queue's own.
	Reported string `json:"reported,omitempty"`
	// Rescued has, by worker, the results that its attempts could not store.
	Rescued map[string]string `json:"rescued,omitempty"`
}

// public is the job as its readers see it.
func (r *record) public() api.Job {
	job := r.Job
	parts := []string{r.Problem, r.Note, r.Reported}
	for _, worker := range slices.Sorted(maps.Keys(r.Rescued)) {
		parts = append(parts, "On "+worker+": "+r.Rescued[worker])
	}
	job.Problem = strings.Join(slices.DeleteFunc(append(parts, r.recoveryAdvice()), func(text string) bool { return text == "" }), "\n")
	return job
}

func (r *record) changesStack() bool { return RoleFor(r.Kind) == api.Write }

func scanRecord(row database.Row) (*record, error) {
	job := &record{}
	return job, row.Scan(database.JSON{Of: job})
}

// ErrNoJob is also the answer about a job that the caller may not read.
var ErrNoJob = api.Errorf(api.NotFound, "there is no such job")

func readJob(ctx context.Context, from database.Querier, id string) (*record, error) {
	job, found, err := database.One(ctx, from, scanRecord, "SELECT body FROM service.jobs WHERE id = $1", id)
	if err == nil && !found {
		return nil, ErrNoJob
	}
	return job, err
}

// jobs lists the stack's jobs that have one of these states, oldest first.
func (c *change) jobs(ctx context.Context, statuses ...string) ([]*record, error) {
	among, args := oneOf("status", statuses, []any{c.stackID})
	return database.All(ctx, c, scanRecord, "SELECT body FROM service.jobs WHERE stack = $1 AND "+among+" ORDER BY place", args...)
}

var errFull = api.Errorf(api.Conflict, "the stack has %d jobs waiting, which is the limit: wait for them, or cancel some", MaxQueued)

// add queues a job, of which the caller says what it does and why.
func (c *change) add(ctx context.Context, source *boundSource, job *record) error {
	if queued, err := c.jobs(ctx, api.JobQueued); err != nil {
		return err
	} else if len(queued) >= MaxQueued && job.Trigger != api.ByUpstream { // that one is never asked for again, and only one waits
		return errFull
	}
	job.ID, job.Status, job.Queued = access.NewID(), api.JobQueued, c.now
	job.StackID, job.Project, job.Stack, job.Revision, job.Pool = c.stackID, source.project, source.name, source.revision, poolOf(source.Pool)
	_, err := c.Exec(ctx, "INSERT INTO service.jobs (id, stack, pool, status, attempt, stopping, body) VALUES ($1, $2, $3, $4, 0, false, $5)",
		job.ID, job.StackID, job.Pool, job.Status, database.JSON{Of: job})
	if err != nil {
		return err
	}
	const ended = "stack = $1 AND status NOT IN " + unsettled
	_, err = c.Exec(ctx, "DELETE FROM service.jobs WHERE "+ended+
		" AND place <= (SELECT place FROM service.jobs WHERE "+ended+" ORDER BY place DESC LIMIT 1 OFFSET $2)", c.stackID, MaxKept)
	return err
}

func (c *change) save(ctx context.Context, job *record) error {
	_, err := c.Exec(ctx, "UPDATE service.jobs SET status = $2, attempt = $3, stopping = $4, body = $5 WHERE id = $1",
		job.ID, job.Status, job.Attempt, job.Stop != "", database.JSON{Of: job})
	return err
}

// end gives a job a state in which no worker takes it. One that a worker has had, and that fails or
// is cancelled in any way while its stack has creates in doubt, needs recovery instead.
func (c *change) end(ctx context.Context, job *record, status, problem string) error {
	if job.Attempt > 0 && job.Ended.IsZero() && (status == api.JobErrored || status == api.JobCancelled) {
		if c.open == nil {
			return errNeedsDoubts
		} else if job.Doubts = c.open.doubtsOf(job); len(job.Doubts) > 0 {
			status = api.JobNeedsRecovery
		}
	}
	if job.Status, job.Problem = status, problem; job.Ended.IsZero() {
		job.Ended = c.now
	}
	switch status {
	case api.JobAwaitsApproval:
		c.tell(api.PlanReady, job)
		return c.save(ctx, job)
	case api.JobErrored, api.JobNeedsRecovery:
		c.tell(api.JobFailed, job)
	}
	if _, err := c.Exec(ctx, "DELETE FROM service.plans WHERE job = $1", job.ID); err != nil {
		return err
	}
	return c.save(ctx, job)
}

// endAll ends the stack's jobs that have one state with another.
func (c *change) endAll(ctx context.Context, from, status, problem string) error {
	found, err := c.jobs(ctx, from)
	for _, job := range found {
		if err == nil {
			err = c.end(ctx, job, status, problem)
		}
	}
	return err
}

func (c *change) supersede(ctx context.Context, why string) error {
	return c.endAll(ctx, api.JobAwaitsApproval, api.JobSuperseded, why)
}

func (c *change) tell(kind string, job *record) {
	shown := job.public()
	c.notices = append(c.notices, api.Notice{Type: kind, StackID: job.StackID, Project: job.Project, Stack: job.Stack, Job: &shown})
}

// requeue gives a running job back. It keeps its place, its commit and its plan.
func (c *change) requeue(ctx context.Context, job *record, why string) error {
	if job.Stop != "" {
		return c.end(ctx, job, api.JobCancelled, job.Stop+"; "+why)
	}
	job.Status, job.Problem, job.Reported = api.JobQueued, why, ""
	return c.save(ctx, job)
}

// lose is requeue for an attempt that has died, unless too many have.
func (c *change) lose(ctx context.Context, job *record, why string) error {
	if job.Deaths++; job.Deaths >= MaxDeaths && job.Stop == "" {
		return c.end(ctx, job, api.JobErrored, fmt.Sprintf("the job is given up, having lost %d attempts: %s", MaxDeaths, why))
	}
	return c.requeue(ctx, job, why)
}
