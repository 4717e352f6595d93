package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/render"
)

func (a *app) migrateCommand() *cobra.Command {
	var options corbel.MigrateOptions
	r := &run{app: a}
	cmd := &cobra.Command{
		Use: "migrate", Short: "Apply the stack's pending migrations",
		Long: `Apply the stack's pending migrations: the files migrations/NUMBER-NAME.yaml, once each and in order.
A migration that has stopped is resumed at the step where it did.`,
		Example: `  corbel migrate --dry-run
  corbel migrate --yes --stack prod`,
		PreRunE: func(*cobra.Command, []string) error {
			if options.Parallel < 0 {
				return usagef("--parallel cannot be negative")
			}
			a.display.use(r.textDisplay())
			return nil
		},
		RunE: a.onStack(func(ctx context.Context, s *corbel.Stack, _ []string) error {
			options.Abort = a.abort
			options.Confirm = func(ctx context.Context) error {
				err := a.confirm(ctx, "Migrate %s/%s like this?", s.Project(), s.Name())
				a.running.Store(err == nil)
				return err
			}
			defer a.running.Store(false)
			return s.Migrate(ctx, options)
		}),
	}
	a.stackFlag(cmd)
	a.configFileFlag(cmd)
	a.yesFlag(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&options.DryRun, "dry-run", false, "rehearse the steps as far as their results can be known, and change nothing")
	flags.IntVarP(&options.Parallel, "parallel", "p", 0, "make at most `N` provider calls at once")
	flags.BoolVar(&r.look.Diff, "diff", false, "show every property in full")
	return parent(cmd, a.migrateStatusCommand(), a.baselineCommand(), a.resolveCommand(), a.newMigrationCommand())
}

type migrationJSON struct {
	Number      int64    `json:"number"`
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Status      string   `json:"status"`
	Time        string   `json:"time,omitempty"`
	Steps       []string `json:"steps"`
	Done        int      `json:"done"`
}

func (a *app) migrateStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "status", Short: "List the migrations, and how far the stack is with each", Args: arity(0, 0),
		RunE: a.onStack(func(ctx context.Context, s *corbel.Stack, _ []string) error {
			status, err := s.Migrations(ctx)
			if err != nil {
				return err
			}
			if !a.json {
				a.printMigrations(status)
				return diag.List(status.Problems).Err()
			}
			listed := []migrationJSON{}
			for _, m := range status.Migrations {
				listed = append(listed, migrationJSON{m.Number, m.Name, m.Description, m.Status, jsonTime(m.Time), append([]string{}, m.Steps...), m.Done})
			}
			if err := a.printJSON(map[string]any{"migrations": listed, "empty": status.Empty, "needsBaseline": status.NeedsBaseline}); err != nil {
				return err
			}
			return diag.List(status.Problems).Err()
		}),
	}
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) printMigrations(status *corbel.MigrationStatus) {
	var rows [][]string
	for _, m := range status.Migrations {
		next := ""
		if m.Done < len(m.Steps) {
			next = m.Steps[m.Done]
		}
		rows = append(rows, []string{m.Name, m.Status, fmt.Sprintf("%d/%d", m.Done, len(m.Steps)), humanTime(m.Time), next})
	}
	if len(rows) == 0 {
		a.say("The project has no migrations. `corbel migrate new NAME` starts one.")
		return
	}
	render.Table(a.stdout, []string{"MIGRATION", "STATUS", "STEPS", "CHANGED", "NEXT STEP"}, rows)
	if status.Empty {
		a.say("The stack is empty: `corbel up` marks them all as done.")
	} else if status.NeedsBaseline {
		a.say("The stack's resources came from elsewhere: `corbel migrate baseline` says which of them it has had.")
	}
}

func (a *app) baselineCommand() *cobra.Command {
	var upTo *int64
	cmd := &cobra.Command{
		Use: "baseline [NUMBER]", Short: "Mark migrations as done without running them",
		Long: "Mark the migrations up to a number, or else all, as done without running them.\nWith 0, all of them are still to run.",
		Args: arity(0, 1),
		PreRunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			number, err := strconv.ParseInt(args[0], 10, 64)
			if upTo = &number; err != nil || number < 0 {
				return usagef("a baseline is a migration's number, or 0")
			}
			return nil
		},
		RunE: a.onStack(func(ctx context.Context, s *corbel.Stack, _ []string) error {
			which := "every migration"
			if upTo != nil {
				which = fmt.Sprintf("the migrations up to %d", *upTo)
			}
			if err := a.confirmOnTerminal(ctx, "Mark %s as done for '%s'? They will never run there.", which, s.Name()); err != nil {
				return err
			}
			marked, err := s.Baseline(ctx, upTo)
			if err == nil {
				a.say("Marked %s as done.", diag.Count(len(marked), "migration"))
			}
			return err
		}),
	}
	a.yesFlag(cmd)
	return cmd
}

func (a *app) resolveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "resolve done|retry", Short: "Declare the step at which a migration stopped done, or let it run again",
		Args: arity(1, 1), ValidArgs: []string{"done", "retry"},
		PreRunE: func(_ *cobra.Command, args []string) error {
			if args[0] != "done" && args[0] != "retry" {
				return usagef("a step is resolved with done or retry")
			}
			return nil
		},
		RunE: a.onStack(func(ctx context.Context, s *corbel.Stack, args []string) error {
			done := args[0] == "done"
			step, err := s.ResolveMigration(ctx, done)
			if err == nil && done {
				a.say("`corbel migrate` now goes on after %s.", step)
			} else if err == nil {
				a.say("`corbel migrate` now starts again at %s.", step)
			}
			return err
		}),
	}
}

func (a *app) newMigrationCommand() *cobra.Command {
	return &cobra.Command{
		Use: "new NAME", Short: "Write the file of the next migration", Example: "  corbel migrate new split-network", Args: arity(1, 1),
		RunE: a.inWorkspace(func(_ context.Context, w *corbel.Workspace, args []string) error {
			path, err := w.NewMigration(args[0])
			if err == nil {
				a.say("Wrote %s.", path)
			}
			return err
		}),
	}
}
