package proc

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// Proxy is http.ProxyFromEnvironment for env, in place of the process's own environment.
func Proxy(env []string) func(*http.Request) (*url.URL, error) {
	either := func(name string) string {
		upper, _ := Getenv(env, name)
		lower, _ := Getenv(env, strings.ToLower(name))
		return cmp.Or(upper, lower)
	}
	proxy := (&httpproxy.Config{HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY")}).ProxyFunc()
	return func(request *http.Request) (*url.URL, error) { return proxy(request.URL) }
}
