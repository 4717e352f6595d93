package main

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"regexp"

	"github.com/corbel-iac/corbel"
)

// validName fits a stack and, with its prefix, PostgreSQL's 63 bytes.
var validName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,39}$`)

// atOnce bounds the changes under way. They all draw on one provider's pool of connections.
const atOnce = 8

type service struct {
	workspace *corbel.Workspace
	token     string
	slots     chan struct{}
}

func (s service) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("PUT /tenants/{name}", s.handle(s.create))
	mux.Handle("DELETE /tenants/{name}", s.handle(s.remove))
	return mux
}

// create can be repeated: it finishes what a failure left undone, and gives the same credentials.
func (s service) create(ctx context.Context, name string) (*credentials, error) {
	stack, err := s.workspace.EnsureStack(ctx, name)
	if err != nil {
		return nil, err
	}
	summary, err := stack.Up(ctx, corbel.RunOptions{})
	if err != nil {
		return nil, err
	}
	return corbel.Decode[*credentials](summary.Outputs)
}

func (s service) remove(ctx context.Context, name string) (*credentials, error) {
	stack, err := s.workspace.Stack(ctx, name, corbel.StackOptions{})
	if err != nil {
		return nil, err
	}
	if _, err := stack.Destroy(ctx, corbel.RunOptions{}); err != nil {
		return nil, err
	}
	return nil, stack.Remove(ctx, corbel.RemoveOptions{})
}

func (s service) handle(act func(context.Context, string) (*credentials, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "the bearer token is missing or wrong", http.StatusUnauthorized)
			return
		}
		name := r.PathValue("name")
		if !validName.MatchString(name) {
			http.Error(w, "a name is up to 40 of a-z, 0-9 and _, and starts with a letter", http.StatusBadRequest)
			return
		}
		s.slots <- struct{}{}
		defer func() { <-s.slots }()
		result, err := act(r.Context(), name)
		_, locked := errors.AsType[*corbel.LockedError](err)
		switch {
		case errors.Is(err, corbel.ErrNoStack):
			http.Error(w, "there is no such tenant", http.StatusNotFound)
		case locked:
			http.Error(w, "the tenant is being changed; try again", http.StatusConflict)
		case err != nil:
			log.Printf("%s %s: %v", r.Method, name, err)
			http.Error(w, "the change failed; the service's log says why", http.StatusInternalServerError)
		case result == nil:
			w.WriteHeader(http.StatusNoContent)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(result) // a caller that has left can ask again
		}
	}
}
