package transport

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/value"
)

// config is a provider's config, parsed.
type config struct {
	// base has no slash at its end.
	base                   *url.URL
	headers                http.Header
	token                  string
	tokenCommand           []string
	apiKey                 string
	keyScheme              api.Scheme
	username, password     string
	clientID, clientSecret string
	tokenURL               *url.URL
	scopes                 []string
}

// CheckConfig finds what is wrong with config, which conforms to Settings and may hold unknowns.
func CheckConfig(service api.Service, config value.Value) diag.List {
	_, problems := parseConfig(service, config)
	return problems
}

// configParser never quotes a value: a URL or a command may hold a secret too.
type configParser struct {
	config
	service  api.Service
	given    value.Value
	problems diag.List
}

func parseConfig(service api.Service, given value.Value) (*config, diag.List) {
	p := &configParser{service: service, given: given}
	if given.IsUnknown() {
		return &p.config, nil
	}
	p.parseBase()
	p.parseHeaders()
	p.parseCredentials()
	p.parseKey()
	p.parseClient()
	p.checkConflicts()
	if slices.ContainsFunc([]string{"token", "tokenCommand", "apiKey", "username", "clientId", "headers"}, p.has) {
		p.warnIfPlain("baseUrl", p.base)
	}
	p.warnIfPlain("tokenUrl", p.tokenURL)
	return &p.config, p.problems
}

func (p *configParser) refuse(name, format string, args ...any) {
	p.problems = append(p.problems, diag.Diagnostic{Path: value.KeyPath(name), Message: fmt.Sprintf(format, args...)})
}

func (p *configParser) has(name string) bool { return !p.given.Get(name).IsNull() }

// text is empty for a setting that is missing, unknown or refused.
func (p *configParser) text(name string) string {
	given := p.given.Get(name)
	switch text := strings.TrimSpace(given.Text()); {
	case given.IsNull() || given.IsUnknown():
	case text == "":
		p.refuse(name, "it is empty: give it a value, or leave it out")
	case name != "tokenCommand" && !httpguts.ValidHeaderFieldValue(text):
		p.refuse(name, "it has a line break or another control character")
	default:
		return text
	}
	return ""
}

func (p *configParser) url(name string) *url.URL {
	text := p.text(name)
	switch parsed, err := url.Parse(text); {
	case text == "":
	case err != nil || !isWeb(parsed):
		p.refuse(name, "it must be a URL that starts with https:// or http://")
	case parsed.User != nil:
		p.refuse(name, "it must not hold credentials: they have settings of their own")
	case parsed.Fragment != "" || (name == "baseUrl" && (parsed.RawQuery != "" || parsed.ForceQuery)):
		p.refuse(name, "it must end with its path")
	default:
		return parsed
	}
	return nil
}

func (p *configParser) parseBase() {
	specified, err := url.Parse(p.service.BaseURL)
	if err != nil || strings.Contains(p.service.BaseURL, "{") {
		specified = &url.URL{}
		if _, rest, found := strings.Cut(p.service.BaseURL, "//"); found && !strings.Contains(rest[strings.Index(rest+"/", "/"):], "{") {
			_, specified.Path, _ = strings.Cut(rest, "/") // only the host is a template
		}
	} else if specified.Host != "" && specified.Scheme == "" {
		specified.Scheme = "https"
	}
	base := p.url("baseUrl")
	if !p.has("baseUrl") && isWeb(specified) {
		base = specified
	} else if !p.has("baseUrl") {
		p.refuse("baseUrl", "it is required, as the specification names no host: set it to where the API is, such as https://api.example.com")
	}
	if base == nil {
		return
	}
	path := base.EscapedPath()
	if path == "" || path == "/" {
		path = specified.EscapedPath()
	}
	p.base = (&url.URL{Scheme: base.Scheme, Host: base.Host, Path: "/"}).JoinPath(path)
	p.base.Path, p.base.RawPath = strings.TrimRight(p.base.Path, "/"), strings.TrimRight(p.base.RawPath, "/")
}

func (p *configParser) parseHeaders() {
	p.headers = http.Header{}
	for _, field := range p.given.Get("headers").Fields() {
		switch name, text := http.CanonicalHeaderKey(field.Key), strings.TrimSpace(field.Value.Text()); {
		case !httpguts.ValidHeaderFieldName(name):
			p.refuse("headers", "a header's name has a character that is not allowed, such as a space or a colon")
		case slices.Contains([]string{"Host", "Connection", "Content-Length", "Transfer-Encoding", "Accept-Encoding"}, name):
			p.refuse("headers", "%s cannot be set", name)
		case !httpguts.ValidHeaderFieldValue(text):
			p.refuse("headers", "the value of %s has a line break or another control character", name)
		case p.headers[name] != nil:
			p.refuse("headers", "%s is given twice", name)
		default:
			p.headers.Set(name, text)
		}
	}
}

