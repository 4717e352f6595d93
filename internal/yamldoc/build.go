package yamldoc

import (
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/corbel-iac/corbel/internal/diag"
)

// extent measures a node with its aliases expanded.
type extent struct{ values, bytes, height int }

func (e *extent) include(child extent) {
	e.values += child.values
	e.bytes += child.bytes
	e.height = max(e.height, child.height+1)
}

type anchor struct {
	node *Node
	extent
}

// builder turns the parser's tree into Nodes. An anchor is built once and then shared, so
// expansion is measured without being carried out.
type builder struct {
	file      string
	anchors   map[*yaml.Node]anchor
	added     extent // by aliases so far
	allowance int
	problems  diag.List
	overLimit bool
}

func build(file string, root *yaml.Node, allowance int) (*Node, diag.List) {
	b := &builder{file: file, anchors: map[*yaml.Node]anchor{}, allowance: allowance}
	tree, _ := b.node(root, 0)
	b.problems.Sort()
	if b.overLimit {
		return nil, b.problems
	}
	return tree, b.problems
}

func (b *builder) pos(source *yaml.Node) diag.Pos {
	return diag.Pos{File: b.file, Line: source.Line, Column: source.Column}
}

func (b *builder) report(problem diag.Diagnostic) {
	if !b.overLimit {
		b.problems = append(b.problems, problem)
	}
}

func (b *builder) refuse(pos diag.Pos, format string, args ...any) {
	b.report(diag.Errorf(pos, format, args...))
	b.overLimit = true
}

// node builds source, which lies inside depth lists and maps.
func (b *builder) node(source *yaml.Node, depth int) (*Node, extent) {
	node, size := &Node{Pos: b.pos(source), Anchored: source.Anchor != ""}, extent{values: 1}
	switch {
	case b.overLimit:
	case source.Kind == yaml.AliasNode:
		size = b.alias(node, source, depth)
	case source.Kind == yaml.ScalarNode:
		node.Text, size.bytes = source.Value, len(source.Value)
		node.Kind = b.scalarKind(source)
	case depth == MaxDepth:
		b.refuse(node.Pos, "%v", errTooDeep)
	case source.Kind == yaml.SequenceNode:
		b.checkTag(source, "!!seq")
		node.Kind, node.Items, size.height = List, make([]*Node, len(source.Content)), 1
		for i, item := range source.Content {
			var itemSize extent
			node.Items[i], itemSize = b.node(item, depth+1)
			size.include(itemSize)
		}
	default:
		b.checkTag(source, "!!map")
		node.Kind = Map
		node.Fields, size = b.fields(source, depth)
	}
	// Letting go of what has been built keeps a large file from being held twice.
	source.Content = nil
	if node.Anchored {
		b.anchors[source] = anchor{node, size}
	}
	return node, size
}

func (b *builder) alias(node *Node, source *yaml.Node, depth int) extent {
	target, finished := b.anchors[source.Alias]
	b.added.include(target.extent)
	switch {
	case !finished:
		b.refuse(node.Pos, "the alias *%s lies inside its own anchor", source.Value)
	case b.added.values > b.allowance:
		b.refuse(node.Pos, "aliases expand to more than the limit of %d values", b.allowance)
	case b.added.bytes > MaxSize:
		b.refuse(node.Pos, "aliases expand to more than the limit of %d MiB of text", MaxSize>>20)
	case depth+target.height > MaxDepth:
		b.refuse(node.Pos, "%v", errTooDeep)
	default:
		*node = *target.node
		node.Anchored = false
	}
	return target.extent
}

func (b *builder) checkTag(source *yaml.Node, allowed string) {
	if source.Style&yaml.TaggedStyle != 0 && source.Tag != allowed {
		b.report(diag.Errorf(b.pos(source), "the tag %q is not supported here", source.Tag).
			WithHint("Remove it, or quote text that starts with an exclamation mark."))
	}
}

func (b *builder) scalarKind(source *yaml.Node) Kind {
	if source.Style != 0 && source.Style&yaml.TaggedStyle == 0 {
		return String
	}
	kind := PlainKind(source.Value)
	if source.Style&yaml.TaggedStyle != 0 {
		tagged, known := map[string]Kind{"!!null": Null, "!!bool": Bool, "!!int": Number, "!!float": Number}[source.Tag]
		if !known {
			b.checkTag(source, "!!str")
			return String
		}
		if tagged != kind {
			b.report(diag.Errorf(b.pos(source), "the value is tagged %s but is not a %s", source.Tag, tagged))
			return String
		}
	}
	if kind == Number {
		if _, err := parseNumber(source.Value); err != nil {
			b.report(diag.Errorf(b.pos(source), "%v", err).WithHint("If it is text, put it in quotes."))
			return String
		}
	}
	return kind
}

// fields builds a map's entries. Merged ones take the merge key's place, and yield to the
// map's own keys and to earlier merges.
func (b *builder) fields(source *yaml.Node, depth int) ([]Field, extent) {
	fields, size := make([]Field, 0, len(source.Content)/2), extent{values: 1, height: 1}
	seen := map[string]diag.Pos{}
	var merge *Field
	mergeAt := 0
	for i := 0; i < len(source.Content) && !b.overLimit; i += 2 {
		written := source.Content[i]
		key, keySize := b.node(written, depth+1)
		entry, entrySize := b.node(source.Content[i+1], depth+1)
		size.include(keySize)
		size.include(entrySize)
		field := Field{key.Text, b.pos(written), entry}
		first, duplicate := seen[field.Key]
		switch isMerge := written.Tag == "!!merge"; {
		case key.Kind == List || key.Kind == Map:
			b.report(diag.Errorf(field.KeyPos, "a key must be text, not a %s", key.Kind).WithHint("Quote text that starts with { or [."))
		case written.Style == 0 && strings.TrimLeftFunc(field.Key, unicode.IsSpace) != field.Key:
			// It looks indented, but YAML would put it in an outer map.
			b.report(diag.Errorf(field.KeyPos, "the key %q is indented with a no-break or other special space", field.Key).
				WithHint("Indent with plain spaces."))
		case isMerge && merge != nil:
			b.report(diag.Errorf(field.KeyPos, `duplicate key "<<", first defined at %s`, merge.KeyPos).
				WithHint("Merge several maps with one key: <<: [*first, *second]"))
		case isMerge:
			merge, mergeAt = &Field{KeyPos: field.KeyPos, Value: entry}, len(fields)
		case duplicate:
			b.report(diag.Errorf(field.KeyPos, "duplicate key %q, first defined at %s", field.Key, first).WithHint("Rename or remove one of them."))
		default:
			seen[field.Key] = field.KeyPos
			fields = append(fields, field)
		}
	}
	if merge == nil {
		return fields, size
	}
	return slices.Insert(fields, mergeAt, b.merged(*merge, seen)...), size
}

// merged lists the entries that a merge key adds to those in seen.
func (b *builder) merged(merge Field, seen map[string]diag.Pos) []Field {
	sources := []*Node{merge.Value}
	if merge.Value.Kind == List {
		sources = merge.Value.Items
	}
	var added []Field
	for _, source := range sources {
		if source.Kind != Map {
			b.report(diag.Errorf(merge.KeyPos, "the merge key << takes a map or a list of maps, not a %s", source.Kind))
		}
		for _, field := range source.Fields {
			if _, taken := seen[field.Key]; !taken {
				seen[field.Key] = field.KeyPos
				added = append(added, field)
			}
		}
	}
	return added
}
