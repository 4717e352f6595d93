package api

import (
	"cmp"
	"strings"
	"unicode"
)

// CamelCase is the name in programs of a name in an API: html_url is htmlUrl, and IPAddress is ipAddress.
// It is an identifier in every language: ASCII letters and digits, with a letter first.
func CamelCase(name string) string {
	if !strings.ContainsFunc(name, unicode.IsLower) {
		name = strings.ToLower(name)
	}
	if len(name) > 1 && unicode.IsDigit(rune(name[1])) {
		name = cmp.Or(map[byte]string{'+': "plus", '-': "minus"}[name[0]], name[:1]) + name[1:]
	}
	var out []rune
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		letters := []rune(word)
		if len(out) > 0 {
			letters[0] = unicode.ToUpper(letters[0])
		} else {
			lowerAcronym(letters)
		}
		out = append(out, letters...)
	}
	if len(out) == 0 || unicode.IsDigit(out[0]) {
		return "x" + string(out)
	}
	return string(out)
}

// lowerAcronym lowers leading capitals, but for one that starts the next word. The s of URLs and the v of IPv6 are no word.
func lowerAcronym(letters []rune) {
	isLower := func(i int) bool { return i < len(letters) && unicode.IsLower(letters[i]) }
	for i := 0; i < len(letters) && unicode.IsUpper(letters[i]); i++ {
		if i > 0 && isLower(i+1) && (isLower(i+2) || letters[i+1] != 's' && letters[i+1] != 'v') {
			return
		}
		letters[i] = unicode.ToLower(letters[i])
	}
}
