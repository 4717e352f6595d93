// Package fetch downloads and unpacks providers, for every kind of registry.
package fetch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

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

// ErrNotFound is wrapped by the error for a 404.
var ErrNotFound = errors.New("not found")

// refusal is an error that another attempt would not cure.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// Options place a Client.
type Options struct {
	// Origin is the server that is asked first, and the only one that gets Authorization.
	Origin        *url.URL
	Authorization string
	// TokenVariable is what to set when Origin refuses a request. It may be empty.
	TokenVariable string
	// Env names the proxies.
	Env []string
}

// Client makes requests that are retried, bounded, and private.
type Client struct {
	options   Options
	transport *guardedTransport
	http      *http.Client
	backoff   time.Duration
	patience  time.Duration
}

// New makes a Client. It sends nothing yet.
func New(options Options) *Client {
	transport := newTransport(options)
	return &Client{
		options: options, transport: transport, http: &http.Client{Transport: transport},
		backoff: 100 * time.Millisecond, patience: 30 * time.Second,
	}
}

// Close drops the client's connections.
func (c *Client) Close() { c.transport.next.CloseIdleConnections() }

// guardedTransport sees every request, redirects included, so that none of them leaves in
// clear or takes the token elsewhere.
type guardedTransport struct {
	origin        *url.URL
	authorization string
	next          *http.Transport
}

func newTransport(options Options) *guardedTransport {
	return &guardedTransport{origin: options.Origin, authorization: options.Authorization, next: &http.Transport{
		Proxy:               proc.Proxy(options.Env),
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
	}}
}

func (t *guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if !Allowed(t.origin, request.URL) {
		return nil, refusal{fmt.Errorf("refusing to fetch %s: only a registry on loopback may do without https", Shown(request.URL))}
	}
	if t.authorization != "" && request.URL.Scheme == t.origin.Scheme && strings.EqualFold(request.URL.Host, t.origin.Host) {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", t.authorization)
	}
	return t.next.RoundTrip(request)
}

// Allowed says whether origin may lead to target: only loopback does without https.
func Allowed(origin, target *url.URL) bool {
	return target.Scheme == "https" || target.Scheme == "http" && IsLoopback(origin) && IsLoopback(target)
}

// IsLoopback says whether a URL names this machine.
func IsLoopback(u *url.URL) bool {
	return u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}

// Shown leaves out the parts of a URL that can hold credentials.
func Shown(u *url.URL) string {
	return u.Scheme + "://" + u.Host + "/" + strings.TrimPrefix(u.EscapedPath(), "/")
}

// Document fetches a small file, and also returns where redirects led.
func (c *Client) Document(ctx context.Context, target *url.URL) ([]byte, *url.URL, error) {
	var body bytes.Buffer
	final, err := c.get(ctx, target, "*/*", maxDocumentSize, func() (io.Writer, error) {
		body.Reset()
		return &body, nil
	})
	return body.Bytes(), final, err
}

// Archive writes a download over file, and returns its SHA-256 in hexadecimal. After an error,
// file must not be used.
func (c *Client) Archive(ctx context.Context, target *url.URL, file *os.File) (string, error) {
	digest := sha256.New()
	// GitHub's API answers any other type with a description of the file.
	_, err := c.get(ctx, target, "application/octet-stream", maxArchiveSize, func() (io.Writer, error) {
		digest.Reset()
		_, err := file.Seek(0, io.SeekStart)
		return io.MultiWriter(file, digest), errors.Join(err, file.Truncate(0))
	})
	return hex.EncodeToString(digest.Sum(nil)), err
}

// get copies a response to the writer that restart returns, emptied, for each attempt.
func (c *Client) get(ctx context.Context, target *url.URL, accept string, limit int64, restart func() (io.Writer, error)) (*url.URL, error) {
	for attempt := 1; ; attempt++ {
		into, err := restart()
		if err != nil {
			return nil, err
		}
		final, err := c.getOnce(ctx, target, accept, limit, into)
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
			return nil, fmt.Errorf("%w: %s: %w", ErrUnreachable, Shown(target), err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(c.backoff * time.Duration(attempt*attempt)):
		}
	}
}

func (c *Client) getOnce(ctx context.Context, target *url.URL, accept string, limit int64, into io.Writer) (*url.URL, error) {
	// A large archive may take any time, as long as it keeps coming.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(c.patience, func() { cancel(fmt.Errorf("nothing arrived for %s", c.patience)) })
	defer watchdog.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, refusal{fmt.Errorf("%s is not a usable URL", Shown(target))}
	}
	request.Header.Set("User-Agent", "corbel")
	request.Header.Set("Accept", accept)
	response, err := c.http.Do(request)
	if invalid, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, refusal{fmt.Errorf("%s: %w", Shown(target), invalid)}
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if err := c.checkStatus(response); err != nil {
		return nil, err
	}
	tooLarge := refusal{fmt.Errorf("%s is larger than the limit of %d MiB", Shown(target), limit>>20)}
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
		return refusal{fmt.Errorf("%s: %w", Shown(where), ErrNotFound)}
	case code == http.StatusTooManyRequests || code == http.StatusRequestTimeout || code >= 500:
		return errors.New(status)
	case (code == http.StatusUnauthorized || code == http.StatusForbidden) && where.Host == c.options.Origin.Host && c.options.TokenVariable != "":
		return refusal{fmt.Errorf("%s answers %s; set %s to a token that it accepts", where.Host, status, c.options.TokenVariable)}
	}
	return refusal{fmt.Errorf("%s answers %s", Shown(where), status)}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(chunk []byte) (int, error) { return f(chunk) }
