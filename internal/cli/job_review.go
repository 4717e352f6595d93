package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/render"
	"github.com/corbel-iac/corbel/internal/service/api"
)

func (a *app) jobShowCommand() *cobra.Command {
	var wait bool
	return a.jobFlags(&cobra.Command{
		Use: "show JOB", Short: "Show a job, with its plan or what it did", Args: jobArgument,
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, args []string) error {
			if wait {
				return a.awaitJob(ctx, w, args[0])
			}
			var job api.Job
			if err := w.CallService(ctx, http.MethodGet, jobPath(args[0]), nil, &job); err != nil {
				return err
			}
			return a.showJob(ctx, w, job)
		}),
	}, &wait)
}

func (a *app) showJob(ctx context.Context, w *corbel.Workspace, job api.Job) error {
	if a.json {
		return a.printJSON(job)
	}
	report, err := lastRun(ctx, w, job)
	printJob(a.stdout, job, report.Events)
	if job.Status == api.JobAwaitsApproval {
		a.say("`corbel job approve %s` applies this plan.", job.ID)
	}
	return err
}

func (a *app) jobApproveCommand() *cobra.Command {
	var wait bool
	cmd := &cobra.Command{
		Use: "approve JOB", Short: "Show a job's plan, and have a worker apply exactly that", Args: jobArgument,
		RunE: a.inWorkspace(func(ctx context.Context, w *corbel.Workspace, args []string) error {
			var job, apply api.Job
			err := w.CallService(ctx, http.MethodGet, jobPath(args[0]), nil, &job)
			if err == nil {
				err = a.review(ctx, w, job)
			}
			if err == nil {
				err = w.CallService(ctx, http.MethodPost, jobPath(job.ID)+"/approval", api.Approval{Plan: job.Plan, Commit: job.Commit}, &apply)
			}
			if err != nil {
				return err
			}
			return a.queued(ctx, w, apply, wait)
		}),
	}
	a.yesFlag(cmd)
	return a.jobFlags(cmd, &wait)
}

// review shows the whole of a plan, and asks. Standard output is kept for the job that applies it.
func (a *app) review(ctx context.Context, w *corbel.Workspace, job api.Job) error {
	if job.Status != api.JobAwaitsApproval {
		return diag.Errorf(diag.Pos{}, "the job does not await approval: its status is %s", job.Status).WithHint("`corbel job show %s` says more.", job.ID)
	}
	report, err := lastRun(ctx, w, job)
	if err != nil {
		return err
	} else if report.Run.Kind != api.RunPreview || report.Run.Outcome != api.OutcomeSucceeded {
		return diag.Errorf(diag.Pos{}, "the service lacks the whole of this plan's preview, so it cannot be reviewed").WithHint("Queue another with `corbel job preview`.")
	}
	out := a.stderr
	if a.interactive() { // beside the question, wherever errors go
		out = a.stdout
	}
	printJob(out, job, report.Events)
	return a.confirm(ctx, "Apply this plan to %s/%s?", job.Project, job.Stack)
}

// lastRun has all the events of a job's latest run, if the service has one.
func lastRun(ctx context.Context, w *corbel.Workspace, job api.Job) (whole api.RunReport, err error) {
	for more := len(job.Runs) > 0; more; {
		var page api.RunReport
		path := fmt.Sprintf("%s/runs/%s?first=%d", stackPath(job.StackID), url.PathEscape(job.Runs[len(job.Runs)-1]), len(whole.Events))
		if err := w.CallService(ctx, http.MethodGet, path, nil, &page); err != nil {
			return api.RunReport{}, errors.Join(errors.New("the job's run could not be read"), err)
		}
		whole.Run, whole.Events, more = page.Run, append(whole.Events, page.Events...), page.More && len(page.Events) > 0
	}
	return whole, nil
}

func printJob(out io.Writer, job api.Job, events []api.RunEvent) {
	var lines []string
	for _, happened := range events {
		lines = append(lines, eventLines(happened)...)
	}
	for _, line := range lines {
		fmt.Fprintln(out, render.Clean(line))
	}
	if len(lines) > 0 {
		fmt.Fprintln(out)
	}
	rows := [][]string{
		{"Job", job.ID}, {"Stack", job.Project + "/" + job.Stack}, {"Kind", job.Kind}, {"Status", job.Status},
		{"Queued", humanTime(job.Queued) + " by " + causeOf(job)}, {"Message", job.Message}, {"Worker", job.Worker},
		{"Commit", job.Commit}, {"Plan", job.Plan}, {"Applies", job.Applies}, {"Applied by", job.AppliedBy}, {"Changes", outcomeText(job)},
	}
	for _, doubt := range job.Doubts {
		rows = append(rows, []string{"In doubt", fmt.Sprintf("%s %s (%s)", doubt.Action, doubt.Name, doubt.Type)})
	}
	label := "Problem"
	for line := range strings.SplitSeq(job.Problem, "\n") {
		rows, label = append(rows, []string{label, line}), ""
	}
	render.Table(out, nil, filledRows(rows))
}

func eventLines(happened api.RunEvent) (lines []string) {
	switch step := happened.Step; {
	case step != nil && happened.Type != api.EventStarted:
		lines = []string{fmt.Sprintf("%s (%s): %s", step.Name, step.Type, step.Status)}
		for _, line := range step.Lines {
			lines = append(lines, "    "+line)
		}
	case happened.Type == api.EventOutputs:
		lines = strings.Split("Outputs:\n    "+strings.ReplaceAll(happened.Text, "\n", "\n    "), "\n")
	case happened.Type == api.EventMessage:
		lines = strings.Split(happened.Severity+": "+strings.ReplaceAll(happened.Text, "\n", "\n    "), "\n")
	}
	return lines
}

// filledRows drops the pairs of a label and a value that have no value.
func filledRows(rows [][]string) [][]string {
	return slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" })
}

func causeOf(job api.Job) string {
	if job.Trigger == api.BySchedule || job.Trigger == api.ByUpstream {
		return strings.TrimSpace(job.Trigger + " " + job.Actor)
	}
	return job.Actor
}

// outcomeText tells what a job changes or has found. A preview or a drift check also says so if that is nothing.
func outcomeText(job api.Job) string {
	text, succeeded := changesText(job.Changes), job.Status == api.JobSucceeded
	switch {
	case text != "" && job.Kind == api.JobDrift:
		drifted := 0
		for _, count := range job.Changes {
			drifted += count
		}
		return fmt.Sprintf("%d drifted", drifted)
	case text == "" && succeeded && job.Kind == api.JobDrift:
		return "no drift"
	case text == "" && succeeded && job.Kind == api.JobPreview:
		return "none"
	}
	return text
}

// changesText is empty if nothing changes.
func changesText(changes map[string]int) string {
	var parts []string
	for _, op := range slices.Sorted(maps.Keys(changes)) {
		if op != string(event.Same) && changes[op] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", changes[op], op))
		}
	}
	return strings.Join(parts, ", ")
}
