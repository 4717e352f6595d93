package jobs_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/assignment"
)

func box(label string) string {
	return "resources: {a: {type: 'box:Box', properties: {label: " + label + ", code: hush-hush}}}"
}

func (s *scene) approve(job api.Job) error {
	return s.try("POST /jobs/"+job.ID+"/approval", api.Approval{Plan: job.Plan, Commit: job.Commit}, nil)
}

func anApprovalBindsPlanAndCommit(s *scene) {
	id := s.project("shop", box("one"), api.Source{})
	preview := func() api.Job { return s.do(s.add(id, api.JobPreview), firstCommit, api.JobAwaitsApproval) }
	older, plan := preview(), preview()
	s.refused(s.approve(older), api.Conflict, "newer plan")
	kept := s.plans()
	s.equal("the kept plans", []any{len(kept), fmt.Sprintf("%x", sha256.Sum256(kept[0])), strings.Contains(string(kept[0]), "hush")}, []any{1, plan.Plan, false})
	const planKey = `"content"`
	s.says(string(kept[0]), planKey)
	for _, path := range []string{"/jobs", "/jobs/" + plan.ID, "/notices?after=0", "/stacks/" + id + "/runs/" + plan.Runs[0]} {
		var answer json.RawMessage
		s.must(s.try("GET "+path, nil, &answer))
		if text := string(answer); !strings.Contains(text, plan.ID) || strings.Contains(text, "hush") || strings.Contains(text, planKey) {
			s.Errorf("%s gives %s", path, text)
		}
	}

	s.refused(s.approve(api.Job{ID: plan.ID, Plan: older.Plan + "0", Commit: plan.Commit}), api.Conflict, "the job's plan is")
	s.refused(s.approve(api.Job{ID: plan.ID, Plan: plan.Plan, Commit: laterCommit}), api.Conflict, "the job's commit is")
	s.refused(s.approve(api.Job{ID: plan.ID, Plan: plan.Plan}), api.BadRequest, "names the plan and the commit")
	s.refused(s.service.Call(s.service.Token("shop=read+run"), "POST", "/jobs/"+plan.ID+"/cancellation", nil, nil), api.Forbidden, "shop=write+run")
	var racers sync.WaitGroup
	answers := make([]error, 4)
	for i := range answers {
		racers.Go(func() {
			answers[i] = s.replicas[i%len(s.replicas)].Call(s.service.Admin, "POST", "/jobs/"+plan.ID+"/approval", api.Approval{Plan: plan.Plan, Commit: plan.Commit}, nil)
		})
	}
	racers.Wait()
	s.equal("the refused of four approvals", len(slices.DeleteFunc(answers, func(err error) bool { return err == nil })), 3)
	s.refused(answers[0], api.Conflict, "approved already")
	apply := s.do(api.Job{ID: s.reaches(plan, api.JobApproved).AppliedBy}, laterCommit, api.JobSucceeded)
	s.equal("the apply", []any{apply.Applies, apply.Commit, apply.Plan, len(s.plans())}, []any{plan.ID, firstCommit, plan.Plan, 0})
	var audit []api.AuditEntry
	s.must(s.try("GET /audit", nil, &audit))
	audit = slices.DeleteFunc(audit, func(entry api.AuditEntry) bool { return entry.Action != "job.approve" })
	s.equal("the audited approvals", len(audit), 1)
	s.says(audit[0].Detail, plan.ID, plan.Plan, plan.Commit)

	plan = preview()
	s.upByHand("shop", box("two"))
	s.refused(s.approve(plan), api.Conflict, "has had update 2")
	plan = preview()
	s.setSource(id, api.Source{})
	s.reaches(plan, api.JobAwaitsApproval)
	s.setSource(id, api.Source{Ref: "other"})
	s.refused(s.approve(plan), api.Conflict, "source was changed")

	// An update that stops at its plan is reviewed like a preview, and only if its diff was reported.
	// What a dead worker reported does not stand in for that.
	dead := s.claim(s.add(id, api.JobUpdate), 0).Assignment
	dead.Job.Kind = api.JobPreview
	s.equal("the first attempt", s.run(s.Context(), dead, firstCommit).Status, api.JobAwaitsApproval)
	s.workersDie()
	unseen := s.claim(dead.Job, 0)
	s.must(unseen.Fetched(s.Context(), firstCommit))
	s.must(unseen.Finish(s.Context(), assignment.Result{Status: api.JobAwaitsApproval, Plan: []byte("plan")}))
	s.equal("its kind", s.now(unseen.Job).Kind, api.JobPreview)
	s.refused(s.approve(s.now(unseen.Job)), api.Conflict, "nobody can have reviewed it")
	s.must(s.queues[0].Pruned(s.Context(), id))
	s.equal("the plans after a prune", len(s.plans()), 0)
}

