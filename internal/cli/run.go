package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/render"
)

// run is one of preview, up, refresh and destroy, with its flags.
type run struct {
	*app
	secretsProvider string
	kind            event.Kind
	corbel.RunOptions
	automationFlags
	planFlags
	fleetFlags
	look              render.Options
	config            configFlags
	settings          []corbel.ConfigValue
	targetReplace     []string
	refresh, rollBack bool
	to                int
	debug, plain      bool
	remove            bool
	// confirmed says that someone answered yes to a preview.
	confirmed bool
}

func (a *app) previewCommand() *cobra.Command {
	r := &run{app: a, kind: event.KindUpdate, RunOptions: corbel.RunOptions{PreviewOnly: true}}
	return r.command((*corbel.Stack).Preview, &cobra.Command{
		Use: "preview", Aliases: []string{"pre"}, Short: "Show what `up` would change",
		Example: `  corbel preview --diff
  corbel preview --refresh --expect-no-changes`,
	})
}

func (a *app) upCommand() *cobra.Command {
	return (&run{app: a, kind: event.KindUpdate}).command((*corbel.Stack).Up, &cobra.Command{
		Use: "up", Aliases: []string{"update"}, Short: "Make the infrastructure match the program",
		Example: `  corbel up
  corbel up --yes --stack prod --message "Add a replica"
  corbel up --target 'web-*' --target-dependents
  corbel up --all --stack prod`,
	})
}

func (a *app) refreshCommand() *cobra.Command {
	return (&run{app: a, kind: event.KindRefresh}).command((*corbel.Stack).Refresh, &cobra.Command{
		Use: "refresh", Short: "Make the state match what really exists",
		Example: `  corbel refresh
  corbel refresh --preview-only --expect-no-changes`,
	})
}

func (a *app) rollbackCommand() *cobra.Command {
	r := &run{app: a, kind: event.KindRollback}
	cmd := r.command((*corbel.Stack).Rollback, &cobra.Command{
		Use: "rollback", Short: "Return to the state after an earlier update, without its program",
		Long: `Return to the state after an earlier update, without its program.
By default that is where the stack stood before its latest change. A rollback that was interrupted is resumed.`,
		Example: `  corbel rollback
  corbel rollback --to 12 --preview-only`,
	})
	cmd.Flags().IntVar(&r.to, "to", 0, "return to the state after the update numbered `N` in the history")
	return cmd
}

func (a *app) destroyCommand() *cobra.Command {
	r := &run{app: a, kind: event.KindDestroy}
	cmd := r.command((*corbel.Stack).Destroy, &cobra.Command{
		Use: "destroy", Aliases: []string{"down", "dn"}, Short: "Delete the stack's resources",
		Example: `  corbel destroy --exclude-protected
  corbel destroy --yes --remove --stack review-42`,
	})
	cmd.Flags().BoolVar(&r.remove, "remove", false, "then remove the stack, its history and its config file")
	return cmd
}

type operation = func(*corbel.Stack, context.Context, corbel.RunOptions) (*corbel.Summary, error)

func (r *run) command(operate operation, cmd *cobra.Command) *cobra.Command {
	if r.kind == event.KindUpdate && cmd.Name() == "up" {
		secretsProviderFlag(cmd, &r.secretsProvider)
	}
	r.addFlags(cmd)
	cmd.Args, cmd.ValidArgsFunction = arity(0, 0), cobra.NoFileCompletions
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return r.prepare(cmd) }
	runOne := r.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
		if err := r.preparePlans(); err != nil {
			return err
		}
		s, err := w.Stack(ctx, r.stackName, corbel.StackOptions{ConfigFile: r.configFile, CreateFirst: r.kind == event.KindUpdate && r.Plan == nil, SecretsProvider: r.secretsProvider})
		if err == nil && len(r.settings) > 0 {
			err = s.SetConfig(r.settings...)
		}
		if err == nil {
			err = r.settlePendingCreates(ctx, s)
		}
		if err != nil {
			return err
		}
		r.running.Store(true)
		r.Timings = r.timeRun()
		_, err = operate(s, ctx, r.RunOptions)
		r.running.Store(false)
		r.showTimings()
		if err != nil || !r.remove {
			return err
		}
		return r.removeStack(ctx, w, s.Name())
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if r.all {
			return r.runFleet(cmd.Context())
		}
		return runOne(cmd, args)
	}
	return cmd
}

