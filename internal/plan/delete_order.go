package plan

import (
	"cmp"
	"slices"

	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
)

// Deletion is one record's place in a teardown.
type Deletion struct {
	Record *state.Record
	// Waits counts the deletions that must end before this one, each of which has it in Frees.
	Waits int
	Frees []*Deletion
	// Carrier, if set, takes this object with it. The record leaves the state only together
	// with the carrier's, so that a failed delete loses neither.
	Carrier *Deletion
	Riders  []*Deletion
}

// DeleteOrder arranges records so that each goes before those that it needs. Only records
// for which carries is true take their deletedWith dependents with them.
func DeleteOrder(records []*state.Record, carries func(*state.Record) bool) []*Deletion {
	all := make([]*Deletion, len(records))
	for i, record := range records {
		all[i] = &Deletion{Record: record}
	}
	slices.SortFunc(all, func(a, b *Deletion) int {
		return cmp.Or(cmp.Compare(a.Record.URN, b.Record.URN), cmp.Compare(a.Record.Key, b.Record.Key))
	})
	byURN := make(map[urn.URN][]*Deletion, len(all))
	for _, deletion := range all {
		byURN[deletion.Record.URN] = append(byURN[deletion.Record.URN], deletion)
	}
	for _, deletion := range all {
		for _, u := range deletion.Record.Needs() {
			deletion.Frees = append(deletion.Frees, byURN[u]...)
		}
	}
	freeDescendants(all, byURN)
	ordered := linearize(all)
	for _, deletion := range slices.Backward(ordered) {
		if carrier := carrierOf(deletion); carrier != nil && carries(carrier.Record) && carries(deletion.Record) && !deletion.Record.IsProvider() {
			deletion.Carrier = cmp.Or(carrier.Carrier, carrier)
		}
	}
	for _, deletion := range ordered {
		if deletion.Carrier != nil {
			deletion.Carrier.Riders = append(deletion.Carrier.Riders, deletion)
		}
	}
	return ordered
}

// freeDescendants makes whatever depends on a component, from outside it, go before its descendants.
func freeDescendants(all []*Deletion, byURN map[urn.URN][]*Deletion) {
	ancestors := func(deletion *Deletion) (found []urn.URN) {
		for parent := byURN[deletion.Record.Parent]; len(parent) > 0 && !parent[0].Record.Custom && !parent[0].Record.IsRoot(); parent = byURN[parent[0].Record.Parent] {
			found = append(found, parent[0].Record.URN)
		}
		return found
	}
	descendants := map[urn.URN][]*Deletion{}
	for _, deletion := range all {
		for _, ancestor := range ancestors(deletion) {
			descendants[ancestor] = append(descendants[ancestor], deletion)
		}
	}
	for _, deletion := range all {
		for _, u := range deletion.Record.Dependencies {
			if len(descendants[u]) == 0 || slices.Contains(ancestors(deletion), u) {
				continue
			}
			for _, descendant := range descendants[u] {
				// A child may take an input from the very resource that waits for its parent.
				if !reaches(descendant, deletion, map[*Deletion]bool{}) {
					deletion.Frees = append(deletion.Frees, descendant)
				}
			}
		}
	}
}

// carrierOf finds the object that a deletedWith object lies in. An old object lies in an old
// one if there is any; a live one is never known to.
func carrierOf(rider *Deletion) (carrier *Deletion) {
	for _, needed := range rider.Frees {
		switch {
		case needed.Record.URN != rider.Record.DeletedWith:
		case needed.Record.Condemned == rider.Record.Condemned:
			return needed
		case rider.Record.Condemned:
			carrier = needed
		}
	}
	return carrier
}

// linearize sorts deletions topologically, sets Waits, and drops the edges of any cycle.
func linearize(all []*Deletion) []*Deletion {
	waits := make(map[*Deletion]int, len(all))
	for _, deletion := range all {
		for _, freed := range deletion.Frees {
			waits[freed]++
		}
	}
	ordered, placed := make([]*Deletion, 0, len(all)), make(map[*Deletion]bool, len(all))
	place := func(deletion *Deletion) { ordered, placed[deletion] = append(ordered, deletion), true }
	for _, deletion := range all {
		if waits[deletion] == 0 {
			place(deletion)
		}
	}
	for next := 0; next < len(all); next++ {
		if next == len(ordered) {
			place(cycleBreaker(all, placed))
		}
		deletion := ordered[next]
		deletion.Frees = slices.DeleteFunc(deletion.Frees, func(freed *Deletion) bool { return placed[freed] })
		for _, freed := range deletion.Frees {
			freed.Waits++
			if waits[freed]--; waits[freed] == 0 {
				place(freed)
			}
		}
	}
	return ordered
}

// cycleBreaker picks the deletion to start with when all that remain wait for another.
// Edges name resources, not generations, so an edge that a program reversed makes a cycle
// through an old object. Nothing newer uses the oldest of those.
func cycleBreaker(all []*Deletion, placed map[*Deletion]bool) *Deletion {
	remaining := slices.DeleteFunc(slices.Clone(all), func(deletion *Deletion) bool { return placed[deletion] })
	slices.SortFunc(remaining, func(a, b *Deletion) int { return cmp.Compare(a.Record.Key, b.Record.Key) })
	for _, candidate := range remaining {
		if candidate.Record.Condemned && reaches(candidate, candidate, map[*Deletion]bool{}) {
			return candidate
		}
	}
	return remaining[0]
}

func reaches(from, to *Deletion, seen map[*Deletion]bool) bool {
	return slices.ContainsFunc(from.Frees, func(freed *Deletion) bool {
		if seen[freed] {
			return false
		}
		seen[freed] = true
		return freed == to || reaches(freed, to, seen)
	})
}
