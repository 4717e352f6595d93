package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/value"
)

// normalWord makes one of "In Progress", "in_progress" and "InProgress".
func normalWord(text string) string {
	return strings.NewReplacer(" ", "", "_", "", "-", "").Replace(strings.ToLower(text))
}

func isOneOf(word, words string) bool { return slices.Contains(strings.Fields(words), word) }

func isSuccess(word string) bool {
	return isOneOf(word, "succeeded success successful completed complete done finished")
}

func isFailure(word string) bool {
	return isOneOf(word, "failed failure error errored canceled cancelled aborted rejected timedout")
}

// isTransition is for the states that no object stays in. One may well stay "running" or "pending".
func isTransition(word string) bool {
	return isOneOf(word, "accepted creating provisioning updating deleting inprogress")
}

func isUnderWay(word string) bool {
	return isTransition(word) || strings.HasSuffix(word, "ing") || isOneOf(word, "queued notstarted started scheduled submitted new")
}

func statusWord(body value.Value) string {
	if done := body.Get("done"); done.Kind() == value.KindBool && firstText(body, "status", "state") == "" {
		if !done.Bool() {
			return "running"
		} else if hasError(body) {
			return "failed"
		}
		return "done"
	}
	return normalWord(firstText(body, "status", "state"))
}

func hasError(body value.Value) bool {
	return body.Get("error").Len() > 0 || firstText(body, "error") != ""
}

func provisioningState(body value.Value) string {
	return normalWord(cmp.Or(firstText(body.Get("properties"), "provisioningState"), firstText(body, "provisioningState")))
}

// failed is the error for a document that says so.
func (c *Client) failed(body value.Value, fallback string) error {
	return fmt.Errorf("%w: %s", ErrFailed, c.excerpt(cmp.Or(messageIn(body), firstText(body, "statusMessage", "httpErrorMessage", "reason"), fallback), longestMessage))
}

func (c *Client) provisioningEnd(p *Pending, response *Response) (*Outcome, error) {
	switch state := provisioningState(response.Body); {
	case isFailure(state):
		return nil, c.failed(value.Map().With("error", response.Body.Get("properties").Get("error")), "its provisioningState is "+state)
	case p.Method == http.MethodDelete:
		if state == "deleted" {
			return &Outcome{}, nil
		}
	case isSuccess(state), state == "" && response.Status != http.StatusAccepted:
		return &Outcome{Body: response.Body, Location: response.URL}, nil
	}
	return nil, nil
}

func (w *watch) statusEnd(ctx context.Context, response *Response) (*Outcome, error) {
	c := w.client
	switch word := statusWord(response.Body); {
	case word == "" && response.Status != http.StatusAccepted:
		return nil, mark(errors.New(c.describe(http.MethodGet, response.URL)+": the answer has no status"), errPassing)
	case isFailure(word):
		return nil, c.failed(response.Body, "its status is "+word)
	case !isSuccess(word):
		return nil, nil
	}
	outcome := c.outcomeIn(w.Method, w.target, response)
	if result, err := url.Parse(w.Result); w.Result != "" && err == nil {
		final, err := c.send(ctx, call{method: http.MethodGet, url: result})
		if err != nil && outcome.Location == nil { // nothing else names the object
			return nil, withoutStatus(err)
		} else if err == nil {
			outcome.Body, outcome.Location = final.Body, cmp.Or(outcome.Location, final.URL)
		}
	}
	return &outcome, nil
}

