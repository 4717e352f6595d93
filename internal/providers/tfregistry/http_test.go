package tfregistry

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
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
	if body, _, err := client.http.Document(t.Context(), client.origin); err != nil || string(body) != "got:" {
		t.Errorf("got %q, %v", body, err)
	}
	client = clientOf(t, registry, "TF_TOKEN_example_com=sesame")
	if _, _, err := client.http.Document(t.Context(), client.origin); err == nil || !strings.Contains(err.Error(), "set TF_TOKEN_127_0_0_1") {
		t.Errorf("got %v", err)
	}
	if got := tokenFor(&url.URL{Host: "my-tf.example"}, []string{"TF_TOKEN_MY__TF_EXAMPLE=x"}); got != "x" {
		t.Errorf("got %q for a host with a hyphen", got)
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
