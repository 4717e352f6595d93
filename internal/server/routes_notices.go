package server

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/notices"
	"github.com/corbel-iac/corbel/internal/service/watch"
)

// noticePace is how often a replica looks for what the others have appended.
const noticePace = 200 * time.Millisecond

func (s *Server) addNotices(ctx context.Context) error {
	announcer, err := watch.Open(ctx, s.db, s.notices, s.views.State)
	if err != nil {
		return err
	}
	s.hooks.leased = append(s.hooks.leased, announcer.Meet)
	s.hooks.changed = append(s.hooks.changed, announcer.Touch)
	s.hooks.erasing = append(s.hooks.erasing, announcer.Look)
	s.hooks.forget = append(s.hooks.forget, announcer.Forget)
	s.every(time.Minute, announcer.Woken(), "announcing updates", announcer.LookAtTouched)
	s.every(2*time.Second, nil, "looking for interrupted updates", announcer.LookAtRunning)
	s.every(time.Minute, nil, "looking for updates that were not announced", announcer.Sweep)
	s.every(noticePace, nil, "waking watchers", s.notices.Poll)

	handle(s, route{
		method: "GET", path: "/notices", name: "notices.list", summary: "Give the notices after an ID, oldest first, of the projects that the token may read.",
		needs: somewhere(api.Read), query: []parameter{
			{"after", "the `next` of an earlier answer, or 0 for all that are kept; without it, only what comes from now on"},
			{"wait", "if there are none yet, wait for one up to this many seconds, at most 30"},
			{"project", "only this project"}, {"stack", "only the stack with this ID"}, {"types", "only these types, with commas between them"},
		},
	}, s.listNotices)
	return nil
}

func (s *Server) listNotices(c *call, _ api.None) (found api.Notices, err error) {
	wait, waitErr := c.number("wait", 0, api.LongestWait)
	filter, err := s.noticeFilter(c)
	if err := cmp.Or(waitErr, err); err != nil {
		return found, err
	}
	waiting, cancel := context.WithTimeout(c, time.Duration(wait)*time.Second)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	for {
		if found, err = s.notices.Read(c, filter); err != nil || len(found.Notices) > 0 || waiting.Err() != nil {
			return found, err
		}
		filter.After = found.Next
		if s.notices.Await(waiting, filter.After); waiting.Err() != nil {
			return found, nil
		}
		if _, err := s.identify(c.request, c.route.needs); err != nil { // it may have been revoked meanwhile
			return found, err
		}
	}
}

func (s *Server) noticeFilter(c *call) (filter notices.Filter, err error) {
	if err := c.narrowTo(api.Read); err != nil {
		return filter, err
	}
	filter = notices.Filter{Grants: c.token.Grants, Project: c.project, StackID: c.text("stack")}
	if types := c.text("types"); types != "" {
		filter.Types = slices.Compact(slices.Sorted(strings.SplitSeq(types, ",")))
	}
	if filter.Project != "" {
		err = project.ValidName(filter.Project)
	}
	if err := cmp.Or(err, api.CheckNoticeTypes(filter.Types)); err != nil {
		return filter, api.Errorf(api.BadRequest, "%v", err)
	}
	latest, err := s.notices.Latest(c)
	if err != nil {
		return filter, err
	}
	if filter.After, err = c.number("after", latest, math.MaxInt64); filter.After > latest {
		return filter, api.Errorf(api.Conflict, "there has been no notice %d yet: that ID is another service's, or this one was restored from a backup", filter.After)
	}
	return filter, err
}
