package server

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"slices"

	"github.com/corbel-iac/corbel/internal/project"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/store"
)

const storedStack = "/store/stacks/{stack}"

func (s *Server) addStore(context.Context) error {
	read, write := onStack(api.Read).byBearer(), onStack(api.Write).byBearer()
	handle(s, route{
		method: "GET", path: "/store/stacks", name: "store.list", summary: "List the descriptions of stacks.", needs: somewhere(api.Read).byBearer(),
		query: []parameter{{"project", "only this project"}, {"name", "only this stack of the project"}},
	}, s.listStored)
	handle(s, route{method: "POST", path: "/store/stacks", name: "stack.create", summary: "Add a stack.", needs: somewhere(api.Write).byBearer(), audited: true}, s.createStack)
	handle(s, route{method: "GET", path: storedStack + "/journal", name: "store.read", summary: "Read the checkpoint and each later entry.", needs: read},
		func(c *call, _ api.None) (frames, error) { return frames{}, s.stream(c, s.store.Read) })
	handle(s, route{method: "GET", path: storedStack + "/history", name: "store.replay", summary: "Read the base and each later entry.", needs: read},
		func(c *call, _ api.None) (frames, error) { return frames{}, s.stream(c, s.store.Replay) })
	handle(s, route{
		method: "GET", path: storedStack + "/updates", name: "store.updates", summary: "Read the descriptions of updates, newest first.", needs: read,
		query: []parameter{{"limit", "at most this many; 0 is no limit"}},
	}, s.storedUpdates)
	handle(s, route{method: "GET", path: storedStack + "/holder", name: "store.holder", summary: "Name the live writer.", needs: read},
		func(c *call, _ api.None) (held api.Held, err error) {
			held.Holder, err = s.store.Holder(c, c.stack.ID)
			return held, err
		})
	handle(s, route{
		method: "POST", path: storedStack + "/cancellation", name: "stack.cancel", summary: "Ask the live writer to stop, or end its lease.", needs: write, audited: true,
	}, s.cancelWriter)
	handle(s, route{method: "GET", path: storedStack + "/inbox", name: "store.inbox", summary: "Read the results that writers have left.", needs: read}, s.inbox)
	handle(s, route{
		method: "POST", path: storedStack + "/inbox", name: "stack.post", summary: "Leave results after losing the lease.", needs: write, audited: true, maxBody: api.MaxCommit,
	}, func(c *call, letter api.Letter) (none api.None, err error) {
		if len(letter.Data) == 0 {
			return none, api.Errorf(api.BadRequest, "the letter is empty")
		}
		return none, s.store.Post(c, c.stack.ID, letter.Data)
	})
	scrubbing := make(chan struct{}, 1)
	handle(s, route{
		method: "POST", path: "/store/scrub", name: "store.scrub", summary: "Free the room of what has been pruned or removed.", needs: somewhere(api.Write).byBearer(), audited: true,
	}, func(c *call, none api.None) (api.None, error) {
		select {
		case scrubbing <- struct{}{}:
			defer func() { <-scrubbing }()
			return none, errors.Join(s.store.Scrub(c), s.db.Scrub(c))
		case <-c.Done():
			return none, c.Err()
		}
	})
	s.addLeases()
	return nil
}

func (s *Server) listStored(c *call, _ api.None) ([]store.Stack, error) {
	if err := c.narrowTo(api.Read); err != nil {
		return nil, err
	}
	if name := c.text("name"); name != "" && c.project == "" {
		return nil, api.Errorf(api.BadRequest, "a stack's name needs its project")
	} else if name != "" {
		found, err := s.store.Find(c, c.project, name)
		return []store.Stack{found}, err
	}
	return s.readableStacks(c)
}

// readableStacks lists those of the call's project, or of every project that its token may read.
func (s *Server) readableStacks(c *call) ([]store.Stack, error) {
	stacks, err := s.store.List(c, c.project)
	return slices.DeleteFunc(append([]store.Stack{}, stacks...), func(stack store.Stack) bool {
		return !c.may(api.Grant{Project: stack.Project, Role: api.Read})
	}), err
}

var stackID = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

// checkDescription requires the right to have a stack under a name.
func (c *call) checkDescription(stack store.Stack) error {
	if err := cmp.Or(project.ValidName(stack.Project), project.ValidStackName(stack.Name)); err != nil {
		return api.Errorf(api.BadRequest, "%v", err)
	}
	return c.require(api.Grant{Project: stack.Project, Role: api.Write})
}

func (s *Server) createStack(c *call, stack store.Stack) (none api.None, err error) {
	if !stackID.MatchString(stack.ID) {
		return none, api.Errorf(api.BadRequest, "a stack's ID has up to 100 letters, digits, periods, hyphens and underscores")
	}
	c.project, c.stack.Name, c.detail = stack.Project, stack.Name, "id "+stack.ID
	if err := c.checkDescription(stack); err != nil {
		return none, err
	}
	if _, err = s.store.ByID(c, stack.ID); !errors.Is(err, store.ErrNotFound) {
		return none, cmp.Or(err, store.ErrExists)
	}
	if err := s.forget(c, stack.ID); err != nil {
		return none, err
	}
	return none, s.store.Create(c, stack)
}

// stream sends a journal as it is read. A failure after the first bytes becomes its last frame.
func (s *Server) stream(c *call, read func(context.Context, string, func(store.Seq, []byte, bool) error) error) error {
	c.writer.Header().Set("Content-Type", api.FramesType)
	out, last := bufio.NewWriterSize(c.writer, 64<<10), api.Frame{Kind: api.EndFrame}
	err := read(c, c.stack.ID, func(seq store.Seq, data []byte, snapshot bool) error {
		if snapshot {
			return api.Frame{Kind: api.SnapshotFrame, Number: uint64(seq), Data: data}.Write(out)
		}
		return api.Frame{Kind: api.EntryFrame, Number: uint64(seq), Data: data}.Write(out)
	})
	if err != nil && c.writer.status == 0 {
		return err
	} else if err != nil {
		last.Kind = api.ErrorFrame
		last.Data, _ = json.Marshal(s.refusal(c, err)) // it holds only text
	}
	return errors.Join(last.Write(out), out.Flush())
}

func (s *Server) storedUpdates(c *call, _ api.None) ([][]byte, error) {
	limit, err := c.number("limit", 0, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	descriptions, err := s.store.Updates(c, c.stack.ID, int(limit))
	return append([][]byte{}, descriptions...), err
}

func (s *Server) cancelWriter(c *call, asked api.Cancellation) (held api.Held, err error) {
	if asked.Force {
		c.detail = "by force"
	}
	defer s.changed(c.stack.ID)
	held.Holder, err = s.store.Cancel(c, c.stack.ID, asked.Force)
	return held, err
}

func (s *Server) inbox(c *call, _ api.None) ([]api.Letter, error) {
	stored, err := s.store.Inbox(c, c.stack.ID)
	letters := make([]api.Letter, len(stored))
	for i, letter := range stored {
		letters[i] = api.Letter(letter)
	}
	return letters, err
}
