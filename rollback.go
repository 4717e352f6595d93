package corbel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/program/recorded"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
)

// Rollback returns the stack to its state after an earlier update, without the program: after
// options.To, or by default before the latest change. That also resumes an unfinished rollback.
func (s *Stack) Rollback(ctx context.Context, options RunOptions) (*Summary, error) {
	return s.run(ctx, event.KindRollback, options)
}

// aim points an engine at the state that a rollback is to reach, and describes that in update.
func (s *Stack) aim(ctx context.Context, running *engine.Engine, current *state.State, to *int, update *journal.Update) error {
	history, err := s.updates(ctx)
	if err != nil {
		return err
	}
	goal, err := journal.ChooseTarget(history, to)
	if err != nil {
		return err
	}
	if goal.Number == 0 {
		s.workspace.inform("Rolling back to before the first update, when the stack was empty.")
	} else {
		s.workspace.inform("Rolling back to the state after update %d.", goal.Number)
	}
	return s.aimAt(ctx, running, current, goal, history, update)
}

// aimAt takes in history the updates since goal.
func (s *Stack) aimAt(ctx context.Context, running *engine.Engine, current *state.State, goal journal.Target, history []journal.Update, update *journal.Update) error {
	// Names that records were given by hand stay: the program has followed them.
	edits := slices.DeleteFunc(slices.Clone(history), func(u journal.Update) bool { return u.Kind != editKind })
	deleted, renames, seq := plan.Deleted{}, []map[urn.URN]urn.URN{}, goal.Last
	target, err := s.stateAt(ctx, goal.Last, func(entry state.Entry, before *state.State) {
		deleted.Note(entry, before)
		if seq++; slices.ContainsFunc(edits, func(u journal.Update) bool { return u.After < seq && seq <= u.Last }) {
			renames = append(renames, s.renamesIn(entry, before))
		}
	})
	if err != nil {
		return err
	}
	for _, renamed := range renames {
		if len(renamed) == 0 {
			continue
		}
		if err := target.Apply(target.Snapshot().Renamed(func(u urn.URN) urn.URN { return cmp.Or(renamed[u], u) })); err != nil {
			return fmt.Errorf("a name given by `corbel state rename` since then does not fit that state: %w", err)
		}
	}
	if running.Return, err = plan.NewReturn(current.Clone(), target, deleted, goal.Undo); err != nil {
		return err
	}
	running.Program = recorded.Program{Return: running.Return, Dir: running.Dir}
	update.Restores, update.Undoes, update.Partial = &goal.Number, goal.Undo, running.Selection.Limited()
	return nil
}

func (s *Stack) renamesIn(entry state.Entry, before *state.State) map[urn.URN]urn.URN {
	renamed := map[urn.URN]urn.URN{}
	for _, record := range entry.Put {
		if earlier := before.Get(record.Key); earlier != nil && earlier.URN != record.URN && earlier.Type == record.Type {
			renamed[earlier.URN.InStack(s.Name(), s.Project())] = record.URN.InStack(s.Name(), s.Project())
		}
	}
	return renamed
}

// undo rolls back the update that has just failed, as far as that can be done.
func (s *Stack) undo(ctx context.Context, failed *engine.Engine, outcome engine.Outcome, writer *journal.Writer, current *state.State, options RunOptions) (err error) {
	switch {
	case !outcome.Writes && options.resumed == nil:
		return nil
	case outcome.Summary.Outcome == event.Cancelled || writer.Check() != nil:
		return errors.New("an update that is stopped is not rolled back; `corbel rollback` does that")
	case outcome.Final:
		return errors.New("the update is not rolled back, because all but its last deletes succeeded and some of those cannot be undone; `corbel up` finishes it")
	}
	// New providers, since a crash of one may be the very failure.
	settings := failed.Options
	if err := failed.Close(); err != nil {
		return err
	}
	settings.Selection, settings.Refresh, settings.Seed, settings.Binding = plan.Selection{}, false, nil, plan.BindLosses
	settings.RollsBack, settings.Opaque, settings.Checks, settings.Reconfirm = false, false, nil, nil
	settings.ContinueOnError = false
	quiet := true
	settings.Events = func(e Event) {
		if !quiet {
			failed.Events(e)
		}
	}
	running := engine.New(settings)
	defer func() { err = errors.Join(err, running.Close()) }()
	latest := writer.Latest()
	update := s.describeUpdate(string(event.KindRollback), fmt.Sprintf("update %d failed", latest.Number))
	first := latest
	if options.resumed != nil {
		first = options.resumed.first
	}
	if err := s.aimAt(ctx, running, current, journal.Target{Number: first.Number - 1, Last: first.FirstChange(), Undo: true}, nil, &update); err != nil {
		return fmt.Errorf("the update cannot be rolled back: %w", err)
	}
	preview, left := previewWhatCanBeUndone(ctx, running, current)
	if preview.Summary.Outcome != event.Succeeded {
		return errors.Join(preview.Problems.Err(), context.Cause(ctx), errors.New("the update cannot be rolled back"))
	}
	for _, warning := range append(left, running.Return.Copies(preview.Summary.Steps)...) {
		s.workspace.report(running.Mask(warning))
	}
	quiet, update.Partial = false, len(left) > 0
	_, err = s.apply(ctx, running, writer, current, preview.Forecast, update, RunOptions{Environment: options.Environment, git: options.git})
	switch {
	case err != nil:
		return errors.Join(err, errors.New("the rollback is unfinished; `corbel rollback` resumes it"))
	case len(left) > 0:
		return fmt.Errorf("%w, except for what the warnings name", ErrRolledBack)
	}
	return ErrRolledBack
}

// previewWhatCanBeUndone leaves out each resource whose return is refused, with the reason.
func previewWhatCanBeUndone(ctx context.Context, running *engine.Engine, current *state.State) (preview engine.Outcome, left diag.List) {
	var mu sync.Mutex
	excluded := map[urn.URN]bool{}
	leave := func(u urn.URN, why diag.Diagnostic) {
		mu.Lock()
		defer mu.Unlock()
		if u != "" && !excluded[u] {
			why.Severity, why.URN, why.Message, why.Hint = diag.Warning, u, "it is not rolled back: "+why.Message, ""
			excluded[u], left = true, append(left, why)
		}
	}
	running.Program = recorded.Program{Return: running.Return, Dir: running.Dir, Refused: func(source urn.URN) {
		leave(source, diag.Diagnostic{Message: "an input of another resource was computed from its earlier outputs"})
	}}
	for {
		known := len(excluded)
		if preview = running.Preview(ctx, current); preview.Summary.Outcome != event.Failed {
			return preview, left
		}
		for _, problem := range preview.Problems {
			leave(problem.URN, problem)
		}
		if len(excluded) == known {
			return preview, left
		}
		running.Selection.Left = slices.Sorted(maps.Keys(excluded))
	}
}
