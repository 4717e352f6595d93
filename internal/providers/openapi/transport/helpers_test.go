package transport

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/value"
)

// server plays replies in order, and then the last one again. A reply is "STATUS|Header: text|...|BODY",
// or "drop" to close the connection. SELF stands for the server's URL.
type server struct {
	*httptest.Server
	mu       sync.Mutex
	requests []*http.Request
	bodies   []string
}

func serve(t *testing.T, replies ...string) *server {
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		reply := replies[min(len(s.requests), len(replies)-1)]
		s.requests, s.bodies = append(s.requests, r), append(s.bodies, string(body))
		s.mu.Unlock()
		if reply == "drop" {
			panic(http.ErrAbortHandler)
		}
		parts, status := strings.Split(strings.ReplaceAll(reply, "SELF", "http://"+r.Host), "|"), 0
		_, _ = fmt.Sscan(parts[0], &status)
		for _, header := range parts[1 : len(parts)-1] {
			name, text, _ := strings.Cut(header, ": ")
			w.Header().Add(name, text)
		}
		w.WriteHeader(status)
		fmt.Fprint(w, parts[len(parts)-1])
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *server) seen() []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// asked lists the requests, as "GET /a?b, PUT /c".
func (s *server) asked() string {
	var lines []string
	for _, r := range s.seen() {
		lines = append(lines, r.Method+" "+r.RequestURI)
	}
	return strings.Join(lines, ", ")
}

// fixture is a client whose waits only move its clock.
type fixture struct {
	*Client
	mu     sync.Mutex
	clock  time.Time
	pauses []time.Duration
	log    string
}

func connect(t *testing.T, service api.Service, config string) *fixture {
	t.Helper()
	f := &fixture{clock: time.Unix(1_800_000_000, 0)}
	var err error
	f.Client, err = New(Options{Service: service, Config: parse(config), Dir: t.TempDir(), Env: []string{"PATH=/usr/bin:/bin", "WORD=from-env"}, Verbose: true, Log: func(d diag.Diagnostic) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.log += d.Message + "\n"
	}})
	if err != nil {
		t.Fatal(err)
	}
	f.now = func() time.Time { return f.clock }
	f.sleep = func(ctx context.Context, pause time.Duration) error {
		if f.clock, f.pauses = f.clock.Add(pause), append(f.pauses, pause); len(f.pauses) > 500 {
			t.Fatal("it waits for ever")
		}
		return ctx.Err()
	}
	t.Cleanup(f.Close)
	return f
}

func parse(text string) value.Value {
	v, err := value.ParseJSON([]byte(text))
	if err != nil {
		panic(err)
	}
	return v
}

func ask(method, path string) Request {
	request := Request{Operation: &api.Operation{Method: method, Path: path}}
	if method == "POST" || method == "PUT" {
		request.Body = parse(`{"name":"a","size":1}`)
	}
	return request
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("%q lacks %q", fmt.Sprint(got), want)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// onlyTo keeps a test on its own server, whatever the code under test dials.
func onlyTo(allowed string) func(context.Context, string, string) (net.Conn, error) {
	return func(_ context.Context, network, address string) (net.Conn, error) {
		if address != allowed {
			return nil, fmt.Errorf("dialled %s", address)
		}
		return net.Dial(network, address)
	}
}
