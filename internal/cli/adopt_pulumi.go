package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
)

func (a *app) adoptPulumiCommand() *cobra.Command {
	var options corbel.AdoptPulumiOptions
	cmd := &cobra.Command{
		Use: "pulumi FILE-OR-URL", Short: "Take over a stack from Pulumi's export, or its file or S3 backend",
		Example: `  corbel adopt pulumi file://~ --stack dev
  corbel adopt pulumi 's3://bucket/prefix?region=eu-west-1'
  pulumi stack export | corbel adopt pulumi -`,
		Args: arity(1, 1),
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, args []string) error {
			if options.Source = args[0]; options.Source == "-" {
				if a.inIsTerminal {
					return usagef("there is no export to read").withHint("Send one to standard input, or name its file.")
				}
				options.Source, options.Export = "standard input", interruptibleReader{ctx, a.stdin}
			}
			adoption, err := w.AdoptPulumi(ctx, options)
			if err == nil {
				a.sayAdoption(adoption)
			}
			return err
		}),
	}
	cmd.Flags().StringVarP(&options.Stack, "stack", "s", "", "the stack's `name`, if the source has several")
	secretsProviderFlag(cmd, &options.SecretsProvider)
	return cmd
}

func (a *app) sayAdoption(adoption *corbel.PulumiAdoption) {
	a.say("Adopted stack '%s' from %s: %s, %s, %s and %s.", adoption.Stack.Name(), adoption.From, diag.Count(adoption.Resources, "resource"),
		diag.Count(adoption.Providers, "provider"), diag.Count(adoption.Secrets, "secret value"), diag.Count(adoption.Tags, "tag"))
	if len(adoption.Plugins) > 0 {
		a.say("Its resources stay with Pulumi's plugins: %s.", strings.Join(adoption.Plugins, ", "))
	}
	if len(adoption.InDoubt) > 0 {
		a.display.report(diag.Warningf(diag.Pos{}, "Pulumi left operations pending, so these are in doubt: %s", strings.Join(adoption.InDoubt, ", ")).
			WithHint("`corbel recover` settles them."))
	}
	a.say("Pulumi must no longer update this stack, here or in CI. Its copy of the state is unchanged and will go stale, " +
		"and `pulumi up` or `pulumi destroy` would still act on the same resources.")
	a.say("Next, check that `corbel preview` shows no changes.")
}
