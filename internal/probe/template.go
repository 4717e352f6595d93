package probe

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
)

// Template is text with references to outputs: ${name}, or ${name.path[0]}. $$ is one $.
type Template struct {
	// Text is as it was written, and so shows no output.
	Text string
	Pos  diag.Pos
	// There is a literal before each reference, and one after the last.
	literals   []string
	references []value.Path
}

func parseTemplate(text string, pos diag.Pos) (Template, error) {
	t := Template{Text: text, Pos: pos}
	var literal strings.Builder
	for text != "" {
		switch {
		case strings.HasPrefix(text, "$$"):
			literal.WriteByte('$')
			text = text[2:]
		case strings.HasPrefix(text, "${"):
			inside, rest, closed := strings.Cut(text[2:], "}")
			path, err := value.ParsePath(inside)
			isWildcard := func(step value.Step) bool { return step.Kind == value.StepWildcard }
			if !closed || err != nil || len(path) == 0 || path[0].Kind != value.StepKey || slices.ContainsFunc(path, isWildcard) {
				return Template{}, diag.Errorf(pos, "a reference to an output is written ${name} or ${name.property}").WithHint("Write $$ for a $ of your own.")
			}
			t.literals, t.references, text = append(t.literals, literal.String()), append(t.references, path), rest
			literal.Reset()
		default:
			literal.WriteByte(text[0])
			text = text[1:]
		}
	}
	t.literals = append(t.literals, literal.String())
	return t, nil
}

func (t Template) find(outputs value.Value, path value.Path) (value.Value, error) {
	if found, ok := outputs.At(path); ok {
		return found, nil
	}
	name := path[0].Key
	if _, ok := outputs.Lookup(name); ok {
		return value.Null(), diag.Errorf(t.Pos, "the output %q has nothing at ${%s}", name, path)
	}
	var names []string
	for _, output := range outputs.Fields() {
		names = append(names, output.Key)
	}
	return value.Null(), diag.Errorf(t.Pos, "the stack has no output %q", name).
		WithHint("%s", cmp.Or(diag.Suggest(name, names), "Here ${...} names an output of the stack, not a resource or a variable."))
}

func (t Template) verify(outputs value.Value) (problems diag.List) {
	for _, path := range t.references {
		_, err := t.find(outputs, path)
		problems = append(problems, diag.From(err)...)
	}
	return problems
}

// placer fits an output's text between what is written so far and the literals that follow.
type placer func(before, text, after string) (string, error)

func asItIs(_, text, _ string) (string, error) { return text, nil }

func (t Template) expand(outputs value.Value, place placer) (string, error) {
	if len(t.literals) == 0 {
		return "", nil
	}
	text := t.literals[0]
	for i, path := range t.references {
		found, err := t.find(outputs, path)
		if err != nil {
			return "", err
		}
		if found.IsNull() || found.ContainsUnknown() {
			return "", diag.Errorf(t.Pos, "${%s} has no value", path)
		}
		placed, err := place(text, textOf(found), strings.Join(t.literals[i+1:], ""))
		if err != nil {
			return "", diag.Errorf(t.Pos, "${%s} %v", path, err)
		}
		text += placed + t.literals[i+1]
	}
	return text, nil
}

var hostAndPort = regexp.MustCompile(`^([\w.-]+|\[[0-9A-Fa-f:.]+\])(:\d+)?$`)

// inURL keeps an output inside the part of a URL where its reference stands.
func inURL(before, text, after string) (string, error) {
	_, authority, hasScheme := strings.Cut(before, "://")
	escaped := strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
	switch end := strings.IndexAny(after, "@/?#"); {
	case !hasScheme && after != "" && strings.ContainsAny(text, "?#"):
		return "", errors.New("has a query or a fragment, so nothing can follow it in a URL")
	case !hasScheme && strings.HasPrefix(after, "/"):
		return strings.TrimSuffix(text, "/"), nil
	case !hasScheme:
		return text, nil
	case strings.ContainsAny(authority, "?#"):
		return escaped, nil
	case strings.Contains(authority, "/") && (text == "." || text == ".."):
		return "", errors.New("is only periods, which would lead out of its place in the URL's path")
	case strings.Contains(authority, "/"), end >= 0 && after[end] == '@':
		return escaped, nil
	}
	if address, err := netip.ParseAddr(text); err == nil && address.Is6() && address.Zone() == "" {
		if strings.HasSuffix(before, "[") {
			return text, nil
		}
		return fmt.Sprintf("[%s]", text), nil
	}
	if !hostAndPort.MatchString(text) {
		return "", errors.New("stands for a host or a port in the URL, and is neither")
	}
	return text, nil
}
