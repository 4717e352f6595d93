package engine

import (
	"container/heap"
	"context"
	"sync"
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
	if s.free > 0 {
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

func (s *slots) giveBack() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.waiting) > 0 {
		if next := heap.Pop(&s.waiting).(*waiter); !next.abandoned {
			close(next.granted)
			return
		}
	}
	s.free++
}