func aSourceDoesNotFollowARename(s *scene) {
	id := s.project("shop", box("one"), api.Source{DriftSeconds: 60})
	plan, waiting := s.do(s.add(id, api.JobPreview), firstCommit, api.JobAwaitsApproval), s.add(id, api.JobUpdate)
	s.must(s.onStack("shop", s.service.Admin, func(stack *corbel.Stack) error { return stack.Rename(s.Context(), "organization/bank/dev") }))
	s.equal("a claim", s.claim(waiting, 0) == nil, true)
	s.says(s.reaches(waiting, api.JobErrored).Problem, "renamed")
	s.refused(s.approve(plan), api.Conflict, "superseded")
	s.refused(s.try("POST /stacks/"+id+"/jobs", api.NewJob{Kind: api.JobDrift}, nil), api.Conflict, "renamed")
	s.exec("UPDATE service.sources SET next_drift = 1")
	s.must(s.queues[1].Schedule(s.Context()))
	s.equal("the jobs", len(s.list("")), 2)

	var seen []api.Job
	former := s.service.Token("shop=admin+run")
	s.must(s.service.Call(former, "GET", "/jobs?stack="+id, nil, &seen))
	s.equal("what the former project sees", len(seen), 0)
	for _, path := range []string{"/jobs/", "/jobs?before="} {
		s.equal("the answer about another's job", s.service.Call(former, "GET", path+plan.ID, nil, nil), s.service.Call(former, "GET", path+"none", nil, nil))
	}
	s.setSource(id, api.Source{DriftSeconds: 60})
	running := s.claim(s.add(id, api.JobDrift), 0)
	s.equal("the project", running.Job.Project, "bank")
	s.must(s.queues[0].Forget(s.Context(), id))
	s.refused(s.service.Call(running.Token, "GET", "/whoami", nil, nil), api.Unauthorized, "")
	s.refused(s.try("GET /stacks/"+id+"/source", nil, nil), api.NotFound, "no source")
}

func badSourcesAreRefused(s *scene) {
	id := s.project("shop", "", api.Source{})
	path := "/stacks/" + id + "/source"
	for part, source := range map[string]api.Source{
		"a repository is": {}, "password": {Repository: "https://ada:hush@git.example.com/a"}, "branch": {Repository: repository, Ref: "--all"},
		"folder": {Repository: repository, Dir: "../a"}, "pool": {Repository: repository, Pool: "A B"}, "minute": {Repository: repository, DriftSeconds: 1},
		"upstream": {Repository: repository, OnUpstream: api.JobDrift}, "name": {Repository: repository, Reads: []string{"*"}},
	} {
		s.refused(s.try("PUT "+path, source, nil), api.BadRequest, part)
	}
	wanted := api.Source{Repository: repository, Reads: []string{"net"}}
	s.refused(s.service.Call(s.service.Token("shop=admin+run"), "PUT", path, wanted, nil), api.Forbidden, "net=read")
	s.must(s.service.Call(s.service.Token("shop=admin+run", "net=read"), "PUT", path, wanted, nil))
	s.refused(s.try("POST /stacks/"+id+"/jobs", api.NewJob{Kind: api.JobApply}, nil), api.BadRequest, "approving")
	s.refused(s.service.Call(s.service.Token("shop=read+run"), "POST", "/stacks/"+id+"/jobs", api.NewJob{Kind: api.JobUpdate}, nil), api.Forbidden, "shop=write+run")
	waiting := s.add(id, api.JobDrift)
	s.must(s.try("DELETE "+path, nil, nil))
	s.reaches(waiting, api.JobCancelled)
	s.refused(s.try("POST /stacks/"+id+"/jobs", api.NewJob{Kind: api.JobDrift}, nil), api.Conflict, "no source")
}
