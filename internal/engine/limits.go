package engine

import (
	"context"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/callpolicy"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/timing"
	"github.com/corbel-iac/corbel/internal/urn"
)

// Clock is the time that retries and rate limits go by.
type Clock interface {
	Now() time.Time
	// Sleep returns early if the context ends.
	Sleep(ctx context.Context, duration time.Duration)
}

type systemClock struct{}

func (systemClock) Now() time.Time { return time.Now() }

func (systemClock) Sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
}

// sleep ends as soon as the run stops.
func (r *run) sleep(duration time.Duration) {
	if duration > 0 {
		r.Clock.Sleep(r.going, duration)
	}
}

// gate enforces one of the project's limits, through all of an engine's passes.
type gate struct {
	callpolicy.Entry[callpolicy.Limit]
	room chan struct{}
	// turn is held by the call that starts next, and guards the earliest time for that.
	turn     chan struct{}
	earliest time.Time
}

func newGates(limits []callpolicy.Entry[callpolicy.Limit]) (gates []*gate) {
	for _, limit := range limits {
		gates = append(gates, &gate{Entry: limit, room: make(chan struct{}, limit.Setting.Concurrency), turn: make(chan struct{}, 1)})
	}
	return gates
}

// tickets are the places that a call holds.
type tickets []chan struct{}

func (t *tickets) take(ctx context.Context, from chan struct{}) {
	select {
	case from <- struct{}{}:
		*t = append(*t, from)
	case <-ctx.Done():
	}
}

func (t *tickets) giveBack() {
	for _, to := range *t {
		<-to
	}
}

// enter waits until a call may start, and fails if the run stops first. Every call takes its
// places in one order, with the run's own slot last, and waits for no other call while it has
// them all, so limits cannot deadlock. leave may be called more than once.
func (r *run) enter(target callpolicy.Target, paced bool) (leave func(), err error) {
	var places, turns tickets
	defer turns.giveBack()
	var pacing []*gate
	limited := r.Timings.Wait(timing.Limit, target.Resource)
	for _, g := range r.gates {
		if !g.Selects(target) {
			continue
		}
		if g.Setting.Concurrency > 0 {
			places.take(r.going, g.room)
		}
		if paced && g.Setting.Interval > 0 && !r.Validating { // its providers are stand-ins
			pacing = append(pacing, g)
		}
	}
	for _, g := range pacing {
		if turns.take(r.going, g.turn); !r.stopped() {
			r.sleep(g.earliest.Sub(r.Clock.Now()))
		}
	}
	if len(places)+len(pacing) > 0 {
		limited.End()
	}
	defer r.Timings.Wait(timing.Slot, target.Resource).End()
	ahead := r.aheadOf(target.Resource)
	slotted, since := r.slots.take(r.going, ahead), time.Now()
	leave = sync.OnceFunc(func() {
		if slotted {
			r.slots.giveBack(ahead, time.Since(since))
		}
		places.giveBack()
	})
	if r.stopped() {
		leave()
		return nil, program.ErrStopped
	}
	// Counted from now, or calls that a full run has held up would all start together.
	for _, g := range pacing {
		g.earliest = r.Clock.Now().Add(g.Setting.Interval)
	}
	return leave, nil
}

func (r *run) aheadOf(u urn.URN) int {
	if d := locked(r, func() *declaration { return r.declared[u] }); d != nil {
		return d.ahead
	}
	return 0
}
