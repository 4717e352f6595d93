package server_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/server"
	"github.com/corbel-iac/corbel/internal/server/servertest"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/store"
)

func TestCookiesAreSafeFromOtherSites(t *testing.T) {
	t.Parallel()
	service := servertest.Start(t, server.Options{BehindProxy: true})
	set := send(t, service, "POST /api/v1/session", api.SignIn{Token: service.Admin}, consoleHeader).header.Get("Set-Cookie")
	if !strings.Contains(set, "; HttpOnly; Secure; SameSite=Strict") || strings.Contains(set, service.Admin[10:]) {
		t.Errorf("the cookie is set as %q", set)
	}
	cookie := signIn(t, service, service.Admin)
	for _, c := range []struct {
		line    string
		headers []string
		want    int
	}{
		{"GET /api/v1/whoami", []string{cookie, consoleHeader, "Sec-Fetch-Site: same-origin"}, 200},
		{"GET /api/v1/whoami", []string{cookie}, 403},
		{"GET /api/v1/whoami", []string{cookie, api.ConsoleHeader + ": another key"}, 401},
		{"DELETE /api/v1/session", []string{cookie, "Origin: https://elsewhere.example"}, 403},
		{"DELETE /api/v1/session", []string{cookie, consoleHeader, "Sec-Fetch-Site: same-site"}, 403},
		{"DELETE /api/v1/session", []string{cookie, consoleHeader, "Sec-Fetch-Site: cross-site"}, 403},
		{"OPTIONS /api/v1/session", []string{"Origin: https://elsewhere.example", "Access-Control-Request-Headers: " + api.ConsoleHeader}, 401},
		{"DELETE /api/v1/session", []string{cookie, consoleHeader}, 204},
		{"GET /api/v1/whoami", []string{cookie, consoleHeader}, 401},
	} {
		if got := send(t, service, c.line, nil, c.headers...); got.status != c.want || got.header.Get("Access-Control-Allow-Origin") != "" {
			t.Errorf("%s with %q gave %+v, want %d", c.line, c.headers, got, c.want)
		}
	}
	if got := send(t, service, "POST /api/v1/session", api.SignIn{Token: service.Admin}); got.status != 403 {
		t.Errorf("a form on another site could sign a user in: %+v", got)
	}
}

func TestRevokingATokenEndsItsSessions(t *testing.T) {
	t.Parallel()
	service := servertest.Start(t, server.Options{})
	token := service.Token("shop=read")
	cookie := signIn(t, service, token)
	var own api.Token
	if err := errors.Join(service.Call(token, "GET", "/whoami", nil, &own), service.Call(token, "DELETE", "/tokens/"+own.ID, nil, nil)); err != nil {
		t.Fatal(err)
	}
	if got := send(t, service, "GET /api/v1/whoami", nil, cookie, consoleHeader); got.status != 401 || !strings.Contains(got.body, "revoked") {
		t.Errorf("the session went on: %+v", got)
	}
}

func TestATokenPassesOnNoRightThatItLacks(t *testing.T) {
	t.Parallel()
	service := servertest.Start(t, server.Options{})
	maker := bearer(service.Token("shop=admin", "net=write+run"))
	for text, want := range map[string]int{"shop=admin": 200, "shop=read": 200, "shop=read+run": 403, "net=read": 403, "*=read": 403, "bank=read": 403} {
		grant, _ := api.ParseGrant(text)
		if got := send(t, service, "POST /api/v1/tokens", api.NewToken{Name: "new", Grants: api.Grants{grant}}, maker); got.status != want {
			t.Errorf("making %s gave %+v, want %d", text, got, want)
		}
	}
}

