package transport

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
)

const (
	firstPoll   = 100 * time.Millisecond
	slowestPoll = 15 * time.Second
	// longestPause bounds a Retry-After between polls, at the most that Azure asks for.
	longestPause = 10 * time.Minute
	// longestOutage is how long polls may keep failing, and longestLag how long their URL may take to show.
	longestOutage = 5 * time.Minute
	longestLag    = 30 * time.Second
)

// Await polls until the operation has ended. An error that does not wrap ErrFailed leaves that open.
func (c *Client) Await(ctx context.Context, pending *Pending) (Outcome, error) {
	w, err := c.newWatch(pending)
	if err != nil {
		return Outcome{}, err
	}
	asked, answered := time.Duration(min(pending.RetryAfter, longestPause.Seconds())*float64(time.Second)), time.Time{}
	for pause := firstPoll; ; pause = min(pause*3/2, slowestPoll) {
		if err := c.sleep(ctx, min(max(asked, pause), longestPause)); err != nil {
			return Outcome{}, fmt.Errorf("waiting for %s: %w", w.name, err)
		}
		if answered.IsZero() {
			answered = c.now()
		}
		response, err := c.send(ctx, call{method: http.MethodGet, url: w.poll, polling: true})
		var outcome *Outcome
		if asked = 0; err == nil {
			asked, _ = c.retryAfter(response.Header)
			outcome, err = w.end(ctx, response)
		} else {
			outcome, err = w.refused(ctx, err)
		}
		switch failing := c.now().Sub(answered); {
		case outcome != nil:
			return *outcome, nil
		case err == nil:
			answered = time.Time{}
		case errors.Is(err, errPassing) && failing < longestOutage, isGone(err) && failing < longestLag:
			c.logf(diag.Debug, "still waiting for %s: %v", w.name, err)
		case errors.Is(err, ErrFailed):
			return Outcome{}, fmt.Errorf("%s: %w", w.name, err)
		default:
			return Outcome{}, fmt.Errorf("waiting for %s: %w", w.name, err)
		}
	}
}

// watch is a Pending that is being polled.
type watch struct {
	*Pending
	client       *Client
	name         string
	poll, target *url.URL
	// documented says that the polling URL has answered with a job's status.
	documented bool
}

func (c *Client) newWatch(pending *Pending) (*watch, error) {
	poll, badPoll := url.Parse(pending.Poll)
	target, badTarget := url.Parse(pending.Target)
	if badPoll != nil || badTarget != nil || !isWeb(poll) || !isWeb(target) {
		return nil, errors.New("the record of the operation is damaged")
	}
	switch pending.Style {
	case byStatus, byLocation, byProvisioningState, byGoogleOperation:
		return &watch{Pending: pending, client: c, name: c.describe(pending.Method, target), poll: poll, target: target}, nil
	}
	return nil, fmt.Errorf("this Corbel cannot follow an operation of the style %q: upgrade Corbel", pending.Style)
}

// end reads a poll's answer. Both results are nil while the operation goes on.
func (w *watch) end(ctx context.Context, response *Response) (*Outcome, error) {
	c := w.client
	switch {
	case response.Status == http.StatusSeeOther:
		return &Outcome{Location: c.linked(response, response.Header.Get("Location"))}, nil
	case w.Style == byGoogleOperation:
		return c.googleEnd(response)
	case w.Style == byProvisioningState:
		return c.provisioningEnd(w.Pending, response)
	case w.Style == byStatus:
		return w.statusEnd(ctx, response)
	}
	return w.locationEnd(response)
}

// refused is end for a poll that failed.
func (w *watch) refused(ctx context.Context, failure error) (*Outcome, error) {
	c := w.client
	switch {
	case isGone(failure) && w.Method == http.MethodDelete:
		if samePlace(w.poll, w.target) {
			return &Outcome{}, nil
		}
		// The operation may have gone with its object, or just be forgotten.
		if _, err := c.send(ctx, call{method: http.MethodGet, url: w.target}); isGone(err) {
			return &Outcome{}, nil
		}
	case w.Style == byLocation && c.options.Service.Dialect == api.Azure && c.isHome(w.poll) &&
		hasStatus(failure, http.StatusBadRequest, http.StatusConflict, http.StatusPreconditionFailed, http.StatusUnprocessableEntity):
		// Azure's Location ends with what the request would have got, had it not run long.
		return nil, fmt.Errorf("%w: %w", ErrFailed, failure)
	}
	return nil, failure
}
