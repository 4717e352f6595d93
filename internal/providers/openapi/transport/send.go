package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

const (
	// These are few, since the engine has retries of its own on top.
	mostRepeats   = 3
	mostThrottles = 8
	// longestThrottle bounds all of one request's waits for a server that turns it away.
	longestThrottle = 5 * time.Minute
)

// send makes a call, and again for as long as that is safe and may help.
func (c *Client) send(ctx context.Context, request call) (*Response, error) {
	var repeats, throttles int
	var throttled time.Duration
	for {
		got, err := c.authenticated(ctx, request)
		if err == nil {
			var response *Response
			if response, err = c.judge(request, got); err == nil {
				return response, nil
			}
		}
		var pause time.Duration
		switch {
		case errors.Is(err, errRepeatable) && repeats < mostRepeats:
			pause = jittered(200 * time.Millisecond << repeats)
			repeats++
		case got != nil && errors.Is(err, providers.ErrThrottled):
			asked, stated := c.retryAfter(got.header)
			if pause = max(asked, jittered(100*time.Millisecond<<throttles)); !stated {
				pause = jittered(min(time.Second<<throttles, 30*time.Second))
			}
			if throttles, throttled = throttles+1, throttled+pause; asked > longestThrottle {
				return nil, fmt.Errorf("%w (the server asks for a wait of %s)", err, asked)
			} else if throttles > mostThrottles || throttled > longestThrottle {
				return nil, err
			}
			if pause >= 5*time.Second {
				c.logf(diag.Info, "%v; trying again in %s", err, pause.Round(time.Second))
			}
		default:
			return nil, err
		}
		if stopped := c.sleep(ctx, pause); stopped != nil {
			return nil, fmt.Errorf("%w, after %w", stopped, err)
		}
	}
}

// authenticated is follow with a token, and once more with a new one if the server rejects that.
func (c *Client) authenticated(ctx context.Context, request call) (*answer, error) {
	if request.forToken {
		return c.follow(ctx, request, "")
	}
	token, err := c.token(ctx, "")
	if err != nil {
		return nil, err
	}
	got, err := c.follow(ctx, request, token)
	if err != nil || got.status != http.StatusUnauthorized || token == "" || !c.isHome(got.url) {
		return got, err
	}
	renewed, err := c.token(ctx, token)
	if err != nil {
		return nil, err
	} else if renewed == token {
		return got, nil
	}
	return c.follow(ctx, request, renewed)
}

// judge says what an answer means.
func (c *Client) judge(request call, got *answer) (*Response, error) {
	response := &Response{Status: got.status, Header: got.header, URL: got.url}
	if got.status == http.StatusSeeOther && request.polling {
		return response, nil
	} else if !got.isSuccess() {
		return nil, c.refusal(request, got)
	}
	cause := got.cut
	if cause == nil {
		if response.Body, cause = c.decode(request, got); cause == nil {
			return response, nil
		}
	}
	err := fmt.Errorf("%s: %d, but %w: %w", c.describe(request.method, got.url), got.status, ErrUnreadable, cause)
	if request.changes() {
		return nil, inDoubt(err)
	} else if got.cut != nil && !errors.Is(got.cut, errTooLarge) && !errors.Is(got.cut, errSilent) {
		return nil, mark(err, errPassing, errRepeatable, providers.ErrTransient)
	}
	return nil, mark(err, errPassing)
}

// decode never quotes a body: a success may hold secrets that nothing knows of yet.
func (c *Client) decode(request call, got *answer) (value.Value, error) {
	text, err := got.body, error(nil)
	if !bytes.HasPrefix(text, []byte(`{"`)) {
		if text, err = yamldoc.DecodeText(text); err != nil {
			text = got.body
		}
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return value.Null(), nil
	}
	plain := strings.HasPrefix(got.header.Get("Content-Type"), "text/plain")
	body, err := value.ParseJSON(text)
	switch {
	case plain && request.result != nil && request.result.Kind == schema.String && body.Kind() != value.KindString:
		return value.String(string(text)), nil
	case err == nil:
		return body, nil
	case isHTML(text):
		return body, errors.New(joinText("it is a web page, so baseUrl may be wrong or a login may be in the way", c.excerpt(pageTitle(string(text)), longestPage)))
	case got.status == http.StatusAccepted && plain, request.changes() && request.result == nil && plain: // such as "OK"
		return value.Null(), nil
	}
	return body, errors.New("it is no JSON")
}

// refusal is the error for an answer that is no success.
func (c *Client) refusal(request call, got *answer) error {
	refused := &StatusError{Status: got.status, Request: c.describe(request.method, got.url), Message: c.messageOf(got.body)}
	if target, err := got.url.Parse(got.header.Get("Location")); got.status < 400 && got.header.Get("Location") != "" && err == nil {
		refused.Message = "the redirect is not followed; it asks for " + c.describe(request.method, target)
	}
	_, stated := c.retryAfter(got.header)
	switch status := got.status; {
	case status == http.StatusTooManyRequests, stated && (status == http.StatusServiceUnavailable || status == http.StatusForbidden):
		return mark(refused, errPassing, providers.ErrThrottled)
	case !c.isHome(got.url) && !request.forToken && (status == http.StatusNotFound || status == http.StatusGone):
		// It was asked without credentials, so this must not pass for "the object is gone".
		return fmt.Errorf("%s (no credentials go there, as it is not the origin of baseUrl)", refused.Error())
	case status == http.StatusNotImplemented, status == http.StatusHTTPVersionNotSupported:
		return refused
	case request.changes() && (status >= 500 || status == http.StatusFound || status == http.StatusSeeOther):
		return inDoubt(refused)
	case request.changes():
		return refused
	case status >= 502 && status <= 504:
		return mark(refused, errPassing, errRepeatable, providers.ErrTransient)
	case status >= 500 || status == http.StatusRequestTimeout:
		return mark(refused, errPassing, errRepeatable)
	}
	return refused
}

// retryAfter reads a date by the server's own clock, if it tells the time.
func (c *Client) retryAfter(header http.Header) (pause time.Duration, stated bool) {
	text := header.Get("Retry-After")
	if pause, stated = parseSeconds(text); stated {
		return pause, true
	}
	then, err := http.ParseTime(text)
	if err != nil {
		return 0, false
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = c.now()
	}
	return max(then.Sub(now), 0), true
}

func parseSeconds(text string) (span time.Duration, valid bool) {
	const year = 365 * 24 * 60 * 60
	seconds, err := strconv.ParseFloat(text, 64)
	if valid = err == nil && seconds >= 0; !valid {
		return 0, false
	}
	return time.Duration(min(seconds, year) * float64(time.Second)), true
}

// jittered keeps requests that failed together from coming back together.
func jittered(pause time.Duration) time.Duration { return pause - rand.N(pause/4) }
