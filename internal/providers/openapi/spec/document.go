package spec

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// library holds the documents of one specification.
type library struct {
	ctx        context.Context
	read       func(context.Context, string) ([]byte, error)
	byLocation map[string]*document
	// subtypes are the definitions whose allOf names an address.
	subtypes map[address][]*node
	size     int
	// fatal is set once a limit is passed.
	fatal error
}

// document is one file or URL. If err is set, it has no root.
type document struct {
	library        *library
	location, name string
	root           *node
	err            error
	// discovery says that a reference is the bare name of a schema.
	discovery bool
	flaws     map[*yamldoc.Node]error
	indexes   map[*yamldoc.Node]map[string]*yamldoc.Node
	targets   map[string]*node
}

func (l *library) open(location, name string) *document {
	if known := l.byLocation[location]; known != nil {
		return known
	}
	d := &document{library: l, location: location, name: name, indexes: map[*yamldoc.Node]map[string]*yamldoc.Node{}, targets: map[string]*node{}}
	l.byLocation[location] = d
	data, err := l.fetch(d)
	if d.err = err; err == nil {
		d.err = d.parse(data)
	}
	if d.err == nil {
		l.noteSubtypes(d)
	}
	return d
}

func (l *library) fetch(d *document) ([]byte, error) {
	if l.fatal == nil && len(l.byLocation) > MaxDocuments {
		l.fatal = diag.Errorf(diag.Pos{File: d.name}, "the specification has more than the limit of %d documents", MaxDocuments)
	}
	if l.fatal != nil {
		return nil, l.fatal
	} else if err := l.ctx.Err(); err != nil {
		return nil, err
	}
	data, err := l.read(l.ctx, d.location)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.name, err)
	}
	if l.size += len(data); l.size > MaxSize {
		l.fatal = diag.Errorf(diag.Pos{File: d.name}, "the specification is larger than the limit of %d MiB", MaxSize>>20)
	}
	return data, l.fatal
}

func (d *document) parse(data []byte) error {
	tree, problems := yamldoc.Parse(d.name, data)
	if tree == nil {
		return problems
	}
	if len(problems) > 0 {
		if err := d.confine(tree, problems).Err(); err != nil {
			return err
		}
	}
	d.root = &node{raw: tree, doc: d}
	return nil
}

// confine keeps the parser's problems to the parts that they touch, and returns those that it
// cannot. A refused scalar has become a string, which does no harm where text or a bound belongs
// and is reported where a schema does.
func (d *document) confine(tree *yamldoc.Node, problems diag.List) diag.List {
	repeated, scalars := map[string]error{}, map[diag.Pos]bool{}
	problems = slices.DeleteFunc(problems, func(problem diag.Diagnostic) bool {
		_, first, found := strings.Cut(problem.Message, ", first defined at ")
		if found = found && !strings.Contains(problem.Message, `"<<"`); found {
			repeated[first] = fmt.Errorf("%s: %s", problem.Pos, problem.Message)
		}
		return found
	})
	d.flaws = map[*yamldoc.Node]error{}
	var visit func(*yamldoc.Node)
	visit = func(n *yamldoc.Node) {
		if n.Kind == yamldoc.String && len(problems) > 0 {
			scalars[n.Pos] = true
		}
		for _, item := range n.Items {
			visit(item)
		}
		for _, field := range n.Fields {
			if err := repeated[field.KeyPos.String()]; err != nil {
				if d.flaws[field.Value] = err; !slices.Contains([]string{"description", "summary", "title", "example"}, field.Key) {
					d.flaws[n] = err
				}
			}
			visit(field.Value)
		}
	}
	visit(tree)
	return slices.DeleteFunc(problems, func(problem diag.Diagnostic) bool { return scalars[problem.Pos] })
}

// lookup finds a map's entry, through an index if the map is large.
func (d *document) lookup(in *yamldoc.Node, key string) *yamldoc.Node {
	const scanned = 32
	if len(in.Fields) <= scanned {
		return in.Get(key)
	}
	index := d.indexes[in]
	if index == nil {
		index = make(map[string]*yamldoc.Node, len(in.Fields))
		for _, field := range in.Fields {
			index[field.Key] = field.Value
		}
		d.indexes[in] = index
	}
	return index[key]
}

// noteSubtypes records what a document's definitions extend, and opens no document to do so.
func (l *library) noteSubtypes(d *document) {
	for _, definitions := range []*node{d.root.get("definitions"), d.root.get("components").get("schemas")} {
		for _, definition := range definitions.entries() {
			for _, base := range definition.get("allOf").items() {
				if at, err := d.addressOf(base.text("$ref")); err == nil && base.has("$ref") {
					l.subtypes[at] = append(l.subtypes[at], definition)
				}
			}
		}
	}
}
