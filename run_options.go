package corbel

import (
	"context"
	"errors"
	"fmt"

	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/gitinfo"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/sdk"
)

// RunOptions steer Preview, Up, Refresh and Destroy.
//
// Cancelling a run's context stops it gently: calls that are changing something finish and
// are recorded.
type RunOptions struct {
	// Targets, Excludes and Replace take names and URNs, with * and ** as wildcards.
	Targets, Excludes, Replace          []string
	TargetDependents, ExcludeDependents bool
	ExcludeProtected                    bool

	// Refresh reads every object first; nil leaves that to the project's options.refresh.
	Refresh *bool
	// AcceptMissing believes a provider that finds most of its objects gone.
	AcceptMissing bool
	// Parallel bounds the provider calls that run at once; 0 is the default.
	Parallel int

	// ContinueOnError has an update or a destroy go on past a failed step, with all that does not depend on it.
	ContinueOnError bool
	// RollbackOnFailure undoes an update that fails; nil leaves that to the project's setting.
	RollbackOnFailure *bool
	// To is the number of the update whose end a Rollback returns to.
	To *int

	// Program runs in this process, in place of the workspace's or the project's own.
	Program sdk.Program
	// Client is the address of an Automation API library that holds the program itself.
	Client string
	// RunProgram has a refresh or destroy run the program first, for its providers'
	// configuration and its hooks.
	RunProgram bool

	// PreviewOnly stops after the preview, and takes no lease. SkipPreview has none.
	PreviewOnly, SkipPreview bool
	// ExpectNoChanges ends with ErrChanges if there are any: after the preview if there is one.
	ExpectNoChanges bool
	// Confirm, if set, decides whether a preview is applied. If the preview leaves nothing to
	// do, to record or to check, the run ends there unasked.
	Confirm func(ctx context.Context, preview *Summary) (bool, error)
	// Reconfirm, if set, is asked in the middle of an apply about steps that go beyond the
	// preview. Without it they are refused: all of them after Confirm or with a Plan, and
	// otherwise the deletes and replacements.
	Reconfirm func(ctx context.Context, surprise *Surprise) (bool, error)
	// SavePlan is given a preview that succeeded, as a plan.
	SavePlan func(*Plan) error
	// Plan binds an update: it does what the plan shows, or nothing. With SkipPreview, the
	// preview that checks this shows only its problems.
	Plan *Plan
	// Resume lets an update finish a Plan whose earlier run was interrupted, if no other update has
	// come since. It does nothing if that run succeeded.
	Resume bool
	// Message is kept in the history.
	Message string
	// Environment is kept there too, beside the user and the host.
	Environment map[string]string
	// Abort, once closed, abandons the calls that a cancelled run is waiting for. Their
	// outcome is recorded as unknown.
	Abort <-chan struct{}
	// Timings, if set, records where the run's time goes.
	Timings *Timings

	// git, if set, is finding out whether the checkout is dirty.
	git *gitinfo.Status
	// conclude, if set, decides the error of a run that stops after its preview.
	conclude func(*engine.Engine, *state.State, engine.Outcome) error
	// checked is set for a drift check, and is where conclude leaves its report.
	checked **DriftReport
	// outputsOf, if set, takes the place of the store for stack references.
	outputsOf func(ctx context.Context, stack string) (outputs Value, locked, err error)
	// resumed is set once Resume has found an unfinished run.
	resumed *resumption
	// importing is set for an import.
	importing *importJob
	// step, if set, makes the run part of a migration, which holds the lease.
	step *migrationStep
}

func (o RunOptions) check(kind event.Kind) error {
	switch {
	case o.PreviewOnly && o.SkipPreview:
		return errors.New("a run cannot both skip its preview and stop after it")
	case o.SkipPreview && o.ExpectNoChanges && kind == event.KindDestroy:
		return errors.New("a destroy that expects no changes needs its preview, or it would delete everything first")
	case len(o.Replace) > 0 && kind != event.KindUpdate:
		return fmt.Errorf("a %s replaces nothing", kind)
	case (o.Plan != nil || o.SavePlan != nil) && kind != event.KindUpdate:
		return fmt.Errorf("a %s has no plan file", kind)
	case o.Resume && (o.Plan == nil || o.PreviewOnly):
		return errors.New("only an update that has a plan can be resumed")
	case o.SavePlan != nil && !o.PreviewOnly:
		return errors.New("only a preview can save a plan")
	case o.To != nil && kind != event.KindRollback, o.RollbackOnFailure != nil && kind != event.KindUpdate:
		return fmt.Errorf("a %s has no such option for rolling back", kind)
	case kind == event.KindRollback && (o.SkipPreview || o.RunProgram || o.Client != "" || o.Program != nil):
		return errors.New("a rollback always has a preview, and runs no program")
	case o.ContinueOnError && kind != event.KindUpdate && kind != event.KindDestroy:
		return fmt.Errorf("a %s cannot continue on errors", kind)
	case o.Parallel < 0:
		return errors.New("parallelism cannot be negative")
	}
	return nil
}

func (o RunOptions) selection() plan.Selection {
	return plan.Selection{
		Targets: o.Targets, Excludes: o.Excludes, Replace: o.Replace, TargetDependents: o.TargetDependents,
		ExcludeDependents: o.ExcludeDependents, ExcludeProtected: o.ExcludeProtected,
	}
}

func (o RunOptions) binding() plan.Binding {
	switch {
	case o.Plan != nil:
		return plan.BindValues
	case o.Confirm != nil:
		return plan.BindOperations
	}
	return plan.BindLosses
}
