package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
)

func (a *app) stateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "state", Short: "Edit what the stack remembers, without touching what exists",
		Long: "Edit what the stack remembers, without touching what exists.\nA RESOURCE is a name or a URN; `corbel stack --show-urns` lists them.",
		Example: `  corbel state taint web
  corbel state rename db orders-db`,
	}
	a.stackFlag(cmd)
	edits := []*cobra.Command{
		a.stateDeleteCommand(), a.stateRenameCommand(), a.stateMoveCommand(), a.replaceProviderCommand(),
		a.markCommand("protect", "Guard resources against deletion, until the next update", corbel.Protected, true),
		a.markCommand("unprotect", "Allow resources to be deleted", corbel.Protected, false),
		a.markCommand("taint", "Have the next update replace resources", corbel.Tainted, true),
		a.markCommand("untaint", "Call off the replacement of tainted resources", corbel.Tainted, false),
	}
	for _, edit := range edits {
		a.yesFlag(edit)
	}
	return parent(cmd, edits...)
}

// namesOrAll gives cmd the choice between naming resources and --all.
func namesOrAll(cmd *cobra.Command, all *bool) *cobra.Command {
	cmd.Flags().BoolVar(all, "all", false, "every resource of the stack")
	cmd.Args = cobra.ArbitraryArgs
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if *all == (len(args) > 0) {
			return usagef("either name resources, or give --all").withHint("Usage: %s", cmd.UseLine())
		}
		return nil
	}
	return cmd
}

func describeNames(names []string) string {
	if len(names) == 0 {
		return "every resource"
	}
	return strings.Join(names, ", ")
}

func (a *app) stateDeleteCommand() *cobra.Command {
	var options corbel.ForgetOptions
	cmd := namesOrAll(&cobra.Command{
		Use: "delete RESOURCE...", Aliases: []string{"remove", "rm"}, Short: "Forget resources; they go on existing",
		RunE: a.onStack(func(ctx context.Context, s *corbel.Stack, names []string) error {
			what := describeNames(names)
			if options.Old {
				what = "the old objects of " + what
			} else if options.Dependents {
				what += " and all dependents"
			}
			if err := a.confirm(ctx, "Have '%s' forget %s? Nothing is deleted.", s.Name(), what); err != nil {
				return err
			}
			forgotten, err := s.Forget(ctx, names, options)
			if err != nil {
				return err
			}
			for _, urn := range forgotten {
				a.say("Forgot %s", urn)
			}
			return nil
		}),
	}, &options.All)
	cmd.Flags().BoolVar(&options.Force, "force", false, "forget protected resources too")
	cmd.Flags().BoolVar(&options.Dependents, "target-dependents", false, "also forget what depends on them")
	cmd.Flags().BoolVar(&options.Old, "old", false, "forget only old objects that replacements left behind")
	return cmd
}

func (a *app) stateRenameCommand() *cobra.Command {
	return &cobra.Command{
		Use: "rename RESOURCE NEW-NAME", Short: "Give a resource the name that the program now uses", Args: arity(2, 2),
		RunE: a.onStack(func(ctx context.Context, s *corbel.Stack, args []string) error {
			err := a.confirmOnTerminal(ctx, "Rename %s to %s in '%s'?", args[0], args[1], s.Name())
			if err == nil {
				err = s.RenameResource(ctx, args[0], args[1])
			}
			if err == nil {
				a.say("Renamed %s to %s.", args[0], args[1])
			}
			return err
		}),
	}
}

func (a *app) markCommand(verb, short string, mark corbel.Mark, set bool) *cobra.Command {
	title := strings.ToUpper(verb[:1]) + verb[1:]
	return namesOrAll(&cobra.Command{
		Use: verb + " RESOURCE...", Short: short,
		RunE: a.onStack(func(ctx context.Context, s *corbel.Stack, names []string) error {
			if err := a.confirmOnTerminal(ctx, "%s %s in '%s'?", title, describeNames(names), s.Name()); err != nil {
				return err
			}
			changed, err := s.SetMark(ctx, mark, set, names...)
			if err == nil {
				a.say("%sed %s.", title, diag.Count(changed, "resource"))
			}
			return err
		}),
	}, new(bool))
}

func (a *app) replaceProviderCommand() *cobra.Command {
	return &cobra.Command{
		Use: "replace-provider PACKAGE", Short: "Hand a package's resources to the provider that the project now declares",
		Example: "  corbel state replace-provider random", Args: arity(1, 1),
		RunE: a.onStack(func(ctx context.Context, s *corbel.Stack, args []string) error {
			if err := a.confirmOnTerminal(ctx, "Hand the %s resources of '%s' to the declared provider?", args[0], s.Name()); err != nil {
				return err
			}
			source, err := s.ReplaceProvider(ctx, args[0])
			if err == nil {
				a.say("The %s resources now belong to %s.", args[0], source)
			}
			return err
		}),
	}
}
