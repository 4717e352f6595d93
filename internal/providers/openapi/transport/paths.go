package transport

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/value"
)

// piece is a stretch of a path's template: fixed text, and then a parameter unless the path ends.
type piece struct {
	fixed, param string
	slashes      bool
}

func piecesOf(operation *api.Operation) (pieces []piece) {
	for rest, _, _ := strings.Cut(operation.Path, "?"); rest != ""; {
		var p piece
		p.fixed, rest, _ = strings.Cut(rest, "{")
		p.param, rest, _ = strings.Cut(rest, "}")
		p.param, p.slashes = strings.CutPrefix(p.param, "+")
		if declared := operation.Param(p.param); declared != nil && declared.Slashes {
			p.slashes = true
		}
		// One stray character would have net/url spell the whole path afresh, and %2F as a slash.
		p.fixed = strayCharacters().ReplaceAllStringFunc(p.fixed, url.PathEscape)
		pieces = append(pieces, p)
	}
	return pieces
}

var strayCharacters = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^\w/%.~!$&'()*+,;=:@-]`) })

// Expand fills in an operation's path, with the values escaped as Do sends them.
func Expand(operation *api.Operation, params map[string]value.Value) (string, error) {
	var path strings.Builder
	for _, p := range piecesOf(operation) {
		if path.WriteString(p.fixed); p.param == "" {
			continue
		}
		text := strings.Join(textsOf(params[p.param]), ",")
		if declared := operation.Param(p.param); declared != nil {
			text = cmp.Or(declared.Constant, text)
		}
		segments := []string{text}
		if p.slashes { // Azure's scopes are IDs, which start with a slash
			segments = strings.Split(strings.TrimPrefix(text, "/"), "/")
		}
		for i, segment := range segments {
			if segment == "" || segment == "." || segment == ".." {
				return "", fmt.Errorf(`%s: %s would make a segment of the path empty, "." or "..", and so lead to another object`, operation, p.param)
			}
			if segments[i] = url.PathEscape(segment); !p.slashes { // a colon starts a verb in Google's paths
				segments[i] = strings.ReplaceAll(segments[i], ":", "%3A")
			}
		}
		path.WriteString(strings.Join(segments, "/"))
	}
	return path.String(), nil
}

// Match is the reverse of Expand, for a path or a URL that ends with the operation's. Fixed
// segments match in either case.
func Match(operation *api.Operation, location string) (params map[string]string, matches bool) {
	location, _, _ = strings.Cut(location, "?")
	if _, rest, isURL := strings.Cut(location, "://"); isURL && !strings.HasPrefix(location, "/") {
		_, location, _ = strings.Cut(rest, "/")
	}
	pieces, pattern := piecesOf(operation), "(?i)"
	for _, p := range pieces {
		if pattern += regexp.QuoteMeta(p.fixed); p.slashes {
			pattern += "(.+?)"
		} else if p.param != "" {
			pattern += "([^/]+)"
		}
	}
	found := regexp.MustCompile(strings.TrimSuffix(pattern, "/") + "/?$").FindStringSubmatch("/" + strings.TrimPrefix(location, "/"))
	if found == nil {
		return nil, false
	}
	params = map[string]string{}
	for _, p := range pieces {
		if p.param == "" {
			continue
		}
		found = found[1:]
		params[p.param] = found[0] // an ID that someone typed may have a bare %
		if text, err := url.PathUnescape(found[0]); err == nil {
			params[p.param] = text
		}
	}
	return params, true
}

// textsOf spells a parameter's value, or each of its items.
func textsOf(v value.Value) (texts []string) {
	switch v.Kind() {
	case value.KindNull:
	case value.KindList:
		for _, item := range v.Items() {
			texts = append(texts, textsOf(item)...)
		}
	case value.KindMap:
		texts = []string{v.Revealed().String()}
	default:
		texts = []string{v.Text()}
	}
	return texts
}
