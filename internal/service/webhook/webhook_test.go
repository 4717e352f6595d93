package webhook

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/service/notices"
	"github.com/corbel-iac/corbel/internal/testenv"
)

// The example of the Standard Webhooks specification.
func TestTheSignatureIsTheStandards(t *testing.T) {
	t.Parallel()
	got := signature("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", []byte(`{"test": 2432232314}`))
	if want := "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="; got != want {
		t.Errorf("the signature is %s, want %s", got, want)
	}
}

// office is a database that replicas send from.
type office struct {
	*testing.T
	*Registry
	store    string
	appended int
}

func (o *office) must(err error) {
	o.Helper()
	if err != nil {
		o.Fatal(err)
	}
}

func (o *office) open() *Registry {
	db, err := database.Open(o.Context(), o.store, nil)
	o.must(err)
	o.Cleanup(func() { o.must(db.Close()) })
	log, err := notices.Open(o.Context(), db)
	o.must(err)
	r, err := Open(o.Context(), db, log)
	o.must(err)
	r.pauses = []time.Duration{time.Millisecond, time.Millisecond}
	return r
}

func (o *office) startReplica() (stop func()) {
	r := o.open()
	ctx, cancel := context.WithCancel(o.Context())
	var running sync.WaitGroup
	report := func(err error) {
		if err != nil && ctx.Err() == nil {
			o.Error(err)
		}
	}
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			report(r.Dispatch(ctx, func(send func() error) { running.Go(func() { report(send()) }) }))
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	o.Cleanup(stop)
	return stop
}

func (o *office) announce(project, stack, kind string) {
	o.appended++
	o.must(o.db.Tx(o.Context(), func(tx database.Querier) error {
		return notices.Append(o.Context(), tx, fmt.Sprint(o.appended), api.Notice{Type: kind, Project: project, Stack: stack})
	}))
}

// target is a webhook with a listener of its own.
type target struct {
	id, url  string
	mu       sync.Mutex
	messages []string
}

func (o *office) target(wanted api.NewWebhook, answer func(attempt int, w http.ResponseWriter, request *http.Request)) *target {
	to := &target{}
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body) // only then is a sender's leaving noticed
		to.mu.Lock()
		to.messages = append(to.messages, request.Header.Get("Webhook-Id"))
		attempt := len(to.messages)
		to.mu.Unlock()
		answer(attempt, w, request)
	}))
	o.Cleanup(listener.Close)
	wanted.URL = listener.URL
	issued, err := o.Add(o.Context(), wanted, api.Token{Grants: api.Grants{{Project: api.AllProjects, Role: api.Admin}}})
	o.must(err)
	to.id, to.url = issued.ID, listener.URL
	return to
}

// answering gives the statuses in turn, and then the last for good.
func answering(statuses ...int) func(int, http.ResponseWriter, *http.Request) {
	return func(attempt int, w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(statuses[min(attempt, len(statuses))-1])
	}
}

// reaches waits until a target has had so many requests and messages, and its log has these states, newest first.
func (o *office) reaches(to *target, want string) {
	o.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		deliveries, err := o.Deliveries(o.Context(), to.id, math.MaxInt64, 100)
		o.must(err)
		var states []string
		for _, d := range deliveries {
			states = append(states, fmt.Sprint(d.Status, " ", d.Attempts, " ", d.Answer))
		}
		to.mu.Lock()
		got := fmt.Sprintf("%d of %d: %s", len(to.messages), len(slices.Compact(slices.Sorted(slices.Values(to.messages)))), strings.Join(slices.Compact(states), ", "))
		to.mu.Unlock()
		if got == want {
			return
		} else if time.Now().After(deadline) {
			o.Fatalf("the target has %q, want %q", got, want)
		}
	}
}

func TestDeliveries(t *testing.T) {
	t.Parallel()
	for kind, store := range map[string]func(*testing.T) string{
		"SQLite":     func(t *testing.T) string { return "file://" + filepath.ToSlash(t.TempDir()) },
		"PostgreSQL": func(t *testing.T) string { return testenv.StartPostgres(t, "fsync=off").URL() },
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			o := &office{T: t, store: store(t)}
			o.Registry = o.open()
			twoReplicasSendEachOnce(o)
			limitsHold(o)
		})
	}
}

