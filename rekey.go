package corbel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/corbel-iac/corbel/internal/config"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/migrate"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/value"
)

// ChangeSecretsOptions say what a stack's secrets provider is to be.
type ChangeSecretsOptions struct {
	// Provider is as InitOptions.SecretsProvider. The present one gets a new key.
	Provider string
	// NewPassphrase is needed to go from one passphrase to another, since Env has the old one.
	// From another provider it is used if neither Env nor AskPassphrase gives one.
	NewPassphrase func() (string, error)
}

// ChangeSecretsProvider gives the stack a new provider and a new data key, and encrypts its state,
// history and config file again. If it is interrupted, the stack has either the old provider or
// the new, and the same call finishes the work.
func (s *Stack) ChangeSecretsProvider(ctx context.Context, options ChangeSecretsOptions) error {
	if err := s.requireConfig(); err != nil {
		return err
	}
	if options.Provider == "" || options.Provider == "default" {
		return fmt.Errorf("name the new secrets provider: keyfile, %s", teamProviders)
	}
	if _, err := s.workspace.askedProvider(options.Provider); err != nil {
		return err
	}
	if err := s.awaitTurn(ctx); err != nil {
		return err
	}
	change := &secretsChange{Stack: s, name: options.Provider, rotating: s.rotatingKeyring(options)}
	err := change.run(ctx)
	if err != nil && s.stored.Rekeyed.Unfinished != nil {
		return errors.Join(err, diag.Errorf(diag.Pos{}, "the stack's secrets provider is now %s, but the change is not finished", secret.Abridged(s.stored.Secrets.Name())).
			WithHint("Nothing is lost. Run the command again."))
	}
	return err
}

// secretsChange is one call of ChangeSecretsProvider.
type secretsChange struct {
	*Stack
	name string
	// rotating has the new passphrase, where the workspace's keyring has the old one or none.
	rotating *secret.Keyring
}

func (s *Stack) rotatingKeyring(options ChangeSecretsOptions) *secret.Keyring {
	from := s.stored.Secrets.Type
	if unfinished := s.stored.Rekeyed.Unfinished; unfinished != nil && from == secret.Passphrase {
		from = unfinished.From
	}
	onlySource := options.NewPassphrase != nil && !s.workspace.hasPassphrase() && s.workspace.options.AskPassphrase == nil
	if options.Provider != secret.Passphrase || (from != secret.Passphrase && !onlySource) {
		return nil
	}
	ask := sync.OnceValues(func() (passphrase string, err error) {
		if options.NewPassphrase == nil {
			return "", errors.New("going from one passphrase to another needs NewPassphrase")
		}
		err = guard("NewPassphrase", func() (err error) {
			passphrase, err = options.NewPassphrase()
			return err
		})
		return passphrase, err
	})
	return &secret.Keyring{Passphrase: func() (string, bool, error) {
		passphrase, err := ask()
		return passphrase, true, err
	}}
}

// isMade reports whether the store has the provider already, and only what follows is left to do.
func (c *secretsChange) isMade(ctx context.Context) bool {
	if c.name != c.stored.Secrets.Name() || (c.stored.Rekeyed.Unfinished == nil && !c.fileIsOld()) {
		return false
	} else if c.rotating == nil {
		return true
	}
	key, err := c.rotating.Unlock(ctx, c.stored.Secrets)
	if err == nil {
		c.workspace.keys.Remember(c.stored.Secrets, key)
	}
	return err == nil
}

func (c *secretsChange) run(ctx context.Context) error {
	made, provider := c.isMade(ctx), c.stored.Secrets
	key, err := c.unlock(ctx)
	if err != nil {
		return err
	}
	// The file is tried before a key is made, so that a refusal leaves no key file behind.
	from := c.fileCipher(ctx)
	if _, err := c.config.Values(from); err != nil {
		return err
	}
	if !made {
		if provider, err = c.newProvider(ctx); err != nil {
			return err
		}
	}
	file, resealed, err := c.resealConfig(ctx, from, provider)
	if err != nil {
		return err
	}
	dataKey, loaded := c.stored.DataKey, c.config
	leased, held, release, err := c.takeLease(ctx, "change-secrets-provider", key)
	if err != nil {
		return err
	} else if c.stored.DataKey != dataKey || c.config != loaded { // it had to wait once more
		return errors.Join(errChangedMeanwhile, release())
	}
	if !made {
		err = c.rekey(leased, held, key, provider, resealed)
	}
	if err == nil {
		err = file.Save()
	}
	if err == nil {
		c.config = file
		err = held.writer.FinishRekey(leased)
	}
	if err = errors.Join(err, release()); err != nil {
		return err
	}
	if err := c.store.Scrub(ctx); errors.Is(err, store.ErrCopiesStay) {
		c.workspace.report(diag.Warningf(diag.Pos{}, "secrets under the old key may be left: %v", err))
	} else if err != nil {
		return fmt.Errorf("the store may still hold secrets under the old key: %w", err)
	}
	return c.conclude(ctx, made)
}

// fileCipher opens the config file's secrets, also with a provider that the store has recorded as a former one.
func (c *secretsChange) fileCipher(ctx context.Context) value.Cipher {
	cipher := c.configCipher()
	if _, err := c.config.Values(cipher); err == nil || !c.fileIsOld() {
		return cipher
	}
	named := providerOf(c.config.Settings())
	return secret.NewLazy(func() (*secret.Key, error) { return c.workspace.keys.Unlock(ctx, named) })
}

