package jobs_test

import (
	"context"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/corbel-iac/corbel/internal/cli"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/assignment"
	"github.com/corbel-iac/corbel/internal/service/jobs"
)

func commandsQueueReviewAndWait(s *scene) {
	stackID := s.project("shop", box("one"), api.Source{})
	corbel := func(code int, line string) (stdout, stderr string) {
		s.Helper()
		var out, errs strings.Builder
		env := []string{"CORBEL_HOME=" + filepath.Join(s.dir, "home"), "CORBEL_BACKEND_URL=" + s.service.URL, "CORBEL_TOKEN=" + s.service.Admin}
		got := cli.Main(strings.Fields("corbel "+line), env, filepath.Join(s.dir, "shop"), strings.NewReader(""), &out, &errs)
		s.Logf("corbel %s\n%s%s", line, &errs, &out)
		s.equal("the exit code of "+line, got, code)
		return out.String(), errs.String()
	}
	s.startWorker(1, jobs.WorkOptions{Name: "one", Run: func(ctx context.Context, given assignment.Assignment) assignment.Result {
		switch given.Job.Kind {
		case api.JobDrift:
			return assignment.Result{Status: api.JobSucceeded, Changes: map[string]int{"update": 1}}
		case api.JobUpdate:
			return assignment.Result{Status: api.JobErrored, Problem: "red\x1b[31m\nalert"}
		}
		return s.run(ctx, given, firstCommit)
	}})

	corbel(0, "stack source set -s dev "+repository+" --ref main --dir shop --reads net --drift-every 1d --on-upstream preview")
	var source api.Source
	out, _ := corbel(0, "stack source show -s dev --json")
	s.must(json.Unmarshal([]byte(out), &source))
	s.equal("the source", source, api.Source{Repository: repository, Ref: "main", Dir: "shop", Reads: []string{"net"}, DriftSeconds: 86400, OnUpstream: api.JobPreview})

	out, _ = corbel(0, "job preview -s dev -m hello")
	id := strings.TrimSpace(out)
	out, _ = corbel(0, "job show --wait "+id)
	plan := s.now(api.Job{ID: id})
	s.says(out, "awaiting-approval", "hello", `label: "one"`, "[secret]", plan.Plan, firstCommit)
	_, shown := corbel(2, "job approve "+id)
	s.says(shown, `label: "one"`, plan.Plan, firstCommit, "--yes")
	s.reaches(plan, api.JobAwaitsApproval)
	var apply api.Job
	out, _ = corbel(0, "job approve --yes --wait --json "+id)
	s.must(json.Unmarshal([]byte(out), &apply))
	s.equal("the apply", []string{apply.Status, apply.Applies}, []string{api.JobSucceeded, id})
	corbel(1, "job approve --yes "+id)
	corbel(0, "job show "+apply.ID)

	corbel(7, "job drift -s dev --wait")
	corbel(2, "job up -s dev")
	s.must(s.beginsToCreate(stackID, "", "db").Close())
	out, _ = corbel(1, "job up -s dev --yes --wait")
	s.says(out, "creating db", "alert")
	s.equal("an escape code in the output", strings.Contains(out, "\x1b"), false)
	out, _ = corbel(0, "job ls --all")
	s.says(out, id, "needs-recovery", "shop/dev")
	corbel(1, "job cancel "+apply.ID)
	corbel(0, "stack source rm -s dev")
	corbel(1, "job preview -s dev")
}
