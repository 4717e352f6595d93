package remote_test

import (
	"context"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/corbel-iac/corbel/internal/server"
	"github.com/corbel-iac/corbel/internal/server/servertest"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/store/remote"
	"github.com/corbel-iac/corbel/internal/store/storetest"
)

func open(ctx context.Context, address string) (store.Store, error) {
	return remote.Open(ctx, address, nil)
}

// backend has each call go to one of the replicas, by chance. With lossy, some calls
// that may be sent again take effect, and their answers never arrive.
func backend(t *testing.T, lossy bool, replicas ...*servertest.Service) string {
	var mu sync.Mutex
	random, lostLast := rand.New(rand.NewPCG(1, 2)), map[string]bool{}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		replica, lost := replicas[random.IntN(len(replicas))], random.IntN(3) == 0 && !lostLast[r.URL.Path]
		lostLast[r.URL.Path] = lost
		mu.Unlock()
		if lossy && lost && r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/cancellation") && !strings.HasSuffix(r.URL.Path, "/inbox") {
			replica.ServeHTTP(httptest.NewRecorder(), r)
			http.Error(w, "the replica went away", http.StatusBadGateway)
			return
		}
		replica.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	return strings.Replace(front.URL, "://", "://"+replicas[0].Token("*=write")+"@", 1)
}

func TestMain(m *testing.M) { storetest.Backend{Open: open}.Main(m) }

func TestConformance(t *testing.T) {
	t.Parallel()
	storetest.Backend{Open: open, New: func(t *testing.T) string {
		service := servertest.Start(t, server.Options{})
		return service.Backend(service.Token("*=write"))
	}}.Run(t)
}

func TestConformanceWhenAnswersAreLost(t *testing.T) {
	if testing.Short() {
		t.Skip("waits between tries")
	}
	t.Parallel()
	storetest.Backend{Open: open, New: func(t *testing.T) string { return backend(t, true, servertest.Start(t, server.Options{})) }}.Run(t)
}
