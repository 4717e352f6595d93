package jobs_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/assignment"
	"github.com/corbel-iac/corbel/internal/service/jobs"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

var succeeded = assignment.Result{Status: api.JobSucceeded}

func workersShareJobsAndTakeTurnsOnAStack(s *scene) {
	const stacks, each = 4, 4
	var mu sync.Mutex
	var queued []api.Job
	running, want, got, allBusy := map[string]bool{}, map[string][]string{}, map[string][]string{}, make(chan struct{})
	release := sync.OnceFunc(func() { close(allBusy) })
	// No job ends until every slot has one, so none may be held by a job that waits for its stack, or by the other worker.
	run := func(_ context.Context, given assignment.Assignment) assignment.Result {
		job := given.Job
		mu.Lock()
		if running[job.StackID] {
			s.Errorf("two jobs run on %s", job.Project)
		}
		if running[job.StackID], got[job.StackID] = true, append(got[job.StackID], job.ID); len(running) == stacks {
			release()
		}
		mu.Unlock()
		select {
		case <-allBusy:
		case <-s.Context().Done():
		}
		mu.Lock()
		defer mu.Unlock()
		delete(running, job.StackID)
		return succeeded
	}
	elsewhere := s.add(s.project("other", "", api.Source{Pool: "gpu"}), api.JobDrift)
	for i := range stacks {
		id := s.project(fmt.Sprint("p", i), "", api.Source{})
		for range each {
			queued = append(queued, s.add(id, api.JobUpdate))
			want[id] = append(want[id], queued[len(queued)-1].ID)
		}
	}
	for i := range s.queues {
		s.startWorker(i, jobs.WorkOptions{Name: fmt.Sprint("worker", i), Slots: stacks / 2, Run: run})
	}
	for _, job := range queued {
		s.equal("the attempts", s.reaches(job, api.JobSucceeded).Attempt, 1)
	}
	mu.Lock()
	defer mu.Unlock()
	s.equal("the order on each stack", got, want)
	s.says(s.reaches(elsewhere, api.JobQueued).Problem, `no worker of the pool "gpu"`)

	page := s.list("project=p3&status=succeeded&limit=2&before=" + queued[len(queued)-1].ID)
	s.equal("a page", []string{page[0].ID, page[1].ID, fmt.Sprint(len(page))}, []string{queued[len(queued)-2].ID, queued[len(queued)-3].ID, "2"})
	counts, err := s.queues[0].Counts(s.Context())
	s.must(err)
	s.equal("the counts", []int{counts[api.JobSucceeded], counts[api.JobQueued]}, []int{stacks * each, 1})
	for range jobs.MaxQueued - 1 {
		s.add(elsewhere.StackID, api.JobDrift)
	}
	s.refused(s.try("POST /stacks/"+elsewhere.StackID+"/jobs", api.NewJob{Kind: api.JobDrift}, nil), api.Conflict, "the limit")
}

func jobsAreCancelledAndHandedBack(s *scene) {
	s.waitsForTimers()
	id, interrupt := s.project("shop", "", api.Source{}), make(chan struct{})
	run := func(ctx context.Context, given assignment.Assignment) assignment.Result {
		if given.Job.Kind == api.JobDrift {
			panic("a bug")
		} else if given.Job.Attempt > 1 {
			return succeeded
		}
		select {
		case <-ctx.Done():
		case <-s.Context().Done():
		}
		return assignment.Result{Status: api.JobCancelled}
	}
	stop := s.startWorker(0, jobs.WorkOptions{Name: "first", Run: run, Interrupt: interrupt, Term: 10 * time.Second})
	running, waiting, buggy, last := s.add(id, api.JobUpdate), s.add(id, api.JobPreview), s.add(id, api.JobDrift), s.add(id, api.JobUpdate)
	s.reaches(running, api.JobRunning)
	reader := s.service.Token("shop=read+run")
	s.refused(s.service.Call(reader, "POST", "/jobs/"+running.ID+"/cancellation", nil, nil), api.Forbidden, "shop=write+run")
	s.must(s.service.Call(reader, "POST", "/jobs/"+waiting.ID+"/cancellation", nil, nil))
	s.must(s.try("POST /jobs/"+running.ID+"/cancellation", nil, nil))
	s.says(s.reaches(running, api.JobCancelled).Problem, "cancelled by admin")
	s.refused(s.try("POST /jobs/"+running.ID+"/cancellation", nil, nil), api.Conflict, "has ended")
	s.says(s.reaches(buggy, api.JobErrored).Problem, "bug")
	s.equal("the attempts at a job that was cancelled in the queue", s.reaches(waiting, api.JobCancelled).Attempt, 0)

	s.reaches(last, api.JobRunning)
	close(interrupt)
	s.says(s.reaches(last, api.JobQueued).Problem, "the worker first was stopped")
	stop()
	s.exec("UPDATE service.jobs SET offered = 1") // as if the stopping worker had swallowed the offer long ago
	s.startWorker(1, jobs.WorkOptions{Name: "second", Run: run})
	s.equal("the worker", s.reaches(last, api.JobSucceeded).Worker, "second")
}

