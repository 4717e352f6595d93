package project

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// Declaration is an entry of `packages` that comes from a command line.
type Declaration struct {
	Package
	entry value.Value
}

// NewDeclaration reads a source and its parameters. Paths start at from, and are respelt to start at
// dir. An empty name is taken from the source.
func NewDeclaration(name, source string, parameters []string, from, dir string) (Declaration, error) {
	var given Package
	err := given.setSource(source)
	if err == nil && given.Address == Bridge {
		err = given.setBridged(parameters)
	}
	if err != nil {
		return Declaration{}, fmt.Errorf("%s: %w", source, err)
	}
	address := given.ShownAddress()
	shown := strings.Replace(source, given.Address, address, 1)
	if given.IsLocal() && !filepath.IsAbs(address) {
		address = filepath.Join(from, address)
		if !given.Bridged {
			source = strings.TrimSuffix(source, given.Address) + Relative(address, dir)
		}
	}
	if name == "" && given.Name != "" {
		name = given.Name
	} else if name == "" {
		name = path.Base(filepath.ToSlash(address))
		for _, prefix := range []string{"terraform-provider-", "pulumi-resource-"} {
			name = strings.TrimPrefix(name, prefix)
		}
		name, _, _ = strings.Cut(name, ".")
	}
	d := Declaration{entry: value.String(source)}
	if len(parameters) > 0 {
		d.entry = value.Map(value.Field{Key: "source", Value: d.entry}, value.Field{Key: "parameters", Value: value.Strings(parameters)})
	}
	node, problems := yamldoc.Parse("", []byte(d.entry.String()))
	if err := problems.Err(); err != nil {
		return d, err
	}
	var r reader
	if d.Package, err = r.readPackage(yamldoc.Field{Key: name, Value: node}); err == nil && len(r.Found) > 0 {
		err = errors.New(r.Found[0].Message)
	}
	if err != nil {
		return d, fmt.Errorf("%s: %w", shown, err)
	}
	return d, nil
}

// SetOverlay gives a specification an overlay, whose path is spelt as in a project file.
func (d *Declaration) SetOverlay(path string) error {
	if d.Scheme != SchemeOpenAPI {
		return fmt.Errorf("only an OpenAPI package takes an overlay, and %q is not one", d.Name)
	}
	if d.Overlay = path; d.entry.Kind() == value.KindString {
		d.entry = value.Map(value.Field{Key: "source", Value: d.entry}, value.Field{Key: "overlay", Value: value.String(path)})
	}
	return nil
}

// Matches reports whether p is what the Declaration asks for. One without a version or an overlay matches any.
func (d Declaration) Matches(p Package) bool {
	return d.Scheme == p.Scheme && path.Clean(d.Address) == path.Clean(p.Address) && d.Bridged == p.Bridged && (d.Version == "" || d.Version == p.Version) &&
		(d.Overlay == "" || path.Clean(d.Overlay) == path.Clean(p.Overlay)) &&
		slices.Equal(d.Parameters, p.Parameters) && slices.Equal(d.Includes, p.Includes) && slices.Equal(d.Excludes, p.Excludes)
}

// spell is the entry on one line.
func (d Declaration) spell(flow bool) string {
	text := func(text string) string {
		if plain, _ := regexp.MatchString(`^([\w./][\w./:@+-]*)?\w$`, text); plain && !flow && yamldoc.PlainKind(text) == yamldoc.String {
			return text
		}
		quoted, _ := json.Marshal(text)
		return string(quoted)
	}
	if d.entry.Kind() == value.KindString {
		return text(d.Name) + ": " + text(d.entry.Text())
	}
	if d.Overlay != "" {
		return fmt.Sprintf("%s: {%s: %s, %s: %s}", text(d.Name), text("source"), text(d.entry.Get("source").Text()), text("overlay"), text(d.Overlay))
	}
	var parameters []string
	for _, parameter := range d.entry.Get("parameters").Items() {
		parameters = append(parameters, text(parameter.Text()))
	}
	return fmt.Sprintf("%s: {%s: %s, %s: [%s]}", text(d.Name), text("source"), text(d.entry.Get("source").Text()), text("parameters"), strings.Join(parameters, ", "))
}

