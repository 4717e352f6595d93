//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/providers/terraform/faketf"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/client"
	"github.com/corbel-iac/corbel/internal/testenv"
)

const (
	consoleCanary = "canary-7c1e-never-shown"
	// consoleMarkup would make an element, and fetch from another origin.
	consoleMarkup = "<img id=injected src=//127.0.0.1:1/x>"
	consoleCrowd  = 10_000
)

const consoleProgram = `
config: {password: {type: string, secret: true}}
resources:
  db: {type: fake:Thing, properties: {name: db, size: 1, input: "${password}"}}
  web: {type: fake:Thing, properties: {name: web, input: first, tags: {db: "${db.id}"}}}
  odd: {type: fake:Thing, name: "` + consoleMarkup + `", properties: {name: odd, input: "${web.output}"}}
  # more
outputs: {banner: "` + consoleMarkup + `", password: "${password}", copy: "${db.output}"}`

// consoleFixture is a service with a worker. Its stack site/dev has three updates, of which the
// last failed, then drift, and a plan that awaits approval. Its stack crowd/dev is large.
type consoleFixture struct {
	site
	service *testenv.Service
	client  *client.Client
	reader  string
	// stacks has the ID of each project's stack.
	stacks map[string]string
	plan   api.Job
}

func newConsoleFixture(t *testing.T) *consoleFixture {
	s := newSite(t, consoleProgram, "PULUMI_CONFIG_PASSPHRASE=open")
	s.write("../worker.yaml", fmt.Sprintf(`{version: 1, workDir: %q, stacks: {site/dev: {repositories: [%q], env: {PULUMI_CONFIG_PASSPHRASE: open,
  FAKETF_DIR: %q, CORBEL_PLUGIN_PATH: %q, CORBEL_TERRAFORM_REGISTRY: "http://127.0.0.1:1", CORBEL_PULUMI_DOWNLOADS: "http://127.0.0.1:1"}}}}`,
		filepath.Join(s.temp, "w"), s.dir, s.world, faketf.Build(t)))
	f := &consoleFixture{site: s, service: serviceOn(t, "--worker", filepath.Join(s.dir, "../worker.yaml")), stacks: map[string]string{}}
	f.user = f.with(f.service.Env()...)
	var err error
	f.client, err = client.New(strings.Replace(f.service.URL, "//", "//"+f.service.Admin+"@", 1), nil)
	f.must(err)
	t.Cleanup(f.client.Close)
	f.reader = strings.TrimSpace(f.run("token", "create", "reader", "--grant", "*=read").stdout)

	f.run("stack", "init", "dev", "--secrets-provider", "passphrase")
	f.run("config", "set", "password", consoleCanary, "--secret")
	f.up("--skip-preview")
	f.change("input: first", "input: second")
	f.up("--skip-preview", "--message", "Say "+consoleMarkup)
	const failing = `loud: {type: fake:Thing, properties: {name: loud, fail: create, input: "` + consoleMarkup + `"}}
  leaky: {type: fake:Thing, properties: {name: leaky, fail: create, input: "${password}"}}`
	f.change("# more", failing)
	f.tryUp("--skip-preview", "--continue-on-error").exits(1)
	f.change(failing, "# more")
	f.edit(f.fromProject(f.thingFile("web")), "second", "by-hand")
	f.try("drift").exits(7)
	f.importCrowd()

	var stacks []api.Stack
	f.call("GET", "/stacks", nil, &stacks)
	for _, stack := range stacks {
		f.stacks[stack.Project] = stack.ID
	}
	f.change("size: 1,", "size: 2, zone: west,")
	for _, args := range [][]string{{"init", "-q"}, {"add", "."}, {"-c", "user.name=a", "-c", "user.email=a@example.test", "commit", "-qm", "all"}} {
		git := exec.Command("git", args...)
		git.Dir, git.Env = f.dir, f.env
		f.must(git.Run())
	}
	f.call("PUT", "/stacks/"+f.stacks["site"]+"/source", api.Source{Repository: f.dir}, new(api.Source))
	f.call("POST", "/stacks/"+f.stacks["site"]+"/jobs", api.NewJob{Kind: api.JobPreview}, &f.plan)
	for deadline := time.Now().Add(patience); f.plan.Status != api.JobAwaitsApproval; time.Sleep(20 * time.Millisecond) {
		if f.call("GET", "/jobs/"+f.plan.ID, nil, &f.plan); time.Now().After(deadline) || !slices.Contains([]string{api.JobQueued, api.JobRunning, api.JobAwaitsApproval}, f.plan.Status) {
			t.Fatalf("the preview made no plan: %+v", f.plan)
		}
	}
	return f
}

func (f *consoleFixture) fromProject(path string) string {
	relative, err := filepath.Rel(f.dir, path)
	f.must(err)
	return relative
}

func (f *consoleFixture) call(method, path string, body, answer any) {
	f.t.Helper()
	f.must(f.client.Call(f.t.Context(), client.Request{Method: method, Path: path, Body: body}, answer))
}

// importCrowd makes a stack whose resources each need one with half their number.
func (f *consoleFixture) importCrowd() {
	const prefix, kind = "urn:pulumi:dev::crowd::", "crowd:index:Node"
	name := func(n int) string { return fmt.Sprintf("%s%s::node-%d", prefix, kind, n) }
	root := prefix + "pulumi:pulumi:Stack::crowd-dev"
	records := []map[string]any{{"urn": root, "type": "pulumi:pulumi:Stack"}, {"urn": name(1), "type": kind, "parent": root}}
	for n := 2; n <= consoleCrowd; n++ {
		records = append(records, map[string]any{"urn": name(n), "type": kind, "parent": root, "dependencies": []string{name(n / 2)}})
	}
	document, err := json.Marshal(map[string]any{"version": 3, "deployment": map[string]any{"resources": records}})
	f.must(err)
	u := newUser(f.t, f.service.Env()...).with("PULUMI_CONFIG_PASSPHRASE=open")
	u.write("Pulumi.yaml", "{name: crowd, runtime: yaml}")
	u.write("state.json", string(document))
	u.run("stack", "init", "dev", "--secrets-provider", "passphrase")
	u.run("stack", "import", "--file", "state.json")
}
