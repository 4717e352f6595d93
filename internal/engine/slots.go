package engine

import (
	"container/heap"
	"context"
	"sync"
	"time"
)

// slots bounds the calls that run at once. A free one goes to the waiter with the most still
// to come after it, so that a long chain is not left for last, and among equals to the first.
type slots struct {
	mu       sync.Mutex
	free     int
	waiting  waiters
	arrivals int
}

type waiter struct {
	ahead, arrival int
	// granted is closed once the slot is the waiter's.
	granted   chan struct{}
	abandoned bool
}

type waiters []*waiter

func (w waiters) Len() int      { return len(w) }
func (w waiters) Swap(i, j int) { w[i], w[j] = w[j], w[i] }
func (w *waiters) Push(x any)   { *w = append(*w, x.(*waiter)) }

func (w waiters) Less(i, j int) bool {
	return w[i].ahead > w[j].ahead || (w[i].ahead == w[j].ahead && w[i].arrival < w[j].arrival)
}

func (w *waiters) Pop() any {
	last := (*w)[len(*w)-1]
	*w = (*w)[:len(*w)-1]
	return last
}

// take reports whether it got a slot before ctx ended.
func (s *slots) take(ctx context.Context, ahead int) bool {
	s.mu.Lock()
	if s.free > 0 && s.leads(ahead) {
		s.free--
		s.mu.Unlock()
		return true
	}
	s.arrivals++
	own := &waiter{ahead: ahead, arrival: s.arrivals, granted: make(chan struct{})}
	heap.Push(&s.waiting, own)
	s.mu.Unlock()
	select {
	case <-own.granted:
		return true
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-own.granted:
		return true
	default:
		own.abandoned = true
		return false
	}
}

// leads reports whether a call has more to come after it than every waiter.
func (s *slots) leads(ahead int) bool { return len(s.waiting) == 0 || ahead > s.waiting[0].ahead }

// A chain's next call comes just after its last one has freed a slot. If a waiter got that
// slot, the chain would wait a whole call for the next, so the slot lingers for a moment.
const (
	lingerShare   = 10
	leastLinger   = 2 * time.Millisecond
	longestLinger = 50 * time.Millisecond
)

// giveBack frees a slot that was taken with ahead, and held for so long.
func (s *slots) giveBack(ahead int, held time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free++
	if linger := min(held/lingerShare, longestLinger); linger >= leastLinger && len(s.waiting) > 0 && s.leads(ahead-1) {
		time.AfterFunc(linger, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.grant()
		})
		return
	}
	s.grant()
}

// grant gives one free slot, if there is one, to the first waiter.
func (s *slots) grant() {
	for s.free > 0 && len(s.waiting) > 0 {
		if next := heap.Pop(&s.waiting).(*waiter); !next.abandoned {
			s.free--
			close(next.granted)
			return
		}
	}
}