func aDeadWorkersJobIsTakenUp(s *scene) {
	ctx, id := s.Context(), s.project("shop", "", api.Source{Reads: []string{"net"}})
	job, behind := s.add(id, api.JobUpdate), s.add(id, api.JobPreview)
	works := func(attempt *jobs.Attempt) bool {
		return s.service.Call(attempt.Token, "GET", "/whoami", nil, nil) == nil
	}

	first := s.claim(job, 0)
	s.equal("other claims", []*jobs.Attempt{s.claim(job, 1), s.claim(behind, 1)}, []*jobs.Attempt{nil, nil})
	var token api.Token
	s.must(s.service.Call(first.Token, "GET", "/whoami", nil, &token))
	s.equal("a job's rights", fmt.Sprint(token.Grants, token.Stack == id), "[shop=write net=read] true")
	for path, body := range map[string]any{"/stacks/" + id + "/jobs": api.NewJob{Kind: api.JobDrift}, "/jobs/" + behind.ID + "/approval": api.Approval{}, "/jobs/" + behind.ID + "/cancellation": nil} {
		s.refused(s.service.Call(first.Token, "POST", path, body, nil), api.Forbidden, "+run")
	}
	s.must(first.Fetched(ctx, firstCommit))
	s.workersDie()
	s.equal("a claim out of turn", s.claim(behind, 1) == nil, true)

	second := s.claim(job, 1)
	s.equal("the second attempt", []any{second.Job.Attempt, second.Job.Commit, works(first), works(second)}, []any{2, firstCommit, false, true})
	stop, err := first.Beat(ctx)
	s.equal("a stale heartbeat", []any{stop, err}, []any{true, nil})
	for _, err := range []error{first.Fetched(ctx, firstCommit), first.Planned(ctx, []byte("stale")), first.Finish(ctx, assignment.Result{Status: api.JobErrored, Rescued: "a file"})} {
		s.refused(err, api.Conflict, "no longer has the job")
	}
	s.refused(second.Fetched(ctx, laterCommit), api.Conflict, "bound to the commit")
	s.must(second.Planned(ctx, []byte("plan")))
	s.workersDie()

	third := s.claim(job, 0)
	s.equal("the plan, and the token of one that may have calls to record", []any{string(third.Plan), works(second)}, []any{"plan", true})
	s.refused(third.Planned(ctx, []byte("another")), api.Conflict, "another plan")
	s.must(third.Finish(ctx, succeeded))
	s.equal("what a lost worker has rescued", s.now(job).Problem, "On worker0: a file")
	s.equal("what is left", []any{s.now(job).Status, works(second), works(third), len(s.plans())}, []any{api.JobSucceeded, false, false, 0})

	for range jobs.MaxDeaths {
		s.claim(behind, 0)
		s.workersDie()
	}
	s.says(s.reaches(behind, api.JobErrored).Problem, "given up")
	var told api.Notices
	s.must(s.try("GET /notices?after=0", nil, &told))
	s.equal("the notices of failure", len(slices.DeleteFunc(told.Notices, func(notice api.Notice) bool { return notice.Type != api.JobFailed })), 1)
}

func (s *scene) workersDie() {
	s.exec("UPDATE service.jobs SET deadline = 1")
	s.must(s.queues[1].Maintain(s.Context()))
}

// writeOnly lets a writer leave the stack's secrets as they are.
type writeOnly struct{ *secret.Key }

func (writeOnly) Open(text string) ([]byte, error) { return secret.Locked.Open(text) }

