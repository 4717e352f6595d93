package e2e

import (
	"os"
	"os/exec"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

// continuedProgram fails long before free can start.
const continuedProgram = `
resources:
  bad: {type: fake:Thing, properties: {name: bad, fail: create}}
  user: {type: fake:Thing, properties: {name: user, input: "${bad.output}"}}
  waiter: {type: fake:Thing, properties: {name: waiter}, options: {dependsOn: ["${user}"]}}
  slow: {type: fake:Thing, properties: {name: slow, delay: 200ms}}
  free: {type: fake:Thing, properties: {name: free, input: "${slow.id}"}}
outputs: {bad: "${bad.id}", free: "${free.id}"}`

func TestContinueOnError(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, "resources: {old: {type: fake:Thing, properties: {name: old}}}")
	s.program(continuedProgram)
	s.tryUp("--continue-on-error").exits(1).says("Failed: bad. Skipped: user, waiter", "it needs bad, which failed")
	s.did("create bad", "create slow", "create free", "delete old")
	s.equal("the output", s.output("free"), thingID("free"))
	s.change(", fail: create", "")
	s.up("--continue-on-error")
	s.didInOrder("create bad", "create user", "create waiter")
	s.settled()
}

func TestContinueOnErrorWithAPlan(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, "resources: {}")
	s.program(continuedProgram)
	s.run("preview", "--save-plan", "plan.json")
	s.with("PULUMI_CONTINUE_ON_ERROR=true").try("up", "--yes", "--plan", "plan.json").exits(1).says("Failed: bad. Skipped: user, waiter")
	s.tracks("slow", "free")
}

func TestContinueOnErrorWithARollback(t *testing.T) {
	t.Parallel()
	const before = `
resources:
  old: {type: fake:Thing, properties: {name: old}}
  data: {type: fake:Thing, properties: {name: data, zone: a}}`
	s := deployedSite(t, before)
	s.program(continuedProgram)
	s.change("resources:", "resources:\n  data: {type: fake:Thing, properties: {name: data, zone: b, input: \"${free.id}\"}}")
	s.tryUp("--continue-on-error", "--rollback-on-failure").exits(1).says("Skipped: data, old, user, waiter", "has been rolled back")
	s.did("create bad", "create slow", "create free", "delete free", "delete slow")
	s.program(before)
	s.settled()
}

func TestDestroyContinuesOnError(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, `
resources:
  base: {type: fake:Thing, properties: {name: base}}
  stuck: {type: fake:Thing, properties: {name: stuck, input: "${base.id}", fail: delete}}
  low: {type: fake:Thing, properties: {name: low}}
  high: {type: fake:Thing, properties: {name: high, input: "${low.id}", delay: 200ms}}`)
	s.try("destroy", "--yes", "--continue-on-error", "--remove").exits(1).says("Failed: stuck. Skipped: base")
	s.did("delete stuck", "delete high", "delete low")
	s.tracks("base", "stuck")
}

func TestAnSDKProgramContinuesOnError(t *testing.T) {
	u := pythonUser(t, testenv.PythonEnv(t), `import os, pulumi

def command(name, create, **options):
    return pulumi.CustomResource("command:local:Command", name, {"create": create, "stdout": None}, pulumi.ResourceOptions(**options))

first = command("first", os.environ["FIRST"])
first.stdout.apply(lambda _: command("inner", "true"))
command("second", "true", depends_on=[first])
slow = command("slow", "sleep 0.3; " + os.environ["FREE"])
command("free", os.environ["FREE"], depends_on=[slow])
pulumi.export("first", first.stdout)
`)
	u.run("stack", "init", "dev")
	u.with("FIRST=true", "FREE=true").run("up", "--yes")
	failing := u.with("FIRST=false", "FREE=echo again >> free.txt")
	failing.try("up", "--yes", "--skip-preview", "--continue-on-error").exits(1).says("Failed: first. Skipped: inner, second")
	if got := u.read("free.txt"); got != "again\nagain\n" {
		t.Errorf("the independent commands wrote %q", got)
	}
	u.run("stack").says("inner", "second")
}

// Node's SDK logs a failed resource as an uncaught error, long before the rest is declared.
func TestANodeProgramContinuesOnErrorThroughTheAutomationAPI(t *testing.T) {
	needsUnixAndTime(t)
	bin := t.TempDir()
	u := nodeProject(t, testenv.NodeModules(t), `{"main": "index.js"}`).with("PATH=" + bin + string(os.PathListSeparator) + os.Getenv("PATH"))
	u.run("link-pulumi", bin)
	u.write("index.js", `const pulumi = require("@pulumi/pulumi");
const command = (name, create, environment) => new pulumi.CustomResource("command:local:Command", name, { create, environment });
command("user", "echo user >> ran", { ID: command("bad", "false").id });
command("free", "echo free >> ran", { ID: command("slow", "sleep 1").id });
`)
	u.write("drive.js", `require("@pulumi/pulumi/automation").LocalWorkspace.createStack({ stackName: "dev", workDir: __dirname })
  .then((stack) => stack.up({ continueOnError: true })).catch((error) => console.log(error.message));
`)
	driver := exec.CommandContext(t.Context(), "node", "drive.js")
	driver.Dir, driver.Env = u.dir, u.env
	out, err := driver.CombinedOutput()
	outcome{t: t, stdout: string(out)}.says("Failed: bad")
	if got := u.read("ran"); err != nil || got != "free\n" {
		t.Errorf("the commands wrote %q: %v\n%s", got, err, out)
	}
}
