package corbel

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/gitinfo"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/planfile"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

// Preview shows what Up would change.
func (s *Stack) Preview(ctx context.Context, options RunOptions) (*Summary, error) {
	options.PreviewOnly = true
	return s.run(ctx, event.KindUpdate, options)
}

// Up makes the world match the program.
func (s *Stack) Up(ctx context.Context, options RunOptions) (*Summary, error) {
	return s.run(ctx, event.KindUpdate, options)
}

// Refresh makes the state match the world.
func (s *Stack) Refresh(ctx context.Context, options RunOptions) (*Summary, error) {
	return s.run(ctx, event.KindRefresh, options)
}

// Destroy deletes the stack's resources.
func (s *Stack) Destroy(ctx context.Context, options RunOptions) (*Summary, error) {
	return s.run(ctx, event.KindDestroy, options)
}

func (s *Stack) run(ctx context.Context, kind event.Kind, options RunOptions) (summary *Summary, err error) {
	if err := errors.Join(options.check(kind), s.requireConfig()); err != nil {
		return nil, err
	}
	ctx, conclude := s.supervise(ctx, &options)
	defer func() { err = conclude(err) }()
	reported := s.startReporting(ctx, kind, options)
	defer func() { reported.finish(err) }()
	if options.PreviewOnly && options.step == nil { // any other run does this under its lease
		if stored, err := s.store.Find(ctx, s.Project(), s.Name()); err == nil && stored.ID == s.stored.ID {
			if err := stored.CheckPresent(); err != nil {
				return nil, err
			}
			s.stored = stored
		}
	}
	var held lease
	if s.workspace.options.Wait > 0 && !options.PreviewOnly && options.step == nil {
		// The lease comes first, since what follows depends on the config and the key after the wait.
		var release func() error
		if key, keyErr := s.unlock(ctx); keyErr == nil { // else that is reported below, with any other problem
			if ctx, held, release, err = s.takeLease(ctx, string(kind), key); err != nil {
				return nil, err
			}
			defer func() { err = errors.Join(err, release()) }()
		}
	}
	if !options.PreviewOnly && !s.project.Inline {
		options.git = gitinfo.Start(ctx, s.project.Dir, s.workspace.options.Env)
		defer options.git.Close()
	}
	s.workspace.warnOfThrowawayStore()
	saved, err := s.openPlan(ctx, &options)
	if err != nil {
		return nil, err
	}
	var key *secret.Key
	var keyErr error
	loaded, awaitKey := s.headStart(ctx, options)
	if loaded == nil {
		unlocking := options.Timings.Phase("unlocking the key")
		key, keyErr = s.unlock(ctx)
		unlocking.End()
	} else {
		defer awaitKey() //nolint:errcheck // the preview has reported it, or failed before that mattered
	}
	if s.stored.Unconfirmed && kind == event.KindRefresh && s.runsYAML(options) {
		options.RunProgram = true // its providers' settings may have been corrected there
	}
	runsProgram := kind == event.KindUpdate || options.RunProgram
	settings, problems := s.runConfig(runsProgram, keyErr)
	if problems.Err() != nil {
		if kind != event.KindUpdate || !s.runsYAML(options) {
			return nil, problems
		}
		// The program's own check adds its problems to these, and goes no further.
		options.PreviewOnly, key = true, nil
	}
	code := s.code(settings)
	options.Timings.MaskWith(code.secrets.Mask)
	reported.secrets = code.secrets
	packages := s.workspace.catalogWith(s.project, code)
	defer func() { err = errors.Join(err, packages.Close(), code.Close()) }()
	engineOptions := s.engineOptions(kind, settings, s.workspace.withStackReferences(packages, options), options)
	if engineOptions.Secrets = code.secrets; runsProgram {
		if engineOptions.Program, err = code.program(options, problems); err != nil {
			return nil, err
		}
	}
	switch kind {
	case event.KindUpdate:
		s.addChecks(&engineOptions)
	case event.KindImport:
		options.importing.steer(ctx, &engineOptions, code)
	}
	if engineOptions.Unlocked = awaitKey; saved != nil {
		engineOptions.Seed = saved.Seed
	}
	var writer *journal.Writer
	unshown := (saved != nil || kind == event.KindImport) && options.SkipPreview && !options.PreviewOnly
	engineOptions.Events = func(e event.Event) {
		if began, ok := e.(event.Began); ok && !began.Preview {
			unshown = false
		}
		if message, ok := e.(event.Message); unshown && (!ok || (message.Diagnostic.Severity != diag.Error && kind != event.KindImport)) {
			reported.Handle(e)
			return
		}
		if ended, ok := e.(event.Ended); ok && writer != nil {
			ended.Summary.Unsaved = writer.Flush() != nil
		}
		s.workspace.emit(e)
	}
	if options.step != nil {
		held = options.step.lease
		options.step.steer(&engineOptions)
	}
	running := engine.New(engineOptions)
	defer func() { err = errors.Join(err, running.Close()) }()

	if options.PreviewOnly {
		if loaded != nil {
			held.current = loaded
		} else if options.step == nil {
			loading := options.Timings.Phase("loading the state")
			held.current, err = s.peek(ctx, key != nil)
			loading.End()
		}
		current := held.current
		if err != nil {
			return nil, err
		}
		if _, err := s.begin(ctx, running, kind, current, options); err != nil {
			return nil, err
		}
		outcome, err := s.preview(ctx, running, current, saved, options)
		if err != nil {
			return outcome.Summary, err
		}
		if options.conclude != nil {
			return outcome.Summary, options.conclude(running, current, outcome)
		}
		return outcome.Summary, verdict(outcome, options, true)
	}
	if options.step == nil && held.writer == nil {
		// The lease covers the preview too, so that what is confirmed is what is applied.
		var release func() error
		loading := options.Timings.Phase("loading the state")
		ctx, held, release, err = s.takeLease(ctx, string(kind), key)
		if loading.End(); err != nil {
			return nil, err
		}
		defer func() {
			defer options.Timings.Phase("releasing the lease").End()
			err = errors.Join(err, release())
		}()
	}
	writer, current := held.writer, held.current
	reported.Begin(writer.Latest().Number)
	defer func() { reported.end(err) }()
	if options.Resume {
		if finished, err := s.resume(ctx, running, current, &options); finished != nil || err != nil {
			return finished, err
		}
	}
	update, err := s.begin(ctx, running, kind, current, options)
	if err != nil {
		return nil, err
	}
	if saved != nil {
		update.Environment[planKey] = options.Plan.digest()
	}
	if summary, err = s.change(ctx, running, writer, current, saved, update, options); err != nil {
		return summary, err
	}
	return summary, s.confirm(ctx, writer, kind, options)
}

