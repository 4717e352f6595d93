package jobs

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"time"

	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/service/access"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/assignment"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/store"
)

const (
	maxText, maxPool, maxReads = 1000, 64, 100
	leastDriftSeconds          = 60
	mostDriftSeconds           = 366 * 24 * 60 * 60
)

// boundSource is a source, with the stack as it was named when an admin set that.
type boundSource struct {
	api.Source
	stackID, project, name string
	// revision is new each time that the source changes.
	revision  string
	nextDrift time.Time
	// followed is the ID of the last notice that has queued a job.
	followed int64
	applied  applied
}

func (s *boundSource) driftInterval() time.Duration {
	return time.Duration(s.DriftSeconds) * time.Second
}

// fits refuses a stack that jobs must not run on. Workers hand out credentials by a stack's name.
func (s *boundSource) fits(stack store.Stack) error {
	if stack.Project != s.project || stack.Name != s.name {
		return api.Errorf(api.Conflict, "the stack has been renamed since its source was set: an admin must run `corbel stack source set` again")
	}
	if err := stack.CheckPresent(); err != nil {
		return api.Errorf(api.Conflict, "%v", err)
	}
	return nil
}

const selectSources = "SELECT stack, project, name, revision, source, next_drift, followed, applied_commit, applied_update FROM service.sources "

func scanSource(row database.Row) (*boundSource, error) {
	s, nextDrift := &boundSource{}, int64(0)
	err := row.Scan(&s.stackID, &s.project, &s.name, &s.revision, database.JSON{Of: &s.Source}, &nextDrift, &s.followed, &s.applied.commit, &s.applied.update)
	s.nextDrift = database.Time(nextDrift)
	return s, err
}

// readSource gives nil for a stack that has none.
func readSource(ctx context.Context, from database.Querier, stackID string) (*boundSource, error) {
	source, _, err := database.One(ctx, from, scanSource, selectSources+"WHERE stack = $1", stackID)
	return source, err
}

func (c *change) saveSource(ctx context.Context, s *boundSource) error {
	_, err := c.Exec(ctx, `INSERT INTO service.sources VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (stack) DO UPDATE SET
		project = $2, name = $3, revision = $4, source = $5, next_drift = $6, followed = $7, applied_commit = $8, applied_update = $9`,
		s.stackID, s.project, s.name, s.revision, database.JSON{Of: s.Source}, database.Micros(s.nextDrift), s.followed, s.applied.commit, s.applied.update)
	return err
}

func poolOf(name string) string { return cmp.Or(name, "default") }

var poolName = regexp.MustCompile(`^[a-z0-9]+([_-][a-z0-9]+)*$`)

// CheckPool refuses a name that no pool can have. The empty one is the default.
func CheckPool(name string) error {
	if len(name) > maxPool || !poolName.MatchString(poolOf(name)) {
		return fmt.Errorf("a pool's name has up to %d lower-case letters and digits, with single hyphens or underscores between them", maxPool)
	}
	return nil
}

// CheckSource refuses a source that is not well-formed.
func CheckSource(source api.Source) error {
	_, err := assignment.CheckSource(source, "")
	err = cmp.Or(api.CheckText("a repository's address", source.Repository, maxText), api.CheckText("a ref", source.Ref, maxText),
		api.CheckText("a source's folder", source.Dir, maxText), err, CheckPool(source.Pool))
	for _, name := range source.Reads {
		err = cmp.Or(err, project.ValidName(name))
	}
	switch {
	case err != nil:
		return api.Errorf(api.BadRequest, "%v", err)
	case len(source.Reads) > maxReads:
		return api.Errorf(api.BadRequest, "a source reads at most %d projects", maxReads)
	case source.DriftSeconds != 0 && (source.DriftSeconds < leastDriftSeconds || source.DriftSeconds > mostDriftSeconds):
		return api.Errorf(api.BadRequest, "the time between drift checks is from a minute to a year")
	case !slices.Contains([]string{"", api.JobPreview, api.JobUpdate}, source.OnUpstream):
		return api.Errorf(api.BadRequest, "what follows a change upstream is preview or update")
	}
	return nil
}

const noSource = "the stack has no source: an admin gives it one with `corbel stack source set REPOSITORY`"

// Source gives a stack's source.
func (q *Queue) Source(ctx context.Context, stack store.Stack) (api.Source, error) {
	source, err := readSource(ctx, q.db, stack.ID)
	if err != nil {
		return api.Source{}, err
	} else if source == nil {
		return api.Source{}, api.Errorf(api.NotFound, noSource)
	}
	if err := source.fits(stack); err != nil {
		source.Problem = err.Error()
	}
	return source.Source, nil
}

// SetSource binds a source, which CheckSource has passed, to a stack under its present name.
// Setting the one that it has changes nothing.
func (q *Queue) SetSource(ctx context.Context, stack store.Stack, source api.Source) (api.Source, error) {
	source.Reads, source.Problem = slices.Compact(slices.Sorted(slices.Values(source.Reads))), ""
	latest, err := q.notices.Latest(ctx)
	if err != nil {
		return source, err
	}
	return source, q.change(ctx, stack.ID, func(c *change) error {
		old, err := readSource(ctx, c, stack.ID)
		if err != nil || (old != nil && old.fits(stack) == nil && reflect.DeepEqual(old.Source, source)) {
			return err
		}
		bound := &boundSource{Source: source, stackID: stack.ID, project: stack.Project, name: stack.Name, revision: access.NewID(), followed: latest}
		if source.DriftSeconds > 0 {
			bound.nextDrift = c.now.Add(bound.driftInterval())
		}
		if old != nil && old.fits(stack) == nil && old.Repository == source.Repository && old.Dir == source.Dir {
			bound.applied = old.applied
		}
		if err := c.saveSource(ctx, bound); err != nil {
			return err
		}
		return c.dropWaiting(ctx)
	})
}

// RemoveSource leaves a stack without a source.
func (q *Queue) RemoveSource(ctx context.Context, stackID string) error {
	return q.change(ctx, stackID, func(c *change) error {
		if removed, err := c.Exec(ctx, "DELETE FROM service.sources WHERE stack = $1", stackID); err != nil {
			return err
		} else if removed == 0 {
			return api.Errorf(api.NotFound, "the stack has no source")
		}
		return c.dropWaiting(ctx)
	})
}

const sourceChanged = "the stack's source was changed or removed"

func (c *change) dropWaiting(ctx context.Context) error {
	if err := c.supersede(ctx, sourceChanged); err != nil {
		return err
	}
	return c.endAll(ctx, api.JobQueued, api.JobCancelled, sourceChanged)
}

// sourceOf gives nil unless the stack still has the source that a job was queued under.
func (c *change) sourceOf(ctx context.Context, job *record) (*boundSource, error) {
	source, err := readSource(ctx, c, c.stackID)
	if err != nil || source == nil || source.revision != job.Revision {
		return nil, err
	}
	return source, nil
}
