package fleet

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Task is one stack's part in a run. Tasks name each other by their place in the list.
type Task struct {
	Name string
	// Needs end before it starts. So do Expects, which may be out of date, and so give way
	// where they would close a cycle.
	Needs, Expects []int
	// Work reports whether the tasks that wait for this one may go on. Without Work they may not.
	Work func(Await) bool
}

// Await has a running task wait for another, and give up its slot meanwhile. It calls waiting
// first, unless the other has ended. Its error is a BlockedError, a CycleError or the context's.
type Await func(ctx context.Context, other int, waiting func()) error

// BlockedError says that the task By has ended, and lets none that waited for it go on.
type BlockedError struct {
	By   int
	Name string
}

func (e BlockedError) Error() string { return "blocked by " + e.Name }

// CycleError has a path of tasks that ends where it starts, each waiting for the next.
type CycleError []string

func (e CycleError) Error() string {
	return "stack references form a cycle, in which each waits for the next: " + strings.Join(e, " -> ")
}

type node struct {
	Task
	// waits holds the tasks that it waits for, and whether that is certain.
	waits                          map[int]bool
	started, hasSlot, over, passed bool
}

type schedule struct {
	mu      sync.Mutex
	changed sync.Cond
	nodes   []*node
	free    int
}

// Run does the tasks' work, at most parallel at a time, and starts none once ctx has ended.
// For each task with Work that never started, it returns why, as Await would.
func Run(ctx context.Context, tasks []Task, parallel int) (skipped []error) {
	s, skipped := newSchedule(tasks, parallel)
	s.grant()
	var all sync.WaitGroup
	for i, n := range s.nodes {
		if n.Work != nil && skipped[i] == nil {
			all.Go(func() { skipped[i] = s.run(ctx, i) })
		}
	}
	all.Wait()
	return skipped
}

func newSchedule(tasks []Task, parallel int) (s *schedule, cycles []error) {
	s, cycles = &schedule{free: parallel}, make([]error, len(tasks))
	s.changed.L = &s.mu
	for _, task := range tasks {
		n := &node{Task: task, waits: map[int]bool{}, over: task.Work == nil}
		for _, other := range task.Needs {
			n.waits[other] = true
		}
		s.nodes = append(s.nodes, n)
	}
	for i, n := range s.nodes {
		for _, other := range n.Needs {
			if cycles[i] == nil && !n.over {
				cycles[i] = s.cycle(i, other)
			}
		}
	}
	for i, n := range s.nodes {
		n.over = n.over || cycles[i] != nil
	}
	for i, n := range s.nodes {
		for _, other := range n.Expects {
			if !n.waits[other] && s.path(other, i, false, map[int]bool{}) == nil {
				n.waits[other] = false
			}
		}
	}
	return s, cycles
}

// path leads from one task to another through those that have not ended, or is nil.
func (s *schedule) path(from, to int, onlyCertain bool, seen map[int]bool) []int {
	n := s.nodes[from]
	if from == to {
		return []int{to}
	} else if seen[from] || n.over {
		return nil
	}
	seen[from] = true
	for _, next := range slices.Sorted(maps.Keys(n.waits)) {
		if n.waits[next] || !onlyCertain {
			if rest := s.path(next, to, onlyCertain, seen); rest != nil {
				return append([]int{from}, rest...)
			}
		}
	}
	return nil
}

// cycle is the error for a task whose wait for other could never end, or nil.
func (s *schedule) cycle(task, other int) error {
	back := s.path(other, task, true, map[int]bool{})
	if back == nil {
		return nil
	}
	names := CycleError{s.nodes[task].Name}
	for _, i := range back {
		names = append(names, s.nodes[i].Name)
	}
	return names
}

func (s *schedule) run(ctx context.Context, task int) error {
	n := s.nodes[task]
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.turn(ctx, n)
	if n.started = err == nil; n.started {
		s.mu.Unlock()
		passed := n.Work(func(ctx context.Context, other int, waiting func()) error { return s.await(ctx, task, other, waiting) })
		s.mu.Lock()
		n.passed = passed
	}
	n.over = true
	s.release(n)
	return err
}

func (s *schedule) await(ctx context.Context, task, other int, waiting func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, awaited := s.nodes[task], s.nodes[other]
	if awaited.passed {
		return nil
	} else if err := s.cycle(task, other); err != nil {
		return err
	}
	s.dropExpectations(other, task)
	n.waits[other] = true
	if !awaited.over {
		s.release(n)
		s.mu.Unlock()
		waiting()
		s.mu.Lock()
	}
	return s.turn(ctx, n)
}

// dropExpectations cuts every path between two tasks. None of them is certain throughout.
func (s *schedule) dropExpectations(from, to int) {
	for path := s.path(from, to, false, map[int]bool{}); path != nil; path = s.path(from, to, false, map[int]bool{}) {
		for len(path) > 2 && s.nodes[path[0]].waits[path[1]] {
			path = path[1:]
		}
		delete(s.nodes[path[0]].waits, path[1])
	}
}

// turn waits, with the lock, until a task may go on or never will.
func (s *schedule) turn(ctx context.Context, n *node) error {
	defer context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.changed.Broadcast()
	})()
	for ; ctx.Err() == nil; s.changed.Wait() {
		if ready, blocker := s.standing(n); blocker >= 0 {
			return BlockedError{blocker, s.nodes[blocker].Name}
		} else if ready && n.hasSlot {
			return nil
		}
	}
	return ctx.Err()
}

// standing reports whether all that a task waits for has passed, and the first that will not, or -1.
func (s *schedule) standing(n *node) (ready bool, blocker int) {
	ready, blocker = true, -1
	for i := range n.waits {
		other := s.nodes[i]
		if ready = ready && other.passed; other.over && !other.passed && (blocker < 0 || i < blocker) {
			blocker = i
		}
	}
	return ready, blocker
}

func (s *schedule) release(n *node) {
	if n.hasSlot {
		n.hasSlot = false
		s.free++
	}
	s.grant()
	s.changed.Broadcast()
}

// grant hands out the free slots: first to tasks that have started, since those hold a lease and a program.
func (s *schedule) grant() {
	for _, started := range []bool{true, false} {
		for _, n := range s.nodes {
			if s.free > 0 && n.started == started && !n.over && !n.hasSlot {
				if n.hasSlot, _ = s.standing(n); n.hasSlot {
					s.free--
				}
			}
		}
	}
}

// Order lists the numbers below n so that, cycles apart, each comes after those that before gives for it.
func Order(n int, before func(int) []int) (order []int) {
	seen := make([]bool, n)
	var visit func(int)
	visit = func(i int) {
		if !seen[i] {
			seen[i] = true
			for _, other := range before(i) {
				visit(other)
			}
			order = append(order, i)
		}
	}
	for i := range n {
		visit(i)
	}
	return order
}
