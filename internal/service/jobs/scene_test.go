package jobs_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/server"
	"github.com/corbel-iac/corbel/internal/server/servertest"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/assignment"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/service/jobs"
	"github.com/corbel-iac/corbel/internal/testenv"
	"github.com/corbel-iac/corbel/provider"
)

func TestJobs(t *testing.T) {
	t.Parallel()
	runAll := func(t *testing.T, replicas int, store func(t *testing.T, name string) string) {
		for name, scenario := range map[string]func(*scene){
			"turns": workersShareJobsAndTakeTurnsOnAStack, "stopping": jobsAreCancelledAndHandedBack, "death": aDeadWorkersJobIsTakenUp,
			"approval": anApprovalBindsPlanAndCommit, "rename": aSourceDoesNotFollowARename, "sources": badSourcesAreRefused,
			"schedule": driftIsScheduledOnce, "upstream": changedOutputsAreFollowed, "cycle": aCycleEnds, "commands": commandsQueueReviewAndWait,
			"doubts": everyEndNamesTheCreatesInDoubt, "silence": aWorkerStopsWhatItCannotKeep,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				s, address := &scene{T: t, dir: t.TempDir()}, store(t, name)
				for range replicas {
					s.replicas = append(s.replicas, servertest.Start(t, server.Options{Store: address, Rate: 10_000}))
				}
				db, err := database.Open(t.Context(), address, nil)
				s.must(err)
				t.Cleanup(func() { s.must(db.Close()) })
				s.db, s.service, s.queues = db, s.replicas[0], [2]*jobs.Queue{s.replicas[0].Queue(), s.replicas[replicas-1].Queue()}
				scenario(s)
			})
		}
	}
	t.Run("SQLite", func(t *testing.T) {
		t.Parallel()
		runAll(t, 1, func(t *testing.T, _ string) string { return "file://" + filepath.ToSlash(t.TempDir()) })
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		t.Parallel()
		shared := testenv.StartPostgres(t, "fsync=off", "max_connections=400")
		runAll(t, 2, func(_ *testing.T, name string) string { return shared.URL() + "&schema=" + name })
	})
}

// scene is a service whose projects are folders, each with the stack dev. On PostgreSQL its two queues are two replicas'.
type scene struct {
	*testing.T
	dir      string
	replicas []*servertest.Service
	service  *servertest.Service
	queues   [2]*jobs.Queue
	db       *database.DB
}

const repository = "https://git.example.com/infra.git"

var firstCommit, laterCommit = strings.Repeat("1", 40), strings.Repeat("2", 40)

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) equal(what string, got, want any) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func (s *scene) says(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

func (s *scene) refused(err error, code api.Code, part string) {
	s.Helper()
	if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Code != code || !strings.Contains(refusal.Message, part) {
		s.Fatalf("want %s with %q, got %v", code, part, err)
	}
}

func (s *scene) waitsForTimers() {
	if testing.Short() {
		s.Skip("it waits for heartbeats or for the service's chores")
	}
}

func (s *scene) eventually(what string, holds func() bool) {
	s.Helper()
	for end := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			s.Fatalf("still waiting for %s", what)
		}
	}
}

func (s *scene) try(line string, request, answer any) error {
	method, path, _ := strings.Cut(line, " ")
	return s.service.Call(s.service.Admin, method, path, request, answer)
}

func (s *scene) exec(statement string, args ...any) {
	s.Helper()
	_, err := s.db.Exec(s.Context(), statement, args...)
	s.must(err)
}

func (s *scene) plans() [][]byte {
	plans, err := database.All(s.Context(), s.db, database.Column[[]byte], "SELECT data FROM service.plans")
	s.must(err)
	return plans
}

type boxArgs struct {
	Label string `corbel:"label"`
	Code  string `corbel:"code,optional,secret"`
}

var boxes = provider.Package{Name: "box", Members: []provider.Member{provider.Resource[struct{}, boxArgs, struct{}]{
	Token:  "box:Box",
	Create: func(context.Context, *struct{}, boxArgs) (string, struct{}, error) { return "id", struct{}{}, nil },
	Update: func(context.Context, *struct{}, provider.Object[boxArgs, struct{}], boxArgs) (struct{}, error) {
		return struct{}{}, nil
	},
	Delete: func(context.Context, *struct{}, provider.Object[boxArgs, struct{}]) error { return nil },
}.Member()}}

func (s *scene) write(project, program string) {
	s.must(os.MkdirAll(filepath.Join(s.dir, project), 0o700))
	s.must(os.WriteFile(filepath.Join(s.dir, project, "Pulumi.yaml"), fmt.Appendf(nil, "name: %s\nruntime: yaml\n%s\n", project, program), 0o600))
}

