package jobs

import (
	"context"
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/service/assignment"
	"github.com/corbel-iac/corbel/internal/store"
)

// standing is what the store says of a stack.
type standing struct {
	stack store.Stack
	// latest is the number of its latest update, and decided is the latest that did more than catch up with the world.
	latest  int
	decided journal.Update
}

func (q *Queue) standingOf(ctx context.Context, stackID string) (now standing, err error) {
	if now.stack, err = q.db.Store.ByID(ctx, stackID); err != nil {
		return now, err
	}
	updates, err := q.updatesUntil(ctx, stackID, isDecision)
	if len(updates) > 0 {
		now.latest = updates[0].Number
	}
	if at := slices.IndexFunc(updates, isDecision); at >= 0 {
		now.decided = updates[at]
	}
	return now, err
}

func isDecision(update journal.Update) bool {
	return update.Kind != "refresh" && !update.RecordsLateResults()
}

// updatesUntil lists updates, newest first, as far back as a wanted one if there is any.
func (q *Queue) updatesUntil(ctx context.Context, stackID string, wanted func(journal.Update) bool) ([]journal.Update, error) {
	const recent = 4
	updates, err := journal.History(ctx, q.db.Store, stackID, recent)
	if err != nil || len(updates) < recent || slices.ContainsFunc(updates, wanted) {
		return updates, err
	}
	return journal.History(ctx, q.db.Store, stackID, 0)
}

// applied is the commit that a worker last applied, and the update that left the stack as that has it.
type applied struct {
	commit string
	update int
}

// appliedBy describes a job that has just succeeded.
func appliedBy(job *record, now standing) applied {
	// A job that finds nothing to do need not make an update.
	if now.decided.Environment[assignment.JobKey] == job.ID || now.decided.Number <= job.Base {
		return applied{job.Commit, now.decided.Number}
	}
	return applied{job.Commit, -1}
}

// obstacle says why running the commit again, unattended, might undo somebody's work.
func (a applied) obstacle(now standing) string {
	switch {
	case a.commit == "":
		return "no worker has applied a commit of this source yet"
	case now.decided.Number != a.update:
		return fmt.Sprintf("update %d (%s) has come since a worker applied the commit %.12s", now.decided.Number, now.decided.Kind, a.commit)
	}
	return ""
}

// staleness says why a job's plan can no longer be applied. source may be nil.
func staleness(job *record, source *boundSource, now standing) string {
	switch {
	case source == nil:
		return sourceChanged
	case source.fits(now.stack) != nil:
		return "the stack has been renamed or moved"
	case now.latest != job.Base:
		return fmt.Sprintf("the stack has had update %d since the plan was begun", now.latest)
	}
	return ""
}
