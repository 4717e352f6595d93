package corbel

import (
	"context"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/drift"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/state"
)

// DriftReport says how the world differs from a stack's state.
type DriftReport = drift.Report

// DriftNote says why a DriftReport leaves a resource out.
type DriftNote = drift.Note

// DriftOptions steer Drift. They mean what they do in RunOptions.
type DriftOptions struct {
	Targets, Excludes                   []string
	TargetDependents, ExcludeDependents bool
	AcceptMissing                       bool
	Parallel                            int
	Timings                             *Timings
}

// Drift reads the stack's objects, and compares them with its state. It is the preview of a
// refresh, and emits that one's events: it runs no program, takes no lease and changes nothing.
//
// Drift that is found is no error. If some resources could not be checked, there is both an
// error and a report.
func (s *Stack) Drift(ctx context.Context, options DriftOptions) (report *DriftReport, err error) {
	holder, err := s.store.Holder(ctx, s.stored.ID)
	if err != nil {
		return nil, err
	}
	if holder != nil {
		s.workspace.report(diag.Warningf(diag.Pos{}, "another run is changing stack '%s', and its changes may show as drift or as doubt", s.Name()))
	}
	_, err = s.run(ctx, event.KindRefresh, RunOptions{
		Targets: options.Targets, Excludes: options.Excludes, TargetDependents: options.TargetDependents,
		ExcludeDependents: options.ExcludeDependents, AcceptMissing: options.AcceptMissing, Parallel: options.Parallel, PreviewOnly: true,
		Timings: options.Timings, checked: &report,
		conclude: func(running *engine.Engine, current *state.State, outcome engine.Outcome) error {
			report = drift.Judge(current, running.Selection, outcome.Summary, outcome.Problems)
			report.Project, report.Stack = s.Project(), s.Name()
			if report.Complete() { // any doubt is about what was left out
				return nil
			}
			return verdict(outcome, RunOptions{}, true)
		},
	})
	return report, err
}
