package yaml

import (
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// An expr is a parsed expression. It is immutable once its template is linked.
type expr interface {
	eval(s *scope) term
	source() *yamldoc.Node // nil for one that is implied
	pos() diag.Pos
}

// A site is where an expression was written.
type site struct {
	node *yamldoc.Node
	at   diag.Pos
}

func siteOf(node *yamldoc.Node) site { return site{node, node.Pos} }

func (s site) source() *yamldoc.Node { return s.node }
func (s site) pos() diag.Pos         { return s.at }

type constant struct {
	site
	term term
}

func (c *constant) eval(*scope) term { return c.term }

type listExpr struct {
	site
	items []expr
}

func (l *listExpr) eval(s *scope) term {
	var known *shape
	items := make([]value.Value, len(l.items))
	for i, item := range l.items {
		t := item.eval(s)
		items[i], known = t.Value, known.withPart(indexStep(i), t.shape)
	}
	return term{value.List(items...), known}
}

type mapExpr struct {
	site
	entries []mapEntry
}

type mapEntry struct {
	key      string
	computed expr // the key, if it holds a reference
	value    expr
}

func (m *mapExpr) eval(s *scope) term {
	var known *shape
	var computedKeys []value.Value
	fields := make([]value.Field, len(m.entries))
	for i, entry := range m.entries {
		if entry.computed != nil {
			key := s.text(entry.computed, "key")
			entry.key, computedKeys = key.Text(), append(computedKeys, key)
		}
		t := entry.value.eval(s)
		fields[i], known = value.Field{Key: entry.key, Value: t.Value}, known.withPart(value.Step{Key: entry.key}, t.shape)
	}
	v := value.Map(fields...)
	switch {
	case value.List(computedKeys...).ContainsUnknown():
		if !new(budget).admits(v, 0) {
			return s.fail(m, "", errTooLarge)
		}
		return term{Value: value.Unknown().MadeFrom(append(computedKeys, v)...)}
	case v.Len() < len(m.entries):
		return s.errorf(m, "two keys of this map come to the same text")
	case value.List(computedKeys...).ContainsSecret():
		known = nil // it would put the keys in messages
	}
	return term{v.MadeFrom(computedKeys...), known}
}

// expr parses a node. After a mistake it returns an unknown, so that checking can go on.
func (p *parser) expr(node *yamldoc.Node) expr { return p.conceal(p.unmarkedExpr(node)) }

func (p *parser) unmarkedExpr(node *yamldoc.Node) expr {
	switch node.Kind {
	case yamldoc.String:
		return p.interpolation(node)
	case yamldoc.List:
		list := &listExpr{site: siteOf(node), items: make([]expr, len(node.Items))}
		for i, item := range node.Items {
			list.items[i] = p.expr(item)
		}
		return list
	case yamldoc.Map:
		return p.mapExpr(node)
	}
	t := term{Value: node.Value()}
	if !t.IsNull() && t.Text() != node.Text {
		t.shape = &shape{written: node.Text}
	}
	return &constant{siteOf(node), t}
}

// optional parses a node that may be absent or null.
func (p *parser) optional(node *yamldoc.Node) expr {
	if node.IsNull() {
		return nil
	}
	return p.expr(node)
}

func (p *parser) broken(node *yamldoc.Node, d diag.Diagnostic) expr {
	p.report(d)
	return &constant{siteOf(node), unknownTerm()}
}

func (p *parser) mapExpr(node *yamldoc.Node) expr {
	if len(node.Fields) == 1 {
		if call := p.call(node, node.Fields[0]); call != nil {
			return call
		}
	}
	m := &mapExpr{site: siteOf(node), entries: make([]mapEntry, len(node.Fields))}
	for i, field := range node.Fields {
		if strings.HasPrefix(field.Key, functionPrefix) {
			return p.broken(node, diag.Errorf(field.KeyPos, "%s must be the only key of its map", field.Key).
				WithHint("Check the indentation: a function's arguments go below its name."))
		}
		p.refuseSecret(field.Key, field.KeyPos, "this key")
		m.entries[i] = mapEntry{key: field.Key, value: p.expr(field.Value)}
		if strings.Contains(field.Key, "$") {
			m.entries[i].computed = p.interpolation(&yamldoc.Node{Kind: yamldoc.String, Pos: field.KeyPos, Text: field.Key})
		}
	}
	return m
}