func (p *configParser) parseCredentials() {
	p.token, p.username, p.password = p.text("token"), p.text("username"), p.given.Get("password").Text()
	if scheme, token, _ := strings.Cut(p.token, " "); strings.EqualFold(scheme, "Bearer") {
		p.token = strings.TrimSpace(token)
	}
	if strings.Contains(p.username, ":") {
		p.refuse("username", "basic authentication allows no colon in it")
	}
	var err error
	if p.tokenCommand, err = proc.SplitWords(p.text("tokenCommand")); err != nil {
		p.refuse("tokenCommand", "it %v", err)
	}
}

func (p *configParser) parseKey() {
	p.apiKey = p.text("apiKey")
	schemes, wanted := keySchemes(p.service), p.text("apiKeyScheme")
	var names []string
	for _, scheme := range schemes {
		names = append(names, scheme.Name)
	}
	switch {
	case !p.has("apiKey") || (p.has("apiKeyScheme") && wanted == ""):
	case len(schemes) == 0:
		p.refuse("apiKey", "the specification does not say where an API key goes: use token for a bearer token, or headers")
	case wanted != "" && !slices.Contains(names, wanted):
		p.refuse("apiKeyScheme", "it must be one of %s", strings.Join(names, ", "))
	default:
		p.keyScheme = schemes[max(0, slices.Index(names, wanted))]
	}
	if p.keyScheme.In == "cookie" && strings.Contains(p.apiKey, ";") {
		p.refuse("apiKey", "it is sent as a cookie, which cannot hold a semicolon")
	}
}

func (p *configParser) parseClient() {
	p.clientID, p.clientSecret, p.tokenURL = p.text("clientId"), p.text("clientSecret"), p.url("tokenUrl")
	for _, scope := range p.given.Get("scopes").Items() {
		p.scopes = append(p.scopes, scope.Text())
	}
	if !p.has("clientId") || p.has("tokenUrl") || p.base == nil {
		return
	}
	for _, scheme := range p.service.Schemes {
		// Whoever wrote the specification does not get to choose who sees the secret.
		if named, err := p.base.JoinPath("/").Parse(scheme.TokenURL); scheme.TokenURL != "" && err == nil && sameOrigin(named, p.base) {
			p.tokenURL = named
			return
		}
	}
	if at := slices.IndexFunc(p.service.Schemes, func(scheme api.Scheme) bool { return scheme.TokenURL != "" }); at >= 0 {
		p.refuse("tokenUrl", "it is required, as the specification's %q is not on the origin of baseUrl: set it to that, if clientSecret may go there", p.service.Schemes[at].TokenURL)
	} else {
		p.refuse("tokenUrl", "it is required with clientId, as the specification names none")
	}
}

func (p *configParser) checkConflicts() {
	for _, pair := range [][2]string{
		{"username", "password"}, {"password", "username"}, {"clientId", "clientSecret"}, {"clientSecret", "clientId"},
		{"tokenUrl", "clientId"}, {"scopes", "clientId"}, {"apiKeyScheme", "apiKey"},
	} {
		if p.has(pair[0]) && !p.has(pair[1]) {
			p.refuse(pair[0], "it needs %s, which is not set", pair[1])
		}
	}
	setters := map[string]string{}
	claim := func(setting, header string) {
		if first := setters[header]; first != "" {
			p.refuse(setting, "it conflicts with %s, as both set the %s header: keep one", first, header)
		}
		setters[header] = setting
	}
	for _, name := range []string{"token", "tokenCommand", "username", "clientId"} {
		if p.has(name) {
			claim(name, "Authorization")
		}
	}
	if p.keyScheme.In == "header" {
		claim("apiKey", http.CanonicalHeaderKey(p.keyScheme.Parameter))
	}
	for name := range p.headers {
		claim("headers", name)
	}
}

func (p *configParser) warnIfPlain(name string, target *url.URL) {
	if target != nil && target.Scheme == "http" && !isLoopback(target) {
		p.problems = append(p.problems, diag.Diagnostic{
			Severity: diag.Warning, Path: value.KeyPath(name), Message: "credentials go to " + target.Host + " unencrypted", Hint: "Use https, if the server has it.",
		})
	}
}
