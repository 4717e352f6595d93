package corbel

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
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
	return s.createWith(ctx, strings.ToLower(rand.Text()), provider)
}

// sharedKey is the provider of the stacks that EnsureStack creates.
func (s *Stack) sharedKey(ctx context.Context) (secret.Provider, error) {
	w := s.workspace
	w.sharedKeyMu.Lock()
	defer w.sharedKeyMu.Unlock()
	if w.sharedKey.Type != "" {
		return w.sharedKey, nil
	}
	siblings, err := s.store.List(ctx, s.Project())
	if err != nil {
		return secret.Provider{}, err
	}
	var inherited secret.Provider
	if siblings = slices.DeleteFunc(siblings, func(stack store.Stack) bool { return stack.CheckPresent() != nil }); len(siblings) > 0 {
		inherited = slices.MaxFunc(siblings, func(a, b store.Stack) int { return a.Created.Compare(b.Created) }).Secrets
	}
	asked, err := w.askedProvider("")
	if err != nil {
		return secret.Provider{}, err
	}
	fits := asked == inherited.Name() || asked == "" && (inherited.Type != secret.KeyFile || !w.hasPassphrase() && !w.sharesStore())
	// A mistyped passphrase or a missing volume must not start a second family of stacks.
	if inherited.Type != "" && fits {
		if _, err := w.keys.Unlock(ctx, inherited); err != nil {
			return secret.Provider{}, diag.Errorf(diag.Pos{}, "stack '%s' was not created, since the key of the project's newest stack cannot be had: %v", s.Name(), err).
				WithHint("InitStack creates a stack with a new key, which later ones then share.")
		}
		w.sharedKey = inherited
		return inherited, nil
	}
	provider, made, err := s.chooseProvider(ctx, "", secret.Provider{})
	if err != nil {
		return provider, err
	}
	if w.sharedKey = provider; made {
		w.warnOfKeyFile(provider)
	}
	return provider, nil
}

// stopSharing keeps new stacks from getting a key because a stack had it that has just been given another.
func (w *Workspace) stopSharing(retired secret.Provider) {
	w.sharedKeyMu.Lock()
	defer w.sharedKeyMu.Unlock()
	if w.sharedKey == retired {
		w.sharedKey = secret.Provider{}
	}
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
