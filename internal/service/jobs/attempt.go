package jobs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/service/access"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/assignment"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/store"
)

const maxProblem = 32 << 10

var errLost = api.Errorf(api.Conflict, "this worker no longer has the job")

// attempt is one worker's hold on a job.
type attempt struct {
	assignment.Assignment
	queue   *Queue
	tokenID string
	term    time.Duration
}

func newAttempt(q *Queue, job *record, source api.Source, token string, plan []byte, term time.Duration) *attempt {
	a := &attempt{queue: q, tokenID: job.Token, term: term}
	a.Assignment = assignment.Assignment{Job: job.public(), Source: source, Token: token, Plan: plan, Fetched: a.fetched, Planned: a.planned}
	return a
}

func digest(plan []byte) string {
	sum := sha256.Sum256(plan)
	return hex.EncodeToString(sum[:])
}

// change is errLost unless the job is still this attempt's.
func (a *attempt) change(ctx context.Context, work func(*change, *record) error) error {
	return a.queue.change(ctx, a.Job.StackID, func(c *change) error {
		job, err := readJob(ctx, c, a.Job.ID)
		if errors.Is(err, ErrNoJob) || (err == nil && (job.Status != api.JobRunning || job.Attempt != a.Job.Attempt)) {
			return errLost
		} else if err != nil {
			return err
		}
		return work(c, job)
	})
}

// beat keeps the job, and reports whether it should stop. The token is extended even for a job
// that is lost, since its runner has yet to record its last calls.
func (a *attempt) beat(ctx context.Context) (stop bool, err error) {
	err = a.queue.db.Tx(ctx, func(tx database.Querier) error {
		stopping, held, err := database.One(ctx, tx, database.Column[bool],
			"UPDATE service.jobs SET deadline = {now} + $3 WHERE id = $1 AND attempt = $2 AND status = 'running' RETURNING stopping", a.Job.ID, a.Job.Attempt, a.term.Microseconds())
		if err != nil {
			return err
		}
		stop = stopping || !held
		return access.Extend(ctx, tx, a.tokenID, a.term+tokenLife)
	})
	return stop, err
}

func (a *attempt) fetched(ctx context.Context, commit string) error {
	if _, err := assignment.CheckSource(a.Source, commit); err != nil {
		return err
	}
	return persist(ctx, func(ctx context.Context) error {
		return a.change(ctx, func(c *change, job *record) error {
			if job.Commit != "" && job.Commit != commit {
				return api.Errorf(api.Conflict, "the job is bound to the commit %s", job.Commit)
			}
			job.Commit = commit
			return c.save(ctx, job)
		})
	})
}

func checkPlan(plan []byte) error {
	if len(plan) == 0 || len(plan) > api.MaxPlan {
		return fmt.Errorf("the plan has %d bytes, and the service keeps one of 1 byte to %d MiB", len(plan), api.MaxPlan>>20)
	}
	return nil
}

func (a *attempt) planned(ctx context.Context, plan []byte) error {
	if err := checkPlan(plan); err != nil {
		return err
	}
	sum := digest(plan)
	return persist(ctx, func(ctx context.Context) error {
		now, err := a.queue.standingOf(ctx, a.Job.StackID)
		if err != nil {
			return err
		}
		return a.change(ctx, func(c *change, job *record) error {
			switch {
			case job.Plan == sum:
				return nil
			case job.Plan != "" || job.Kind != api.JobUpdate:
				return api.Errorf(api.Conflict, "the job cannot take another plan")
			case job.unattended() && now.decided.Number > job.Base: // from here on, the plan itself is held to the state
				return api.Errorf(api.Conflict, "nothing was changed: update %d (%s) came while this unattended one was being planned", now.decided.Number, now.decided.Kind)
			}
			if err := c.keepPlan(ctx, job, plan, sum); err != nil {
				return err
			}
			return c.save(ctx, job)
		})
	})
}

func (c *change) keepPlan(ctx context.Context, job *record, plan []byte, sum string) error {
	job.Plan = sum
	_, err := c.Exec(ctx, "INSERT INTO service.plans VALUES ($1, $2, $3) ON CONFLICT (job) DO UPDATE SET data = excluded.data", job.ID, job.StackID, plan)
	return err
}