func (c *secretsChange) newProvider(ctx context.Context) (provider secret.Provider, err error) {
	w := c.workspace
	if c.rotating == nil {
		provider, err = w.makeProvider(ctx, c.name)
	} else if provider, err = c.rotating.Create(ctx, c.name); err == nil {
		var key *secret.Key
		if key, err = c.rotating.Unlock(ctx, provider); err == nil {
			w.keys.Remember(provider, key)
		}
	}
	if err == nil && provider == c.stored.Secrets {
		err = diag.Errorf(diag.Pos{}, "CORBEL_KEY_FILE names the stack's present key, and so cannot name a new one").
			WithHint("Copy that file to %s, and unset the variable.", filepath.Join(w.keys.Dir, provider.State+".key"))
	}
	if err == nil {
		w.warnOfKeyFile(provider)
	}
	return provider, err
}

// resealConfig gives the config file as it is to be, unsaved, and its secrets by their old digests.
func (c *secretsChange) resealConfig(ctx context.Context, from value.Cipher, provider secret.Provider) (*config.File, map[string]string, error) {
	file, resealed := c.clone().config, map[string]string{}
	if c.project.Inline || providerOf(file.Settings()) == provider {
		return file, resealed, nil
	}
	to, err := c.workspace.keys.Unlock(ctx, provider)
	if err != nil {
		return nil, nil, err
	}
	err = file.Reseal(func(old string) (_ string, err error) {
		digest := secret.Digest(old)
		resealed[digest], err = secret.Reseal(old, from, to)
		return resealed[digest], err
	})
	settings := settingsOf(provider)
	if settings.StackID = file.Settings().StackID; !c.namedConfig {
		settings.StackID = c.stored.ID
	}
	file.SetSettings(settings)
	return file, resealed, errors.Join(err, file.Check())
}

// rekey is the one commit that takes the stack from its old keys to its new.
func (c *secretsChange) rekey(ctx context.Context, held lease, old *secret.Key, provider secret.Provider, resealed map[string]string) error {
	outer, err := c.workspace.keys.Unlock(ctx, provider)
	if err != nil {
		return err
	}
	key, described := secret.NewKey(), c.stored
	described.Secrets, described.Rekeyed = provider, store.Rekeyed{
		Providers:  append(slices.Clone(c.stored.Rekeyed.Providers), c.stored.Secrets.Digest()),
		Unfinished: &store.Unfinished{From: c.stored.Secrets.Type, Config: resealed},
	}
	if named := providerOf(c.config.Settings()); named.Type != "" && named != c.stored.Secrets && c.config.HasSecrets() {
		described.Rekeyed.Providers = append(described.Rekeyed.Providers, named.Digest())
	}
	if described.DataKey, err = outer.Wrap(key); err != nil {
		return err
	}
	retired, err := key.Wrap(old)
	if err != nil {
		return err
	}
	described.Rekeyed.DataKeys = []string{retired}
	for _, earlier := range c.stored.Rekeyed.DataKeys {
		if retired, err = secret.Reseal(earlier, old, key); err != nil {
			return err
		}
		described.Rekeyed.DataKeys = append(described.Rekeyed.DataKeys, retired)
	}
	if described.Migrations != nil {
		ledger, err := migrate.Decode(described.Migrations)
		if err == nil {
			err = ledger.Recode(value.Codec{Cipher: old}, value.Codec{Cipher: key})
		}
		if err != nil {
			return err
		}
		described.Migrations = ledger.Encode()
	}
	message := fmt.Sprintf("from %s to %s", secret.Abridged(c.stored.Secrets.Name()), secret.Abridged(provider.Name()))
	if err = held.writer.Rekey(ctx, c.describeUpdate("secrets", message), described, key, held.current); err == nil {
		c.stored = held.writer.Stack
	}
	return err
}

// conclude clears the mark of an unfinished change, unless another change has set it since.
func (c *secretsChange) conclude(ctx context.Context, made bool) error {
	key, err := c.unlock(ctx)
	if err != nil {
		return err
	}
	err = c.withLease(ctx, key, false, func(writer *journal.Writer, _ *state.State) error {
		described := c.stored
		described.Rekeyed.Unfinished = nil
		err := writer.Describe(ctx, described)
		if err == nil {
			c.stored = described
		}
		return err
	})
	if err == nil && made {
		c.workspace.inform("Finished an earlier change to this provider, and made no new key. Running the command again makes one.")
	}
	return err
}

// updates is the whole history, for a caller that goes on to the states in it.
func (s *Stack) updates(ctx context.Context) ([]journal.Update, error) {
	if err := s.checkHistoryKey(ctx); err != nil {
		return nil, err
	}
	return journal.History(ctx, s.store, s.stored.ID, 0)
}

// checkHistoryKey refuses a history whose entries a change of secrets provider has moved.
func (s *Stack) checkHistoryKey(ctx context.Context) error {
	switch stored, err := s.store.Find(ctx, s.Project(), s.Name()); {
	case errors.Is(err, store.ErrNotFound) || err == nil && stored.ID != s.stored.ID:
		return nil // it has been renamed, and is still read by its ID
	case err != nil:
		return err
	case stored.CheckPresent() != nil:
		return stored.CheckPresent()
	case stored.DataKey != s.stored.DataKey:
		return journal.ErrRekeyed
	case stored.Rekeyed.Stale > 0:
		return diag.Errorf(diag.Pos{}, "earlier states cannot be read until the change of the stack's secrets provider is finished").
			WithHint("If it was interrupted, run `corbel stack change-secrets-provider` again.")
	}
	return nil
}

// explainRead names a change of key or of store as the cause of a failed read, which would pass for damage.
func (s *Stack) explainRead(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if stored, findErr := s.store.Find(ctx, s.Project(), s.Name()); findErr == nil && stored.ID == s.stored.ID && stored.DataKey != s.stored.DataKey {
		return cmp.Or(stored.CheckPresent(), journal.ErrRekeyed)
	}
	return err
}
