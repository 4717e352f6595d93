package engine

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/asset"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// task is one goal on its way to a record. It holds the record's key throughout.
type task struct {
	*run
	*declaration
	goal *program.Goal
	// prior is nil for a new resource.
	prior, next *state.Record
	needs       []*declaration
	// via is the provider that serves it.
	via *instance
}

// Register implements program.Monitor.
func (r *run) Register(_ context.Context, goal program.Goal) (program.Result, error) {
	r.prepare()
	if r.stopped() {
		return program.Result{}, program.ErrStopped
	}
	d := &declaration{urn: urn.New(r.Stack, r.Project, goal.Parent, goal.Type, goal.Name), custom: goal.Custom, locate: goal.Locate, standing: failed}
	switch err := r.transform(&goal); {
	case err != nil:
		r.fail(d, err)
	case d.urn.IsDefaultProvider():
		r.fail(d, errors.New(`"default" and names that start with "default_" are kept for default providers`))
	case goal.Remote:
		return r.construct(goal)
	default:
		d = r.register(&goal)
	}
	if d.standing == failed && !r.persists() && (!r.preview || r.stopped()) {
		return program.Result{}, program.ErrStopped
	}
	return r.resultOf(d), nil
}

func (r *run) resultOf(d *declaration) program.Result {
	result := program.Result{URN: d.urn, Outputs: value.Unknown(), Failed: d.standing == failed && !r.preview}
	if d.custom {
		result.ID = value.Unknown()
	}
	if record := locked(r, func() *state.Record { return r.state.Get(d.key) }); record != nil && d.standing <= kept {
		result.ID, result.Outputs, result.Provider, result.Created = record.ID, record.Outputs, record.Provider, record.Created
		if record.Outputs.IsNull() {
			result.Outputs = value.Map()
		}
	}
	return result
}

// Lookup implements program.Monitor.
func (r *run) Lookup(resource urn.URN) (program.Result, bool) {
	for _, d := range r.await([]urn.URN{resource}) {
		return r.resultOf(d), true
	}
	return program.Result{}, false
}

func (r *run) register(goal *program.Goal) *declaration {
	r.Secrets.Add(goal.Inputs, goal.Get, goal.Import, goal.ReplacementTrigger)
	goal.Inputs = spreadTopMarks(goal.Inputs)
	d, err := r.declare(goal)
	defer close(d.done)
	t := &task{run: r, declaration: d, goal: goal}
	if err != nil {
		d.standing = failed
		r.fail(d, err)
		return d
	}
	err = t.settle()
	r.Timings.Settled(d.urn, t.next.Needs)
	switch why, skipped := errors.AsType[skip](err); {
	case skipped:
		t.leave(failed, event.Skip, string(why))
	case errors.Is(err, errInDoubt) && locked(r, func() bool { return r.log.doubted[d.key] }):
		t.leave(doubtful, "", "") // its own step has said so
	case errors.Is(err, errInDoubt):
		t.leave(doubtful, event.Skip, "it, or something that it needs, is in doubt")
	case err != nil:
		d.standing = failed
		r.failStep(d, err)
	}
	if d.standing == failed && r.persists() {
		t.strand()
	}
	return d
}

func (t *task) settle() error {
	managed := t.goal.Custom && !urn.IsProviderType(t.goal.Type)
	if !managed {
		t.goal.Provider = ""
	} else if t.goal.Provider == "" {
		t.goal.Provider = t.goal.Providers[urn.Package(t.goal.Type)]
	}
	t.next = draft(t.declaration, t.goal)
	if earlier := t.earlier(); earlier != nil { // the alias that leads back is not one to keep
		t.next.Aliases = earlier.Aliases
	}
	needs := t.next.Needs()
	if slices.ContainsFunc(t.identities(), func(u urn.URN) bool { return slices.Contains(needs, u) }) {
		return errors.New("it depends on itself")
	}
	t.needs = t.await(needs)
	t.downstream = slices.ContainsFunc(t.needs, func(d *declaration) bool {
		// A component stands for children that it does not name.
		return d.changed || d.downstream || (!d.custom && d.urn != t.goal.Parent)
	})
	if selected, err := t.admit(needs); err != nil || !selected {
		return err
	}
	if managed {
		// Before the record is held: a provider that is being settled may need to hold it.
		var err error
		if t.via, t.next.Provider, err = t.providerFor(t.goal.Package(t.goal.Type), t.goal.Provider); err != nil {
			return err
		}
	}
	_, release := t.hold(func() []*state.Record { return []*state.Record{t.next} })
	defer release()
	err := locked(t.run, func() error {
		t.prior = t.state.Get(t.key)
		if expected := t.forecast.Step(t.key); t.doubts[t.key] != nil || (expected != nil && expected.Op == event.Skip) {
			return errInDoubt
		}
		return t.checkEdges(t.declaration, t.prior, t.next)
	})
	if err != nil {
		return err
	}
	if t.goal.Inputs, err = asset.Hash(t.ctx, t.goal.Inputs, t.Dir); err != nil {
		return err
	}
	if err := t.checkGoal(managed); err != nil {
		return err
	}
	switch {
	case !t.goal.Custom:
		return t.settleComponent()
	case !managed:
		return t.settleProvider()
	case !t.goal.Get.IsNull():
		return t.settleLookup()
	case t.Imports != nil:
		return t.settleImport()
	}
	return t.settleResource()
}

// admit decides whether the run goes on with the resource, from its limits and from how the
// resources that it needs have fared.
func (t *task) admit(needs []urn.URN) (bool, error) {
	// Providers and the root serve whatever is selected, so they take part unless excluded.
	serves := urn.IsProviderType(t.goal.Type) || t.goal.Type == urn.StackType
	t.mu.Lock()
	t.prior = t.state.Get(t.key)
	t.scope.Admit(t.identities(), needs)
	selected, excluded := t.scope.Selects(t.urn, t.prior), t.scope.Excludes(t.urn, t.prior)
	t.mu.Unlock()
	missing := firstWith(t.needs, absent)
	if t.passive() {
		// The run needs providers as the program configures them today, and nothing else.
		selected, serves = false, t.goal.Custom && serves && (t.prior != nil || t.urn.IsDefaultProvider())
	}
	switch {
	case !selected && (!serves || missing != nil || (excluded && t.prior != nil && t.goal.Custom)):
		if t.prior == nil || t.prior.PendingReplacement {
			t.leave(absent, "", "")
		} else {
			t.leave(kept, event.Same, "")
		}
		return false, nil
	case missing != nil:
		return false, diag.Diagnostic{
			Message: fmt.Sprintf("it needs %s, which does not exist yet and which this run leaves out", missing.urn.Name()),
			Hint:    "Select both with --target, or leave out both with --exclude-dependents.",
		}
	case firstWith(t.needs, doubtful) != nil:
		return false, errInDoubt
	case firstWith(t.needs, failed) != nil && !t.preview && !t.persists():
		return false, errReported
	}
	return true, t.skipIfBlocked()
}

// leave ends the task with its record untouched.
func (t *task) leave(how standing, op event.Op, reason string) {
	t.mu.Lock()
	if t.standing, t.stale = how, true; how == doubtful {
		t.scope.Replaces(t.identities()...) // --replace has named a resource, which has to wait
	}
	t.mu.Unlock()
	if op != "" && !t.passive() {
		step := t.step(op, t.prior)
		step.Reason = reason
		t.finish(step)
	}
}

var errNotAdoptable = errors.New("providers and components cannot be read or imported")

