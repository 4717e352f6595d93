package server

import (
	"maps"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
)

// DefaultRate is the requests a second that one token may make of one replica.
const DefaultRate = 500

const (
	// leaseFactor raises the rate for the calls of running updates, which come with every step.
	leaseFactor = 40
	// strangerRate is for each address, and counts sign-ins and requests without a working token.
	strangerRate = 5
	// burstSeconds is how much of a rate may be used at once.
	burstSeconds = 10

	maxHeaders   = 32 << 10
	maxParameter = 1000
	bodyPatience = 30 * time.Second
)

type limits struct{ tokens, leases, strangers buckets }

func newLimits(rate int) *limits {
	return &limits{buckets{rate: rate}, buckets{rate: rate * leaseFactor}, buckets{rate: strangerRate}}
}

// buckets holds each caller to a rate. It keeps the time at which a caller's allowance is whole again.
type buckets struct {
	rate  int
	mu    sync.Mutex
	whole map[string]time.Time
	swept time.Time
}

func (b *buckets) take(caller string) error { return b.takeAt(caller, time.Now()) }

func (b *buckets) takeAt(caller string, now time.Time) error {
	const burst = burstSeconds * time.Second
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.whole == nil {
		b.whole = map[string]time.Time{}
	}
	if now.Sub(b.swept) > burst {
		b.swept = now
		maps.DeleteFunc(b.whole, func(_ string, whole time.Time) bool { return whole.Before(now) })
	}
	owed := max(0, b.whole[caller].Sub(now)) + time.Second/time.Duration(b.rate)
	if owed > burst {
		return api.Errorf(api.RateLimited, "the service takes %d such requests a second from one caller", b.rate)
	}
	b.whole[caller] = now.Add(owed)
	return nil
}