func (s *scene) onStack(project, token string, work func(*corbel.Stack) error) error {
	w, err := corbel.Open(corbel.Options{
		Dir: filepath.Join(s.dir, project), Home: filepath.Join(s.dir, "home"), Backend: s.service.Backend(token), SecretsProvider: "keyfile", Providers: []provider.Package{boxes},
	})
	if err != nil {
		return err
	}
	stack, err := w.EnsureStack(s.Context(), "dev")
	if err == nil {
		err = work(stack)
	}
	return errors.Join(err, w.Close())
}

// project makes a stack with a source, and gives its ID.
func (s *scene) project(name, program string, source api.Source) (id string) {
	s.Helper()
	s.write(name, program)
	s.must(s.onStack(name, s.service.Admin, func(stack *corbel.Stack) error {
		id = stack.ID()
		return nil
	}))
	s.setSource(id, source)
	return id
}

func (s *scene) setSource(stackID string, source api.Source) {
	s.Helper()
	source.Repository = cmp.Or(source.Repository, repository)
	s.must(s.try("PUT /stacks/"+stackID+"/source", source, nil))
}

func (s *scene) upByHand(project, program string) {
	s.Helper()
	s.write(project, program)
	s.must(s.onStack(project, s.service.Admin, func(stack *corbel.Stack) error {
		_, err := stack.Up(s.Context(), corbel.RunOptions{})
		return err
	}))
}

func (s *scene) add(stackID, kind string) (job api.Job) {
	s.Helper()
	s.must(s.try("POST /stacks/"+stackID+"/jobs", api.NewJob{Kind: kind}, &job))
	return job
}

func (s *scene) now(job api.Job) (now api.Job) {
	s.Helper()
	s.must(s.try("GET /jobs/"+job.ID, nil, &now))
	return now
}

func (s *scene) reaches(job api.Job, status string) api.Job {
	s.Helper()
	s.eventually("a job to be "+status, func() bool {
		job = s.now(job)
		return job.Status == status || (!job.Ended.IsZero() && job.Status != api.JobAwaitsApproval)
	})
	s.equal("the status of a job whose problem is "+job.Problem, job.Status, status)
	return job
}

func (s *scene) list(query string) (found []api.Job) {
	s.Helper()
	s.must(s.try("GET /jobs?"+query, nil, &found))
	return found
}

func (s *scene) claim(job api.Job, worker int) *jobs.Attempt {
	s.Helper()
	attempt, err := s.queues[worker].Claim(s.Context(), job.ID, fmt.Sprint("worker", worker))
	s.must(err)
	return attempt
}

// run is a worker without git or a child: every commit is what the project's folder holds.
func (s *scene) run(ctx context.Context, given assignment.Assignment, head string) assignment.Result {
	result := assignment.Result{Status: api.JobSucceeded}
	err := cmp.Or(given.Fetched(ctx, cmp.Or(given.Job.Commit, head)), s.onStack(given.Job.Project, given.Token, func(stack *corbel.Stack) (err error) {
		options := corbel.RunOptions{Environment: map[string]string{"corbel.job": given.Job.ID}}
		if given.Job.Kind == api.JobPreview {
			options.SavePlan = func(plan *corbel.Plan) error {
				result.Status, result.Plan = api.JobAwaitsApproval, plan.Bytes()
				return nil
			}
			_, err = stack.Preview(ctx, options)
			return err
		}
		if given.Plan != nil {
			if options.Plan, err = corbel.ReadPlan("plan", bytes.NewReader(given.Plan)); err != nil {
				return err
			}
		}
		_, err = stack.Up(ctx, options)
		return err
	}))
	if err != nil {
		return assignment.Result{Status: api.JobErrored, Problem: err.Error()}
	}
	return result
}

// do runs a job at once, while the source's ref is at head.
func (s *scene) do(job api.Job, head, status string) api.Job {
	s.Helper()
	attempt := s.claim(job, 1)
	s.must(attempt.Finish(s.Context(), s.run(s.Context(), attempt.Assignment, head)))
	return s.reaches(job, status)
}

func (s *scene) startWorker(queue int, options jobs.WorkOptions) (stop func()) {
	ctx, cancel := context.WithCancel(s.Context())
	ended := make(chan error, 1)
	go func() { ended <- s.queues[queue].Work(ctx, options) }()
	stop = sync.OnceFunc(func() {
		cancel()
		s.must(<-ended)
	})
	s.Cleanup(stop)
	return stop
}
