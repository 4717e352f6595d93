// Package naming takes identifiers apart.
package naming

import (
	"strings"
	"unicode"
)

// Words splits a name at its separators and capitals, and drops all but ASCII letters and digits.
func Words(name string) (words []string) {
	isWordy := func(r rune) bool { return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) }
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return !isWordy(r) }) {
		start := 0
		for i := 1; i < len(part); i++ {
			upper := func(at int) bool { return unicode.IsUpper(rune(part[at])) }
			if upper(i) && (!upper(i-1) || (i+1 < len(part) && unicode.IsLower(rune(part[i+1])))) {
				words, start = append(words, part[start:i]), i
			}
		}
		words = append(words, part[start:])
	}
	return words
}

// Pascal joins a name's words with capitals, and keeps those that it has. It is empty for a name with no words.
func Pascal(name string) string {
	var joined strings.Builder
	for _, word := range Words(name) {
		joined.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return joined.String()
}
