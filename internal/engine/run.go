package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/asset"
	"github.com/corbel-iac/corbel/internal/callpolicy"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/timing"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

var (
	// errReported ends a step whose cause the user has been told.
	errReported = errors.New("already reported")
	// errAgain ends an attempt that is to be repeated.
	errAgain = errors.New("try again")
	// errInDoubt ends a step that has, or would touch, an unknown outcome.
	errInDoubt = errors.New("in doubt")
)

// run is one pass. A preview is a run with no journal: it folds the results that it expects
// into a copy of the state.
type run struct {
	*Engine
	ctx      context.Context
	journal  Journal
	forecast *plan.Forecast
	preview  bool
	slots    slots
	// going ends with ctx, or once halt is called.
	going    context.Context
	halt     func()
	prepare  func()
	finishUp func()
	// starting lasts until the program's first goal.
	starting *timing.Timer
	// recorded holds, by package, what made the records that the run began with.
	recorded map[string]providers.Implementation

	mu    sync.Mutex
	state *state.State
	scope *plan.Scope
	// busy records belong to a step in flight; freed signals each release.
	busy  map[state.Key]bool
	freed sync.Cond
	// declared finds a declaration by its URN, claimed by a former one, and owners by its record.
	declared, claimed map[urn.URN]*declaration
	owners            map[state.Key]*declaration
	defaults          map[urn.URN]func() *declaration
	doubts            map[state.Key]*state.Operation
	namesakes         map[identity][]state.Key
	hooks             map[hookName]program.Hook
	invoked           map[callpolicy.Target]bool
	transforms        []program.Transform
	invokeTransforms  []program.InvokeTransform
	// parked holds the transforms of remote components, for when their providers declare them.
	parked    map[urn.URN][]program.Transform
	undecided []func(urn.URN) bool
	// unbuilt lists the components whose children are undecided.
	unbuilt []urn.URN
	// blind says that unknown values may have hidden any declaration.
	blind bool
	// shared holds the records whose object may have been overwritten by one that a rollback removes.
	shared map[state.Key]bool
	// entries counts what has been journaled, and readings what had been after catching up.
	entries, readings int
	// adopting says that the pass only finds the object of a create in doubt.
	adopting bool
	// undone holds the records whose update a rollback has taken back.
	undone    map[state.Key]bool
	final     bool
	questions questions
	setbacks  setbacks
	// repeated is the create in doubt that the call in hand makes again.
	repeated *state.Operation
	// stale says that some record keeps edges which the program has not confirmed.
	stale        bool
	writes       bool
	delivered    value.Value
	problems     diag.List
	reported     map[string]bool
	log          stepLog
	priorOutputs value.Value
}

func (e *Engine) newRun(ctx context.Context, current *state.State, journal Journal, forecast *plan.Forecast) *run {
	ctx = asset.WithEnv(ctx, e.Env)
	r := &run{
		Engine: e, ctx: ctx, journal: journal, forecast: forecast, preview: journal == nil,
		slots: slots{free: e.Parallel}, recorded: map[string]providers.Implementation{},
		state: current, scope: plan.NewScope(e.Selection, current), busy: map[state.Key]bool{},
		declared: map[urn.URN]*declaration{}, claimed: map[urn.URN]*declaration{}, owners: map[state.Key]*declaration{},
		defaults: map[urn.URN]func() *declaration{}, doubts: map[state.Key]*state.Operation{},
		undone: map[state.Key]bool{}, shared: map[state.Key]bool{}, hooks: map[hookName]program.Hook{}, parked: map[urn.URN][]program.Transform{},
		namesakes: map[identity][]state.Key{}, reported: map[string]bool{}, log: newStepLog(), priorOutputs: current.Outputs(),
		setbacks: newSetbacks(),
	}
	r.freed.L, r.invoked = &r.mu, map[callpolicy.Target]bool{}
	r.going, r.halt = context.WithCancel(ctx)
	e.latest.Store(r)
	// An update prepares at its first goal, so that a program's own checks come before any change.
	r.prepare = sync.OnceFunc(r.beforeProgram)
	r.finishUp = sync.OnceFunc(r.afterProgram)
	// A provider that asks for no version keeps its own, and does not take up one that another asked for.
	unversioned := map[string]bool{}
	for _, record := range current.Records() {
		e.Secrets.Add(record.ID, record.Inputs, record.Outputs, record.ImportID)
		r.noteIdentity(record)
		if !record.IsProvider() || len(current.Served(record)) == 0 {
			continue
		}
		if name, asks := urn.Package(record.Type), record.Package.AskedVersion != ""; !asks || !unversioned[name] {
			r.recorded[name], unversioned[name] = record.Package.Implementation, !asks
		}
	}
	for _, operation := range current.Pending() {
		r.doubts[operation.Record.Key] = operation
	}
	return r
}

