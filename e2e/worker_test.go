//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/corbel-iac/corbel/internal/service/api"
)

func TestAWorkerRefusesABadStart(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("worker.yaml", "{version: 1, workDir: jobs, stacks: {site/dev: {env: {A: b}}}}")
	u.try("worker").exits(2).says("--config")
	u.try("worker", "--config", "worker.yaml", "--store", "file://store").exits(2).says("postgres://", "serve --worker")
	u = u.with("CORBEL_SERVICE_STORE=postgres://127.0.0.1:1/none")
	u.try("worker", "--config", "worker.yaml", "--slots", "0").exits(2).says("--slots")
	u.try("worker", "--config", "worker.yaml", "--pool", "A B").exits(2).says("a pool's name")
	u.try("worker", "--config", "worker.yaml").exits(1).says("worker.yaml", "service must be the URL")
	u.try("serve", "--listen", "127.0.0.1:0", "--worker", "missing.yaml").exits(1).says("missing.yaml")
}

func TestAWorkerAppliesWhatWasApprovedAndFollowsChanges(t *testing.T) {
	t.Parallel()
	c := newCrew(t).onLoneServer()
	const program = `{a: {type: fake:Thing, properties: {name: a, input: reviewed}}}` + "\noutputs: {made: '${a.output}'}"
	reviewed := c.commit("resources: " + program)
	plan := c.ends(c.queue(api.JobPreview), api.JobAwaitsApproval)
	c.equal("the plan's commit", plan.Commit, reviewed)
	c.did()

	c.write("app/Pulumi.yaml", strings.Replace(siteHeader, "site", "app", 1)+`resources:
  site: {type: "pulumi:pulumi:StackReference", properties: {name: organization/site/default}}
  b: {type: fake:Thing, properties: {name: b, input: "${site.outputs.made}"}}`)
	c.run("-C", "app", "stack", "init", "default", "--secrets-provider", "keyfile")
	c.commit("resources: " + strings.Replace(program, "reviewed", "later", 1))
	var apply api.Job
	c.call("POST", "/jobs/"+plan.ID+"/approval", api.Approval{Plan: plan.Plan, Commit: plan.Commit}, &apply)
	c.equal("the applied commit", c.ends(apply, api.JobSucceeded).Commit, reviewed)
	c.did("create a")
	c.equal("a's input", c.objects()["a"].Input, "reviewed")
	c.run("stack", "history", "--json").says(`"corbel.job": "`+apply.ID, `"corbel.actor": "`+apply.Actor)

	c.plant("a", "by hand")
	drift := c.ends(c.queue(api.JobDrift), api.JobSucceeded)
	c.equal("the drift check's commit", drift.Commit, reviewed)
	c.equal("the drifted resources", drift.Changes["update"], 1)
	c.run("job", "ls").says("1 drifted")
	c.did()

	app := *c
	app.stackID = c.setSource("app", api.Source{Dir: "app"})
	app.failsWith("--reads site")
	c.setSource("app", api.Source{Dir: "app", Reads: []string{"site"}, OnUpstream: api.JobUpdate})
	app.deploy()
	c.equal("b's input", c.objects()["b"].Input, "reviewed")
	c.run("-C", "app", "job", "preview", "--wait").says("Changes  none")
	c.try("stack", "output", "--stack", "organization/app/typo").exits(1).says("looked for in the project app")
	c.try("login", c.service.URL+"/#/stacks").exits(1).says("a page of the console")
	c.deploy()
	var latest []api.Job
	c.eventually("a job that follows the output", func() bool {
		c.call("GET", "/jobs?stack="+app.stackID, nil, &latest)
		return latest[0].Trigger == api.ByUpstream
	})
	c.ends(latest[0], api.JobSucceeded)
	c.equal("b's input", c.objects()["b"].Input, "later")

	c.plant("a", "by hand")
	c.run("job", "preview", "--wait").says("Changes  none")
	var mending api.Job
	c.run("job", "preview", "--refresh", "--wait", "--json").decode(&mending)
	c.run("job", "approve", mending.ID, "--yes", "--wait")
	c.equal("a's input", c.objects()["a"].Input, "later")

	// The service stays up for the job that is running when it is told to stop.
	c.calls()
	c.commit("resources: {a: {type: fake:Thing, properties: {name: a, input: later, waitFor: GATE}}}\noutputs: {made: later}")
	last := c.begins(c.queue(api.JobUpdate), "update a")
	c.must(syscall.Kill(c.service.PID, syscall.SIGTERM))
	c.eventually("the first stage", func() bool { return strings.Contains(c.service.Printed(), "Taking no new job") })
	c.openGate()
	c.equal("the exit code", c.service.End(0), 0)
	c.leftNoFolder()
	c.service.Restart()
	c.equal("the attempt", c.ends(last, api.JobSucceeded).Attempt, 1)
}

