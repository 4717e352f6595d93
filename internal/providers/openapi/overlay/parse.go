package overlay

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// Parse reads an overlay, which positions call displayName. Its error is a diag.List.
func Parse(displayName string, data []byte) (*Overlay, error) {
	root, problems := yamldoc.Parse(displayName, data)
	if problems.Err() != nil {
		return nil, problems
	}
	version := root.Get("version")
	if version.IsNull() {
		return nil, diag.List{diag.Errorf(diag.Pos{File: displayName, Line: 1}, "an overlay needs a version").WithHint("Start it with `version: %d`.", Version)}
	} else if found, _ := strconv.Atoi(version.Text); found > Version {
		return nil, diag.List{diag.Errorf(version.Pos, "%v", diag.NewerFormat{Found: found, Known: Version})}
	} else if found < 1 {
		return nil, diag.List{diag.Errorf(version.Pos, "the version must be %d", Version)}
	}
	p, o := &parser{}, &Overlay{}
	p.object(root, readers{
		"version": func(*yamldoc.Node) {},
		"baseUrl": func(n *yamldoc.Node) { o.BaseURL = p.baseURL(n) },
		"dialect": func(n *yamldoc.Node) { o.Dialect = p.dialect(n) },
		"resources": func(n *yamldoc.Node) {
			p.entries(n, func(target Word, n *yamldoc.Node) { o.Resources = append(o.Resources, p.resource(target, n)) })
		},
		"functions": func(n *yamldoc.Node) {
			p.entries(n, func(target Word, n *yamldoc.Node) { o.Functions = append(o.Functions, p.function(target, n)) })
		},
	})
	if len(p.problems) > 0 {
		return nil, p.problems
	}
	return o, nil
}

type parser struct{ problems diag.List }

// readers has a function for each key that a map may have.
type readers map[string]func(*yamldoc.Node)

func (p *parser) fail(problem diag.Diagnostic) { p.problems = append(p.problems, problem) }

func (p *parser) entries(n *yamldoc.Node, each func(key Word, n *yamldoc.Node)) {
	if !n.IsNull() && n.Kind != yamldoc.Map {
		p.fail(diag.Errorf(n.Pos, "expected a map, and found a %s", n.Kind))
	}
	for _, field := range n.Fields {
		each(Word{field.Key, field.KeyPos}, field.Value)
	}
}

func (p *parser) object(n *yamldoc.Node, known readers) {
	p.entries(n, func(key Word, n *yamldoc.Node) {
		if read := known[key.Text]; read != nil {
			read(n)
			return
		}
		keys := slices.Sorted(maps.Keys(known))
		p.fail(diag.Errorf(key.Pos, "unknown key %q", key.Text).WithHint("%s", cmp.Or(diag.Suggest(key.Text, keys), "The keys here are "+strings.Join(keys, ", ")+".")))
	})
}

func (p *parser) word(n *yamldoc.Node) Word {
	if !n.IsScalar() || n.Text == "" {
		p.fail(diag.Errorf(n.Pos, "expected some text"))
		return Word{}
	}
	return Word{n.Text, n.Pos}
}

// words takes a list, or one alone.
func (p *parser) words(n *yamldoc.Node) (words []Word) {
	items := n.Items
	if n.Kind != yamldoc.List {
		items = []*yamldoc.Node{n}
	}
	for _, item := range items {
		if word := p.word(item); word.Text != "" {
			words = append(words, word)
		}
	}
	return words
}

func (p *parser) intoWord(to *Word) func(*yamldoc.Node) {
	return func(n *yamldoc.Node) { *to = p.word(n) }
}

func (p *parser) intoWords(to *[]Word) func(*yamldoc.Node) {
	return func(n *yamldoc.Node) { *to = p.words(n) }
}

func (p *parser) intoBool(to *bool) func(*yamldoc.Node) {
	return func(n *yamldoc.Node) {
		if *to = strings.EqualFold(n.Text, "true"); n.Kind != yamldoc.Bool {
			p.fail(diag.Errorf(n.Pos, "expected true or false"))
		}
	}
}

