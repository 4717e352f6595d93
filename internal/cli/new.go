package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/render"
)

func (a *app) newCommand() *cobra.Command {
	var (
		project corbel.NewOptions
		config  configFlags
		dir     string
		list    bool
	)
	cmd := &cobra.Command{
		Use: "new [TEMPLATE]", Aliases: []string{"create", "setup"}, Short: "Start a project from a template",
		Example: `  corbel new
  corbel new aws --dir shop --config aws:region=eu-west-1
  corbel new --list-templates`,
		Args: arity(0, 1),
		ValidArgsFunction: func(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
			for _, template := range corbel.Templates() {
				names = append(names, cobra.CompletionWithDesc(template.Name, template.Description))
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
		PreRunE: func(cmd *cobra.Command, args []string) (err error) {
			project.Template = argument(args, 0)
			project.Config, err = config.values()
			return errors.Join(err, excludes(cmd, "generate-only", "stack", "config", "secrets-provider"), needs(cmd, "config-path", "config"))
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if list {
				var rows [][]string
				for _, template := range corbel.Templates() {
					rows = append(rows, []string{template.Name, template.Description})
				}
				render.Table(a.stdout, []string{"TEMPLATE", "DESCRIPTION"}, rows)
				return nil
			}
			options := a.options(cmd.Context())
			options.Dir = a.path(dir)
			template, err := corbel.New(cmd.Context(), options, project)
			if err == nil {
				a.sayNextSteps(template, a.pathFromShell(dir), project.GenerateOnly)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&project.Name, "name", "n", "", "the project's `name`; by default its folder's")
	flags.StringVarP(&project.Description, "description", "d", "", "the project's description, as `text`")
	flags.StringVar(&dir, "dir", "", "put the project in this `folder`, which is created")
	flags.StringVarP(&project.Stack, "stack", "s", "", "the first stack's `name`; by default dev")
	flags.BoolVarP(&project.GenerateOnly, "generate-only", "g", false, "write the files, create no stack, and install nothing")
	flags.BoolVarP(&project.Force, "force", "f", false, "overwrite files")
	flags.BoolVarP(&list, "list-templates", "l", false, "list the templates, and do nothing else")
	secretsProviderFlag(cmd, &project.SecretsProvider)
	config.add(cmd)
	return cmd
}

func (a *app) sayNextSteps(template corbel.Template, dir string, generateOnly bool) {
	next := []string{"", strings.TrimSpace(template.Needs + " To deploy it, run:"), ""}
	if dir != "." {
		next = append(next, "  cd "+shellQuote(dir))
	}
	if generateOnly {
		next = append(next, "  corbel install", "  corbel stack init dev")
	}
	a.printText(strings.Join(append(next, "  corbel up"), "\n"))
}
