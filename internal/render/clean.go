package render

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// Clean makes text from users or providers safe to print within one line. Control characters
// (newlines too), invisible formatting and invalid UTF-8 are spelled out as escapes.
func Clean(text string) string {
	if isPrintableASCII(text) || !strings.ContainsFunc(text, func(r rune) bool { return r == utf8.RuneError || isUnsafe(r) }) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\n':
			out.WriteString(`\n`)
		case r == '\r':
			out.WriteString(`\r`)
		case r == '\t':
			out.WriteString(`\t`)
		case size == 1 && (r == utf8.RuneError || isUnsafe(r)):
			fmt.Fprintf(&out, `\x%02x`, text[0])
		case !isUnsafe(r):
			out.WriteString(text[:size])
		case r > 0xffff:
			fmt.Fprintf(&out, `\U%08x`, r)
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
		text = text[size:]
	}
	return out.String()
}

func isPrintableASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

func isUnsafe(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	// The two joiners are part of ordinary spelling in several scripts.
	return r != '\u200c' && r != '\u200d' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

// cleanLines splits a message into clean lines.
func cleanLines(text string) []string {
	lines := strings.Split(strings.TrimRight(text, "\r\n"), "\n")
	for i, line := range lines {
		lines[i] = Clean(strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\t", "    "))
	}
	return lines
}

func runeColumns(r rune) int {
	switch {
	case r < 0x300:
		return 1
	case r == '\ufe0f': // widens the symbol before it into an emoji
		return 1
	case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// measure finds the longest start of text that fits in limit columns. The text must be clean,
// apart from this package's own colours.
func measure(text string, limit int) (end, used int) {
	inColor := false
	for at, r := range text {
		if inColor || r == '\x1b' {
			inColor = r != 'm'
			continue
		}
		if used+runeColumns(r) > limit {
			return at, used
		}
		used += runeColumns(r)
	}
	return len(text), used
}

func columns(text string) int {
	if isPrintableASCII(text) {
		return len(text)
	}
	_, used := measure(text, 2*len(text))
	return used
}

// shorten cuts text to limit columns, and shows that it did.
func shorten(text string, limit int) string {
	if end, _ := measure(text, limit); end == len(text) {
		return text
	}
	if limit < 1 {
		return ""
	}
	end, _ := measure(text, limit-1)
	if strings.Contains(text[:end], "\x1b") {
		return text[:end] + "…" + resetColor
	}
	return text[:end] + "…"
}

func pad(text string, to int) string { return text + strings.Repeat(" ", max(0, to-columns(text))) }
