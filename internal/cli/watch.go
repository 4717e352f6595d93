package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/render"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/watch"
)

// watcher is one `corbel stack watch`.
type watcher struct {
	*app
	follower  watch.Follower
	all, once bool
	// last is the ID of the latest notice that has been dealt with.
	last int64
	// command runs for each notice, and program is where its first word was found.
	command []string
	program string
}

func (a *app) stackWatchCommand() *cobra.Command {
	w := &watcher{app: a}
	cmd := dataCommand(&cobra.Command{
		Use: "watch [-- COMMAND [ARGUMENT...]]", Short: "Follow updates, failures, drift and changed outputs on the service",
		Long: `Follow updates, failures, drift and changed outputs on the service, with a line for each notice.
A command after -- runs for each, with the notice as JSON on its standard input.`,
		Example: `  corbel stack watch --all --type update.failed --type drift.found
  corbel stack watch --type update.succeeded -- ./health-check`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
				return usagef("`%s` takes no arguments but a command after --", cmd.CommandPath()).withHint("Name a stack with --stack.")
			}
			return nil
		},
		PreRunE: w.checkFlags, RunE: a.inWorkspace(w.run),
	})
	flags := cmd.Flags()
	flags.BoolVarP(&w.all, "all", "a", false, "watch every stack that the token may read")
	flags.StringVar(&w.follower.Project, "project", "", "watch every stack of the project with this `name`")
	noticeTypeFlag(cmd, &w.follower.Types)
	flags.Int64Var(&w.last, "after", 0, "begin after the notice with this `ID`, and not now; 0 gives all that are kept")
	flags.BoolVar(&w.once, "once", false, "stop after the first notice, and fail if the command does")
	a.jsonFlag(cmd)
	return cmd
}

func noticeTypeFlag(cmd *cobra.Command, types *[]string) {
	cmd.Flags().StringArrayVar(types, "type", nil, "only notices of this `type`: "+strings.Join(api.NoticeTypes, ", "))
	_ = cmd.RegisterFlagCompletionFunc("type", cobra.FixedCompletions(api.NoticeTypes, cobra.ShellCompDirectiveNoFileComp)) // the flag is there
}

func checkNoticeTypes(types []string) error {
	if err := api.CheckNoticeTypes(types); err != nil {
		return usagef("%v", err)
	}
	return nil
}

func (w *watcher) checkFlags(cmd *cobra.Command, args []string) (err error) {
	if w.last < 0 {
		return usagef("--after takes a notice's ID, or 0")
	} else if given(cmd, "after") {
		w.follower.After = new(w.last)
	}
	err = cmp.Or(excludes(cmd, "all", "project", "stack"), excludes(cmd, "project", "stack"), checkNoticeTypes(w.follower.Types))
	if w.command = args; err == nil && len(args) > 0 {
		w.program, err = proc.LookPath(w.env, w.path(""), args[0])
	}
	return err
}

func (w *watcher) run(ctx context.Context, workspace *corbel.Workspace, _ []string) error {
	what := "every stack that the token may read"
	if w.follower.Project != "" {
		what = "the stacks of " + w.follower.Project
	} else if !w.all {
		s, err := workspace.Stack(ctx, w.stackName, corbel.StackOptions{})
		if err != nil {
			return err
		}
		what, w.follower.StackID = s.Project()+"/"+s.Name(), s.ID()
	}
	began := false
	w.follower.Call, w.follower.Away = workspace.CallService, w.sayAway
	w.follower.Began = func(after int64) {
		began, w.last = true, after
		w.say("Watching %s, after notice %d.", what, after)
	}
	var failure error
	err := w.follower.Follow(ctx, func(notice api.Notice) (more bool) {
		more, failure = w.take(ctx, notice)
		return more
	})
	if began && (err != nil || ctx.Err() != nil) {
		w.say("To go on from here, use --after %d.", w.last)
	}
	if began && ctx.Err() != nil && !w.once { // that is how a watch ends
		return nil
	}
	return errors.Join(err, failure)
}

func (w *watcher) sayAway(cause error) {
	if cause == nil {
		w.say("The service is back.")
	} else {
		w.display.report(diag.Warningf(diag.Pos{}, "%v", cause).WithHint("The watch goes on where it was once the service is back."))
	}
}

// take shows a notice, and runs the command for it.
func (w *watcher) take(ctx context.Context, notice api.Notice) (more bool, err error) {
	encoded, err := json.Marshal(notice)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return false, err
	}
	line := string(encoded)
	if !w.json {
		line = noticeLine(notice)
	}
	if !w.json || w.outIsTerminal {
		line = render.Clean(line)
	}
	if _, lost := fmt.Fprintln(w.stdout, line); lost != nil {
		return false, nil //nolint:nilerr // finish reports it, unless the reader has had enough
	}
	if w.program != "" {
		err = w.runCommand(ctx, notice, encoded)
	}
	if err != nil && ctx.Err() != nil { // the notice has not been dealt with
		return false, ctx.Err()
	}
	if w.last = notice.ID; w.once {
		return false, err
	} else if err != nil {
		w.display.report(diag.Warningf(diag.Pos{}, "%v", err))
	}
	return true, nil
}

// runCommand keeps the standard output for the notices.
func (w *watcher) runCommand(ctx context.Context, notice api.Notice, encoded []byte) error {
	command := exec.CommandContext(ctx, w.program, w.command[1:]...)
	command.Dir, command.Env = w.path(""), append(slices.Clone(w.env), "PULUMI_PROJECT="+notice.Project, "PULUMI_STACK="+notice.Stack)
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(append(encoded, '\n')), w.stderr, w.stderr
	running, err := proc.Start(command)
	if err == nil {
		err = running.Wait()
	}
	if err != nil {
		return fmt.Errorf("%s failed for notice %d: %w", w.command[0], notice.ID, err)
	}
	return nil
}

func noticeLine(notice api.Notice) string {
	return strings.TrimSpace(fmt.Sprintf("%d  %s  %s/%s  %s  %s",
		notice.ID, notice.Time.Local().Format(time.DateTime), notice.Project, notice.Stack, notice.Type, noticeDetail(notice)))
}

func noticeDetail(notice api.Notice) string {
	switch update, drift, job := notice.Update, notice.Drift, notice.Job; {
	case len(notice.Changed) > 0:
		return strings.Join(notice.Changed, ", ")
	case drift != nil && drift.Drifted > 0:
		return withDetails(fmt.Sprint(drift.Drifted, " drifted"), drift.Names...)
	case job != nil && job.Problem != "":
		return withDetails(fmt.Sprintf("job %s (%s) %s", job.ID, job.Kind, job.Status), job.Problem)
	case job != nil:
		return withDetails(fmt.Sprintf("job %s (%s) %s", job.ID, job.Kind, job.Status), stepCounts(job.Changes)...)
	case update != nil && update.Result == api.OutcomeRunning:
		return fmt.Sprintf("update %d (%s) by %s", update.Number, update.Kind, cmp.Or(update.User, "someone"))
	case update != nil:
		return withDetails(fmt.Sprintf("update %d (%s) %s", update.Number, update.Kind, update.Result), stepCounts(update.Changes)...)
	}
	return ""
}

func withDetails(text string, details ...string) string {
	return strings.TrimSuffix(text+": "+strings.Join(details, ", "), ": ")
}

func stepCounts(changes map[string]int) (counts []string) {
	for _, op := range slices.Sorted(maps.Keys(changes)) {
		counts = append(counts, fmt.Sprint(changes[op], " ", op))
	}
	return counts
}
