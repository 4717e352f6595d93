package corbel

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/migrate"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/sdk"
)

// MigrationFunc is a migration that is written in Go. It shares its numbers, and each stack's
// ledger, with the project's migration files.
type MigrationFunc struct {
	// Name is NUMBER-NAME, such as 002-split-network.
	Name        string
	Description string
	// Run takes the steps, one after the other. After a failure or a crash it is called again, and
	// must make the same calls: those that are done then return at once. So whatever has an effect,
	// or may differ from one time to the next, belongs in [Migrator.Do].
	Run func(ctx context.Context, m *Migrator) error
}

// Migrator takes the steps of a [MigrationFunc]. Once one has failed, so do the rest, and the migration.
type Migrator struct {
	migrator *migrator
	failure  error
}

// MigrationUpdate limits the update of a migration.
type MigrationUpdate struct {
	// Program describes this stage of the migration. If it is nil, the workspace's program runs.
	Program sdk.Program
	// Targets, Excludes, TargetDependents and Refresh are as in RunOptions.
	Targets, Excludes []string
	TargetDependents  bool
	Refresh           *bool
	// MayDelete and MayReplace list all that the update may lose. Anything else fails its preview.
	MayDelete, MayReplace []string
}

// Update previews the program, and applies it.
func (g *Migrator) Update(ctx context.Context, update MigrationUpdate) error {
	limits := migrate.Update{
		Targets: update.Targets, Excludes: update.Excludes, TargetDependents: update.TargetDependents, Refresh: update.Refresh,
		MayDelete: update.MayDelete, MayReplace: update.MayReplace,
	}
	return g.take(ctx, ownAction{limits.String(), func(ctx context.Context) error {
		return g.migrator.update(ctx, limits, update.Program, func(*engine.Options) {})
	}}, "update", update.Targets, update.Excludes, update.MayDelete, update.MayReplace)
}

// Rename renames a resource, given by name or URN, in the state.
func (g *Migrator) Rename(ctx context.Context, from, to string) error {
	return g.take(ctx, migrate.Rename{From: from, To: to}, "rename", []string{from, to})
}

// Forget removes resources from the state, and deletes nothing.
func (g *Migrator) Forget(ctx context.Context, options ForgetOptions, resources ...string) error {
	return g.take(ctx, migrate.Forget{Resources: resources, Force: options.Force, Dependents: options.Dependents}, "forget", resources)
}

// Move hands resources to another stack of the store.
func (g *Migrator) Move(ctx context.Context, to string, resources ...string) error {
	return g.take(ctx, migrate.Move{Resources: resources, To: to}, "move", resources, []string{to})
}

// Import gives one resource of the workspace's program an object that exists.
func (g *Migrator) Import(ctx context.Context, resource, id string) error {
	return g.take(ctx, migrate.Import{Resource: resource, ID: migrate.Source{Literal: value.String(id)}}, "import", []string{resource})
}

// Has reports whether the stack has a resource. A later attempt gets the answer that the first one did.
func (g *Migrator) Has(ctx context.Context, resource string) (bool, error) {
	m := g.migrator
	has := false
	for _, record := range m.current.Records() {
		has = has || (!record.Condemned && (record.URN.Name() == resource || string(record.URN) == resource))
	}
	if done, at := m.ledger.Find(m.migration).Done, len(m.migration.Steps); at < len(done) {
		has = done[at] == migrate.CallChecksum("has", []string{resource, "true"})
	}
	look := ownAction{fmt.Sprintf("look for %s (%t)", resource, has), func(context.Context) error { return nil }}
	return has, g.take(ctx, look, "has", []string{resource, fmt.Sprint(has)})
}

// MigrationTask is code of a migration's own, such as a copy of data.
type MigrationTask struct {
	Name string
	// Idempotent says that it may run again after a crash, a panic or a cancellation. Otherwise
	// [Stack.ResolveMigration] must then say how it went. One that returns an error runs again either way.
	Idempotent bool
	// Run gets the stack's outputs. A dry run does not call it.
	Run func(ctx context.Context, outputs Value) error
}

