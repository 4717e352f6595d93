package spec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// declaredParams are an operation's parameters, and those of its path that it does not override.
func declaredParams(op, item *node) (params []*node, err error) {
	type identity struct{ in, name string }
	at := map[identity]int{}
	for _, list := range []*node{item.get("parameters"), op.get("parameters")} {
		if list != nil && list.raw.Kind != yamldoc.List {
			return nil, list.errorf("expected a list, found a %s", list.raw.Kind)
		}
		for _, param := range list.items() {
			if param, err = param.resolved(); err != nil {
				return nil, err
			}
			id := identity{param.text("in"), param.text("name")}
			if id.in == "header" {
				id.name = strings.ToLower(id.name)
			}
			if i, overridden := at[id]; overridden {
				params[i] = param
			} else {
				at[id], params = len(params), append(params, param)
			}
		}
	}
	return params, nil
}

func (r *openAPI) addParams(op *api.Operation, key string, declared []*node, n *node) error {
	var params []*api.Param
	for _, written := range declared {
		param, err := r.param(written)
		if err != nil {
			return err
		} else if param != nil {
			params = append(params, param)
		}
	}
	path, suffix := splitPath(key)
	query, _, _ := strings.Cut(suffix, "#")
	for pair := range strings.SplitSeq(strings.TrimPrefix(query, "?"), "&") {
		name, constant, _ := strings.Cut(pair, "=")
		if constant == "" || strings.Contains(constant, "{") {
			continue
		}
		params = slices.DeleteFunc(params, func(p *api.Param) bool { return p.In == "query" && p.Name == name })
		params = append(params, &api.Param{Name: name, In: "query", Shape: &api.Shape{Kind: schema.String}, Required: true, Constant: unescaped(constant)})
	}
	if err := setPath(op, path, params); err != nil {
		return n.errorf("%v", err)
	}
	return nil
}

// joiners go by Swagger's collectionFormat and OpenAPI's style.
var joiners = map[string]string{"csv": ",", "ssv": " ", "tsv": "\t", "pipes": "|", "form": ",", "simple": ",", "spaceDelimited": " ", "pipeDelimited": "|"}

// param is nil for one that is no concern of a program's.
func (r *openAPI) param(n *node) (*api.Param, error) {
	p := &api.Param{Name: n.text("name"), In: n.text("in"), Description: n.text("description"), Required: n.flag("required"), Slashes: n.flag("x-ms-skip-url-encoding")}
	style := n.text("style")
	switch {
	case p.In == "body", p.In == "formData", p.In == "cookie" && !p.Required,
		p.In == "header" && slices.Contains([]string{"accept", "content-type", "content-length", "authorization"}, strings.ToLower(p.Name)):
		return nil, nil
	case p.Name == "":
		return nil, n.errorf("a parameter has no name")
	case p.In != "path" && p.In != "query" && p.In != "header":
		return nil, n.errorf("the parameter %q is in %q, which is not supported", p.Name, p.In)
	case style == "matrix", style == "label":
		return nil, n.errorf("the parameter %q has the style %s, which is not supported", p.Name, style)
	case n.has("schema"):
		p.Shape = r.shapes.of(n.get("schema"))
	case n.has("type"):
		p.Shape = r.shapes.of(n)
	default:
		p.Shape = &api.Shape{Kind: schema.String}
	}
	if r.swagger {
		p.Joiner = joiners[cmp.Or(n.text("collectionFormat"), "csv")]
	} else if style = cmp.Or(style, "form"); p.In != "query" || !n.flag("explode") && (n.has("explode") || style != "form") {
		p.Joiner = joiners[style]
	}
	if r.Dialect == api.Azure {
		r.markAzureParam(p, n)
	}
	return p, nil
}

// setPath gives an operation its path, a parameter for each name in it, and then those of params
// that lie outside it.
func setPath(op *api.Operation, template string, params []*api.Param) error {
	var path strings.Builder
	for {
		literal, rest, more := strings.Cut(template, "{")
		written, rest, closed := strings.Cut(rest, "}")
		name := strings.TrimSuffix(strings.TrimPrefix(written, "+"), "*")
		if strings.Contains(literal, "}") || more && (!closed || name == "" || strings.ContainsAny(name, "{/")) {
			return errors.New("the braces in its path do not each hold a name")
		}
		if path.WriteString(literal); !more {
			break
		}
		path.WriteString("{" + name + "}")
		if template = rest; op.Param(name) != nil {
			continue
		}
		param := &api.Param{Name: name, In: "path", Shape: &api.Shape{Kind: schema.String}}
		if at := slices.IndexFunc(params, func(p *api.Param) bool { return p.In == "path" && p.Name == name }); at >= 0 {
			param = params[at]
		}
		param.Required, param.Slashes = true, param.Slashes || name != written
		op.Params = append(op.Params, param)
	}
	op.Path = path.String()
	for _, in := range []string{"query", "header"} {
		for _, param := range params {
			if param.In == in {
				op.Params = append(op.Params, param)
			}
		}
	}
	return nil
}

// settleParams does what depends on the parameters' finished shapes.
func settleParams(op *api.Operation) error {
	var kept []*api.Param
	for _, p := range op.Params {
		item := p.Shape
		if item.Kind == schema.List || item.Kind == schema.Set {
			item = item.Elem
		} else {
			p.Joiner = ""
		}
		if item != nil && (item.Kind == schema.Object || item.Kind == schema.Map) {
			if p.Required {
				return fmt.Errorf("the parameter %q is an object, which is not supported outside a body", p.Name)
			}
			continue
		}
		if p.Required && p.In != "path" && p.Constant == "" && len(p.Shape.Enum) == 1 && !p.Shape.OpenEnum {
			p.Constant = p.Shape.Enum[0].Text()
		}
		p.Shared = p.Shared && p.Constant == ""
		kept = append(kept, p)
	}
	op.Params = kept
	return nil
}
