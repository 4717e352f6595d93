// Package transport makes an API's requests: with credentials, retries, paging, and waits for
// operations that run long. Credentials go to the configured origin only.
package transport

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/value"
)

// Options make a Client.
type Options struct {
	Service api.Service
	// Config has passed CheckConfig, and holds no unknowns.
	Config value.Value
	// Dir and Env are for a command that prints a token, and Env also names any proxy.
	Dir string
	Env []string
	// Log takes remarks, and with Verbose each request's method, path and status at diag.Debug.
	Log     func(diag.Diagnostic)
	Verbose bool
}

// Client is safe for concurrent use.
type Client struct {
	options  Options
	config   *config
	identity func() string
	// Each change gets a connection of its own. On a reused one net/http may send a request twice,
	// and a server that closes it just then would leave the change in doubt.
	pooled, fresh *http.Transport
	// tokens is nil unless a command or OAuth2 gives them.
	tokens  *tokenCache
	secrets secret.Set

	now   func() time.Time
	sleep func(context.Context, time.Duration) error
}

// New makes no request.
func New(options Options) (*Client, error) {
	config, problems := parseConfig(options.Service, options.Config)
	if err := problems.Err(); err != nil {
		return nil, err
	}
	c := &Client{options: options, config: config, identity: sync.OnceValue(config.identity), now: time.Now, sleep: sleep}
	c.pooled = &http.Transport{
		Proxy:               proc.Proxy(options.Env),
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		ForceAttemptHTTP2:   true,
		TLSHandshakeTimeout: 30 * time.Second,
		IdleConnTimeout:     30 * time.Second,
		MaxIdleConnsPerHost: 32,
	}
	c.fresh = c.pooled.Clone()
	c.fresh.DisableKeepAlives = true
	if config.tokenCommand != nil {
		c.tokens = newTokenCache(c.runTokenCommand)
	} else if config.tokenURL != nil {
		c.tokens = newTokenCache(c.requestToken)
	}
	c.hide(config.secrets()...)
	return c, nil
}

// Close ends its connections.
func (c *Client) Close() { c.pooled.CloseIdleConnections() }

// Identity is a digest of where the client goes and as whom. A token that a command or OAuth2
// renews does not change it.
func (c *Client) Identity() string { return c.identity() }

// Request is one call of an operation.
type Request struct {
	Operation *api.Operation
	// Params maps the names of parameters to their values, which Do escapes. Constants are added.
	Params map[string]value.Value
	Header http.Header
	// Body is in the API's own spelling, or null. Its secrets are sent like the rest.
	Body value.Value
}

// Response is a success.
type Response struct {
	Status int
	Header http.Header
	// Body is null if there is none.
	Body value.Value
	// URL is the one that answered.
	URL *url.URL
}

// Do makes a request. It waits out 429s, and repeats a GET whose failure is likely to pass. The
// error of any other method wraps providers.ErrUnknownOutcome unless it is sure that the server
// has changed nothing. A path value that is empty, "." or ".." is refused.
func (c *Client) Do(ctx context.Context, request Request) (*Response, error) {
	prepared, err := c.prepare(request)
	if err != nil {
		return nil, err
	}
	return c.send(ctx, prepared)
}

// Refusal is the error for a response whose status is a success, and whose body says otherwise.
func (c *Client) Refusal(request Request, response *Response) error {
	message := c.excerpt(cmp.Or(messageIn(response.Body), "it gives no reason"), longestMessage)
	return fmt.Errorf("%s: the status is %d, and the answer says that it failed: %s", c.describe(request.Operation.Method, response.URL), response.Status, message)
}

func (c *Client) logf(severity diag.Severity, format string, args ...any) {
	if c.options.Log != nil && (severity != diag.Debug || c.options.Verbose) {
		c.options.Log(diag.Diagnostic{Severity: severity, Message: c.secrets.Mask(fmt.Sprintf(format, args...))})
	}
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
