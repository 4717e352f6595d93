package tfregistry

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/corbel-iac/corbel/internal/proc"
)

const (
	attempts        = 3
	maxDocumentSize = 16 << 20
	maxArchiveSize  = 2 << 30
)

// ErrUnreachable is wrapped by errors that say nothing about the provider: the network or
// the server failed.
var ErrUnreachable = errors.New("cannot reach the registry")

var errNotFound = errors.New("not found")

// refusal is an error that another attempt would not cure.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// guardedTransport sees every request, redirects included, so that none of them leaves in
// clear or takes the token elsewhere.
type guardedTransport struct {
	origin *url.URL
	token  string
	next   *http.Transport
}

func newTransport(origin *url.URL, env []string) *guardedTransport {
	either := func(name string) string {
		upper, _ := proc.Getenv(env, name)
		lower, _ := proc.Getenv(env, strings.ToLower(name))
		return cmp.Or(upper, lower)
	}
	proxy := (&httpproxy.Config{HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY")}).ProxyFunc()
	return &guardedTransport{origin: origin, token: tokenFor(origin, env), next: &http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return proxy(r.URL) },
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
	}}
}

func (t *guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if !mayFetch(t.origin, request.URL) {
		return nil, refusal{fmt.Errorf("refusing to fetch %s: only a registry on loopback may do without https", shown(request.URL))}
	}
	if t.token != "" && request.URL.Scheme == t.origin.Scheme && strings.EqualFold(request.URL.Host, t.origin.Host) {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+t.token)
	}
	return t.next.RoundTrip(request)
}

func mayFetch(origin, target *url.URL) bool {
	return target.Scheme == "https" || target.Scheme == "http" && isLoopback(origin) && isLoopback(target)
}

func isLoopback(u *url.URL) bool {
	return u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}

// tokenVariable spells a host as Terraform does: "_" for a dot and "__" for a hyphen.
func tokenVariable(host string) string {
	return "TF_TOKEN_" + strings.NewReplacer(".", "_", "-", "__").Replace(host)
}

func tokenFor(origin *url.URL, env []string) string {
	token := ""
	for _, entry := range env {
		name, text, _ := strings.Cut(entry, "=")
		host, ok := strings.CutPrefix(name, "TF_TOKEN_")
		if ok && strings.EqualFold(tokenVariable(host), tokenVariable(origin.Hostname())) {
			token = strings.TrimSpace(text)
		}
	}
	return token
}

// shown leaves out the parts of a URL that can hold credentials.
func shown(u *url.URL) string { return u.Scheme + "://" + u.Host + u.EscapedPath() }

// document fetches a small file, and also returns where redirects led.
func (c *Client) document(ctx context.Context, target *url.URL) ([]byte, *url.URL, error) {
	var body bytes.Buffer
	final, err := c.get(ctx, target, maxDocumentSize, func() (io.Writer, error) {
		body.Reset()
		return &body, nil
	})
	return body.Bytes(), final, err
}

// get copies a response to the writer that restart returns, emptied, for each attempt.
func (c *Client) get(ctx context.Context, target *url.URL, limit int64, restart func() (io.Writer, error)) (*url.URL, error) {
	for attempt := 1; ; attempt++ {
		into, err := restart()
		if err != nil {
			return nil, err
		}
		final, err := c.getOnce(ctx, target, limit, into)
		if err == nil {
			return final, nil
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if refused, ok := errors.AsType[refusal](err); ok {
			return nil, refused.error
		}
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err // its own text has the whole URL
		}
		if attempt == attempts {
			return nil, fmt.Errorf("%w: %s: %w", ErrUnreachable, shown(target), err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(c.backoff * time.Duration(attempt*attempt)):
		}
	}
}

func (c *Client) getOnce(ctx context.Context, target *url.URL, limit int64, into io.Writer) (*url.URL, error) {
	// A large archive may take any time, as long as it keeps coming.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(c.patience, func() { cancel(fmt.Errorf("nothing arrived for %s", c.patience)) })
	defer watchdog.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, refusal{fmt.Errorf("%s is not a usable URL", shown(target))}
	}
	request.Header.Set("User-Agent", "corbel")
	response, err := c.http.Do(request)
	if invalid, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, refusal{fmt.Errorf("%s: %w", shown(target), invalid)}
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if err := c.checkStatus(response); err != nil {
		return nil, err
	}
	tooLarge := refusal{fmt.Errorf("%s is larger than the limit of %d MiB", shown(target), limit>>20)}
	if response.ContentLength > limit {
		return nil, tooLarge
	}
	size, err := io.Copy(writerFunc(func(chunk []byte) (int, error) {
		watchdog.Reset(c.patience)
		n, err := into.Write(chunk)
		if err != nil {
			return n, refusal{err}
		}
		return n, nil
	}), io.LimitReader(response.Body, limit+1))
	if size > limit {
		return nil, tooLarge
	}
	return response.Request.URL, err
}

func (c *Client) checkStatus(response *http.Response) error {
	code, where := response.StatusCode, response.Request.URL
	status := fmt.Sprintf("%d %s", code, http.StatusText(code))
	switch {
	case code == http.StatusOK:
		return nil
	case code == http.StatusNotFound:
		return refusal{fmt.Errorf("%s: %w", shown(where), errNotFound)}
	case code == http.StatusTooManyRequests || code == http.StatusRequestTimeout || code >= 500:
		return errors.New(status)
	case (code == http.StatusUnauthorized || code == http.StatusForbidden) && where.Host == c.origin.Host:
		return refusal{fmt.Errorf("%s answers %s; set %s to a token that it accepts", where.Host, status, tokenVariable(where.Hostname()))}
	}
	return refusal{fmt.Errorf("%s answers %s", shown(where), status)}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(chunk []byte) (int, error) { return f(chunk) }
