package jobs_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/assignment"
	"github.com/corbel-iac/corbel/internal/service/jobs"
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
	dies := func() {
		s.exec("UPDATE service.jobs SET deadline = 1")
		s.must(s.queues[1].Maintain(ctx))
	}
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
	dies()
	s.equal("a claim out of turn", s.claim(behind, 1) == nil, true)

	second := s.claim(job, 1)
	s.equal("the second attempt", []any{second.Job.Attempt, second.Job.Commit, works(first), works(second)}, []any{2, firstCommit, false, true})
	stop, err := first.Beat(ctx)
	s.equal("a stale heartbeat", []any{stop, err}, []any{true, nil})
	for _, err := range []error{first.Fetched(ctx, firstCommit), first.Planned(ctx, []byte("stale")), first.Finish(ctx, succeeded)} {
		s.refused(err, api.Conflict, "no longer has the job")
	}
	s.refused(second.Fetched(ctx, laterCommit), api.Conflict, "bound to the commit")
	s.must(second.Planned(ctx, []byte("plan")))
	dies()

	third := s.claim(job, 0)
	s.equal("the plan, and the token of one that may have calls to record", []any{string(third.Plan), works(second)}, []any{"plan", true})
	s.refused(third.Planned(ctx, []byte("another")), api.Conflict, "another plan")
	s.must(third.Finish(ctx, assignment.Result{Status: api.JobNeedsRecovery, Doubts: []api.Doubt{{Name: "db"}}}))
	s.equal("what is left", []any{s.reaches(job, api.JobNeedsRecovery).Doubts[0].Name, works(second), works(third), len(s.plans())}, []any{"db", false, false, 0})

	for range jobs.MaxDeaths {
		s.claim(behind, 0)
		dies()
	}
	s.says(s.reaches(behind, api.JobErrored).Problem, "given up")
	var told api.Notices
	s.must(s.try("GET /notices?after=0", nil, &told))
	s.equal("the notices of failure", len(slices.DeleteFunc(told.Notices, func(notice api.Notice) bool { return notice.Type != api.JobFailed })), 2)
}
