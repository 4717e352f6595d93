// Package remote is the store that Corbel's service keeps, reached over HTTP.
package remote

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/client"
	"github.com/corbel-iac/corbel/internal/store"
)

// longWork is how long the service may take over what costs the size of a stack, or of the store.
const longWork = 10 * time.Minute

// Store implements store.Store.
type Store struct{ Client *client.Client }

// Open prepares the store at a URL as client.New takes it. Nothing is sent yet.
func Open(_ context.Context, address string, env []string) (store.Store, error) {
	c, err := client.New(address, env)
	if err != nil {
		return nil, err
	}
	return &Store{c}, nil
}

func stackPath(id string) string { return "/store/stacks/" + url.PathEscape(id) }

func (s *Store) call(ctx context.Context, request client.Request, answer any) error {
	return translated(s.Client.Call(ctx, request, answer))
}

func (s *Store) get(ctx context.Context, path string, answer any) error {
	return s.call(ctx, client.Request{Method: http.MethodGet, Path: path}, answer)
}

// translated gives the errors that every store reports alike.
func translated(err error) error {
	refusal, ok := errors.AsType[*api.Error](err)
	if !ok {
		return err
	}
	if refusal.Code == api.Locked && refusal.Holder != nil {
		return &store.LockedError{Holder: *refusal.Holder}
	}
	if known := api.StoreErrors[refusal.Code]; known != nil {
		return known
	}
	return err
}

// Create implements store.Store.
func (s *Store) Create(ctx context.Context, stack store.Stack) error {
	var repeated bool
	err := s.call(ctx, client.Request{Method: http.MethodPost, Path: "/store/stacks", Body: stack, Repeatable: true, Repeated: &repeated}, nil)
	if repeated && errors.Is(err, store.ErrExists) {
		if found, err := s.Find(ctx, stack.Project, stack.Name); err == nil && found.ID == stack.ID && found.DataKey == stack.DataKey {
			return nil
		}
	}
	return err
}

// Find implements store.Store.
func (s *Store) Find(ctx context.Context, project, name string) (store.Stack, error) {
	var found []store.Stack
	if err := s.get(ctx, "/store/stacks?"+url.Values{"project": {project}, "name": {name}}.Encode(), &found); err != nil {
		return store.Stack{}, err
	}
	if len(found) != 1 || found[0].Project != project || found[0].Name != name {
		return store.Stack{}, store.ErrNotFound
	}
	return found[0], nil
}

// List implements store.Store. For all projects, it gives those that the token may read.
func (s *Store) List(ctx context.Context, project string) (found []store.Stack, err error) {
	err = s.get(ctx, "/store/stacks?project="+url.QueryEscape(project), &found)
	return append([]store.Stack(nil), found...), err
}

// Read implements store.Store.
func (s *Store) Read(ctx context.Context, id string, visit func(store.Seq, []byte, bool) error) error {
	return s.stream(ctx, stackPath(id)+"/journal", visit)
}

// Replay implements store.Store.
func (s *Store) Replay(ctx context.Context, id string, visit func(store.Seq, []byte, bool) error) error {
	return s.stream(ctx, stackPath(id)+"/history", visit)
}

func (s *Store) stream(ctx context.Context, path string, visit func(store.Seq, []byte, bool) error) error {
	return translated(s.Client.Stream(ctx, client.Request{Method: http.MethodGet, Path: path, Silence: longWork}, func(body io.Reader) error {
		err := api.ReadFrames(body, api.MaxFrame, func(frame api.Frame) error {
			return visit(store.Seq(frame.Number), frame.Data, frame.Kind == api.SnapshotFrame)
		})
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return errors.New("the service at " + s.Client.URL() + " broke off its answer")
		}
		return err
	}))
}

// Updates implements store.Store.
func (s *Store) Updates(ctx context.Context, id string, limit int) (descriptions [][]byte, err error) {
	err = s.get(ctx, stackPath(id)+"/updates?limit="+strconv.Itoa(limit), &descriptions)
	if errors.Is(err, store.ErrNotFound) { // the other stores have no updates for such a stack
		err = nil
	}
	return descriptions, err
}

// Holder implements store.Store.
func (s *Store) Holder(ctx context.Context, id string) (*store.Holder, error) {
	var held api.Held
	err := s.get(ctx, stackPath(id)+"/holder", &held)
	return held.Holder, err
}

// Cancel implements store.Store. It is not sent twice: by then another writer may have the lease.
func (s *Store) Cancel(ctx context.Context, id string, force bool) (*store.Holder, error) {
	var held api.Held
	err := s.call(ctx, client.Request{Method: http.MethodPost, Path: stackPath(id) + "/cancellation", Body: api.Cancellation{Force: force}}, &held)
	return held.Holder, err
}

// Post implements store.Store. A result that arrives twice adds nothing the second time.
func (s *Store) Post(ctx context.Context, id string, data []byte) error {
	return s.call(ctx, client.Request{Method: http.MethodPost, Path: stackPath(id) + "/inbox", Body: api.Letter{Data: data}, Repeatable: true}, nil)
}

// Inbox implements store.Store.
func (s *Store) Inbox(ctx context.Context, id string) (inbox []store.Letter, err error) {
	var letters []api.Letter
	if err = s.get(ctx, stackPath(id)+"/inbox", &letters); errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	for _, letter := range letters {
		inbox = append(inbox, store.Letter(letter))
	}
	return inbox, err
}

// Scrub implements store.Store.
func (s *Store) Scrub(ctx context.Context) error {
	return s.call(ctx, client.Request{Method: http.MethodPost, Path: "/store/scrub", Repeatable: true, Silence: longWork}, nil)
}

// Close implements store.Store.
func (s *Store) Close() error {
	s.Client.Close()
	return nil
}