// sound replaces a result that the queue cannot keep with a failure that says so.
func sound(result assignment.Result) assignment.Result {
	var err error
	if result.Status == api.JobAwaitsApproval {
		err = checkPlan(result.Plan)
	} else if !slices.Contains([]string{api.JobSucceeded, api.JobErrored, api.JobCancelled}, result.Status) {
		err = fmt.Errorf("the job ended with the unknown status %.40q", result.Status)
	}
	if err != nil {
		return assignment.Result{Status: api.JobErrored, Problem: err.Error()}
	}
	result.Problem = strings.ToValidUTF8(result.Problem[:min(len(result.Problem), maxProblem)], "")
	return result
}

// finish records a sound result, and ends the token. A job whose process died, or that only stopped
// because its worker was interrupted, is queued again.
func (a *attempt) finish(ctx context.Context, result assignment.Result, interrupted bool) error {
	if err := a.noteRescued(ctx, result.Rescued); err != nil {
		return err
	}
	now, err := a.queue.standingOf(ctx, a.Job.StackID)
	if err != nil && !errors.Is(err, store.ErrNotFound) && !journal.IsUnreadable(err) {
		return err
	}
	sum := digest(result.Plan)
	err = a.change(ctx, func(c *change, job *record) error {
		if err := c.revokeTokens(ctx, job); err != nil {
			return err
		}
		if job.Reported = result.Problem; result.Died {
			return c.lose(ctx, job, fmt.Sprintf("its process on the worker %s died during attempt %d", job.Worker, job.Attempt))
		} else if interrupted && result.Status == api.JobCancelled {
			return c.requeue(ctx, job, fmt.Sprintf("the worker %s was stopped, or lost the database, during attempt %d", job.Worker, job.Attempt))
		}
		job.Changes = result.Changes
		source, err := c.sourceOf(ctx, job)
		switch {
		case err != nil:
			return err
		case result.Status == api.JobAwaitsApproval:
			return c.await(ctx, job, result.Plan, sum, staleness(job, source, now))
		case result.Status != api.JobSucceeded:
			return c.end(ctx, job, result.Status, job.Stop)
		}
		return c.succeed(ctx, job, source, now)
	})
	if errors.Is(err, errLost) {
		if err := access.Revoke(ctx, a.queue.db, a.tokenID); err != nil {
			return err
		}
	}
	return err
}

func (c *change) revokeTokens(ctx context.Context, job *record) error {
	for _, id := range append(job.Spared, job.Token) {
		if err := access.Revoke(ctx, c, id); err != nil {
			return err
		}
	}
	return nil
}

// await keeps a plan for approval, unless it is stale already.
func (c *change) await(ctx context.Context, job *record, plan []byte, sum, stale string) error {
	job.Kind = api.JobPreview // an unattended update stops here if it would delete something
	switch {
	case job.Stop != "":
		return c.end(ctx, job, api.JobCancelled, job.Stop)
	case job.Commit == "":
		return c.end(ctx, job, api.JobErrored, "the worker made a plan without naming its commit")
	case stale != "":
		return c.end(ctx, job, api.JobSuperseded, stale)
	}
	if err := c.supersede(ctx, "the job "+job.ID+" has a newer plan"); err != nil {
		return err
	}
	if err := c.keepPlan(ctx, job, plan, sum); err != nil {
		return err
	}
	return c.end(ctx, job, api.JobAwaitsApproval, "")
}

func (c *change) succeed(ctx context.Context, job *record, source *boundSource, now standing) (err error) {
	if job.Kind == api.JobPreview {
		err = c.supersede(ctx, "a newer preview, the job "+job.ID+", found nothing to change")
	} else if job.changesStack() {
		err = c.supersede(ctx, "the job "+job.ID+" has updated the stack")
	}
	if err == nil && job.changesStack() && source != nil {
		source.applied = appliedBy(job, now)
		err = c.saveSource(ctx, source)
	}
	if err != nil {
		return err
	}
	return c.end(ctx, job, api.JobSucceeded, "")
}

// persist tries work until it succeeds, is refused, or ctx ends: the database may be away for a while.
func persist(ctx context.Context, work func(context.Context) error) error {
	const longestTry, longestPause = 2 * time.Minute, 2 * time.Second
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		try, cancel := context.WithTimeout(ctx, longestTry)
		err := work(try)
		cancel()
		if err == nil || errors.As(err, new(*api.Error)) || errors.Is(err, store.ErrNotFound) || journal.IsUnreadable(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}
