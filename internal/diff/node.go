package diff

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// node is a value made ready for comparing: two nodes of one builder have the same content
// exactly if they have the same id.
type node struct {
	id    int
	key   string // in the parent map
	value value.Value
	parts []*node
	order ordering // of a list
	// secretNulls are the keys of dropped entries whose marks the other side must get.
	secretNulls []string
}

// ordering is what the order of a list's elements means.
type ordering uint8

const (
	ordered ordering = iota
	unordered
	undeclared // no schema says
)

// interner gives equal bytes equal numbers.
type interner struct {
	known map[string]int
	last  int
}

func (t *interner) id(content []byte) int {
	id, ok := t.known[string(content)]
	if !ok {
		if t.known == nil {
			t.known = map[string]int{}
		}
		id = t.unique()
		t.known[string(content)] = id
	}
	return id
}

func (t *interner) unique() int {
	t.last++
	return t.last
}

type builder struct {
	interner
	// literal keeps nulls and every key, which in a JSON document all have meaning.
	literal   bool
	sawSecret bool
	scratch   []byte
}

// buildRoots builds two whole values. At the top, every key that starts with two underscores and
// that shape does not know is a provider's own.
func (b *builder) buildRoots(before, after value.Value, shape *schema.Type) (was, now *node) {
	root := func(v, other value.Value) *node {
		if v.IsNull() && other.Kind() == value.KindMap {
			v = value.Map().MarkedLike(v)
		}
		for _, field := range v.Fields() {
			if strings.HasPrefix(field.Key, "__") && shape.Property(field.Key) == nil && (shape == nil || shape.Kind != schema.Map) {
				v = v.Without(field.Key)
			}
		}
		return b.build(v, shape)
	}
	return root(before, after), root(after, before)
}

func (b *builder) orderOf(list *schema.Type) ordering {
	switch {
	case b.literal:
		return ordered
	case list == nil || list.Kind == schema.Any:
		return undeclared
	case list.Kind == schema.Set:
		return unordered
	}
	return ordered
}

func (b *builder) build(v value.Value, shape *schema.Type) *node {
	n := &node{value: v}
	switch v.Kind() {
	case value.KindList:
		n.order = b.orderOf(shape)
		n.parts = make([]*node, v.Len())
		for i, item := range v.Items() {
			n.parts[i] = b.build(item, elementShape(shape))
		}
		n.assemble()
	case value.KindMap:
		n.parts = make([]*node, 0, v.Len())
		for _, field := range v.Fields() {
			if b.literal || (!field.Value.IsNull() && !isBookkeeping(field.Key)) {
				part := b.build(field.Value, entryShape(shape, field.Key))
				part.key = field.Key
				n.parts = append(n.parts, part)
			} else if field.Value.IsSecret() {
				n.secretNulls = append(n.secretNulls, field.Key)
			}
		}
		n.assemble()
	case value.KindAsset, value.KindArchive, value.KindRef:
		n.value = v.SecretIf(v.ContainsSecret())
	}
	b.sawSecret = b.sawSecret || n.value.IsSecret()
	n.id = b.identify(n)
	return n
}

// assemble makes a container's value from its parts.
func (n *node) assemble() {
	if n.value.Kind() == value.KindList {
		items := make([]value.Value, len(n.parts))
		for i, part := range n.parts {
			items[i] = part.value
		}
		n.value = value.List(items...).MarkedLike(n.value)
		return
	}
	fields := make([]value.Field, len(n.parts))
	for i, part := range n.parts {
		fields[i] = value.Field{Key: part.key, Value: part.value}
	}
	n.value = value.Map(fields...).MarkedLike(n.value)
}

func (b *builder) identify(n *node) int {
	v := n.value
	content := append(b.scratch[:0], byte(v.Kind()))
	switch kind := v.Kind(); {
	case kind == value.KindList:
		elements := ids(n.parts)
		if n.order == unordered {
			slices.Sort(elements)
		}
		for _, id := range elements {
			content = binary.AppendVarint(content, int64(id))
		}
	case kind == value.KindMap:
		for _, part := range n.parts {
			content = append(binary.AppendVarint(content, int64(len(part.key))), part.key...)
			content = binary.AppendVarint(content, int64(part.id))
		}
	case v.ContainsUnknown():
		return b.unique()
	case kind == value.KindRef:
		content = append(content, string(v.Ref().URN)+"\x00"+v.Ref().ID.Text()...)
	case v.Blob().Hash != "":
		content = append(content, v.Blob().Hash...)
	case kind == value.KindAsset || kind == value.KindArchive:
		content = append(content, v.Revealed().String()...)
	default:
		content = append(content, v.Text()...)
	}
	b.scratch = content
	return b.id(content)
}

// isBookkeeping matches the keys that providers add at any depth.
func isBookkeeping(key string) bool { return key == "__defaults" || key == "__meta" }

func elementShape(list *schema.Type) *schema.Type {
	if list == nil || list.Single {
		return list
	}
	return list.Elem
}

func entryShape(parent *schema.Type, key string) *schema.Type {
	if property := parent.Property(key); property != nil {
		return property.Type
	}
	if parent == nil {
		return nil
	}
	return parent.Elem
}

func ids(nodes []*node) []int {
	all := make([]int, len(nodes))
	for i, n := range nodes {
		all[i] = n.id
	}
	return all
}

// entries yields two maps' entries by key, with nil for one that a map lacks.
func entries(was, now *node) iter.Seq2[*node, *node] {
	return func(yield func(a, b *node) bool) {
		for as, bs := was.parts, now.parts; len(as)+len(bs) > 0; {
			var a, b *node
			switch {
			case len(bs) == 0 || (len(as) > 0 && as[0].key < bs[0].key):
				a, as = as[0], as[1:]
			case len(as) == 0 || bs[0].key < as[0].key:
				b, bs = bs[0], bs[1:]
			default:
				a, as, b, bs = as[0], as[1:], bs[0], bs[1:]
			}
			if !yield(a, b) {
				return
			}
		}
	}
}

// markTwins marks as secret the unmarked copies of secrets, which comparing by position would
// miss once an element has moved. A secret string is looked for everywhere. Anything else,
// such as a secret `true`, is looked for only under the same keys.
func (b *builder) markTwins(roots ...*node) {
	if !b.sawSecret {
		return
	}
	type twin struct {
		keys string
		id   int
	}
	const anywhere = "*"
	secrets := map[twin]bool{}
	below := func(keys string, part *node) string {
		if part.key == "" {
			return keys
		}
		return keys + "\x00" + part.key
	}
	var collect func(n *node, keys string, inside bool)
	collect = func(n *node, keys string, inside bool) {
		if inside = inside || n.value.IsSecret(); inside {
			secrets[twin{keys, n.id}] = true
		}
		if n.value.IsSecret() && n.value.Kind() == value.KindString && n.value.Text() != "" {
			secrets[twin{anywhere, n.id}] = true
		}
		for _, part := range n.parts {
			collect(part, below(keys, part), inside)
		}
	}
	var mark func(n *node, keys string)
	mark = func(n *node, keys string) {
		n.value = n.value.SecretIf(secrets[twin{keys, n.id}] || secrets[twin{anywhere, n.id}])
		if !n.value.IsSecret() && len(n.parts) > 0 {
			for _, part := range n.parts {
				mark(part, below(keys, part))
			}
			n.assemble()
		}
	}
	for _, root := range roots {
		collect(root, "", false)
	}
	for _, root := range roots {
		mark(root, "")
	}
}
