package corbel

import (
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/secret"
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
