package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/assignment"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/service/notices"
	"github.com/corbel-iac/corbel/internal/store"
)

// MaxDepth is the longest chain of updates that follow each other unattended. It ends a cycle.
const MaxDepth = 16

const (
	noticeReader = "jobs"
	// followPatience is how long a stack that cannot be read holds back a notice.
	followPatience = 5 * time.Minute
)

// unasked is change, for a job that a source queues by itself. work saves the source.
func (q *Queue) unasked(ctx context.Context, stackID string, work func(c *change, source *boundSource, fits bool) error) error {
	stack, err := q.db.Store.ByID(ctx, stackID)
	if errors.Is(err, store.ErrNotFound) { // a server died while it removed the stack
		return q.Forget(ctx, stackID)
	} else if err != nil {
		return err
	}
	return q.change(ctx, stackID, func(c *change) error {
		source, err := readSource(ctx, c, stackID)
		if err != nil || source == nil {
			return err
		}
		return work(c, source, source.fits(stack) == nil)
	})
}

// Schedule queues the drift checks that are due.
func (q *Queue) Schedule(ctx context.Context) error {
	due, err := database.All(ctx, q.db, database.Column[string], "SELECT stack FROM service.sources WHERE next_drift > 0 AND next_drift <= {now} ORDER BY next_drift")
	for _, stackID := range due {
		err = errors.Join(err, q.unasked(ctx, stackID, func(c *change, source *boundSource, fits bool) error {
			if source.nextDrift.IsZero() || source.nextDrift.After(c.now) {
				return nil
			}
			source.nextDrift = c.now.Add(source.driftInterval())
			if err := c.saveSource(ctx, source); err != nil || !fits {
				return err
			}
			unfinished, err := c.jobs(ctx, api.JobQueued, api.JobRunning)
			if err != nil || len(unfinished) >= MaxQueued || slices.ContainsFunc(unfinished, func(job *record) bool { return job.Kind == api.JobDrift }) {
				return err
			}
			return c.add(ctx, source, &record{Job: api.Job{Kind: api.JobDrift, Trigger: api.BySchedule}})
		}))
	}
	return err
}

// References names the stacks that a stack's state refers to, as PROJECT/STACK.
type References func(ctx context.Context, stackID string) ([]string, error)

// Follow queues the jobs that follow changed outputs. Each source keeps the last notice that it
// has followed, so a notice that is read twice queues nothing twice.
func (q *Queue) Follow(ctx context.Context, references References) error {
	for {
		unread, last, err := q.notices.Unread(ctx, noticeReader)
		if err != nil || len(unread) == 0 {
			return err
		}
		newest := unread[len(unread)-1]
		failure := q.followAll(ctx, slices.DeleteFunc(unread, func(notice api.Notice) bool { return notice.Type != api.OutputsChanged }), references)
		if failure != nil && q.worthRetrying() {
			return failure
		}
		if _, err := notices.Take(ctx, q.db, noticeReader, last, newest.ID); err != nil || failure != nil {
			return errors.Join(failure, err)
		}
		q.failingSince.Store(nil)
	}
}

// worthRetrying counts a failure to follow notices. One stack that stays unreadable must not stop the others for good.
func (q *Queue) worthRetrying() bool {
	q.failingSince.CompareAndSwap(nil, new(time.Now()))
	if since := q.failingSince.Load(); since != nil && time.Since(*since) < followPatience {
		return true
	}
	q.failingSince.Store(nil)
	return false
}

func (q *Queue) followAll(ctx context.Context, changes []api.Notice, references References) error {
	if len(changes) == 0 {
		return nil
	}
	sources, err := database.All(ctx, q.db, scanSource, selectSources+"ORDER BY project, name")
	if err != nil {
		return err
	}
	for _, source := range sources {
		if failure := q.followFor(ctx, source, changes, references); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s/%s: %w", source.project, source.name, failure))
		}
	}
	return err
}

func (q *Queue) followFor(ctx context.Context, source *boundSource, changes []api.Notice, references References) error {
	changes = slices.DeleteFunc(slices.Clone(changes), func(notice api.Notice) bool { return !source.follows(notice) })
	if len(changes) == 0 {
		return nil
	}
	referred, err := references(ctx, source.stackID)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	for _, notice := range changes {
		if err == nil && slices.Contains(referred, notice.Project+"/"+notice.Stack) {
			err = q.follow(ctx, source.stackID, notice)
		}
	}
	return err
}

func (s *boundSource) follows(notice api.Notice) bool {
	return s.OnUpstream != "" && notice.ID > s.followed && notice.StackID != s.stackID &&
		(notice.Project == s.project || slices.Contains(s.Reads, notice.Project))
}

func (q *Queue) follow(ctx context.Context, stackID string, notice api.Notice) error {
	depth, err := q.depthOf(ctx, notice)
	if err != nil {
		return err
	}
	return q.unasked(ctx, stackID, func(c *change, source *boundSource, fits bool) error {
		if !source.follows(notice) {
			return nil
		}
		source.followed = notice.ID
		if err := c.saveSource(ctx, source); err != nil || !fits {
			return err
		}
		queued, err := c.jobs(ctx, api.JobQueued)
		if err != nil {
			return err
		}
		for _, job := range queued {
			if job.Trigger == api.ByUpstream && job.Attempt == 0 { // it has yet to read the outputs
				job.Depth = max(job.Depth, depth+1)
				return c.save(ctx, job)
			}
		}
		return c.add(ctx, source, &record{Job: api.Job{Kind: source.OnUpstream, Trigger: api.ByUpstream, Actor: notice.Project + "/" + notice.Stack}, Depth: depth + 1})
	})
}

// depthOf is the Depth of the job that changed the outputs, if a job did.
func (q *Queue) depthOf(ctx context.Context, notice api.Notice) (int, error) {
	if notice.Update == nil {
		return 0, nil
	}
	isIt := func(update journal.Update) bool { return update.Number == notice.Update.Number }
	updates, err := q.updatesUntil(ctx, notice.StackID, isIt)
	at := slices.IndexFunc(updates, isIt)
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	} else if err != nil || at < 0 || api.CheckText("", updates[at].Environment[assignment.JobKey], maxText) != nil {
		return 0, err
	}
	job, found, err := database.One(ctx, q.db, scanRecord, "SELECT body FROM service.jobs WHERE id = $1", updates[at].Environment[assignment.JobKey])
	if err != nil || !found {
		return 0, err
	}
	return job.Depth, nil
}

// bind gives a job that nobody has reviewed the commit that a worker last applied. An unattended
// update for which that is not safe becomes a preview. It waits until the job's turn, since the jobs
// before it may apply another commit.
func bind(job *record, source *boundSource, now standing) {
	if job.Kind == api.JobDrift && job.Commit == "" {
		job.Commit = source.applied.commit
	}
	if !job.unattended() || job.Plan != "" { // one that has begun to apply is held to its plan
		return
	}
	obstacle := source.applied.obstacle(now)
	if job.Depth > MaxDepth {
		obstacle = fmt.Sprintf("%d updates have followed each other unattended, so the stacks may refer to each other in a cycle", MaxDepth)
	}
	if job.Commit = source.applied.commit; obstacle != "" {
		job.Kind, job.Commit, job.Note = api.JobPreview, "", "this is a preview instead of an update: "+obstacle
	}
}

func (r *record) unattended() bool { return r.Kind == api.JobUpdate && r.Trigger == api.ByUpstream }
