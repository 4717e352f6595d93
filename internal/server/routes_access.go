package server

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/service/access"
	"github.com/corbel-iac/corbel/internal/service/api"
)

func (s *Server) addAccess(ctx context.Context) (err error) {
	if s.access, err = access.Open(ctx, s.db); err != nil {
		return err
	}
	s.every(time.Hour, nil, "deleting old sessions", s.access.Tidy)
	handle(s, route{
		method: "POST", path: "/session", name: "session.start", summary: "Trade a token for the console's cookie.", needs: public, audited: true, maxBody: 1000,
	}, s.signIn)
	handle(s, route{method: "DELETE", path: "/session", name: "session.end", summary: "Sign out of the console.", needs: anyToken}, s.signOut)
	handle(s, route{method: "GET", path: "/whoami", name: "whoami", summary: "Describe the caller's token.", needs: anyToken},
		func(c *call, _ api.None) (api.Token, error) { return c.token, nil })
	handle(s, route{
		method: "GET", path: "/tokens", name: "token.list", summary: "List the tokens whose every project the caller administers.", needs: somewhere(api.Admin),
	}, s.listTokens)
	// A token that the console could make would outlive the session of whoever got hold of that.
	handle(s, route{
		method: "POST", path: "/tokens", name: "token.create", summary: "Make a token, with no right that the caller lacks.", needs: somewhere(api.Admin).byBearer(), audited: true,
	}, s.createToken)
	handle(s, route{
		method: "DELETE", path: "/tokens/{token}", name: "token.revoke", summary: "Revoke the caller's own token, or one that it administers.", needs: anyToken, audited: true,
	}, s.revokeToken)
	handle(s, route{
		method: "GET", path: "/audit", name: "audit.list", summary: "Read the audit log, newest first.", needs: somewhere(api.Admin),
		query: []parameter{{"project", "only this project"}, {"before", "only entries with a lower ID"}, {"limit", "at most this many, up to 1000; 100 by default"}},
	}, s.listAudit)
	return nil
}

func (s *Server) setCookie(c *call, text string, life int) {
	// With no Path it belongs to the API's own, also behind a proxy's prefix.
	http.SetCookie(c.writer, &http.Cookie{
		Name: sessionCookie, Value: text, MaxAge: life, HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: c.request.TLS != nil || s.options.BehindProxy,
	})
}

func (s *Server) signIn(c *call, given api.SignIn) (api.Token, error) {
	if err := cmp.Or(s.limits.strangers.take(s.addressOf(c.request)), fromConsole(c.request)); err != nil {
		return api.Token{}, err
	}
	token, err := s.access.Verify(c, strings.TrimSpace(given.Token))
	if err != nil {
		return api.Token{}, err
	}
	if c.token = token; token.Job != "" {
		return api.Token{}, api.Errorf(api.Forbidden, "a job's token cannot sign in")
	}
	cookie, err := s.access.StartSession(c, token, c.request.Header.Get(api.ConsoleHeader))
	if err == nil {
		s.setCookie(c, cookie, int(access.SessionLife.Seconds()))
	}
	return token, err
}

func (s *Server) signOut(c *call, _ api.None) (none api.None, err error) {
	if cookie, missing := c.request.Cookie(sessionCookie); missing == nil {
		err = s.access.EndSession(c, cookie.Value, c.request.Header.Get(api.ConsoleHeader))
	}
	s.setCookie(c, "", -1)
	return none, err
}

func (c *call) administers(token api.Token) bool {
	return !slices.ContainsFunc(token.Grants, func(grant api.Grant) bool { return !c.may(api.Grant{Project: grant.Project, Role: api.Admin}) })
}

// aboutToken files a token of one project under that project in the audit log.
func (c *call) aboutToken(token api.Token) {
	c.detail = access.Describe(token)
	if first := token.Grants[0].Project; !slices.ContainsFunc(token.Grants, func(grant api.Grant) bool { return grant.Project != first }) {
		c.project = first
	}
}

func (s *Server) listTokens(c *call, _ api.None) ([]api.Token, error) {
	tokens, err := s.access.Tokens(c)
	return slices.DeleteFunc(tokens, func(token api.Token) bool { return !c.administers(token) }), err
}

func (s *Server) createToken(c *call, wanted api.NewToken) (issued api.IssuedToken, err error) {
	if err := access.Check(wanted); err != nil {
		return issued, err
	}
	for _, grant := range wanted.Grants {
		if err := c.require(api.Grant{Project: grant.Project, Role: api.Admin, Run: grant.Run}); err != nil {
			return issued, err
		}
	}
	life := cmp.Or(time.Duration(wanted.Seconds)*time.Second, access.UsualLife)
	issued, err = access.Issue(c, s.db, api.Token{Name: wanted.Name, Grants: wanted.Grants, CreatedBy: c.token.Name}, life)
	c.aboutToken(issued.Token)
	return issued, err
}

func (s *Server) revokeToken(c *call, _ api.None) (none api.None, err error) {
	token, found, err := s.access.Token(c, c.request.PathValue("token"))
	if err != nil {
		return none, err
	}
	if !found || (token.ID != c.token.ID && !c.administers(token)) {
		return none, api.Errorf(api.NotFound, "no token that this one administers has that ID: `corbel token ls` shows the IDs")
	}
	defer s.recent.drop()
	c.aboutToken(token)
	return none, access.Revoke(c, s.db, token.ID)
}

func (s *Server) listAudit(c *call, _ api.None) ([]api.AuditEntry, error) {
	before, beforeErr := c.number("before", math.MaxInt64, math.MaxInt64)
	limit, limitErr := c.number("limit", 100, 1000)
	if err := errors.Join(beforeErr, limitErr, c.narrowTo(api.Admin)); err != nil {
		return nil, err
	}
	return s.access.Audit(c, c.token.Grants, c.project, before, limit)
}

// narrowTo takes the call's project from the query, if that has one, and requires a role in it.
func (c *call) narrowTo(role api.Role) error {
	if c.project = c.text("project"); c.project == "" {
		return nil
	}
	return c.require(api.Grant{Project: c.project, Role: role})
}
