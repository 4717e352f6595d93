package cli

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/render"
	"github.com/corbel-iac/corbel/internal/service/api"
)

func (a *app) stackSourceCommand() *cobra.Command {
	return parent(&cobra.Command{Use: "source", Short: "Tell workers where the stack's program is, and what to do unasked"},
		a.sourceSetCommand(), a.sourceShowCommand(), a.sourceRemoveCommand())
}

func stackPath(id string) string { return "/stacks/" + url.PathEscape(id) }

// callOnStack calls a route below that of the stack that --stack names, or else the selected one.
func (a *app) callOnStack(ctx context.Context, w *corbel.Workspace, method, below string, request, answer any) error {
	s, err := w.Stack(ctx, a.stackName, corbel.StackOptions{})
	if err != nil {
		return err
	}
	return w.CallService(ctx, method, stackPath(s.ID())+below, request, answer)
}

func (a *app) sourceSetCommand() *cobra.Command {
	var source api.Source
	var driftEvery span
	cmd := &cobra.Command{
		Use: "set REPOSITORY", Short: "Give the stack a git source, in place of any that it has", Args: arity(1, 1),
		Long: `Give the stack a git source, in place of any that it has: what a flag does not say goes back to its default.
A change cancels the stack's queued jobs, and ends any plan that awaits approval.`,
		Example: `  corbel stack source set git@git.example.com:infra/shop.git --ref main --dir shop
  corbel stack source set https://git.example.com/shop.git --drift-every 6h --reads network --on-upstream preview`,
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, args []string) error {
			source.Repository, source.DriftSeconds = args[0], int64(time.Duration(driftEvery).Seconds())
			if err := a.callOnStack(ctx, w, http.MethodPut, "/source", source, &source); err != nil {
				return err
			}
			return a.printSource(source)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&source.Ref, "ref", "", "follow the branch or tag with this `name`, if not the repository's HEAD")
	flags.StringVar(&source.Dir, "dir", "", "the project's `folder` within the repository, if not its top")
	flags.StringVar(&source.Pool, "pool", "", "run its jobs on the workers of the pool with this `name`, if not default")
	flags.StringArrayVar(&source.Reads, "reads", nil, "let its jobs refer to the stacks of this other `project`")
	flags.Var(&driftEvery, "drift-every", "check for drift at this interval of `time`, such as 6h or 1d")
	flags.Var(&choice{&source.OnUpstream, []string{api.JobPreview, api.JobUpdate}}, "on-upstream", "queue this `job` when a stack that it refers to changes an output: preview or update")
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) sourceShowCommand() *cobra.Command {
	cmd := dataCommand(&cobra.Command{
		Use: "show", Short: "Show the stack's source", Args: arity(0, 0),
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
			var source api.Source
			if err := a.callOnStack(ctx, w, http.MethodGet, "/source", nil, &source); err != nil {
				return err
			}
			return a.printSource(source)
		}),
	})
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) printSource(source api.Source) error {
	if a.json {
		return a.printJSON(source)
	}
	driftEvery := span(time.Duration(source.DriftSeconds) * time.Second)
	render.Table(a.stdout, nil, filledRows([][]string{
		{"Repository", source.Repository}, {"Ref", cmp.Or(source.Ref, "HEAD")}, {"Folder", source.Dir}, {"Pool", source.Pool},
		{"Reads", strings.Join(source.Reads, " ")}, {"Drift every", driftEvery.String()}, {"On upstream", source.OnUpstream}, {"Problem", source.Problem},
	}))
	return nil
}

func (a *app) sourceRemoveCommand() *cobra.Command {
	return &cobra.Command{
		Use: "rm", Aliases: []string{"remove"}, Short: "Remove the stack's source, and cancel its queued jobs", Args: arity(0, 0),
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
			err := a.callOnStack(ctx, w, http.MethodDelete, "/source", nil, nil)
			if err == nil {
				a.say("Removed the source. A job that is running goes on.")
			}
			return err
		}),
	}
}
