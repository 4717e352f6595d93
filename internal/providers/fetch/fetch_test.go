package fetch

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func clientOf(t *testing.T, server string) *Client {
	origin, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	client := New(Options{Origin: origin})
	client.backoff = 0
	t.Cleanup(client.Close)
	return client
}

func TestPlainHTTPStaysOnLoopback(t *testing.T) {
	remote, local := &url.URL{Scheme: "http", Host: "registry.example"}, &url.URL{Scheme: "http", Host: "127.0.0.1:81"}
	if !Allowed(local, local) || Allowed(local, remote) || Allowed(remote, local) || Allowed(local, &url.URL{Scheme: "file", Host: "localhost"}) {
		t.Error("only a loopback registry may link to plain http, and only on loopback")
	}
}

func TestProxiesComeFromEnv(t *testing.T) {
	choose := newTransport(Options{Env: []string{"https_proxy=http://127.0.0.1:81", "NO_PROXY=direct.example"}}).next.Proxy
	for host, want := range map[string]string{"registry.example": "http://127.0.0.1:81", "direct.example": "<nil>"} {
		if got, err := choose(&http.Request{URL: &url.URL{Scheme: "https", Host: host}}); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, %v", host, got, err)
		}
	}
}

func TestTransientFailuresAreRetried(t *testing.T) {
	var calls atomic.Int32
	client := clientOf(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		switch calls.Add(1) {
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 2:
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "cut short")
		default:
			fmt.Fprint(w, "whole")
		}
	}))
	if body, _, err := client.Document(t.Context(), client.options.Origin); err != nil || string(body) != "whole" {
		t.Errorf("got %q, %v", body, err)
	}
}

func TestStalledServerIsGivenUp(t *testing.T) {
	client := clientOf(t, serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	client.patience = time.Millisecond
	target := *client.options.Origin
	target.RawQuery = "signature=hunter2"
	if _, _, err := client.Document(t.Context(), &target); !errors.Is(err, ErrUnreachable) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestEndlessResponseIsRefused(t *testing.T) {
	client := clientOf(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 4096))
		}
	}))
	_, err := client.get(t.Context(), client.options.Origin, "*/*", 1<<20, func() (io.Writer, error) { return io.Discard, nil })
	if err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}
