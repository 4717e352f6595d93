package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/corbel-iac/corbel/internal/diag"
)

// jsonWalker finds the values and their positions in text that is known to be valid JSON.
// The YAML parser cannot: it rejects surrogate pairs, some tabs and long keys.
type jsonWalker struct {
	rest         []byte
	line, column int
}

func parseJSON(text []byte) *yaml.Node {
	return (&jsonWalker{rest: text, line: 1, column: 1}).value()
}

func (w *jsonWalker) take(length int) []byte {
	token := w.rest[:length]
	w.rest = w.rest[length:]
	w.column += utf8.RuneCount(token)
	return token
}

// peek skips space and separators.
func (w *jsonWalker) peek() byte {
	for {
		switch w.rest[0] {
		case '\n':
			w.line, w.column = w.line+1, 1
		case ' ', '\t', ',', ':':
			w.column++
		default:
			return w.rest[0]
		}
		w.rest = w.rest[1:]
	}
}

func (w *jsonWalker) value() *yaml.Node {
	first := w.peek()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: w.line, Column: w.column}
	switch first {
	case '{', '[':
		if node.Kind = yaml.SequenceNode; first == '{' {
			node.Kind = yaml.MappingNode
		}
		for w.take(1); w.peek() != '}' && w.peek() != ']'; {
			node.Content = append(node.Content, w.value())
		}
		w.take(1)
	case '"':
		node.Style, node.Value = yaml.DoubleQuotedStyle, w.quoted()
	default:
		length := bytes.IndexAny(w.rest, ",]} \t\n")
		if length < 0 {
			length = len(w.rest)
		}
		node.Value = string(w.take(length))
	}
	return node
}

func (w *jsonWalker) quoted() string {
	end, escaped := 1, false
	for ; w.rest[end] != '"'; end++ {
		if w.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	token := w.take(end + 1)
	if !escaped {
		return string(token[1:end])
	}
	var text string
	_ = json.Unmarshal(token, &text) // The whole text has been validated.
	return text
}

// jsonProblem says what makes text invalid as JSON.
func jsonProblem(file string, text []byte) diag.Diagnostic {
	err := json.Unmarshal(text, new(json.RawMessage))
	pos := diag.Pos{File: file}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		before := text[:max(syntax.Offset-1, 0)]
		pos.Line = 1 + bytes.Count(before, []byte("\n"))
		pos.Column = 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	}
	if strings.Contains(err.Error(), "exceeded max depth") {
		return diag.Errorf(pos, "%v", errTooDeep)
	}
	return diag.Errorf(pos, "invalid JSON: %v", err)
}
