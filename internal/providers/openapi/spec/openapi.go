package spec

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
)

// openAPI reads the operations of Swagger 2.0 and OpenAPI 3.
type openAPI struct {
	api.Service
	root    *node
	swagger bool
	shapes  *shapes
}

var methods = []string{"delete", "get", "head", "options", "patch", "post", "put", "trace"}

func readOpenAPI(root *node, schemas *shapes) *api.API {
	r := &openAPI{root: root, swagger: !root.has("openapi"), shapes: schemas}
	r.Service = r.service()
	var items []*node
	uses := map[string]int{}
	for _, paths := range []*node{root.get("paths"), root.get("x-ms-paths")} {
		for key, item := range paths.entries() {
			if !strings.HasPrefix(key, "x-") && !item.raw.IsNull() {
				path, _ := splitPath(key)
				items = append(items, item)
				uses[path]++
			}
		}
	}
	loaded := &api.API{Service: r.Service}
	for _, item := range items {
		path, _ := splitPath(item.key)
		loaded.Operations = append(loaded.Operations, r.pathItem(item, uses[path] > 1 && path != item.key)...)
	}
	return loaded
}

// splitPath takes off what specifications add to a path to describe it more than once.
func splitPath(key string) (path, suffix string) {
	if !strings.HasPrefix(key, "/") {
		key = "/" + key
	}
	if at := strings.IndexAny(key, "?#"); at >= 0 {
		return key[:at], key[at:]
	}
	return key, ""
}

func (r *openAPI) pathItem(written *node, overloaded bool) (operations []*api.Operation) {
	path, suffix := splitPath(written.key)
	item, broken := written.resolved()
	if broken == nil && overloaded {
		broken = written.errorf("another path differs from it only after the ? or #")
	}
	for _, key := range methods {
		method, op := strings.ToUpper(key), cmp.Or(written.get(key), item.get(key))
		if op == nil {
			continue
		} else if broken != nil {
			operations = append(operations, unusable(method, path+suffix, broken))
			continue
		}
		read, err := r.operation(method, written.key, item, op)
		if err != nil {
			read = unusable(method, path, err)
		}
		operations = append(operations, read)
	}
	if broken != nil && len(operations) == 0 { // its methods are unknown, and it must still show
		return []*api.Operation{unusable("GET", path+suffix, broken)}
	}
	return operations
}

func (r *openAPI) operation(method, key string, item, written *node) (*api.Operation, error) {
	n, err := written.resolved()
	if err != nil {
		return nil, err
	}
	if own := cmp.Or(n.get("servers"), item.get("servers")).items(); len(own) > 0 &&
		!slices.ContainsFunc(own, func(server *node) bool { return serverURL(server) == r.BaseURL }) {
		return nil, own[0].errorf("it has a server of its own")
	}
	op := &api.Operation{Method: method, ID: n.text("operationId"), Description: cmp.Or(n.text("description"), n.text("summary")), Deprecated: n.flag("deprecated")}
	declared, err := declaredParams(n, item)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(r.addParams(op, key, declared, n), r.addBody(op, n, declared), r.addResult(op, n)); err != nil {
		return nil, err
	}
	return op, r.addAzureExtensions(op, n)
}

func (r *openAPI) addBody(op *api.Operation, n *node, params []*node) (err error) {
	body := n.get("requestBody")
	for _, param := range params {
		if in := param.text("in"); in == "formData" {
			return param.errorf("its body is a form, and only JSON is supported")
		} else if in == "body" {
			body = param
		}
	}
	if body == nil {
		return nil
	} else if body, err = body.resolved(); err != nil {
		return err
	}
	schema, contentType, err := r.content(body, n, "consumes", op.Method)
	switch {
	case err != nil && !body.flag("required") && (op.Method == "GET" || op.Method == "DELETE"):
	case err != nil:
		return body.errorf("its body is %v", err)
	case contentType != "":
		op.Body, op.ContentType = cmp.Or(r.shapes.of(schema), &api.Shape{}), contentType
	}
	return nil
}

// addResult takes the first success that has a JSON body.
func (r *openAPI) addResult(op *api.Operation, n *node) error {
	responses := n.get("responses")
	if responses != nil && responses.flaw() != nil {
		return responses.flaw()
	}
	all := maps.Collect(responses.entries())
	codes := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(code string) bool {
		return all[code].raw.IsNull() || !strings.HasPrefix(code, "2") && (code != "default" || len(all) > 1)
	})
	if at := slices.Index(codes, "201"); at > 0 && op.Method == "POST" {
		codes[0], codes[at] = codes[at], codes[0]
	}
	var unreadable error
	for _, code := range codes {
		response, err := all[code].resolved()
		if err != nil {
			return err
		}
		for header := range response.get("headers").entries() {
			op.Locates = op.Locates || (code == "201" && strings.EqualFold(header, "Location"))
		}
		if r.swagger && !response.has("schema") {
			continue
		}
		schema, _, err := r.content(response, n, "produces", "")
		if err != nil && op.Method == "GET" { // the others do their work whatever they answer
			unreadable = cmp.Or(unreadable, response.errorf("its result is %v", err))
		} else if schema != nil {
			op.Result = r.shapes.of(schema)
			return nil
		}
	}
	return unreadable
}

// content picks the JSON form of a body or a response. The type is empty if there is no content.
func (r *openAPI) content(holder, op *node, swaggerKey, method string) (schema *node, contentType string, err error) {
	var offered []string
	if r.swagger {
		if offered = op.texts(swaggerKey); !op.has(swaggerKey) {
			offered = r.root.texts(swaggerKey)
		}
		if len(offered) == 0 {
			offered = []string{"application/json"}
		}
	}
	for key := range holder.get("content").entries() {
		offered = append(offered, key)
	}
	if len(offered) == 0 {
		return nil, "", nil
	}
	best := slices.MaxFunc(offered, func(a, b string) int { return cmp.Compare(preference(a, method), preference(b, method)) })
	if preference(best, method) == 0 {
		return nil, "", errors.New(strings.Join(offered, " or ") + ", and only plain JSON is supported")
	}
	if media := holder.get("content").get(best); media != nil {
		if holder = media; media.flaw() != nil {
			return nil, "", media.flaw()
		}
	}
	if schema = holder.get("schema"); schema.text("type") == "file" || schema.text("format") == "binary" {
		return nil, "", errors.New("a file, and only JSON is supported")
	}
	if strings.Contains(best, "*") {
		best = "application/json"
	}
	return schema, best, nil
}

// preference ranks a media type. It is 0 for one that is not an object's JSON.
func preference(mediaType, method string) int {
	mediaType, _, _ = strings.Cut(strings.ToLower(mediaType), ";")
	switch mediaType = strings.TrimSpace(mediaType); {
	case mediaType == "application/json-patch+json":
		return 0
	case mediaType == "application/merge-patch+json" && method == "PATCH":
		return 4
	case mediaType == "application/json":
		return 3
	case strings.HasSuffix(mediaType, "+json"), mediaType == "text/json":
		return 2
	case mediaType == "*/*", mediaType == "application/*":
		return 1
	default:
		return 0
	}
}
