package spec

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
)

func (r *openAPI) service() api.Service {
	info := r.root.get("info")
	service := api.Service{Title: info.text("title"), Version: info.text("version")}
	if r.swagger {
		service.BaseURL = swaggerURL(r.root)
	} else if servers := r.root.get("servers").items(); len(servers) > 0 {
		service.BaseURL = serverURL(servers[0])
	}
	if isAzure(r.root, service.BaseURL) {
		service.Dialect = api.Azure
	}
	for name, written := range cmp.Or(r.root.get("components").get("securitySchemes"), r.root.get("securityDefinitions")).entries() {
		// A broken or unknown scheme is only a way to authenticate that is not on offer.
		if n, err := written.resolved(); err == nil {
			if scheme := schemeOf(name, n, service.BaseURL); scheme.Kind != "" {
				service.Schemes = append(service.Schemes, scheme)
			}
		}
	}
	return service
}

func swaggerURL(root *node) string {
	path := strings.TrimRight("/"+strings.TrimLeft(root.text("basePath"), "/"), "/")
	host, schemes := strings.TrimRight(root.text("host"), "/"), root.texts("schemes")
	switch {
	case host == "":
		return path
	case isURL(host):
		return host + path
	case slices.Contains(schemes, "http") && !slices.Contains(schemes, "https"):
		return "http://" + host + path
	default:
		return "https://" + host + path
	}
}

// serverURL fills in a server's variables. If one has no default, only the path is left, or nothing.
func serverURL(server *node) string {
	var defaults []string
	for name, variable := range server.get("variables").entries() {
		if variable.has("default") {
			defaults = append(defaults, "{"+name+"}", variable.text("default"))
		}
	}
	address := strings.TrimRight(strings.NewReplacer(defaults...).Replace(server.text("url")), "/")
	if strings.HasPrefix(address, "//") {
		address = "https:" + address
	}
	if _, rest, absolute := strings.Cut(address, "://"); absolute && strings.Contains(address, "{") {
		_, address, _ = strings.Cut(rest, "/")
	}
	switch {
	case strings.Contains(address, "{"):
		return ""
	case strings.Contains(address, "://"):
		return address
	default:
		return strings.TrimRight("/"+strings.TrimLeft(address, "./"), "/")
	}
}

func schemeOf(name string, n *node, baseURL string) api.Scheme {
	scheme := api.Scheme{Name: name}
	kind := n.text("type")
	if kind == "http" {
		kind = strings.ToLower(n.text("scheme"))
	}
	switch kind {
	case "basic":
		scheme.Kind = api.Basic
	case "bearer", "openIdConnect":
		scheme.Kind = api.Bearer
	case "apiKey":
		if in := n.text("in"); n.text("name") != "" && (in == "header" || in == "query" || in == "cookie") {
			scheme.Kind, scheme.In, scheme.Parameter = api.APIKey, in, n.text("name")
		}
	case "oauth2":
		scheme.Kind, scheme.TokenURL = api.OAuth2, n.get("flows").get("clientCredentials").text("tokenUrl")
		if n.text("flow") == "application" {
			scheme.TokenURL = n.text("tokenUrl")
		}
		if base, err := url.Parse(baseURL + "/"); err == nil && scheme.TokenURL != "" && !isURL(scheme.TokenURL) {
			if resolved, err := base.Parse(scheme.TokenURL); err == nil {
				scheme.TokenURL = resolved.String()
			}
		}
	}
	return scheme
}
