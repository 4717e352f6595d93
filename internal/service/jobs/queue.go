// Package jobs is the queue between the service and its workers.
//
// Its own table is the truth about a job. River only carries a job's ID to a worker with a free
// slot, so a message that comes twice or never does no harm. Whatever changes a stack's source or
// jobs is one transaction, under that stack's lock. docs/jobs.md describes what users see.
package jobs

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/service/access"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/service/notices"
	"github.com/corbel-iac/corbel/internal/service/runs"
)

const tables = `
CREATE TABLE service.sources (
	stack TEXT PRIMARY KEY, project TEXT NOT NULL, name TEXT NOT NULL, revision TEXT NOT NULL, source TEXT NOT NULL,
	next_drift BIGINT NOT NULL, followed BIGINT NOT NULL, applied_commit TEXT NOT NULL, applied_update BIGINT NOT NULL);
CREATE TABLE service.jobs (
	place {serial}, id TEXT NOT NULL UNIQUE, stack TEXT NOT NULL, pool TEXT NOT NULL, status TEXT NOT NULL, attempt BIGINT NOT NULL,
	offered BIGINT NOT NULL DEFAULT 0, deadline BIGINT NOT NULL DEFAULT 0, stopping BOOLEAN NOT NULL, body TEXT NOT NULL);
CREATE INDEX jobs_by_stack ON service.jobs (stack, status, place);
CREATE INDEX jobs_by_status ON service.jobs (status, place);
CREATE TABLE service.plans (job TEXT PRIMARY KEY, stack TEXT NOT NULL, data {bytes} NOT NULL);
CREATE TABLE service.workers (id TEXT PRIMARY KEY, pool TEXT NOT NULL, deadline BIGINT NOT NULL);`

// part names the tables' format, and steps lead to it.
const part = "jobs"

var steps = []string{tables}

// checkFormat is for a process that was running when a newer one changed the tables.
func checkFormat(ctx context.Context, in database.Querier) error {
	version, _, err := database.One(ctx, in, database.Column[int], "SELECT version FROM service.formats WHERE part = $1", part)
	if version > len(steps) {
		return fmt.Errorf("a newer Corbel has changed the queue: %w", diag.NewerFormat{Found: version, Known: len(steps)})
	}
	return err
}

// Queue is safe for concurrent use, also by many processes.
type Queue struct {
	db      *database.DB
	notices *notices.Log
	carrier *carrier
	// changed holds the IDs of the stacks whose plans may have gone stale.
	changed sync.Map
	// failingSince is set while Follow cannot get past some notices.
	failingSince atomic.Pointer[time.Time]
}

// Open prepares the queue's tables, and those that its jobs write to. db must outlive it.
func Open(ctx context.Context, db *database.DB) (q *Queue, err error) {
	q = &Queue{db: db}
	if _, err = access.Open(ctx, db); err != nil {
		return nil, err
	}
	if q.notices, err = notices.Open(ctx, db); err != nil {
		return nil, err
	}
	if _, err = runs.Open(ctx, db); err != nil {
		return nil, err
	}
	if err = db.Prepare(ctx, part, steps...); err != nil {
		return nil, err
	}
	if q.carrier, err = openCarrier(ctx, db); err != nil {
		return nil, err
	}
	return q, nil
}

// Close comes after Work has returned. It leaves the database open.
func (q *Queue) Close() error { return q.carrier.close() }

// change is a transaction that holds one stack's lock.
type change struct {
	database.Querier
	stackID string
	// now is by the database's clock.
	now     time.Time
	notices []api.Notice
	// open is nil until a job's end has asked for it.
	open *openCreates
}

// change commits all that work does, or nothing, and then offers workers whatever can start.
// work may be called twice.
func (q *Queue) change(ctx context.Context, stackID string, work func(*change) error) error {
	err := q.transact(ctx, stackID, nil, work)
	if errors.Is(err, errNeedsDoubts) {
		var open *openCreates
		if open, err = q.readOpenCreates(ctx, stackID); err == nil {
			err = q.transact(ctx, stackID, open, work)
		}
	}
	if err == nil {
		_ = q.dispatch(ctx, stackID) // Maintain makes up for a failure, and reports one that lasts
	}
	return err
}

func (q *Queue) transact(ctx context.Context, stackID string, open *openCreates, work func(*change) error) error {
	return q.db.Tx(ctx, func(tx database.Querier) error {
		if q.db.Pool != nil { // SQLite has one writer anyway
			if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock(hashtext($1), hashtext($2))", q.db.Schema, stackID); err != nil {
				return err
			}
		}
		if err := checkFormat(ctx, tx); err != nil {
			return err
		}
		now, _, err := database.One(ctx, tx, database.Column[int64], "SELECT {now}")
		c := &change{Querier: tx, stackID: stackID, now: database.Time(now), open: open}
		if err == nil {
			err = work(c)
		}
		for _, notice := range c.notices {
			if err == nil {
				err = notices.Append(ctx, tx, notice.Job.ID, notice)
			}
		}
		return err
	})
}

// Forget drops a stack's source and jobs. A worker that runs one finds that it has lost it.
func (q *Queue) Forget(ctx context.Context, stackID string) error {
	return q.change(ctx, stackID, func(c *change) error {
		unfinished, err := c.jobs(ctx, api.JobQueued, api.JobRunning)
		for _, job := range unfinished {
			err = errors.Join(err, c.revokeTokens(ctx, job))
		}
		for _, table := range []string{"sources", "jobs", "plans"} {
			if err == nil {
				_, err = c.Exec(ctx, "DELETE FROM service."+table+" WHERE stack = $1", stackID)
			}
		}
		return err
	})
}

// Pruned drops what may hold a stack's earlier values: its plans, and what its jobs failed with.
func (q *Queue) Pruned(ctx context.Context, stackID string) error {
	return q.change(ctx, stackID, func(c *change) error {
		if err := c.supersede(ctx, "the stack's history was pruned"); err != nil {
			return err
		}
		failed, err := c.jobs(ctx, api.JobErrored, api.JobNeedsRecovery, api.JobCancelled)
		for _, job := range failed {
			if err == nil && job.Reported != "" {
				job.Reported, job.Problem = "", "its messages were deleted when the stack's history was pruned"
				err = c.save(ctx, job)
			}
		}
		if err == nil {
			_, err = c.Exec(ctx, "DELETE FROM service.plans WHERE stack = $1", stackID)
		}
		return err
	})
}
