package goprogram

import "sync"

// group counts the work that is going on within a program or a component.
type group struct {
	outer *group

	mu      sync.Mutex
	changed sync.Cond
	working int
	closed  bool
}

func newGroup(outer *group) *group {
	g := &group{outer: outer}
	g.changed.L = &g.mu
	return g
}

// enter counts one piece of work here and in the groups around, unless this has finished.
func (g *group) enter() bool {
	if g == nil {
		return true
	} else if !g.outer.enter() {
		return false
	}
	g.mu.Lock()
	closed := g.closed
	if !closed {
		g.working++
	}
	g.mu.Unlock()
	if closed {
		g.outer.leave()
	}
	return !closed
}

func (g *group) leave() {
	for ; g != nil; g = g.outer {
		g.mu.Lock()
		if g.working--; g.working == 0 {
			g.changed.Broadcast()
		}
		g.mu.Unlock()
	}
}

// finish waits until no work is left, and admits no more.
func (g *group) finish() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.working > 0 {
		g.changed.Wait()
	}
	g.closed = true
}
