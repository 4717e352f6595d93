package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/corbel-iac/corbel/internal/diag"
)

// usageError is a bad invocation.
type usageError struct{ diag.Diagnostic }

func usagef(format string, args ...any) usageError {
	return usageError{diag.Errorf(diag.Pos{}, format, args...)}
}

func (u usageError) withHint(format string, args ...any) usageError {
	return usageError{u.WithHint(format, args...)}
}

func (u usageError) Unwrap() error { return u.Diagnostic }

func seeHelp(cmd *cobra.Command, suggestion string) string {
	return strings.TrimSpace(fmt.Sprintf("%s See `%s --help`.", suggestion, cmd.CommandPath()))
}

// takesSecrets annotates a command whose stray arguments must not be quoted.
const takesSecrets = "takes-secrets"

func flagError(cmd *cobra.Command, err error) error {
	if refusal, refused := errors.AsType[usageError](err); refused {
		return refusal
	}
	suggestion := ""
	if missing, unknown := errors.AsType[*pflag.NotExistError](err); unknown {
		// In `corbel upp --yes`, the command is what is wrong.
		if before := cmd.Flags().Args(); cmd.HasSubCommands() && len(before) > 0 {
			return unknownCommand(cmd, before)
		}
		if cmd.Annotations[takesSecrets] != "" {
			return usagef("an argument starts with - and is not a flag of `%s`", cmd.CommandPath()).
				withHint("%s", seeHelp(cmd, "Put -- before a value that starts with -."))
		}
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				names = append(names, "--"+flag.Name)
			}
		})
		suggestion = diag.Suggest("--"+missing.GetSpecifiedName(), names)
	}
	return usagef("%v", err).withHint("%s", seeHelp(cmd, suggestion))
}

// parent gives cmd subcommands. Unless it has work of its own, it shows its help.
func parent(cmd *cobra.Command, children ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(children...)
	cmd.Args = unknownCommand
	if cmd.RunE == nil {
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	return cmd
}

func unknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if strings.ContainsAny(args[0], ":=") { // a store's URL may hold a password
		return usagef("`%s` takes a command there", cmd.CommandPath()).withHint("%s", seeHelp(cmd, ""))
	}
	var names []string
	for _, child := range cmd.Commands() {
		if !child.Hidden {
			names = append(names, child.Name())
		}
	}
	return usagef("`%s` has no command %q", cmd.CommandPath(), args[0]).withHint("%s", seeHelp(cmd, diag.Suggest(args[0], names)))
}

// unlimited is arity's upper bound for a list.
const unlimited = -1

// arity never quotes the arguments: one may be a secret.
func arity(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		problem := "too few arguments"
		if len(args) >= least {
			if problem = "too many arguments"; most == unlimited || len(args) <= most {
				return nil
			}
		}
		return usagef("%s", problem).withHint("Usage: %s", cmd.UseLine())
	}
}

// argument is args[i], or "" if it was left out.
func argument(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use: "help [COMMAND]", Short: "Explain a command",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			switch {
			case err != nil:
				return err
			case topic.Hidden && topic.RunE != nil:
				return topic.RunE(topic, nil) // its refusal
			case len(rest) > 0:
				return unknownCommand(topic, rest)
			}
			return topic.Help()
		},
	}
}
