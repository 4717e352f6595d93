package diff

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/corbel-iac/corbel/internal/value"
)

// longLine is the length in bytes past which a reader needs to be shown where two lines differ.
const longLine = 100

func (c *Change) compareStrings() {
	before, after := c.Before.Text(), c.After.Text()
	if a, ok := document(before); ok {
		if b, ok := document(after); ok {
			c.Op, c.Changes = EditJSON, compareDocuments(a, b, c.Path)
			return
		}
	}
	switch {
	case isMultiline(before) || isMultiline(after):
		if a, b, ok := yamlDocuments(before, after); ok {
			if c.Changes = compareDocuments(a, b, c.Path); c.Changes != nil {
				c.Op = EditYAML
				return
			}
		}
		c.Op, c.Lines = EditText, compareLines(strings.Split(before, "\n"), strings.Split(after, "\n"))
	case min(len(before), len(after)) > longLine:
		c.Op, c.Lines = EditLine, compareWords(before, after)
	}
}

func compareDocuments(before, after value.Value, path value.Path) []*Change {
	b := builder{literal: true}
	if c := compare(b.build(before, nil), b.build(after, nil), path); c.Op != Same {
		return []*Change{c}
	}
	return nil
}

// maxDocumentDepth keeps the cost of paths into a document small; deeper ones compare as text.
const maxDocumentDepth = 100

// document parses text that holds a JSON object or array.
func document(text string) (value.Value, bool) {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return value.Null(), false
	}
	v, err := value.ParseJSON([]byte(text))
	return v, err == nil && depth(v) <= maxDocumentDepth
}

func depth(v value.Value) (deepest int) {
	for _, item := range v.Items() {
		deepest = max(deepest, depth(item))
	}
	for _, field := range v.Fields() {
		deepest = max(deepest, depth(field.Value))
	}
	return deepest + 1
}

func isMultiline(text string) bool { return strings.Contains(strings.TrimSuffix(text, "\n"), "\n") }

func compareLines(was, now []string) (lines []Line) {
	var table interner
	number := func(texts []string) []int {
		numbers := make([]int, len(texts))
		for i, text := range texts {
			numbers[i] = table.id([]byte(text))
		}
		return numbers
	}
	emit := func(op Op, texts ...string) {
		for _, text := range texts {
			lines = append(lines, Line{op, text})
		}
	}
	walk(match{}, match{len(was), len(now)}, align(number(was), number(now)), func(from, to match) {
		emit(Remove, was[from.was:to.was]...)
		emit(Add, now[from.now:to.now]...)
	}, func(m match) { emit(Same, was[m.was]) })
	return lines
}

// compareWords cuts two lines into the runs that they share and those that they do not.
func compareWords(before, after string) (pieces []Line) {
	words := compareLines(splitWords(before), splitWords(after))
	for len(words) > 0 {
		var run strings.Builder
		op := words[0].Op
		for ; len(words) > 0 && words[0].Op == op; words = words[1:] {
			run.WriteString(words[0].Text)
		}
		if last := len(pieces) - 1; op == Add && last >= 0 && pieces[last].Op == Remove {
			pieces = append(pieces[:last], narrow(pieces[last].Text, run.String())...)
		} else {
			pieces = append(pieces, Line{op, run.String()})
		}
	}
	return pieces
}

// splitWords makes a piece of each run of letters and digits, and of each other character.
func splitWords(text string) (words []string) {
	for text != "" {
		end := strings.IndexFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		if end < 0 {
			end = len(text)
		} else if end == 0 {
			_, end = utf8.DecodeRuneInString(text)
		}
		words, text = append(words, text[:end]), text[end:]
	}
	return words
}

// longWord is the length past which a word, such as a piece of base64, is looked into.
const longWord = 32

// narrow gives the pieces of one text that takes the place of another.
func narrow(was, now string) []Line {
	shortest := min(len(was), len(now))
	if shortest <= longWord {
		return []Line{{Remove, was}, {Add, now}}
	}
	head, tail := 0, 0
	for head < shortest && was[head] == now[head] {
		head++
	}
	for head > 0 && head < len(was) && !utf8.RuneStart(was[head]) {
		head--
	}
	for head+tail < shortest && was[len(was)-1-tail] == now[len(now)-1-tail] {
		tail++
	}
	for tail > 0 && !utf8.RuneStart(was[len(was)-tail]) {
		tail--
	}
	return []Line{{Same, was[:head]}, {Remove, was[head : len(was)-tail]}, {Add, now[head : len(now)-tail]}, {Same, was[len(was)-tail:]}}
}
