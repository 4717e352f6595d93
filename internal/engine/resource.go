package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// decision is what a managed resource needs.
type decision struct {
	// inPlace compares the goal with the existing object, if there is one.
	inPlace *providers.Plan
	// creation is set if a new object is needed, and cause if that replaces the existing one.
	creation *providers.Plan
	cause    plan.Cause
	// imported is the record of an object that the goal takes over.
	imported *state.Record
}

func (t *task) settleResource() error {
	if t.goal.Inputs.IsUnknown() || t.goal.Import.IsUnknown() {
		if err := t.checkInputs(); err != nil {
			return err
		}
		return t.settleUnknown()
	}
	if err := t.via.ready(t.ctx); err != nil {
		return t.providerFailed(t.via, err)
	}
	if err := t.reclaim(); err != nil {
		return err
	}
	if kept, err := t.keepRestored(); kept {
		return err
	}
	decided, err := t.decide()
	if err != nil {
		return err
	}
	if decided.imported != nil {
		if err := t.takeOver(decided.imported); err != nil {
			return err
		}
	}
	switch {
	case decided.cause.Exists():
		return t.replace(decided)
	case decided.creation != nil:
		step := t.creationStep(decided.creation)
		if err := t.vet(step); err != nil {
			return err
		}
		return t.create(step, decided.creation)
	case decided.inPlace.Changed:
		return t.update(decided.inPlace)
	}
	next := t.withObject(succeeding(t.prior, t.next), decided.inPlace.Object)
	if decided.imported != nil {
		return t.note(func() state.Entry { return t.put(next) })
	}
	return t.store(t.step(event.Same, next), t.put)
}

// settleUnknown previews a resource of which too little is known to ask its provider.
func (t *task) settleUnknown() error {
	op, next := event.Create, t.next.Copy()
	switch {
	case !t.goal.Get.IsNull():
		op, next.External = event.Read, true
	case t.prior != nil:
		op = event.Update
	case !t.goal.Import.IsNull():
		op = event.Import
	}
	next.ID, next.Inputs, next.Outputs, t.changed = value.Unknown(), t.goal.Inputs.WithoutOrigins(), value.Unknown(), true
	if t.prior != nil {
		next.Generation = t.prior.Generation
	}
	step := t.step(op, next)
	step.Reason = "what it needs is known only after apply"
	if op == event.Update && t.existing() != nil {
		if reason := t.forced(); reason != "" {
			if err := t.mayReplace(plan.Cause{Reason: reason}); err != nil {
				return err
			}
			t.replaced, step.Op, step.Reason = true, event.Replace, reason
			step.DeleteFirst, _ = plan.Order(next, &providers.Plan{}, t.via.pkg.Traits())
		}
	}
	return t.store(step, t.put)
}

// existing is the record whose object the goal manages, or nil.
func (t *task) existing() *state.Record {
	if t.prior == nil || t.prior.PendingReplacement || t.prior.External {
		return nil
	}
	return t.prior
}

func (t *task) decide() (decided decision, err error) {
	if err := t.validate(); err != nil {
		return decided, err
	}
	existing := t.existing()
	if decided.imported, err = t.findImport(); err != nil {
		return decided, err
	} else if decided.imported != nil {
		existing = decided.imported
	} else if existing != nil && existing.Provider != t.next.Provider {
		if existing, decided.cause.Reason, err = t.switchProvider(existing); err != nil {
			return decided, err
		}
	}
	if existing != nil && !decided.cause.Exists() {
		if decided.inPlace = t.previewedAsSame(existing); decided.inPlace != nil {
			return decided, nil
		}
		if decided.inPlace, err = t.propose(existing, nil); err != nil {
			return t.decideWithoutPrior(existing, err)
		}
		decided.cause.Paths = plan.ReplacePaths(existing, decided.inPlace, t.replacesOn(existing))
		if decided.imported == nil {
			decided.cause.Reason = t.forced()
		}
		if !decided.cause.Exists() {
			return decided, decided.inPlace.Unconfirmed.Err()
		}
	}
	if decided.cause.Exists() {
		if err := t.mayReplace(decided.cause); err != nil {
			return decided, err
		}
	}
	// Whatever its cause, a new object is what --replace asks for.
	locked(t.run, func() bool { return t.scope.Replaces(t.identities()...) })
	decided.creation, err = t.propose(nil, decided.inPlace)
	return decided, err
}

// previewedAsSame repeats the provider's answer of "no change" from this run's preview, if the
// question would be the same and nothing that the resource needs has changed since.
func (t *task) previewedAsSame(existing *state.Record) *providers.Plan {
	expected := t.forecast.Step(t.key)
	if expected == nil || expected.Op != event.Same || t.downstream || t.Return != nil || len(t.next.IgnoreChanges)+len(expected.Next.IgnoreChanges) > 0 ||
		expected.Next.Provider != t.next.Provider || !expected.Prior.SameAs(existing) || !expected.Declared.Identical(t.goal.Inputs) || t.forced() != "" {
		return nil
	}
	provider := t.forecast.Step(locked(t.run, func() state.Key { return t.state.Provider(t.next.Provider).Key }))
	if provider == nil || provider.Op != event.Same || !provider.Next.Inputs.Identical(t.via.config) {
		return nil
	}
	return &providers.Plan{Object: *expected.Next.Object()}
}

// forced gives the reason, other than a changed property, to replace the resource.
func (t *task) forced() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.scope.Replaces(t.identities()...) {
		return "--replace names it"
	}
	prior := t.state.Get(t.key)
	if t.Return.Releases(prior) {
		return "it has an imported object, which a rollback leaves as it is"
	}
	if plan.SameObject(t.earlier(), prior) { // its taint waits for the next update, and its trigger is the target's
		prior = prior.Copy()
		prior.Taint, prior.ReplacementTrigger = false, value.Null()
	}
	return plan.Forced(prior, t.linked(t.next), func(u urn.URN) bool {
		followed := t.find(u)
		return followed != nil && followed.finished() && followed.replaced
	})
}

func (t *task) mayReplace(cause plan.Cause) error {
	var refusal diag.Diagnostic
	switch {
	case !t.goal.Import.IsNull():
		refusal = diag.Diagnostic{
			Message: "it has the `import` option, and this would replace the imported object",
			Hint:    "Make its properties match the object. To replace it, import it first and then remove the option.",
		}
	case t.prior.HasObject() && plan.SameObject(t.earlier(), t.prior) && t.Return.Undo:
		// A disk grows in place, and shrinks only by being replaced.
		refusal = diag.Diagnostic{
			Message: "going back would replace the object that it had before the update",
			Hint:    "Leave it out with --exclude. To have it replaced, name the update with --to.",
		}
	case t.prior.Protect && t.next.Protect:
		refusal = plan.Protected(t.prior, "replace it")
		refusal.URN, refusal.Hint = t.urn, "To keep it, undo that change. To replace it, remove `protect` from it."
	default:
		return nil
	}
	if len(cause.Paths) > 0 {
		refusal.Path = cause.Paths[0]
	} else {
		refusal.Message += ", because " + cause.Reason
	}
	return refusal
}

// validate puts the goal's inputs and paths into the provider's canonical form.
func (t *task) validate() error {
	validated, err := t.caller().validate(t.goal.Inputs)
	if err != nil {
		return err
	}
	t.Secrets.Add(validated.Inputs)
	withInputs(t.next, validated.Inputs)
	if described := validated.Schema; described != nil {
		t.next.IgnoreChanges = t.canonical("ignoreChanges", t.next.IgnoreChanges, described)
		t.next.ReplaceOnChanges = t.canonical("replaceOnChanges", t.next.ReplaceOnChanges, described)
		t.next.HideDiffs = t.canonical("hideDiffs", t.next.HideDiffs, described)
		t.goal.HideDiffs = t.next.HideDiffs
		t.next.AdditionalSecretOutputs = slices.Clone(t.next.AdditionalSecretOutputs)
		for i, name := range t.next.AdditionalSecretOutputs {
			if name != "id" {
				t.next.AdditionalSecretOutputs[i] = t.canonical("additionalSecretOutputs", []value.Path{value.KeyPath(name)}, described)[0][0].Key
			}
		}
	}
	return nil
}

// canonical respells an option's paths. Pulumi lets a path that matches nothing pass, so that
// only draws a warning.
func (t *task) canonical(option string, paths []value.Path, described *schema.Resource) []value.Path {
	paths = slices.Clone(paths)
	for i, path := range paths {
		respelt, _, found := described.Inputs.Canonical(path)
		if !found {
			respelt, _, found = described.Outputs.Canonical(path)
		}
		if paths[i] = respelt; !found {
			t.Report(t.place(diag.Diagnostic{
				Severity: diag.Warning, Message: fmt.Sprintf("%s names %s, which this type does not have", option, path),
				Hint: diag.Suggest(path[0].Key, slices.Concat(described.Inputs.PropertyNames(), described.Outputs.PropertyNames())),
			}))
		}
	}
	return paths
}

// propose asks the provider for a plan: from existing, or for a new object if that is nil.
func (t *task) propose(existing *state.Record, replaces *providers.Plan) (*providers.Plan, error) {
	request := providers.PlanRequest{Inputs: t.next.Inputs, Preview: t.preview, Replaces: replaces, Seed: t.seed(), Recorded: t.Return != nil}
	if existing != nil {
		request.Prior, request.IgnoreChanges = existing.Object(), t.ignored(existing)
		for _, path := range request.IgnoreChanges {
			request.Inputs = value.Restore(existing.Inputs, request.Inputs, path)
		}
	}
	proposal, err := t.caller().plan(request)
	if err != nil {
		return nil, err
	}
	proposal.Object.Inputs = copySecrecy(request.Inputs, proposal.Object.Inputs)
	return proposal, nil
}

// switchProvider checks that the resource's new provider reaches its object. It returns the
// record as that provider sees it, or the reason to replace it.
func (t *task) switchProvider(existing *state.Record) (*state.Record, string, error) {
	const unreachable, pulumiScheme = "its new provider does not reach the old object", "pulumi:"
	old := t.providerOf(existing)
	// As under Pulumi, an alias can hand an object from one Pulumi plugin to another.
	was, now := old.Package.Source, t.via.pkg.Implementation().Source
	if was != now && (!strings.HasPrefix(was, pulumiScheme) || !strings.HasPrefix(now, pulumiScheme)) {
		return nil, "", fmt.Errorf("it was made by %s, and %s cannot take it over", was, now)
	}
	if old.Inputs.Equal(t.via.config) {
		return existing, "", nil
	}
	compared, err := t.via.PlanConfig(t.ctx, providers.ConfigRequest{URN: t.next.Provider.URN, Prior: old.Inputs, Config: t.via.config})
	if err != nil || len(compared.Replace) > 0 {
		return existing, unreachable, err
	}
	if !t.via.pkg.Traits().ReadOnConfigChange || t.via.config.ContainsUnknown() {
		return existing, "", nil
	}
	read, _, err := t.read(existing, t.via)
	if err != nil || read == nil {
		return existing, unreachable, err
	}
	t.prior = read
	return read, "", nil
}

// withObject completes a record with what its provider says of the object.
func (t *task) withObject(record *state.Record, object providers.Object) *state.Record {
	return t.marker(t.prior, record, t.via).complete(record, object)
}

// proposalStep describes a proposal that leads to next.
func (t *task) proposalStep(op event.Op, next *state.Record, proposal *providers.Plan) *event.Step {
	marks := t.marker(t.prior, next, t.via)
	step := t.step(op, marks.complete(next, proposal.Object))
	step.Before, step.After, step.Shape = marks.before(proposal.Before), marks.after(proposal.After).Sharing(step.Next.Outputs), proposal.Shape
	if t.prior != nil {
		step.Before = step.Before.Sharing(t.prior.Outputs)
	}
	return step
}

func (t *task) creationStep(creation *providers.Plan) *event.Step {
	step := t.proposalStep(event.Create, newObject(t.prior, t.next), creation)
	if t.prior == nil || !t.prior.PendingReplacement {
		return step
	}
	t.replaced, step.Reason = true, "an earlier run deleted it to replace it"
	if deleted := locked(t.run, func() *event.Step { return t.log.steps[stepKey{key: t.key}] }); deleted != nil {
		step.Op, step.DeleteFirst, step.Reason, step.Retained = event.Replace, true, deleted.Reason, deleted.Retained
		step.Before = t.replacedSide(step, nil, creation)
		t.findCauses(step)
		if expected := t.forecast.Step(t.key); expected != nil && expected.Op == event.Replace {
			step.Before, step.ReplacePaths, step.Reason = expected.Before, expected.ReplacePaths, expected.Reason
		}
	}
	return step
}

// create makes the object of a Create or Replace step.
func (t *task) create(step *event.Step, creation *providers.Plan) error {
	if err := t.clearLeftovers(step); err != nil {
		return err
	}
	return t.change(step, state.Creating, providers.ApplyRequest{Plan: creation}, t.supersede)
}

func (t *task) update(proposal *providers.Plan) error {
	next := succeeding(t.prior, t.next)
	next.Modified = now()
	step := t.proposalStep(event.Update, next, proposal)
	if len(t.prior.InitErrors) > 0 {
		step.Reason = "its last change was left unfinished"
	}
	t.explain(step, proposal)
	if err := t.vet(step); err != nil {
		return err
	}
	return t.change(step, state.Updating, providers.ApplyRequest{Prior: t.prior.Object(), Plan: proposal}, t.put)
}

// change carries out a create or an update, and records whatever object results from it.
func (t *task) change(step *event.Step, action state.Action, request providers.ApplyRequest, entry func(*state.Record) state.Entry) error {
	call := hookCall(action, t.prior, step.Next)
	if _, err := t.runHooks(call); err != nil {
		return err
	}
	var err error
	if t.changed = true; t.preview {
		err = t.store(step, entry)
	} else {
		err = t.carryOut(step, action, request, entry)
	}
	if err != nil {
		return err
	}
	return t.runAfterHooks(call, locked(t.run, func() *state.Record { return t.state.Get(t.key) }))
}

func (t *task) carryOut(step *event.Step, action state.Action, request providers.ApplyRequest, entry func(*state.Record) state.Entry) error {
	request.URN, request.Timeouts = t.urn, t.goal.Timeouts
	shown := *step
	if step.Op == event.Replace {
		shown.Op = event.CreateReplacement
	}
	return t.operate(operation{
		action: action, step: &shown, via: t.via, request: request, declaration: t.declaration,
		outcome: func(object *providers.Object, failure error) (func() state.Entry, *event.Step, error) {
			if object == nil {
				if failure == nil {
					failure = errors.New("the provider reported success and returned no object")
				}
				return nil, nil, failure
			}
			done := *step
			done.Next, failure = t.result(step.Next, *object, failure)
			store := entry
			entry = t.put // any further attempt goes on with this object
			return storing(&done, store), &done, failure
		},
	})
}

// result makes a storable record of what a provider returned, whatever is wrong with it.
func (t *task) result(expected *state.Record, object providers.Object, failure error) (*state.Record, error) {
	if object.ID.Text() == "" {
		object.ID, failure = value.String(providers.NoID), errors.Join(failure, errors.New("the provider returned no ID"))
	}
	if object.Inputs.IsNull() {
		object.Inputs = expected.Inputs
	}
	if object.Outputs.ContainsUnknown() || object.Inputs.ContainsUnknown() {
		object.Inputs, object.Outputs = withoutUnknowns(object.Inputs), withoutUnknowns(object.Outputs)
		failure = errors.Join(failure, errors.New("the provider left values unknown"))
	}
	record := t.withObject(expected, object)
	if failure != nil {
		record.Taint, record.InitErrors = object.Tainted, []string{t.Secrets.Mask(failure.Error())}
	}
	return record, failure
}

func withoutUnknowns(v value.Value) value.Value {
	return v.Transform(func(node value.Value) value.Value {
		if node.IsUnknown() {
			return value.Null()
		}
		return node
	})
}
