package server

import (
	"cmp"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/store"
)

// need is what a route asks of its caller.
type need struct {
	public bool
	// role, if set, and run are needed in the project that about finds. Without about, the role
	// is needed in some project, and the handler must keep to those that the token has it in.
	role api.Role
	run  bool
	// about sets the call's project, and its stack if it has one. If the token cannot read that
	// project, the answer is absent: the same as for what is not there.
	about  func(*Server, *call) error
	absent *api.Error
	// noConsole refuses a cookie. It is for what carries ciphertext, or speaks for a run.
	noConsole bool
	// ofLease marks the many calls of a running update, which have their own rate, and are checked once a second.
	ofLease bool
}

var public, anyToken = need{public: true}, need{}

// onStack needs a role in the project of the stack whose ID is the path's {stack}.
func onStack(role api.Role) need {
	return need{role: role, absent: api.Errorf(api.NoStack, "%v", store.ErrNotFound), about: func(s *Server, c *call) (err error) {
		c.stack, err = s.store.ByID(c, c.request.PathValue("stack"))
		c.project = c.stack.Project
		return err
	}}
}

// everywhere needs a role in all projects.
func everywhere(role api.Role) need {
	return need{role: role, about: func(_ *Server, c *call) error {
		c.project = api.AllProjects
		return nil
	}}
}

// somewhere needs a role in at least one project.
func somewhere(role api.Role) need { return need{role: role} }

func (n need) andRun() need {
	n.run = true
	return n
}

func (n need) byBearer() need {
	n.noConsole = true
	return n
}

const sessionCookie = "corbel_session"

// admit finds the caller's token, and holds it to its rate and to the route's need.
func (s *Server) admit(c *call) error {
	needs := c.route.needs
	if needs.public {
		return nil
	}
	key := recentKey{c.request.Header.Get("Authorization"), c.request.PathValue("stack")}
	if needs.ofLease && s.recent.recall(key, c) {
		return s.limits.leases.take(c.token.ID)
	}
	checked := time.Now()
	token, err := s.identify(c.request, needs)
	if err != nil {
		return s.throttleStranger(c, err)
	}
	limit := &s.limits.tokens
	if needs.ofLease {
		limit = &s.limits.leases
	}
	if err := limit.take(token.ID); err != nil {
		return err
	}
	c.token = token
	if err = s.authorize(c, needs); err == nil && needs.ofLease {
		s.recent.remember(key, c, checked)
	}
	return err
}

// throttleStranger counts a refusal of someone without a working token against their address.
func (s *Server) throttleStranger(c *call, err error) error {
	if errors.As(err, new(*api.Error)) {
		return cmp.Or(s.limits.strangers.take(s.addressOf(c.request)), err)
	}
	return err
}

func (s *Server) identify(request *http.Request, needs need) (api.Token, error) {
	if header := request.Header.Get("Authorization"); header != "" {
		scheme, secret, _ := strings.Cut(header, " ")
		if !strings.EqualFold(scheme, "Bearer") {
			secret = ""
		}
		return s.access.Verify(request.Context(), strings.TrimSpace(secret))
	}
	cookie, err := request.Cookie(sessionCookie)
	if err != nil || needs.noConsole {
		return api.Token{}, api.Errorf(api.Unauthorized, "this route needs a token, in the header `Authorization: Bearer TOKEN`")
	}
	if err := fromConsole(request); err != nil {
		return api.Token{}, err
	}
	return s.access.Session(request.Context(), cookie.Value, request.Header.Get(api.ConsoleHeader))
}

// fromConsole refuses a request that another site may have caused. SameSite alone would let in
// other ports and subdomains; but no other origin can add a header, since no answer allows CORS.
func fromConsole(request *http.Request) error {
	if site := request.Header.Get("Sec-Fetch-Site"); request.Header.Get(api.ConsoleHeader) == "" || (site != "" && site != "same-origin") {
		return api.Errorf(api.Forbidden, "a request by cookie must come from the console's own origin, with the header %s", api.ConsoleHeader)
	}
	return nil
}

func (s *Server) authorize(c *call, needs need) error {
	if needs.about == nil {
		if projects, all := c.token.Grants.Projects(needs.role); needs.role != "" && !all && len(projects) == 0 {
			return api.Errorf(api.Forbidden, "the token %q has the role %s in no project", c.token.Name, needs.role)
		}
		return c.confineJob(needs.role)
	}
	if err := needs.about(s, c); err != nil {
		return err
	}
	if needs.absent != nil && !c.may(api.Grant{Project: c.project, Role: api.Read}) {
		c.detail = "the token cannot read this project"
		s.audit(c, true)
		return needs.absent
	}
	return c.require(api.Grant{Project: c.project, Role: needs.role, Run: needs.run})
}

func (c *call) may(wanted api.Grant) bool { return c.token.Grants.Cover(wanted) }

// require refuses a token that lacks a grant.
func (c *call) require(wanted api.Grant) error {
	if !c.may(wanted) && c.token.Job != "" && wanted == (api.Grant{Project: wanted.Project, Role: api.Read}) && wanted.Project != "*" {
		return api.Errorf(api.Forbidden, "this job cannot read the project %s: an admin allows that by adding `--reads %[1]s` to `corbel stack source set`", wanted.Project)
	} else if !c.may(wanted) {
		return api.Errorf(api.Forbidden, "this needs the grant %s, which the token %q lacks", wanted, c.token.Name)
	}
	return c.confineJob(wanted.Role)
}

func (c *call) confineJob(role api.Role) error {
	if c.token.Job != "" && role != "" && role != api.Read && c.stack.ID != c.token.Stack {
		return api.Errorf(api.Forbidden, "a job changes its own stack, and nothing else")
	}
	return nil
}

// checkLife is how long a running update may go on with a token that was revoked.
const checkLife = time.Second

// recentChecks spare each commit two queries.
type recentChecks struct {
	mu     sync.Mutex
	checks map[recentKey]recentCheck
	swept  time.Time
}

type recentKey struct{ authorization, stack string }

type recentCheck struct {
	token api.Token
	stack store.Stack
	at    time.Time
}

func (r *recentChecks) recall(key recentKey, c *call) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	check, found := r.checks[key]
	if !found || time.Since(check.at) >= checkLife {
		return false
	}
	c.token, c.stack, c.project = check.token, check.stack, check.stack.Project
	return true
}

func (r *recentChecks) remember(key recentKey, c *call, at time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.swept) > time.Minute {
		r.checks, r.swept = map[recentKey]recentCheck{}, time.Now()
	}
	r.checks[key] = recentCheck{c.token, c.stack, at}
}

// drop forgets them all, after a change of a token or of a stack's project.
func (r *recentChecks) drop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.checks)
}
