package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/render"
)

// driftCheck is the drift command, with its flags.
type driftCheck struct {
	*app
	corbel.DriftOptions
	markdown *render.Markdown // nil for another format
}

func (a *app) driftCommand() *cobra.Command {
	d := &driftCheck{app: a}
	cmd := &cobra.Command{
		Use: "drift", Short: "Show what was changed outside Corbel",
		Long: `Show what was changed outside Corbel. It reads every resource, and changes nothing.
It exits with 0 if nothing differs, with 7 if something does, and with 1 if something could not be checked.`,
		Example: `  corbel drift
  corbel drift --stack prod --format markdown`,
		Args: arity(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		PreRunE: d.prepare, RunE: a.onStack(d.check),
	}
	flags := cmd.Flags()
	a.stackFlag(cmd)
	a.configFileFlag(cmd)
	flags.StringArrayVarP(&d.Targets, "target", "t", nil, "check only resources that match this `pattern`: a name or URN, with * and **")
	flags.BoolVar(&d.TargetDependents, "target-dependents", false, "also check what depends on a target")
	flags.StringArrayVarP(&d.Excludes, "exclude", "x", nil, "leave out resources that match this `pattern`")
	flags.BoolVar(&d.ExcludeDependents, "exclude-dependents", false, "also leave out what depends on an excluded resource")
	flags.BoolVar(&d.AcceptMissing, "accept-missing", false, "believe a provider that finds most of its resources gone")
	flags.IntVarP(&d.Parallel, "parallel", "p", 0, "make at most `N` provider calls at once")
	a.displayFlags(cmd)
	a.timingsFlag(cmd)
	return cmd
}

func (d *driftCheck) prepare(cmd *cobra.Command, _ []string) error {
	d.startTimings()
	err := errors.Join(d.settleFormat(cmd), needs(cmd, "target-dependents", "target"), needs(cmd, "exclude-dependents", "exclude"))
	if d.Parallel < 0 {
		err = errors.Join(err, usagef("--parallel cannot be negative"))
	}
	if slices.Contains(slices.Concat(d.Targets, d.Excludes), "") {
		err = errors.Join(err, usagef("a pattern for --target or --exclude is empty"))
	}
	if err != nil {
		return err
	}
	if d.format == formatMarkdown {
		d.markdown = render.NewMarkdown(d.renderOptions())
		d.display.use(d.markdown)
	} else {
		d.display.use(d.messageDisplay())
	}
	return nil
}

func (d *driftCheck) check(ctx context.Context, s *corbel.Stack, _ []string) error {
	d.Timings = d.timeRun()
	report, err := s.Drift(ctx, d.DriftOptions)
	if report == nil || !d.json {
		defer d.showTimings()
	}
	switch {
	case report == nil:
		return err
	case d.markdown != nil:
		d.markdown.ShowDrift(report)
		d.display.use(d.messageDisplay())
	case d.json:
		render.DriftJSON(report, d.timings.Report(), d.renderOptions())
	default:
		render.DriftText(report, d.renderOptions())
	}
	if err == nil && len(report.Drifted) > 0 {
		return driftError{diag.Errorf(diag.Pos{}, "stack '%s' has drifted", s.Name()).
			WithHint("`corbel up --refresh` restores what the program declares; `corbel refresh` only records what is there.")}
	}
	return err
}

// driftError ends a check that found drift.
type driftError struct{ diag.Diagnostic }

func (e driftError) Unwrap() error        { return e.Diagnostic }
func (e driftError) Is(target error) bool { return target == corbel.ErrChanges }

// onlyMessages keeps a pass's steps from a display.
type onlyMessages struct{ renderer }

func (m onlyMessages) Handle(happened event.Event) {
	if _, isMessage := happened.(event.Message); isMessage {
		m.renderer.Handle(happened)
	}
}

// messageDisplay shows messages on standard error, and nothing else.
func (a *app) messageDisplay() renderer {
	options := a.renderOptions()
	options.Out = a.stderr
	return onlyMessages{render.NewText(options)}
}
