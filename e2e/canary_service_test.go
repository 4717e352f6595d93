//go:build unix

package e2e

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/testenv"
)

func TestS24ACanaryThroughTheService(t *testing.T) {
	t.Parallel()
	c := newCrew(t)
	path, err := binary()
	c.must(err)
	// The tour searches the home, so the service's databases and what its webhook sends are put there.
	c.must(os.MkdirAll(c.home, 0o700))
	c.on(testenv.StartService(t, path, newUser(t).env, "--store", "file://"+filepath.Join(c.home, "served"), "--worker", c.configFile(nil)), "", "default")
	target := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		_ = os.WriteFile(filepath.Join(c.home, request.Header.Get("webhook-id")+".sent"), body, 0o600)
	}))
	defer target.Close()
	r := newTour(c.site)
	idFrom := func(args ...string) string {
		var made struct{ ID string }
		r.run(append(args, "--json")...).decode(&made)
		return made.ID
	}

	hook := idFrom("webhook", "add", target.URL)
	r.run("config", "set", "--secret", "word", canary)
	c.commit(canaryProgram)
	r.each("job", "token", "webhook", "stack source", "stack source set "+c.dir, "stack source show", "job preview --wait")
	plan := idFrom("job", "preview", "--wait")
	r.each("job show " + plan)
	r.search(r.run("job", "approve", plan, "--yes", "--wait", "-v"))
	r.equal("what the provider got", r.objects()["thing"].Input, canary)
	r.visit(1, "job approve --yes", plan)
	r.visit(1, "job cancel", plan)
	r.plant("thing", "changed from "+canary)
	r.visit(7, "job drift --wait")

	c.commit(withBadResource(`{type: command:local:Command, properties: {create: 'printenv WORD >&2; false', environment: {WORD: "${word}"}}}`))
	r.visit(1, "job up --yes --wait").says("it was given a secret")
	r.search(r.tryUp("--message", "with "+canary).exits(1))
	for _, kind := range []string{api.OutputsChanged, api.UpdateFailed, api.DriftFound, api.PlanReady, api.JobFailed} {
		r.visit(0, "stack watch --after 0 --once --type", kind).says(kind)
	}
	r.each("job ls", "webhook ping "+hook, "webhook deliveries "+hook, "webhook redeliver "+hook+" 1", "webhook ls", "webhook add "+target.URL,
		"webhook rm "+hook, "token create ada --grant site=read", "token ls", "token revoke "+idFrom("token", "create", "bob", "--grant", "site=read"),
		"audit", "stack source rm", "serve --new-admin-token")
	r.visit(2, "worker")
	r.search(outcome{args: []string{"serve"}, stdout: c.service.Printed()})
	sent := 0
	r.eachFile(func(path string, data []byte) {
		if strings.HasSuffix(path, ".sent") && strings.Contains(string(data), "[secret]") {
			sent++
		}
	})
	r.equal("whether the webhook was told of secret outputs", sent > 0, true)
	r.missedNone(true)
}
