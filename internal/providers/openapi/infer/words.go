package infer

import (
	"slices"
	"strings"
	"unicode"
)

// words splits a name at its separators and capitals, in lower case.
func words(name string) (found []string) {
	isSeparator := func(r rune) bool { return r >= unicode.MaxASCII || (!unicode.IsLetter(r) && !unicode.IsDigit(r)) }
	for part := range strings.FieldsFuncSeq(name, isSeparator) {
		start, upper := 0, func(at int) bool { return unicode.IsUpper(rune(part[at])) }
		for i := 1; i < len(part); i++ {
			if upper(i) && (!upper(i-1) || (i+1 < len(part) && unicode.IsLower(rune(part[i+1])))) {
				found, start = append(found, strings.ToLower(part[start:i])), i
			}
		}
		found = append(found, strings.ToLower(part[start:]))
	}
	return found
}

// folded is a name without its case and separators, for comparing.
func folded(name string) string { return strings.Join(words(name), "") }

func hasWord(text string, wanted ...string) bool {
	return slices.ContainsFunc(words(text), func(word string) bool { return slices.Contains(wanted, word) })
}

// pascal keeps the capitals that a name has, and is empty if it has no letters or digits.
func pascal(name string) string {
	var joined []byte
	starts := true
	for _, r := range name {
		if r >= unicode.MaxASCII || (!unicode.IsLetter(r) && !unicode.IsDigit(r)) {
			starts = true
			continue
		} else if starts {
			r = unicode.ToUpper(r)
		}
		joined, starts = append(joined, byte(r)), false
	}
	return string(joined)
}

func endsWith(text string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(strings.ToLower(text), suffix) })
}

func singular(noun string) string {
	switch {
	case endsWith(noun, "ss", "status", "alias", "series", "dns", "tls", "analysis") || len(noun) < 3:
		return noun
	case endsWith(noun, "ies") && !endsWith(noun, "cookies", "movies"):
		return noun[:len(noun)-3] + "y"
	case endsWith(noun, "sses", "xes", "shes", "ches", "statuses", "aliases") && !endsWith(noun, "caches"):
		return noun[:len(noun)-2]
	}
	return strings.TrimSuffix(noun, "s")
}

func plural(noun string) string {
	switch {
	case endsWith(noun, "s", "x", "ch", "sh"):
		return noun + "es"
	case endsWith(noun, "y") && !endsWith(noun, "ay", "ey", "oy"):
		return noun[:len(noun)-1] + "ies"
	}
	return noun + "s"
}
