// Package goprogram runs the programs and components that are written with package sdk, which
// is a typed face on it.
package goprogram

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/value"
)

// Future is a value that may not be there yet. Either a task settles it, or it is computed from
// its needs when it is first awaited.
type Future struct {
	// run is nil for what no resource goes into.
	run *run
	// arrived is closed once a task has settled it, and is nil if none does.
	arrived chan struct{}

	inputs []*Future
	// compute may give another future to take the value from.
	compute  func(inputs []value.Value) (*Future, error)
	computed sync.Once
	next     *Future
	failure  error

	result atomic.Pointer[result]

	mu sync.Mutex
	// later are the needs that it has gained since it was made.
	later []*Future
}

type result struct {
	value value.Value
	err   error
}

var (
	errCycle = diag.Diagnostic{Message: "this can never finish: it waits for a value that waits for it", Hint: "A resource or a component cannot use its own outputs."}
	errStale = diag.Diagnostic{
		Message: "this uses an Output of another run",
		Hint:    "An update runs the program twice, to preview and to apply, so keep no Output outside of it. StackOutput reads another stack's.",
	}
)

// Constant is a future that has its value.
func Constant(v value.Value) *Future { return settled(v, nil) }

// Failed is a future that gives its error to whatever uses it.
func Failed(err error) *Future { return settled(value.Value{}, err) }

func settled(v value.Value, err error) *Future {
	f := &Future{}
	f.result.Store(&result{v, err})
	return f
}

func derive(inputs []*Future, compute func([]value.Value) (*Future, error)) *Future {
	f := &Future{inputs: inputs, compute: compute}
	if at := slices.IndexFunc(inputs, func(input *Future) bool { return input.run != nil }); at >= 0 {
		f.run = inputs[at].run
	}
	return f
}

// promise is a future for a task to settle.
func (r *run) promise(needs ...*Future) *Future {
	return &Future{run: r, arrived: make(chan struct{}), inputs: needs}
}

func (f *Future) settle(v value.Value, err error) {
	f.result.Store(&result{v, err})
	close(f.arrived)
}

// await blocks until the future has its value, or the run is cancelled.
func (r *run) await(f *Future) (value.Value, error) {
	if f.run != nil && f.run != r {
		return value.Value{}, errStale
	}
	if known := f.result.Load(); known != nil {
		return known.value, known.err
	}
	if f.arrived != nil {
		select {
		case <-f.arrived:
			return r.await(f)
		case <-r.ctx.Done():
			return value.Value{}, program.ErrStopped
		}
	}
	inputs, err := r.awaitAll(f.inputs)
	if err != nil {
		return value.Value{}, err
	}
	f.computed.Do(func() {
		f.failure = errors.New("a function of Map ended its goroutine")
		if f.next, f.failure = f.compute(inputs); f.failure == nil {
			f.failure = f.alsoNeed(f.next)
		}
	})
	if f.failure != nil {
		return value.Value{}, f.failure
	}
	v, err := r.await(f.next)
	if err == nil && (f.next.run == nil || f.next.run == f.run) {
		f.result.Store(&result{value: v})
	}
	return v, err
}

func (r *run) awaitAll(futures []*Future) (values []value.Value, err error) {
	values = make([]value.Value, len(futures))
	for i, f := range futures {
		if values[i], err = r.await(f); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// alsoNeed adds a need, and fails if that closes a cycle. Only such needs can: the others were
// made before the future was. Of two that race, at least one sees the other's.
func (f *Future) alsoNeed(need *Future) error {
	f.note(need)
	if need.waitsFor(f, map[*Future]bool{}) {
		return errCycle
	}
	return nil
}

func (f *Future) note(need *Future) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.later = append(f.later, need)
}

func (f *Future) waitsFor(target *Future, seen map[*Future]bool) bool {
	if f == target {
		return true
	} else if seen[f] || f.result.Load() != nil {
		return false
	}
	seen[f] = true
	f.mu.Lock()
	needs := slices.Concat(f.inputs, f.later)
	f.mu.Unlock()
	return slices.ContainsFunc(needs, func(need *Future) bool { return need.waitsFor(target, seen) })
}
