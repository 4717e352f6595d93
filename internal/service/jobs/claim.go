package jobs

import (
	"context"
	"errors"
	"time"

	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/service/access"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/service/runs"
	"github.com/corbel-iac/corbel/internal/store"
)

// tokenLife is how long a job's token outlasts the term of its last heartbeat.
const tokenLife = 15 * time.Minute

// claim starts an attempt. It gives nil for a job that is not to be run, or not now.
func (q *Queue) claim(ctx context.Context, id, worker string, term time.Duration) (*attempt, error) {
	seen, found, err := database.One(ctx, q.db, scanRecord, "SELECT body FROM service.jobs j WHERE id = $1 AND "+isNext, id)
	if err != nil || !found {
		return nil, err
	}
	now, unreadable := q.standingOf(ctx, seen.StackID)
	if errors.Is(unreadable, store.ErrNotFound) {
		return nil, q.Forget(ctx, seen.StackID)
	} else if unreadable != nil && !journal.IsUnreadable(unreadable) {
		return nil, unreadable
	}
	plan, _, err := database.One(ctx, q.db, database.Column[[]byte], "SELECT data FROM service.plans WHERE job = $1", id)
	if err != nil {
		return nil, err
	}
	lostPlan := seen.Plan != "" && seen.Plan != digest(plan)
	var begun *attempt
	err = q.change(ctx, seen.StackID, func(c *change) error {
		job, won, err := database.One(ctx, c, scanRecord, "UPDATE service.jobs AS j SET offered = 0, deadline = {now} + $3 WHERE id = $1 AND attempt = $2 AND "+isNext+" RETURNING body",
			id, seen.Attempt, term.Microseconds())
		if err != nil || !won {
			return err
		}
		source, err := c.sourceOf(ctx, job)
		switch {
		case err != nil:
			return err
		case source == nil:
			return c.end(ctx, job, api.JobCancelled, sourceChanged)
		case unreadable != nil:
			return c.end(ctx, job, api.JobErrored, unreadable.Error())
		case source.fits(now.stack) != nil:
			return c.end(ctx, job, api.JobErrored, source.fits(now.stack).Error())
		case lostPlan:
			return c.end(ctx, job, api.JobErrored, "the job's plan is damaged, or was deleted when the stack's history was pruned: queue a new preview")
		}
		token, err := access.Issue(ctx, c, tokenFor(job, source, worker), term+tokenLife)
		if err != nil {
			return err
		}
		if reported, err := runs.OfJob(ctx, c, job.ID); err != nil {
			return err
		} else if len(reported) > 0 {
			job.EarlierRun = reported[len(reported)-1].ID
		}
		if bind(job, source, now); job.Attempt == 0 || job.Plan == "" { // no earlier attempt has changed anything
			job.Base = now.latest
		}
		if job.Attempt++; job.Started.IsZero() {
			job.Started = c.now
		}
		job.Status, job.Worker, job.Token, job.Problem = api.JobRunning, worker, token.ID, ""
		begun = newAttempt(q, job, source.Source, token.Secret, plan, term)
		return c.save(ctx, job)
	})
	if err != nil {
		return nil, err
	}
	return begun, nil
}

func tokenFor(job *record, source *boundSource, worker string) api.Token {
	grants := api.Grants{{Project: job.Project, Role: api.Write}}
	for _, project := range source.Reads {
		grants = append(grants, api.Grant{Project: project, Role: api.Read})
	}
	return api.Token{Name: "job " + job.ID, CreatedBy: "worker " + worker, Grants: grants, Job: job.ID, Stack: job.StackID}
}