// beginsToCreate starts an update, of a job or by hand, that holds the stack until it is closed.
func (s *scene) beginsToCreate(stackID, jobID, name string) *journal.Writer {
	stack, err := s.db.Store.ByID(s.Context(), stackID)
	s.must(err)
	writer, current, err := journal.Open(s.Context(), journal.Options{Store: s.db.Store, Stack: stack, Cipher: writeOnly{secret.NewKey()}, Stop: func(error) {}})
	s.must(err)
	s.must(writer.Start(s.Context(), journal.Update{Kind: "update", Environment: map[string]string{"corbel.job": jobID}}, value.Null(), current))
	made := &state.Record{Key: current.NewKey(), URN: urn.URN("urn:pulumi:dev::shop::box:index:Box::" + name), Type: "box:index:Box"}
	s.must(writer.Append(state.Entry{Begin: []*state.Operation{{ID: name, Action: state.Creating, Since: time.Now(), Record: made}}})())
	return writer
}

func everyEndNamesTheCreatesInDoubt(s *scene) {
	ctx, id := s.Context(), s.project("shop", "", api.Source{})
	cancel := func(job api.Job) { s.must(s.try("POST /jobs/"+job.ID+"/cancellation", nil, nil)) }
	fails := func(attempt *jobs.Attempt, died bool) {
		s.must(attempt.Finish(ctx, assignment.Result{Status: api.JobErrored, Died: died}))
	}
	byHand, beside := s.beginsToCreate(id, "", "r0"), s.claim(s.add(id, api.JobUpdate), 0)
	fails(beside, false)
	s.equal("the doubts while another run makes its call", len(s.reaches(beside.Job, api.JobErrored).Doubts), 0)
	s.must(byHand.Close())

	names := []string{"r0"}
	for why, end := range map[string]func(*jobs.Attempt){
		"its process on the worker worker0 died during attempt 3": func(a *jobs.Attempt) {
			fails(a, true)
			fails(s.claim(a.Job, 0), true)
			fails(s.claim(a.Job, 0), true)
		},
		"given up": func(a *jobs.Attempt) {
			for range jobs.MaxDeaths {
				s.claim(a.Job, 0)
				s.workersDie()
			}
		},
		"in doubt":           func(a *jobs.Attempt) { s.workersDie(); fails(s.claim(a.Job, 0), false) },
		"cancelled by":       func(a *jobs.Attempt) { s.workersDie(); cancel(a.Job) },
		"admin; the worker":  func(a *jobs.Attempt) { cancel(a.Job); s.workersDie() },
		"source was changed": func(*jobs.Attempt) { s.workersDie(); s.setSource(id, api.Source{Ref: "other"}) },
	} {
		attempt, unstarted := s.claim(s.add(id, api.JobUpdate), 0), s.add(id, api.JobUpdate)
		names = append(names, fmt.Sprint("r", len(names)))
		dead := s.beginsToCreate(id, attempt.Job.ID, names[len(names)-1])
		cancel(unstarted)
		end(attempt)
		s.must(dead.Close())
		ended := s.reaches(attempt.Job, api.JobNeedsRecovery)
		s.says(ended.Problem, append(names, why, "corbel recover --stack dev")...)
		s.equal("the doubts, and a job that never ran", []any{len(ended.Doubts), s.now(unstarted).Status}, []any{len(names), api.JobCancelled})
	}
}

func aWorkerStopsWhatItCannotKeep(s *scene) {
	s.waitsForTimers()
	id, begun, stopped := s.project("shop", "", api.Source{}), make(chan struct{}, 2), make(chan struct{}, 2)
	ended := make(chan error, 1)
	go func() {
		ended <- s.queues[0].Work(s.Context(), jobs.WorkOptions{Term: time.Second, Run: func(ctx context.Context, _ assignment.Assignment) assignment.Result {
			begun <- struct{}{}
			select {
			case <-ctx.Done():
			case <-s.Context().Done():
			}
			stopped <- struct{}{}
			return assignment.Result{Status: api.JobCancelled}
		}})
	}()
	job := s.add(id, api.JobUpdate)
	<-begun
	s.exec("ALTER TABLE service.jobs RENAME COLUMN stopping TO away") // no heartbeat gets through
	s.eventually("a job to stop without its heartbeat", func() bool { return len(stopped) > 0 })
	s.exec("ALTER TABLE service.jobs RENAME COLUMN away TO stopping")
	s.eventually("another attempt", func() bool { return len(begun) > 0 })

	s.exec("UPDATE service.formats SET version = version + 1 WHERE part = 'jobs'")
	s.eventually("the worker to leave a newer queue", func() bool { return len(ended) > 0 })
	_, cancelErr := s.queues[1].Cancel(s.Context(), id, job.ID, "ada", func(api.Role) error { return nil })
	s.says(fmt.Sprint(<-ended), "upgrade Corbel")
	s.says(fmt.Sprint(cancelErr), "upgrade Corbel")
}
