//go:build unix

package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

// receiver takes webhooks as their standard says. It refuses everything until it has the secret.
type receiver struct {
	mu  sync.Mutex
	key []byte
	// taken has the IDs of the messages.
	taken map[string]bool
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	r.mu.Lock()
	defer r.mu.Unlock()
	id, mac := request.Header.Get("webhook-id"), hmac.New(sha256.New, r.key)
	mac.Write([]byte(id + "." + request.Header.Get("webhook-timestamp") + "." + string(body)))
	if request.Header.Get("webhook-signature") != "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	r.taken[id] = true
}

func (r *receiver) has(count int) func() bool {
	return func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return len(r.taken) == count
	}
}

func TestWatchingAStack(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for a lease to run out")
	}
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		service := serviceOn(t)
		testWatching(t, service, service)
	})
	t.Run("two replicas on postgres", func(t *testing.T) {
		t.Parallel()
		store := testenv.StartPostgres(t, "fsync=off").URL()
		testWatching(t, serviceOn(t, "--store", store), serviceOn(t, "--store", store))
	})
}

func testWatching(t *testing.T, written, watched *testenv.Service) {
	s := newSite(t, gatedProgram+"\noutputs: {next: '${next.id}'}", written.Env()...)
	s.run("stack", "init", "dev", "--secrets-provider", "keyfile")
	hooks := &receiver{taken: map[string]bool{}}
	listener := httptest.NewServer(hooks)
	defer listener.Close()
	var hook struct{ ID, Secret string }
	s.run("webhook", "add", listener.URL+"/hush", "--type", "update.failed", "--type", "update.succeeded", "--json").decode(&hook)
	s.try("webhook", "ping", hook.ID).exits(1).says("the status 401")
	watcher := s.with("CORBEL_BACKEND_URL=" + watched.URL)
	watch := s.startCommand(watcher.command("stack", "watch", "--", "sh", "-c", `cat >>seen; echo "checked $PULUMI_STACK"; false`)).prints("Watching site/dev, after notice 0.")

	s.startCommand(s.with("CORBEL_LEASE_TERM=1s").command("up", "--yes")).reaches("create slow").kill()
	watch.prints("update.failed  update 1 (update) interrupted").prints("failed for notice 2")
	s.eventually("a refused attempt", func() bool {
		return regexp.MustCompile(`update.failed +site/dev +pending.* 401`).MatchString(s.run("webhook", "deliveries", hook.ID).stdout)
	})
	watched.End(syscall.SIGTERM)
	hooks.mu.Lock()
	hooks.key, _ = base64.StdEncoding.DecodeString(strings.TrimPrefix(hook.Secret, "whsec_"))
	hooks.mu.Unlock()
	watched.Restart()
	s.openGate()
	s.run("recover", "--drop", "slow")
	s.change("name: slow,", "name: again,")
	s.up()
	watch.prints("outputs.changed  next").prints("failed for notice 7")
	watch.signal(syscall.SIGINT).wait().exits(0).says("checked dev", "use --after 7.")

	all := "update.started update.failed update.started update.succeeded update.started update.succeeded outputs.changed"
	var seen []string
	for line := range strings.Lines(s.read("seen")) {
		var notice struct{ Type string }
		s.must(json.Unmarshal([]byte(line), &notice))
		seen = append(seen, notice.Type)
	}
	s.equal("what the command saw", strings.Join(seen, " "), all)
	last := watcher.run("stack", "watch", "--all", "--after", "2", "--type", "outputs.changed", "--once", "--json", "--", "echo", "aside").stdout
	s.equal("a resumed watch", strings.HasPrefix(last, `{"version":1,"id":7,`) && strings.HasSuffix(s.read("seen"), last), true)
	watcher.try("stack", "watch", "--project", "site", "--after", "0", "--once", "--", "false").exits(1).says("update.started  update 1 (update) by ada", "false failed for notice 1")

	s.eventually("every delivery", hooks.has(3))
	s.run("webhook", "ping", hook.ID).says("200")
	var deliveries []struct{ ID int }
	s.run("webhook", "deliveries", hook.ID, "--json").decode(&deliveries)
	ping := deliveries[len(deliveries)-1]
	s.run("webhook", "redeliver", hook.ID, fmt.Sprint(ping.ID))
	s.eventually("the first ping", hooks.has(5))
	s.equal("the list has the path", strings.Contains(s.run("webhook", "ls").says(hook.ID, listener.URL, "site/*").stdout, "hush"), false)
	s.run("webhook", "rm", hook.ID)
	s.try("webhook", "ping", hook.ID).exits(1).says("no webhook")
}
