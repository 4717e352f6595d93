//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

const (
	throttling  = "api error ThrottlingException: Rate exceeded"
	flakyThing  = "resources: {a: {type: fake:Thing, properties: {name: a, input: one}}}\n"
	quickAndFew = "retries: [{package: fake, safeOnly: true, attempts: 3, delay: 1ms}]\n"
)

// spoil makes the provider's next calls of one kind, given as "VERB NAME", fail or hang.
func (s site) spoil(call string, faults ...string) {
	s.t.Helper()
	s.must(os.WriteFile(filepath.Join(s.world, strings.Replace(call, " ", ".", 1)+".faults"), []byte(strings.Join(faults, "\n")), 0o600))
}

func TestRetries(t *testing.T) {
	t.Parallel()
	t.Run("what is safe needs no declaration", func(t *testing.T) {
		t.Parallel()
		s := newSite(t, flakyThing)
		s.spoil("create a", throttling)
		s.up().says("create failed, and is tried again in", "attempt 2 of 5", "Rate exceeded")
		s.did("create a", "create a")
	})
	t.Run("every command follows the project's entries", func(t *testing.T) {
		t.Parallel()
		s := deployedSite(t, flakyThing+quickAndFew+"limits: [{package: fake, concurrency: 1, callsPerSecond: 500}]")
		s.change("input: one", "input: two")
		s.spoil("update a", throttling, "access denied")
		s.tryUp().exits(1).says("attempt 2 of 3", "updating failed: access denied")
		s.did("update a", "update a")
		s.up()
		for _, command := range [][]string{{"refresh", "--yes"}, {"drift"}} {
			s.spoil("read a", "connection reset by peer", "status 503")
			s.run(command...)
		}
		s.spoil("update a", throttling, throttling)
		s.run("rollback", "--yes", "--to", "1").says("attempt 3 of 3")
		s.equal("the input", s.objects()["a"].Input, "one")
		s.spoil("delete a", throttling, throttling, throttling)
		s.try("destroy", "--yes").exits(1).says("deleting failed: " + throttling)
		s.tracks("a")
	})
	t.Run("a resource's option is recorded", func(t *testing.T) {
		t.Parallel()
		s := deployedSite(t, "resources: {a: {type: fake:Thing, properties: {name: a}, options: {retry: {delay: 1ms, errors: [in use]}}}}")
		s.program("")
		s.spoil("delete a", "it is in use", "it is in use")
		s.run("destroy", "--yes")
		s.did("delete a", "delete a", "delete a")
	})
	for fail, left := range map[string]string{"partial": "a", "crash": "creating a"} {
		t.Run("a create that ends in "+fail+" is never repeated", func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "retries: [{delay: 1ms}]\nresources: {a: {type: fake:Thing, properties: {name: a, input: Too Many Requests, fail: "+fail+"}}}")
			s.tryUp().exits(1)
			s.did("create a")
			s.tracks(left)
		})
	}
	t.Run("an update that went through is not repeated", func(t *testing.T) {
		t.Parallel()
		s := deployedSite(t, flakyThing+"retries: [{delay: 1ms}]")
		s.change("input: one", "input: two, fail: partial")
		s.tryUp().exits(1).says("partial failed", "its provider sees nothing left to change")
		s.did("update a")
	})
	t.Run("a script is rerun only on request", func(t *testing.T) {
		t.Parallel()
		s := newSite(t, `resources: {job: {type: "command:local:Command", properties: {create: "printf x >> runs; echo HTTP 429 Too Many Requests; exit 1"}}}`)
		s.tryUp().exits(1)
		s.equal("the runs", s.read("runs"), "x")
		s.change("resources:", "retries: [{resource: [job, jbo], attempts: 3, delay: 1ms, errors: 429}]\nresources:")
		s.tryUp().exits(1).says(`Pulumi.yaml:4`, `the resource "jbo" matches nothing`)
		s.equal("the runs", s.read("runs"), "xxxx")
	})
	t.Run("Ctrl-C ends a wait", func(t *testing.T) {
		t.Parallel()
		s := newSite(t, flakyThing+"retries: [{delay: 10h}]")
		s.spoil("create a", "not now")
		s.start("up", "--yes").prints("tried again in").signal(syscall.SIGINT).wait().exits(1).says("creating failed: not now")
		s.tracks()
	})
	t.Run("mistakes are refused", func(t *testing.T) {
		t.Parallel()
		newSite(t, `
resources:
  a: {type: fake:Thing, options: {retry: {attempts: 0, operations: [craete]}}}
  b: {type: fake:Thing, options: {retry: {atempts: 2}}}
  c: {type: "pulumi:providers:fake", options: {retry: {attempts: 2}}}`).
			refuses("Pulumi.yaml:5", "from 1 to 100", `"craete" is none of`, "atempts", "a provider cannot have this option")
	})
}

