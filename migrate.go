package corbel

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/migrate"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
)

// MigrateOptions steer Migrate.
type MigrateOptions struct {
	// DryRun rehearses the steps as far as their results can be known. It changes nothing, runs
	// no command, and takes no lease.
	DryRun bool
	// Confirm, if set, is called once the steps have been listed. Its error ends the run there.
	Confirm func(ctx context.Context) error
	// Parallel and Abort are as in RunOptions.
	Parallel int
	Abort    <-chan struct{}
}

// migrator takes a stack through its migrations. In a dry run it has no writer.
type migrator struct {
	stack *Stack
	lease
	options MigrateOptions
	ledger  *migrate.Ledger
	// migration has the step in hand at index.
	migration *migrate.Migration
	index     int
	// unknowable says that a dry run has passed a step whose results it cannot know.
	unknowable bool
}

// Migrate applies the stack's pending migrations in order, from the step at which an earlier
// run stopped, under one lease.
func (s *Stack) Migrate(ctx context.Context, options MigrateOptions) (err error) {
	if err := s.requireConfig(); err != nil {
		return err
	}
	s.workspace.warnOfThrowawayStore()
	key, err := s.unlock(ctx)
	if err != nil {
		return err
	}
	m := &migrator{stack: s, options: options}
	if options.DryRun {
		// The rehearsal edits a copy of the stack, and of its config, in memory.
		rehearsed, file := *s, *s.config
		rehearsed.config, m.stack = &file, &rehearsed
		if m.current, err = m.stack.peek(ctx, true); err != nil {
			return err
		}
		return m.migrate(ctx)
	}
	ctx, held, release, err := s.takeLease(ctx, migrateKind, key)
	if err != nil {
		return err
	}
	m.lease = held
	defer func() { err = errors.Join(err, release()) }()
	return m.migrate(ctx)
}

func (m *migrator) migrate(ctx context.Context) (err error) {
	s := m.stack
	if err := s.checkConfirmed(); err != nil {
		return err
	}
	if s.stored.Leaving != nil {
		if s.stored.Leaving.ByHand {
			return s.checkNotMoving()
		}
		if m.ledger, err = migrate.Decode(s.stored.Migrations); err != nil {
			return err
		}
		if _, err := m.settleMove(ctx); err != nil {
			return err
		}
	}
	at, err := s.standing(ctx, m.current)
	if err != nil {
		return err
	}
	if m.ledger = at.ledger; at.empty {
		at.outstanding = nil
	}
	stale, err := s.staleConfig(m.ledger)
	if err = errors.Join(err, s.project.Problems.Err(), at.problems.Err(), at.needsBaseline(), m.checkSteps(at.outstanding)); err != nil {
		return err
	}
	if len(stale)+len(at.outstanding) > 0 {
		if err := m.propose(ctx, at.outstanding, stale); err != nil {
			return err
		}
		if err := m.catchUpConfig(stale); err != nil {
			return err
		}
	}
	for _, m.migration = range at.outstanding {
		if err := m.apply(ctx); err != nil {
			return err
		}
	}
	switch count := diag.Count(len(at.outstanding), "migration"); {
	case at.empty:
		s.workspace.inform("Stack '%s' is empty, and needs no migration: `corbel up` marks them all as done. To run them, first run `corbel migrate baseline 0`.", s.Name())
	case len(at.outstanding) == 0:
		s.workspace.inform("Stack '%s' has no pending migration.", s.Name())
	case m.options.DryRun:
		s.workspace.inform("This was a dry run of %s. Nothing was changed.", count)
	default:
		s.workspace.inform("Applied %s.", count)
	}
	return nil
}

// checkSteps finds, before the first step, what is bound to stop a later one.
func (m *migrator) checkSteps(outstanding []*migrate.Migration) (err error) {
	for _, migration := range outstanding {
		entry := m.ledger.Find(migration)
		if next := len(entry.Done); entry.Status == migrate.InDoubt {
			problem := diag.Errorf(migration.Pos, "step %d of %s was stopped midway, and was not marked idempotent", next+1, migration.Name)
			if next < len(migration.Steps) {
				problem.Pos = migration.Steps[next].Pos
			}
			err = errors.Join(err, problem.WithHint(resolveAdvice))
		}
		for i := len(entry.Done); i < len(migration.Steps); i++ {
			step := migration.Steps[i]
			for _, problem := range diag.From(m.checkStep(step.Action)) {
				problem.Pos = step.Pos
				err = errors.Join(err, problem)
			}
		}
	}
	return err
}

const resolveAdvice = "Find out how far it got. Then run `corbel migrate resolve done` to go on after it, or `corbel migrate resolve retry` to run it again."

// propose lists what is to be done, and asks.
func (m *migrator) propose(ctx context.Context, outstanding []*migrate.Migration, stale []staleSetting) error {
	s := m.stack
	if len(stale) > 0 {
		s.workspace.inform("%s lacks what earlier migrations did to %s, and is brought up to date first.", s.config.Pos("").File, keysOf(stale))
	}
	if m.options.DryRun { // it names each step as it comes to it
		return nil
	}
	for _, migration := range outstanding {
		lines := []string{strings.TrimSuffix(migration.Name+": "+migration.Description, ": ")}
		for i, step := range migration.Steps {
			if lines = append(lines, fmt.Sprintf("  %d. %s", i+1, step)); i < len(m.ledger.Find(migration).Done) {
				lines[i+1] += " (done)"
			}
		}
		s.workspace.inform("%s", strings.Join(lines, "\n"))
	}
	if m.options.Confirm == nil {
		return nil
	}
	return m.options.Confirm(ctx)
}

