package tfregistry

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

var widget = Address{Namespace: "acme", Type: "widget"}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func clientOf(t *testing.T, registry string, env ...string) *Client {
	client, err := NewClient(widget, append(env, OverrideVariable+"="+registry))
	if err != nil {
		t.Fatal(err)
	}
	client.backoff = 0
	t.Cleanup(client.Close)
	return client
}

func TestWhereAnAddressLeads(t *testing.T) {
	for _, test := range []struct{ host, override, want string }{
		{"", "", "https://registry.opentofu.org/"},
		{TerraformHost, "https://proxy.example", "https://registry.terraform.io/"},
		{"", "https://proxy.example/tf", "https://proxy.example/tf"},
		{"", "http://[::1]:81", "http://[::1]:81"},
		{"localhost:81", "http://localhost:81", "http://localhost:81"},
		{"", "http://proxy.example", ""},
		{"", "proxy.example", ""},
		{"", "https://me:hunter2@proxy.example", ""},
	} {
		origin, err := originOf(Address{Host: test.host}, test.override)
		if (err != nil) != (test.want == "") || err == nil && origin.String() != test.want || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%+v: got %v, %v", test, origin, err)
		}
	}
}

func TestPlainHTTPStaysOnLoopback(t *testing.T) {
	remote, local := &url.URL{Scheme: "http", Host: "registry.example"}, &url.URL{Scheme: "http", Host: "127.0.0.1:81"}
	if !mayFetch(local, local) || mayFetch(local, remote) || mayFetch(remote, local) || mayFetch(local, &url.URL{Scheme: "file", Host: "localhost"}) {
		t.Error("only a loopback registry may link to plain http, and only on loopback")
	}
}

func TestOnlyOpenTofuMayOmitKeys(t *testing.T) {
	for host, allowed := range map[string]bool{OpenTofuHost: true, TerraformHost: false, "registry.example": false} {
		client := &Client{address: widget, origin: &url.URL{Host: host}} // it has no means to send anything
		if caveat, err := client.authenticate(t.Context(), nil, downloadDocument{}, nil); (err == nil) != allowed || (caveat != "") != allowed {
			t.Errorf("%s: got %q, %v", host, caveat, err)
		}
	}
}

func TestTokenGoesToItsHostOnly(t *testing.T) {
	elsewhere := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "got:", r.Header.Get("Authorization")) })
	registry := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer sesame" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.Redirect(w, r, elsewhere, http.StatusFound)
	})
	client := clientOf(t, registry, "TF_TOKEN_127_0_0_1=sesame", "TF_TOKEN_example_com=other")
	if body, _, err := client.document(t.Context(), client.origin); err != nil || string(body) != "got:" {
		t.Errorf("got %q, %v", body, err)
	}
	client = clientOf(t, registry, "TF_TOKEN_example_com=sesame")
	if _, _, err := client.document(t.Context(), client.origin); err == nil || !strings.Contains(err.Error(), "set TF_TOKEN_127_0_0_1") {
		t.Errorf("got %v", err)
	}
	if got := tokenFor(&url.URL{Host: "my-tf.example"}, []string{"TF_TOKEN_MY__TF_EXAMPLE=x"}); got != "x" {
		t.Errorf("got %q for a host with a hyphen", got)
	}
}

func TestProxiesComeFromEnv(t *testing.T) {
	choose := newTransport(&url.URL{}, []string{"https_proxy=http://127.0.0.1:81", "NO_PROXY=direct.example"}).next.Proxy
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
	if body, _, err := client.document(t.Context(), client.origin); err != nil || string(body) != "whole" {
		t.Errorf("got %q, %v", body, err)
	}
}

func TestStalledServerIsGivenUp(t *testing.T) {
	client := clientOf(t, serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	client.patience = time.Millisecond
	target := *client.origin
	target.RawQuery = "signature=hunter2"
	if _, _, err := client.document(t.Context(), &target); !errors.Is(err, ErrUnreachable) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestEndlessResponseIsRefused(t *testing.T) {
	client := clientOf(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 4096))
		}
	}))
	_, err := client.get(t.Context(), client.origin, 1<<20, func() (io.Writer, error) { return io.Discard, nil })
	if err == nil || !strings.Contains(err.Error(), "limit of 1 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestOtherServersAreToldApart(t *testing.T) {
	for body, want := range map[string]string{"<html>": "does not answer as a provider registry", `{"modules.v1": "/m/"}`: "is not a provider registry"} {
		client := clientOf(t, serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }))
		if _, err := client.Newest(t.Context(), Constraint{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