func (w *watch) locationEnd(response *Response) (*Outcome, error) {
	c, body := w.client, response.Body
	word, azure := statusWord(body), c.options.Service.Dialect == api.Azure
	object := &Outcome{Body: body, Location: cmp.Or(c.linked(response, response.Header.Get("Location")), response.URL)}
	isItself := samePlace(response.URL, w.target)
	if w.Method == http.MethodPost {
		isItself = sameOrigin(response.URL, w.target) && path.Dir(path.Clean(response.URL.EscapedPath())) == path.Clean(w.target.EscapedPath())
	}
	switch echoes := echoed(body, w.Sent); {
	case response.Status == http.StatusAccepted && !isFailure(word):
		if next, err := c.resolve(response.URL, response.Header.Get("Location")); err == nil {
			w.poll = next
		}
		return nil, nil
	case isItself && w.Method == http.MethodDelete && !isFailure(word):
		if word == "deleted" || response.Status == http.StatusNoContent {
			return &Outcome{}, nil
		}
		return nil, nil
	case isFailure(provisioningState(body)):
		return c.provisioningEnd(w.Pending, response)
	case w.Method != http.MethodDelete && (isItself || (echoes >= 2 && echoes == len(w.Sent) && !w.documented)):
		if isFailure(word) && !isItself {
			return nil, errors.New(c.describe(http.MethodGet, response.URL) + ": the status is " + word + ", which may be a job's or the object's own")
		} else if isTransition(word) || isTransition(provisioningState(body)) || (!isItself && isOneOf(word, "pending queued")) {
			return nil, nil
		}
		return object, nil
	case isFailure(word) || (isSuccess(word) && hasError(body)):
		return nil, c.failed(body, "its status is "+word)
	case !azure && (isUnderWay(word) || (w.documented && word != "" && !isSuccess(word) && !isOneOf(word, "ready ok created deleted"))):
		w.documented = true
		return nil, nil
	}
	outcome := c.outcomeIn(w.Method, w.target, response)
	// A job's ID must not pass for the object's.
	if outcome.Body.IsNull() && !isSuccess(word) && (word == "" || !w.documented) && (azure || len(w.Sent) == 0 || echoed(body, w.Sent) > 0) {
		outcome.Body = body
	}
	if outcome.Location == nil && !w.documented && !isSuccess(word) {
		outcome.Location = response.URL
	}
	return &outcome, nil
}

// outcomeIn is what a document about a job says of the object.
func (c *Client) outcomeIn(method string, target *url.URL, response *Response) (outcome Outcome) {
	body := response.Body
	for _, key := range []string{"result", "resource", "response"} {
		if inner := body.Get(key); inner.Kind() == value.KindMap && outcome.Body.IsNull() {
			outcome.Body = inner
		}
	}
	outcome.Location = c.linked(response, response.Header.Get("Location"))
	for _, field := range body.Fields() {
		name, text := normalWord(field.Key), field.Value.Text()
		isLink := strings.HasPrefix(text, "/") || strings.Contains(text, "://")
		if isLink && isOneOf(name, "resourcelocation resourceurl resourceuri resourceid resource resultlocation resulturl result location targetlink") {
			outcome.Location = cmp.Or(c.linked(response, text), outcome.Location)
		} else if (name == "resourceid" || isIDWithin(target, name)) && strings.Trim(text, ".") != "" && method == http.MethodPost && outcome.Location == nil {
			outcome.Location = target.JoinPath(url.PathEscape(text))
		}
	}
	if method == http.MethodPut || method == http.MethodPatch {
		outcome.Location = cmp.Or(outcome.Location, target)
	}
	return outcome
}

// isIDWithin reports whether a normal word is as widgetid is to /widgets.
func isIDWithin(collection *url.URL, word string) bool {
	noun, isID := strings.CutSuffix(word, "id")
	// A job_id is that of the work, also where the objects are called jobs.
	return isID && noun != "" && !isOneOf(noun, "job task operation request") &&
		slices.Contains([]string{noun, noun + "s", noun + "es", strings.TrimSuffix(noun, "y") + "ies"}, normalWord(path.Base(collection.Path)))
}

// echoed counts the fields of a request that a body has too.
func echoed(body value.Value, sent []string) (count int) {
	for _, name := range sent {
		if _, found := body.Lookup(name); found {
			count++
		}
	}
	return count
}

func samePlace(a, b *url.URL) bool {
	return sameOrigin(a, b) && path.Clean(a.EscapedPath()) == path.Clean(b.EscapedPath())
}
