package server_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/server"
	"github.com/corbel-iac/corbel/internal/server/servertest"
	"github.com/corbel-iac/corbel/internal/service/access"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/assignment"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/service/jobs"
	"github.com/corbel-iac/corbel/internal/store"
)

// shopMark is in the name of all that the project shop has, so that any leak of it shows.
const shopMark = "private"

// stage is a service with the project shop, a worker that plans, and a target for webhooks.
type stage struct {
	*servertest.Service
	t       *testing.T
	db      *database.DB
	shop    *corbel.Workspace
	target  string
	counter atomic.Int64
}

func newStage(t *testing.T) *stage {
	s := &stage{Service: servertest.Start(t, server.Options{BehindProxy: true}), t: t}
	dir := t.TempDir()
	program := "name: shop\nruntime: yaml\nresources: {" + shopMark + ": {type: random:RandomPet}}"
	s.check(os.WriteFile(filepath.Join(dir, "Pulumi.yaml"), []byte(program), 0o644))
	var err error
	s.shop, err = corbel.Open(corbel.Options{Dir: dir, Home: t.TempDir(), Backend: s.Backend(s.Admin), SecretsProvider: "keyfile"})
	s.check(err)
	s.db, err = database.Open(t.Context(), s.Store, nil)
	s.check(err)
	target := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	s.target = target.URL
	worked := make(chan error, 1)
	go func() {
		worked <- s.Queue().Work(t.Context(), jobs.WorkOptions{Name: "planner", Pool: "planning", Run: s.plan})
	}()
	t.Cleanup(func() {
		target.Close()
		for _, err := range []error{<-worked, s.shop.Close(), s.db.Close()} {
			s.check(err)
		}
	})
	return s
}

func (s *stage) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *stage) plan(ctx context.Context, given assignment.Assignment) assignment.Result {
	err := given.Fetched(ctx, strings.Repeat("a", 40))
	if err == nil {
		err = s.Call(given.Token, "PUT", "/stacks/"+given.Job.StackID+"/runs/"+given.Job.ID, endedPreview(), nil)
	}
	if err != nil {
		return assignment.Result{Status: api.JobErrored, Problem: err.Error()}
	}
	return assignment.Result{Status: api.JobAwaitsApproval, Plan: []byte("plan")}
}

func endedPreview() api.RunReport {
	return api.RunReport{Run: api.Run{Kind: api.RunPreview, Started: time.Now(), Ended: time.Now(), Outcome: api.OutcomeSucceeded}}
}

func (s *stage) uniqueName() string { return fmt.Sprint(shopMark, s.counter.Add(1)) }

// issue makes the tokens that no route makes.
func (s *stage) issue(model api.Token, life time.Duration) string {
	model.Name, model.Grants = "issued", api.Grants{{Project: "shop", Role: api.Write}}
	issued, err := access.Issue(s.t.Context(), s.db, model, life)
	s.check(err)
	return issued.Secret
}

// scene is a deployed stack of shop with a source. What else a path names is made when first asked for.
type scene struct {
	*stage
	stackName string
	jobToken  string
	known     map[string]string
	job       api.Job
}

func (s *stage) newScene() *scene {
	name := s.uniqueName()
	stack, err := s.shop.EnsureStack(s.t.Context(), name)
	s.check(err)
	_, err = stack.Up(s.t.Context(), corbel.RunOptions{})
	s.check(err)
	c := &scene{stage: s, stackName: name, known: map[string]string{"stack": stack.ID(), "number": "1"}}
	c.jobToken = s.issue(api.Token{Job: "own", Stack: stack.ID()}, time.Hour)
	c.do("PUT /stacks/{stack}/source", sourceFor("idle"), nil)
	return c
}

func sourceFor(pool string) api.Source {
	return api.Source{Repository: "https://git.example/" + shopMark, Pool: pool}
}

var placeholder = regexp.MustCompile(`\{(\w+)\}`)

func (c *scene) fill(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		name := strings.Trim(match, "{}")
		if c.known[name] == "" {
			c.known[name] = c.provide(name)
		}
		return c.known[name]
	})
}

// do calls a route as the admin of everything.
func (c *scene) do(line string, request, answer any) {
	c.t.Helper()
	method, path, _ := strings.Cut(c.fill(line), " ")
	c.check(c.Call(c.Admin, method, path, request, answer))
}

func (c *scene) provide(name string) string {
	var made struct{ ID any }
	switch name {
	case "key":
		var state api.State
		c.do("GET /stacks/{stack}/state", nil, &state)
		return fmt.Sprint(state.Resources[len(state.Resources)-1].Key)
	case "run":
		c.do("PUT /stacks/{stack}/runs/"+c.stackName, endedPreview(), nil)
		return c.stackName
	case "ticket":
		c.do("PUT /store/stacks/{stack}/leases/7", hourLease, nil)
		return "7"
	case "token":
		c.do("POST /tokens", shopReader, &made)
	case "job":
		c.do("POST /stacks/{stack}/jobs", api.NewJob{Kind: api.JobPreview}, &made)
	case "webhook":
		c.do("POST /webhooks", api.NewWebhook{URL: c.target, Project: "shop", Stack: c.stackName, Types: []string{api.UpdateStarted, api.DriftFound}}, &made)
	case "delivery":
		c.do("POST /webhooks/{webhook}/ping", nil, &made)
	default:
		c.t.Fatalf("a scene has no {%s}", name)
	}
	return fmt.Sprint(made.ID)
}

var (
	hourLease  = api.NewLease{Holder: api.Holder{Command: shopMark}, TermMicros: time.Hour.Microseconds()}
	shopReader = api.NewToken{Name: shopMark, Grants: api.Grants{{Project: "shop", Role: api.Read}}}
)

// planned makes {job} one that awaits approval.
func (c *scene) planned() api.Approval {
	if c.job.ID == "" {
		c.do("PUT /stacks/{stack}/source", sourceFor("planning"), nil)
	}
	for c.job.Ended.IsZero() {
		time.Sleep(5 * time.Millisecond)
		c.do("GET /jobs/{job}", nil, &c.job)
	}
	return api.Approval{Plan: c.job.Plan, Commit: c.job.Commit}
}

// tagging is a commit that changes the stack's description.
func (c *scene) tagging() []byte {
	stack, err := c.db.Store.ByID(c.t.Context(), c.known["stack"])
	c.check(err)
	stack.Tags = map[string]string{"team": "web"}
	batch := store.Batch{Stack: &stack}
	c.check(c.db.Store.Read(c.t.Context(), stack.ID, func(seq store.Seq, _ []byte, _ bool) error {
		batch.After = seq
		return nil
	}))
	var body bytes.Buffer
	c.check(api.WriteBatch(&body, batch))
	return body.Bytes()
}

// standing is all that a refused request must leave as it was.
func (c *scene) standing() string {
	paths := []string{"/store/stacks", "/tokens", "/webhooks", "/jobs?stack={stack}", "/stacks/{stack}/source", "/stacks/{stack}/runs"}
	for _, part := range []string{"journal", "holder", "inbox"} {
		paths = append(paths, "/store/stacks/{stack}/"+part)
	}
	if c.known["webhook"] != "" {
		paths = append(paths, "/webhooks/{webhook}/deliveries")
	}
	var all strings.Builder
	for _, path := range paths {
		all.WriteString(send(c.t, c.Service, "GET "+api.Prefix+c.fill(path), nil, bearer(c.Admin)).body)
	}
	return all.String()
}
