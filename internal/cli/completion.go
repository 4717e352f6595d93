package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print Corbel's version", Args: arity(0, 0),
		Run: func(cmd *cobra.Command, _ []string) { fmt.Fprintln(a.stdout, cmd.Root().Version) },
	}
}

func (a *app) completionCommand() *cobra.Command {
	shells := []string{"bash", "zsh", "fish", "powershell"}
	return &cobra.Command{
		Use: "completion SHELL", Aliases: []string{"gen-completion"}, Short: "Print a completion script for bash, zsh, fish or powershell",
		Example: `  source <(corbel completion bash)
  corbel completion fish > ~/.config/fish/completions/corbel.fish`,
		Args: arity(1, 1), ValidArgs: shells,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root := cmd.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(a.stdout, true)
			case "zsh":
				return root.GenZshCompletion(a.stdout)
			case "fish":
				return root.GenFishCompletion(a.stdout, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(a.stdout)
			}
			return usagef("there is no completion for %q", args[0]).withHint("The shells are %s.", strings.Join(shells, ", "))
		},
	}
}

// completeStacks offers nothing where it fails: a shell has no place for errors.
func (a *app) completeStacks(cmd *cobra.Command, _ []string, start string) (names []string, _ cobra.ShellCompDirective) {
	if w, err := corbel.Open(corbel.Options{Dir: a.path(""), Env: a.env}); err == nil {
		defer w.Close()
		stacks, _ := w.Stacks(cmd.Context(), false)
		for _, s := range stacks {
			if strings.HasPrefix(s.Name, start) {
				names = append(names, s.Name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeStackArgument(cmd *cobra.Command, args []string, start string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return a.completeStacks(cmd, args, start)
}