func (r *run) execute() Outcome {
	defer r.Timings.Pass(r.preview, r.Parallel).End()
	began := time.Now()
	r.emit(event.Began{Time: began, Kind: r.shownKind(), Preview: r.preview, Project: r.Project, Stack: r.Stack, Config: r.Config})
	if r.Imports != nil {
		r.importAll()
		return r.conclude(began)
	}
	if r.runsProgram() {
		r.runProgram()
	}
	r.finishUp()
	r.skipUndeleted()
	if r.Kind == event.KindUpdate && r.healthy() && len(r.doubts) == 0 {
		r.settleOutputs()
	}
	return r.conclude(began)
}

func (r *run) runsProgram() bool { return r.Kind == event.KindUpdate || r.RunProgram }

// passive reports whether the program runs without its goals being pursued.
func (r *run) passive() bool { return r.Kind != event.KindUpdate && r.RunProgram }

func (r *run) shownKind() event.Kind {
	if r.Return != nil {
		return event.KindRollback
	} else if r.Imports != nil {
		return event.KindImport
	}
	return r.Kind
}

func (r *run) beforeProgram() {
	r.starting.End()
	defer r.Timings.Phase("catching up with the world").End()
	defer r.Timings.Barrier()
	r.investigate()
	r.catchUp(r.Refresh && !r.passive())
	if r.readings = locked(r, func() int { return r.entries }); r.Return != nil && r.healthy() {
		if r.revive(); r.Return.Undo && !r.stopped() {
			r.retreat()
		}
	}
}

// afterProgram does what needs the whole of what the program declares.
func (r *run) afterProgram() {
	if r.healthy() {
		r.reportAll(append(r.scope.Unmatched(), r.unfulfilled()...))
	}
	if r.healthy() {
		r.prepare()
	}
	if r.healthy() && r.passive() {
		// What the program declared says nothing about what stays.
		r.owners = map[state.Key]*declaration{}
		r.catchUp(r.Refresh)
	}
	if r.Checks != nil && r.PreviewChecks != nil && r.preview && r.healthy() {
		r.reportAll(r.PreviewChecks(r.delivered))
	}
	if r.Checks != nil && !r.preview && r.healthy() && len(r.doubts) == 0 {
		r.fail(nil, r.Checks(r.ctx, r.delivered, r.Report))
	}
	// While anything is in doubt the program's picture is incomplete, so an update deletes nothing.
	if (r.healthy() || r.removesDespiteSetbacks()) && (r.Kind == event.KindDestroy || (r.Kind == event.KindUpdate && len(r.doubts) == 0)) {
		r.Timings.Barrier()
		r.removeUnwanted()
	} else if r.healthy() && r.Kind == event.KindUpdate && slices.ContainsFunc(r.state.Records(), func(record *state.Record) bool {
		return r.owners[record.Key] == nil && record.HasObject() && !record.External
	}) {
		r.Report(diag.Warningf(diag.Pos{}, "nothing is deleted while anything is in doubt, and some deletes are waiting"))
	}
}

func (r *run) runProgram() {
	r.starting = r.Timings.Phase("starting the program")
	err := r.Program.Run(r.ctx, r)
	r.starting.End()
	if err != nil && (!errors.Is(err, program.ErrStopped) || r.healthy()) {
		r.fail(nil, fmt.Errorf("the program failed: %w", err))
	}
	if err != nil && !r.preview {
		r.halt()
	}
}

func (r *run) conclude(began time.Time) Outcome {
	outcome := Outcome{Summary: r.summarize(), Writes: r.writes, Readings: r.readings, Blind: r.blind, Final: r.final}
	r.warnOfIdleSelectors(outcome.Summary.Steps)
	if r.preview {
		if r.Unlocked != nil {
			r.fail(nil, r.Unlocked())
		}
		var problems diag.List
		r.forecast, problems = plan.NewForecast(outcome.Summary.Steps, r.log.yielding, r.log.displaced, r.hidden(), r.Binding)
		r.forecast.Spared = r.log.spared
		if outcome.Forecast, outcome.Expected = r.forecast, r.state; r.healthy() {
			problems = append(problems, r.unshownCasualties()...)
		}
		for _, problem := range slices.Concat(problems, r.judgePreview(outcome.Summary.Steps), r.rollbackWarnings(outcome.Summary.Steps)) {
			r.Report(r.declared[problem.URN].place(problem))
		}
		for i, step := range outcome.Summary.Steps {
			outcome.Summary.Steps[i] = r.asShown(step)
		}
	} else if err := r.journal.Flush(); err != nil {
		r.fail(nil, err)
	}
	for _, operation := range r.state.Pending() {
		if r.doubts[operation.Record.Key] != nil {
			outcome.Doubts = append(outcome.Doubts, operation)
			r.Report(describeDoubt(operation, r.preview))
		}
	}
	r.reportSetbacks(outcome.Summary.Steps)
	switch cause := context.Cause(r.ctx); {
	case cause != nil:
		if !errors.Is(cause, context.Canceled) {
			r.Report(diag.Diagnostic{Message: cause.Error()})
		}
		outcome.Summary.Outcome, outcome.Stopped = event.Cancelled, cause
	case len(r.problems) > 0:
		outcome.Summary.Outcome = event.Failed
	}
	outcome.Problems, outcome.Summary.Duration = r.problems, time.Since(began)
	defer r.Timings.Phase("showing the result").End()
	r.emit(event.Ended{Time: time.Now(), Summary: outcome.Summary})
	return outcome
}

