package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
)

func (a *app) stackChangeSecretsProviderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "change-secrets-provider PROVIDER", Short: "Encrypt the stack's state, history and config under a new key",
		Long: `Encrypt the stack's state, history and config under a new key.
PROVIDER is passphrase, keyfile, age://RECIPIENT,RECIPIENT, awskms://KEY or hashivault://KEY.
A new passphrase is asked for, or read from standard input.
If the environment has a passphrase, that is the old one, or for a stack that had none, the new one.`,
		Example: `  corbel stack change-secrets-provider "awskms://alias/infra?region=eu-west-1"
  corbel stack change-secrets-provider passphrase < new-passphrase.txt`,
		Args: arity(1, 1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.onStack(func(ctx context.Context, s *corbel.Stack, args []string) error {
			err := s.ChangeSecretsProvider(ctx, corbel.ChangeSecretsOptions{
				Provider: args[0], NewPassphrase: func() (string, error) { return a.newPassphrase(ctx) },
			})
			if err == nil {
				a.say("Changed the secrets provider of stack '%s'. Commit its config file.", s.Name())
			}
			return err
		}),
	}
	a.configFileFlag(cmd)
	return cmd
}

func (a *app) newPassphrase(ctx context.Context) (string, error) {
	const longest = 64 << 10
	if a.interactive() {
		return a.askPassphrase(ctx, true)
	}
	line, err := interruptible(ctx, func() (string, error) {
		lines := bufio.NewScanner(io.LimitReader(a.stdin, 2*longest))
		if lines.Buffer(nil, longest); !lines.Scan() && lines.Err() == nil {
			return "", errors.New("there is no new passphrase: send it to standard input, as one line")
		}
		return lines.Text(), lines.Err()
	})
	if strings.ContainsRune(line, 0) {
		return "", errors.New("the new passphrase holds a zero byte: send it as UTF-8")
	}
	return strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")), err
}
