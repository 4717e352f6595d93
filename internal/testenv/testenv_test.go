package testenv

import (
	"errors"
	"net/http"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/corbel-iac/corbel/internal/proc"
)

func TestMotoAnswers(t *testing.T) {
	endpoint, _ := proc.Getenv(Moto(t), "AWS_ENDPOINT_URL")
	response, err := http.Get(endpoint + "/moto-api/data.json")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Errorf("status %s", response.Status)
	}
}

func TestMirrorHoldsTheProvider(t *testing.T) {
	found, _ := filepath.Glob(filepath.Join(Mirror(t, "random"), "*", "hashicorp", "random"))
	if len(found) == 0 {
		t.Error("the mirror lacks hashicorp/random")
	}
}

func TestParallelCallersInstallOnce(t *testing.T) {
	prefix := filepath.Join(t.TempDir(), "tools")
	var installs atomic.Int32
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			provide(t, prefix, "tool", func() bool { return installs.Load() > 0 }, func() error {
				runtime.Gosched()
				installs.Add(1)
				return nil
			})
		})
	}
	callers.Wait()
	if n := installs.Load(); n != 1 {
		t.Errorf("installed %d times", n)
	}
}

// ending notes how a test would have ended.
type ending struct {
	testing.TB
	how string
}

func (e *ending) Fatalf(string, ...any) { e.how = "failed"; runtime.Goexit() }
func (e *ending) Skipf(string, ...any)  { e.how = "skipped"; runtime.Goexit() }

func TestMissingToolSkipsExceptInCI(t *testing.T) {
	for ci, want := range map[string]string{"": "skipped", "true": "failed"} {
		t.Setenv("CI", ci)
		test := &ending{TB: t}
		var running sync.WaitGroup
		running.Go(func() {
			provide(test, filepath.Join(t.TempDir(), "tools"), "tool",
				func() bool { return false }, func() error { return errors.New("offline") })
		})
		running.Wait()
		if test.how != want {
			t.Errorf("CI=%q: the test %s, want %s", ci, test.how, want)
		}
	}
}