// begin readies an engine for the state that it finds, and describes the update for the history.
func (s *Stack) begin(ctx context.Context, running *engine.Engine, kind event.Kind, current *state.State, options RunOptions) (update journal.Update, err error) {
	if err := errors.Join(s.checkProviderConfig(running.Config, current), s.guardUnconfirmed(running, kind, options)); err != nil {
		return update, err
	}
	s.warnOfMissingConfig(kind, options, current)
	if update = s.describeUpdate(string(kind), options.Message); options.step != nil {
		update.Migration = options.step.migration
	} else if err = s.checkMigrations(ctx, running, kind, current, options); err == nil && kind == event.KindRollback {
		err = s.aim(ctx, running, current, options.To, &update)
	}
	return update, err
}

// warnOfMissingConfig catches a folder that shares only its project's name with the stack:
// making a stack always writes its config file. An inline program's folder is new each time.
func (s *Stack) warnOfMissingConfig(kind event.Kind, options RunOptions, current *state.State) {
	if kind != event.KindUpdate || options.Client != "" || s.project.Inline || s.config.Exists() || !slices.ContainsFunc(current.Records(), (*state.Record).HasObject) {
		return
	}
	s.workspace.report(diag.Warningf(s.config.Pos(""), "stack '%s' has resources, but its config file is missing: this is not the folder that made it", s.Name()).
		WithHint("This run has none of the stack's config, and deletes what this folder's program does not declare. " +
			"Restore the file, or give this project another name."))
}

