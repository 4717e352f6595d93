//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

const checkedProgram = `
resources:
  app: {type: fake:Thing, properties: {name: app, size: 1}}
  old: {type: fake:Thing, properties: {name: old}}
outputs:
  appSize: ${app.size}
  token: {fn::secret: hunter2-canary}
`

// dropOld leaves a delete for the end of the update.
func (s site) dropOld() {
	s.change("  old: {type: fake:Thing, properties: {name: old}}\n", "")
	s.change("size: 1", "size: 2")
}

func TestChecksComeBeforeTheLastDeletes(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, checkedProgram+`checks:
  - name: smoke
    run: |
      test -e "$FAKETF_DIR/thing.old.json"
      echo "$PULUMI_STACK has $CORBEL_OUTPUT_APP_SIZE and $CORBEL_OUTPUT_TOKEN"
  - {name: second, run: [touch, ran]}`)
	s.dropOld()
	s.write("ran", "")
	if got := s.run("preview").says("Checks to run before the last deletes: smoke, second"); strings.Contains(got.stdout, "running") {
		t.Errorf("the preview ran a check:\n%s", got.stdout)
	}
	got := s.up().says("check smoke: running", "check smoke: dev has 2 and [secret]", "check smoke: passed", "check second: passed")
	s.equal("whether the secret shows", strings.Contains(got.stdout+got.stderr, "hunter2"), false)
	s.tracks("app")

	// The check fails from now on, and only an update runs it.
	s.tryUp().exits(1).says(`the check "smoke" failed: the command exited with status 1`)
	s.run("validate")
	s.run("refresh", "--yes")
	s.run("rollback", "--yes", "--to", "1")
	s.run("destroy", "--yes")
}

func TestAFailedCheckKeepsTheOldObjects(t *testing.T) {
	t.Parallel()
	s := deployedSite(t, checkedProgram+`checks: [{name: small, run: test $CORBEL_OUTPUT_APP_SIZE = 1}]`)
	s.dropOld()
	s.tryUp("--rollback-on-failure").exits(1).says(`the check "small" failed`, "has been rolled back")
	s.didInOrder("update app", "update app")
	s.equal("the size", s.output("appSize"), "1")
	for _, flag := range []string{"--skip-preview", "--continue-on-error"} {
		s.tryUp(flag).exits(1).says(`the check "small" failed`)
		s.tracks("app", "old")
	}
	s.equal("the size", s.output("appSize"), "2")
}

func TestACheckWaitsForAURL(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) < 3 || r.URL.Path != "/health/1" || r.Header.Get("Authorization") != "Bearer hunter2-canary" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprint(w, "serving ", r.Header.Get("Authorization"))
	}))
	defer server.Close()
	s := newSite(t, checkedProgram+"  url: "+server.URL+`
checks:
  - name: healthy
    wait:
      url: ${url}/health/${appSize}
      headers: {Authorization: "Bearer ${token}"}
      contains: serving
      interval: 10ms
      timeout: 1h`)
	s.up().says("check healthy: not yet: ${url}/health/${appSize} answered with status 503", "check healthy: passed")
	s.dropOld()
	s.start("up", "--yes").prints("not yet").signal(syscall.SIGINT).wait().exits(1).says("Update cancelled")
	s.change("timeout: 1h", "timeout: 1s")
	s.tryUp().exits(1).says("gave up after 1s", "status 503", "serving Bearer [secret]")
	s.tracks("app", "old")
}

func TestBadChecksAreReportedBeforeAnyChange(t *testing.T) {
	t.Parallel()
	s := newSite(t, checkedProgram+`checks:
  - {name: a, run: "true", timeuot: 1s}
  - {name: a, wait: {url: "http://127.0.0.1:1", status: fine}}
  - {run: "true"}
  - {name: b, url: "http://127.0.0.1:1"}
  - just text`)
	for _, command := range []string{"validate", "preview"} {
		s.try(command).exits(1).says(`unknown key "timeuot"`, `two checks have the name "a"`, "status must be", "needs a name", "needs either run or wait", "must be a map")
	}
	s.program(checkedProgram + `checks: [{name: a, wait: {url: "http://127.0.0.1:1/${appSise}"}}]`)
	s.tryUp().exits(1).says(`the stack has no output "appSise"`, `Did you mean "appSize"`)
	s.did()
}

func TestChecksOfANodeProgram(t *testing.T) {
	t.Parallel()
	u := nodeProject(t, testenv.NodeModules(t), "{}").with("PULUMI_NODEJS_TRANSPILE_ONLY=true")
	u.write("index.ts", nodePets)
	u.write("lib/names.ts", `export const prefix = "old";`)
	u.write("Pulumi.yaml", "name: pets\nruntime: nodejs\nchecks: [{name: greet, run: [printenv, SAID], env: {SAID: '${name}'}}]\n")
	u.run("up", "--yes").says("check greet: Hello old-", "check greet: passed")
}
