package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/assignment"
)

// idlePause is the time between looks at a stack that another run is changing.
const idlePause = 500 * time.Millisecond

// job is one attempt, within the child process.
type job struct {
	api.Job
	// plan is the approved one, or the one that an earlier attempt kept.
	plan  []byte
	keep  func(plan []byte) error
	abort <-chan struct{}
	stack *corbel.Stack
}

func (j *job) run(ctx context.Context, dir string, env []string) assignment.Result {
	if err := j.checkProject(dir); err != nil {
		return failure(ctx, err)
	}
	var log installLog
	w, err := corbel.Open(corbel.Options{Dir: dir, Env: env, Events: log.handle, Wait: math.MaxInt64, NoSharing: true})
	if err != nil {
		return failure(ctx, err)
	}
	defer w.Close()
	if j.stack, err = w.Stack(ctx, j.Stack, corbel.StackOptions{}); err != nil {
		return failure(ctx, err)
	}
	var result assignment.Result
	if err = log.install(ctx, w); err == nil {
		result, err = j.work(ctx)
	}
	if err == nil {
		return result
	}
	result.Status, result.Problem = api.JobErrored, err.Error()
	// A run also counts as cancelled when it loses its store, which nobody asked for.
	if ctx.Err() != nil || errors.Is(err, journal.ErrCancelled) {
		result.Status = api.JobCancelled
	}
	return result
}

// checkProject keeps the search for a project file from leaving the checkout.
func (j *job) checkProject(dir string) error {
	found, err := project.Find(dir)
	switch {
	case errors.Is(err, project.ErrNotFound) || (err == nil && found.Dir != dir):
		return errors.New("the source's folder has no project file: name the project's own folder as the source's dir")
	case err == nil && found.Name != j.Project:
		return fmt.Errorf("the source holds the project %s, not %s", found.Name, j.Project)
	case err == nil && j.Kind != api.JobDrift:
		return j.checkConfigFile(found)
	}
	return err
}

// checkConfigFile refuses what a run by hand only warns of: nobody is there to stop an update that has none of the stack's config.
func (j *job) checkConfigFile(in *project.Project) error {
	path, err := in.StackFile(j.Stack)
	if err != nil {
		return err
	}
	if _, err = os.Stat(path); errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("this commit lacks the stack's config file %s, so nothing was run: commit and push it, and queue a new job", filepath.Base(path))
	}
	return err
}

func (j *job) work(ctx context.Context) (result assignment.Result, err error) {
	switch {
	case j.Kind == api.JobDrift:
		return j.checkDrift(ctx)
	case (j.Kind == api.JobApply || j.Kind == api.JobUpdate) && j.plan != nil:
		return j.apply(ctx, j.plan)
	case j.Kind != api.JobPreview && j.Kind != api.JobUpdate:
		return result, fmt.Errorf("this worker cannot run a job of the kind %q that has no plan", j.Kind)
	}
	plan, summary, err := j.preview(ctx)
	switch {
	case err != nil:
		return result, err
	case j.Kind == api.JobPreview && !summary.Writes:
		return assignment.Result{Status: api.JobSucceeded, Changes: changesOf(summary)}, nil
	case j.Kind == api.JobPreview:
		return assignment.Result{Status: api.JobAwaitsApproval, Plan: plan, Changes: changesOf(summary)}, nil
	case j.Trigger == api.ByUpstream && slices.ContainsFunc(summary.Steps, mayLose):
		return assignment.Result{
			Status: api.JobAwaitsApproval, Plan: plan, Changes: changesOf(summary),
			Problem: "this update follows another stack's, and may delete or replace something, so it waits for approval",
		}, nil
	}
	if err := j.keep(plan); err != nil {
		return result, err
	}
	return j.apply(ctx, plan)
}

func mayLose(step *corbel.Step) bool {
	return !step.Refresh && slices.Contains([]corbel.Op{corbel.OpDelete, corbel.OpReplace, corbel.OpDeleteReplaced, corbel.OpUndecided}, step.Op)
}

func (j *job) options() corbel.RunOptions {
	message := fmt.Sprintf("job %s, by %s", j.ID, j.Actor)
	if j.Actor == "" {
		message = "job " + j.ID
	}
	if j.Message != "" {
		message = fmt.Sprintf("%s (%s)", j.Message, message)
	}
	return corbel.RunOptions{Message: message, Refresh: j.Refresh, Environment: map[string]string{assignment.JobKey: j.ID, "corbel.actor": j.Actor}, Abort: j.abort}
}

func (j *job) preview(ctx context.Context) (plan []byte, summary *corbel.Summary, err error) {
	if err := j.awaitIdle(ctx); err != nil {
		return nil, nil, err
	}
	// A preview would only warn, and leave a plan that nobody can apply.
	if migrations, err := j.stack.Migrations(ctx); err != nil {
		return nil, nil, err
	} else if migrations.Blocked != nil {
		return nil, nil, migrations.Blocked
	}
	options := j.options()
	options.SavePlan = func(saved *corbel.Plan) error {
		plan = saved.Bytes()
		return nil
	}
	summary, err = j.stack.Preview(ctx, options)
	return plan, summary, err
}

func (j *job) apply(ctx context.Context, plan []byte) (result assignment.Result, err error) {
	options := j.options()
	if options.Plan, err = corbel.ReadPlan("the job's plan", bytes.NewReader(plan)); err != nil {
		return result, err
	}
	options.Resume = j.Attempt > 1
	summary, err := j.stack.Up(ctx, options)
	if summary != nil && !summary.Preview {
		result.Changes = changesOf(summary)
	}
	result.Status = api.JobSucceeded
	return result, err
}

func (j *job) checkDrift(ctx context.Context) (result assignment.Result, err error) {
	if err := j.awaitIdle(ctx); err != nil {
		return result, err
	}
	report, err := j.stack.Drift(ctx, corbel.DriftOptions{})
	if result.Status = api.JobSucceeded; report != nil {
		result.Changes = map[string]int{}
		for _, step := range report.Drifted {
			result.Changes[string(step.Op)]++
		}
	}
	return result, err
}

func changesOf(summary *corbel.Summary) map[string]int {
	changes := map[string]int{}
	for op, count := range summary.Changes {
		changes[string(op)] = count
	}
	return changes
}

// awaitIdle is for what takes no lease, and would take another run's calls for doubts.
func (j *job) awaitIdle(ctx context.Context) error {
	for {
		if latest, err := j.stack.History(ctx, 1, false); err != nil || len(latest) == 0 || latest[0].Result != journal.InProgress {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for another run on the stack: %w", ctx.Err())
		case <-time.After(idlePause):
		}
	}
}
