package transport

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
)

const (
	largestResponse = 64 << 20
	largestRefusal  = 1 << 20
	mostRedirects   = 10
	// readTimeout bounds a request that changes nothing. A change has its operation's timeout.
	readTimeout = 2 * time.Minute
)

var (
	errTooLarge = fmt.Errorf("it is over %d MiB", largestResponse>>20)
	errSilent   = fmt.Errorf("no answer in %s", readTimeout)
)

// answer is a response of any status.
type answer struct {
	status int
	header http.Header
	url    *url.URL
	body   []byte
	// cut says why the body is not whole.
	cut error
}

func (a *answer) isSuccess() bool { return a.status >= 200 && a.status < 300 }

// follow makes a request, and those that its redirects ask for. A redirect that is not safe to
// follow is the answer.
func (c *Client) follow(ctx context.Context, request call, token string) (*answer, error) {
	for hops := 0; ; hops++ {
		got, err := c.exchange(ctx, request, token)
		if err != nil || hops == mostRedirects || !request.follows(got.status) {
			return got, err
		}
		target, err := c.resolve(got.url, got.header.Get("Location"))
		if err != nil {
			return got, nil
		}
		if !sameOrigin(target, request.url) {
			if request.method != http.MethodGet {
				return got, nil
			}
			request.header = nil
		}
		request.url = target
	}
}

func (c call) follows(status int) bool {
	switch status {
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return true
	case http.StatusMovedPermanently, http.StatusFound:
		return c.method == http.MethodGet
	}
	return status == http.StatusSeeOther && c.method == http.MethodGet && !c.polling
}

// exchange is one request and its response.
func (c *Client) exchange(ctx context.Context, request call, token string) (*answer, error) {
	if ctx.Err() != nil {
		return nil, c.unanswered(ctx, request, ctx.Err(), false)
	}
	transport := c.fresh
	if !request.changes() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, readTimeout, errSilent)
		defer cancel()
		transport = c.pooled
	}
	var connected atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	outgoing, err := http.NewRequestWithContext(traced, request.method, request.url.String(), bytes.NewReader(request.body))
	if err != nil {
		return nil, fmt.Errorf("%s: the URL is not valid", c.describe(request.method, request.url))
	}
	if maps.Copy(outgoing.Header, request.header); c.isHome(request.url) && !request.forToken {
		c.authorize(outgoing, token)
	}
	outgoing.Header.Set("Accept", cmp.Or(outgoing.Header.Get("Accept"), "application/json, */*;q=0.1"))
	outgoing.Header.Set("User-Agent", cmp.Or(outgoing.Header.Get("User-Agent"), "corbel"))
	response, err := transport.RoundTrip(outgoing)
	if err != nil {
		c.logf(diag.Debug, "%s: no answer", c.describe(request.method, request.url))
		return nil, c.unanswered(ctx, request, err, connected.Load())
	}
	defer response.Body.Close()
	c.logf(diag.Debug, "%s: %d", c.describe(request.method, request.url), response.StatusCode)
	got, limit := &answer{status: response.StatusCode, header: response.Header, url: request.url}, int64(largestRefusal)
	if got.isSuccess() {
		limit = largestResponse
	}
	if response.ContentLength <= limit {
		got.body, got.cut = io.ReadAll(io.LimitReader(response.Body, limit+1))
	}
	if max(response.ContentLength, int64(len(got.body))) > limit {
		got.body, got.cut = nil, errTooLarge
	} else if got.cut != nil {
		got.cut = cmp.Or(context.Cause(ctx), got.cut)
	}
	return got, nil
}

// unanswered is the error for a request that got no response. Without a connection, none of it was sent.
func (c *Client) unanswered(ctx context.Context, request call, cause error, connected bool) error {
	name := c.describe(request.method, request.url)
	err := fmt.Errorf("%s: %w", name, cmp.Or(context.Cause(ctx), errors.New(c.excerpt(cause.Error(), longestMessage))))
	_, distrusted := errors.AsType[*tls.CertificateVerificationError](cause)
	lookup, _ := errors.AsType[*net.DNSError](cause)
	slow, _ := errors.AsType[net.Error](cause)
	switch {
	case connected && request.changes():
		return inDoubt(err)
	case errors.Is(err, errSilent) || (ctx.Err() == nil && slow != nil && slow.Timeout()):
		return mark(err, errPassing)
	case ctx.Err() != nil || distrusted || (lookup != nil && lookup.IsNotFound):
		return err
	case connected:
		return mark(err, errPassing, errRepeatable, providers.ErrTransient)
	}
	return mark(err, errPassing, errRepeatable)
}