func TestAStackIsRenamedOnlyIntoAProjectThatTheTokenWrites(t *testing.T) {
	t.Parallel()
	service := servertest.Start(t, server.Options{})
	token, lease := bearer(service.Token("shop=write", "net=write", "bank=read")), "/api/v1/store/stacks/one/leases/7"
	send(t, service, "POST /api/v1/store/stacks", store.Stack{ID: "one", Project: "shop", Name: "dev"}, token)
	send(t, service, "PUT "+lease, api.NewLease{TermMicros: 60e6}, token)
	for i, c := range []struct {
		project string
		want    int
	}{{"bank", 403}, {"*", 400}, {"net", 204}} {
		body := framesOf(t, store.Batch{Stack: &store.Stack{Project: c.project, Name: "dev"}})
		if got := send(t, service, fmt.Sprintf("PUT %s/commits/%d", lease, i+1), body, token); got.status != c.want {
			t.Errorf("renaming it into %s gave %+v, want %d", c.project, got, c.want)
		}
	}
	for project, want := range map[string]string{"shop": "renamed to net/dev", "net": "renamed from shop/dev"} {
		if got := send(t, service, "GET /api/v1/audit?project="+project, nil, bearer(service.Admin)); !strings.Contains(got.body, want) {
			t.Errorf("the audit log of %s lacks %q: %s", project, want, got.body)
		}
	}
}

func framesOf(t *testing.T, batch store.Batch) []byte {
	t.Helper()
	var body bytes.Buffer
	if err := api.WriteBatch(&body, batch); err != nil {
		t.Fatal(err)
	}
	return body.Bytes()
}

func TestBadRequestsAreRefusedByName(t *testing.T) {
	t.Parallel()
	service := servertest.Start(t, server.Options{})
	admin, lease := bearer(service.Admin), "/api/v1/store/stacks/one/leases/7"
	send(t, service, "POST /api/v1/store/stacks", store.Stack{ID: "one", Project: "shop", Name: "dev"}, admin)
	send(t, service, "PUT "+lease, api.NewLease{TermMicros: 60e6}, admin)
	whole := framesOf(t, store.Batch{Entries: [][]byte{[]byte("entry")}})
	for _, c := range []struct {
		line, body, want string
	}{
		{"POST /api/v1/tokens", `{"name":`, "not the JSON"},
		{"POST /api/v1/tokens", `{"name": 1}`, "name cannot be a JSON number"},
		{"POST /api/v1/tokens", `{} {}`, "goes on after"},
		{"POST /api/v1/tokens", strings.Repeat("[", 100_000), "not the JSON"},
		{"POST /api/v1/tokens", `{"name": "a\u001b[2J", "grants": [{"project": "shop", "role": "read"}]}`, "control characters"},
		{"POST /api/v1/tokens", `{"name": "a", "grants": [{"project": "shop", "role": "owner"}]}`, "is no grant"},
		{"POST /api/v1/tokens", `{"name": "a", "grants": [{"project": "shop", "role": "read"}], "seconds": 9000000000000}`, "at most 730 days"},
		{"POST /api/v1/store/stacks", `{"id": "two", "project": "shop", "name": "new", "later": 1}`, "upgrade the service"},
		{"POST /api/v1/store/stacks", `{"id": "../x", "project": "shop", "name": "new"}`, "a stack's ID"},
		{"GET /api/v1/audit?limit=-1", "", "limit must be a number"},
		{"GET /api/v1/audit?projcet=shop", "", "projcet"},
		{"GET /api/v1/audit?project=%zz", "", "query"},
		{"GET /api/v1/audit?project=%00", "", "control characters"},
		{"GET /api/v1/store/stacks/%00/journal", "", "control characters"},
		{"GET /api/v1/whoami", "{}", "takes no body"},
		{"PUT /api/v1/store/stacks/one/leases/0", "{}", "ticket above 0"},
		{"PUT " + lease + "/commits/0", string(whole), "numbered from 1"},
		{"PUT " + lease + "/commits/1", string(whole[:len(whole)-1]), "unexpected EOF"},
		{"PUT " + lease + "/commits/1", "z" + string(whole[1:]), "no header"},
	} {
		if got := send(t, service, c.line, []byte(c.body), admin); got.code() != api.BadRequest || !strings.Contains(got.body, c.want) {
			t.Errorf("%s with %.60q gave %d %s, want %q", c.line, c.body, got.status, got.body, c.want)
		}
	}
	if got := send(t, service, "GET /api/v1/store/stacks/one/journal", nil, admin); strings.Contains(got.body, "entry") {
		t.Error("part of a broken commit was kept")
	}
}