func (r *run) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	r.stackFlag(cmd)
	r.configFileFlag(cmd)
	r.config.add(cmd)
	flags.StringVarP(&r.Message, "message", "m", "", "keep this `text` with the update in the history")

	flags.StringArrayVarP(&r.Targets, "target", "t", nil, "change only resources that match this `pattern`: a name or URN, with * and **")
	flags.BoolVar(&r.TargetDependents, "target-dependents", false, "also target what depends on a target")
	flags.StringArrayVarP(&r.Excludes, "exclude", "x", nil, "leave alone resources that match this `pattern`")
	flags.BoolVar(&r.ExcludeDependents, "exclude-dependents", false, "also leave alone what depends on an excluded resource")
	if r.kind == event.KindUpdate {
		flags.StringArrayVar(&r.Replace, "replace", nil, "replace resources that match this `pattern`")
		flags.StringArrayVar(&r.targetReplace, "target-replace", nil, "both --target and --replace this `pattern`")
		flags.BoolVar(&r.rollBack, "rollback-on-failure", false, "undo an update that fails; a preview names what cannot be undone")
	}
	if r.kind != event.KindRefresh {
		flags.BoolVar(&r.ExcludeProtected, "exclude-protected", false, "leave protected resources alone")
		flags.BoolVarP(&r.refresh, "refresh", "r", false, "read every resource first; =false overrides the project's options.refresh")
	}
	flags.BoolVar(&r.AcceptMissing, "accept-missing", false, "believe a provider that finds most of its resources gone")
	flags.IntVarP(&r.Parallel, "parallel", "p", 0, "make at most `N` provider calls at once")
	flags.BoolVar(&r.ExpectNoChanges, "expect-no-changes", false, "exit with 7 if there are changes")
	if !r.PreviewOnly {
		r.yesFlag(cmd)
		flags.BoolVar(&r.PreviewOnly, "preview-only", false, "stop after the preview")
	}
	if !r.PreviewOnly && (r.kind == event.KindUpdate || r.kind == event.KindDestroy) {
		flags.BoolVar(&r.ContinueOnError, "continue-on-error", false, "after a failed step, go on with whatever does not depend on it")
	}
	if r.kind != event.KindRollback {
		if !r.PreviewOnly {
			flags.BoolVarP(&r.SkipPreview, "skip-preview", "f", false, "go ahead without a preview, and without asking")
		}
		flags.BoolVar(&r.RunProgram, "run-program", false, "run the program before refreshing or destroying, for its providers' config and its hooks")
	}
	r.addAutomationFlags(cmd)
	r.addPlanFlags(cmd)
	r.addFleetFlags(cmd)

	r.displayFlags(cmd)
	r.timingsFlag(cmd)
	flags.BoolVar(&r.look.Diff, "diff", false, "show every property in full")
	flags.BoolVar(&r.look.ShowSames, "show-sames", false, "list unchanged resources")
	flags.BoolVar(&r.look.ShowReads, "show-reads", false, "list resources that are only read")
	flags.BoolVar(&r.look.SuppressOutputs, "suppress-outputs", false, "leave out the stack's outputs")
	flags.BoolVar(&r.plain, "suppress-progress", false, "print plain lines instead of the live tree")
	flags.BoolVarP(&r.debug, "debug", "d", false, "")
	flags.Lookup("debug").Hidden = true
}

// prepare checks the flags before anything is opened, and starts the display.
func (r *run) prepare(cmd *cobra.Command) (err error) {
	r.startTimings()
	r.settings, err = r.config.values()
	err = errors.Join(err,
		r.settleFormat(cmd),
		excludes(cmd, "preview-only", "skip-preview", "remove"),
		excludes(cmd, "remove", "target", "exclude"),
		needs(cmd, "target-dependents", "target", "target-replace"),
		needs(cmd, "exclude-dependents", "exclude", "exclude-protected"),
		needs(cmd, "config-path", "config"),
		r.checkAutomationFlags(cmd),
		r.checkFleetFlags(cmd),
	)
	if r.kind == event.KindDestroy {
		err = errors.Join(err, excludes(cmd, "skip-preview", "expect-no-changes"))
	}
	if r.Parallel < 0 {
		err = errors.Join(err, usagef("--parallel cannot be negative"))
	}
	if slices.Contains(slices.Concat(r.Targets, r.Excludes, r.Replace, r.targetReplace), "") {
		err = errors.Join(err, usagef("a pattern for --target, --exclude or --replace is empty"))
	}
	if err != nil {
		return err
	}
	switch {
	case r.yes || r.SkipPreview || r.PreviewOnly:
	case r.json:
		return usagef("--json leaves no room to confirm `%s`", cmd.CommandPath()).withHint("Add --yes or --preview-only. Nothing was changed.")
	case !r.interactive():
		return needsYes("`" + cmd.CommandPath() + "`")
	default:
		r.Confirm, r.Reconfirm = r.confirmPreview, r.reconfirm
	}
	r.Targets, r.Replace = append(r.Targets, r.targetReplace...), append(r.Replace, r.targetReplace...)
	if cmd.Flags().Changed("refresh") {
		r.Refresh = &r.refresh
	}
	if cmd.Flags().Changed("rollback-on-failure") {
		r.RollbackOnFailure = &r.rollBack
	}
	if flag := cmd.Flag("continue-on-error"); flag != nil && !flag.Changed {
		r.ContinueOnError = isTrue(r.getenv("PULUMI_CONTINUE_ON_ERROR"))
	}
	if cmd.Flags().Changed("to") {
		r.To = &r.to
	}
	if r.Abort = r.abort; r.debug {
		r.verbosity = max(r.verbosity, 1)
	}
	switch {
	case r.all: // it has a display of its own
	case r.json:
		r.display.use(render.NewJSON(r.lookOptions(), r.PreviewOnly && !isTrue(r.getenv("PULUMI_ENABLE_STREAMING_JSON_PREVIEW"))))
	case r.format == formatMarkdown:
		r.display.use(render.NewMarkdown(r.lookOptions()))
	default:
		r.display.use(r.textDisplay())
	}
	if r.eventLog == "" {
		return nil
	}
	log, err := r.openEventLog(cmd.Context())
	if err == nil {
		r.display.logTo(log)
	}
	return err
}

