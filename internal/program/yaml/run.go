package yaml

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// A worker spends its time blocked in the monitor, so there are enough to keep it busy, but
// not one for each of 100,000 resources.
const (
	minWorkers = 1024
	maxWorkers = 16384
)

// A run is one pass over a template. The check is a run too: one that calls no provider, so
// that every output is unknown.
type run struct {
	*template
	ctx      context.Context
	monitor  program.Monitor
	info     program.Info
	within   enclosure
	checking bool
	sink     func(diag.Diagnostic)

	pool      pool
	waiting   []atomic.Int32 // by declaration: its needs that have no outcome yet
	outcomes  []outcome      // by declaration
	instances instances
	reported  sync.Map
}

type outcome struct {
	term
	// failed means that this, or something that it needs, went wrong or was stopped.
	failed bool
}

// check finds the problems that show without a provider being called.
func (t *template) check(ctx context.Context, monitor program.Monitor, within enclosure) (problems diag.List) {
	r := &run{template: t, ctx: ctx, monitor: monitor, within: within, checking: true}
	r.sink = func(d diag.Diagnostic) { problems = append(problems, d) }
	r.evaluate(1) // one worker reports the same problems in the same words every time
	return problems
}

// deploy registers the resources, and gives the outputs to owner: the root or a component.
func (t *template) deploy(ctx context.Context, monitor program.Monitor, owner urn.URN, within enclosure) (value.Value, error) {
	info := monitor.Info()
	r := &run{template: t, ctx: ctx, monitor: monitor, within: within, sink: monitor.Report}
	workers := min(max(info.Parallel, minWorkers/2), maxWorkers/2) * 2
	if t.flawed { // a reference that closes a cycle waits for nothing
		workers = 1
	}
	r.evaluate(workers)

	var outputs []value.Field
	for _, d := range t.declarations {
		if result := r.outcomes[d.index]; d.kind == outputKind && !result.failed {
			outputs = append(outputs, value.Field{Key: d.name, Value: result.Value})
		}
	}
	all := value.Map(outputs...)
	err := monitor.RegisterOutputs(context.WithoutCancel(ctx), owner, all)
	if err == nil && slices.ContainsFunc(r.outcomes, func(o outcome) bool { return o.failed }) {
		err = program.ErrStopped
	}
	return all, err
}

// evaluate gives every declaration an outcome, each as soon as its needs have theirs.
func (r *run) evaluate(workers int) {
	r.info, r.pool.limit = r.monitor.Info(), workers
	r.waiting = make([]atomic.Int32, len(r.declarations))
	r.outcomes = make([]outcome, len(r.declarations))
	for i, d := range r.declarations {
		r.waiting[i].Store(int32(len(d.needs)))
		r.outcomes[i].term = unknownTerm() // what a reference that closes a cycle reads
	}
	first := slices.DeleteFunc(slices.Clone(r.declarations), func(d *declaration) bool { return len(d.needs) > 0 })
	if workers > 1 { // the longest chains start first
		slices.SortStableFunc(first, func(a, b *declaration) int { return b.ahead - a.ahead })
	}
	r.pool.submit(func() {
		for _, d := range first {
			r.pool.submit(func() { r.start(d) })
		}
	})
	r.pool.workers.Wait()
}

func (r *run) start(d *declaration) {
	tainted := slices.ContainsFunc(d.needs, func(need *declaration) bool { return r.outcomes[need.index].failed })
	switch {
	case tainted && !r.checking && !r.info.Preview:
		r.finish(d, outcome{unknownTerm(), true})
	case d.resource != nil:
		r.expand(d.resource, tainted)
	default:
		s := &scope{run: r}
		t := s.bounded(d.value)
		r.finish(d, outcome{t, s.failed || tainted})
	}
}

func (r *run) finish(d *declaration, result outcome) {
	r.outcomes[d.index] = result
	for _, dependent := range d.dependents {
		if r.waiting[dependent.index].Add(-1) == 0 {
			r.pool.submit(func() { r.start(dependent) })
		}
	}
}

// report passes a problem on, once: every instance of a resource would repeat it.
func (r *run) report(d diag.Diagnostic) {
	type identity struct {
		pos           diag.Pos
		path, message string
	}
	if _, again := r.reported.LoadOrStore(identity{d.Pos, d.Path.String(), d.Message}, true); !again {
		r.sink(d)
	}
}
