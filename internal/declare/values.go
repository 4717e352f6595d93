package declare

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// entry writes v after head, which is a key or a dash at the given indentation.
func (p *printer) entry(head string, v value.Value, indent string, at value.Path) {
	inner := indent + "  "
	line := func(text string) { p.out.WriteString(head + " " + text + "\n") }
	if reference, is := p.reference(v, at); is {
		line(reference)
		return
	}
	p.check(v, at)
	switch kind := v.Kind(); {
	case kind == value.KindString:
		line(text(escape(v.Text()), inner))
	case kind == value.KindList && v.Len() == 0:
		line("[]")
	case kind == value.KindMap && v.Len() == 0:
		line("{}")
	case slices.ContainsFunc(v.Fields(), isFunctionKey):
		p.out.WriteString(head + "\n")
		p.entry(inner+"fn::expr:", value.String(p.expression(v, at)), inner, at)
	case kind == value.KindList || kind == value.KindMap:
		// The first line of a list's element shares the line of its dash.
		lead := head + " "
		if !strings.HasSuffix(head, "-") {
			p.out.WriteString(head + "\n")
			lead = inner
		}
		for i, item := range v.Items() {
			p.entry(lead+"-", item, inner, at.Index(i))
			lead = inner
		}
		for _, field := range v.Fields() {
			p.entry(lead+scalar(escape(field.Key))+":", field.Value, inner, at.Key(field.Key))
			lead = inner
		}
	default:
		line(v.String())
	}
}

// reference spells a value that the program reads from elsewhere.
func (p *printer) reference(v value.Value, at value.Path) (string, bool) {
	var path value.Path
	switch origins := v.Origins(); {
	case v.Kind() == value.KindRef:
		path = value.KeyPath(v.Ref().URN.Name())
	case len(origins) == 1 && origins[0].Output != "":
		output, err := value.ParsePath(origins[0].Output)
		if err != nil {
			p.fail(at, "a copy of no valid output")
		}
		path = append(value.KeyPath(origins[0].Resource.Name()), output...)
	case v.IsSecret() && !v.IsNull():
		path = value.KeyPath(p.secretName(v, at))
	default:
		return "", false
	}
	var out strings.Builder
	for i, step := range path {
		switch {
		case step.Kind == value.StepIndex:
			out.WriteString("[" + strconv.Itoa(step.Index) + "]")
		case step.Key == "" || strings.ContainsFunc(step.Key, func(r rune) bool { return !isWordy(r) && r != '-' }):
			out.WriteString(`["` + strings.ReplaceAll(step.Key, `"`, `\"`) + `"]`)
		case i > 0:
			out.WriteString("." + step.Key)
		default:
			out.WriteString(step.Key)
		}
	}
	return scalar("${" + out.String() + "}"), true
}

func (p *printer) check(v value.Value, at value.Path) {
	switch kind := v.Kind(); {
	case kind == value.KindUnknown:
		p.fail(at, "unknown")
	case kind == value.KindAsset || kind == value.KindArchive:
		p.fail(at, "an "+kind.String())
	case !utf8.ValidString(v.Text()) || slices.ContainsFunc(v.Fields(), func(f value.Field) bool { return !utf8.ValidString(f.Key) }):
		p.fail(at, "text that is not UTF-8")
	}
}

// isFunctionKey matches a key that would be read as a call. No quoting prevents that.
func isFunctionKey(f value.Field) bool { return strings.HasPrefix(f.Key, "fn::") }

// expression spells v in CEL, with each dollar sign as an escape so that none is doubled.
func (p *printer) expression(v value.Value, at value.Path) string {
	quote := func(text string) string { return strings.ReplaceAll(strconv.Quote(text), "$", `\x24`) }
	if reference, is := p.reference(v, at); is {
		return p.variable(reference)
	}
	var parts []string
	switch p.check(v, at); {
	case v.Kind() == value.KindString:
		return quote(v.Text())
	case v.Kind() == value.KindList:
		for i, item := range v.Items() {
			parts = append(parts, p.expression(item, at.Index(i)))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case v.Kind() == value.KindMap:
		for _, field := range v.Fields() {
			parts = append(parts, quote(field.Key)+": "+p.expression(field.Value, at.Key(field.Key)))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return v.String()
}

// variable gives a reference a name that CEL can spell.
func (p *printer) variable(reference string) string {
	name := "part1"
	for i := 2; p.names[name]; i++ {
		name = "part" + strconv.Itoa(i)
	}
	p.names[name], p.variables = true, append(p.variables, "  "+name+": "+reference+"\n")
	return name
}

// escape doubles the dollar signs that would be read as something else.
func escape(text string) string {
	var out strings.Builder
	for i := range len(text) {
		if strings.HasPrefix(text[i:], "$$") || strings.HasPrefix(text[i:], "${") {
			out.WriteByte('$')
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

// text writes several lines as a block, if that keeps every byte.
func text(s, indent string) string {
	body, ended := strings.CutSuffix(s, "\n")
	if !strings.Contains(body, "\n") || strings.ContainsAny(body[:1], " \t\n") || strings.ContainsAny(body[len(body)-1:], " \t\n") ||
		strings.Contains(body, " \n") || strings.ContainsFunc(body, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) }) {
		return scalar(s)
	}
	lines := []string{"|-"}
	if ended {
		lines[0] = "|"
	}
	for line := range strings.SplitSeq(body, "\n") {
		if line != "" {
			line = indent + line
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// scalar writes text on one line, in quotes unless every version of YAML reads it as a string.
func scalar(s string) string {
	first, _ := utf8.DecodeRuneInString(s)
	numeric := !strings.ContainsFunc(s, func(r rune) bool { return !strings.ContainsRune("0123456789abcdefABCDEFxXoOTZ_.:+- ", r) }) && unicode.IsDigit(first)
	switch {
	case printable(s) != s:
		return strconv.Quote(s)
	case (isWordy(first) || first == '/' || first == '$') && !numeric && yamldoc.PlainKind(s) == yamldoc.String &&
		!strings.Contains(s+" ", ": ") && !strings.Contains(s, " #") && !strings.HasSuffix(s, " ") &&
		!slices.Contains([]string{"y", "n", "yes", "no", "on", "off"}, strings.ToLower(s)):
		return s
	case strings.ContainsAny(s, `"\`):
		return "'" + strings.ReplaceAll(s, "'", "''") + "'"
	}
	return `"` + s + `"`
}

func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, s)
}

func isWordy(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }
