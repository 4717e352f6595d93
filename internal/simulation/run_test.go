package simulation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/program/recorded"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

// attempt is one command, and what came of it.
type attempt struct {
	kind event.Kind
	plan.Selection
	skipPreview, previewOnly, refresh, rollsBack, persists bool
	// back makes it a rollback, and undo one of a failed update.
	back *moment
	undo bool

	fault     fault
	countdown int
	struck    bool
	cancel    func()

	before           *state.State
	doubted          bool
	preview, applied engine.Outcome
	problems         diag.List
	warnings         diag.List
	refusals         []*refusal
	ok               bool
}

func (a *attempt) String() string {
	words := []string{string(a.kind)}
	if a.back != nil {
		words = []string{fmt.Sprint("rollback to before run ", a.back.number+1)}
	}
	for flag, on := range map[string]bool{
		"--skip-preview": a.skipPreview, "--preview-only": a.previewOnly, "--refresh": a.refresh, "(undo)": a.undo,
		"--continue-on-error": a.persists, "--rollback-on-failure": a.rollsBack,
		"--target-dependents": a.TargetDependents, "--exclude-dependents": a.ExcludeDependents,
		fmt.Sprint("--target ", a.Targets): a.Targets != nil, fmt.Sprint("--exclude ", a.Excludes): a.Excludes != nil,
		fmt.Sprint("--replace ", a.Replace): a.Replace != nil, fmt.Sprintf("(%s, at chance %d)", a.fault, a.countdown): a.fault != "",
	} {
		if on {
			words = append(words, flag)
		}
	}
	slices.Sort(words[1:])
	return strings.Join(words, " ")
}

// moment is a state to roll back to, with the cloud as it was then.
type moment struct {
	number    int
	state     *state.State
	objects   map[string]object
	converged bool
}

func (w *world) now() *moment {
	then := &moment{w.runs, w.durable.Clone(), map[string]object{}, w.converged && !w.drifted}
	for id, o := range w.objects {
		then.objects[id] = *o
	}
	return then
}

func (w *world) options(a *attempt) engine.Options {
	options := engine.Options{
		Kind: a.kind, Project: "shop", Stack: "dev", Loader: cloud{w}, Config: w.config, Secrets: &secret.Set{},
		Program: script{w, w.uses("concurrency")}, Parallel: pick(w, []int{1, 16}), Seed: fmt.Append(nil, w.runs),
		Selection: a.Selection, Refresh: a.refresh, AcceptMissing: true, RollsBack: a.rollsBack, ContinueOnError: a.persists,
		Events: func(happened event.Event) {
			if message, ok := happened.(event.Message); ok && message.Diagnostic.Severity <= diag.Warning {
				w.mu.Lock()
				defer w.mu.Unlock()
				d := message.Diagnostic
				if w.logf("    %s: %s: %s", d.Severity, d.URN.Name(), d.Message); d.Severity == diag.Warning {
					a.warnings = append(a.warnings, d)
				}
			}
		},
	}
	if a.fault == failedCheck && a.kind == event.KindUpdate {
		options.Checks = func(context.Context, value.Value, func(diag.Diagnostic)) error {
			a.struck = true
			return errInjected
		}
	}
	return options
}

// do runs a command, and judges its failure if it fails.
func (w *world) do(a *attempt) *attempt {
	if w.failure != "" {
		return a
	}
	w.runs++
	w.logf("run %d: %s", w.runs, a)
	w.run, a.before = a, w.durable.Clone()
	a.doubted = slices.ContainsFunc(w.durable.Pending(), func(o *state.Operation) bool { return o.Action == state.Creating })
	options := w.options(a)
	if a.back != nil {
		var err error
		if options.Return, err = plan.NewReturn(a.before.Clone(), a.back.state, maps.Clone(w.deleted), a.undo); err != nil {
			w.failf("no name passes from one resource to another, but: %v", err)
			return a
		}
		options.Program = recorded.Program{Return: options.Return}
	} else if a.kind == event.KindUpdate {
		for _, x := range w.wishes {
			w.logf("  | %s", x)
		}
	}
	w.execute(a, engine.New(options))
	if !a.ok {
		w.judgeFailure(a)
	}
	whole := a.ok && a.Targets == nil && a.Excludes == nil && !a.previewOnly
	if whole && (a.refresh || a.kind == event.KindRefresh) && !w.recordsVanished() {
		w.drifted = false
	}
	if a.applied.Summary != nil {
		if w.converged = whole && a.kind == event.KindUpdate && a.back == nil; w.converged {
			w.checkConverged()
		}
	}
	return a
}

// recordsVanished reports whether a record names an object that has gone behind the stack's back.
func (w *world) recordsVanished() bool {
	return slices.ContainsFunc(w.durable.Records(), func(record *state.Record) bool { return w.vanished[record.ID.Text()] })
}

func (w *world) execute(a *attempt, running *engine.Engine) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer running.Close()
	a.cancel, a.ok = cancel, true
	current := w.durable.Clone()
	if !a.skipPreview {
		a.preview = running.Preview(ctx, current)
		a.ok, a.problems = a.preview.Summary.Outcome == event.Succeeded, a.preview.Problems
		w.logf("  preview: %s", changes{a.preview.Summary})
	}
	if !a.ok || a.previewOnly {
		return
	}
	store := &journal{world: w}
	a.applied = running.Apply(ctx, current, store, a.preview.Forecast)
	a.ok, a.problems = a.applied.Summary.Outcome == event.Succeeded, a.applied.Problems
	if store.failure == nil && !slices.EqualFunc(current.Records(), w.durable.Records(), (*state.Record).SameAs) {
		w.failf("the state in memory differs from the fold of the journal")
	}
}

// changes describes the steps of a pass that change something.
type changes struct{ *event.Summary }

func (c changes) String() string {
	var all []string
	for _, step := range c.Steps {
		if step.Op == event.Same || step.Refresh || (step.Op == event.Read && step.Prior != nil && step.Prior.External) {
			continue
		}
		text := fmt.Sprint(step.Op, " ", step.URN.Name())
		if step.Prior != nil && step.Prior.HasObject() {
			text += "=" + step.Prior.ID.Text()
		}
		if step.DeleteFirst {
			text += " (first)"
		}
		if step.Retained {
			text += " (retained)"
		}
		all = append(all, text)
	}
	return strings.Join(all, ", ")
}

// recoverCreates does what `corbel recover` does: it adopts or drops each create in doubt.
func (w *world) recoverCreates() {
	for _, operation := range w.durable.Pending() {
		if operation.Action != state.Creating || w.failure != "" {
			continue
		}
		w.run = &attempt{kind: event.KindRefresh, before: w.durable.Clone()}
		entry, who := state.Entry{End: operation.ID}, whoIs(operation.Record.URN)
		for _, o := range w.sortedObjects() {
			if o.recorded || o.foreign || o.get("who") != who {
				continue
			}
			w.logf("recover --adopt %s=%s", who, o.id)
			running := engine.New(w.options(w.run))
			adopted, err := running.Adopt(context.Background(), w.durable.Clone(), operation, o.id)
			if entry = adopted; err != nil || running.Close() != nil {
				w.failf("adopting failed: %v", err)
				return
			}
		}
		w.logf("the doubt about %s is settled", who)
		w.fold(entry)
	}
}