func (p *parser) baseURL(n *yamldoc.Node) string {
	if parsed, err := url.Parse(n.Text); err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Host == "" || parsed.User != nil {
		p.fail(diag.Errorf(n.Pos, "baseUrl must be an http or https URL, with no user or password"))
	}
	return n.Text
}

func (p *parser) dialect(n *yamldoc.Node) *api.Dialect {
	dialect, known := map[string]api.Dialect{"plain": api.Plain, "azure": api.Azure, "google": api.Google}[n.Text]
	if !known {
		p.fail(diag.Errorf(n.Pos, "the dialect must be plain, azure or google"))
	}
	return &dialect
}

func (p *parser) resource(target Word, n *yamldoc.Node) *Resource {
	r := &Resource{Target: target}
	p.object(n, readers{
		"name": p.intoWord(&r.Name), "exclude": p.intoBool(&r.Exclude), "resend": p.intoBool(&r.Resend),
		"replace": p.intoWords(&r.Replace), "update": p.intoWords(&r.InPlace), "sets": p.intoWords(&r.Sets),
		"secret": p.intoWords(&r.Secret), "writeOnly": p.intoWords(&r.WriteOnly), "readOnly": p.intoWords(&r.ReadOnly),
		"operations": func(n *yamldoc.Node) {
			p.object(n, readers{"create": p.intoWords(&r.Creates), "read": p.intoWord(&r.Read), "update": p.intoWord(&r.Update), "delete": p.intoWord(&r.Delete)})
		},
		"keys": func(n *yamldoc.Node) {
			p.entries(n, func(param Word, n *yamldoc.Node) { r.Keys = append(r.Keys, p.key(param, n)) })
		},
		"readAt": func(n *yamldoc.Node) {
			p.entries(n, func(input Word, n *yamldoc.Node) { r.ReadAt = append(r.ReadAt, Mapping{input, p.word(n)}) })
		},
	})
	if r.Name.Text != "" && !regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`).MatchString(r.Name.Text) {
		p.fail(diag.Errorf(r.Name.Pos, "a type's name is a capital, and then letters and digits"))
	}
	if r.Exclude && len(n.Fields) > 1 {
		p.fail(diag.Errorf(target.Pos, "%s is excluded, so its other keys would have no effect", target.Text))
	}
	return r
}

func (p *parser) key(param Word, n *yamldoc.Node) Key {
	key := Key{Param: param}
	if n.Kind == yamldoc.List && len(n.Items) == 0 {
		p.fail(diag.Errorf(n.Pos, "a key needs a source"))
	}
	for _, word := range p.words(n) {
		from, name, _ := strings.Cut(word.Text, ".")
		if (from != "inputs" && from != "response") || name == "" {
			p.fail(diag.Errorf(word.Pos, "a key comes from inputs.NAME or response.FIELD, not from %q", word.Text))
		}
		key.Sources = append(key.Sources, Source{Word{name, word.Pos}, from == "inputs"})
	}
	return key
}

func (p *parser) function(target Word, n *yamldoc.Node) *Function {
	f := &Function{Target: target}
	p.object(n, readers{"paging": func(n *yamldoc.Node) {
		if n.Text != None {
			f.Paging = p.paging(n)
		}
	}})
	if n.Get("paging") == nil {
		p.fail(diag.Errorf(target.Pos, "%s needs `paging`", target.Text))
	}
	return f
}

func (p *parser) paging(n *yamldoc.Node) *Paging {
	paging, ways := &Paging{}, 0
	p.object(n, readers{
		"items": p.intoWord(&paging.Items), "page": p.intoWord(&paging.Page), "offset": p.intoWord(&paging.Offset),
		"nextLink": p.intoWord(&paging.NextLink), "nextToken": p.intoWord(&paging.NextToken), "tokenParam": p.intoWord(&paging.TokenParam),
	})
	for _, way := range []Word{paging.Page, paging.Offset, paging.NextLink, paging.NextToken} {
		if way.Text != "" {
			ways++
		}
	}
	if ways > 1 || (paging.NextToken.Text == "") != (paging.TokenParam.Text == "") {
		p.fail(diag.Errorf(n.Pos, "paging takes one of page, offset, nextLink, and nextToken with tokenParam"))
	}
	return paging
}
