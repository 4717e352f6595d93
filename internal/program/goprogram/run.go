package goprogram

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/program/link"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// patience is how long a cancelled run waits for code that does not look at its context.
const patience = 5 * time.Second

// run is one pass over a program, or over one component of a provider's.
type run struct {
	ctx    context.Context
	engine link.Engine
	info   link.Info
	// secrets are those that the user's code has had in clear.
	secrets secret.Set
	failed  atomic.Bool
	// hides says that an unknown value has kept some code from running.
	hides atomic.Bool

	// calling is held, shared, by each call of the engine, and guards over.
	calling sync.RWMutex
	over    bool

	mu       sync.Mutex
	exports  map[string]export
	stacks   map[string]*resource
	reported map[link.Remark]bool
}

type export struct {
	future *Future
	place  link.Place
}

func start(ctx context.Context, engine link.Engine) (*run, error) {
	hello, err := engine.Ask(ctx, link.Request{Hello: true})
	if err != nil {
		return nil, err
	}
	return &run{
		ctx: ctx, engine: engine, info: *hello.Info,
		exports: map[string]export{}, stacks: map[string]*resource{}, reported: map[link.Remark]bool{},
	}, nil
}

// Run runs a stack's program. Its problems are reported to the engine, and leave program.ErrStopped.
func Run(ctx context.Context, engine link.Engine, code func(*Scope) error) error {
	r, err := start(ctx, engine)
	if err != nil {
		return err
	}
	root, err := r.ask(link.Request{Declare: &link.Declaration{Type: urn.StackType, Name: r.info.Project + "-" + r.info.Stack, Local: true}})
	if err != nil {
		return err
	}
	return r.perform(code, func() { r.export(root.URN) })
}

// perform runs code, and after all that it has started, conclude. Then the engine hears no more of the run.
func (r *run) perform(code func(*Scope) error, conclude func()) error {
	top := &Scope{Context: r.ctx, run: r, work: newGroup(nil)}
	top.Go(code)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		top.work.finish()
		_ = r.fail(guardGoroutine(conclude), link.Place{})
	}()
	select {
	case <-ended:
	case <-r.ctx.Done():
		select {
		case <-ended:
		case <-time.After(patience):
		}
	}
	r.calling.Lock()
	defer r.calling.Unlock()
	if r.over = true; r.failed.Load() || r.ctx.Err() != nil {
		return program.ErrStopped
	}
	return nil
}

var errGoexit = errors.New("the program ended its goroutine, as t.Fatal does, so it may not have declared all it wants")

// guardGoroutine runs code that may end its goroutine in one of its own.
func guardGoroutine(code func()) error {
	err, ended := errGoexit, make(chan struct{})
	go func() {
		defer close(ended)
		err = guard(func() error { code(); return nil })
	}()
	<-ended
	return err
}

func (r *run) ask(request link.Request) (link.Response, error) {
	r.calling.RLock()
	defer r.calling.RUnlock()
	if r.over {
		return link.Response{}, program.ErrStopped
	}
	ctx := r.ctx
	if request.Declare == nil && request.Invoke == nil { // what is known by now is worth keeping
		ctx = context.WithoutCancel(ctx)
	}
	response, err := r.engine.Ask(ctx, request)
	if err == nil {
		err = response.Err()
	}
	return response, err
}

// fail fails the run, if there is an error, and returns what its consequences should give: those
// have nothing more to say.
func (r *run) fail(err error, place link.Place) error {
	if err == nil {
		return nil
	}
	r.failed.Store(true)
	if cancelled := r.ctx.Err(); errors.Is(err, program.ErrStopped) || (cancelled != nil && errors.Is(err, cancelled)) {
		return program.ErrStopped
	}
	for _, remark := range link.Remarks(placed(err, place)) {
		r.mu.Lock()
		again := r.reported[remark]
		r.reported[remark] = true
		r.mu.Unlock()
		if !again {
			r.report(remark)
		}
	}
	return program.ErrStopped
}

func (r *run) report(remark link.Remark) {
	remark.Message, remark.Hint = r.secrets.Mask(remark.Message), r.secrets.Mask(remark.Hint)
	if _, err := r.ask(link.Request{Report: &remark}); err != nil && remark.Severity == diag.Error {
		r.failed.Store(true)
	}
}

// export gives the root the outputs that could be worked out.
func (r *run) export(root urn.URN) {
	var fields []value.Field
	for name, exported := range r.exports {
		v, err := r.await(exported.future)
		if errors.Is(err, ErrUndecided) {
			v, err = value.Unknown(), nil
		}
		if r.fail(err, exported.place) == nil {
			fields = append(fields, value.Field{Key: name, Value: r.secrets.Mark(v)})
		}
	}
	outputs := []value.Value{value.Map(fields...)}
	if r.hides.Load() { // the code that did not run may export the others
		outputs = append(outputs, value.Unknown())
	}
	for _, all := range outputs {
		_, err := r.ask(link.Request{Outputs: &link.Outputs{URN: root, Values: link.Value{Value: all}}})
		_ = r.fail(err, link.Place{})
	}
}
