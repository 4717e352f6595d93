package codegen

import (
	"html"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// pulumiMarkup finds examples, and the spans that spell a name for each language.
var pulumiMarkup = sync.OnceValues(func() (examples, spans *regexp.Regexp) {
	return regexp.MustCompile(`(?s)\{\{% examples %\}\}.*?\{\{% /examples %\}\}|<!--Start PulumiCodeChooser -->.*?<!--End PulumiCodeChooser -->`),
		regexp.MustCompile(`(?s)<span pulumi-lang-(?:nodejs="([^"]*)")?[^>]*>(.*?)</span>`)
})

// CleanText is a schema's description without Pulumi's examples and markup. The result is valid UTF-8,
// its only control character is the line feed, and it has no invisible formatting. It may still hold
// whatever ends a comment or a string in some language.
func CleanText(text string) string {
	if strings.Contains(text, "{{% ") || strings.Contains(text, "PulumiCodeChooser") || strings.Contains(text, "<span ") {
		examples, spans := pulumiMarkup()
		text = spans.ReplaceAllStringFunc(examples.ReplaceAllString(text, ""), func(span string) string {
			parts := spans.FindStringSubmatch(span)
			if parts[1] == "" {
				return parts[2]
			}
			return html.UnescapeString(parts[1])
		})
	}
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || (r >= ' ' && r < unicode.MaxASCII):
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsGraphic(r):
			return -1
		}
		return r
	}, text)
	if !strings.Contains(text, "\n") {
		return strings.TrimSpace(text)
	}
	var kept []string
	inExamples := false
	for line := range strings.SplitSeq(text, "\n") {
		if line = strings.TrimRight(line, " "); strings.HasPrefix(line, "## ") {
			inExamples = strings.HasPrefix(line, "## Example") || line == "## Import"
		}
		if !inExamples && (line != "" || (len(kept) > 0 && kept[len(kept)-1] != "")) {
			kept = append(kept, line)
		}
	}
	return strings.TrimSpace(strings.Join(kept, "\n"))
}

// Wrap breaks a text's lines at spaces, so that they have at most width bytes where their words allow.
func Wrap(text string, width int) (lines []string) {
	for paragraph := range strings.SplitSeq(text, "\n") {
		line := ""
		for word := range strings.FieldsSeq(paragraph) {
			switch {
			case line == "":
				line = word
			case len(line)+1+len(word) > width:
				lines, line = append(lines, line), word
			default:
				line += " " + word
			}
		}
		lines = append(lines, line)
	}
	return lines
}
