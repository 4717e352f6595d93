package server

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/jobs"
	"github.com/corbel-iac/corbel/internal/store"
)

// Queue is for a worker in the server's own process, which must end before Close.
func (s *Server) Queue() *jobs.Queue { return s.queue }

func (s *Server) addJobs(ctx context.Context) (err error) {
	if s.queue, err = jobs.Open(ctx, s.db); err != nil {
		return err
	}
	s.runs.NeededJobs = s.queue.Unsettled
	s.hooks.changed = append(s.hooks.changed, s.queue.Changed)
	s.hooks.forget = append(s.hooks.forget, s.queue.Forget)
	s.hooks.pruned = append(s.hooks.pruned, func(ctx context.Context, stackID string, _ int) error { return s.queue.Pruned(ctx, stackID) })
	s.every(5*time.Second, nil, "looking after the queue", s.queue.Maintain)
	s.every(5*time.Second, nil, "queueing drift checks", s.queue.Schedule)
	s.every(time.Second/2, nil, "following changed outputs", func(ctx context.Context) error { return s.queue.Follow(ctx, s.references) })
	s.every(time.Second/2, nil, "expiring the plans of changed stacks", func(ctx context.Context) error { return s.queue.ExpirePlans(ctx, false) })
	s.every(time.Minute, nil, "expiring plans", func(ctx context.Context) error { return s.queue.ExpirePlans(ctx, true) })
	s.metrics.gauges = append(s.metrics.gauges, gauge{name: "corbel_jobs", help: "Jobs that are kept, by status.", label: "status", read: s.queue.Counts})

	const source = "/stacks/{stack}/source"
	admin := onStack(api.Admin).andRun()
	handle(s, route{method: "GET", path: source, name: "source.show", summary: "Give the git source of a stack's jobs.", needs: onStack(api.Read)},
		func(c *call, _ api.None) (api.Source, error) { return s.queue.Source(c, c.stack) })
	handle(s, route{
		method: "PUT", path: source, name: "source.set", summary: "Set a stack's source. The caller must be able to read each project that it reads.", needs: admin, audited: true,
	}, s.setSource)
	handle(s, route{method: "DELETE", path: source, name: "source.remove", summary: "Remove a stack's source, and cancel its waiting jobs.", needs: admin, audited: true},
		func(c *call, none api.None) (api.None, error) { return none, s.queue.RemoveSource(c, c.stack.ID) })
	handle(s, route{
		method: "POST", path: "/stacks/{stack}/jobs", name: "job.queue", summary: "Queue a preview, a drift check or, with the role write, an update.",
		needs: onStack(api.Read).andRun(), audited: true,
	}, s.queueJob)
	handle(s, route{
		method: "GET", path: "/jobs", name: "jobs.list", summary: "List jobs, newest first.", needs: somewhere(api.Read),
		query: []parameter{
			{"project", "only this project"}, {"stack", "only the stack with this ID"}, {"status", "only those with this status"},
			{"before", "only those queued before the job with this ID"}, limitParameter,
		},
	}, s.listJobs)
	handle(s, route{method: "GET", path: "/jobs/{job}", name: "job.show", summary: "Give a job, with the IDs of its runs.", needs: onJob(api.Read)},
		func(c *call, _ api.None) (api.Job, error) { return s.queue.Job(c, c.request.PathValue("job")) })
	handle(s, route{
		method: "POST", path: "/jobs/{job}/approval", name: "job.approve", summary: "Approve a job's plan, once. The answer is the job that applies it.",
		needs: onJob(api.Write).andRun(), audited: true,
	}, s.approveJob)
	handle(s, route{
		method: "POST", path: "/jobs/{job}/cancellation", name: "job.cancel", needs: onJob(api.Read).andRun(), audited: true,
		summary: "Cancel a preview or a drift check. With the role write, cancel any job, or reject a plan.",
	}, s.cancelJob)
	return nil
}

// onJob needs a role in the project that the stack of the path's {job} is in now.
func onJob(role api.Role) need {
	return need{role: role, absent: jobs.ErrNoJob, about: func(s *Server, c *call) error {
		stackID, err := s.queue.StackOf(c, c.request.PathValue("job"))
		if err == nil {
			c.stack, err = s.store.ByID(c, stackID)
		}
		if c.project = c.stack.Project; errors.Is(err, store.ErrNotFound) {
			return jobs.ErrNoJob
		}
		return err
	}}
}

func (c *call) requireRun(role api.Role) error {
	return c.require(api.Grant{Project: c.project, Role: role, Run: true})
}

func (s *Server) references(ctx context.Context, stackID string) ([]string, error) {
	stack, err := s.store.ByID(ctx, stackID)
	if err != nil {
		return nil, err
	}
	state, err := s.views.State(ctx, stack)
	return state.References, err
}

func (s *Server) setSource(c *call, source api.Source) (api.Source, error) {
	err := jobs.CheckSource(source)
	for _, project := range source.Reads {
		if err == nil {
			err = c.require(api.Grant{Project: project, Role: api.Read})
		}
	}
	if err == nil {
		source, err = s.queue.SetSource(c, c.stack, source)
	}
	if err != nil {
		return source, err
	}
	detail, err := json.Marshal(source)
	c.detail = string(detail)
	return source, err
}

func (s *Server) queueJob(c *call, wanted api.NewJob) (api.Job, error) {
	if err := c.requireRun(jobs.RoleFor(wanted.Kind)); err != nil {
		return api.Job{}, err
	}
	job, err := s.queue.Add(c, c.stack, wanted, c.token.Name)
	c.detail = job.Kind + ", job " + job.ID
	return job, err
}

func (s *Server) listJobs(c *call, _ api.None) ([]api.Job, error) {
	limit, err := c.pageSize()
	if err == nil {
		err = c.narrowTo(api.Read)
	}
	if err != nil {
		return nil, err
	}
	stacks, err := s.readableStacks(c)
	if err != nil {
		return nil, err
	}
	filter, only := jobs.Filter{Status: c.text("status"), Before: c.text("before"), Limit: limit}, c.text("stack")
	for _, stack := range stacks {
		if only == "" || stack.ID == only {
			filter.Stacks = append(filter.Stacks, stack.ID)
		}
	}
	return s.queue.List(c, filter)
}

func (s *Server) approveJob(c *call, approval api.Approval) (api.Job, error) {
	c.audited = false // the queue records it with the approval itself
	return s.queue.Approve(c, c.stack.ID, c.request.PathValue("job"), approval, s.auditEntry(c))
}

func (s *Server) cancelJob(c *call, _ api.None) (api.Job, error) {
	job, err := s.queue.Cancel(c, c.stack.ID, c.request.PathValue("job"), c.token.Name, c.requireRun)
	c.detail = job.Kind + ", job " + job.ID
	return job, err
}
