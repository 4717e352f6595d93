package spec

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// node is a part of a document that knows its place. A nil *node is one that is absent or null.
type node struct {
	raw    *yamldoc.Node
	doc    *document
	parent *node
	key    string
}

func (n *node) child(key string, raw *yamldoc.Node) *node {
	if raw.IsNull() {
		return nil
	}
	return &node{raw, n.doc, n, key}
}

func (n *node) lookup(key string) *yamldoc.Node {
	if n == nil {
		return nil
	}
	return n.doc.lookup(n.raw, key)
}

func (n *node) get(key string) *node { return n.child(key, n.lookup(key)) }
func (n *node) has(key string) bool  { return !n.lookup(key).IsNull() }
func (n *node) isMap() bool          { return n != nil && n.raw.Kind == yamldoc.Map }
func (n *node) flag(key string) bool { return strings.EqualFold(n.text(key), "true") }

// text is an entry as it was written, if it is a scalar.
func (n *node) text(key string) string {
	if entry := n.lookup(key); entry.IsScalar() {
		return entry.Text
	}
	return ""
}

// texts are the scalars of an entry that is a list.
func (n *node) texts(key string) (texts []string) {
	if list := n.lookup(key); list != nil {
		for _, item := range list.Items {
			if item.Kind != yamldoc.Map && item.Kind != yamldoc.List {
				texts = append(texts, item.Text)
			}
		}
	}
	return texts
}

// number is an entry's number, or null. Discovery writes numbers as strings.
func (n *node) number(key string) value.Value {
	if text := n.text(key); text != "" {
		if number, err := value.ParseNumber(text); err == nil {
			return number
		}
	}
	return value.Null()
}

// entries are those of a map, null ones too.
func (n *node) entries() iter.Seq2[string, *node] {
	return func(yield func(string, *node) bool) {
		if n == nil {
			return
		}
		for _, field := range n.raw.Fields {
			if !yield(field.Key, &node{field.Value, n.doc, n, field.Key}) {
				return
			}
		}
	}
}

// items are those of a list, null ones too.
func (n *node) items() []*node {
	if n == nil {
		return nil
	}
	items := make([]*node, len(n.raw.Items))
	for i, item := range n.raw.Items {
		items[i] = &node{item, n.doc, n, strconv.Itoa(i)}
	}
	return items
}

func escapeKey(key string) string {
	return strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
}

func unescapeKey(key string) string {
	return strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")
}

func (n *node) pointer() string {
	var keys []string
	for ; n.parent != nil; n = n.parent {
		keys = append(keys, "/"+escapeKey(n.key))
	}
	slices.Reverse(keys)
	return strings.Join(keys, "")
}

// errorf describes a fault at this node, with its file, line and JSON pointer.
func (n *node) errorf(format string, args ...any) error {
	return fmt.Errorf("%s (%s:%d, at #%s)", fmt.Sprintf(format, args...), n.doc.name, n.raw.Pos.Line, n.pointer())
}

// flaw is an error if the node can be read in two ways, as its key or one of its own is given twice.
func (n *node) flaw() error { return n.doc.flaws[n.raw] }
