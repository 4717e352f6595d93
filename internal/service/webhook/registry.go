// Package webhook sends notices to URLs: signed, at least once, and from whichever replica is alive.
package webhook

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"slices"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/service/notices"
)

// MaxPerProject is how many webhooks a project may have. Those for all projects count as one more project's.
const MaxPerProject = 20

// A delivery names its notice, and has no copy: what is taken out of the notice is gone.
const tables = `
CREATE TABLE service.webhooks (
	id TEXT PRIMARY KEY, project TEXT NOT NULL, created BIGINT NOT NULL, description TEXT NOT NULL, url TEXT NOT NULL, secret TEXT NOT NULL,
	after_notice BIGINT NOT NULL, claim TEXT NOT NULL, claimed_until BIGINT NOT NULL);
CREATE TABLE service.deliveries (
	id {serial}, webhook TEXT NOT NULL REFERENCES service.webhooks (id) ON DELETE CASCADE, message TEXT NOT NULL, type TEXT NOT NULL,
	notice BIGINT NOT NULL, stack TEXT NOT NULL, created BIGINT NOT NULL,
	status TEXT NOT NULL, attempts BIGINT NOT NULL, due BIGINT NOT NULL, answer BIGINT NOT NULL, problem TEXT NOT NULL);
CREATE INDEX deliveries_by_webhook ON service.deliveries (webhook, id);
CREATE INDEX deliveries_by_due ON service.deliveries (webhook, status, due);`

// ErrAbsent is the answer for a webhook that is not there, or not the caller's to see.
var ErrAbsent = api.Errorf(api.NotFound, "there is no webhook with that ID")

// Registry keeps webhooks and their deliveries. It is safe for concurrent use, also by many processes.
type Registry struct {
	db      *database.DB
	notices *notices.Log
	// timeout bounds one attempt, and pauses are those between attempts.
	timeout time.Duration
	pauses  []time.Duration
	// kept is how many finished deliveries a webhook keeps, and backlog how many pending ones.
	kept, backlog int
	// trust is nil for the system's authorities.
	trust *tls.Config
}

// Open prepares the registry's tables.
func Open(ctx context.Context, db *database.DB, log *notices.Log) (*Registry, error) {
	return &Registry{db: db, notices: log, timeout: 15 * time.Second, kept: 1000, backlog: 10_000, pauses: []time.Duration{
		time.Second, 5 * time.Second, 30 * time.Second, 2 * time.Minute, 10 * time.Minute, 30 * time.Minute,
		time.Hour, 2 * time.Hour, 4 * time.Hour, 8 * time.Hour, 8 * time.Hour,
	}}, db.Prepare(ctx, "webhooks", tables)
}

// hook is a webhook with what is never shown.
type hook struct {
	api.Webhook
	url, secret string
	// after is the latest notice from before it was made.
	after int64
}

const selectHooks = "SELECT description, url, secret, after_notice FROM service.webhooks "

func scanHook(row database.Row) (h hook, err error) {
	err = row.Scan(database.JSON{Of: &h.Webhook}, &h.url, &h.secret, &h.after)
	return h, err
}

func (h hook) wants(notice api.Notice) bool {
	return notice.ID > h.after && (h.Project == api.AllProjects || h.Project == notice.Project) &&
		(h.Stack == "" || h.Stack == notice.Stack) && (len(h.Types) == 0 || slices.Contains(h.Types, notice.Type))
}

// CheckFilter refuses a project, a stack or types that no notice could have.
func CheckFilter(wanted api.NewWebhook) (err error) {
	if wanted.Project != api.AllProjects {
		err = project.ValidName(wanted.Project)
	}
	if wanted.Stack != "" {
		err = cmp.Or(err, project.ValidStackName(wanted.Stack))
	}
	if err = cmp.Or(err, api.CheckNoticeTypes(wanted.Types)); err != nil {
		return api.Errorf(api.BadRequest, "%v", err)
	}
	return nil
}

// Add makes a webhook, whose filter has been checked, for a token that administers its project.
func (r *Registry) Add(ctx context.Context, wanted api.NewWebhook, by api.Token) (issued api.IssuedWebhook, err error) {
	issued.Secret, issued.Webhook = newSecret(), api.Webhook{
		ID: strings.ToLower(rand.Text()[:12]), Project: wanted.Project, Stack: wanted.Stack, Types: slices.Compact(slices.Sorted(slices.Values(wanted.Types))),
		Internal: by.Grants.Cover(api.Grant{Project: api.AllProjects, Role: api.Admin}), CreatedBy: by.Name, Created: time.Now().UTC(),
	}
	if issued.Target, err = checkURL(wanted.URL, issued.Internal); err != nil {
		return issued, err
	}
	latest, err := r.notices.Latest(ctx)
	if err != nil {
		return issued, err
	}
	return issued, r.db.Alone(ctx, func(tx database.Querier) error {
		count, _, err := database.One(ctx, tx, database.Column[int], "SELECT count(*) FROM service.webhooks WHERE project = $1", wanted.Project)
		if err != nil {
			return err
		} else if count >= MaxPerProject {
			return api.Errorf(api.Conflict, "the project %s has %d webhooks, which is the most: remove one first", wanted.Project, count)
		}
		_, err = tx.Exec(ctx, "INSERT INTO service.webhooks VALUES ($1, $2, $3, $4, $5, $6, $7, '', 0)",
			issued.ID, wanted.Project, database.Micros(issued.Created), database.JSON{Of: issued.Webhook}, wanted.URL, issued.Secret, latest)
		return err
	})
}

func (r *Registry) hook(ctx context.Context, id string) (hook, error) {
	h, found, err := database.One(ctx, r.db, scanHook, selectHooks+"WHERE id = $1", id)
	if err == nil && !found {
		return h, ErrAbsent
	}
	return h, err
}

// Get describes a webhook.
func (r *Registry) Get(ctx context.Context, id string) (api.Webhook, error) {
	h, err := r.hook(ctx, id)
	return h.Webhook, err
}

// List gives the webhooks that grants administer, of one project unless that is empty.
func (r *Registry) List(ctx context.Context, grants api.Grants, project string) ([]api.Webhook, error) {
	permitted, args := database.Permitted("project", grants, api.Admin, []any{project})
	return database.All(ctx, r.db, func(row database.Row) (api.Webhook, error) {
		h, err := scanHook(row)
		return h.Webhook, err
	}, selectHooks+"WHERE ($1 = '' OR project = $1) AND "+permitted+" ORDER BY project, created", args...)
}

// Remove deletes a webhook with its deliveries.
func (r *Registry) Remove(ctx context.Context, id string) error {
	_, err := r.db.Exec(ctx, "DELETE FROM service.webhooks WHERE id = $1", id)
	return err
}