func TestAJobHasOnlyItsOwnEnvironment(t *testing.T) {
	t.Parallel()
	c := newCrew(t)
	c.env["GIVEN"] = map[string]string{"from": "HANDED_ON"}
	bin := t.TempDir()
	c.must(os.WriteFile(filepath.Join(bin, "npm"), []byte("#!/bin/sh\necho \"npm has $GIVEN and ${CORBEL_TOKEN:-no token}\" >&2; exit 3"), 0o755))
	c.env["PATH"] = bin + ":" + os.Getenv("PATH")
	c.entry["gitEnv"] = map[string]string{"FOR_GIT": "alone"}
	c.onLoneServer("HANDED_ON=to-the-job", "WORKERS_OWN=private", "CORBEL_SERVICE_STORE=file://"+t.TempDir())
	look := func(round string) {
		c.commit(`
resources:
  look: {type: "command:local:Command", properties: {create: "env; ls -ld ..; ls . ~; touch litter ~/litter # ` + round + `"}}
outputs: {seen: "${look.stdout}"}`)
		c.deploy()
		c.leftNoFolder()
	}
	look("one")
	look("two")
	seen := c.output("seen")
	for text, want := range map[string]bool{
		"GIVEN=to-the-job": true, "HOME=" + c.workDir: true, "drwx------": true,
		"HANDED_ON": false, "WORKERS_OWN": false, "CORBEL_SERVICE_STORE": false, "FOR_GIT": false, "corbel_": false, "litter": false,
	} {
		if strings.Contains(seen, text) != want {
			t.Errorf("whether the job saw %q should be %v:\n%s", text, want, seen)
		}
	}
	c.commit(`resources: {bad: {type: "command:local:Command", properties: {create: "echo is $GIVEN >&2; exit 1"}}}`)
	c.failsWith("is [secret]")
	c.write("package.json", "{}")
	c.commitAs("{name: site, runtime: nodejs}")
	c.failsWith("npm has [secret] and no token")
	c.git("rm", "--quiet", "Pulumi.default.yaml")
	c.commit("resources: {}")
	c.failsWith("lacks the stack's config file Pulumi.default.yaml")
}

func TestAJobRunsAsItsOwnUser(t *testing.T) {
	if os.Geteuid() != 0 || runtime.GOOS != "linux" {
		t.Skip("only root can run a job as another user, and the test looks at /proc")
	}
	t.Parallel()
	c := newCrew(t)
	passphrase := filepath.Join(c.workDir, "passphrase")
	c.must(os.WriteFile(passphrase, []byte("team\n"), 0o600))
	delete(c.env, "CORBEL_PLUGIN_PATH")
	delete(c.env, "CORBEL_KEY_FILE")
	c.env["PULUMI_CONFIG_PASSPHRASE"], c.entry["user"] = map[string]string{"file": passphrase}, "nobody"
	c.user = c.with("PULUMI_CONFIG_PASSPHRASE=team")
	c.onLoneServer()
	c.commitAs(`{name: site, runtime: yaml, outputs: {seen: "${look.stdout}"}, resources: {look: {type: "command:local:Command", properties: {create:
  "id -un; for file in Pulumi.yaml ` + passphrase + ` /proc/` + strconv.Itoa(c.service.PID) + `/environ; do test -r $file && echo open || echo closed; done"}}}}`)
	c.deploy()
	c.equal("what the job saw", strings.Join(strings.Fields(c.output("seen")), " "), "nobody open closed closed")
	c.leftNoFolder()
}
