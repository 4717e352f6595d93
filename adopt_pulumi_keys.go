package corbel

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/export"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/secret/keeper"
	"github.com/corbel-iac/corbel/internal/value"
)

const (
	// serviceProvider is Pulumi Cloud's, whose keys never leave it.
	serviceProvider = "service"

	reencryptAdvice = "Run `pulumi stack change-secrets-provider passphrase`, which converts the state and the config file, and adopt a new export. " +
		"Or, to leave Pulumi's stack as it is: adopt the output of `pulumi stack export --show-secrets`, having noted the values of " +
		"`pulumi config --show-secrets` and taken each `secure:` value out of the config file, and then set those with `corbel config set --secret`."
	repairAdvice = "Nothing was adopted. `pulumi state repair` mends most such faults, and `pulumi refresh` settles pending operations."
)

// checkPulumiProvider says why Corbel cannot, or should not unasked, call a provider that one of Pulumi's files names.
func (w *Workspace) checkPulumiProvider(provider secret.Provider, asked string) error {
	switch provider.Type {
	case secret.Passphrase, secret.KeyFile:
		return nil
	case serviceProvider:
		return errors.New("its secrets are encrypted by Pulumi Cloud, which alone can read them")
	case "":
		return errors.New("a secret is encrypted, and nothing says with which key")
	case secret.Cloud:
		if _, err := w.openKeeper(provider.URL); err != nil || asked == provider.URL || !keeper.NamesHost(provider.URL) {
			return err
		}
		return errors.New("its secrets provider would send a request signed with your credentials to a host that it names; " +
			"if you trust that host, give the same URL to --secrets-provider: " + provider.URL)
	}
	return secret.Unsupported(provider.Type)
}

func (w *Workspace) pulumiKey(ctx context.Context, provider secret.Provider, asked string) (*secret.Key, error) {
	if err := w.checkPulumiProvider(provider, asked); err != nil {
		return nil, err
	}
	return w.keys.Unlock(ctx, provider)
}

// adviseOnPulumiState tells a state that is at fault from one whose key, as keyErr says, cannot be had.
func (w *Workspace) adviseOnPulumiState(err error, provider secret.Provider, keyErr error) error {
	problems := diag.From(err)
	last := &problems[len(problems)-1]
	if keyErr == nil {
		last.Hint = cmp.Or(last.Hint, repairAdvice)
		return problems
	}
	problem := diag.Errorf(last.Pos, "%v", keyErr)
	if w.checkPulumiProvider(provider, provider.URL) != nil {
		return problem.WithHint("%s", reencryptAdvice)
	}
	return problem
}

// checkPulumiConfig refuses a config file that no run could use, while Pulumi can still mend it.
func (s *Stack) checkPulumiConfig() error {
	if s.config == nil {
		return nil
	}
	settings := s.config.Settings()
	if s.config.HasSecrets() && settings.StackID == "" && providerOf(settings).Type == "" {
		return diag.Errorf(s.config.Pos(""), "this file's secrets are encrypted by Pulumi Cloud, which alone can read them: it names no other secrets provider").
			WithHint("%s", reencryptAdvice)
	}
	return s.config.Check()
}

func (s *Stack) checkConfigOpens(cipher func() value.Cipher) error {
	if s.config == nil || !s.config.HasSecrets() {
		return nil
	}
	_, err := s.config.Values(cipher())
	return err
}

// adoptedProvider keeps the config file's provider and key, or else the state's, so that both
// tools go on reading the file. Only a stack with neither, or a wish for another, gets a new one.
func (s *Stack) adoptedProvider(ctx context.Context, backup *export.Backup, asked string) (provider secret.Provider, made bool, err error) {
	w, inherited := s.workspace, backup.Stack.Secrets
	pos := backup.Pos()
	if s.config != nil && providerOf(s.config.Settings()).Type != "" {
		provider, pos = providerOf(s.config.Settings()), s.keyPos()
	} else if inherited.Type != secret.KeyFile && w.checkPulumiProvider(inherited, asked) == nil {
		provider = inherited
	}
	needed := s.config != nil && s.config.HasSecrets()
	usable := w.checkPulumiProvider(provider, provider.URL)
	switch {
	case needed && usable != nil:
		return provider, false, diag.Errorf(pos, "%v", usable).WithHint("%s", reencryptAdvice)
	case provider.Type == "" || provider.Type == secret.KeyFile || !slices.Contains([]string{"", provider.Name()}, asked):
		return s.chooseProvider(ctx, asked, secret.Provider{})
	case usable != nil:
		return provider, false, diag.Errorf(pos, "%v", usable).WithHint("The file has no secrets, so --secrets-provider can give the stack another: %s.", teamProviders)
	}
	key, err := w.pulumiKey(ctx, provider, asked)
	if err != nil {
		return provider, false, diag.Errorf(pos, "%v", err)
	}
	if inherited.Type == provider.Type && inherited != provider {
		backup.Warnings = append(backup.Warnings, diag.Warningf(pos, "this file and Pulumi's state have different keys, as those of two stacks named '%s' would", s.Name()).
			WithHint("Check that `corbel preview` shows no changes before you update."))
	}
	return provider, false, s.checkConfigOpens(func() value.Cipher { return key })
}
