package shared

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/providers/terraform"
	"github.com/corbel-iac/corbel/internal/providers/terraform/faketf"
	"github.com/corbel-iac/corbel/internal/value"
)

// world is a pool of real provider processes, all of which it remembers.
type world struct {
	providers.Package
	t    *testing.T
	pool Pool
	dir  string

	mu    sync.Mutex
	hosts []Host
}

func newWorld(t *testing.T) *world {
	if testing.Short() {
		t.Skip("builds a provider")
	}
	t.Parallel()
	w := &world{t: t, dir: t.TempDir(), Package: terraform.New(terraform.Options{Name: "fake", Binary: faketf.Binary(faketf.Build(t), faketf.V2)})}
	t.Cleanup(func() {
		must(t, w.pool.Close())
		if _, alive := w.count(); alive > 0 {
			t.Errorf("%d processes outlive the pool", alive)
		}
	})
	return w
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w *world) Start(ctx context.Context, options providers.StartOptions) (providers.Provider, error) {
	started, err := w.Package.Start(ctx, options)
	if err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.hosts = append(w.hosts, started.(Host))
	}
	return started, err
}

func (w *world) count() (started, alive int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, host := range w.hosts {
		if !host.Exited() {
			alive++
		}
	}
	return len(w.hosts), alive
}

func (w *world) want(started, alive int) {
	w.t.Helper()
	if gotStarted, gotAlive := w.count(); gotStarted != started || gotAlive != alive {
		w.t.Errorf("%d processes were started and %d are alive, want %d and %d", gotStarted, gotAlive, started, alive)
	}
}

// run uses a provider as the engine does.
type run struct {
	providers.Provider
	heard []string
}

func (w *world) tryRun(ctx context.Context, config value.Value, options providers.StartOptions) (*run, error) {
	r, pkg := &run{}, w.pool.Package("fake", func() providers.Package { return w })
	w.t.Cleanup(func() { must(w.t, pkg.Close()) })
	options.Dir, options.Log = w.dir, func(d diag.Diagnostic) {
		if d.Severity != diag.Debug {
			r.heard = append(r.heard, d.Message)
		}
	}
	var err error
	if r.Provider, err = pkg.Start(ctx, options); err != nil {
		return nil, err
	}
	w.t.Cleanup(func() { must(w.t, r.Close()) })
	planned, err := r.PlanConfig(ctx, providers.ConfigRequest{Config: config})
	if err != nil {
		return r, err
	}
	return r, r.Configure(ctx, planned.Config)
}

func usual() value.Value { return value.Map().With("dir", value.String(".")) }

func (w *world) run() *run {
	w.t.Helper()
	r, err := w.tryRun(w.t.Context(), usual(), providers.StartOptions{})
	must(w.t, err)
	return r
}

func (r *run) create(ctx context.Context, inputs string) error {
	parsed, err := value.ParseJSON([]byte(inputs))
	if err != nil {
		return err
	}
	validated, err := r.Validate(ctx, providers.ValidateRequest{Type: "fake:index/thing:Thing", Inputs: parsed})
	if err != nil {
		return err
	}
	plan, err := r.Plan(ctx, providers.PlanRequest{Type: validated.Schema.Token, Inputs: validated.Inputs})
	if err == nil {
		_, err = r.Apply(ctx, providers.ApplyRequest{Plan: plan})
	}
	return err
}

// creating starts a create that lasts until the file "go" exists.
func (w *world) creating(ctx context.Context, r *run, name string) <-chan error {
	ended := make(chan error, 1)
	go func() {
		ended <- r.create(ctx, fmt.Sprintf(`{"name":%q,"waitFor":%q}`, name, filepath.Join(w.dir, "go")))
	}()
	for len(ended) == 0 {
		if calls, _ := os.ReadFile(filepath.Join(w.dir, "calls.log")); strings.Contains(string(calls), "create thing "+name) {
			break
		}
		time.Sleep(5 * time.Millisecond)
	}
	return ended
}

