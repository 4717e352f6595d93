package jobs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/corbel-iac/corbel/internal/service/access"
	"github.com/corbel-iac/corbel/internal/service/database"
)

// MaxDeaths is how many attempts at a job may die before it fails.
const MaxDeaths = 3

// offerGrace is how long an offer may take to reach River, or to get from there to a claim.
const offerGrace = 3 * time.Second

// isNext is the condition that the job j is its stack's next to run. Only such a job is offered,
// so none holds a slot while it waits.
const isNext = `j.status = 'queued' AND NOT EXISTS (SELECT 1 FROM service.jobs other
	WHERE other.stack = j.stack AND other.status IN ('queued', 'running') AND (other.status = 'running' OR other.place < j.place))`

// Maintain mends what a process has left undone by dying. Servers and workers all call it.
func (q *Queue) Maintain(ctx context.Context) error {
	return errors.Join(q.reap(ctx), q.recallLostOffers(ctx), q.dispatch(ctx, ""))
}

func pair(row database.Row) (texts [2]string, err error) {
	err = row.Scan(&texts[0], &texts[1])
	return texts, err
}

// dispatch offers the jobs that can start: of one stack, or of all for "".
func (q *Queue) dispatch(ctx context.Context, stackID string) error {
	ready, err := database.All(ctx, q.db, pair, "SELECT id, pool FROM service.jobs j WHERE ($1 = '' OR stack = $1) AND offered = 0 AND "+isNext+" ORDER BY place", stackID)
	if err != nil {
		return err
	}
	for _, job := range ready {
		id, pool := job[0], job[1]
		marked, err := q.db.Exec(ctx, "UPDATE service.jobs SET offered = {now} WHERE id = $1 AND offered = 0 AND status = 'queued'", id)
		if err == nil && marked > 0 {
			err = q.carrier.send(ctx, pool, id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// recallLostOffers finds the jobs that were offered, and are neither in River nor claimed.
func (q *Queue) recallLostOffers(ctx context.Context) error {
	const overdue = "status = 'queued' AND offered > 0 AND offered < {now} - $1"
	offered, err := database.All(ctx, q.db, database.Column[string], "SELECT id FROM service.jobs WHERE "+overdue, offerGrace.Microseconds())
	if err != nil || len(offered) == 0 {
		return err
	}
	waiting, err := q.carrier.waiting(ctx)
	for _, id := range offered {
		if err == nil && !waiting[id] {
			_, err = q.db.Exec(ctx, "UPDATE service.jobs SET offered = 0 WHERE id = $2 AND "+overdue, offerGrace.Microseconds(), id)
		}
	}
	return err
}

// reap takes jobs from workers that have fallen silent, and revokes their tokens. One that may be
// applying is spared until another attempt ends: if it is only cut off, it has calls to record.
func (q *Queue) reap(ctx context.Context) error {
	const silent = "status = 'running' AND deadline < {now}"
	found, err := database.All(ctx, q.db, pair, "SELECT stack, id FROM service.jobs WHERE "+silent)
	for _, one := range found {
		err = errors.Join(err, q.change(ctx, one[0], func(c *change) error {
			job, still, err := database.One(ctx, c, scanRecord, "UPDATE service.jobs SET deadline = 0 WHERE id = $1 AND "+silent+" RETURNING body", one[1])
			if err != nil || !still {
				return err
			}
			if job.Plan != "" {
				job.Spared = append(job.Spared, job.Token)
			} else if err := access.Revoke(ctx, c, job.Token); err != nil {
				return err
			}
			return c.lose(ctx, job, fmt.Sprintf("the worker %s fell silent during attempt %d", job.Worker, job.Attempt))
		}))
	}
	return err
}
