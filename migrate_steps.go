package corbel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/migrate"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/probe"
	"github.com/corbel-iac/corbel/internal/program"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/sdk"
)

// Rename implements migrate.Stack.
func (m *migrator) Rename(ctx context.Context, step migrate.Rename) error {
	edit, err := proposeRename(m.current, step.From, step.To)
	if err != nil {
		return err
	}
	return m.done(ctx, edit.Entries...)
}

// Forget implements migrate.Stack.
func (m *migrator) Forget(ctx context.Context, step migrate.Forget) error {
	edit, _, err := proposeForget(m.current, step.Resources, ForgetOptions{Force: step.Force, Dependents: step.Dependents})
	if err != nil {
		return reworded(err, "--force", "`force: true`", "--target-dependents", "`dependents: true`")
	}
	return m.done(ctx, edit.Entries...)
}

// reworded gives hints about flags the words of a step.
func reworded(err error, pairs ...string) error {
	problems := diag.From(err)
	for i := range problems {
		problems[i].Hint = strings.NewReplacer(pairs...).Replace(problems[i].Hint)
	}
	return problems
}

// Move implements migrate.Stack.
func (m *migrator) Move(ctx context.Context, step migrate.Move) error {
	s := m.stack
	to, err := s.workspace.Stack(ctx, strings.ReplaceAll(step.To, "${stack}", s.Name()), StackOptions{})
	if err != nil {
		return err
	} else if to.stored.ID == s.stored.ID {
		return diag.Errorf(diag.Pos{}, "resources cannot move from stack '%s' to itself", s.Name()).WithHint("`corbel migrate resolve done` skips the step.")
	}
	if m.options.DryRun {
		theirs, err := to.load(ctx, true)
		if err != nil {
			return err
		}
		move, err := s.planMove(m.current, step.Resources, to, theirs)
		if err != nil {
			return err
		}
		return m.done(ctx, plan.Departure(m.current, move.Leaving))
	}
	update := s.describeUpdate(migrateKind, fmt.Sprintf("take %s from %s/%s", strings.Join(step.Resources, ", "), s.Project(), s.Name()))
	update.Migration = m.migration.Name
	m.markBegun(migrate.Started)
	failure := s.handOver(ctx, m.lease, step.Resources, to, update, m.described(), nil)
	if s.stored.Leaving == nil {
		return failure
	}
	if arrived, err := m.settleMove(context.WithoutCancel(ctx)); err != nil || !arrived {
		return errors.Join(failure, err)
	}
	s.workspace.inform("The program of %s/%s must declare what it has been given, or its next update deletes that.", to.Project(), to.Name())
	return nil
}

// settleMove ends the move that the unfinished migration began, one way or the other.
func (m *migrator) settleMove(ctx context.Context) (arrived bool, err error) {
	s, entry := m.stack, m.ledger.Unfinished()
	if entry == nil {
		return false, errors.New("the stack is moving resources, and its ledger has no migration that does so")
	}
	removal, _, err := s.moveOutcome(ctx, m.current, !m.options.DryRun)
	if err != nil {
		return false, fmt.Errorf("finding out whether the resources have moved: %w", err)
	}
	message := fmt.Sprintf("step %d, a move that did not happen", len(entry.Done)+1)
	if arrived = removal != nil; arrived {
		entry.Done = append(entry.Done, entry.Begun)
		message = fmt.Sprintf("step %d, move %s", len(entry.Done), diag.Count(len(s.stored.Leaving.Resources), "resource"))
	}
	entry.Status, entry.Begun = migrate.Started, ""
	described := m.described()
	described.Leaving = nil
	return arrived, m.commit(ctx, described, entry.Name, message, removal)
}

// migrationStep makes a run part of a migration.
type migrationStep struct {
	lease
	migration string
	// steer has the last word on the engine's options.
	steer func(*engine.Options)
	// begins is called between the preview and the first change.
	begins func() error
}

// Update implements migrate.Stack.
func (m *migrator) Update(ctx context.Context, step migrate.Update) error {
	return m.update(ctx, step, nil, func(*engine.Options) {})
}