func twoReplicasSendEachOnce(o *office) {
	const count = 20
	o.announce("shop", "dev", api.UpdateFailed) // before any webhook
	failures := api.NewWebhook{Project: "shop", Stack: "dev", Types: []string{api.UpdateFailed}}
	var awake atomic.Bool
	slow := o.target(failures, func(_ int, _ http.ResponseWriter, request *http.Request) {
		if !awake.Load() {
			<-request.Context().Done()
		}
	})
	all, shop := o.target(api.NewWebhook{Project: api.AllProjects}, answering(204)), o.target(api.NewWebhook{Project: "shop"}, answering(200))
	flaky, moved, gone := o.target(failures, answering(500, 503, 200)), o.target(failures, answering(307)), o.target(failures, answering(410, 200))
	first, second := o.startReplica(), o.startReplica()
	o.announce("shop", "dev", api.UpdateFailed)
	o.announce("shop", "prod", api.UpdateFailed)
	o.announce("bank", "dev", api.UpdateFailed)
	for range count {
		o.announce("shop", "dev", api.UpdateStarted)
	}
	o.reaches(slow, "1 of 1: pending 0 0")
	o.reaches(all, "23 of 23: delivered 1 204")
	o.reaches(shop, "22 of 22: delivered 1 200")
	o.reaches(flaky, "3 of 1: delivered 3 200")
	o.reaches(moved, "3 of 1: failed 3 307")
	o.reaches(gone, "1 of 1: failed 1 410")

	first()
	second()
	awake.Store(true)
	given, err := o.Deliveries(o.Context(), gone.id, math.MaxInt64, 1)
	o.must(err)
	if _, err := o.Redeliver(o.Context(), moved.id, given[0].ID); err == nil {
		o.Error("one webhook could redeliver another's delivery")
	}
	_, err = o.Redeliver(o.Context(), gone.id, given[0].ID)
	o.must(err)
	// As a replica that was killed while it sent would leave it, shortly before its claim runs out.
	_, err = o.db.Exec(o.Context(), "UPDATE service.webhooks SET claim = 'dead', claimed_until = {now} + 50000")
	o.must(err)
	defer o.startReplica()()
	o.reaches(slow, "2 of 1: delivered 1 200")
	o.reaches(gone, "2 of 1: delivered 2 200")

	if got := o.post(o.Context(), hook{url: all.url}, "msg_1", nil); got.problem != errInternal.Error() {
		o.Errorf("a project's webhook that dials loopback gives %+v", got)
	}
	o.reaches(all, "23 of 23: delivered 1 204")
}

func TestAnHTTPSTargetNeedsATrustedCertificate(t *testing.T) {
	t.Parallel()
	listener := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	listener.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug)
	listener.StartTLS()
	defer listener.Close()
	r, to := &Registry{timeout: time.Minute}, hook{Webhook: api.Webhook{Internal: true}, url: listener.URL}
	if got := r.post(t.Context(), to, "msg_1", nil); got.problem != "the host's certificate cannot be verified" {
		t.Errorf("an unknown authority gives %+v", got)
	}
	r.trust = listener.Client().Transport.(*http.Transport).TLSClientConfig
	if got := r.post(t.Context(), to, "msg_1", nil); got != (outcome{answer: http.StatusOK}) {
		t.Errorf("a known authority gives %+v", got)
	}
}

func limitsHold(o *office) {
	full := o.target(api.NewWebhook{Project: "full"}, answering(200))
	for range 6 {
		o.announce("full", "dev", api.UpdateStarted)
	}
	o.kept, o.backlog = 1, 2
	o.must(o.enqueue(o.Context()))
	o.must(o.Tidy(o.Context()))
	o.reaches(full, "0 of 0: pending 0 0, failed 0 0")
	if left, err := o.Deliveries(o.Context(), full.id, math.MaxInt64, 100); len(left) != 3 {
		o.Errorf("%d deliveries are left (%v), want 3", len(left), err)
	}
	for made := 1; made <= MaxPerProject; made++ {
		_, err := o.Add(o.Context(), api.NewWebhook{Project: "full", URL: full.url}, api.Token{Grants: api.Grants{{Project: api.AllProjects, Role: api.Admin}}})
		if (err != nil) != (made == MaxPerProject) {
			o.Errorf("with %d webhooks, one more gives %v", made, err)
		}
	}
}
