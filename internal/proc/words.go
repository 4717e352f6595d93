package proc

import (
	"errors"
	"strings"
	"unicode"
)

// SplitWords splits text as a shell would, and expands nothing.
func SplitWords(text string) ([]string, error) {
	var words []string
	var word strings.Builder
	var quote rune
	var started, escaped bool
	for _, r := range text {
		switch {
		case escaped:
			word.WriteRune(r)
			escaped = false
		case r == '\\' && quote != '\'':
			started, escaped = true, true
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			started, quote = true, r
		case quote == 0 && unicode.IsSpace(r):
			if started {
				words, started = append(words, word.String()), false
				word.Reset()
			}
		default:
			word.WriteRune(r)
			started = true
		}
	}
	if quote != 0 || escaped {
		return nil, errors.New("ends inside a quotation or after a backslash")
	}
	if started {
		words = append(words, word.String())
	}
	return words, nil
}
