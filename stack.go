package corbel

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/corbel-iac/corbel/internal/config"
	"github.com/corbel-iac/corbel/internal/gitinfo"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/value"
)

// Stack is one deployment of a project. It is not safe for concurrent use: each goroutine takes
// its own, from the workspace or as a copy. Of two runs that would change one stack, the second gets a LockedError.
type Stack struct {
	workspace *Workspace
	store     store.Store
	stored    store.Stack
	// project and config are nil for a stack of another project than the workspace's.
	project     *project.Project
	config      *config.File
	configPath  string
	namedConfig bool
	compiled    *compiledRules
	// given is the config from WithConfig, and givenErr what was wrong with it.
	given    config.Given
	givenErr error
	// waitsFor, if set, picks the holders of the lease that Options.Wait applies to.
	waitsFor func(store.Holder) bool
}

func (s *Stack) clone() *Stack {
	copied := *s
	if s.config != nil {
		file := *s.config
		copied.config = &file
	}
	return &copied
}

// Name is the stack's name within its project.
func (s *Stack) Name() string { return s.stored.Name }

// ID is random, and stays through renames and moves. The service's routes name a stack by it.
func (s *Stack) ID() string { return s.stored.ID }

// Project is the name of the stack's project.
func (s *Stack) Project() string { return s.stored.Project }

func (s *Stack) requireProject() error {
	if s.project == nil {
		return fmt.Errorf("this needs the folder of the project %s: change to it, or name it with --cwd", s.Project())
	}
	return nil
}

// stateCipher opens the state's secrets if asked to, and otherwise needs no key.
func (s *Stack) stateCipher(ctx context.Context, secrets bool) (value.Cipher, error) {
	if !secrets {
		return secret.Locked, nil
	}
	return s.unlock(ctx)
}

func (s *Stack) load(ctx context.Context, secrets bool) (*state.State, error) {
	cipher, err := s.stateCipher(ctx, secrets)
	if err != nil {
		return nil, err
	}
	current, err := journal.Load(ctx, s.store, s.stored.ID, cipher)
	return current, s.explainRead(ctx, err)
}

func (s *Stack) holder(command string) store.Holder {
	w := s.workspace
	host, _ := os.Hostname() // only shown to people
	return store.Holder{User: w.User(), Host: host, PID: os.Getpid(), Command: command, Since: time.Now()}
}

// openWriter takes the stack's lease. If it has to wait, the stack's config and key may change.
func (s *Stack) openWriter(ctx context.Context, command string, cipher value.Cipher, salvage bool, stop func(error)) (*journal.Writer, *state.State, error) {
	w := s.workspace
	term, err := w.leaseTerm()
	if err != nil {
		return nil, nil, err
	}
	rescueDirs := []string{filepath.Join(string(w.home), "rescued"), w.options.Dir, os.TempDir()}
	if w.inline() {
		rescueDirs = slices.Delete(rescueDirs, 1, 2)
	}
	var writer *journal.Writer
	var current *state.State
	err = s.queue(ctx, func(waited bool) (err error) {
		if _, keyed := cipher.(*secret.Key); waited {
			if err = s.reopen(ctx); err == nil && keyed {
				cipher, err = s.unlock(ctx)
			}
		}
		if err != nil {
			return err
		}
		writer, current, err = journal.Open(ctx, journal.Options{
			Store: s.store, Stack: s.stored, Cipher: cipher, Holder: s.holder(command), Term: term, Salvage: salvage,
			RescueDirs: rescueDirs, Report: w.report, Stop: stop,
		})
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	s.stored = writer.Stack // someone may have tagged the stack since it was opened
	return writer, current, nil
}

// withLease runs a short change that calls no provider.
func (s *Stack) withLease(ctx context.Context, cipher value.Cipher, salvage bool, change func(*journal.Writer, *state.State) error) error {
	writer, current, err := s.openWriter(ctx, "state change", cipher, salvage, func(error) {})
	if err != nil {
		return err
	}
	return errors.Join(change(writer, current), writer.Close())
}

// edit commits, as one update, what propose makes of the state.
func (s *Stack) edit(ctx context.Context, kind, message string, propose func(*state.State) (journal.Edit, error)) error {
	key, err := s.unlock(ctx)
	if err != nil {
		return err
	}
	return s.withLease(ctx, key, kind == journal.KindImport, func(writer *journal.Writer, current *state.State) error {
		if err := s.checkNotMoving(); err != nil {
			return err
		}
		edit, err := propose(current)
		if err != nil || len(edit.Entries) == 0 {
			return err
		}
		edit.Update = s.describeUpdate(kind, message)
		return writer.Commit(ctx, edit, current)
	})
}

func (s *Stack) describeUpdate(kind, message string) journal.Update {
	who := s.holder(kind)
	environment := map[string]string{"user": who.User, "host": who.Host, "corbel.version": Version}
	if s.project != nil && !s.project.Inline {
		maps.Copy(environment, gitinfo.Read(s.project.Dir))
	}
	return journal.Update{Kind: kind, Message: message, Environment: environment}
}

// Cancel asks the run that holds the stack's lease to stop, and describes it; "" means that
// there is none. With force it also ends the lease, so that the run can record nothing more.
func (s *Stack) Cancel(ctx context.Context, force bool) (string, error) {
	holder, err := s.store.Cancel(ctx, s.stored.ID, force)
	if err != nil || holder == nil {
		return "", err
	}
	return fmt.Sprintf("%s by %s@%s (pid %d)", holder.Command, holder.User, holder.Host, holder.PID), nil
}

// Tags returns the stack's tags.
func (s *Stack) Tags() map[string]string { return maps.Clone(s.stored.Tags) }

// Pulumi's limits, so that a stack can go back.
const maxTagName, maxTagValue = 40, 256

// SetTag sets a tag.
func (s *Stack) SetTag(ctx context.Context, name, text string) error {
	if name == "" || len(name) > maxTagName || len(text) > maxTagValue {
		return fmt.Errorf("a tag's name has 1 to %d bytes, and its value at most %d", maxTagName, maxTagValue)
	}
	return s.retag(ctx, func(tags map[string]string) { tags[name] = text })
}

// RemoveTag removes a tag, if the stack has it.
func (s *Stack) RemoveTag(ctx context.Context, name string) error {
	return s.retag(ctx, func(tags map[string]string) { delete(tags, name) })
}

func (s *Stack) retag(ctx context.Context, change func(map[string]string)) error {
	return s.withLease(ctx, secret.Locked, false, func(writer *journal.Writer, _ *state.State) error {
		return s.describeTags(ctx, writer, change)
	})
}

func (s *Stack) describeTags(ctx context.Context, writer *journal.Writer, change func(map[string]string)) error {
	tags := map[string]string{}
	maps.Copy(tags, s.stored.Tags)
	if change(tags); maps.Equal(tags, s.stored.Tags) {
		return nil
	}
	s.stored.Tags = tags
	return writer.Describe(ctx, s.stored)
}