func TestLargeBodiesAreRefusedUnread(t *testing.T) {
	t.Parallel()
	service := servertest.Start(t, server.Options{})
	send(t, service, "POST /api/v1/store/stacks", store.Stack{ID: "one", Project: "shop", Name: "dev"}, bearer(service.Admin))
	for line, rest := range map[string]string{
		"POST /api/v1/session":                            "Content-Length: 300000\r\n\r\n",
		"POST /api/v1/tokens":                             fmt.Sprintf("Content-Length: %d\r\n\r\n", api.MaxBody+1),
		"PUT /api/v1/store/stacks/one/leases/7/commits/1": fmt.Sprintf("Content-Length: %d\r\n\r\n", api.MaxCommit+1),
		"POST /api/v1/store/stacks":                       fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s", 1<<30, strings.Repeat(" ", api.MaxBody+5000)),
	} {
		connection, err := net.Dial("tcp", strings.TrimPrefix(service.URL, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(connection, "%s HTTP/1.1\r\nHost: corbel\r\n%s\r\n%s", line, bearer(service.Admin), rest)
		if response, err := http.ReadResponse(bufio.NewReader(connection), nil); err != nil || response.StatusCode != 413 {
			t.Errorf("%s gave %+v, %v", line, response, err)
		}
		_ = connection.Close()
	}
}

func TestRatesAreLimitedForEachCaller(t *testing.T) {
	t.Parallel()
	service := servertest.Start(t, server.Options{Rate: 1})
	busy, calm := service.Token("shop=read"), service.Token("shop=read")
	for _, token := range []string{busy, "corbel_unknown"} {
		var got reply
		for tries := 0; got.status != 429; tries++ {
			if got = send(t, service, "GET /api/v1/whoami", nil, bearer(token)); tries == 5000 {
				t.Fatal("nothing was refused")
			}
		}
		if got.code() != api.RateLimited || got.header.Get("Retry-After") == "" {
			t.Errorf("the refusal is %+v", got)
		}
	}
	if got := send(t, service, "GET /api/v1/whoami", nil, bearer(calm)); got.status != 200 {
		t.Errorf("another token from the same address got %+v", got)
	}
}

func TestHealthAndMetrics(t *testing.T) {
	t.Parallel()
	service := servertest.Start(t, server.Options{})
	send(t, service, "POST /api/v1/store/stacks", store.Stack{ID: "one", Project: "shop", Name: "dev"}, bearer(service.Admin))
	if got := send(t, service, "GET /healthz", nil); got.status != 200 {
		t.Errorf("the health check gave %+v", got)
	}
	text := send(t, service, "GET /metrics", nil, bearer(service.Admin)).body
	for _, want := range []string{
		"corbel_stacks 1", "corbel_database_up 1", `corbel_http_requests_total{route="stack.create",status="204"} 1`,
		`corbel_http_request_duration_seconds_bucket{route="health",le="+Inf"} 1`,
	} {
		if !strings.Contains(text, "\n"+want+"\n") {
			t.Errorf("the metrics lack %s:\n%s", want, text)
		}
	}
	wellFormed := regexp.MustCompile(`^(# (HELP|TYPE) \w+ .+|\w+(\{(\w+="[^"]*",?)+\})? [-+.e\d]+)\n$`)
	for line := range strings.Lines(text) {
		if !wellFormed.MatchString(line) {
			t.Errorf("Prometheus would not read %q", line)
		}
	}
}

func TestANewerDatabaseIsRefused(t *testing.T) {
	t.Parallel()
	service := servertest.Start(t, server.Options{})
	service.Stop()
	db, err := database.Open(t.Context(), service.Store, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	parts, err := database.All(t.Context(), db, database.Column[string], "SELECT part FROM service.formats")
	if err != nil || len(parts) == 0 {
		t.Fatalf("the parts are %q, %v", parts, err)
	}
	for _, part := range parts {
		_, raising := db.Exec(t.Context(), "UPDATE service.formats SET version = version + 1 WHERE part = $1", part)
		_, opening := server.Open(t.Context(), server.Options{Store: service.Store})
		_, lowering := db.Exec(t.Context(), "UPDATE service.formats SET version = version - 1 WHERE part = $1", part)
		if !errors.As(opening, new(diag.NewerFormat)) || raising != nil || lowering != nil {
			t.Errorf("with newer tables for %s: %v, %v, %v", part, opening, raising, lowering)
		}
	}
}
