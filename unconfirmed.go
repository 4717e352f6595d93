package corbel

import (
	"context"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/engine"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/journal"
)

// checkConfirmed refuses to change a stack whose providers may be reaching the wrong account.
func (s *Stack) checkConfirmed() error {
	if !s.stored.Unconfirmed {
		return nil
	}
	return diag.Errorf(diag.Pos{}, "stack '%s' was adopted from Terraform, and no refresh has found its resources yet", s.Name()).
		WithHint("A Terraform state does not say which account it belongs to. Configure the providers and run `corbel refresh`; until then nothing can be changed.")
}

// guardUnconfirmed lets an unconfirmed stack only be previewed and refreshed, and lose no record unasked.
func (s *Stack) guardUnconfirmed(running *engine.Engine, kind event.Kind, options RunOptions) error {
	running.MustFind = s.stored.Unconfirmed
	err := s.checkConfirmed()
	if err == nil || kind == event.KindRefresh {
		return nil
	} else if !options.PreviewOnly {
		return err
	}
	warning := diag.From(err)[0]
	warning.Severity = diag.Warning
	s.workspace.report(warning)
	return nil
}

// confirm follows a run that has succeeded, and ends the guard if that was a refresh of everything.
func (s *Stack) confirm(ctx context.Context, writer *journal.Writer, kind event.Kind, options RunOptions) error {
	if !s.stored.Unconfirmed || kind != event.KindRefresh || len(options.Targets)+len(options.Excludes) > 0 || options.ExcludeProtected {
		return nil
	}
	s.stored.Unconfirmed = false
	if err := writer.Describe(ctx, s.stored); err != nil {
		return err
	}
	s.workspace.inform("Every adopted resource is accounted for, so stack '%s' can now be changed.", s.Name())
	return nil
}