func TestTimeouts(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for real timeouts")
	}
	t.Parallel()
	const hasty = "timeouts: [{package: [fake], create: 1s, update: 1s, delete: 1s, read: 1s}]\n"
	// A Thing's timeouts block has create and delete, so those two are cut off after a grace.
	for verb, test := range map[string]struct {
		command, left []string
	}{
		"update": {[]string{"up", "--yes"}, []string{"a", "updating a"}},
		"delete": {[]string{"destroy", "--yes"}, []string{"a", "deleting a"}},
		"read":   {[]string{"refresh", "--yes"}, []string{"a"}},
	} {
		t.Run("a Terraform provider's "+verb, func(t *testing.T) {
			t.Parallel()
			s := deployedSite(t, flakyThing)
			s.change("input: one}}}", "input: two}}}\n"+hasty)
			s.spoil(verb+" a", "hang")
			s.try(test.command...).exits(1).says("a: ", "the "+verb+" timeout of 1s ran out")
			s.tracks(test.left...)
		})
	}
	t.Run("a bridged provider's create", func(t *testing.T) {
		t.Parallel()
		s := newSite(t, flakyThing+hasty+"retries: [{delay: 1ms, errors: .}]")
		s.change("'terraform:corbel/fake@1.0.0'", "{source: terraform-provider, parameters: [corbel/fake, 1.0.0]}")
		s.spoil("create a", "hang")
		s.tryUp().exits(1).says("the create timeout of 1s ran out", "the outcome is unknown")
		s.did("create a")
		s.tracks("creating a")
	})
	t.Run("in a rollback, and before one", func(t *testing.T) {
		t.Parallel()
		s := deployedSite(t, flakyThing)
		s.change("input: one}}}", "input: two}}}\ntimeouts: [{resource: a, update: 1s}]")
		s.spoil("update a", "hang")
		s.tryUp("--rollback-on-failure").exits(1).says("the update timeout of 1s ran out", "rolled back")
		s.tracks("a")
		s.change("update: 1s", "update: 1h")
		s.up()
		s.change("update: 1h", "update: 1s")
		s.spoil("update a", "hang")
		s.try("rollback", "--yes", "--to", "1").exits(1).says("the update timeout of 1s ran out", "in doubt")
	})
	t.Run("a command and its children", func(t *testing.T) {
		t.Parallel()
		s := newSite(t, `
resources:
  job: {type: "command:local:Command", properties: {create: "(sleep 600; true) > held & wait"}, options: {customTimeouts: {create: 2s}, retry: {delay: 1ms}}}`)
		s.must(syscall.Mkfifo(filepath.Join(s.dir, "held"), 0o600))
		up := s.start("up", "--yes")
		s.read("held") // this ends when the last process that writes to it has
		up.wait().exits(1).says("the create timeout of 2s ran out", "the outcome is unknown")
		s.tracks("creating job")
	})
}

func TestAPluginThatThrottlesAndIgnoresItsTimeouts(t *testing.T) {
	u := shelfUser(t, `
retries: [{safeOnly: true, delay: 1ms}]
timeouts: [{type: "shelf:Box", delete: 100ms}]
resources:
  box: {type: "shelf:Box", properties: {name: box}, options: {customTimeouts: {read: 100ms}}}
`)
	u.write("shelf/busy", "")
	u.run("up", "--yes").says("tried again", "one at a time")
	u.write("shelf/stuck", "")
	u.try("refresh", "--yes").exits(1).says("box: ", "the read timeout of 100ms ran out")
	u.try("destroy", "--yes").exits(1).says("the delete timeout of 100ms ran out", "in doubt")
}

func TestTheProjectFileGovernsADynamicProvider(t *testing.T) {
	u := pythonUser(t, testenv.PythonEnv(t), `import pathlib, time, pulumi
from pulumi import dynamic

class Notes(dynamic.ResourceProvider):
    def create(self, props):
        with open("runs", "a") as runs:
            runs.write("x")
        if pathlib.Path("runs").read_text() != "xxx":
            raise Exception("429 Too Many Requests")
        time.sleep(600)

class Note(dynamic.Resource):
    pass

Note(Notes(), "note", {})
`)
	u.run("stack", "init", "dev")
	u.try("up", "--yes", "--skip-preview").exits(1).says("Too Many Requests")
	u.write("Pulumi.yaml", u.read("Pulumi.yaml")+"\nretries: [{resource: note, delay: 1ms}]\ntimeouts: [{resource: note, create: 5s}]\n")
	u.try("up", "--yes", "--skip-preview").exits(1).says("attempt 2 of 5", "the create timeout of 5s ran out", "in doubt")
	if runs := u.read("runs"); runs != "xxx" {
		t.Errorf("the create ran %d times", len(runs))
	}
}