// checkGoal refuses what no provider could make sense of.
func (t *task) checkGoal(managed bool) error {
	goal := t.goal
	switch {
	case !managed && (!goal.Get.IsNull() || !goal.Import.IsNull()):
		return errNotAdoptable
	case !goal.Get.IsNull() && !goal.Import.IsNull():
		return errors.New("`get` and the `import` option exclude each other")
	case len(goal.EnvVarMappings) > 0 && !urn.IsProviderType(goal.Type):
		return errors.New("the `envVarMappings` option is for providers only")
	case t.prior != nil && (t.prior.Custom != goal.Custom || t.prior.IsProvider() != urn.IsProviderType(goal.Type)):
		return fmt.Errorf("it cannot take over the record of %s, which is another kind of resource", t.prior.URN)
	case goal.Inputs.Kind() != value.KindMap && !goal.Inputs.IsUnknown():
		return fmt.Errorf("its properties must be a map, not a %s", goal.Inputs.Kind())
	case !t.preview && value.List(goal.Inputs, goal.Get, goal.Import, goal.ReplacementTrigger).ContainsUnknown():
		return errors.New("one of its properties or options is still unknown")
	}
	return nil
}

func (t *task) settleComponent() error {
	withInputs(t.next, t.goal.Inputs)
	op, next := event.Create, newObject(nil, t.next)
	if t.prior != nil {
		op, next = event.Same, succeeding(t.prior, t.next)
		if next.Outputs = t.prior.Outputs; t.prior.Inputs.Len()+next.Inputs.Len() > 0 && !t.prior.Inputs.Equal(next.Inputs) {
			op, next.Modified = event.Update, now()
		}
	}
	step := t.step(op, next)
	if step.After = next.Inputs; t.prior != nil {
		step.Before = t.prior.Inputs
	}
	if op == event.Update {
		t.findCauses(step)
	}
	if op != event.Same {
		action := map[event.Op]state.Action{event.Create: state.Creating, event.Update: state.Updating}[op]
		call := hookCall(action, t.prior, next)
		if _, err := t.runHooks(call); err != nil {
			return err
		}
		t.afterOutputs = func(record *state.Record) error { return t.runAfterHooks(call, record) }
	}
	return t.store(step, t.put)
}

// step describes what happens to the task's resource.
func (t *task) step(op event.Op, next *state.Record) *event.Step {
	step := &event.Step{Op: op, URN: t.urn, Type: t.goal.Type, Parent: t.goal.Parent, Prior: t.prior, Next: next, HideDiffs: t.goal.HideDiffs}
	// The goal's own, since a provider's canonical form may differ while values are unknown.
	step.Declared = t.goal.Inputs
	for _, path := range t.goal.IgnoreChanges {
		step.Declared = value.Restore(value.Map(), step.Declared, path)
	}
	return step
}

// seed is the randomness for the resource's next object. It is the same in every pass.
func (t *task) seed() []byte {
	generation := 0
	if t.prior != nil {
		generation = t.prior.Generation + 1
	}
	keyed := hmac.New(sha256.New, t.Seed)
	fmt.Fprintf(keyed, "name %d %s", generation, t.urn)
	return keyed.Sum(nil)
}

// store records a step that needs no changing call.
func (t *task) store(step *event.Step, entry func(*state.Record) state.Entry) error {
	if err := t.vet(step); err != nil {
		return err
	}
	if err := t.note(storing(step, entry)); err != nil {
		return err
	}
	if step.Op == event.Same { // spares a copy of every unchanged record
		step.Next = locked(t.run, func() *state.Record { return t.state.Get(t.key) })
	}
	t.finish(step)
	return nil
}

// storing builds the entry that stores a step's record. The step then shares the state's copy, if
// that is no different.
func storing(step *event.Step, entry func(*state.Record) state.Entry) func() state.Entry {
	return func() state.Entry {
		built := entry(step.Next)
		if len(built.Put) > 0 && built.Put[0].SameAs(step.Next) {
			step.Next = built.Put[0]
		}
		return built
	}
}
