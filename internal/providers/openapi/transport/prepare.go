package transport

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/http/httpguts"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// call is a request that lacks only the API's credentials.
type call struct {
	method string
	url    *url.URL
	header http.Header
	body   []byte
	// result is what the specification says of the answer, if anything.
	result *api.Shape
	// forToken marks a request to tokenUrl, which gets none of the API's credentials and changes nothing.
	forToken bool
	// polling takes a 303 for the answer.
	polling bool
}

func (c call) changes() bool { return c.method != http.MethodGet && !c.forToken }

func (c *Client) prepare(request Request) (call, error) {
	operation := request.Operation
	prepared := call{method: operation.Method, header: http.Header{}, result: operation.Result}
	if request.Body.ContainsUnknown() || value.MapOf(request.Params).ContainsUnknown() {
		return prepared, fmt.Errorf("%s: a value is not known yet", operation)
	}
	for node := range request.Body.Nodes() {
		if !utf8.ValidString(node.Text()) {
			return prepared, fmt.Errorf("%s: a string is not UTF-8, which JSON cannot carry: encode it, as with base64", operation)
		}
	}
	// A server may quote them, and what is cut short afterwards cannot be masked later.
	c.secrets.Add(request.Body, value.MapOf(request.Params))
	var err error
	if prepared.url, err = c.urlOf(operation, request.Params); err != nil {
		return prepared, err
	}
	for _, param := range operation.Params {
		if texts := given(param, request.Params); param.In == "header" && texts != nil {
			text := strings.Join(texts, ",")
			if !httpguts.ValidHeaderFieldName(param.Name) || !httpguts.ValidHeaderFieldValue(text) {
				return prepared, fmt.Errorf("%s: the header %q has a character that no header may have, such as a line break", operation, param.Name)
			}
			prepared.header.Set(param.Name, text)
		}
	}
	for name, texts := range request.Header {
		prepared.header[http.CanonicalHeaderKey(name)] = texts
	}
	if !request.Body.IsNull() {
		prepared.body = []byte(request.Body.Revealed().String())
		prepared.header.Set("Content-Type", cmp.Or(operation.ContentType, "application/json"))
	}
	return prepared, nil
}

func given(param *api.Param, params map[string]value.Value) []string {
	if param.Constant != "" {
		return []string{param.Constant}
	}
	return textsOf(params[param.Name])
}

func (c *Client) urlOf(operation *api.Operation, params map[string]value.Value) (*url.URL, error) {
	path, err := Expand(operation, params)
	if err != nil {
		return nil, err
	}
	target, err := url.Parse(c.config.base.String() + "/" + strings.TrimPrefix(path, "/"))
	if err != nil {
		return nil, fmt.Errorf("%s: the specification's path is not valid in a URL", operation)
	}
	var pairs []string
	if _, fixed, _ := strings.Cut(operation.Path, "?"); fixed != "" { // as in x-ms-paths
		pairs = append(pairs, fixed)
	}
	for _, param := range operation.Params {
		texts := given(param, params)
		if param.In != "query" || texts == nil {
			continue
		}
		if fields := params[param.Name].Fields(); fields != nil && param.Shape != nil && param.Shape.Kind != schema.Any {
			for _, field := range fields { // OpenAPI's default style for an object
				for _, text := range textsOf(field.Value) {
					pairs = append(pairs, queryPair(field.Key, text))
				}
			}
			continue
		}
		if param.Joiner != "" {
			texts = []string{strings.Join(texts, param.Joiner)}
		}
		for _, text := range texts {
			pairs = append(pairs, queryPair(param.Name, text))
		}
	}
	target.RawQuery = strings.Join(pairs, "&")
	return target, nil
}
