// Package worker runs jobs: each in a fresh checkout, and in a child process that has only the
// environment configured for its stack. docs/workers.md says whom it trusts.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/assignment"
	"github.com/corbel-iac/corbel/internal/service/jobs"
	"github.com/corbel-iac/corbel/internal/value"
)

// maxProblem bounds a result's Problem, in bytes.
const maxProblem = 16 << 10

var errTimeout = errors.New("the job has run out of time")

// Worker runs the jobs that it is given. It is safe for concurrent use.
type Worker struct {
	config *Config
	env    []string
	log    func(format string, args ...any)
	// term is how long the queue waits for a silent worker.
	term time.Duration
}

// New readies the work folder, and clears what killed workers left there. env is the worker's own environment.
func New(config *Config, env []string, log func(format string, args ...any)) (*Worker, error) {
	if config.Service == "" {
		return nil, diag.Errorf(diag.Pos{File: config.name}, "service must be the URL of the service")
	}
	text, _ := proc.Getenv(env, journal.TermVariable)
	term, err := journal.ParseTerm(text)
	if err != nil {
		return nil, err
	}
	// Other users may pass through it, to their own jobs' folders.
	err = os.MkdirAll(config.workDir, 0o711)
	if err == nil {
		err = checkOwnFolder(config.workDir)
	}
	if err == nil && slices.ContainsFunc(config.entries, func(e entry) bool { return e.account != nil }) {
		err = os.Chmod(config.workDir, 0o711)
	}
	if err != nil {
		return nil, diag.Errorf(diag.Pos{File: config.name}, "workDir: %v", err)
	}
	sweep(config.workDir, log)
	return &Worker{config, env, log, term}, nil
}

// Queue is jobs.Queue, or what has one.
type Queue interface {
	Work(context.Context, jobs.WorkOptions) error
}

// Work runs a queue's jobs, as jobs.Queue's Work describes.
func (w *Worker) Work(ctx context.Context, queue Queue, options jobs.WorkOptions) error {
	if options.Run, options.Term = w.Run, w.term; options.Name == "" {
		host, _ := os.Hostname() // only shown to people
		options.Name = fmt.Sprintf("%s:%d", host, os.Getpid())
	}
	w.log("The worker %s takes the jobs of the pool %s, %d at a time.", options.Name, options.Pool, options.Slots)
	return queue.Work(ctx, options)
}

// Run is an assignment.Runner.
func (w *Worker) Run(ctx context.Context, given assignment.Assignment) assignment.Result {
	job, hidden := given.Job, &secret.Set{}
	hidden.Add(value.String(given.Token).Secret())
	w.log("Job %s: %s of %s/%s, attempt %d.", job.ID, job.Kind, job.Project, job.Stack, job.Attempt)
	result := w.run(ctx, given, hidden)
	if result.Died { // if it is tried again, nothing else tells of this
		w.log("Job %s: %q.", job.ID, result.Problem)
	} else {
		w.log("Job %s: %s.", job.ID, result.Status)
	}
	return result
}

func (w *Worker) run(ctx context.Context, given assignment.Assignment, hidden *secret.Set) assignment.Result {
	settings, err := w.config.entryFor(given.Job.Project, given.Job.Stack)
	if err != nil {
		return failure(ctx, err)
	}
	if settings.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, settings.timeout, errTimeout)
		defer cancel()
	}
	place := folderOf(w.config.workDir, given.Job.StackID)
	if err := place.take(ctx); err != nil {
		return failure(ctx, err)
	}
	defer place.lock.Release()
	result, err := w.runIn(ctx, place, settings, given, hidden)
	if err != nil {
		result = failure(ctx, err)
	}
	if errors.Is(context.Cause(ctx), errTimeout) && !endedWell(result) {
		result.Problem = fmt.Sprintf("the job was stopped after the %s that this worker allows it\n%s", settings.timeout, result.Problem)
		result.Status, result.Died = api.JobErrored, false
	}
	moved, err := place.clear()
	for from, to := range moved {
		result.Problem = strings.ReplaceAll(result.Problem, from, to)
	}
	result.Problem = shortened(hidden.Mask(result.Problem))
	if err != nil {
		w.log("%v", err)
		result.Problem += "\n" + hidden.Mask(err.Error())
	}
	if result.Rescued = ""; len(moved) > 0 || !endedWell(result) {
		result.Rescued = shortened(place.rescued())
	}
	if result.Rescued != "" {
		w.log("%s", result.Rescued)
	}
	result.Problem = strings.TrimSpace(result.Problem)
	sweep(w.config.workDir, w.log)
	return result
}