// describeDoubt is a warning in a preview, which must not keep the rest from being applied.
func describeDoubt(operation *state.Operation, preview bool) diag.Diagnostic {
	name := operation.Record.URN.Name()
	d := diag.Diagnostic{
		URN: operation.Record.URN,
		Message: fmt.Sprintf("it is in doubt: a run was %s it at %s and never learnt the outcome",
			operation.Action, operation.Since.Local().Format(time.DateTime)),
		Hint: "The next run reads the object to find out.",
	}
	if operation.Action == state.Creating {
		d.Message += ", so it may exist"
		d.Hint = fmt.Sprintf("If it exists, run `corbel recover --adopt %s=ID`; if not, `corbel recover --drop %s`, or --retry to create it now. On a terminal, `corbel recover` asks.", name, name)
	}
	if preview {
		d.Severity = diag.Warning
	}
	return d
}

// stopped reports whether no further call may start.
func (r *run) stopped() bool { return r.going.Err() != nil || r.ctx.Err() != nil }

// healthy reports whether nothing has gone wrong.
func (r *run) healthy() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.problems) == 0 && !r.stopped()
}

// Report implements program.Monitor. An error halts an update, but a preview looks for more.
func (r *run) Report(d diag.Diagnostic) {
	if d.Severity == diag.Error && !r.preview {
		r.halt()
	}
	r.record(d)
}

func (r *run) record(d diag.Diagnostic) {
	if d.Severity > diag.Warning {
		r.say(d)
		return
	}
	identity := string(d.URN) + d.Error()
	r.mu.Lock()
	repeated := r.reported[identity]
	r.reported[identity] = true
	r.mu.Unlock()
	if repeated {
		return
	}
	if r.say(d); d.Severity == diag.Error {
		r.mu.Lock()
		r.problems = append(r.problems, r.Mask(d))
		r.mu.Unlock()
	}
}

func (r *run) reportAll(list diag.List) {
	for _, d := range list {
		r.Report(d)
	}
}

// fail reports an error, placed at a declaration if there is one.
func (r *run) fail(d *declaration, err error) {
	if err == nil || errors.Is(err, errReported) || errors.Is(err, errInDoubt) || (r.ctx.Err() != nil && isInterruption(err)) ||
		(errors.Is(err, program.ErrStopped) && !r.healthy()) {
		return
	}
	for _, problem := range diag.From(err) {
		r.Report(d.place(problem))
	}
}

func isInterruption(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, program.ErrStopped)
}

// about attributes an error to a resource.
func about(u urn.URN, err error) error {
	if err == nil || errors.Is(err, errReported) || errors.Is(err, errInDoubt) || isInterruption(err) {
		return err
	}
	problems := diag.From(err)
	for i := range problems {
		if problems[i].URN == "" {
			problems[i].URN = u
		}
	}
	return problems
}

// commit folds in the entry that build returns, and journals it. build runs under the lock,
// so that it sees the records as renames have left them.
func (r *run) commit(build func() state.Entry) (wait func() error, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	entry := build()
	if err := r.state.Apply(entry); err != nil {
		if !r.preview {
			r.halt()
		}
		return nil, fmt.Errorf("this step would damage the state, which is a bug in Corbel: %w", err)
	}
	empty := entry.End == "" && len(entry.Put)+len(entry.Remove)+len(entry.Begin) == 0
	if r.writes = r.writes || !empty; empty || r.preview {
		return func() error { return nil }, nil
	}
	r.entries++
	return r.journal.Append(entry), nil
}

// note commits without waiting: the intent of any later call makes the entry durable too.
func (r *run) note(build func() state.Entry) error {
	_, err := r.commit(build)
	return err
}

// hold waits until none of the records that find returns is busy, then takes them all at
// once, which rules out deadlock between steps that need several. find runs under the lock.
func (r *run) hold(find func() []*state.Record) (held []*state.Record, release func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for held = find(); slices.ContainsFunc(held, func(record *state.Record) bool { return r.busy[record.Key] }); held = find() {
		r.freed.Wait()
	}
	for _, record := range held {
		r.busy[record.Key] = true
	}
	return held, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, record := range held {
			delete(r.busy, record.Key)
		}
		r.freed.Broadcast()
	}
}

// locked runs read under the lock.
func locked[T any](r *run, read func() T) T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return read()
}
