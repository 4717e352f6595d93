package server_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/store"
)

// Who may call a route. A role stands for a token with that role in shop. The cookie is of admin+run;
// job runs on the scene's stack, and neighbour on another of shop; outsider is admin+run of another project.
const (
	strangers  = "none unknown expired revoked"
	admins     = "admin admin+run cookie root"
	writers    = "write write+run job " + admins
	readers    = "read read+run neighbour *=read " + writers
	everyToken = "outsider " + readers
	approvers  = "write+run admin+run cookie root"
	runners    = "read+run " + approvers
)

type roleRow struct {
	// line is a method and a path as the OpenAPI description has them, with any query. The prefix is left out.
	line    string
	allowed string
	// bearerOnly takes the cookie out of allowed, and but takes others out.
	bearerOnly bool
	but        string
	// body is a value, or a func(*scene) any. The function also prepares the scene.
	body any
	// lists says that the answer shows shop's things, to all who are allowed but the outsider.
	lists bool
}

var roleRows = []roleRow{
	{line: "GET /healthz", allowed: strangers + " " + everyToken},
	{line: "GET /metrics", allowed: "*=read root"},
	{line: "GET /openapi.json", allowed: everyToken},
	{line: "GET /whoami", allowed: everyToken},
	{line: "POST /session", allowed: everyToken, but: "job neighbour"},
	{line: "DELETE /session", allowed: everyToken},
	{line: "GET /tokens", allowed: admins + " outsider", lists: true, body: having("{token}")},
	{line: "POST /tokens", allowed: admins, bearerOnly: true, body: shopReader},
	{line: "DELETE /tokens/{token}", allowed: admins},
	{line: "GET /audit", allowed: admins + " outsider", lists: true},
	{line: "GET /audit?project=shop", allowed: admins, lists: true},

	{line: "GET /store/stacks", allowed: everyToken, bearerOnly: true, lists: true},
	{line: "GET /store/stacks?project=shop", allowed: readers, bearerOnly: true, lists: true},
	{line: "POST /store/stacks", allowed: writers, but: "job", bearerOnly: true, body: func(c *scene) any {
		return store.Stack{ID: c.uniqueName(), Project: "shop", Name: c.uniqueName()}
	}},
	// A scrub frees room in the whole database, and shows or changes nothing of any project.
	{line: "POST /store/scrub", allowed: writers + " outsider", but: "job", bearerOnly: true},
	{line: "GET /store/stacks/{stack}/journal", allowed: readers, bearerOnly: true, lists: true},
	{line: "GET /store/stacks/{stack}/history", allowed: readers, bearerOnly: true, lists: true},
	{line: "GET /store/stacks/{stack}/updates", allowed: readers, bearerOnly: true},
	{line: "GET /store/stacks/{stack}/holder", allowed: readers, bearerOnly: true},
	{line: "GET /store/stacks/{stack}/inbox", allowed: readers, bearerOnly: true},
	{line: "POST /store/stacks/{stack}/inbox", allowed: writers, bearerOnly: true, body: api.Letter{Data: []byte("late")}},
	{line: "POST /store/stacks/{stack}/cancellation", allowed: writers, bearerOnly: true, body: func(c *scene) any {
		c.fill("{ticket}")
		return api.Cancellation{Force: true}
	}},
	{line: "PUT /store/stacks/{stack}/leases/{ticket}", allowed: writers, bearerOnly: true, body: func(c *scene) any {
		c.known["ticket"] = "8"
		return hourLease
	}},
	{line: "PUT /store/stacks/{stack}/leases/{ticket}/commits/{number}", allowed: writers, bearerOnly: true, body: func(c *scene) any { return c.tagging() }},
	{line: "POST /store/stacks/{stack}/leases/{ticket}/renewal", allowed: writers, bearerOnly: true, body: api.Renewal{TermMicros: 1e6}},
	{line: "POST /store/stacks/{stack}/leases/{ticket}/removal", allowed: writers, but: "job", bearerOnly: true},
	{line: "DELETE /store/stacks/{stack}/leases/{ticket}", allowed: writers, bearerOnly: true},

	{line: "GET /stacks", allowed: everyToken, lists: true},
	{line: "GET /stacks?project=shop", allowed: readers, lists: true},
	{line: "GET /stacks/{stack}", allowed: readers, lists: true},
	{line: "GET /stacks/{stack}/state", allowed: readers, lists: true},
	{line: "GET /stacks/{stack}/resources/{key}", allowed: readers, lists: true},
	{line: "GET /stacks/{stack}/updates", allowed: readers},
	{line: "GET /stacks/{stack}/updates/{number}", allowed: readers, lists: true},
	{line: "GET /search?q=random", allowed: everyToken, lists: true},
	{line: "GET /stacks/{stack}/runs", allowed: readers, lists: true, body: having("{run}")},
	{line: "GET /stacks/{stack}/runs/{run}", allowed: readers, lists: true},
	{line: "PUT /stacks/{stack}/runs/{run}", allowed: writers, bearerOnly: true, body: func(c *scene) any {
		c.known["run"] = c.uniqueName()
		return endedPreview()
	}},

	{line: "GET /notices?after=0&wait=1", allowed: everyToken, lists: true},
	{line: "GET /notices?after=0&project=shop", allowed: readers, lists: true},
	{line: "GET /notices?after=0&stack={stack}", allowed: everyToken},
	{line: "GET /webhooks", allowed: admins + " outsider", lists: true, body: having("{webhook}")},
	{line: "GET /webhooks?project=shop", allowed: admins, lists: true},
	{line: "POST /webhooks", allowed: admins, bearerOnly: true, body: api.NewWebhook{URL: "https://hooks.example/", Project: "shop", Stack: "never-made"}},
	{line: "POST /webhooks", allowed: "root", bearerOnly: true, body: api.NewWebhook{URL: "https://hooks.example/", Project: "*", Stack: "never-made"}},
	{line: "DELETE /webhooks/{webhook}", allowed: admins},
	{line: "POST /webhooks/{webhook}/ping", allowed: admins},
	{line: "GET /webhooks/{webhook}/deliveries", allowed: admins},
	{line: "POST /webhooks/{webhook}/deliveries/{delivery}/redelivery", allowed: admins},

	{line: "GET /stacks/{stack}/source", allowed: readers, lists: true},
	{line: "PUT /stacks/{stack}/source", allowed: approvers, but: "write+run", body: sourceFor("another")},
	{line: "PUT /stacks/{stack}/source", allowed: "root", body: api.Source{Repository: "https://git.example/a", Reads: []string{"other"}}},
	{line: "DELETE /stacks/{stack}/source", allowed: approvers, but: "write+run"},
	{line: "POST /stacks/{stack}/jobs", allowed: runners, body: api.NewJob{Kind: api.JobPreview}},
	{line: "POST /stacks/{stack}/jobs", allowed: runners, body: api.NewJob{Kind: api.JobDrift}},
	{line: "POST /stacks/{stack}/jobs", allowed: approvers, body: api.NewJob{Kind: api.JobUpdate}},
	{line: "GET /jobs", allowed: everyToken, lists: true, body: having("{job}")},
	{line: "GET /jobs?stack={stack}", allowed: everyToken, lists: true, body: having("{job}")},
	{line: "GET /jobs?project=shop", allowed: readers, lists: true},
	{line: "GET /jobs/{job}", allowed: readers, lists: true},
	{line: "POST /jobs/{job}/approval", allowed: approvers, body: func(c *scene) any { return c.planned() }},
	{line: "POST /jobs/{job}/cancellation", allowed: runners},
	{line: "POST /jobs/{job}/cancellation", allowed: approvers, body: func(c *scene) any {
		c.planned()
		return nil
	}},
}