func TestRunsThatAreAlikeShareAProcess(t *testing.T) {
	w := newWorld(t)
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			r, err := w.tryRun(t.Context(), usual(), providers.StartOptions{Stack: fmt.Sprint("s", i)})
			if err == nil {
				err = errors.Join(r.create(t.Context(), fmt.Sprintf(`{"name":"n%d"}`, i)), r.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	must(t, w.run().Close())
	w.want(1, 1)
}

func TestAnyDifferenceMeansAnotherProcess(t *testing.T) {
	w := newWorld(t)
	key := func(v value.Value) value.Value { return usual().With("apiKey", v) }
	for i, c := range []struct {
		config  value.Value
		options providers.StartOptions
	}{
		{config: usual()},
		{config: key(value.String("first-secret").Secret())}, {config: key(value.String("other-secret").Secret())},
		{config: key(value.String("first-secret"))},
		{config: key(value.Unknown())}, {config: key(value.Unknown())},
		{usual(), providers.StartOptions{Env: []string{"ACCOUNT=other"}}},
		{usual(), providers.StartOptions{Verbose: true}},
	} {
		_, err := w.tryRun(t.Context(), c.config, c.options)
		must(t, err)
		w.want(i+1, i+1)
	}
}

func TestAWarningReachesOnlyItsOwnRun(t *testing.T) {
	w := newWorld(t)
	first, second := w.run(), w.run()
	must(t, second.create(t.Context(), `{"name":"a","old":"x"}`))
	if len(first.heard) > 0 || len(second.heard) == 0 {
		t.Errorf("the first run heard %q, and the second %q", first.heard, second.heard)
	}
}

func TestStoppingOneRunLeavesAnotherAlone(t *testing.T) {
	for _, how := range []string{"cancel", "close"} {
		t.Run(how, func(t *testing.T) {
			w := newWorld(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			stopped, err := w.tryRun(ctx, usual(), providers.StartOptions{}) // it starts the process
			must(t, err)
			other := w.run()
			abandoned, kept := w.creating(ctx, stopped, "a"), w.creating(t.Context(), other, "b")
			if how == "cancel" {
				cancel()
			}
			must(t, stopped.Close())
			if err := <-abandoned; !errors.Is(err, providers.ErrUnknownOutcome) {
				t.Errorf("the abandoned call gave %v", err)
			}
			must(t, os.WriteFile(filepath.Join(w.dir, "go"), nil, 0o600))
			must(t, <-kept)
			// The process may still be at the abandoned call, so it takes no new run and is not kept.
			w.run()
			must(t, other.Close())
			w.want(2, 1)
		})
	}
}

func TestACrashShowsOutputOnlyToALoneRun(t *testing.T) {
	w := newWorld(t)
	for i, want := range []string{"Its last output:", "Its last output is withheld"} {
		r := w.run()
		if i == 1 {
			w.run()
		}
		err := r.create(t.Context(), fmt.Sprintf(`{"name":"n%d","fail":"crash"}`, i))
		if !errors.Is(err, providers.ErrUnknownOutcome) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	must(t, w.run().create(t.Context(), `{"name":"later"}`))
	w.want(3, 1)
}

func TestAProcessThatDiesWhileIdleIsReplaced(t *testing.T) {
	w := newWorld(t)
	must(t, w.run().Close())
	must(t, w.hosts[0].Close())
	must(t, w.run().create(t.Context(), `{"name":"a"}`))
	w.want(2, 1)
}

func TestAConfiguredProcessRefusesAnotherConfiguration(t *testing.T) {
	w := newWorld(t)
	if err := w.run().Configure(t.Context(), usual().With("dir", value.String("elsewhere"))); err == nil {
		t.Error("it was accepted")
	}
}

func TestClosingThePoolLetsARunFinish(t *testing.T) {
	w := newWorld(t)
	r := w.run()
	must(t, w.pool.Close())
	must(t, r.create(t.Context(), `{"name":"a"}`))
	must(t, r.Close())
	w.want(1, 0)
}

type closeCounter struct{ closed *int }

func (c closeCounter) Close() error {
	*c.closed++
	return nil
}

func TestLifetimes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pool Pool
		closed := 0
		join := func(name string) *entry {
			return pool.join(identity{text: name}, func() io.Closer { return closeCounter{&closed} })
		}
		after := func(wait time.Duration, want int) {
			t.Helper()
			time.Sleep(wait)
			if synctest.Wait(); closed != want {
				t.Fatalf("%d are closed, want %d", closed, want)
			}
		}
		first := join("a")
		must(t, pool.leave(first))
		after(idleTime-time.Second, 0)
		if join("a") != first {
			t.Error("an idle one was not used again")
		}
		after(maxAge, 0)
		second := join("a")
		if second == first {
			t.Error("an old one took a new run")
		}
		must(t, pool.leave(first))
		after(idleTime, 1)
		for i := range maxIdle + 2 {
			must(t, pool.leave(join(fmt.Sprint(i))))
		}
		after(0, 3)
		must(t, errors.Join(pool.leave(second), pool.Close()))
		after(0, maxIdle+4)
	})
}
