package diff

import (
	"slices"
	"sort"
)

// match pairs a position in the old sequence with one in the new.
type match struct{ was, now int }

// walk goes from one pair of positions to another along ordered matches, which count from the
// first pair. It reports each match and each gap between them.
func walk(from, to match, matches []match, gap func(from, to match), matched func(match)) {
	at := from
	for _, m := range matches {
		m = match{from.was + m.was, from.now + m.now}
		if at != m {
			gap(at, m)
		}
		matched(m)
		at = match{m.was + 1, m.now + 1}
	}
	if at != to {
		gap(at, to)
	}
}

// align finds equal elements that keep their order: as many as there can be if the sequences
// are close, and otherwise a good many, in near-linear time either way.
func align(was, now []int) []match {
	if matches, ok := alignExactly(was, now); ok {
		return matches
	}
	return inOrder(matchEqual(was, now))
}

// maxEdits bounds the exact search, which takes time in proportion to length times edits.
const maxEdits = 512

// alignExactly is Myers's algorithm. reach[d][i] is how far into was d edits lead on the
// diagonal was-now = 2i-d.
func alignExactly(was, now []int) ([]match, bool) {
	var reach [][]int
	origin := func(d, i int) (previous, x int) {
		switch {
		case d == 0:
			return 0, 0
		case i == 0 || (i < d && reach[d-1][i-1] < reach[d-1][i]):
			return i, reach[d-1][i]
		}
		return i - 1, reach[d-1][i-1] + 1
	}
	for d := range maxEdits + 1 {
		reach = append(reach, make([]int, d+1))
		for i := range d + 1 {
			_, x := origin(d, i)
			y := x - (2*i - d)
			for x < len(was) && y < len(now) && was[x] == now[y] {
				x, y = x+1, y+1
			}
			if reach[d][i] = x; x < len(was) || y < len(now) {
				continue
			}
			var matches []match
			for ; d >= 0; d-- {
				previous, start := origin(d, i)
				for x := reach[d][i] - 1; x >= start; x-- {
					matches = append(matches, match{x, x - (2*i - d)})
				}
				i = previous
			}
			slices.Reverse(matches)
			return matches, true
		}
	}
	return nil, false
}

// matchEqual pairs each element's nth occurrence in now with its nth in was, in now's order.
func matchEqual(was, now []int) (matches []match) {
	positions := make(map[int][]int, len(was))
	for i, id := range was {
		positions[id] = append(positions[id], i)
	}
	for j, id := range now {
		if left := positions[id]; len(left) > 0 {
			matches, positions[id] = append(matches, match{left[0], j}), left[1:]
		}
	}
	return matches
}

// inOrder keeps the most matches that do not cross, of those given in now's order.
func inOrder(matches []match) []match {
	var ends []int // ends[n] closes the best run of n+1 matches
	previous := make([]int, len(matches))
	for i, m := range matches {
		n := sort.Search(len(ends), func(n int) bool { return matches[ends[n]].was > m.was })
		if n > 0 {
			previous[i] = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, i)
		}
		ends[n] = i
	}
	kept := make([]match, len(ends))
	for n := len(ends) - 1; n >= 0; n-- {
		if kept[n] = matches[ends[n]]; n > 0 {
			ends[n-1] = previous[ends[n]]
		}
	}
	return kept
}