func (r *run) lookOptions() render.Options {
	options := r.renderOptions()
	options.Diff, options.ShowSames, options.ShowReads = r.look.Diff, r.look.ShowSames, r.look.ShowReads
	options.SuppressOutputs, options.Live = r.look.SuppressOutputs, r.interactive() && r.canDraw() && !r.plain
	return options
}

func (r *run) confirmPreview(ctx context.Context, preview *corbel.Summary) (bool, error) {
	began, _ := r.display.latestPass()
	question := map[event.Kind]string{
		event.KindUpdate:   "Apply these changes to %s/%s?",
		event.KindRollback: "Roll back %s/%s like this?",
		event.KindRefresh:  "Record this in the state of %s/%s?",
		event.KindImport:   "Import these into %s/%s?",
		event.KindDestroy:  "Delete these resources of %s/%s?",
	}[r.kind]
	if r.remove {
		question = "Delete these resources, and remove the stack %s/%s?"
	}
	return r.askWithDetails(ctx, fmt.Sprintf(question, began.Project, began.Stack), func() error {
		options := r.lookOptions()
		options.Diff, options.Live = true, false
		details := render.NewText(options)
		details.Handle(began)
		details.Handle(event.Ended{Time: began.Time.Add(preview.Duration), Summary: preview})
		return details.Close()
	})
}

// askWithDetails asks whether to apply what has been previewed.
func (r *run) askWithDetails(ctx context.Context, question string, showDetails func() error) (bool, error) {
	defer r.running.Store(r.running.Swap(false))
	for {
		answer, err := r.ask(ctx, "\n"+question+" (yes/no/details) ")
		switch strings.ToLower(cmp.Or(answer, "no")) {
		case "yes", "y":
			r.confirmed = true
			return true, nil
		case "no", "n":
			return false, err
		case "details", "d":
			fmt.Fprintln(r.stdout)
			if err := showDetails(); err != nil {
				return false, err
			}
		}
	}
}

// removeStack ends `destroy --remove`.
func (r *run) removeStack(ctx context.Context, w *corbel.Workspace, name string) error {
	// Opened again, so that the config file that goes is the stack's own and never --config-file.
	s, err := w.Stack(ctx, name, corbel.StackOptions{})
	if err == nil && r.Confirm != nil && !r.confirmed { // there was nothing to delete, so nobody was asked
		err = r.confirmRemoval(ctx, s)
	}
	if err == nil {
		err = s.Remove(ctx, corbel.RemoveOptions{})
	}
	if err == nil {
		r.say("Removed stack '%s'.", s.Name())
	}
	return err
}

func (a *app) cancelCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use: "cancel [STACK]", Short: "Ask a run in another process to stop",
		Long: `Ask a run in another process to stop. Its running calls finish and are recorded.
With --force it also loses its lease at once, so that another run can start.`,
		Example: "  corbel cancel prod",
		Args:    arity(0, 1), PreRunE: a.stackArgument, ValidArgsFunction: a.completeStackArgument,
		RunE: a.onStack(func(ctx context.Context, s *corbel.Stack, _ []string) error {
			if force {
				if err := a.confirm(ctx, "End the lease on '%s'? What its run is doing may be left in doubt.", s.Name()); err != nil {
					return err
				}
			}
			holder, err := s.Cancel(ctx, force)
			switch {
			case err != nil:
			case holder == "":
				a.say("Nothing is running on stack '%s'.", s.Name())
			case force:
				a.say("Ended the lease of the %s.", holder)
			default:
				a.say("Asked the %s to stop.", holder)
			}
			return err
		}),
	}
	a.stackFlag(cmd)
	a.yesFlag(cmd)
	cmd.Flags().BoolVar(&force, "force", false, "end the run's lease too")
	return cmd
}
