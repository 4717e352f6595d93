package cli

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/render"
	"github.com/corbel-iac/corbel/internal/service/api"
)

func (a *app) jobCommand() *cobra.Command {
	return parent(&cobra.Command{
		Use: "job", Short: "Have the service's workers preview, update and check stacks",
		Example: `  corbel job preview --stack prod --wait
  corbel job approve JOB --wait`,
	},
		a.jobQueueCommand("preview", api.JobPreview, "Queue a preview, which saves a plan for approval"),
		a.jobQueueCommand("up", api.JobUpdate, "Queue an update, which nobody reviews"),
		a.jobQueueCommand("drift", api.JobDrift, "Queue a drift check"),
		a.jobListCommand(), a.jobShowCommand(), a.jobApproveCommand(), a.jobCancelCommand())
}

// jobFlags adds --json and --wait.
func (a *app) jobFlags(cmd *cobra.Command, wait *bool) *cobra.Command {
	cmd.Flags().BoolVar(wait, "wait", false, "wait for the job's end; exit with 1 if it fails, and with 7 if it finds drift")
	a.jsonFlag(cmd)
	return dataCommand(cmd)
}

func jobPath(id string) string { return "/jobs/" + url.PathEscape(id) }

func jobArgument(cmd *cobra.Command, args []string) error {
	if len(args) == 1 && strings.Trim(args[0], ".") == "" {
		return usagef("this takes a job's ID").withHint("`corbel job ls` lists them.")
	}
	return arity(1, 1)(cmd, args)
}

func (a *app) jobQueueCommand(name, kind, short string) *cobra.Command {
	wanted, wait, refresh := api.NewJob{Kind: kind}, false, false
	cmd := &cobra.Command{
		Use: name, Short: short, Args: arity(0, 0),
		Long: short + ".\nIt runs what the stack's source has in git, and not the files here. Without --wait, it prints the job's ID.",
		PreRun: func(cmd *cobra.Command, _ []string) {
			if cmd.Flags().Changed("refresh") {
				wanted.Refresh = &refresh
			}
		},
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
			s, err := w.Stack(ctx, a.stackName, corbel.StackOptions{})
			if err == nil && kind == api.JobUpdate {
				err = a.confirm(ctx, "Update %s/%s from its source, without seeing a preview?", s.Project(), s.Name())
			}
			var job api.Job
			if err == nil {
				err = w.CallService(ctx, http.MethodPost, stackPath(s.ID())+"/jobs", wanted, &job)
			}
			if err != nil {
				return err
			}
			return a.queued(ctx, w, job, wait)
		}),
	}
	a.stackFlag(cmd)
	cmd.Flags().StringVarP(&wanted.Message, "message", "m", "", "keep this `text` with the job, and with its update")
	if kind != api.JobDrift {
		cmd.Flags().BoolVarP(&refresh, "refresh", "r", false, "read every resource first, so that drift is mended")
	}
	if kind == api.JobUpdate {
		a.yesFlag(cmd)
	}
	return a.jobFlags(cmd, &wait)
}

func (a *app) queued(ctx context.Context, w *corbel.Workspace, job api.Job, wait bool) error {
	a.say("Queued the job %s (%s of %s/%s).", job.ID, job.Kind, job.Project, job.Stack)
	switch {
	case wait:
		return a.awaitJob(ctx, w, job.ID)
	case a.json:
		return a.printJSON(job)
	}
	a.printText(job.ID)
	return nil
}

// awaitJob shows a job once it has ended, and gives its verdict.
func (a *app) awaitJob(ctx context.Context, w *corbel.Workspace, id string) error {
	said := ""
	for pause := 50 * time.Millisecond; ; pause = min(pause+pause/2, time.Second) {
		var job api.Job
		if err := w.CallService(ctx, http.MethodGet, jobPath(id), nil, &job); err != nil {
			return stillQueued(id, err)
		}
		if !job.Ended.IsZero() {
			if err := a.showJob(ctx, w, job); err != nil {
				return err
			}
			return verdict(job)
		}
		if now := progressOf(job); now != said {
			a.say("%s", now)
			said = now
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return stillQueued(id, ctx.Err())
		}
	}
}

