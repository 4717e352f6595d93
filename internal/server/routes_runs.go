package server

import (
	"context"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/runs"
)

func (s *Server) addRuns(ctx context.Context) (err error) {
	if s.runs, err = runs.Open(ctx, s.db); err != nil {
		return err
	}
	s.hooks.forget = append(s.hooks.forget, s.runs.Forget)
	s.hooks.pruned = append(s.hooks.pruned, s.runs.Pruned)
	s.every(time.Minute, nil, "deleting old runs", s.runs.Tidy)

	const run = "/stacks/{stack}/runs/{run}"
	read, reporting := onStack(api.Read), onStack(api.Write).byBearer()
	reporting.ofLease = true
	handle(s, route{method: "GET", path: "/stacks/{stack}/runs", name: "runs.list", summary: "List a stack's reported runs, newest first.", needs: read, query: []parameter{limitParameter}},
		func(c *call, _ api.None) ([]api.Run, error) {
			limit, err := c.pageSize()
			if err != nil {
				return nil, err
			}
			return s.runs.List(c, c.stack.ID, limit)
		})
	handle(s, route{
		method: "GET", path: run, name: "run.show", summary: "Give a run with some of its events. Ask for more while it is running, or says that there are.", needs: read,
		query: []parameter{{"first", "the number of the first event to give, from 0"}},
	}, func(c *call, _ api.None) (api.RunReport, error) {
		first, err := c.number("first", 0, api.MaxRunEvents)
		if err != nil {
			return api.RunReport{}, err
		}
		report, err := s.runs.Read(c, c.stack.ID, c.request.PathValue("run"), int(first))
		if err == nil {
			err = s.views.MaskRun(c, c.stack, &report)
		}
		return report, err
	})
	handle(s, route{
		method: "PUT", path: run, name: "run.report", summary: "Report a run's next events. Those that come again are stored once.", needs: reporting, maxBody: api.MaxReport,
	}, func(c *call, report api.RunReport) (none api.None, err error) {
		if id := c.request.PathValue("run"); report.Run.ID == "" {
			report.Run.ID = id
		} else if report.Run.ID != id {
			return none, api.Errorf(api.BadRequest, "the path and the body name different runs")
		}
		return none, s.runs.Record(c, c.stack, c.token, report)
	})
	return nil
}
