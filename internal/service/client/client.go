// Package client calls the service's routes.
package client

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/service/api"
)

// ErrNoToken says that nothing gives the service's token.
var ErrNoToken = errors.New("the service needs a token")

type noToken struct{ diag.Diagnostic }

func (n noToken) Unwrap() []error { return []error{n.Diagnostic, ErrNoToken} }

// Client is safe for concurrent use.
type Client struct {
	base, token string
	transport   *http.Transport
	// reached is set once the service has answered. Until then the URL is the likely cause of a failure.
	reached atomic.Bool
}

// New prepares a client of the service at an http:// or https:// URL that has the token as its user
// or password. Of env, a list of KEY=VALUE, it reads CORBEL_CA_FILE and the proxy variables.
func New(address string, env []string) (*Client, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" {
		return nil, errors.New("the service's URL is not of the form https://HOST[:PORT]")
	}
	password, _ := parsed.User.Password()
	c := &Client{base: parsed.Scheme + "://" + parsed.Host + strings.TrimSuffix(parsed.EscapedPath(), "/"), token: cmp.Or(password, parsed.User.Username())}
	switch {
	case parsed.RawQuery != "" && (parsed.RawQuery != "plaintext=true" || parsed.Scheme != "http"):
		return nil, fmt.Errorf("the URL of the service at %s has an option that it does not take: the only one is plaintext=true, with http://", c.base)
	case parsed.Scheme == "http" && parsed.RawQuery == "" && !IsLoopback(parsed.Hostname()):
		return nil, diag.Errorf(diag.Pos{}, "%s is on another machine, and http:// would send it the token unencrypted", c.base).
			WithHint("Use https://. On a network that you trust, add ?plaintext=true to the URL.")
	case c.token == "":
		return nil, noToken{diag.Errorf(diag.Pos{}, "the service at %s needs a token", c.base).
			WithHint("Set CORBEL_TOKEN, or run `corbel login %s` in a terminal. An admin makes one with `corbel token create`.", c.base)}
	case !strings.HasPrefix(c.token, api.TokenPrefix) || strings.ContainsFunc(c.token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, fmt.Errorf("the token for %s is not one of Corbel's, which are one word that starts with %s", c.base, api.TokenPrefix)
	}
	c.transport = &http.Transport{
		Proxy: proc.Proxy(env), DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		MaxIdleConnsPerHost: 512, IdleConnTimeout: 45 * time.Second, TLSHandshakeTimeout: 10 * time.Second, WriteBufferSize: 32 << 10,
	}
	if file, _ := proc.Getenv(env, "CORBEL_CA_FILE"); file != "" {
		roots := x509.NewCertPool()
		if certificates, err := os.ReadFile(file); err != nil {
			return nil, fmt.Errorf("reading CORBEL_CA_FILE: %w", err)
		} else if !roots.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("CORBEL_CA_FILE names %s, which holds no PEM certificate", file)
		}
		c.transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return c, nil
}

// IsLoopback reports whether a host's name or address can only mean this machine.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || (err == nil && address.IsLoopback())
}

// URL is the service's, without the token.
func (c *Client) URL() string { return c.base }

// Close drops the idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }
