// Package access keeps the service's tokens, the console's sessions, and the audit log.
// Of a token or a session it keeps only a hash.
package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
)

// How long a token lasts unless it is asked for otherwise, and at most.
const (
	UsualLife   = 90 * 24 * time.Hour
	LongestLife = 2 * 365 * 24 * time.Hour
)

const maxGrants, maxName = 100, 100

const tables = `
CREATE TABLE service.tokens (
	id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, name TEXT NOT NULL, grants TEXT NOT NULL, created_by TEXT NOT NULL,
	created BIGINT NOT NULL, expires BIGINT NOT NULL, revoked BIGINT NOT NULL DEFAULT 0, job TEXT NOT NULL, stack TEXT NOT NULL);
CREATE TABLE service.sessions (
	hash TEXT PRIMARY KEY, token TEXT NOT NULL REFERENCES service.tokens ON DELETE CASCADE, expires BIGINT NOT NULL);
CREATE TABLE service.audit (
	id {serial}, time BIGINT NOT NULL, token TEXT NOT NULL, actor TEXT NOT NULL, address TEXT NOT NULL, action TEXT NOT NULL,
	project TEXT NOT NULL, stack TEXT NOT NULL, detail TEXT NOT NULL, refused BOOLEAN NOT NULL);
CREATE INDEX audit_by_project ON service.audit (project, id);`

// Registry is safe for concurrent use, also by many processes.
type Registry struct{ db *database.DB }

// Open prepares the registry's tables.
func Open(ctx context.Context, db *database.DB) (*Registry, error) {
	return &Registry{db}, db.Prepare(ctx, "access", tables)
}

// hash needs no salt and no slowness: what it is given has 256 random bits.
func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func newSecret() string { return strings.ToLower(rand.Text() + rand.Text()) }

// NewID names a token, a job or the like.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

// Check refuses a request for a token that is not well-formed.
func Check(wanted api.NewToken) error {
	switch {
	case strings.TrimSpace(wanted.Name) == "":
		return api.Errorf(api.BadRequest, "a token needs a name, by which the audit log will know it")
	case len(wanted.Grants) == 0 || len(wanted.Grants) > maxGrants:
		return api.Errorf(api.BadRequest, "a token needs 1 to %d grants", maxGrants)
	case wanted.Seconds < 0 || wanted.Seconds > int64(LongestLife.Seconds()):
		return api.Errorf(api.BadRequest, "a token lasts at most %d days", LongestLife/(24*time.Hour))
	}
	for _, grant := range wanted.Grants {
		err := grant.Check()
		if err == nil && grant.Project != api.AllProjects {
			err = project.ValidName(grant.Project)
		}
		if err != nil {
			return api.Errorf(api.BadRequest, "%v", err)
		}
	}
	return api.CheckText("a token's name", wanted.Name, maxName)
}

// Issue makes a token with the Name, Grants, CreatedBy, Job and Stack of model.
func Issue(ctx context.Context, in database.Querier, model api.Token, life time.Duration) (api.IssuedToken, error) {
	model.ID, model.Created = NewID(), time.Now().UTC().Truncate(time.Microsecond)
	model.Expires = model.Created.Add(life)
	issued := api.IssuedToken{Token: model, Secret: api.TokenPrefix + newSecret()}
	_, err := in.Exec(ctx, "INSERT INTO service.tokens VALUES ($1, $2, $3, $4, $5, $6, $7, 0, $8, $9)", model.ID, hash(issued.Secret), model.Name,
		database.JSON{Of: model.Grants}, model.CreatedBy, database.Micros(model.Created), database.Micros(model.Expires), model.Job, model.Stack)
	return issued, err
}

// Extend has a token last for life from now on.
func Extend(ctx context.Context, in database.Querier, id string, life time.Duration) error {
	_, err := in.Exec(ctx, "UPDATE service.tokens SET expires = $2 WHERE id = $1", id, database.Micros(time.Now().Add(life)))
	return err
}