func (m *migrator) step() migrate.Step { return m.migration.Steps[m.index] }

// apply takes the steps of the migration that are not done yet.
func (m *migrator) apply(ctx context.Context) error {
	migration, funcs := m.migration, m.stack.workspace.options.Migrations
	if migration.IsFunc() {
		at := slices.IndexFunc(funcs, func(given MigrationFunc) bool { return given.Name == migration.Name })
		if err := m.callFunc(ctx, funcs[at].Run); err != nil {
			return err
		}
	} else {
		for m.index = len(m.ledger.Find(migration).Done); m.index < len(migration.Steps); m.index++ {
			if err := m.take(ctx, fmt.Sprintf("step %d of %d", m.index+1, len(migration.Steps))); err != nil {
				return err
			}
		}
	}
	m.ledger.Finish(migration, migrate.Applied)
	return m.save(ctx, "applied")
}

// take takes the step in hand, which label counts.
func (m *migrator) take(ctx context.Context, label string) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	m.stack.workspace.inform("%s, %s: %s", m.migration.Name, label, m.step())
	if m.unknowable {
		return nil
	}
	err := m.step().Do(ctx, m)
	if err == nil && len(m.ledger.Find(m.migration).Done) == m.index {
		err = m.done(ctx)
	}
	if err != nil {
		return m.stopped(ctx, m.step().Pos, err)
	}
	return nil
}

// stopped records a step's failure, and says how to go on.
func (m *migrator) stopped(ctx context.Context, pos diag.Pos, cause error) error {
	problem := diag.Errorf(pos, "%s stopped at step %d", m.migration.Name, m.index+1)
	if m.options.DryRun {
		problem.Message = fmt.Sprintf("%s would stop at step %d", m.migration.Name, m.index+1)
		return errors.Join(cause, problem)
	}
	problem.Hint = "Remove the cause or correct the step. `corbel migrate` resumes there."
	// What the step did to the ledger in memory counts only if it was stored.
	ledger, err := migrate.Decode(m.stack.stored.Migrations)
	if err != nil {
		return errors.Join(cause, err)
	}
	switch entry := ledger.Find(m.migration); {
	case entry.Status == migrate.InDoubt:
		problem.Hint = resolveAdvice
	case len(entry.Done) == m.index && m.writer.Check() == nil:
		entry.Status = migrate.Failed
		ledger.Put(entry)
		m.ledger = ledger
		err = m.describe(ctx, m.described())
	}
	return errors.Join(cause, err, problem)
}

// begin records that the step may change something from now on.
func (m *migrator) begin(ctx context.Context, status migrate.Status) error {
	m.markBegun(status)
	return m.save(ctx, m.message())
}

func (m *migrator) markBegun(status migrate.Status) {
	entry := m.ledger.Find(m.migration)
	entry.Status, entry.Begun = status, m.step().Checksum
	m.ledger.Put(entry)
}

// done records the step as done, in one commit with its entries.
func (m *migrator) done(ctx context.Context, entries ...state.Entry) error {
	m.ledger.Advance(m.migration, m.step().Checksum)
	return m.save(ctx, m.message(), entries...)
}

func (m *migrator) message() string {
	return fmt.Sprintf("step %d, %s", m.index+1, m.step())
}

// described is the stack's description with the ledger as it is in memory.
func (m *migrator) described() store.Stack {
	described := m.stack.stored
	described.Migrations = m.ledger.Encode()
	return described
}

func (m *migrator) save(ctx context.Context, message string, entries ...state.Entry) error {
	return m.commit(ctx, m.described(), m.migration.Name, message, entries)
}

// commit leaves an update in the history for any entries, and at least one for each migration:
// that is what a rollback refuses to cross.
func (m *migrator) commit(ctx context.Context, described store.Stack, migration, message string, entries []state.Entry) (err error) {
	switch {
	case m.options.DryRun:
		for _, entry := range entries {
			err = errors.Join(err, m.current.Apply(entry))
		}
	case len(entries) == 0 && m.writer.Latest().Migration == migration:
		return m.describe(ctx, described)
	default:
		update := m.stack.describeUpdate(migrateKind, message)
		update.Migration = migration
		err = m.writer.Commit(context.WithoutCancel(ctx), journal.Edit{Update: update, Entries: entries, Stack: &described}, m.current)
	}
	if err == nil {
		m.stack.stored = described
	}
	return err
}

// describe stores a description, even for a run that has been cancelled.
func (m *migrator) describe(ctx context.Context, described store.Stack) error {
	if err := m.writer.Describe(context.WithoutCancel(ctx), described); err != nil {
		return fmt.Errorf("the migration's progress cannot be saved: %w", err)
	}
	m.stack.stored = described
	return nil
}
