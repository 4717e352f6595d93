package diag

import (
	"fmt"
	"strings"
)

// longestSuggested keeps the quadratic comparison cheap on hostile input.
const longestSuggested = 200

// Nearest returns the candidate that word most likely misspells, or "".
func Nearest(word string, candidates []string) string {
	if len(word) > longestSuggested {
		return ""
	}
	best, bestDistance := "", max(2, len(word)/3)+1
	for _, candidate := range candidates {
		if gap := len(candidate) - len(word); gap >= bestDistance || -gap >= bestDistance {
			continue
		}
		if d := distance(strings.ToLower(word), strings.ToLower(candidate)); d < bestDistance && d < len(word) {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// Suggest is a hint naming the nearest candidate, or "".
func Suggest(word string, candidates []string) string {
	if nearest := Nearest(word, candidates); nearest != "" {
		return fmt.Sprintf("Did you mean %q?", nearest)
	}
	return ""
}

// distance is the Levenshtein distance.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			substitute := diagonal
			if a[i] != b[j] {
				substitute++
			}
			diagonal = row[j+1]
			row[j+1] = min(substitute, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
