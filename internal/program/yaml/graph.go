package yaml

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
)

// longestCycleShown bounds one message, not the search.
const longestCycleShown = 20

// link fills in dependents and ahead. It reports each cycle and cuts the edge that closes it, so that
// everything else can still be checked.
func link(declarations []*declaration) diag.List {
	const unvisited, finished = 0, -1
	type visit struct {
		*declaration
		next int // index into needs
	}
	var problems diag.List
	var stack []visit
	var needsFirst []*declaration
	depth := make([]int, len(declarations)) // on the stack, counting from 1
	enter := func(d *declaration) {
		slices.SortFunc(d.needs, func(a, b *declaration) int { return cmp.Compare(a.index, b.index) })
		d.needs = slices.Compact(d.needs)
		stack = append(stack, visit{declaration: d})
		depth[d.index] = len(stack)
	}
	for _, root := range declarations {
		if depth[root.index] == unvisited {
			enter(root)
		}
		for len(stack) > 0 {
			top := &stack[len(stack)-1]
			if top.next == len(top.needs) {
				top.needs = slices.DeleteFunc(top.needs, func(d *declaration) bool { return d == nil })
				needsFirst = append(needsFirst, top.declaration)
				depth[top.index], stack = finished, stack[:len(stack)-1]
				continue
			}
			need := top.needs[top.next]
			top.next++
			if at := depth[need.index]; at > 0 {
				top.needs[top.next-1] = nil
				cycle := stack[at-1:]
				problems = append(problems, cycleProblem(need, len(cycle), func(i int) string { return cycle[i].name }))
				continue
			}
			need.dependents = append(need.dependents, top.declaration)
			if depth[need.index] == unvisited {
				enter(need)
			}
		}
	}
	for _, d := range slices.Backward(needsFirst) {
		chain := d.ahead
		if d.resource != nil {
			chain++
		}
		for _, need := range d.needs {
			need.ahead = max(need.ahead, chain)
		}
	}
	return problems
}

func cycleProblem(first *declaration, length int, name func(int) string) diag.Diagnostic {
	var names []string
	for i := range min(length, longestCycleShown) {
		names = append(names, name(i))
	}
	if length > longestCycleShown {
		names = append(names, fmt.Sprintf("(%d more)", length-longestCycleShown))
	}
	return diag.Errorf(first.pos, "these form a dependency cycle: %s -> %s", strings.Join(names, " -> "), first.name).
		WithHint("Each needs the next. Remove one of the references.")
}

// A pool runs tasks in order of arrival, on at most limit goroutines.
type pool struct {
	limit   int
	workers sync.WaitGroup

	mu      sync.Mutex
	running int
	queue   []func()
}

func (p *pool) submit(task func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue = append(p.queue, task)
	if p.running < p.limit {
		p.running++
		p.workers.Go(func() {
			for task := p.next(); task != nil; task = p.next() {
				task()
			}
		})
	}
}

func (p *pool) next() (task func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.queue) == 0 {
		p.running--
		return nil
	}
	task, p.queue[0] = p.queue[0], nil
	p.queue = p.queue[1:]
	return task
}
