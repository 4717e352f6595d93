package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/atomicfile"
	"github.com/corbel-iac/corbel/internal/graph"
)

func (a *app) stackGraphCommand() *cobra.Command {
	options := corbel.GraphOptions{Format: graph.DOT}
	cmd := dataCommand(&cobra.Command{
		Use: "graph [FILE]", Short: "Draw the stack's resources and what they depend on", Args: arity(0, 1),
		Example: `  corbel stack graph | dot -Tsvg > stack.svg
  corbel stack graph stack.mmd --format mermaid --ignore-parent-edges`,
		PreRunE: func(cmd *cobra.Command, args []string) error {
			if err := options.Check(); err != nil {
				return usagef("%v", err)
			}
			if len(args) > 0 && args[0] == "" {
				return usagef("the file's name is empty")
			}
			return errors.Join(
				excludes(cmd, "short-node-name", "show-urns"),
				excludes(cmd, "ignore-parent-edges", "parent-edge-color"),
				excludes(cmd, "ignore-dependency-edges", "dependency-edge-color"),
			)
		},
		RunE: a.onStack(func(ctx context.Context, s *corbel.Stack, args []string) error {
			text, err := s.Graph(ctx, options)
			if err != nil {
				return err
			}
			if len(args) == 0 || args[0] == "-" {
				a.printText(strings.TrimSuffix(text, "\n"))
				return nil
			}
			if err = atomicfile.Write(a.path(args[0]), []byte(text), 0o644); err == nil {
				a.say("Wrote the graph of stack '%s' to %s.", s.Name(), args[0])
			}
			return err
		}),
	})
	flags := cmd.Flags()
	flags.Var(&choice{&options.Format, []string{graph.DOT, graph.Mermaid}}, "format", "the graph's `language`: dot or mermaid")
	flags.BoolVar(&options.Providers, "show-providers", false, "add default providers, and an edge from each provider to its resources")
	flags.BoolVar(&options.IgnoreParents, "ignore-parent-edges", false, "leave out the edges from children to parents")
	flags.BoolVar(&options.IgnoreDependencies, "ignore-dependency-edges", false, "leave out the edges of dependencies")
	flags.BoolVar(&options.ShortNames, "short-node-name", false, "label a resource with its name alone")
	flags.BoolVarP(&options.URNs, "show-urns", "u", false, "label a resource with its URN")
	flags.StringVar(&options.DependencyColor, "dependency-edge-color", graph.DependencyColor, "the `colour` of dependencies' edges")
	flags.StringVar(&options.ParentColor, "parent-edge-color", graph.ParentColor, "the `colour` of the edges to parents")
	flags.StringVar(&options.DOTFragment, "dot-fragment", "", "put this DOT `text` at the top of the graph")
	return cmd
}
