package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/render"
)

func (a *app) stackCommand() *cobra.Command {
	cmd := a.stackSummaryCommand(&cobra.Command{
		Use: "stack", Short: "Show the stack's resources, and manage stacks",
		Example: `  corbel stack --show-urns
  corbel stack init prod
  corbel stack output url`,
	})
	a.stackFlag(cmd)
	return parent(cmd,
		a.stackSummaryCommand(&cobra.Command{Use: "get", Short: "Show the stack's resources and outputs", Args: arity(0, 0)}),
		a.stackInitCommand(), a.stackListCommand(), a.stackSelectCommand(), a.stackUnselectCommand(), a.stackRemoveCommand(),
		a.stackRenameCommand(), a.stackMoveCommand(), a.stackTagCommand(), a.stackOutputCommand(), a.stackHistoryCommand(), a.stackWatchCommand(),
		a.stackExportCommand(), a.stackImportCommand(), a.stackGraphCommand(), a.stackChangeSecretsProviderCommand(), a.stackSourceCommand(),
	)
}

func (a *app) requiredStackArgument(cmd *cobra.Command, args []string) error {
	if len(args) == 0 && a.stackName == "" {
		return usagef("the stack's name is missing").withHint("Usage: %s", cmd.UseLine())
	}
	return a.stackArgument(cmd, args)
}

// noStackFlag refuses the --stack that cmd inherits and has no use for.
func noStackFlag(cmd *cobra.Command, _ []string) error {
	if typed(cmd, "stack") {
		return usagef("`%s` takes no --stack", cmd.CommandPath())
	}
	return nil
}

func (a *app) stackInitCommand() *cobra.Command {
	var (
		options corbel.InitOptions
		source  string
	)
	cmd := &cobra.Command{
		Use: "init NAME", Aliases: []string{"new", "create", "setup"}, Short: "Create a stack, and select it",
		Example: `  corbel stack init prod --copy-config-from dev
  corbel stack init prod --secrets-provider passphrase`,
		Args: arity(0, 1), PreRunE: a.requiredStackArgument,
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) (err error) {
			var from *corbel.Stack
			if source != "" {
				if from, err = w.Stack(ctx, source, corbel.StackOptions{}); err != nil {
					return err
				}
			}
			options.ConfigFile = a.configFile
			s, err := w.InitStack(ctx, a.stackName, options)
			if err != nil || from == nil {
				return err
			}
			return from.CopyConfig(s, corbel.ConfigKey{})
		}),
	}
	secretsProviderFlag(cmd, &options.SecretsProvider)
	a.configFileFlag(cmd)
	cmd.Flags().StringVar(&source, "copy-config-from", "", "start with the config of this `stack`")
	cmd.Flags().BoolVar(&options.NoSelect, "no-select", false, "leave the selection as it is")
	cmd.Flags().BoolVar(&options.Force, "force", false, "take over a config file that belongs to another stack, or a name that Pulumi uses")
	return cmd
}

func (a *app) stackSelectCommand() *cobra.Command {
	var (
		options corbel.InitOptions
		create  bool
	)
	cmd := &cobra.Command{
		Use: "select NAME", Short: "Pick the stack that commands in this project use",
		Args: arity(0, 1), ValidArgsFunction: a.completeStackArgument,
		PreRunE: func(cmd *cobra.Command, args []string) error {
			return errors.Join(a.requiredStackArgument(cmd, args), needs(cmd, "secrets-provider", "create"))
		},
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
			err := w.Select(ctx, a.stackName)
			if create && errors.Is(err, corbel.ErrNoStack) {
				_, err = w.InitStack(ctx, a.stackName, options)
			}
			return err
		}),
	}
	cmd.Flags().BoolVarP(&create, "create", "c", false, "create the stack if it does not exist")
	secretsProviderFlag(cmd, &options.SecretsProvider)
	return cmd
}

func (a *app) stackUnselectCommand() *cobra.Command {
	return &cobra.Command{
		Use: "unselect", Short: "Leave no stack selected", Args: arity(0, 0), PreRunE: noStackFlag,
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error { return w.Select(ctx, "") }),
	}
}