func having(thing string) func(*scene) any {
	return func(c *scene) any {
		c.fill(thing)
		return nil
	}
}

func (r roleRow) route() string {
	method, path, _ := strings.Cut(r.line, " ")
	if path == "/healthz" || path == "/metrics" {
		return r.line
	}
	return method + " " + api.Prefix + path
}

func (r roleRow) allows(who string) bool {
	return slices.Contains(strings.Fields(r.allowed), who) && !slices.Contains(strings.Fields(r.but), who) && (who != "cookie" || !r.bearerOnly)
}

func (r roleRow) refusal(who string) int {
	switch {
	case slices.Contains(strings.Fields(strangers), who) || (who == "cookie" && r.bearerOnly):
		return 401
	case strings.Contains(r.line, "{token}") || (who == "outsider" && strings.Contains(r.line, "/{")):
		return 404
	}
	return 403
}

func (r roleRow) prepare(c *scene) (line string, body any) {
	if body = r.body; body != nil {
		if prepare, ok := body.(func(*scene) any); ok {
			body = prepare(c)
		}
	}
	return c.fill(r.route()), body
}

func TestEveryRouteWithEveryCaller(t *testing.T) {
	if testing.Short() {
		t.Skip("deploys a hundred stacks")
	}
	t.Parallel()
	s := newStage(t)
	tokens := map[string]string{
		"none": "", "unknown": api.TokenPrefix + "unknown", "expired": s.issue(api.Token{}, -time.Second), "revoked": s.Token("*=admin+run"),
		"outsider": s.Token("other=admin+run"), "*=read": s.Token("*=read"), "root": s.Admin, "cookie": s.Token("shop=admin+run"),
		"job": "", "neighbour": s.issue(api.Token{Job: "another", Stack: "another"}, time.Hour),
	}
	for _, role := range []string{"read", "write", "admin", "read+run", "write+run", "admin+run"} {
		tokens[role] = s.Token("shop=" + role)
	}
	var revoked api.Token
	s.check(s.Call(tokens["revoked"], "GET", "/whoami", nil, &revoked))
	s.check(s.Call(s.Admin, "DELETE", "/tokens/"+revoked.ID, nil, nil))
	s.check(s.Call(tokens["outsider"], "POST", "/store/stacks", store.Stack{ID: "theirs", Project: "other", Name: "dev"}, nil))
	cookie := signIn(t, s.Service, tokens["cookie"])

	call := func(c *scene, who, line string, body any) reply {
		token, number := tokens[who], s.counter.Add(1)
		if who == "job" {
			token = c.jobToken
		}
		// Each request has an address of its own, or the strangers would be throttled.
		headers := []string{consoleHeader, fmt.Sprintf("X-Forwarded-For: 192.0.%d.%d", number/256%256, number%256)}
		switch {
		case line == "POST /api/v1/session":
			body = api.SignIn{Token: token}
		case who == "cookie" && line == "DELETE /api/v1/session":
			headers = append(headers, signIn(t, s.Service, token))
		case who == "cookie":
			headers = append(headers, cookie)
		case token != "":
			headers = append(headers, bearer(token))
		}
		return send(t, s.Service, line, body, headers...)
	}

	reading := s.newScene()
	for _, row := range roleRows {
		sceneFor := func() *scene {
			if strings.HasPrefix(row.line, "GET") || !strings.Contains(row.line, "{") {
				return reading
			}
			return s.newScene()
		}
		c := sceneFor()
		line, body := row.prepare(c)
		before := c.standing()
		for who := range tokens {
			if row.allows(who) {
				continue
			}
			got := call(c, who, line, body)
			if got.status != row.refusal(who) || strings.Contains(got.body, shopMark) {
				t.Errorf("%s by %s gave %d %s, want %d", row.line, who, got.status, got.body, row.refusal(who))
			}
			if got.status == 404 {
				if absent := call(c, who, placeholder.ReplaceAllString(row.route(), "999999"), body); absent.body != got.body {
					t.Errorf("%s tells %s what exists (%s) from what does not (%s)", row.line, who, got.body, absent.body)
				}
			}
		}
		if after := c.standing(); after != before {
			t.Errorf("%s was refused, and changed\n%s\nto\n%s", row.line, before, after)
		}
		for _, who := range slices.Sorted(maps.Keys(tokens)) {
			if !row.allows(who) {
				continue
			}
			c := sceneFor()
			line, body := row.prepare(c)
			got := call(c, who, line, body)
			if shows := strings.Contains(got.body, shopMark); got.status >= 300 || (who == "outsider" && shows) || (who != "outsider" && row.lists && !shows) {
				t.Errorf("%s by %s gave %d %.500s", row.line, who, got.status, got.body)
			}
		}
	}

	var description struct {
		Paths map[string]map[string]json.RawMessage
	}
	s.check(s.Call(s.Admin, "GET", "/openapi.json", nil, &description))
	for path, methods := range description.Paths {
		for method := range methods {
			route := strings.ToUpper(method) + " " + path
			if !slices.ContainsFunc(roleRows, func(row roleRow) bool { return strings.Split(row.route(), "?")[0] == route }) {
				t.Errorf("%s has no row in this test", route)
			}
		}
	}
}
