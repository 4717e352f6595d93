package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/value"
)

const (
	requestTimeout = 30 * time.Second
	maxBody        = 1 << 20
)

// Request is an HTTP GET, and the answer that it should get.
type Request struct {
	URL     Template
	Headers []Setting
	// Statuses are those that count. With none, any from 200 to 299 does.
	Statuses []int
	// Contains is text that the body must hold.
	Contains Template
}

func (q *Request) verify(outputs value.Value) diag.List {
	problems := append(q.URL.verify(outputs), q.Contains.verify(outputs)...)
	for _, header := range q.Headers {
		problems = append(problems, header.Value.verify(outputs)...)
	}
	isUnknown := func(path value.Path) bool { found, _ := outputs.At(path); return found.ContainsUnknown() }
	if len(problems) == 0 && !slices.ContainsFunc(q.URL.references, isUnknown) {
		_, err := q.address(outputs)
		return diag.From(err)
	}
	return problems
}

func (q *Request) address(outputs value.Value) (*url.URL, error) {
	text, err := q.URL.expand(outputs, inURL)
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || (address.Scheme != "http" && address.Scheme != "https") {
		return nil, diag.Errorf(q.URL.Pos, "%q does not make a valid URL", q.URL.Text).WithHint("It must start with http:// or https:// and a host.")
	}
	return address, nil
}

func (q *Request) build(outputs value.Value) (*http.Request, error) {
	address, err := q.address(outputs)
	if err != nil {
		return nil, err
	}
	request := &http.Request{Method: http.MethodGet, URL: address, Header: http.Header{}}
	for _, header := range q.Headers {
		text, err := header.Value.expand(outputs, asItIs)
		if err != nil {
			return nil, err
		}
		if !httpguts.ValidHeaderFieldValue(text) {
			return nil, diag.Errorf(header.Value.Pos, "the header %s would hold a line break or another control character", header.Name)
		}
		request.Header.Set(header.Name, text)
	}
	request.Host = request.Header.Get("Host")
	return request, nil
}

func (q *Request) accepts(status int) bool {
	return slices.Contains(q.Statuses, status) || len(q.Statuses) == 0 && status/100 == 2
}

func (r Runner) requestAttempt(q *Request) (attempt, error) {
	request, err := q.build(r.Outputs)
	if err != nil {
		return nil, err
	}
	wanted, err := q.Contains.expand(r.Outputs, asItIs)
	if err != nil {
		return nil, err
	}
	client := r.client()
	return func(ctx context.Context) *miss {
		response, err := client.Do(request.Clone(ctx))
		if err != nil {
			return &miss{what: fmt.Sprintf("%s did not answer: %v", q.URL.Text, causeOf(err))}
		}
		defer response.Body.Close()
		accepted := q.accepts(response.StatusCode)
		if accepted && wanted == "" {
			return nil
		}
		body, err := io.ReadAll(io.LimitReader(response.Body, maxBody))
		if accepted && strings.Contains(string(body), wanted) {
			return nil
		}
		seen := &miss{what: fmt.Sprintf("%s answered with status %d", q.URL.Text, response.StatusCode)}
		if accepted {
			seen.what += fmt.Sprintf(", but without %q", q.Contains.Text)
		}
		// A body that broke off may end in half a secret.
		if err == nil && len(body) > 0 {
			seen.detail = "\n  " + strings.Join(strings.Fields(r.excerpt(string(body))), " ")
		}
		return seen
	}, nil
}

// causeOf leaves out the URL, which may hold secrets, and the local port, which differs each time.
func causeOf(err error) error {
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		return failure.Err
	}
	return cmp.Or(errors.Unwrap(err), err)
}

// client follows no redirect, which could take the headers to another host.
func (r Runner) client() *http.Client {
	return &http.Client{
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:             proc.Proxy(r.Env),
			DisableKeepAlives: true,
		},
	}
}
