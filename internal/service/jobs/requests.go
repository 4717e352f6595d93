package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/service/access"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/service/runs"
	"github.com/corbel-iac/corbel/internal/store"
)

// RoleFor is the role that it takes, with the right to run, to queue or cancel a kind of job.
func RoleFor(kind string) api.Role {
	if kind == api.JobUpdate || kind == api.JobApply {
		return api.Write
	}
	return api.Read
}

// Add queues a job that somebody asks for.
func (q *Queue) Add(ctx context.Context, stack store.Stack, wanted api.NewJob, actor string) (api.Job, error) {
	if !slices.Contains([]string{api.JobPreview, api.JobUpdate, api.JobDrift}, wanted.Kind) {
		return api.Job{}, api.Errorf(api.BadRequest, "a job's kind is preview, update or drift; an apply comes from approving a plan")
	}
	if wanted.Kind == api.JobDrift && wanted.Refresh != nil {
		return api.Job{}, api.Errorf(api.BadRequest, "a drift check always reads every resource, and takes no refresh")
	}
	if err := api.CheckText("a job's message", wanted.Message, maxText); err != nil {
		return api.Job{}, err
	}
	job := &record{Job: api.Job{Kind: wanted.Kind, Message: wanted.Message, Refresh: wanted.Refresh, Trigger: api.ByRequest, Actor: actor}}
	err := q.change(ctx, stack.ID, func(c *change) error {
		source, err := readSource(ctx, c, stack.ID)
		if err != nil {
			return err
		} else if source == nil {
			return api.Errorf(api.Conflict, noSource)
		} else if err := source.fits(stack); err != nil {
			return err
		}
		return c.add(ctx, source, job)
	})
	return job.public(), err
}

// changeJob is change, for a job as it is once its stack is locked.
func (q *Queue) changeJob(ctx context.Context, stackID, id string, work func(*change, *record) error) error {
	return q.change(ctx, stackID, func(c *change) error {
		job, err := readJob(ctx, c, id)
		if err != nil {
			return err
		}
		return work(c, job)
	})
}

// Approve queues the apply of a job's plan. It completes the audit log's entry,
// and records that in the same transaction.
func (q *Queue) Approve(ctx context.Context, stackID, id string, approval api.Approval, entry api.AuditEntry) (api.Job, error) {
	if approval.Plan == "" || approval.Commit == "" {
		return api.Job{}, api.Errorf(api.BadRequest, "an approval names the plan and the commit that were reviewed")
	}
	if err := q.expire(ctx, stackID); err != nil {
		return api.Job{}, err
	}
	apply := &record{Job: api.Job{Kind: api.JobApply, Trigger: api.ByApproval, Actor: entry.Actor, Applies: id, Plan: approval.Plan, Commit: approval.Commit}}
	err := q.changeJob(ctx, stackID, id, func(c *change, job *record) error {
		if err := c.checkApproval(ctx, job, approval); err != nil {
			return err
		}
		source, err := c.sourceOf(ctx, job)
		if err != nil {
			return err
		} else if source == nil {
			return api.Errorf(api.Conflict, sourceChanged)
		}
		apply.Message, apply.Refresh = job.Message, job.Refresh
		if err := c.add(ctx, source, apply); err != nil {
			return err
		}
		if _, err := c.Exec(ctx, "UPDATE service.plans SET job = $2 WHERE job = $1", id, apply.ID); err != nil {
			return err
		}
		entry.Detail = fmt.Sprintf("job %s, plan %s, commit %s, applied by job %s", id, job.Plan, job.Commit, apply.ID)
		if err := access.Record(ctx, c, entry); err != nil {
			return err
		}
		job.AppliedBy, job.Reported = apply.ID, ""
		return c.end(ctx, job, api.JobApproved, "")
	})
	return apply.public(), err
}