func (a *app) stackRemoveCommand() *cobra.Command {
	var options corbel.RemoveOptions
	cmd := &cobra.Command{
		Use: "rm [NAME]", Aliases: []string{"remove", "delete"}, Short: "Remove an empty stack, its history and its config file",
		Args: arity(0, 1), PreRunE: a.stackArgument, ValidArgsFunction: a.completeStackArgument,
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
			if options.Force {
				if found, err := a.removeForwardingNote(ctx, w); found || err != nil {
					return err
				}
			}
			s, err := w.Stack(ctx, a.stackName, corbel.StackOptions{})
			if err != nil {
				return err
			}
			if err := a.confirmRemoval(ctx, s); err != nil {
				return err
			}
			if err = s.Remove(ctx, options); err == nil {
				a.say("Removed stack '%s'.", s.Name())
			}
			return err
		}),
	}
	a.yesFlag(cmd)
	cmd.Flags().BoolVarP(&options.Force, "force", "f", false, "remove it even if it has resources, which then are no longer tracked")
	cmd.Flags().BoolVar(&options.PreserveConfig, "preserve-config", false, "keep its config file")
	return cmd
}

// confirmRemoval has the name typed, since the selected stack may not be the one in mind.
func (a *app) confirmRemoval(ctx context.Context, s *corbel.Stack) error {
	if a.yes {
		return nil
	}
	if !a.interactive() {
		return needsYes("removing a stack")
	}
	answer, err := a.ask(ctx, fmt.Sprintf("This removes %s/%s and its history for good. Type %q to confirm: ", s.Project(), s.Name(), s.Name()))
	if err == nil && answer == s.Name() {
		return nil
	}
	return errors.Join(corbel.ErrDeclined, err)
}

func (a *app) stackRenameCommand() *cobra.Command {
	return &cobra.Command{
		Use: "rename NEW-NAME", Short: "Rename the stack and its config file", Args: arity(1, 1),
		Example: `  corbel stack rename staging
  corbel stack rename organization/new-project/dev`,
		RunE: a.onStack(func(ctx context.Context, s *corbel.Stack, args []string) error {
			project, was := s.Project(), s.Name()
			err := s.Rename(ctx, args[0])
			if err == nil && project != s.Project() {
				a.say("Renamed stack '%s/%s' to '%s/%s'.", project, was, s.Project(), s.Name())
			} else if err == nil {
				a.say("Renamed stack '%s' to '%s'.", was, s.Name())
			}
			return err
		}),
	}
}

func (a *app) stackTagCommand() *cobra.Command {
	list := dataCommand(&cobra.Command{
		Use: "ls", Aliases: []string{"list"}, Short: "List the tags", Args: arity(0, 0),
		RunE: a.onStack(func(_ context.Context, s *corbel.Stack, _ []string) error {
			tags := map[string]string{}
			if maps.Copy(tags, s.Tags()); a.json {
				return a.printJSON(tags)
			}
			var rows [][]string
			for _, name := range slices.Sorted(maps.Keys(tags)) {
				rows = append(rows, []string{name, tags[name]})
			}
			render.Table(a.stdout, []string{"NAME", "VALUE"}, rows)
			return nil
		}),
	})
	a.formatFlags(list)
	return parent(&cobra.Command{Use: "tag", Short: "Label the stack", Example: "  corbel stack tag set team web"},
		list,
		dataCommand(&cobra.Command{
			Use: "get NAME", Short: "Print a tag's value", Args: arity(1, 1),
			RunE: a.onStack(func(_ context.Context, s *corbel.Stack, args []string) error {
				text, found := s.Tags()[args[0]]
				if !found {
					return fmt.Errorf("stack '%s' has no tag %q", s.Name(), args[0])
				}
				a.printText(text)
				return nil
			}),
		}),
		&cobra.Command{
			Use: "set NAME VALUE", Short: "Set a tag", Args: arity(2, 2),
			RunE: a.onStack(func(ctx context.Context, s *corbel.Stack, args []string) error {
				return s.SetTag(ctx, args[0], args[1])
			}),
		},
		&cobra.Command{
			Use: "rm NAME", Aliases: []string{"remove", "delete"}, Short: "Remove a tag", Args: arity(1, 1),
			RunE: a.onStack(func(ctx context.Context, s *corbel.Stack, args []string) error { return s.RemoveTag(ctx, args[0]) }),
		},
	)
}
