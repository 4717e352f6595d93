// Package servertest starts the real service in a test's process, on loopback.
package servertest

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/corbel-iac/corbel/internal/server"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/client"
)

// Service is a running server.
type Service struct {
	*server.Server
	// URL has no token. Admin is a token that may do everything, and Store is where the server keeps things.
	URL, Admin, Store string
	// Stop ends it before the test does.
	Stop func()
	t    testing.TB
}

// Start starts a server. With no Store in the options, it has a new one on SQLite.
func Start(t testing.TB, options server.Options) *Service {
	t.Helper()
	if options.Store == "" {
		options.Store = "file://" + filepath.ToSlash(t.TempDir())
	}
	options.Log = slog.New(slog.NewTextHandler(t.Output(), nil))
	opened, err := server.Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	listening := httptest.NewUnstartedServer(nil)
	s := &Service{Server: opened, URL: "http://" + listening.Listener.Addr().String(), Store: options.Store, t: t}
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- opened.Serve(ctx, listening.Listener) }()
	s.Stop = sync.OnceFunc(func() {
		stop()
		s.must(<-served)
		s.must(opened.Close())
	})
	t.Cleanup(s.Stop)
	s.must(opened.IssueAdmin(t.Context(), false, func(issued api.IssuedToken) error {
		s.Admin = issued.Secret
		return nil
	}))
	return s
}

func (s *Service) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Backend is the service's URL with a token in it.
func (s *Service) Backend(token string) string {
	return strings.Replace(s.URL, "://", "://"+token+"@", 1)
}

// Call calls a route, whose path follows api.Prefix. A refusal is an *api.Error.
func (s *Service) Call(token, method, path string, request, answer any) error {
	c, err := client.New(s.Backend(token), nil)
	if err != nil {
		return err
	}
	defer c.Close()
	return c.Call(s.t.Context(), client.Request{Method: method, Path: path, Body: request}, answer)
}

// Token makes a token with grants such as "shop=write+run".
func (s *Service) Token(grants ...string) string {
	s.t.Helper()
	wanted := api.NewToken{Name: strings.Join(grants, " ")}
	for _, text := range grants {
		grant, err := api.ParseGrant(text)
		s.must(err)
		wanted.Grants = append(wanted.Grants, grant)
	}
	var issued api.IssuedToken
	s.must(s.Call(s.Admin, http.MethodPost, "/tokens", wanted, &issued))
	return issued.Secret
}
