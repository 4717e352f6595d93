package api

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Role is what a token may do in a project. Each includes those before it.
type Role string

// The roles.
const (
	Read  Role = "read"
	Write Role = "write"
	Admin Role = "admin"
)

func (r Role) rank() int { return slices.Index([]Role{Read, Write, Admin}, r) }

// AllProjects stands for every project, those to come included.
const AllProjects = "*"

// Grant is a role in a project. Run, the right to have workers run its code, is part of no role.
type Grant struct {
	Project string `json:"project"`
	Role    Role   `json:"role"`
	Run     bool   `json:"run,omitempty"`
}

// ParseGrant reads PROJECT=ROLE or PROJECT=ROLE+run.
func ParseGrant(text string) (Grant, error) {
	project, rest, _ := strings.Cut(text, "=")
	role, run := strings.CutSuffix(rest, "+run")
	grant := Grant{Project: project, Role: Role(role), Run: run}
	return grant, grant.Check()
}

// Check refuses a grant without a project or a known role.
func (g Grant) Check() error {
	if g.Project == "" || g.Role.rank() < 0 {
		return fmt.Errorf("%q is no grant: write PROJECT=ROLE or PROJECT=ROLE+run, where PROJECT may be * and ROLE is read, write or admin", strings.TrimSuffix(g.String(), "="))
	}
	return nil
}

func (g Grant) String() string {
	if g.Run {
		return g.Project + "=" + string(g.Role) + "+run"
	}
	return g.Project + "=" + string(g.Role)
}

// Grants are all that a token may do.
type Grants []Grant

// Cover reports whether they give all that wanted does.
func (g Grants) Cover(wanted Grant) bool {
	role, run := false, !wanted.Run
	for _, held := range g {
		if held.Project == wanted.Project || held.Project == AllProjects {
			role, run = role || held.Role.rank() >= wanted.Role.rank(), run || held.Run
		}
	}
	return role && run
}

// Projects lists those in which they give a role. With all, that is every one.
func (g Grants) Projects(role Role) (named []string, all bool) {
	for _, held := range g {
		if held.Role.rank() >= role.rank() && held.Project == AllProjects {
			return nil, true
		} else if held.Role.rank() >= role.rank() {
			named = append(named, held.Project)
		}
	}
	return named, false
}

// Token describes a token, whose text the service does not keep.
type Token struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Grants    Grants    `json:"grants"`
	CreatedBy string    `json:"createdBy,omitempty"`
	Created   time.Time `json:"created"`
	Expires   time.Time `json:"expires"`
	Revoked   time.Time `json:"revoked,omitzero"`
	// Job and Stack are set on a job's own token, which changes no stack but the one with that ID.
	Job   string `json:"job,omitempty"`
	Stack string `json:"stack,omitempty"`
}

// NewToken asks for a token. Without Seconds, it lasts 90 days.
type NewToken struct {
	Name    string `json:"name"`
	Grants  Grants `json:"grants"`
	Seconds int64  `json:"seconds,omitempty"`
}

// IssuedToken is the only answer that has a token's text.
type IssuedToken struct {
	Token
	Secret string `json:"secret"`
}

// SignIn trades a token for the console's cookie.
type SignIn struct {
	Token string `json:"token"`
}

// AuditEntry is one thing that somebody did, or was refused.
type AuditEntry struct {
	ID      int64     `json:"id"`
	Time    time.Time `json:"time"`
	Token   string    `json:"token"`
	Actor   string    `json:"actor"`
	Address string    `json:"address,omitempty"`
	Action  string    `json:"action"`
	Project string    `json:"project,omitempty"`
	Stack   string    `json:"stack,omitempty"`
	Detail  string    `json:"detail,omitempty"`
	Refused bool      `json:"refused,omitempty"`
}

// TokenPrefix starts every token, so that people and scanners can tell one.
const TokenPrefix = "corbel_"
