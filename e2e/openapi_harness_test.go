//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
)

// apiUser has the package `api`, from a specification in testdata, and a server for it.
type apiUser struct {
	*user
	server   *apiServer
	listener *httptest.Server
}

func newAPIUser(t *testing.T, specification, resources string) apiUser {
	t.Helper()
	if testing.Short() {
		t.Skip("runs corbel many times")
	}
	t.Parallel()
	server := &apiServer{
		manner:  map[string]func(*apiServer, *apiCall){"rest": plainREST, "azure": likeAzure, "google": likeGoogle}[specification],
		objects: map[string]jsonObject{}, operations: map[string]func() jsonObject{},
	}
	u := apiUser{newUser(t), server, httptest.NewServer(server)}
	t.Cleanup(u.listener.Close)
	text, err := os.ReadFile("testdata/openapi/" + specification + ".yaml")
	if err != nil {
		t.Fatal(err)
	}
	u.write("api.yaml", string(text))
	u.declare(resources)
	u.run("stack", "init", "dev")
	u.run("config", "set", "api:baseUrl", u.listener.URL)
	u.run("config", "set", "api:token", "the-first-token", "--secret")
	if specification == "azure" {
		u.run("config", "set", "api:subscriptionId", "s")
	}
	return u
}

func (u apiUser) declare(resources string) {
	u.write("Pulumi.yaml", "name: app\nruntime: yaml\npackages: {api: \"openapi:./api.yaml\"}\nresources:"+resources+"\n")
}

func (u apiUser) change(from, to string) { u.t.Helper(); u.edit("Pulumi.yaml", from, to) }

// behind acts on the server without Corbel.
func (u apiUser) behind(act func(*apiServer)) {
	u.server.mu.Lock()
	defer u.server.mu.Unlock()
	act(u.server)
}

// sent checks the changing requests since it was last called.
func (u apiUser) sent(want ...string) {
	u.t.Helper()
	var got []string
	u.behind(func(s *apiServer) { got, s.changes = s.changes, nil })
	if !slices.Equal(got, want) {
		u.t.Errorf("the server got %q, want %q", got, want)
	}
}

func (u apiUser) up(requests ...string) outcome {
	u.t.Helper()
	said := u.run("up", "--yes")
	u.sent(requests...)
	return said
}

// holds checks that an object's JSON has each part, and none of those that start with "!".
func (u apiUser) holds(at string, parts ...string) {
	u.t.Helper()
	var text []byte
	u.behind(func(s *apiServer) { text, _ = json.Marshal(s.objects[at]) })
	for _, part := range parts {
		if part, lacks := strings.CutPrefix(part, "!"); strings.Contains(string(text), part) == lacks {
			u.t.Errorf("%s is %s; that it has %s should be %v", at, text, part, !lacks)
		}
	}
}

func (u apiUser) isSettled() {
	u.t.Helper()
	u.run("preview", "--expect-no-changes")
	u.run("drift")
	u.run("up", "--yes", "--refresh", "--expect-no-changes")
	u.sent()
}

func (u apiUser) destroysAll() {
	u.t.Helper()
	u.run("destroy", "--yes")
	var left string
	u.behind(func(s *apiServer) { left, s.changes = fmt.Sprint(s.objects), nil })
	if left != "map[]" {
		u.t.Errorf("the server still has %s", left)
	}
}

// killedWhilePolling runs a command until it has asked after an operation, which ends only once it is dead.
func (u apiUser) killedWhilePolling(args ...string) {
	u.t.Helper()
	u.behind(func(s *apiServer) { s.stalled, s.polls = true, 0 })
	site{user: u.user}.start(args...).until("a poll", func() (polled bool) {
		u.behind(func(s *apiServer) { polled = s.polls > 0 })
		return polled
	}).kill()
	u.behind(func(s *apiServer) { s.stalled = false })
}