// Revoke ends a token, and with it its sessions.
func Revoke(ctx context.Context, in database.Querier, id string) error {
	_, err := in.Exec(ctx, "UPDATE service.tokens SET revoked = {now} WHERE id = $1 AND revoked = 0", id)
	return err
}

// IssueAdmin makes a token that may do everything. With onlyFirst it makes none if there has ever
// been a token. show gets it before it is committed, so that the first cannot be made and lost.
func (r *Registry) IssueAdmin(ctx context.Context, onlyFirst bool, show func(api.IssuedToken) error) error {
	return r.db.Alone(ctx, func(tx database.Querier) error {
		if _, some, err := database.One(ctx, tx, database.Column[int], "SELECT 1 FROM service.tokens LIMIT 1"); err != nil || (some && onlyFirst) {
			return err
		}
		const maker = "corbel serve"
		issued, err := Issue(ctx, tx, api.Token{Name: "admin", CreatedBy: maker, Grants: api.Grants{{Project: api.AllProjects, Role: api.Admin, Run: true}}}, UsualLife)
		if err == nil {
			err = Record(ctx, tx, api.AuditEntry{Actor: maker, Action: "token.create", Detail: Describe(issued.Token)})
		}
		if err != nil {
			return err
		}
		return show(issued)
	})
}

// Describe says which token this is, for the audit log.
func Describe(token api.Token) string {
	words := []string{token.Name, "(" + token.ID + ")"}
	for _, grant := range token.Grants {
		words = append(words, grant.String())
	}
	return strings.Join(words, " ")
}

const selectTokens = "SELECT id, name, grants, created_by, created, expires, revoked, job, stack FROM service.tokens "

func scanToken(row database.Row) (token api.Token, err error) {
	var created, expires, revoked int64
	err = row.Scan(&token.ID, &token.Name, database.JSON{Of: &token.Grants}, &token.CreatedBy, &created, &expires, &revoked, &token.Job, &token.Stack)
	token.Created, token.Expires, token.Revoked = database.Time(created), database.Time(expires), database.Time(revoked)
	return token, err
}

// Tokens lists those of people and scripts, oldest first.
func (r *Registry) Tokens(ctx context.Context) ([]api.Token, error) {
	return database.All(ctx, r.db, scanToken, selectTokens+"WHERE job = '' ORDER BY created, id")
}

// Token finds one by its ID, whether or not it still works.
func (r *Registry) Token(ctx context.Context, id string) (token api.Token, found bool, err error) {
	return database.One(ctx, r.db, scanToken, selectTokens+"WHERE id = $1", id)
}

// Verify finds the token with this text. One that does not work is an api.Unauthorized.
func (r *Registry) Verify(ctx context.Context, secret string) (api.Token, error) {
	if !strings.HasPrefix(secret, api.TokenPrefix) {
		return api.Token{}, api.Errorf(api.Unauthorized, "a token starts with %s", api.TokenPrefix)
	}
	return r.working(ctx, "the token is not known here", "WHERE hash = $1", hash(secret))
}

func (r *Registry) working(ctx context.Context, unknown, condition string, args ...any) (api.Token, error) {
	token, found, err := database.One(ctx, r.db, scanToken, selectTokens+condition, args...)
	switch {
	case err != nil:
	case !found:
		err = api.Errorf(api.Unauthorized, "%s", unknown)
	case !token.Revoked.IsZero():
		err = api.Errorf(api.Unauthorized, "the token was revoked on %s", token.Revoked.Format(time.DateOnly))
	case !time.Now().Before(token.Expires):
		err = api.Errorf(api.Unauthorized, "the token expired on %s", token.Expires.Format(time.DateOnly))
	}
	return token, err
}

// Tidy deletes the sessions, and the tokens of jobs, that have ended.
func (r *Registry) Tidy(ctx context.Context) error {
	_, err := r.db.Exec(ctx, "DELETE FROM service.sessions WHERE expires < {now}")
	if err == nil {
		_, err = r.db.Exec(ctx, "DELETE FROM service.tokens WHERE job <> '' AND expires < $1", database.Micros(time.Now().Add(-24*time.Hour)))
	}
	return err
}
