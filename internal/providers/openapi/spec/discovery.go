package spec

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/schema"
)

// readDiscovery reads a Google Discovery document. Its global parameters, such as alt and
// quotaUser, say nothing about any object, and are left out.
func readDiscovery(root *node, schemas *shapes) *api.API {
	root.doc.discovery = true
	loaded := &api.API{Service: api.Service{
		Title: cmp.Or(root.text("title"), root.text("name")), Version: root.text("version"), Dialect: api.Google,
		BaseURL: strings.TrimRight(cmp.Or(root.text("rootUrl")+root.text("servicePath"), root.text("baseUrl")), "/"),
		Schemes: []api.Scheme{{Name: "oauth2", Kind: api.OAuth2}},
	}}
	seen := map[string]bool{}
	var visit func(resource *node)
	visit = func(resource *node) {
		for _, method := range resource.get("methods").entries() {
			op := &api.Operation{Method: strings.ToUpper(cmp.Or(method.text("httpMethod"), "GET"))}
			path := "/" + strings.TrimLeft(cmp.Or(method.text("flatPath"), method.text("path")), "/")
			if err := readMethod(op, path, method, schemas); err != nil {
				op = unusable(op.Method, path, err)
			}
			if !seen[op.String()] { // some methods are listed under two resources
				seen[op.String()], loaded.Operations = true, append(loaded.Operations, op)
			}
		}
		for _, inner := range resource.get("resources").entries() {
			visit(inner)
		}
	}
	visit(root)
	return loaded
}

// readMethod goes by the flat path, in which a name or a parent such as projects/p/topics/t is one
// parameter for each part that varies. So a create's path starts as its object's does.
func readMethod(op *api.Operation, path string, n *node, schemas *shapes) error {
	if err := n.flaw(); err != nil {
		return err
	} else if n.text("httpMethod") == "" || path == "/" {
		return n.errorf("the method has no httpMethod or no path")
	}
	op.ID, op.Description, op.Deprecated = n.text("id"), n.text("description"), n.flag("deprecated")
	var params []*api.Param
	endsOpen := false
	for name, written := range n.get("parameters").entries() {
		p := &api.Param{Name: name, In: written.text("location"), Description: written.text("description"), Shape: schemas.of(written)}
		p.Required = written.flag("required") || behaviourOf(p.Description).required
		p.Slashes = strings.Contains(n.text("path"), "{+"+name+"}")
		if written.flag("repeated") {
			p.Shape = &api.Shape{Kind: schema.List, Elem: p.Shape}
		}
		pattern := written.text("pattern")
		endsOpen = endsOpen || p.Slashes && !strings.Contains(path, name+"}") && (strings.HasSuffix(pattern, ".*$") || strings.HasSuffix(pattern, ".+$"))
		params = append(params, p)
	}
	if err := setPath(op, path, params); err != nil {
		return n.errorf("%v", err)
	}
	if inPath := pathParams(op); endsOpen && len(inPath) > 0 {
		inPath[len(inPath)-1].Slashes = true
	}
	if op.Body = schemas.of(n.get("request")); op.Body != nil {
		op.ContentType = "application/json"
	}
	op.Result = schemas.of(n.get("response"))
	if strings.HasSuffix(n.get("request").text("$ref"), "HttpBody") {
		return errors.New("its body is raw bytes, and only JSON is supported")
	}
	return nil
}

func pathParams(op *api.Operation) []*api.Param {
	return slices.DeleteFunc(slices.Clone(op.Params), func(p *api.Param) bool { return p.In != "path" })
}

// addGoogleConventions finds paging and long-running operations, which only the schemas show.
func addGoogleConventions(loaded *api.API) {
	polls := map[*api.Shape][]*api.Operation{}
	for _, op := range loaded.Operations {
		if op.Method == "GET" && isOperation(op.Result) && strings.HasSuffix(op.Path, "}") {
			polls[op.Result] = append(polls[op.Result], op)
		}
	}
	for _, op := range loaded.Operations {
		op.Paging = googlePaging(op)
		if op.LongRunning = op.Method != "GET" && isOperation(op.Result); op.LongRunning {
			op.PollPath = pollPath(op, polls[op.Result], loaded.Version)
		}
	}
}

// isOperation recognises google.longrunning's Operation, and Compute's.
func isOperation(result *api.Shape) bool {
	if result.Field("name") == nil || result.Field("error") == nil && result.Field("operationType") == nil {
		return false
	}
	return isLongrunning(result) || result.Field("status") != nil && strings.HasSuffix(result.Name, "Operation")
}

func isLongrunning(result *api.Shape) bool { return result.Field("done") != nil }

// pollPath picks among the GETs of an operation. A google.longrunning one has its whole path as its
// name. Compute's has a bare name, under the narrowest scope (zone, region, project) that op has too.
func pollPath(op *api.Operation, polls []*api.Operation, version string) string {
	if isLongrunning(op.Result) {
		first, _, _ := strings.Cut(op.Path[1:], "/")
		for _, poll := range append(slices.Clip(polls), op) {
			if before, _, found := strings.Cut(poll.Path, "/"+version+"/"); found {
				return before + "/" + version + "/{+name}"
			}
		}
		if len(polls) == 0 {
			return "/" + first + "/{+name}"
		}
	}
	best, most := "", -1
	for _, poll := range polls {
		scope := pathParams(poll)
		scope = scope[:len(scope)-1]
		if len(scope) > most && !slices.ContainsFunc(scope, func(p *api.Param) bool { return op.Param(p.Name) == nil }) {
			best, most = poll.Path[:strings.LastIndexByte(poll.Path, '{')]+"{operation}", len(scope)
		}
	}
	return best
}

func googlePaging(op *api.Operation) *api.Paging {
	if op.Param("pageToken") == nil || op.Result.Field("nextPageToken") == nil {
		return nil
	}
	var items *api.Field
	most := 0
	for _, field := range op.Result.Fields {
		if field.Shape == nil || field.Shape.Kind != schema.List && field.Shape.Kind != schema.Set {
			continue
		}
		rank := 1
		switch {
		case field.Wire == "items", strings.HasSuffix(op.Path, "/"+field.Wire):
			rank = 3
		case strings.HasPrefix(field.Wire, "unreachable"), strings.HasPrefix(field.Wire, "warning"):
			rank = 0
		case field.Shape.Elem != nil && field.Shape.Elem.Kind == schema.Object:
			rank = 2
		}
		if rank > most {
			items, most = field, rank
		}
	}
	if items == nil {
		return nil
	}
	return &api.Paging{Items: []string{items.Wire}, NextToken: []string{"nextPageToken"}, TokenParam: "pageToken"}
}