func (c *change) checkApproval(ctx context.Context, job *record, approval api.Approval) error {
	switch {
	case job.Status == api.JobApproved:
		return api.Errorf(api.Conflict, "the plan has been approved already, as the job %s", job.AppliedBy)
	case job.Status != api.JobAwaitsApproval:
		return api.Errorf(api.Conflict, "the job does not await approval: its status is %s", strings.TrimSuffix(job.Status+" ("+job.Problem+")", " ()"))
	case approval.Plan != job.Plan:
		return api.Errorf(api.Conflict, "the job's plan is %s, which is not the one that was reviewed", job.Plan)
	case approval.Commit != job.Commit:
		return api.Errorf(api.Conflict, "the job's commit is %s, which is not the one that was reviewed", job.Commit)
	}
	reported, err := runs.OfJob(ctx, c, job.ID)
	var last api.Run
	if len(reported) > 0 {
		last = reported[len(reported)-1]
	}
	if err == nil && (last.Kind != api.RunPreview || last.Outcome != api.OutcomeSucceeded || last.ID == job.EarlierRun) {
		return api.Errorf(api.Conflict, "the service lacks the whole of this plan's preview, so nobody can have reviewed it: queue a new preview")
	}
	return err
}

// Cancel drops a queued job, rejects a plan, or has a running job stopped gently. permit sees
// the role that this takes at that moment.
func (q *Queue) Cancel(ctx context.Context, stackID, id, actor string, permit func(api.Role) error) (api.Job, error) {
	cancelled := &record{}
	err := q.changeJob(ctx, stackID, id, func(c *change, job *record) error {
		role := RoleFor(job.Kind)
		if cancelled = job; job.Status == api.JobAwaitsApproval {
			role = api.Write
		}
		if err := permit(role); err != nil {
			return err
		}
		switch job.Status {
		case api.JobQueued:
			return c.end(ctx, job, api.JobCancelled, "cancelled by "+actor)
		case api.JobAwaitsApproval:
			job.Reported = ""
			return c.end(ctx, job, api.JobCancelled, "rejected by "+actor)
		case api.JobRunning:
			job.Stop, job.Problem = "cancelled by "+actor, "it is stopping, at the request of "+actor
			return c.save(ctx, job)
		case api.JobApproved:
			return api.Errorf(api.Conflict, "the plan has been approved: cancel the job %s, which applies it", job.AppliedBy)
		}
		return api.Errorf(api.Conflict, "the job has ended: its status is %s", job.Status)
	})
	return cancelled.public(), err
}

// Changed notes that a stack's plans may have gone stale. It does not wait.
func (q *Queue) Changed(stackID string) { q.changed.Store(stackID, true) }

// ExpirePlans supersedes the plans that can no longer be applied: those of all stacks, or of the Changed.
func (q *Queue) ExpirePlans(ctx context.Context, all bool) error {
	changed := map[any]bool{}
	for stackID := range q.changed.Range {
		q.changed.Delete(stackID)
		changed[stackID] = true
	}
	if !all && len(changed) == 0 {
		return nil
	}
	stacks, err := database.All(ctx, q.db, database.Column[string], "SELECT stack FROM service.jobs WHERE status = $1", api.JobAwaitsApproval)
	for _, stackID := range stacks {
		if all || changed[stackID] {
			err = errors.Join(err, q.expire(ctx, stackID))
		}
	}
	return err
}

func (q *Queue) expire(ctx context.Context, stackID string) error {
	// The job is read first, or a newer plan could be held to an older history.
	waiting, found, err := database.One(ctx, q.db, scanRecord, "SELECT body FROM service.jobs WHERE stack = $1 AND status = $2", stackID, api.JobAwaitsApproval)
	if err != nil || !found {
		return err
	}
	now, err := q.standingOf(ctx, stackID)
	if errors.Is(err, store.ErrNotFound) {
		return q.Forget(ctx, stackID)
	} else if err != nil {
		return err
	}
	return q.changeJob(ctx, stackID, waiting.ID, func(c *change, job *record) error {
		source, err := c.sourceOf(ctx, job)
		if why := staleness(job, source, now); err == nil && why != "" && job.Status == api.JobAwaitsApproval {
			return c.end(ctx, job, api.JobSuperseded, why)
		}
		return err
	})
}
