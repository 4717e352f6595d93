package corbel

import (
	"context"
	"errors"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/runs/report"
	"github.com/corbel-iac/corbel/internal/store/remote"
)

// reporting ties a run to what the service is told of it.
type reporting struct {
	// Reporter is nil for a plain preview, and with any other store.
	*report.Reporter
	ctx       context.Context
	workspace *Workspace
	options   RunOptions
	// secrets is set once the run knows any.
	secrets *secret.Set
}

// startReporting follows a supervised run. One that takes the lease is reported from its Begin on.
func (s *Stack) startReporting(ctx context.Context, kind event.Kind, options RunOptions) *reporting {
	r := &reporting{ctx: ctx, workspace: s.workspace, options: options, secrets: &secret.Set{}}
	switch service, served := s.store.(*remote.Store); {
	case !served:
	case !options.PreviewOnly:
		r.Reporter = report.New(service.Client, s.stored, string(kind))
	case options.checked != nil:
		r.Reporter = report.New(service.Client, s.stored, api.RunDrift)
		r.Begin(s.latestEnded(ctx))
	case options.SavePlan != nil:
		r.Reporter = report.New(service.Client, s.stored, api.RunPreview)
		r.Begin(s.latestEnded(ctx))
	}
	s.workspace.reporter = r.Reporter
	return r
}

// latestEnded is 0 if it cannot tell, which only makes the run seem older than it is.
func (s *Stack) latestEnded(ctx context.Context) int {
	latest, err := journal.History(ctx, s.store, s.stored.ID, 1)
	switch {
	case err != nil || len(latest) == 0:
		return 0
	case latest[0].Result == journal.InProgress:
		return latest[0].Number - 1
	}
	return latest[0].Number
}

// end has the last report go out while the run lets go of its lease and its providers.
func (r *reporting) end(err error) {
	if r.Reporter == nil {
		return
	}
	result := report.Result{Outcome: api.OutcomeFailed, Whole: len(r.options.Targets)+len(r.options.Excludes) == 0}
	if r.options.checked != nil {
		result.Checked = *r.options.checked
	}
	failed, _ := errors.AsType[*RunError](err)
	switch {
	case err == nil:
		result.Outcome = api.OutcomeSucceeded
	case errors.Is(err, ErrDeclined) || r.ctx.Err() != nil || (failed != nil && failed.Cancelled):
		result.Outcome = api.OutcomeCancelled
	}
	for _, problem := range diag.From(err) {
		if failed == nil || problem.Message != failed.Error() { // its problems have been events
			problem.Message, problem.Hint = r.secrets.Mask(problem.Message), r.secrets.Mask(problem.Hint)
			result.Problems = append(result.Problems, problem)
		}
	}
	r.End(result)
}

func (r *reporting) finish(err error) {
	r.end(err)
	if err := r.Wait(); err != nil {
		r.workspace.report(diag.Warningf(diag.Pos{}, "the service's console will not show all of this run: %v", diag.From(err)[0].Message))
	}
}
