package server

import (
	"cmp"
	"context"
	"math"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/view"
)

const usualPage, largestPage = 50, 1000

var limitParameter = parameter{"limit", "at most this many, up to 1000; 50 by default"}

func (c *call) pageSize() (int, error) {
	limit, err := c.number("limit", 0, largestPage)
	return cmp.Or(int(limit), usualPage), err
}

func (s *Server) addViews(context.Context) error {
	s.views = view.New(s.store)
	s.hooks.forget = append(s.hooks.forget, func(_ context.Context, stackID string) error { s.views.Drop(stackID); return nil })
	s.hooks.pruned = append(s.hooks.pruned, func(_ context.Context, stackID string, _ int) error { s.views.Drop(stackID); return nil })

	read, inProject := onStack(api.Read), parameter{"project", "only this project"}
	handle(s, route{method: "GET", path: "/stacks", name: "stacks.list", summary: "List stacks with their status and drift.", needs: somewhere(api.Read), query: []parameter{inProject}}, s.viewStacks)
	handle(s, route{method: "GET", path: "/stacks/{stack}", name: "stack.show", summary: "Give a stack's status and drift.", needs: read}, s.viewStack)
	handle(s, route{method: "GET", path: "/stacks/{stack}/state", name: "stack.state", summary: "List a stack's resources, outputs and open operations.", needs: read},
		func(c *call, _ api.None) (api.State, error) { return s.views.State(c, c.stack) })
	handle(s, route{method: "GET", path: "/stacks/{stack}/resources/{key}", name: "resource.show", summary: "Give a resource's values, with secrets hidden.", needs: read},
		func(c *call, _ api.None) (api.ResourceDetail, error) {
			key, err := c.number("key", 0, math.MaxInt64)
			if err != nil {
				return api.ResourceDetail{}, err
			}
			return s.views.Resource(c, c.stack, uint64(key))
		})
	handle(s, route{
		method: "GET", path: "/stacks/{stack}/updates", name: "updates.list", summary: "List a stack's updates, newest first.", needs: read,
		query: []parameter{{"before", "only those with a lower number"}, limitParameter},
	}, s.viewUpdates)
	handle(s, route{method: "GET", path: "/stacks/{stack}/updates/{number}", name: "update.show", summary: "Give what an update changed.", needs: read}, s.viewUpdate)
	handle(s, route{
		method: "GET", path: "/search", name: "search", summary: "Find resources in every stack that the token may read.", needs: somewhere(api.Read),
		query: []parameter{{"q", "up to 20 words, each of which a resource's name, type or ID must have"}, limitParameter},
	}, s.search)
	return nil
}

func (s *Server) viewStacks(c *call, _ api.None) ([]api.Stack, error) {
	if err := c.narrowTo(api.Read); err != nil {
		return nil, err
	}
	stacks, err := s.readableStacks(c)
	if err != nil {
		return nil, err
	}
	described, err := s.views.Stacks(c, stacks)
	if err != nil {
		return nil, err
	}
	return described, s.runs.Complete(c, described)
}

func (s *Server) viewStack(c *call, _ api.None) (api.Stack, error) {
	described, err := s.views.Stack(c, c.stack)
	one := []api.Stack{described}
	if err == nil {
		err = s.runs.Complete(c, one)
	}
	return one[0], err
}

func (s *Server) viewUpdates(c *call, _ api.None) ([]api.Update, error) {
	before, beforeErr := c.number("before", 0, math.MaxInt32)
	limit, err := c.pageSize()
	if err := cmp.Or(beforeErr, err); err != nil {
		return nil, err
	}
	updates, err := s.views.Updates(c, c.stack, int(before), limit)
	if err != nil {
		return nil, err
	}
	each := make([]*api.Update, len(updates))
	for i := range updates {
		each[i] = &updates[i]
	}
	return updates, s.runs.Link(c, c.stack.ID, each...)
}

func (s *Server) viewUpdate(c *call, _ api.None) (d api.Difference, err error) {
	number, err := c.number("number", 0, math.MaxInt32)
	if err == nil {
		d, err = s.views.Difference(c, c.stack, int(number))
	}
	if err == nil {
		err = s.runs.Link(c, c.stack.ID, &d.Update)
	}
	return d, err
}

func (s *Server) search(c *call, _ api.None) (api.Found, error) {
	limit, err := c.pageSize()
	if err != nil {
		return api.Found{}, err
	}
	stacks, err := s.readableStacks(c)
	if err != nil {
		return api.Found{}, err
	}
	return s.views.Search(c, stacks, c.text("q"), limit)
}
