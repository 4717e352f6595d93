package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// rewrite returns the text for wanted, a tree that differs from the file's only along path.
// A YAML encoder would reflow the whole file, dropping blank lines and moving comments.
func (f *File) rewrite(wanted *yamldoc.Node, path value.Path) string {
	var text lines
	if f.text != "" {
		text = strings.Split(strings.TrimSuffix(f.text, "\n"), "\n")
	}
	if yamldoc.IsJSONName(f.displayName) {
		return renderJSON(wanted, text.indentUnit()) + "\n"
	}
	if !strings.HasSuffix(f.text, "\n") {
		if ended, _ := yamldoc.Parse(f.displayName, []byte(f.text+"\n")); ended != nil && !same(ended, f.root) {
			text.stripLastBlock()
		}
	}
	spliced, ok := text.splice(span{last: len(text) - 1}, f.root, wanted, path)
	if !ok {
		// The file has no entries on lines of their own; keep its comments.
		spliced = append(text.comments(), renderBlock(wanted, "")...)
	}
	return strings.Join(spliced, "\n") + "\n"
}

// lines is a file's text.
type lines []string

// span is the lines of one entry of a block map or list, whose key or dash is at column.
// All count from 0.
type span struct{ first, last, column int }

// splice turns old, a map or list within outer, into wanted by changing the smallest entry on
// path that has lines of its own. It fails if old is not written as a block there.
func (l lines) splice(outer span, old, wanted *yamldoc.Node, path value.Path) (lines, bool) {
	count := len(old.Items) + len(old.Fields)
	if len(path) == 0 || old.Kind != wanted.Kind || len(wanted.Items)+len(wanted.Fields) == 0 || l.startsFlow(old) {
		return nil, false
	}
	step := path[0]
	was, index := child(old, step)
	now, _ := child(wanted, step)
	removed := len(wanted.Items)+len(wanted.Fields) < count
	entry, local := l.entry(outer, old, index)
	switch {
	case local && removed:
		if !isBlank(l[entry.first][:entry.column]) {
			return nil, false // The line also holds the dash of an outer list.
		}
		return slices.Concat(l[:entry.first], l[entry.last+1:]), true
	case local:
		if inner, ok := l.splice(entry, was, now, path[1:]); ok {
			return inner, true
		}
		fresh := renderEntry(step, now, strings.Repeat(" ", entry.column))
		fresh[0] = l[entry.first][:entry.column] + fresh[0][entry.column:] + trailingComment(l[entry.first][entry.column:])
		if len(path) > 1 {
			// The change lies deeper, so the comments here may be about something else.
			fresh = slices.Concat(fresh[:1], l[entry.first:entry.last+1].comments(), fresh[1:])
		}
		return slices.Concat(l[:entry.first], fresh, l[entry.last+1:]), true
	case removed || old.Kind == yamldoc.List && index < count:
		return nil, false
	}
	// A new entry, or one that overrides a merged key, follows the last one.
	for i := count - 1; i >= 0; i-- {
		if last, ok := l.entry(outer, old, i); ok {
			return slices.Concat(l[:last.last+1], renderEntry(step, now, strings.Repeat(" ", last.column)), l[last.last+1:]), true
		}
		if old.Kind == yamldoc.List {
			break
		}
	}
	return nil, false
}

func (l lines) startsFlow(node *yamldoc.Node) bool {
	if node.Pos.Line < 1 || node.Pos.Line > len(l) {
		return false
	}
	line := []rune(l[node.Pos.Line-1])
	words := strings.Fields(string(line[min(node.Pos.Column-1, len(line)):]))
	words = slices.DeleteFunc(words, func(word string) bool { return word[0] == '&' || word[0] == '!' })
	return len(words) > 0 && (words[0][0] == '{' || words[0][0] == '[')
}

// entry finds the lines of one of node's entries, if it starts a line within outer.
func (l lines) entry(outer span, node *yamldoc.Node, index int) (span, bool) {
	var pos diag.Pos
	switch {
	case index < len(node.Items):
		pos = node.Items[index].Pos
	case index < len(node.Fields):
		pos = node.Fields[index].KeyPos
	}
	found := span{first: pos.Line - 1, column: pos.Column - 1}
	if found.first < outer.first || found.first > outer.last || found.column > len(l[found.first]) {
		return span{}, false
	}
	before := l[found.first][:found.column]
	if node.Kind == yamldoc.List {
		found.column = strings.LastIndexByte(before, '-')
	}
	if strings.Trim(before, " -") != "" || found.column < 0 {
		return span{}, false
	}
	found.last = l.lastLine(found, outer.last, node.Kind == yamldoc.Map)
	return found, true
}

// lastLine finds where an entry ends. Comments and blank lines after its value are not its own.
func (l lines) lastLine(entry span, limit int, inMap bool) int {
	last, header := entry.first, blockHeader(l[entry.first])
	for i := entry.first + 1; i <= limit; i++ {
		content := strings.TrimLeft(l[i], " ")
		indent := len(l[i]) - len(content)
		switch {
		case isBlank(content):
			if strings.Contains(header, "+") && last == i-1 {
				last = i
			}
		case isBlankOrComment(content):
			if header != "" && indent > entry.column {
				last = i
			}
		case indent > entry.column, content[0] == ']', content[0] == '}',
			inMap && indent == entry.column && strings.HasPrefix(content+" ", "- "):
			last, header = i, cmp.Or(blockHeader(content), header)
		default:
			return last
		}
	}
	return last
}

// comments are the lines that hold no value, up to any block scalar, where # is content.
func (l lines) comments() lines {
	var found lines
	for _, line := range l {
		if isBlankOrComment(line) {
			found = append(found, line)
		} else if blockHeader(line) != "" {
			break
		}
	}
	return found
}

// blockHeader is the | or > and its modifiers, if line ends by opening a block scalar.
func blockHeader(line string) string {
	line, _, _ = strings.Cut(line, " #")
	line = strings.TrimSpace(line)
	word := line[strings.LastIndexByte(line, ' ')+1:]
	if indicator := strings.TrimRight(word, "+-123456789"); indicator == "|" || indicator == ">" {
		return word
	}
	return ""
}

// stripLastBlock turns the last | into |-, so that a block scalar which ended the file without
// a line break does not gain one.
func (l lines) stripLastBlock() {
	for i, line := range slices.Backward(l) {
		if header := blockHeader(line); header != "" {
			l[i] = strings.Replace(line, " "+header, " "+strings.Replace(header, "+", "", 1)+"-", 1)
			return
		}
	}
}

// trailingComment is the comment that ends an entry's first line, with the space before it.
func trailingComment(line string) string {
	var quote byte
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case quote == '"' && c == '\\', quote == '\'' && strings.HasPrefix(line[i:], "''"):
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case (c == '"' || c == '\'') && (i == 0 || strings.IndexByte(" [{,", line[i-1]) >= 0):
			quote = c
		case c == '#' && i > 0 && isBlank(line[i-1:i]):
			return line[len(strings.TrimRight(line[:i], " \t")):]
		}
	}
	return ""
}

// indentUnit is the first indentation in the text, or two spaces.
func (l lines) indentUnit() string {
	for _, line := range l {
		if content := strings.TrimLeft(line, " \t"); content != line && content != "" {
			return strings.TrimSuffix(line, content)
		}
	}
	return "  "
}

func isBlank(line string) bool { return strings.TrimLeft(line, " \t") == "" }

func isBlankOrComment(line string) bool {
	return isBlank(line) || strings.TrimLeft(line, " \t")[0] == '#'
}
