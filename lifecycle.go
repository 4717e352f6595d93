package corbel

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
)

// InitOptions say how to create a stack.
type InitOptions struct {
	// SecretsProvider is "passphrase", "keyfile", or an age://, awskms:// or hashivault:// URL.
	// By default it is that of Options, else what the config file names, else a passphrase if
	// the environment has one, else a key file, which a shared store does not get unasked.
	SecretsProvider string
	// Force takes over a config file that belongs to another stack. If the store has a stack
	// of this name, the file is tied to that one; no state is ever lost. It also creates a
	// stack that Pulumi has too.
	Force bool
	// NoSelect leaves the selection as it is.
	NoSelect   bool
	ConfigFile string
}

// InitStack creates a stack, writes its id into its config file, and selects it.
func (w *Workspace) InitStack(ctx context.Context, name string, options InitOptions) (*Stack, error) {
	s, err := w.locate(ctx, name, options.ConfigFile)
	if err != nil {
		return nil, err
	}
	if err := s.requireProject(); err != nil {
		return nil, err
	}
	switch err := s.find(ctx); {
	case err == nil && (!options.Force || s.checkIdentity(ctx, true) == nil):
		return nil, errors.Join(stackExists{name: s.Name()}, s.checkIdentity(ctx, true))
	case err == nil && s.project.Inline:
		if err := s.takeOverInline(ctx); err != nil {
			return nil, err
		}
	case err == nil:
		s.bindConfig()
		if err := s.config.Save(); err != nil {
			return nil, err
		}
		w.inform("Tied %s to the store's stack %s.", filepath.Base(s.configPath), s.Name())
	case !errors.Is(err, ErrNoStack):
		return nil, err
	case s.config.Settings().StackID != "" && !options.Force:
		return nil, diag.Errorf(s.config.Pos(""), "this file belongs to a stack (id %s) that this store does not have under that name", s.config.Settings().StackID).
			WithHint("A new stack would create everything again. %s", cmp.Or(s.adviseOnOwner(ctx), lostStackAdvice(s.Name()+" --force")))
	default:
		if err := s.checkNotPulumis(); err != nil && !options.Force {
			return nil, err
		}
		if err := s.create(ctx, strings.ToLower(rand.Text()), options.SecretsProvider, secret.Provider{}); err != nil {
			return nil, err
		}
	}
	if options.NoSelect || w.inline() {
		return s, nil
	}
	choice, err := w.selection()
	if err != nil {
		return nil, err
	}
	return s, choice.Set(s.Name())
}

// create adds the stack to the store. It uses inherited if nothing else names a key.
func (s *Stack) create(ctx context.Context, id, providerType string, inherited secret.Provider) error {
	provider, made, err := s.chooseProvider(ctx, providerType, inherited)
	if err == nil {
		err = s.createWith(ctx, id, provider)
	}
	if err == nil && (made || s.workspace.sharesStore()) {
		s.workspace.warnOfKeyFile(provider)
	}
	return err
}

func (s *Stack) createWith(ctx context.Context, id string, provider secret.Provider) error {
	w := s.workspace
	key, err := w.keys.Unlock(ctx, provider)
	if err != nil {
		return s.keyProblem(err)
	}
	s.stored.ID, s.stored.Secrets, s.stored.Created = id, provider, time.Now().UTC()
	s.stored.Inline = s.project != nil && s.project.Inline
	if s.stored.DataKey, err = key.Wrap(secret.NewKey()); err != nil {
		return err
	}
	if err := s.store.Create(ctx, s.stored); errors.Is(err, store.ErrExists) {
		return stackExists{s.Name(), ", perhaps under another name"}
	} else if err != nil {
		return err
	}
	if s.config != nil && !s.stored.Inline {
		s.bindConfig()
		if err := errors.Join(os.MkdirAll(filepath.Dir(s.configPath), 0o777), s.config.Save()); err != nil {
			return errors.Join(err, s.withLease(ctx, secret.Locked, false, func(writer *journal.Writer, _ *state.State) error { return writer.RemoveStack(ctx) }))
		}
	}
	w.inform("Created stack '%s'.", s.Name())
	return nil
}

// RemoveOptions say how to remove a stack.
type RemoveOptions struct {
	// Force removes a stack that still tracks resources. They are not deleted.
	Force bool
	// PreserveConfig keeps the config file, less the stack's id.
	PreserveConfig bool
}

// Remove deletes the stack with its history and its config file. It needs no key.
func (s *Stack) Remove(ctx context.Context, options RemoveOptions) error {
	err := s.withLease(ctx, secret.Locked, options.Force, func(writer *journal.Writer, current *state.State) error {
		tracked := len(current.Pending())
		for _, record := range current.Records() {
			if !record.IsRoot() && !record.URN.IsDefaultProvider() {
				tracked++
			}
		}
		letters, err := s.store.Inbox(ctx, s.stored.ID)
		if tracked += len(letters); err == nil && tracked > 0 && !options.Force {
			err = diag.Errorf(diag.Pos{}, "'%s' still has resources (%d); removal rejected", s.Name(), tracked).
				WithHint("Run `corbel destroy` first. --force removes the stack anyway, and leaves them untracked.")
		}
		if err = cmp.Or(s.checkNotReceiving(ctx), err); err != nil {
			return err
		}
		return writer.RemoveStack(ctx)
	})
	if err != nil || s.project == nil || s.project.Inline {
		return err
	}
	if options.PreserveConfig && s.config.Exists() {
		settings := s.config.Settings()
		settings.StackID = ""
		s.config.SetSettings(settings)
		err = s.config.Save()
	} else if s.config.Exists() {
		err = os.Remove(s.configPath)
	}
	return errors.Join(err, s.reselect(s.Name(), ""))
}

// reselect moves the selection, if it is on from.
func (s *Stack) reselect(from, to string) error {
	if s.workspace.inline() {
		return nil
	}
	choice, err := s.workspace.selection()
	if err != nil {
		return err
	}
	if selected, err := choice.Get(); err != nil || selected != from {
		return err
	}
	return choice.Set(to)
}