func (s *Stack) change(ctx context.Context, running *engine.Engine, writer *journal.Writer, current *state.State, saved *planfile.Plan, update journal.Update, options RunOptions) (*Summary, error) {
	var forecast *plan.Forecast
	if !options.SkipPreview || saved != nil || options.importing != nil {
		outcome, err := s.preview(ctx, running, current, saved, options)
		if err == nil {
			err = verdict(outcome, options, false)
		}
		if err != nil {
			return outcome.Summary, err
		}
		asks, acts := options.Confirm != nil && !options.SkipPreview, outcome.Writes || running.Checks != nil
		// A rollback goes by the history, which has to show that the stack was found in order.
		if asks && !acts && (len(outcome.Doubts) > 0 || (update.Restores == nil && writer.Latest().Result != journal.Failed)) {
			return outcome.Summary, verdict(outcome, options, true)
		} else if asks && acts {
			asking := options.Timings.Phase("waiting for an answer")
			confirmed, err := options.Confirm(ctx, outcome.Summary)
			if asking.End(); err != nil || !confirmed {
				return outcome.Summary, errors.Join(ErrDeclined, err)
			}
		}
		forecast = outcome.Forecast
	}
	if options.importing != nil {
		if err := options.importing.deliver(); err != nil {
			return nil, err
		}
	}
	if err := s.applyConfigTags(ctx, writer, running.Config); err != nil {
		return nil, err
	}
	if err := s.noteProviderConfig(ctx, writer); err != nil {
		return nil, err
	}
	if err := s.noteMigrations(ctx, writer, current, update, options); err != nil {
		return nil, err
	}
	outcome, err := s.apply(ctx, running, writer, current, forecast, update, options)
	if running.RollsBack && outcome.Summary != nil && outcome.Summary.Outcome != event.Succeeded {
		err = errors.Join(err, s.undo(ctx, running, outcome, writer, current, options))
	}
	return outcome.Summary, err
}

// apply runs the pass that changes things, as one update of the history.
func (s *Stack) apply(ctx context.Context, running *engine.Engine, writer *journal.Writer, current *state.State, forecast *plan.Forecast, update journal.Update, options RunOptions) (engine.Outcome, error) {
	known := slices.DeleteFunc(slices.Clone(running.Config.Fields()), func(f value.Field) bool { return f.Value.ContainsUnknown() })
	update.Message = running.Secrets.Mask(update.Message)
	maps.Copy(update.Environment, options.git.Result(0))
	maps.Copy(update.Environment, options.Environment)
	if err := writer.Start(ctx, update, value.Map(known...), current); err != nil {
		return engine.Outcome{}, err
	}
	s.workspace.reporter.Numbered(writer.Latest().Number)
	outcome := running.Apply(ctx, current, writer, forecast)
	defer running.Timings.Phase("recording the update").End()
	changes := map[string]int{}
	for op, count := range outcome.Summary.Changes {
		changes[string(op)] = count
	}
	failure := verdict(outcome, options, true)
	if writer.Flush() != nil { // the run has reported why
		return outcome, failure
	}
	if outcome.Summary.Outcome == event.Cancelled {
		writer.NoteCancelled()
	}
	writer.NoteEnvironment(options.git.Result(gitPatience))
	succeeded := outcome.Summary.Outcome == event.Succeeded
	if !succeeded {
		writer.NoteReadings(outcome.Readings)
	}
	return outcome, errors.Join(failure, writer.Finish(context.WithoutCancel(ctx), succeeded, changes, current))
}

// verdict is a pass's error. Doubt fails the last pass only: the rest must still be applied.
func verdict(outcome engine.Outcome, options RunOptions, last bool) error {
	summary := outcome.Summary
	if summary.Outcome != event.Succeeded {
		return &RunError{problems: outcome.Problems, Cancelled: summary.Outcome == event.Cancelled, stopped: outcome.Stopped}
	}
	if last && len(outcome.Doubts) > 0 {
		if len(outcome.Doubts) == 1 {
			return errors.New("1 of the stack's resources is in doubt; `corbel recover` lists it")
		}
		return fmt.Errorf("%d of the stack's resources are in doubt; `corbel recover` lists them", len(outcome.Doubts))
	}
	for op, count := range summary.Changes {
		if options.ExpectNoChanges && count > 0 && !slices.Contains([]event.Op{event.Same, event.Read, event.Discard, event.Skip}, op) {
			return ErrChanges
		}
	}
	return nil
}
