package corbel

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
)

// ErrStackExists is wrapped by the error for a name that another stack has.
var ErrStackExists = store.ErrExists

// stackExists keeps the words by which Pulumi's Automation API libraries recognise it.
type stackExists struct{ name, remark string }

func (e stackExists) Error() string {
	return fmt.Sprintf("stack '%s' already exists%s", e.name, e.remark)
}

func (stackExists) Is(target error) bool { return target == ErrStackExists }

// EnsureStack opens a stack, which it first creates if the store lacks it. Callers that race,
// in one process or several, all get the same stack. It selects nothing.
//
// A stack whose config file is there, and that the store lacks, is refused: its state may be in
// another store. A new stack's data key is its own, and is wrapped by the key that the project's
// newest stack uses, so that many stacks take one key file, one derivation of a passphrase
// or one call of a service. Options.SecretsProvider, if it names another, comes first.
func (w *Workspace) EnsureStack(ctx context.Context, name string) (*Stack, error) {
	s, err := w.locate(ctx, name, "")
	if err != nil {
		return nil, err
	}
	if err := s.requireProject(); err != nil {
		return nil, err
	}
	if err = s.find(ctx); err == nil {
		err = s.checkIdentity(ctx, true)
	} else if errors.Is(err, ErrNoStack) && !s.config.Exists() {
		err = s.createSharingKey(ctx)
	}
	if errors.Is(err, ErrStackExists) {
		return w.Stack(ctx, name, StackOptions{})
	} else if err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Stack) createSharingKey(ctx context.Context) error {
	if err := s.checkNotPulumis(); err != nil {
		return err
	}
	provider, err := s.sharedKey(ctx)
	if err != nil {
		return err
	}
	if err = s.createWith(ctx, strings.ToLower(rand.Text()), provider); err == nil {
		s.workspace.sharedKey.givenTo(s.stored)
	}
	return err
}

// checkMadeInline stops a project with no files from running on the stack of a folder that only
// shares its name: it would have none of that stack's config, and delete its resources.
func (s *Stack) checkMadeInline() error {
	if s.stored.Inline {
		return nil
	}
	return diag.Errorf(diag.Pos{}, "stack '%s' was made by a project file named %s, and this workspace has only that name in common with it", s.Name(), s.Project()).
		WithHint("Give this project another name. To take the stack over, without its config file, call InitStack with Force.")
}

func (s *Stack) takeOverInline(ctx context.Context) error {
	return s.withLease(ctx, secret.Locked, false, func(writer *journal.Writer, _ *state.State) error {
		s.stored.Inline = true
		return writer.Describe(ctx, s.stored)
	})
}
