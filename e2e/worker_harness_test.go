//go:build unix

package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/providers/terraform/faketf"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/client"
	"github.com/corbel-iac/corbel/internal/testenv"
)

const shortTerm = "3s"

// crew is a site whose folder is a git repository, and whose stack is deployed by workers.
type crew struct {
	site
	workDir string
	// entry is what the workers' config has for every stack, and env is part of it.
	entry, env map[string]any
	service    *testenv.Service
	// database is empty for a lone server.
	database, pool, stackID string
}

func newCrew(t *testing.T) *crew {
	if testing.Short() {
		t.Skip("starts a service and its workers")
	}
	key := filepath.Join(t.TempDir(), "key")
	c := &crew{site: newSite(t, "resources: {}", "CORBEL_KEY_FILE="+key)}
	var err error
	c.workDir, err = os.MkdirTemp("", "corbel-jobs-") // other users can reach it
	c.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(c.workDir) })
	c.env = map[string]any{
		"CORBEL_PLUGIN_PATH": faketf.Build(t), "FAKETF_DIR": c.world, "CORBEL_KEY_FILE": key, "CORBEL_LEASE_TERM": shortTerm,
		"CORBEL_TERRAFORM_REGISTRY": "http://127.0.0.1:1", "CORBEL_PULUMI_DOWNLOADS": "http://127.0.0.1:1", "PULUMI_IGNORE_AMBIENT_PLUGINS": "true",
	}
	c.entry = map[string]any{"repositories": []string{c.dir}, "env": c.env}
	c.git("init", "--quiet")
	return c
}

func (c *crew) configFile(more map[string]any) string {
	config := map[string]any{"version": 1, "workDir": c.workDir, "stacks": map[string]any{"*/*": c.entry}}
	maps.Copy(config, more)
	data, err := json.Marshal(config)
	c.must(err)
	path := filepath.Join(c.t.TempDir(), "worker.yaml")
	c.must(os.WriteFile(path, data, 0o600))
	return path
}

// onLoneServer starts `serve --worker` on SQLite.
func (c *crew) onLoneServer(env ...string) *crew {
	path, err := binary()
	c.must(err)
	env = slices.Concat(newUser(c.t).env, []string{"CORBEL_LEASE_TERM=" + shortTerm}, env)
	return c.on(testenv.StartService(c.t, path, env, "--worker", c.configFile(nil)), "", "default")
}

// on makes a stack that is named after its pool, and has the repository as its source.
func (c *crew) on(service *testenv.Service, database, pool string) *crew {
	c.service, c.database, c.pool, c.user = service, database, pool, c.with(service.Env()...)
	provider := "keyfile"
	if c.env["PULUMI_CONFIG_PASSPHRASE"] != nil {
		provider = "passphrase"
	}
	c.run("stack", "init", pool, "--secrets-provider", provider)
	c.stackID = c.setSource("site", api.Source{})
	return c
}

func (c *crew) setSource(project string, source api.Source) (stackID string) {
	var stacks []api.Stack
	c.call("GET", "/stacks", nil, &stacks)
	stackID = stacks[slices.IndexFunc(stacks, func(s api.Stack) bool { return s.Project == project && s.Name == c.pool })].ID
	source.Repository, source.Pool = c.dir, c.pool
	c.call("PUT", "/stacks/"+stackID+"/source", source, nil)
	return stackID
}

func (c *crew) startWorker(name string) *job {
	c.t.Helper()
	machine := newUser(c.t, "CORBEL_SERVICE_STORE="+c.database, "CORBEL_LEASE_TERM="+shortTerm)
	config := c.configFile(map[string]any{"service": c.service.URL})
	return c.startCommand(machine.command("worker", "--config", config, "--pool", c.pool, "--name", name)).prints("takes the jobs")
}

func (c *crew) git(args ...string) string {
	c.t.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=ada", "-c", "user.email=ada@example.com"}, args...)...)
	cmd.Dir, cmd.Env = c.dir, c.user.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("git %s: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// commit gives the commit of a program, in which GATE is a file that calls can wait for.
func (c *crew) commit(program string) string {
	c.t.Helper()
	return c.commitAs(siteHeader + strings.ReplaceAll(program, "GATE", filepath.Join(c.world, "gate")))
}

func (c *crew) commitAs(projectFile string) string {
	c.t.Helper()
	c.write(siteFile, projectFile)
	c.git("add", ".")
	c.git("commit", "--quiet", "--message", "a change")
	return c.git("rev-parse", "HEAD")
}

func (c *crew) openGate()  { c.must(os.WriteFile(filepath.Join(c.world, "gate"), nil, 0o600)) }
func (c *crew) closeGate() { c.must(os.Remove(filepath.Join(c.world, "gate"))) }

func (c *crew) call(method, path string, body, answer any) {
	c.t.Helper()
	service, err := client.New(strings.Replace(c.service.URL, "://", "://"+c.service.Admin+"@", 1), nil)
	c.must(err)
	defer service.Close()
	c.must(service.Call(c.t.Context(), client.Request{Method: method, Path: path, Body: body}, answer))
}

func (c *crew) queue(kind string) (queued api.Job) {
	c.t.Helper()
	c.call("POST", "/stacks/"+c.stackID+"/jobs", api.NewJob{Kind: kind}, &queued)
	return queued
}

func (c *crew) look(at api.Job) (now api.Job) {
	c.t.Helper()
	c.call("GET", "/jobs/"+at.ID, nil, &now)
	return now
}

func (c *crew) awaitEnd(of api.Job) (now api.Job) {
	c.t.Helper()
	c.eventually("the end of a job", func() bool {
		now = c.look(of)
		return now.Status != api.JobQueued && now.Status != api.JobRunning
	})
	return now
}

func (c *crew) ends(queued api.Job, status string) api.Job {
	c.t.Helper()
	ended := c.awaitEnd(queued)
	if ended.Status != status {
		c.t.Fatalf("a job ended as %s, want %s: %+v", ended.Status, status, ended)
	}
	return ended
}

func (c *crew) deploy() {
	c.t.Helper()
	c.ends(c.queue(api.JobUpdate), api.JobSucceeded)
}

func (c *crew) failsWith(text string) {
	c.t.Helper()
	if problem := c.ends(c.queue(api.JobUpdate), api.JobErrored).Problem; !strings.Contains(problem, text) {
		c.t.Errorf("a job's problem lacks %q:\n%s", text, problem)
	}
}

// begins waits until the provider has begun each call of a job.
func (c *crew) begins(queued api.Job, calls ...string) api.Job {
	c.t.Helper()
	c.eventually(strings.Join(calls, ", "), func() bool {
		if now := c.look(queued); !now.Ended.IsZero() {
			c.t.Fatalf("the job ended before the calls %q: %+v", calls, now)
		}
		begun := c.unseen(changingVerbs...)
		return !slices.ContainsFunc(calls, func(call string) bool { return !slices.Contains(begun, call) })
	})
	return queued
}

func (c *crew) leftNoFolder() {
	c.t.Helper()
	left, err := filepath.Glob(filepath.Join(c.workDir, "job-*"))
	c.must(err)
	c.sameItems("the folders of jobs", left)
}
