package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/proc"
)

func (a *app) stackMoveCommand() *cobra.Command {
	var (
		options corbel.MoveStackOptions
		key     string
	)
	cmd := &cobra.Command{
		Use: "move --to URL", Short: "Carry the stack, with its history, to another store", Args: arity(0, 0),
		Long: `Carry the stack, with its history, to another store. This store keeps a note of where it went.
If the move is interrupted, the same command finishes it. If the old store is lost for good
in the middle of it, run the command in the new store, with --old-store-lost in place of --to.`,
		Example: "  corbel stack move --to postgres://ada@db.example.com/infra",
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if options.OldStoreLost && (options.To != "" || options.Force || key != "") {
				return usagef("--old-store-lost copies nothing, so it takes no --to, --force or --secrets-provider").withHint("Run it in the new store.")
			} else if options.To == "" && !options.OldStoreLost {
				return usagef("the other store is missing").withHint("Usage: %s", cmd.UseLine())
			}
			return nil
		},
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
			options.KeepKeyFile = key != ""
			options.Confirm = func(ctx context.Context, stack, from, to string) error {
				if options.OldStoreLost {
					return a.confirm(ctx, "Is %s lost for good, so that the copy of '%s' is to be put into use?", from, stack)
				}
				return a.confirm(ctx, "Move '%s' from %s to %s?", stack, from, to)
			}
			return w.MoveStack(ctx, a.stackName, options)
		}),
	}
	a.yesFlag(cmd)
	cmd.Flags().StringVar(&options.To, "to", "", "the other store's `URL`")
	cmd.Flags().Var(&choice{&key, []string{"keyfile"}}, "secrets-provider", "`keyfile` lets a stack keep its key file in a shared store")
	cmd.Flags().BoolVar(&options.Force, "force", false, "copy again, if the copy of an unfinished move is gone for good")
	cmd.Flags().BoolVar(&options.OldStoreLost, "old-store-lost", false, "in the new store, put the copy of an unfinished move into use")
	return cmd
}

func (a *app) stateMoveCommand() *cobra.Command {
	var (
		options      corbel.MoveOptions
		source, dest string
	)
	cmd := &cobra.Command{
		Use: "move --dest STACK RESOURCE...", Aliases: []string{"mv"}, Short: "Hand resources, with their children, to another stack", Args: arity(1, unlimited),
		Example: `  corbel state move --dest prod bucket
  corbel state move --source dev --dest organization/network/dev vpc`,
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			if dest == "" {
				return usagef("the other stack is missing").withHint("Usage: %s", cmd.UseLine())
			} else if source == "" {
				return nil
			} else if typed(cmd, "stack") && a.stackName != source {
				return usagef("the stack is named twice: by --source, and by --stack")
			}
			a.stackName = source
			return nil
		},
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, names []string) error {
			from, err := w.Stack(ctx, a.stackName, corbel.StackOptions{})
			if err != nil {
				return err
			}
			to, err := w.Stack(ctx, dest, corbel.StackOptions{})
			if err != nil {
				return err
			}
			options.DestPassphrase = func() (string, error) { return a.destPassphrase(ctx, to) }
			options.Confirm = func(ctx context.Context, urns []string) error {
				a.say("To move:\n  %s", strings.Join(urns, "\n  "))
				return a.confirm(ctx, "Move %s from %s/%s to %s/%s?", diag.Count(len(urns), "resource"), from.Project(), from.Name(), to.Project(), to.Name())
			}
			return from.MoveResources(ctx, names, to, options)
		}),
	}
	cmd.Flags().StringVar(&source, "source", "", "the `stack` that has them, if not the selected one")
	cmd.Flags().StringVar(&dest, "dest", "", "the `stack` that gets them")
	cmd.Flags().BoolVar(&options.IncludeParents, "include-parents", false, "also move their parents, with all of their children")
	for _, flag := range []string{"source", "dest"} {
		_ = cmd.RegisterFlagCompletionFunc(flag, a.completeStacks) // fails only for a flag that is missing
	}
	return cmd
}

func (a *app) destPassphrase(ctx context.Context, to *corbel.Stack) (string, error) {
	if passphrase, set := proc.Getenv(a.env, "CORBEL_DEST_PASSPHRASE"); set {
		return passphrase, nil
	} else if a.interactive() {
		return a.askHidden(ctx, fmt.Sprintf("Passphrase of %s/%s: ", to.Project(), to.Name()))
	}
	return "", diag.Errorf(diag.Pos{}, "the passphrase of %s/%s is needed", to.Project(), to.Name()).WithHint("Set CORBEL_DEST_PASSPHRASE.")
}

func (a *app) removeForwardingNote(ctx context.Context, w *corbel.Workspace) (bool, error) {
	return w.RemoveForwardingNote(ctx, a.stackName, func(s *corbel.Stack) error {
		return a.confirm(ctx, "Stack '%s' belongs to another store. Remove what its move left in this one?", s.Name())
	})
}