// AddTo returns a project file's content with the entry. It only inserts text, and makes sure that
// the result means what the file did, and the entry.
func (d Declaration) AddTo(name string, data []byte) ([]byte, error) {
	document, problems := yamldoc.Parse(name, data)
	text, err := yamldoc.DecodeText(data)
	if err = errors.Join(problems.Err(), err); err != nil {
		return nil, err
	}
	packages := value.Map(document.Get("packages").Value().Fields()...)
	if _, taken := packages.Lookup(d.Name); !taken {
		want := document.Value().With("packages", packages.With(d.Name, d.entry))
		for _, edited := range d.insertions(document, text) {
			if after, problems := yamldoc.Parse(name, edited); problems.Err() == nil && after.Value().Equal(want) {
				return yamldoc.Encoding(data).NewEncoder().Bytes(edited)
			}
		}
	}
	return nil, diag.Errorf(diag.Pos{File: name}, "the package cannot be added without rewriting the file").
		WithHint("Add `%s` under `packages:`, and run `corbel package add %s`.", d.spell(false), d.Name)
}

// insertions are the ways in which the entry might go into the text, best first.
func (d Declaration) insertions(document *yamldoc.Node, text []byte) (edits [][]byte) {
	newline, lines := "\n", slices.Collect(bytes.Lines(text))
	if bytes.Contains(text, []byte("\r\n")) {
		newline = "\r\n"
	}
	insert := func(at int, added string) {
		edits = append(edits, slices.Concat(text[:at], []byte(strings.ReplaceAll(added, "\n", newline)), text[at:]))
	}
	endOfLine := func(line int) int { return len(slices.Concat(lines[:max(0, min(line, len(lines)))]...)) }
	afterLine := func(line int, added string) {
		at := endOfLine(line)
		if at > 0 && text[at-1] != '\n' {
			added = "\n" + added
		}
		insert(at, added+"\n")
	}
	afterBrace := func(start int, added string) {
		if brace := bytes.IndexByte(text[start:], '{'); brace >= 0 {
			insert(start+brace+1, added)
			insert(start+brace+1, added+", ")
		}
	}
	indentOf := func(field yamldoc.Field) string {
		line := lines[max(0, min(field.KeyPos.Line, len(lines))-1)]
		return string(line[:len(line)-len(bytes.TrimLeft(line, " "))])
	}
	// lastLineOf leaves out the comments and blank lines that lead to the next key.
	lastLineOf := func(at int) int {
		last := len(lines)
		if at+1 < len(document.Fields) {
			last = min(last, document.Fields[at+1].KeyPos.Line-1)
		}
		for last > 0 && (len(bytes.TrimSpace(lines[last-1])) == 0 || lines[last-1][0] == '#') {
			last--
		}
		return last
	}
	at := slices.IndexFunc(document.Fields, func(field yamldoc.Field) bool { return field.Key == "packages" })
	if at < 0 {
		for i, field := range document.Fields {
			if field.Key == "runtime" {
				block := indentOf(field) + "packages:\n" + indentOf(field) + "  " + d.spell(false)
				afterLine(lastLineOf(i), block)
				afterLine(len(lines), block)
			}
		}
		afterBrace(endOfLine(document.Pos.Line-1), `"packages": {`+d.spell(true)+"}")
		return edits
	}
	section := document.Fields[at]
	indent := indentOf(section) + "  "
	if len(section.Value.Fields) > 0 {
		indent = indentOf(section.Value.Fields[0])
	}
	afterLine(lastLineOf(at), indent+d.spell(false))
	afterLine(section.KeyPos.Line, indent+d.spell(false))
	if line := section.KeyPos.Line; line >= 1 && line <= len(lines) {
		afterBrace(endOfLine(line-1)+max(0, bytes.Index(lines[line-1], []byte("packages"))), d.spell(true))
	}
	return edits
}
