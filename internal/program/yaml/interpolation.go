package yaml

import (
	"errors"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// An interpolation is text with references in it: texts[i] comes before references[i].
type interpolation struct {
	site
	texts      []string
	references []*reference
}

func (n *interpolation) eval(s *scope) term {
	parts := make([]value.Value, len(n.references))
	size, unknown := 0, false
	for i, ref := range n.references {
		parts[i] = s.interpolated(ref)
		size += len(parts[i].Text())
		unknown = unknown || parts[i].IsUnknown()
	}
	if size > maxValueBytes {
		return s.fail(n, "", errTooLarge)
	}
	if unknown {
		return typed(value.Unknown().MadeFrom(parts...), stringType)
	}
	var text strings.Builder
	for i, part := range parts {
		text.WriteString(n.texts[i])
		text.WriteString(part.Text())
	}
	text.WriteString(n.texts[len(parts)])
	return term{Value: s.computed(value.String(text.String()), parts...)}
}

// interpolated evaluates a reference to a scalar or an unknown.
func (s *scope) interpolated(ref *reference) value.Value {
	t := ref.eval(s)
	known := t.known()
	hint := "Turn it into text with fn::toJSON or fn::join, or pick one part of it."
	switch kind := t.Kind(); {
	case kind == value.KindRef || (kind == value.KindUnknown && known.resource != nil):
		hint = "Pick one of its properties, such as id."
	case kind == value.KindNull:
		hint = "Give it a value, or supply a fallback with fn::expr."
	case known.written != "":
		return value.String(known.written).MarkedLike(t.Value)
	case kind == value.KindString, kind == value.KindNumber, kind == value.KindBool,
		kind == value.KindUnknown && known.mayBecome(stringType):
		return t.Value
	}
	s.report(diag.Errorf(ref.pos(), "%s is %s, which cannot be part of a string", ref, t.noun()).WithHint("%s", hint))
	return value.Unknown()
}

// interpolation parses a string. Its messages do not quote the text, which may be a secret.
func (p *parser) interpolation(node *yamldoc.Node) expr {
	if !strings.Contains(node.Text, "$") {
		return &constant{siteOf(node), term{Value: value.String(node.Text)}}
	}
	n := &interpolation{site: siteOf(node)}
	var text strings.Builder
	for rest := node.Text; rest != ""; {
		switch {
		case strings.HasPrefix(rest, "$$"):
			text.WriteByte('$')
			rest = rest[2:]
		case strings.HasPrefix(rest, "${"):
			path, after, err := parseAccess(rest[2:])
			if err != nil {
				return p.broken(node, diag.Errorf(node.Pos, "invalid reference: %v", err).WithHint("Write $${ for a literal ${."))
			}
			n.texts = append(n.texts, text.String())
			n.references = append(n.references, p.reference(n.site, path[0].Key, path[1:]))
			text.Reset()
			rest = after
		default:
			text.WriteByte(rest[0])
			rest = rest[1:]
		}
	}
	n.texts = append(n.texts, text.String())
	switch {
	case len(n.references) == 0:
		return &constant{n.site, term{Value: value.String(n.texts[0])}}
	case len(n.references) == 1 && n.texts[0] == "" && n.texts[1] == "":
		return n.references[0]
	}
	return n
}

// parseAccess reads what follows "${", up to and including the closing brace.
func parseAccess(text string) (path value.Path, rest string, err error) {
	for text != "" {
		var step value.Step
		switch text[0] {
		case '}':
			if len(path) == 0 || path[0].Kind != value.StepKey {
				return nil, "", errors.New("it must start with a name")
			}
			return path, text[1:], nil
		case '[':
			step, text, err = parseSubscript(text[1:])
		default:
			if len(path) > 0 {
				text = strings.TrimPrefix(text, ".")
			}
			end := strings.IndexAny(text, ".[}")
			if end < 0 {
				end = len(text)
			}
			// Pulumi YAML also accepts a.["b"].
			if step.Key, text = text[:end], text[end:]; end == 0 && strings.HasPrefix(text, "[") {
				continue
			} else if end == 0 {
				err = errors.New("a name is missing beside a dot")
			}
		}
		if err != nil {
			return nil, "", err
		}
		path = append(path, step)
	}
	return nil, "", errors.New("the closing } is missing")
}

func parseSubscript(text string) (value.Step, string, error) {
	if !strings.HasPrefix(text, `"`) {
		digits, rest, closed := strings.Cut(text, "]")
		index, err := strconv.Atoi(digits)
		if !closed || err != nil || index < 0 {
			return value.Step{}, "", errors.New(`expected [INDEX] or ["KEY"]; a computed key needs fn::expr`)
		}
		return indexStep(index), rest, nil
	}
	var key strings.Builder
	for i := 1; i < len(text); i++ {
		if strings.HasPrefix(text[i:], `"]`) {
			return value.Step{Key: key.String()}, text[i+2:], nil
		}
		if strings.HasPrefix(text[i:], `\"`) {
			i++
		}
		key.WriteByte(text[i])
	}
	return value.Step{}, "", errors.New(`the closing "] is missing`)
}
