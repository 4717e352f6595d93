package corbel_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/sdk"
)

func petsNamed(names ...string) sdk.Program {
	return func(ctx *sdk.Context) error {
		for _, name := range names {
			ctx.Export(name, sdk.New[sdk.Resource](ctx, "random:RandomPet", name, map[string]int{"length": 5}).ID())
		}
		return nil
	}
}

// migratingApp is one folder and store, which each release of an application opens anew.
type migratingApp struct {
	t   *testing.T
	dir string
}

func newMigratingApp(t *testing.T) migratingApp {
	app := migratingApp{t, t.TempDir()}
	app.write("Pulumi.yaml", "name: app\nruntime: go\n")
	if _, err := app.open().Up(t.Context(), corbel.RunOptions{Program: petsNamed("old", "spare")}); err != nil {
		t.Fatal(err)
	}
	return app
}

func (a migratingApp) write(name, content string) {
	path := filepath.Join(a.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		a.t.Fatal(err)
	}
}

func (a migratingApp) open(migrations ...corbel.MigrationFunc) *corbel.Stack {
	w, err := corbel.Open(corbel.Options{Dir: a.dir, Env: []string{"CORBEL_HOME=" + filepath.Join(a.dir, "home")}, Migrations: migrations})
	if err != nil {
		a.t.Fatal(err)
	}
	a.t.Cleanup(func() { w.Close() })
	stack, err := w.Stack(a.t.Context(), "dev", corbel.StackOptions{CreateFirst: true})
	if err != nil {
		a.t.Fatal(err)
	}
	return stack
}

func (a migratingApp) expect(err error, text string) {
	a.t.Helper()
	if (err == nil) != (text == "") || (err != nil && !strings.Contains(err.Error(), text)) {
		a.t.Fatalf("got the error %v, want %q", err, text)
	}
}

func TestAMigrationFuncResumesWhereItFailed(t *testing.T) {
	app, ctx := newMigratingApp(t), t.Context()
	app.write("migrations/001-forget.yaml", "steps:\n  - forget: spare\n")
	var copies []string
	failure := errors.New("the disk is full")
	migration := corbel.MigrationFunc{Name: "002-split", Run: func(ctx context.Context, m *corbel.Migrator) error {
		if has, _ := m.Has(ctx, "old"); has {
			_ = m.Rename(ctx, "old", "kept")
		}
		_ = m.Update(ctx, corbel.MigrationUpdate{Program: petsNamed("kept", "new")})
		_ = m.Do(ctx, corbel.MigrationTask{Name: "copy", Run: func(_ context.Context, outputs corbel.Value) error {
			copies = append(copies, outputs.Get("kept").Text())
			return failure
		}})
		_ = m.Update(ctx, corbel.MigrationUpdate{Program: petsNamed("new"), MayDelete: []string{"kept"}})
		return nil
	}}
	before, err := app.open().Preview(ctx, corbel.RunOptions{Program: petsNamed("old", "spare")})
	app.expect(err, "")
	app.expect(app.open(migration).Migrate(ctx, corbel.MigrateOptions{DryRun: true}), "")
	if err := app.open(migration).Migrate(ctx, corbel.MigrateOptions{}); !errors.Is(err, failure) {
		t.Fatalf("an error that the function passed over gave %v", err)
	}
	_, err = app.open(migration).Destroy(ctx, corbel.RunOptions{})
	app.expect(err, "002-split is pending")
	_, err = app.open(migration).Up(ctx, corbel.RunOptions{Program: petsNamed("new")})
	app.expect(err, "1 pending migration")
	edited := corbel.MigrationFunc{Name: "002-split", Run: func(ctx context.Context, m *corbel.Migrator) error { return m.Rename(ctx, "new", "other") }}
	app.expect(app.open(edited).Migrate(ctx, corbel.MigrateOptions{}), "does not repeat the steps")
	edited.Run = func(context.Context, *corbel.Migrator) error { return nil }
	app.expect(app.open(edited).Migrate(ctx, corbel.MigrateOptions{}), "now ends after 0 steps")

	failure = nil
	app.expect(app.open(migration).Migrate(ctx, corbel.MigrateOptions{}), "")
	app.expect(app.open(migration).Migrate(ctx, corbel.MigrateOptions{}), "")
	if was := before.Outputs.Get("old").Text(); len(copies) != 2 || copies[0] != was || copies[1] != was {
		t.Errorf("the task saw %v, and the pet is %s", copies, was)
	}
	// The command has no functions.
	for _, stack := range []*corbel.Stack{app.open(migration), app.open()} {
		_, err = stack.Preview(ctx, corbel.RunOptions{Program: petsNamed("new"), ExpectNoChanges: true})
		app.expect(err, "")
		status, err := stack.Migrations(ctx)
		if err != nil || len(status.Problems) > 0 || len(status.Migrations) != 2 || status.Migrations[1].Status != "applied" {
			t.Errorf("the status is %+v, %v", status, err)
		}
	}
}

func TestATaskThatPanicsIsInDoubt(t *testing.T) {
	app, ctx := newMigratingApp(t), t.Context()
	calls := 0
	migration := corbel.MigrationFunc{Name: "1-copy", Run: func(ctx context.Context, m *corbel.Migrator) error {
		return m.Do(ctx, corbel.MigrationTask{Name: "copy", Run: func(context.Context, corbel.Value) error { calls++; panic("halfway") }})
	}}
	app.expect(app.open(migration).Migrate(ctx, corbel.MigrateOptions{}), "panic: halfway")
	app.expect(app.open(migration).Migrate(ctx, corbel.MigrateOptions{}), "was stopped midway")
	_, err := app.open(migration).ResolveMigration(ctx, true)
	app.expect(err, "")
	if app.expect(app.open(migration).Migrate(ctx, corbel.MigrateOptions{}), ""); calls != 1 {
		t.Errorf("the task ran %d times", calls)
	}
}

func TestAMigrationFuncLosesOnlyWhatItLists(t *testing.T) {
	app, ctx := newMigratingApp(t), t.Context()
	migration := corbel.MigrationFunc{Name: "1-shrink", Run: func(ctx context.Context, m *corbel.Migrator) error {
		return m.Update(ctx, corbel.MigrationUpdate{Program: petsNamed(), MayDelete: []string{"spare"}})
	}}
	app.expect(app.open(migration).Migrate(ctx, corbel.MigrateOptions{}), "old")
	_, err := app.open().Preview(ctx, corbel.RunOptions{Program: petsNamed("old", "spare"), ExpectNoChanges: true})
	app.expect(err, "")
	app.expect(app.open(migration, corbel.MigrationFunc{Name: "01-other", Run: migration.Run}).Migrate(ctx, corbel.MigrateOptions{}), "two migrations have the number 1")
	app.expect(app.open(corbel.MigrationFunc{Name: "first", Run: migration.Run}).Migrate(ctx, corbel.MigrateOptions{}), "NUMBER-NAME")
}
