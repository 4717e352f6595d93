package transport

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/value"
)

// style is what a polling URL answers with.
type style string

const (
	// byStatus is a document with a status, as for Azure-AsyncOperation and Operation-Location.
	byStatus style = "status"
	// byLocation is 202 until the end, or a document with a status, or the object itself.
	byLocation style = "location"
	// byProvisioningState is an Azure object.
	byProvisioningState style = "provisioningState"
	// byGoogleOperation is a google.longrunning.Operation, or one of Compute Engine's kind.
	byGoogleOperation style = "google"
)

// Pending is an operation that the server has accepted and not finished. As JSON it is stored
// in the journal, so that a later run can go on waiting: its fields may be added to, never changed.
type Pending struct {
	Style style  `json:"style"`
	Poll  string `json:"poll"`
	// Method and Target are those of the request that began it.
	Method string `json:"method"`
	Target string `json:"target"`
	// Result, unless it is empty, is where the object is to be had at the end.
	Result string `json:"result,omitempty"`
	// Sent names the request's fields, by which the object can be told from a document about it.
	Sent []string `json:"sent,omitempty"`
	// RetryAfter is the seconds to wait before the first poll.
	RetryAfter float64 `json:"retryAfter,omitempty"`
}

// Outcome is the end of an operation that succeeded.
type Outcome struct {
	// Body is the object, if the server gave it, and otherwise null.
	Body value.Value
	// Location is the object's URL, if the server gave that.
	Location *url.URL
}

// Pending is nil if a response is the request's final one. An error says that the server goes on
// working where the client cannot follow, and wraps providers.ErrUnknownOutcome; or else it wraps ErrFailed.
func (c *Client) Pending(request Request, response *Response) (*Pending, error) {
	operation := request.Operation
	pause, _ := c.retryAfter(response.Header)
	p := &Pending{Method: operation.Method, Target: response.URL.String(), RetryAfter: pause.Seconds()}
	link, location := cmp.Or(response.Header.Get("Azure-AsyncOperation"), response.Header.Get("Operation-Location")), response.Header.Get("Location")
	var err error
	switch {
	case c.isGoogleOperation(operation, response.Body):
		if outcome, err := c.googleEnd(response); outcome != nil || err != nil {
			return nil, err
		}
		p.Style = byGoogleOperation
		link, err = c.googlePoll(request, response)
	case link != "":
		p.Style = byStatus
		via := operation.FinalStateVia
		if result, _ := c.resolve(response.URL, location); result != nil && p.Method != http.MethodDelete && (via == "location" || (via == "" && p.Method == http.MethodPost)) {
			p.Result = result.String()
		}
	case response.Status == http.StatusAccepted && location != "":
		p.Style, p.Sent, link = byLocation, keysOf(request.Body), location
	case c.isProvisioning(operation, response.Body):
		if outcome, err := c.provisioningEnd(p, response); outcome != nil || err != nil {
			return nil, err
		}
		p.Style, link = byProvisioningState, p.Target
	default:
		return nil, nil
	}
	var poll *url.URL
	if err == nil {
		poll, err = c.resolve(response.URL, link)
	}
	if err != nil {
		return nil, inDoubt(fmt.Errorf("%s is accepted, and cannot be followed: %w", c.describe(p.Method, response.URL), err))
	}
	p.Poll = poll.String()
	return p, nil
}

// Finished is the Outcome of a response for which Pending gave nil.
func (c *Client) Finished(request Request, response *Response) Outcome {
	if c.isGoogleOperation(request.Operation, response.Body) {
		return c.googleOutcome(response)
	}
	if response.Status == http.StatusAccepted && statusWord(response.Body) != "" && echoed(response.Body, keysOf(request.Body)) == 0 {
		return c.outcomeIn(request.Operation.Method, response.URL, response) // a job's ID must not pass for the object's
	}
	return Outcome{Body: response.Body, Location: c.linked(response, response.Header.Get("Location"))}
}

// linked is nil for a link that is missing or broken. It is for those that only name an object.
func (c *Client) linked(response *Response, link string) *url.URL {
	from := *response.URL
	if strings.HasPrefix(link, "http:") { // behind a proxy, a server may not know that it is reached by https
		from.Scheme = "http"
	}
	target, _ := c.resolve(&from, link)
	return target
}

// isProvisioning reports whether an answer's provisioningState is to be heeded.
func (c *Client) isProvisioning(operation *api.Operation, body value.Value) bool {
	state := provisioningState(body)
	if state == "" || operation.Method == http.MethodPost || (operation.Method == http.MethodDelete && state != "deleting") {
		return false
	}
	return operation.LongRunning || (c.options.Service.Dialect == api.Azure && (isFailure(state) || isTransition(state)))
}

func keysOf(v value.Value) (keys []string) {
	for _, field := range v.Fields() {
		keys = append(keys, field.Key)
	}
	return keys
}
