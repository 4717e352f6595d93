// Package engine turns goals into steps, runs them concurrently, journals them and emits
// events. It knows no protocol, no language and no database.
package engine

import (
	"context"
	"crypto/rand"
	mathrand "math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corbel-iac/corbel/internal/callpolicy"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/timing"
	"github.com/corbel-iac/corbel/internal/value"
)

// DefaultParallel bounds the provider calls that run at once.
const DefaultParallel = 16

// Options describe one update, refresh or destroy.
type Options struct {
	Kind                         event.Kind
	Organization, Project, Stack string
	// Program is run by an update, and with RunProgram by a refresh or destroy: there it changes
	// nothing, and only gives providers their configuration and registers hooks.
	Program    program.Program
	RunProgram bool
	// Opaque says that Program cannot tell when an unknown value hides declarations, as one
	// does inside an SDK's apply.
	Opaque bool
	// Validating says that a preview only looks for mistakes, and may have unknowns in Config.
	Validating bool
	// Config maps NAMESPACE:KEY to its value, and configures default providers.
	Config value.Value
	Loader providers.Loader
	// Dir, Env and Verbose are passed to providers.
	Dir     string
	Env     []string
	Verbose bool

	Selection plan.Selection
	Parallel  int
	// Refresh reads every selected object first. AcceptMissing believes a provider that finds
	// most of them gone.
	Refresh, AcceptMissing bool
	// MustFind doubts a provider that finds even one object gone, since none has been seen yet.
	MustFind bool

	// ContinueOnError has a failed step skip only what depends on it.
	ContinueOnError bool

	// Return makes an update a rollback. Its Program must declare the target.
	Return *plan.Return
	// Imports make an update an import, which has no Program.
	Imports *Imports
	// RollsBack has a preview name what a rollback after a failure could not undo.
	RollsBack bool
	// Checks, if set, is given the stack's outputs once all but an update's last deletes has
	// succeeded. An error fails the update.
	Checks func(ctx context.Context, outputs value.Value, report func(diag.Diagnostic)) error
	// PreviewChecks stands in for Checks in a preview, where outputs may hold unknowns.
	PreviewChecks func(outputs value.Value) diag.List

	// Calls holds the project's retries, limits and timeouts. Clock, and Chance from 0 to 1,
	// decide their waits; they are the real ones if nil.
	Calls  callpolicy.Policy
	Clock  Clock
	Chance func() float64

	// Unlocked, if set, is called at the end of a preview that began before its key was known to be right.
	Unlocked func() error
	// Seed is the source of generated names. It is random if nil.
	Seed []byte
	// Binding ties an apply to its forecast. Reconfirm, if set, may allow steps that go beyond
	// it, other than a value that differs from a bound one. It is called one at a time.
	Binding   plan.Binding
	Reconfirm func(ctx context.Context, surprise *event.Surprise) (bool, error)
	// Rules, if set, judges each step: all at the end of a preview, and in an apply each just
	// before it takes effect. An error refuses it. It is called concurrently.
	Rules func(step *event.Step, preview bool) diag.List

	Events event.Sink
	// Timings, if set, records where the time goes.
	Timings *timing.Recorder
	// Secrets collects what must be masked in text.
	Secrets *secret.Set
	// Abort, once closed, abandons the changing calls that cancelling a pass's context lets finish.
	Abort <-chan struct{}
}

// Journal makes entries durable, in the order in which they are appended.
type Journal interface {
	Append(entry state.Entry) (wait func() error)
	// Flush waits for every entry so far.
	Flush() error
	// Check fails unless a changing call may start now.
	Check() error
}

// Engine runs the passes of one update, which share their providers.
type Engine struct {
	Options
	pool   pool
	gates  []*gate
	emitMu sync.Mutex
	// latest is the pass that providers, which outlive a pass, are speaking to.
	latest atomic.Pointer[run]
}

// New prepares an update. Close it to end its providers.
func New(options Options) *Engine {
	if options.Parallel <= 0 {
		options.Parallel = DefaultParallel
	}
	if options.Seed == nil {
		options.Seed = []byte(rand.Text() + rand.Text())
	}
	options.Refresh = options.Refresh || options.Kind == event.KindRefresh
	options.Secrets.Add(options.Config)
	if options.Clock == nil {
		options.Clock = systemClock{}
	}
	if options.Chance == nil {
		options.Chance = mathrand.Float64
	}
	return &Engine{Options: options, gates: newGates(options.Calls.Limits)}
}

// Outcome is the result of a pass.
type Outcome struct {
	Summary *event.Summary
	// Problems are the errors that were reported.
	Problems diag.List
	// Stopped is why the pass was cancelled, if it was.
	Stopped error
	// Doubts lists the operations whose outcome is still unknown.
	Doubts []*state.Operation
	// Writes says whether the pass changed, or would change, anything in the state.
	Writes bool
	// Readings counts the entries, at the start of the pass, that only caught up with the world.
	Readings int
	// Blind says that the program may have left out declarations which it could not name.
	Blind bool
	// Final says that one of the deletes at the end of the pass has happened.
	Final bool
	// Forecast is set by a preview.
	Forecast *plan.Forecast
	// Expected is the state that a preview expects its apply to leave.
	Expected *state.State
}

// Preview works out what Apply would do, and changes nothing.
func (e *Engine) Preview(ctx context.Context, current *state.State) Outcome {
	return e.newRun(ctx, current.Clone(), nil, nil).execute()
}

// Apply makes the changes, and folds each into current as it journals it. Without a forecast,
// each decision is made from what has been declared so far.
func (e *Engine) Apply(ctx context.Context, current *state.State, journal Journal, forecast *plan.Forecast) Outcome {
	return e.newRun(ctx, current, journal, forecast).execute()
}

// Close ends every provider.
func (e *Engine) Close() error {
	defer e.Timings.Phase("closing providers").End()
	return e.pool.close()
}

func (e *Engine) emit(happened event.Event) {
	e.emitMu.Lock()
	defer e.emitMu.Unlock()
	e.Events(happened)
}

// Mask hides the secrets in a diagnostic.
func (e *Engine) Mask(d diag.Diagnostic) diag.Diagnostic {
	d.Message, d.Hint = e.Secrets.Mask(d.Message), e.Secrets.Mask(d.Hint)
	if path := d.Path.String(); e.Secrets.Mask(path) != path {
		d.Path = d.Path[:1]
	}
	return d
}

func (e *Engine) say(d diag.Diagnostic) {
	e.emit(event.Message{Time: time.Now(), Diagnostic: e.Mask(d)})
}

// relay passes on what a provider says, placed at the declaration that it is about.
func (e *Engine) relay(d diag.Diagnostic) {
	if r := e.latest.Load(); d.Severity <= diag.Warning {
		d = locked(r, func() *declaration { return r.declared[d.URN] }).place(d)
	}
	e.say(d)
}
