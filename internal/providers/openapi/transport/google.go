package transport

import (
	"errors"
	"maps"
	"path"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/value"
)

func (c *Client) isGoogleOperation(operation *api.Operation, body value.Value) bool {
	if c.options.Service.Dialect != api.Google || body.Kind() != value.KindMap {
		return false
	}
	result := operation.Result
	return operation.LongRunning || operation.PollPath != "" || strings.HasSuffix(body.Get("kind").Text(), "#operation") ||
		(result != nil && strings.HasSuffix(result.Name, "Operation") && (result.Field("done") != nil || result.Field("targetLink") != nil))
}

// googleEnd gives neither result while an operation goes on. Google leaves out a `done` that is false.
func (c *Client) googleEnd(response *Response) (*Outcome, error) {
	body := response.Body
	if !body.Get("done").Bool() && !strings.EqualFold(body.Get("status").Text(), "DONE") {
		return nil, nil
	}
	if status, _ := body.Get("httpErrorStatusCode").Int64(); hasError(body) || status >= 400 {
		return nil, c.failed(body.Without("description").Without("detail"), "the server gives no reason")
	}
	outcome := c.googleOutcome(response)
	return &outcome, nil
}

func (c *Client) googleOutcome(response *Response) Outcome {
	outcome := Outcome{Location: c.linked(response, response.Body.Get("targetLink").Text())}
	if object := response.Body.Get("response"); object.Kind() == value.KindMap && object.Without("@type").Len() > 0 {
		outcome.Body = object.Without("@type")
	}
	return outcome
}

// googlePoll is the URL of the operation in a response.
func (c *Client) googlePoll(request Request, response *Response) (string, error) {
	base, name := c.config.base, response.Body.Get("name")
	// Compute Engine's links name www.googleapis.com, whichever host was asked.
	self := c.linked(response, response.Body.Get("selfLink").Text())
	if self != nil && strings.HasPrefix(self.Path, base.Path+"/") {
		self.Scheme, self.Host = base.Scheme, base.Host
		return self.String(), nil
	}
	template := request.Operation.PollPath
	if template == "" && strings.Contains(name.Text(), "operations/") { // the default mapping: the version, then the name
		version, _, _ := strings.Cut(strings.TrimPrefix(request.Operation.Path, "/"), "/")
		template = "/" + version + "/{+name}"
	}
	params := map[string]value.Value{}
	for _, key := range []string{"zone", "region"} {
		if link := response.Body.Get(key).Text(); link != "" {
			params[key] = value.String(path.Base(link))
		}
	}
	maps.Copy(params, request.Params)
	if params["operation"] = value.String(path.Base(name.Text())); !strings.Contains(template, "{operation}") {
		params["name"] = name
	}
	if poll, err := c.urlOf(&api.Operation{Path: template}, params); template != "" && err == nil {
		return poll.String(), nil
	} else if self != nil {
		return self.String(), nil
	}
	return "", errors.New("neither the answer nor the specification says where its operation is")
}
