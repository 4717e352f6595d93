package corbel

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/store"
)

const teamProviders = "passphrase, age://RECIPIENT,RECIPIENT, awskms://KEY or hashivault://KEY"

func isSharedStore(url string) bool { return !strings.HasPrefix(url, "file://") }

func (w *Workspace) sharesStore() bool {
	url, err := w.BackendURL()
	return err == nil && isSharedStore(url)
}

// checkKeyFileWanted stops a new stack in a shared store from getting a key file unasked.
func (s *Stack) checkKeyFileWanted(asked string) error {
	if asked == secret.KeyFile || !s.workspace.sharesStore() {
		return nil
	}
	return diag.Errorf(diag.Pos{}, "stack '%s' was not created: the store is shared, and a key file would keep its secrets to this machine", s.Name()).
		WithHint("Set PULUMI_CONFIG_PASSPHRASE, or give --secrets-provider one of %s. `--secrets-provider keyfile` uses a key file all the same.", teamProviders)
}

// checkKeyCanMove stops a stack with a key file from going to the shared store at url, unless
// keepKeyFile, which `--secrets-provider keyfile` sets, asks for that.
func (s *Stack) checkKeyCanMove(url string, keepKeyFile bool) error {
	if s.stored.Secrets.Type != secret.KeyFile || !isSharedStore(url) {
		return nil
	} else if keepKeyFile {
		s.workspace.warnOfKeyFile(s.stored.Secrets)
		return nil
	}
	return diag.Errorf(diag.Pos{}, "stack '%s' was not moved: the store is shared, and its secrets need a key file that teammates lack", s.Name()).
		WithHint("First run `corbel stack change-secrets-provider` with one of %s. `--secrets-provider keyfile` keeps the key file all the same.", teamProviders)
}

// relistAfter bounds how long another process's new stack goes unnoticed. To list for each of a
// thousand stacks in a row would cost more than making them.
const relistAfter = time.Second

// keySharing remembers the key that EnsureStack gives to new stacks.
type keySharing struct {
	sync.Mutex
	provider secret.Provider
	// newest names the last stack that got it, and listed is when the store last gave all.
	newest string
	listed time.Time
}

func (k *keySharing) givenTo(stack store.Stack) {
	k.Lock()
	defer k.Unlock()
	if k.provider == stack.Secrets {
		k.newest = stack.Name
	}
}

// holds asks the store, since any process may have changed the key.
func (k *keySharing) holds(ctx context.Context, in store.Store, project string) bool {
	if k.newest == "" || time.Since(k.listed) > relistAfter {
		return false
	}
	newest, err := in.Find(ctx, project, k.newest)
	return err == nil && newest.CheckPresent() == nil && newest.Secrets == k.provider
}

// sharedKey is the provider of the stacks that EnsureStack creates.
func (s *Stack) sharedKey(ctx context.Context) (secret.Provider, error) {
	shared := &s.workspace.sharedKey
	shared.Lock()
	defer shared.Unlock()
	if shared.holds(ctx, s.store, s.Project()) {
		return shared.provider, nil
	}
	siblings, unreadable, err := store.SplitUnreadable(s.store.List(ctx, s.Project()))
	if err != nil {
		return secret.Provider{}, err
	} else if len(siblings) == 0 && unreadable != nil { // the project has a key, and nothing says which
		return secret.Provider{}, unreadable
	}
	provider, err := s.chooseSharedKey(ctx, siblings, shared.provider)
	if err == nil {
		shared.provider, shared.newest, shared.listed = provider, "", time.Now()
	}
	return provider, err
}

// chooseSharedKey takes the newest sibling's key if that fits; else the one given last, unless
// a stack has left that; else a new one.
func (s *Stack) chooseSharedKey(ctx context.Context, siblings []store.Stack, last secret.Provider) (secret.Provider, error) {
	w := s.workspace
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
		return inherited, nil
	}
	digest := last.Digest()
	if last.Type != "" && !slices.ContainsFunc(siblings, func(stack store.Stack) bool { return slices.Contains(stack.Rekeyed.Providers, digest) }) {
		return last, nil
	}
	provider, made, err := s.chooseProvider(ctx, "", secret.Provider{})
	if err == nil && made {
		w.warnOfKeyFile(provider)
	}
	return provider, err
}
