package corbel

import (
	"context"

	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
)

// headStart loads the state for a preview while its passphrase is worked on, so that providers
// start meanwhile too. await then says whether that was the right one. The state is nil, and
// nothing is left running, if the key is quick to get or turns out to be needed and wrong.
func (s *Stack) headStart(ctx context.Context, options RunOptions) (current *state.State, await func() error) {
	keys, provider := s.workspace.keys, s.stored.Secrets
	if !options.PreviewOnly || options.step != nil || provider.Type != secret.Passphrase || !s.workspace.hasPassphrase() ||
		s.config.HasSecrets() || s.project.Problems.Err() != nil {
		return nil, nil
	}
	unlocking, derived := options.Timings.Phase("unlocking the key"), make(chan struct{})
	go func() {
		defer close(derived)
		defer unlocking.End()
		_, _ = keys.Key(provider) // the keyring keeps it, and dataKey explains a failure
	}()
	key := secret.NewLazy(func() (*secret.Key, error) {
		<-derived
		return s.dataKey()
	})
	loading := options.Timings.Phase("loading the state")
	current, err := s.peekWith(ctx, key)
	if loading.End(); err != nil {
		<-derived
		return nil, nil
	}
	return current, func() error {
		_, err := key.Key()
		return err
	}
}