func stillQueued(id string, cause error) error {
	return fmt.Errorf("%w\nThe job itself is not cancelled: see `corbel job show %s --wait` and `corbel job cancel %[2]s`", cause, id)
}

func progressOf(job api.Job) string {
	text := "Waiting for its turn"
	if job.Status == api.JobRunning {
		text = "Running on " + job.Worker
	}
	return strings.TrimSuffix(text+": "+job.Problem, ": ") + "."
}

func verdict(job api.Job) error {
	switch job.Status {
	case api.JobSucceeded, api.JobAwaitsApproval, api.JobApproved:
		if job.Kind == api.JobDrift && changesText(job.Changes) != "" {
			return driftError{diag.Errorf(diag.Pos{}, "the stack has drifted")}
		}
		return nil
	case api.JobNeedsRecovery:
		return diag.Errorf(diag.Pos{}, "the job has left operations in doubt").WithHint("Settle them with `corbel recover`, and queue a new job.")
	}
	return fmt.Errorf("the job's status is %s", job.Status)
}

func (a *app) jobListCommand() *cobra.Command {
	var status, before string
	var all bool
	var limit int
	cmd := dataCommand(&cobra.Command{
		Use: "ls", Aliases: []string{"list"}, Short: "List the stack's jobs, newest first", Args: arity(0, 0),
		PreRunE: func(cmd *cobra.Command, _ []string) error { return excludes(cmd, "all", "stack") },
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, _ []string) error {
			query := url.Values{"status": {status}, "before": {before}, "limit": {strconv.Itoa(limit)}}
			if !all {
				s, err := w.Stack(ctx, a.stackName, corbel.StackOptions{})
				if err != nil {
					return err
				}
				query.Set("stack", s.ID())
			}
			var jobs []api.Job
			if err := w.CallService(ctx, http.MethodGet, "/jobs?"+query.Encode(), nil, &jobs); err != nil {
				return err
			} else if a.json {
				return a.printJSON(jobs)
			}
			var rows [][]string
			for _, job := range jobs {
				rows = append(rows, []string{
					job.ID, job.Project + "/" + job.Stack, job.Kind, job.Status, job.Queued.Local().Format(time.DateTime), causeOf(job), fmt.Sprintf("%.8s", job.Commit), outcomeText(job),
				})
			}
			render.Table(a.stdout, []string{"ID", "STACK", "KIND", "STATUS", "QUEUED", "BY", "COMMIT", "CHANGES"}, rows)
			return nil
		}),
	})
	a.stackFlag(cmd)
	cmd.Flags().BoolVarP(&all, "all", "a", false, "list those of every stack that you may read")
	cmd.Flags().StringVar(&status, "status", "", "list only those with this `status`, such as awaiting-approval")
	cmd.Flags().IntVar(&limit, "limit", 50, "list at most `N`, up to 1000")
	cmd.Flags().StringVar(&before, "before", "", "list only those queued before the one with this `ID`")
	a.jsonFlag(cmd)
	return cmd
}

func (a *app) jobCancelCommand() *cobra.Command {
	return &cobra.Command{
		Use: "cancel JOB", Aliases: []string{"reject"}, Short: "Drop a queued job, stop a running one gently, or reject a plan", Args: jobArgument,
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, args []string) error {
			var job api.Job
			if err := w.CallService(ctx, http.MethodPost, jobPath(args[0])+"/cancellation", nil, &job); err != nil {
				return err
			}
			if job.Status == api.JobRunning {
				a.say("Asked the job %s to stop. Its running calls finish first.", job.ID)
			} else {
				a.say("Cancelled the job %s.", job.ID)
			}
			return nil
		}),
	}
}
