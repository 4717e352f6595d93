package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/corbel-iac/corbel/internal/value"
)

// maxCandidates is how many elements may share a trait before it says too little to be worth
// following. It keeps pairing linear.
const maxCandidates = 8

// trait is something that an element may keep through an edit. Its hash only proposes
// pairs, so a collision does no harm.
type trait struct {
	hash   uint64
	weight float64
}

// matchSimilar pairs maps that are not yet taken and look like edits of each other. The
// result is in now's order.
func matchSimilar(was, now []*node, wasTaken, nowTaken []bool) (matches []match) {
	if !slices.Contains(wasTaken, false) || !slices.Contains(nowTaken, false) {
		return nil
	}
	// Only the traits that a new element asks about need counting.
	type holders struct {
		all  int
		free []int
	}
	index := map[uint64]*holders{}
	wanted := make([][]trait, len(now))
	unsettled := unknownKeys(now)
	for j, element := range now {
		if !nowTaken[j] {
			wanted[j] = appendTraits(make([]trait, 0, 2*len(element.parts)+2), element, unsettled)
		}
		for _, t := range wanted[j] {
			if index[t.hash] == nil {
				index[t.hash] = &holders{}
			}
		}
	}
	var traits []trait
	for i, element := range was {
		traits = appendTraits(traits[:0], element, unsettled)
		for _, t := range traits {
			if h := index[t.hash]; h != nil {
				if h.all++; !wasTaken[i] && len(h.free) <= maxCandidates {
					h.free = append(h.free, i)
				}
			}
		}
	}

	type candidate struct {
		match
		score float64
	}
	var candidates []candidate
	scores := map[int]float64{}
	for j := range now {
		clear(scores)
		for _, t := range wanted[j] {
			if h := index[t.hash]; len(h.free) <= maxCandidates {
				for _, i := range h.free {
					scores[i] += t.weight / float64(h.all)
				}
			}
		}
		for i, score := range scores {
			candidates = append(candidates, candidate{match{i, j}, score})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.score, a.score), a.now-b.now, a.was-b.was)
	})
	wasPaired, nowPaired := make([]bool, len(was)), make([]bool, len(now))
	for _, c := range candidates {
		if !wasPaired[c.was] && !nowPaired[c.now] && mostlyAlike(was[c.was], now[c.now]) {
			wasPaired[c.was], nowPaired[c.now] = true, true
			matches = append(matches, c.match)
		}
	}
	slices.SortFunc(matches, func(a, b match) int { return a.now - b.now })
	return matches
}

// unknownKeys are the fields that are unknown in some element, as computed ones are in a plan.
func unknownKeys(elements []*node) map[string]bool {
	keys := map[string]bool{}
	for _, element := range elements {
		for _, field := range element.parts {
			if field.value.IsUnknown() {
				keys[field.key] = true
			}
		}
	}
	return keys
}

// appendTraits gives each field, the whole map with any one field left out, and the whole map
// without its unsettled fields.
func appendTraits(traits []trait, element *node, unsettled map[string]bool) []trait {
	if element.value.Kind() != value.KindMap || element.value.IsSecret() {
		return traits
	}
	first := len(traits)
	var whole, settled uint64
	for _, field := range element.parts {
		t := trait{fieldHash(field), 1}
		if field.value.Kind() == value.KindBool {
			t.weight = 0.1
		}
		if whole += t.hash; !unsettled[field.key] {
			settled += t.hash
		}
		traits = append(traits, t)
	}
	const rest = 0.4
	for i := range element.parts {
		traits = append(traits, trait{^(whole - traits[first+i].hash), rest})
	}
	if len(unsettled) > 0 {
		traits = append(traits, trait{-settled, 1})
	}
	return append(traits, trait{^whole, rest})
}

func fieldHash(field *node) uint64 {
	mix := func(h uint64) uint64 {
		h *= 0x9e3779b97f4a7c15
		return h ^ h>>29
	}
	h := mix(uint64(field.id))
	for i := range len(field.key) {
		h = mix(h + uint64(field.key[i]))
	}
	return h
}

// mostlyAlike reports whether one field differs, or at most half do. A field that becomes
// unknown may well stay the same, and counts for neither.
func mostlyAlike(was, now *node) bool {
	same, different := 0, 0
	for a, b := range entries(was, now) {
		switch {
		case b != nil && b.value.IsUnknown():
		case a != nil && b != nil && a.id == b.id:
			same++
		default:
			different++
		}
	}
	return different <= max(1, same)
}

// labeller counts how many elements of a set have each field.
type labeller map[uint64]int

func newLabeller(elements []*node) labeller {
	counts := make(labeller, len(elements))
	for _, element := range elements {
		for _, field := range element.parts {
			counts[fieldHash(field)]++
		}
	}
	return counts
}

const maxLabelLength = 60

// label picks the field that best identifies an edited element: a name, some other string, or a number.
func (l labeller) label(was, now *node) (best value.Field) {
	bestRank := 0
	for a, b := range entries(was, now) {
		if a == nil || b == nil || a.id != b.id || l[fieldHash(a)] > 1 || a.value.IsSecret() || b.value.IsSecret() {
			continue
		}
		rank := 0
		switch text := a.value.Text(); {
		case text == "" || len(text) > maxLabelLength || a.value.Kind() == value.KindBool:
		case slices.Contains([]string{"name", "key", "id"}, strings.ToLower(a.key)):
			rank = 3
		case a.value.Kind() == value.KindString:
			rank = 2
		default:
			rank = 1
		}
		if rank > bestRank {
			best, bestRank = value.Field{Key: a.key, Value: a.value}, rank
		}
	}
	return best
}
