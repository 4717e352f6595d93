package jobs_test

import (
	"fmt"
	"slices"
	"sync"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/jobs"
)

func driftIsScheduledOnce(s *scene) {
	id := s.project("shop", "", api.Source{DriftSeconds: 3600})
	s.do(s.add(id, api.JobUpdate), firstCommit, api.JobSucceeded)
	queuedAfterAll := func() []api.Job {
		var replicas sync.WaitGroup
		for i := range 4 {
			replicas.Go(func() {
				if err := s.queues[i%2].Schedule(s.Context()); err != nil {
					s.Error(err)
				}
			})
		}
		replicas.Wait()
		return s.list("status=queued")
	}
	s.equal("the checks before their time", len(queuedAfterAll()), 0)
	for range 2 { // the second falls due while the first still waits
		s.exec("UPDATE service.sources SET next_drift = 1")
		s.equal("the checks", len(queuedAfterAll()), 1)
	}
	check := s.claim(queuedAfterAll()[0], 0)
	s.equal("the check", []string{check.Job.Kind, check.Job.Trigger, check.Job.Commit}, []string{api.JobDrift, api.BySchedule, firstCommit})
	s.must(check.Finish(s.Context(), succeeded))
	s.equal("the checks after it", len(queuedAfterAll()), 0)
}

// echo passes on the output of another project's stack, a little longer.
func echo(project string) string {
	return fmt.Sprintf("resources: {up: {type: 'pulumi:pulumi:StackReference', properties: {name: organization/%s/dev}}}\noutputs: {out: '${up.outputs.out}+'}", project)
}

func (s *scene) follower(stackID string) api.Job {
	s.Helper()
	var queued []api.Job
	s.eventually("a job that follows an output", func() bool {
		queued = s.list("status=queued&stack=" + stackID)
		return len(queued) > 0
	})
	s.equal("the followers", []any{len(queued), queued[0].Trigger}, []any{1, api.ByUpstream})
	return queued[0]
}

// announced waits for the notice of a project's first outputs, which a source set later does not follow.
func (s *scene) announced(project string) {
	s.eventually("a notice of outputs", func() bool {
		var told api.Notices
		s.must(s.try("GET /notices?after=0&project="+project, nil, &told))
		return slices.ContainsFunc(told.Notices, func(notice api.Notice) bool { return notice.Type == api.OutputsChanged })
	})
}

func changedOutputsAreFollowed(s *scene) {
	s.waitsForTimers()
	follows := api.Source{Reads: []string{"net"}, OnUpstream: api.JobUpdate}
	s.upByHand("net", "outputs: {out: a}")
	s.announced("net")
	// Sources are followed in the order of their names, so shop's job comes after any of theirs.
	s.project("apart", "", follows)
	s.project("barred", "", api.Source{OnUpstream: api.JobUpdate})
	s.upByHand("barred", echo("net"))
	id := s.project("shop", echo("net"), follows)
	s.do(s.add(id, api.JobUpdate), firstCommit, api.JobSucceeded)

	s.upByHand("net", "outputs: {out: b}")
	job := s.do(s.follower(id), laterCommit, api.JobSucceeded)
	s.equal("the update", []string{job.Kind, job.Commit, job.Actor}, []string{api.JobUpdate, firstCommit, "net/dev"})

	s.upByHand("shop", echo("net")+"\ndescription: mended by hand")
	s.upByHand("net", "outputs: {out: c}")
	job = s.do(s.follower(id), laterCommit, api.JobAwaitsApproval)
	s.says(job.Problem, "a preview instead of an update", "has come since")
	s.equal("the jobs of the others", len(s.list("project=apart"))+len(s.list("project=barred")), 0)
}

func aCycleEnds(s *scene) {
	s.waitsForTimers()
	s.upByHand("ping", "outputs: {out: a}")
	pong := s.project("pong", echo("ping"), api.Source{Reads: []string{"ping"}})
	s.do(s.add(pong, api.JobUpdate), firstCommit, api.JobSucceeded)
	s.announced("ping")
	s.announced("pong")
	ping := s.project("ping", echo("pong"), api.Source{Reads: []string{"pong"}, OnUpstream: api.JobUpdate})
	s.setSource(pong, api.Source{Reads: []string{"ping"}, OnUpstream: api.JobUpdate})
	s.do(s.add(ping, api.JobUpdate), firstCommit, api.JobSucceeded)

	job := s.follower(pong)
	s.exec(`UPDATE service.jobs SET body = replace(body, '"depth":1', $1)`, fmt.Sprint(`"depth":`, jobs.MaxDepth)) // the rounds before the last
	s.do(job, firstCommit, api.JobSucceeded)
	s.says(s.do(s.follower(ping), firstCommit, api.JobAwaitsApproval).Problem, "in a cycle")
}
