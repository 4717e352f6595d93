package corbel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/config"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/secret/keeper"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

func (w *Workspace) openKeeper(url string) (secret.Keeper, error) {
	return keeper.Open(url, keeper.Environment{Env: w.options.Env, Home: w.userHome(), Dir: w.options.Dir})
}

// askedProvider checks the name of a provider, without calling it. It is "" for no choice.
func (w *Workspace) askedProvider(name string) (string, error) {
	switch name = cmp.Or(name, w.options.SecretsProvider); name {
	case "", "default":
		return "", nil
	case secret.Passphrase, secret.KeyFile:
		return name, nil
	}
	_, err := w.openKeeper(name)
	return name, err
}

// chooseProvider picks a new stack's key. It keeps the one that the config file's secrets need,
// then one that fits of the file's and inherited, and makes one otherwise.
func (s *Stack) chooseProvider(ctx context.Context, asked string, inherited secret.Provider) (provider secret.Provider, made bool, err error) {
	w := s.workspace
	if asked, err = w.askedProvider(asked); err != nil {
		return provider, false, err
	}
	var named secret.Provider
	if s.config != nil {
		named = providerOf(s.config.Settings())
	}
	needed := named.Type != "" && s.config.HasSecrets()
	wanted := asked
	switch {
	case needed && asked != "" && asked != named.Name():
		return provider, false, diag.Errorf(s.keyPos(), "this file's secrets are encrypted by %s, not %s", w.showProvider(named), secret.Abridged(asked)).
			WithHint("Create the stack with that, and then run `corbel stack change-secrets-provider`.")
	case asked != "":
	case named.Type == secret.Cloud:
		if wanted, err = named.URL, s.checkFileProvider(named); err != nil {
			return provider, false, err
		}
	case needed:
		wanted = named.Name()
	case inherited.Type == secret.Cloud && !keeper.NamesHost(inherited.URL) && w.canUnlock(ctx, inherited):
		wanted = inherited.URL
		w.inform("The stack keeps its secrets provider, %s.", secret.Abridged(wanted))
	case w.hasPassphrase():
		wanted = secret.Passphrase
	default:
		wanted = secret.KeyFile
	}
	if wanted == secret.KeyFile {
		if err := s.checkKeyFileWanted(asked); err != nil {
			return provider, false, err
		}
	}
	if needed {
		return named, false, nil
	}
	for _, candidate := range []secret.Provider{named, inherited} {
		if candidate.Name() == wanted && candidate.State != "" && w.canUnlock(ctx, candidate) {
			return candidate, false, nil
		}
	}
	provider, err = w.makeProvider(ctx, wanted)
	return provider, true, err
}

func (w *Workspace) canUnlock(ctx context.Context, provider secret.Provider) bool {
	_, err := w.keys.Unlock(ctx, provider)
	return err == nil
}

func (w *Workspace) makeProvider(ctx context.Context, name string) (secret.Provider, error) {
	if name == secret.Passphrase {
		if _, _, err := w.passphrase(true); err != nil {
			return secret.Provider{}, err
		}
	}
	return w.keys.Create(ctx, name)
}

// checkFileProvider sees to it that a provider which only the config file names is noticed:
// whoever wrote the file may be able to read the new stack.
func (s *Stack) checkFileProvider(named secret.Provider) error {
	if _, err := s.workspace.openKeeper(named.URL); err != nil {
		return diag.Errorf(s.keyPos(), "%v", err)
	}
	if keeper.NamesHost(named.URL) {
		return diag.Errorf(s.keyPos(), "this file would send the stack's key, and a request signed with your credentials, to a host that it names: %s", named.URL).
			WithHint("If you trust that host, give the same URL to --secrets-provider.")
	}
	s.workspace.report(diag.Warningf(s.keyPos(), "the new stack takes its secrets provider from this file: %s", named.URL))
	return nil
}

// showProvider names a provider from a file, less a URL that is refused and may hold a password.
func (w *Workspace) showProvider(provider secret.Provider) string {
	if _, err := w.openKeeper(provider.URL); provider.Type == secret.Cloud && err != nil {
		return "a provider that Corbel cannot use"
	}
	return secret.Abridged(provider.Name())
}

func (w *Workspace) warnOfKeyFile(provider secret.Provider) {
	if provider.Type == secret.KeyFile {
		w.report(diag.Warningf(diag.Pos{}, "this stack's secrets are encrypted with the key file %s", w.keys.Path(provider.State)).
			WithHint("Back it up: nothing can read the stack without it, and teammates do not have it. `corbel stack change-secrets-provider` takes %s instead.", teamProviders))
	}
}

// checkProviderAsked refuses a choice of provider for a stack that has made another.
func (s *Stack) checkProviderAsked(asked string) (err error) {
	if asked != "" {
		asked, err = s.workspace.askedProvider(asked)
	}
	if err != nil || asked == "" || asked == s.stored.Secrets.Name() {
		return err
	}
	return diag.Errorf(diag.Pos{}, "stack '%s' exists, and its secrets provider is %s", s.Name(), secret.Abridged(s.stored.Secrets.Name())).
		WithHint("`corbel stack change-secrets-provider` changes it.")
}

