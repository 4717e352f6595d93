package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/service/api"
)

const (
	// outage is how long a request waits for the service to come back, unless it says otherwise.
	outage = 10 * time.Second
	// usualSilence is longer than any route holds back its answer.
	usualSilence = 45 * time.Second
	// fewestTries gives a process that wakes up late a new connection, and so a real answer.
	fewestTries = 3
)

// Request is one call. It is sent again while the service is away or busy; a POST only if it
// cannot have arrived, or is Repeatable.
type Request struct {
	// Path follows api.Prefix, and may have a query.
	Method, Path string
	// Body is sent as JSON, unless it is Frames.
	Body       any
	Repeatable bool
	// Until, if set, is when to stop trying. Silence, if set, is how long one try may go unanswered.
	Until   time.Time
	Silence time.Duration
	// Repeated, if set, becomes true when a try has ended without an answer, and so may have taken effect.
	Repeated *bool
}

// Frames is a body of the type api.FramesType.
type Frames []byte

// cutOff is a failure that leaves open what became of a request.
type cutOff struct{ error }

func (c cutOff) Unwrap() error { return c.error }

// Call sends a request and decodes its answer, unless that is nil. A refusal is an *api.Error.
func (c *Client) Call(ctx context.Context, request Request, answer any) error {
	return c.Stream(ctx, request, func(body io.Reader) error {
		data, err := io.ReadAll(body)
		if err != nil {
			return cutOff{err}
		}
		if answer != nil && json.Unmarshal(data, answer) != nil {
			return c.stranger("an answer that is not the JSON of this route")
		}
		return nil
	})
}

// Stream is Call for an answer that read takes as it comes. Once that has begun, nothing is sent again.
func (c *Client) Stream(ctx context.Context, request Request, read func(io.Reader) error) (err error) {
	body, isFrames := request.Body.(Frames)
	if !isFrames && request.Body != nil {
		if body, err = json.Marshal(request.Body); err != nil {
			return err
		}
	}
	until := cmp.Or(request.Until, time.Now().Add(outage))
	for tries, pause := 1, 10*time.Millisecond; ; tries, pause = tries+1, min(2*pause, 500*time.Millisecond) {
		err = c.try(ctx, request, body, isFrames, read)
		if err == nil || ctx.Err() != nil || !c.mayRepeat(request, err) || (tries >= fewestTries && time.Now().After(until)) {
			return c.explain(ctx, err)
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return c.explain(ctx, err)
		}
	}
}

func (c *Client) mayRepeat(request Request, err error) bool {
	refusal, refused := errors.AsType[*api.Error](err)
	dial, dialed := errors.AsType[*net.OpError](err)
	switch {
	case refused && refusal.Code == api.RateLimited:
		return true
	case !c.reached.Load() || (!errors.As(err, new(cutOff)) && (!refused || refusal.Code != api.Unavailable)):
		return false
	case dialed && dial.Op == "dial":
		return true
	}
	if request.Repeated != nil {
		*request.Repeated = true
	}
	return request.Method != http.MethodPost || request.Repeatable
}

var errSilent = errors.New("it does not answer")

func (c *Client) try(ctx context.Context, request Request, body []byte, isFrames bool, read func(io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// A body is allowed a second for each megabyte.
	silence := cmp.Or(request.Silence, usualSilence) + time.Duration(len(body))*time.Microsecond
	watch := time.AfterFunc(silence, func() { cancel(errSilent) })
	defer watch.Stop()
	sent, err := http.NewRequestWithContext(ctx, request.Method, c.base+api.Prefix+request.Path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	sent.Header.Set("Authorization", "Bearer "+c.token)
	sent.Header.Set("User-Agent", "corbel")
	if isFrames {
		sent.Header.Set("Content-Type", api.FramesType)
	} else if body != nil {
		sent.Header.Set("Content-Type", "application/json")
	}
	// No redirect is followed: the token is for this address.
	response, err := c.transport.RoundTrip(sent)
	if err != nil {
		return cutOff{cmp.Or(context.Cause(ctx), err)}
	}
	defer response.Body.Close()
	if response.Header.Get(api.ServiceHeader) == "" {
		if status := response.StatusCode; status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout {
			c.reached.Store(true)
			return cutOff{fmt.Errorf("a proxy answered with the status %d", status)}
		}
		return c.stranger(fmt.Sprintf("the status %d", response.StatusCode))
	}
	c.reached.Store(true)
	answer := watched{response.Body, watch, silence}
	if response.StatusCode < http.StatusMultipleChoices {
		return read(answer)
	}
	refusal := &api.Error{}
	if err := json.NewDecoder(io.LimitReader(answer, api.MaxBody)).Decode(refusal); err != nil || refusal.Code == "" {
		return cutOff{fmt.Errorf("it answered with the status %d, and no reason", response.StatusCode)}
	}
	return refusal
}

// watched runs the timer only while it waits, so that a slow reader is not taken for a silent service.
type watched struct {
	io.Reader
	watch   *time.Timer
	silence time.Duration
}

func (w watched) Read(into []byte) (int, error) {
	w.watch.Reset(w.silence)
	defer w.watch.Stop()
	return w.Reader.Read(into)
}

func (c *Client) stranger(answer string) error {
	return diag.Errorf(diag.Pos{}, "%s does not answer as Corbel's service does: it gave %s", c.base, answer).
		WithHint("Check the URL, its scheme and its port, and the limits of any proxy before the service.")
}

// explained keeps a refusal's code under the advice for it.
type explained struct {
	diag.Diagnostic
	refusal *api.Error
}

func (e explained) Unwrap() []error { return []error{e.Diagnostic, e.refusal} }

func (c *Client) explain(ctx context.Context, err error) error {
	refusal, refused := errors.AsType[*api.Error](err)
	problem := diag.Errorf(diag.Pos{}, "the service at %s cannot be reached: %v", c.base, err)
	switch {
	case refused && refusal.Code == api.Unauthorized:
		return explained{diag.Errorf(diag.Pos{}, "the service at %s refuses the token: %v", c.base, refusal).
			WithHint("Get a new one from an admin. Set CORBEL_TOKEN to it, or run `corbel login %s`.", c.base), refusal}
	case !errors.As(err, new(cutOff)):
		return err
	case ctx.Err() != nil:
		return fmt.Errorf("calling the service at %s: %w", c.base, ctx.Err())
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return problem.WithHint("If its certificate comes from your own authority, set CORBEL_CA_FILE to that one's.")
	case errors.As(err, new(tls.RecordHeaderError)) && strings.HasPrefix(c.base, "https"):
		return problem.WithHint("It does not seem to use TLS: try http://.")
	}
	return problem
}
