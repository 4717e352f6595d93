package infer

import (
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/naming"
)

// words splits a name at its separators and capitals, in lower case.
func words(name string) []string {
	found := naming.Words(name)
	for i, word := range found {
		found[i] = strings.ToLower(word)
	}
	return found
}

// folded is a name without its case and separators, for comparing.
func folded(name string) string { return strings.Join(words(name), "") }

func hasWord(text string, wanted ...string) bool {
	return slices.ContainsFunc(words(text), func(word string) bool { return slices.Contains(wanted, word) })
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