// unlock gets the key of the stack's state.
func (s *Stack) unlock(ctx context.Context) (*secret.Key, error) {
	key, err := s.workspace.keys.Unlock(ctx, s.stored.Secrets)
	if err == nil {
		key, err = key.Unwrap(s.stored.DataKey)
	}
	if err != nil && ctx.Err() != nil {
		return nil, err
	} else if err != nil && len(s.stored.Rekeyed.Providers) > 0 && s.fileIsOld() {
		err = fmt.Errorf("%w (the stack's secrets provider has been changed since this file was written)", err)
	}
	return key, s.keyProblem(err)
}

// dataKey is unlock for a caller that has no context, or has unlocked the stack already.
func (s *Stack) dataKey() (*secret.Key, error) { return s.unlock(context.Background()) }

// keyProblem points at the line of the config file that names the key.
func (s *Stack) keyProblem(err error) error {
	if err == nil || s.config == nil || !s.config.Exists() {
		return err
	}
	return diag.Errorf(s.keyPos(), "%v", err)
}

func (s *Stack) keyPos() diag.Pos {
	pos := s.config.Pos("")
	document, _ := yamldoc.Read(s.configPath, pos.File)
	if node := cmp.Or(document.Get("secretsprovider"), document.Get("encryptionsalt"), document.Get("config").Get("corbel:key")); node != nil {
		pos.Line = node.Pos.Line
	}
	return pos
}

// fileIsOld reports whether the config file names a provider that the stack has left.
func (s *Stack) fileIsOld() bool {
	if s.config == nil {
		return false
	}
	named := providerOf(s.config.Settings())
	return named != s.stored.Secrets && slices.Contains(s.stored.Rekeyed.Providers, named.Digest())
}

// configProvider is the provider that the config file names, or else the stack's. Only a key on
// this machine can stand in for the store's record: anyone who can edit a file could otherwise
// choose a host to call, or a key that they know.
func (s *Stack) configProvider() (secret.Provider, error) {
	named, stored := providerOf(s.config.Settings()), s.stored.Secrets
	switch {
	case named.Type == "" || named == stored || named == secret.Named(stored.URL):
		return stored, nil
	case s.fileIsOld():
		return stored, fmt.Errorf("the stack's secrets provider has been changed since this file was written, and is now %s: "+
			"get the new file from version control, or run `corbel stack change-secrets-provider` with that provider to bring this one up to date", secret.Abridged(stored.Name()))
	case named.Type == secret.Cloud || stored.Type == secret.Cloud:
		return stored, fmt.Errorf("this file names another secrets provider or key (%s) than the store has for the stack (%s), and is not believed: "+
			"restore it from version control; only `corbel stack change-secrets-provider` changes the provider", s.workspace.showProvider(named), secret.Abridged(stored.Name()))
	}
	return named, nil
}

// configCipher is the key of the config file's secrets.
func (s *Stack) configCipher() value.Cipher {
	provider, err := s.configProvider()
	key := secret.NewLazy(func() (*secret.Key, error) { return s.workspace.keys.Key(provider) })
	if err == nil {
		return key
	}
	refusal := refusedCipher{why: err, key: key}
	if unfinished := s.stored.Rekeyed.Unfinished; unfinished != nil && s.fileIsOld() {
		refusal.resealed = unfinished.Config
	}
	return refusal
}

// refusedCipher is that of a file with the wrong provider. It opens only those secrets that
// an interrupted change of provider has left in the store.
type refusedCipher struct {
	why      error
	key      value.Cipher
	resealed map[string]string
}

func (c refusedCipher) Seal([]byte) (string, error) { return "", c.why }

func (c refusedCipher) Open(ciphertext string) ([]byte, error) {
	if resealed, found := c.resealed[secret.Digest(ciphertext)]; found {
		return c.key.Open(resealed)
	}
	return nil, c.why
}

// runCipher is configCipher for a run, which says once what is wrong with the file's provider.
func (s *Stack) runCipher() (value.Cipher, error) {
	cipher := s.configCipher()
	if refused, is := cipher.(refusedCipher); is {
		if _, err := s.config.Values(cipher); errors.Is(err, refused.why) {
			return secret.Locked, s.keyProblem(refused.why)
		}
		s.workspace.report(diag.Warningf(s.keyPos(), "%v", refused.why))
	}
	return cipher, nil
}

// bindConfig writes the stack's id into its config file, and its key unless secrets there
// need another.
func (s *Stack) bindConfig() {
	settings := s.config.Settings()
	if !s.config.HasSecrets() || providerOf(settings).Type == "" {
		settings = settingsOf(s.stored.Secrets)
	}
	settings.StackID = s.stored.ID
	s.config.SetSettings(settings)
}

func providerOf(settings config.Settings) secret.Provider {
	switch {
	case settings.SecretsProvider != "" && settings.SecretsProvider != secret.Passphrase && settings.SecretsProvider != "default":
		return secret.Provider{Type: secret.Cloud, URL: settings.SecretsProvider, State: settings.EncryptedKey}
	case settings.EncryptionSalt != "":
		return secret.Provider{Type: secret.Passphrase, State: settings.EncryptionSalt}
	case settings.KeyID != "":
		return secret.Provider{Type: secret.KeyFile, State: settings.KeyID}
	}
	return secret.Provider{}
}

func settingsOf(provider secret.Provider) config.Settings {
	switch provider.Type {
	case secret.KeyFile:
		return config.Settings{KeyID: provider.State}
	case secret.Cloud:
		return config.Settings{SecretsProvider: provider.URL, EncryptedKey: provider.State}
	}
	return config.Settings{EncryptionSalt: provider.State}
}
