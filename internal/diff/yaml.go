package diff

import (
	"errors"
	"io"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/corbel-iac/corbel/internal/value"
)

// maxYAMLSize bounds the text that is parsed as YAML; longer text compares by line.
const maxYAMLSize = 4 << 20

// yamlText is the content of a YAML text, and what else in it may have meaning to its reader.
type yamlText struct {
	documents []value.Value
	comments  []string
	// spellings has the ways in which each scalar is written: `no` and `"no"` differ to many parsers.
	spellings map[string][]spelling
}

type spelling struct {
	style yaml.Style
	text  string
}

// yamlDocuments parses two texts, if both are YAML and their structure tells the whole
// difference between them. If either has several documents, both become lists.
func yamlDocuments(before, after string) (was, now value.Value, ok bool) {
	a, ok := parseYAML(before)
	if !ok {
		return was, now, false
	}
	b, ok := parseYAML(after)
	if !ok || !slices.Equal(a.comments, b.comments) {
		return was, now, false
	}
	for scalar, old := range a.spellings {
		current := b.spellings[scalar]
		if current != nil && (len(old) != len(current) || slices.ContainsFunc(old, func(s spelling) bool { return !slices.Contains(current, s) })) {
			return was, now, false
		}
	}
	if len(a.documents) == 1 && len(b.documents) == 1 {
		return a.documents[0], b.documents[0], true
	}
	return value.List(a.documents...), value.List(b.documents...), true
}

func parseYAML(text string) (*yamlText, bool) {
	if len(text) > maxYAMLSize || strings.HasPrefix(text, "#!") {
		return nil, false
	}
	parsed := &yamlText{spellings: map[string][]spelling{}}
	for line := range strings.Lines(text) {
		// The parser drops some comments, so whatever may be one is taken from the text.
		if at := strings.Index(" "+strings.ReplaceAll(line, "\t", " "), " #"); at >= 0 {
			parsed.comments = append(parsed.comments, strings.TrimSpace(line[at:]))
		}
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); err != nil {
			return parsed, errors.Is(err, io.EOF) && len(parsed.documents) > 0
		}
		if len(document.Content) != 1 || !isData(document.Content[0]) {
			return nil, false
		}
		content, ok := parsed.convert(document.Content[0], 1)
		if !ok {
			return nil, false
		}
		parsed.documents = append(parsed.documents, content)
	}
}

// isData tells a document from prose or commands that happen to parse: it is in block style,
// its keys are single words, and it has nested parts or else values that are mostly single words.
func isData(root *yaml.Node) bool {
	words, phrases, nested := 0, 0, false
	for i, child := range root.Content {
		isKey := root.Kind == yaml.MappingNode && i%2 == 0
		isPhrase := child.Style == 0 && strings.ContainsFunc(child.Value, unicode.IsSpace)
		switch {
		case isKey && isPhrase:
			return false
		case isKey:
		case child.Kind != yaml.ScalarNode:
			nested = true
		case isPhrase:
			phrases++
		default:
			words++
		}
	}
	return root.Style&yaml.FlowStyle == 0 && (nested || words > phrases)
}

// convert refuses anchors and tags, whose effect a path would not show.
func (y *yamlText) convert(n *yaml.Node, depth int) (value.Value, bool) {
	if depth > maxDocumentDepth || n.Kind == yaml.AliasNode || n.Anchor != "" || n.Style&yaml.TaggedStyle != 0 {
		return value.Null(), false
	}
	if n.Kind == yaml.ScalarNode {
		return y.scalar(n), true
	}
	parts := make([]value.Value, len(n.Content))
	for i, child := range n.Content {
		var ok bool
		if parts[i], ok = y.convert(child, depth+1); !ok {
			return value.Null(), false
		}
	}
	if n.Kind == yaml.SequenceNode {
		return value.List(parts...), true
	}
	var fields []value.Field
	for i := 0; i+1 < len(parts); i += 2 {
		if n.Content[i].Kind != yaml.ScalarNode {
			return value.Null(), false
		}
		fields = append(fields, value.Field{Key: n.Content[i].Value, Value: parts[i+1]})
	}
	entries := value.Map(fields...)
	return entries, entries.Len() == len(parts)/2 // no key comes twice
}

// scalar leaves as text a number that would not read back as written, such as 1.10 or 0755.
func (y *yamlText) scalar(n *yaml.Node) value.Value {
	v := value.String(n.Value)
	switch n.ShortTag() {
	case "!!null":
		v = value.Null()
	case "!!bool":
		v = value.Bool(strings.EqualFold(n.Value, "true"))
	case "!!int", "!!float":
		if number, err := value.ParseNumber(n.Value); err == nil && number.Text() == n.Value {
			v = number
		}
	}
	key, written := v.Kind().String()+":"+v.Text(), spelling{n.Style, n.Value}
	if !slices.Contains(y.spellings[key], written) {
		y.spellings[key] = append(y.spellings[key], written)
	}
	return v
}