func endedWell(result assignment.Result) bool {
	return result.Status == api.JobSucceeded || result.Status == api.JobAwaitsApproval
}

func failure(ctx context.Context, err error) assignment.Result {
	if ctx.Err() != nil {
		return assignment.Result{Status: api.JobCancelled, Problem: "the job was stopped"}
	}
	return assignment.Result{Status: api.JobErrored, Problem: err.Error()}
}

func shortened(problem string) string {
	if len(problem) <= maxProblem {
		return problem
	}
	// The advice comes last.
	return strings.ToValidUTF8(problem[:maxProblem/2]+"\n…\n"+problem[len(problem)-maxProblem/2:], "")
}

func (w *Worker) runIn(ctx context.Context, place *folder, settings entry, given assignment.Assignment, hidden *secret.Set) (none assignment.Result, err error) {
	transport, err := assignment.CheckSource(given.Source, given.Job.Commit)
	if err == nil {
		err = settings.allows(given.Source.Repository, transport == assignment.LocalTransport)
	}
	if err != nil {
		return none, err
	}
	gitEnv, gitErr := resolveAll(settings.gitEnv, w.env, hidden)
	configured, envErr := resolveAll(settings.env, w.env, hidden)
	if err := cmp.Or(gitErr, envErr); err != nil {
		return none, err
	}
	if err := place.renew(); err != nil {
		return none, err
	}
	job := given.Job
	if job.Commit, err = fetch(ctx, place, given.Source, job.Commit, transport, w.env, gitEnv); err != nil {
		return none, err
	}
	if err := given.Fetched(ctx, job.Commit); err != nil {
		return none, fmt.Errorf("binding the job to its commit: %w", err)
	}
	dir, err := projectDir(place.checkout(), given.Source.Dir)
	if err != nil {
		return none, err
	}
	base, err := w.jobEnv(place, settings.account, given.Token)
	if err == nil {
		err = settings.account.receive(place.dir)
	}
	if err != nil {
		return none, err
	}
	c := child{dir: dir, env: append(base, configured...), account: settings.account, planned: given.Planned}
	if deadline, limited := ctx.Deadline(); limited && settings.timeout > 0 {
		c.abandon = time.After(time.Until(deadline) + settings.timeout)
	}
	return c.run(ctx, order{Job: job, Plan: given.Plan})
}

// jobEnv is what every job gets, beside its stack's own variables.
func (w *Worker) jobEnv(place *folder, as *account, token string) ([]string, error) {
	user := "worker"
	if as != nil {
		user = as.name
	}
	env := append(baseEnv(w.env, place.home(), place.temp()),
		"USER="+user, "CORBEL_HOME="+filepath.Join(place.home(), ".corbel"), "CORBEL_BACKEND_URL="+w.config.Service, "CORBEL_TOKEN="+token)
	if w.config.caFile == "" {
		return env, nil
	}
	// A copy, since the job's user may be unable to read the worker's.
	copied := filepath.Join(place.dir, "ca.pem")
	certificates, err := os.ReadFile(w.config.caFile)
	if err == nil {
		err = os.WriteFile(copied, certificates, 0o600)
	}
	return append(env, "CORBEL_CA_FILE="+copied), err
}