// Do runs a task.
func (g *Migrator) Do(ctx context.Context, task MigrationTask) error {
	m := g.migrator
	return g.take(ctx, ownAction{"do " + task.Name, func(ctx context.Context) error {
		runner, err := m.runner(nil)
		if err != nil || m.options.DryRun {
			return err
		}
		return m.attempt(ctx, task.Idempotent, func() (known bool, err error) {
			known, err = returnsFrom(func() error { return task.Run(ctx, m.current.Outputs()) })
			if err != nil {
				err = maskedError{runner.Secrets.Mask(err.Error()), err}
			}
			return known && ctx.Err() == nil, err
		})
	}}, "do", []string{task.Name})
}

type maskedError struct {
	text  string
	cause error
}

func (e maskedError) Error() string        { return e.text }
func (e maskedError) Is(target error) bool { return errors.Is(e.cause, target) }

// returnsFrom turns a panic into an error.
func returnsFrom(code func() error) (returned bool, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return true, code()
}

// ownAction is a step that no file can have.
type ownAction struct {
	text string
	do   func(context.Context) error
}

func (a ownAction) String() string                                { return a.text }
func (a ownAction) Do(ctx context.Context, _ migrate.Stack) error { return a.do(ctx) }

// take adds a step to the migration, and takes it unless an earlier attempt has.
func (g *Migrator) take(ctx context.Context, action migrate.Action, kind string, arguments ...[]string) error {
	if g.failure != nil {
		return g.failure
	}
	m := g.migrator
	m.index = len(m.migration.Steps)
	m.migration.Steps = append(m.migration.Steps, migrate.Step{Action: action, Checksum: migrate.CallChecksum(kind, arguments...)})
	g.failure = errors.New("a migration's steps are taken one at a time, and not from within one another")
	switch entry := m.ledger.Find(m.migration); {
	case m.index < len(entry.Done) && entry.Done[m.index] == m.step().Checksum:
		g.failure = nil
	case m.index < len(entry.Done):
		g.failure = takesAnotherWay(m.migration, fmt.Sprintf("its step %d is now to %s", m.index+1, action))
	default:
		g.failure = m.take(ctx, fmt.Sprintf("step %d", m.index+1))
	}
	return g.failure
}

func takesAnotherWay(migration *migrate.Migration, how string) error {
	return diag.Errorf(diag.Pos{}, "%s does not repeat the steps that it has done: %s", migration.Name, how).
		WithHint("Restore those calls. Only the ones after them can still change.")
}

// callFunc takes the steps of a migration that is a function.
func (m *migrator) callFunc(ctx context.Context, run func(context.Context, *Migrator) error) error {
	g := &Migrator{migrator: m}
	_, err := returnsFrom(func() error { return run(ctx, g) })
	failure := g.failure
	g.failure = errors.New("the migration has ended")
	switch done := len(m.ledger.Find(m.migration).Done); {
	case failure != nil:
		return failure
	case err != nil:
		m.index = done
		return m.stopped(ctx, diag.Pos{}, err)
	case len(m.migration.Steps) < done:
		return takesAnotherWay(m.migration, "it now ends after "+diag.Count(len(m.migration.Steps), "step"))
	}
	return nil
}

// loadMigrations gives the project's files and the workspace's functions, in order.
func (w *Workspace) loadMigrations(of *project.Project, ledger *migrate.Ledger) ([]*migrate.Migration, diag.List) {
	var funcs []*migrate.Migration
	var problems diag.List
	for _, given := range w.options.Migrations {
		migration, err := migrate.Func(given.Name, given.Description)
		if err == nil && given.Run == nil {
			err = fmt.Errorf("the migration %s has no Run", given.Name)
		}
		if problems = append(problems, diag.From(err)...); err == nil {
			funcs = append(funcs, migration)
		}
	}
	if len(w.options.Migrations) == 0 && !of.Inline { // the command has no functions, and works on this project too
		funcs = ledger.FinishedFuncs()
	}
	dir := of.Dir
	if of.Inline { // a folder of that name there is the application's own
		dir = ""
	}
	all, more := migrate.Load(dir, funcs...)
	return all, append(problems, more...)
}
