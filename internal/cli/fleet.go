package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/render"
)

// fleetFlags make a run one of all the projects under a folder.
type fleetFlags struct {
	all            bool
	parallelStacks int
}

// fleetFlagNames are the flags that work with --all. Any other is refused, so that a new one is never ignored.
var fleetFlagNames = []string{
	"all", "parallel-stacks", "cwd", "color", "non-interactive", "verbose", "debug", "stack", "message", "secrets-provider", "wait",
	"yes", "preview-only", "skip-preview", "expect-no-changes", "refresh", "accept-missing", "parallel", "exclude-protected",
	"exclude-dependents", "continue-on-error", "rollback-on-failure", "run-program", "json", "format", "diff", "show-sames", "show-reads",
	"suppress-outputs", "suppress-progress",
}

func (r *run) addFleetFlags(cmd *cobra.Command) {
	if r.kind == event.KindUpdate || r.kind == event.KindDestroy {
		cmd.Flags().BoolVar(&r.all, "all", false, "run every project in and below this folder, in the order of their stack references")
		cmd.Flags().IntVar(&r.parallelStacks, "parallel-stacks", 0, "with --all, run at most `N` stacks at once (default 8)")
	}
}

func (r *run) checkFleetFlags(cmd *cobra.Command) (problems error) {
	// A PULUMI_OPTION_ALL that was set for `stack ls` must not widen a destroy.
	if r.all = typed(cmd, "all"); !r.all {
		if typed(cmd, "parallel-stacks") {
			return usagef("--parallel-stacks needs --all")
		}
		return nil
	}
	refuse := func(what string) {
		problems = errors.Join(problems, usagef("%s and --all exclude each other", what).withHint("Run that project by itself, with --cwd."))
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		// A foreign flag that has come this far is a harmless one.
		if given(cmd, flag.Name) && !slices.Contains(fleetFlagNames, flag.Name) && flag.Value.Type() != "boolfunc" {
			refuse("--" + flag.Name)
		}
	})
	if r.format == formatMarkdown {
		refuse("--format markdown")
	}
	if r.parallelStacks < 0 {
		problems = errors.Join(problems, usagef("--parallel-stacks cannot be negative"))
	}
	return problems
}

type fleetRenderer interface {
	renderer
	HandleIn(dir string, happened event.Event)
	Summarize(results []corbel.FleetResult, preview bool)
}

func (r *run) runFleet(ctx context.Context) error {
	var shown fleetRenderer = render.NewFleetText(r.lookOptions())
	if r.json {
		shown = render.NewFleetJSON(r.lookOptions(), r.kind)
	}
	r.display.use(shown)

	var begun atomic.Bool
	where := r.options(ctx)
	if where.SecretsProvider = r.secretsProvider; where.AskPassphrase != nil {
		where.AskPassphrase = func(isNew bool) (string, error) {
			if begun.Load() {
				return "", errPassphraseMidRun
			}
			return r.askPassphrase(ctx, isNew)
		}
	}
	options := corbel.FleetOptions{Stack: r.stackName, Parallel: r.parallelStacks, Run: r.RunOptions}
	options.Events = func(dir string, happened corbel.Event) {
		if _, is := happened.(corbel.Began); is {
			begun.Store(true)
		}
		shown.HandleIn(dir, happened)
	}
	asked := false
	if options.Run.Confirm = nil; r.Confirm != nil {
		options.Confirm = func(ctx context.Context, previews []corbel.FleetResult) (bool, error) {
			shown.Summarize(previews, true)
			asked = true
			return r.confirmFleet(ctx, previews)
		}
	}
	operate := corbel.UpAll
	if r.kind == event.KindDestroy {
		operate = corbel.DestroyAll
	}
	r.running.Store(true)
	results, err := operate(ctx, where, options)
	r.running.Store(false)
	if len(results) > 0 && (!asked || r.confirmed) {
		applied := slices.ContainsFunc(results, func(one corbel.FleetResult) bool { return one.Summary != nil && !one.Summary.Preview })
		shown.Summarize(results, !applied && !r.confirmed)
	}
	return err
}

func (r *run) confirmFleet(ctx context.Context, previews []corbel.FleetResult) (bool, error) {
	counts := map[corbel.Outcome]int{}
	for _, preview := range previews {
		counts[preview.Outcome]++
	}
	question := "Apply these changes to %s?"
	if r.kind == event.KindDestroy {
		question = "Delete these resources of %s?"
	}
	question = fmt.Sprintf(question, diag.Count(counts[corbel.Succeeded], "stack"))
	if others := len(previews) - counts[corbel.Succeeded] - counts[corbel.LeftOut]; others > 0 {
		question += fmt.Sprintf(" The other %d will not be touched.", others)
	}
	return r.askWithDetails(ctx, question, func() error { return render.FleetDetails(previews, r.lookOptions()) })
}