func (m *migrator) update(ctx context.Context, step migrate.Update, stage sdk.Program, steer func(*engine.Options)) error {
	gate, resumed := step.Gate(), m.ledger.Find(m.migration).Begun == m.step().Checksum
	options := RunOptions{
		Program: stage, Targets: step.Targets, TargetDependents: step.TargetDependents, Excludes: step.Excludes, Refresh: step.Refresh,
		// Undoing one step would leave the stack at no point that the ledger knows.
		RollbackOnFailure: new(bool),
		PreviewOnly:       m.options.DryRun, Parallel: m.options.Parallel, Abort: m.options.Abort, Message: m.message(),
		step: &migrationStep{lease: m.lease, migration: m.migration.Name},
	}
	options.step.begins = func() error {
		m.markBegun(migrate.Started)
		return m.describe(ctx, m.described())
	}
	options.step.steer = func(o *engine.Options) {
		// The first attempt has matched every pattern, and may have deleted what they matched.
		o.Selection.Vetted = resumed
		if projects := o.Rules; projects == nil {
			o.Rules = gate
		} else {
			o.Rules = func(step *event.Step, preview bool) diag.List {
				return append(gate(step, preview), projects(step, preview)...)
			}
		}
		steer(o)
	}
	options.conclude = func(_ *engine.Engine, _ *state.State, outcome engine.Outcome) error {
		err := verdict(outcome, RunOptions{}, true)
		changes := outcome.Summary.Changes
		if m.unknowable = changes[event.Create]+changes[event.Update]+changes[event.Replace] > 0 || outcome.Expected.Outputs().ContainsUnknown(); !m.unknowable {
			m.current = outcome.Expected
		} else if err == nil {
			m.stack.workspace.inform("Any later steps depend on the results of this one, and are only listed.")
		}
		return err
	}
	_, err := m.stack.run(ctx, event.KindUpdate, options)
	return err
}

// Import implements migrate.Stack. The program knows the resource's type, parent and provider.
func (m *migrator) Import(ctx context.Context, step migrate.Import) error {
	id, err := m.valueOf(step.ID)
	if err != nil {
		return err
	}
	return m.update(ctx, migrate.Update{Targets: []string{step.Resource}}, nil, func(o *engine.Options) {
		o.Program, o.Checks, o.PreviewChecks = &importing{Program: o.Program, resource: step.Resource, id: id}, nil, nil
	})
}

// importing is a program in which one resource has the import option.
type importing struct {
	program.Program
	resource string
	id       value.Value

	mu    sync.Mutex
	found urn.URN
}

func (p *importing) Run(ctx context.Context, monitor program.Monitor) error {
	info := monitor.Info()
	monitor.AddTransform(func(_ context.Context, goal program.Goal) (program.Goal, error) {
		u := urn.New(info.Stack, info.Project, goal.Parent, goal.Type, goal.Name)
		if goal.Name != p.resource && string(u) != p.resource {
			return goal, nil
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.found != "" && p.found != u {
			return goal, fmt.Errorf("several resources are named %q: give the import one of the URNs %s and %s", p.resource, p.found, u)
		}
		p.found, goal.Import = u, p.id
		return goal, nil
	})
	err := p.Program.Run(ctx, monitor)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil && p.found == "" {
		err = fmt.Errorf("it declares no resource %q to import", p.resource)
	}
	return err
}

// Run implements migrate.Stack.
func (m *migrator) Run(ctx context.Context, step migrate.Run) error {
	runner, err := m.runner(step.Verify(m.current.Outputs()))
	if err != nil || m.options.DryRun {
		return err
	}
	return m.attempt(ctx, step.Idempotent, func() (known bool, err error) {
		err = runner.Run(ctx, step.Command)
		return !errors.Is(err, probe.ErrKilled), err
	})
}

// attempt runs the user's own work, which says whether it ended by itself, with a known outcome.
func (m *migrator) attempt(ctx context.Context, idempotent bool, work func() (known bool, err error)) error {
	status := migrate.InDoubt
	if idempotent {
		status = migrate.Started
	}
	if err := m.begin(ctx, status); err != nil {
		return err
	}
	known, err := work()
	if err != nil && known {
		return errors.Join(err, m.begin(ctx, migrate.Failed))
	}
	return err
}

// Wait implements migrate.Stack.
func (m *migrator) Wait(ctx context.Context, step migrate.Wait) error {
	runner, err := m.runner(step.Verify(m.current.Outputs()))
	if err != nil || m.options.DryRun {
		return err
	}
	return runner.Wait(ctx, step.Wait)
}

// runner is for a step that has these problems with the stack's outputs.
func (m *migrator) runner(problems diag.List) (probe.Runner, error) {
	s := m.stack
	settings, err := s.Config(true)
	if err = errors.Join(err, problems.Err()); err != nil {
		return probe.Runner{}, err
	}
	for _, warning := range problems {
		s.workspace.report(warning)
	}
	secrets := &secret.Set{}
	secrets.Add(settings)
	for _, record := range m.current.Records() {
		secrets.Add(record.ID, record.Inputs, record.Outputs)
	}
	return probe.Runner{
		Dir: s.project.Dir, Outputs: m.current.Outputs(), Secrets: secrets,
		Env: append(slices.Clone(s.workspace.options.Env), "PULUMI_PROJECT="+s.Project(), "PULUMI_STACK="+s.Name()),
		Log: func(line string) { s.workspace.inform("  %s", line) },
	}, nil
}
