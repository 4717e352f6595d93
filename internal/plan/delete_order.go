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

// Fate is what a teardown does to a record's object.
type Fate uint8

// The fates.
const (
	Left Fate = iota
	Forgotten
	Removed
)

// DeleteOrder arranges records so that each goes before those that it needs.
func DeleteOrder(records []*state.Record, fate func(*state.Record) Fate) []*Deletion {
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
	if len(linearize(all)) < len(all) {
		breakCycles(all, byURN)
	}
	for _, deletion := range slices.Backward(linearize(all)) {
		if carrier := carrierOf(deletion, byURN); carrier != nil && fate(carrier.Record) != Left && fate(deletion.Record) != Left && !deletion.Record.IsProvider() {
			board(deletion, cmp.Or(carrier.Carrier, carrier), fate)
		}
	}
	ordered := linearize(all)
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

// carrierOf finds the object that a deletedWith object lies in. If there is any doubt about
// that there is none, and the object gets a delete of its own.
func carrierOf(rider *Deletion, byURN map[urn.URN][]*Deletion) *Deletion {
	record := rider.Record
	_, known := record.Follows[record.DeletedWith]
	found := slices.DeleteFunc(slices.Clone(byURN[record.DeletedWith]), func(carrier *Deletion) bool {
		if known {
			return !liesIn(record, carrier.Record)
		}
		return carrier.Record.Condemned != record.Condemned
	})
	if len(found) != 1 || !slices.Contains(rider.Frees, found[0]) {
		return nil
	}
	return found[0]
}

// board lets a rider go with its carrier, which then goes before all that the rider needs.
// Where one of those must itself go before the carrier, the rider gets a delete of its own.
func board(rider, carrier *Deletion, fate func(*state.Record) Fate) {
	var after []*Deletion
	for _, needed := range rider.Frees {
		switch {
		case needed == carrier || needed.Carrier == carrier || (needed.Record.URN == rider.Record.DeletedWith && !holdsID(rider.Record, needed.Record)):
		case !reaches(needed, carrier, map[*Deletion]bool{}):
			after = append(after, needed)
		case takesFrom(rider.Record, needed.Record) && fate(cmp.Or(needed.Carrier, needed).Record) == Removed && fate(rider.Record) == Removed && fate(carrier.Record) == Removed:
			return
		}
	}
	rider.Carrier = carrier
	for _, needed := range after {
		if !slices.Contains(carrier.Frees, needed) {
			carrier.Frees = append(carrier.Frees, needed)
		}
	}
}

// linearize sorts deletions topologically and sets Waits. It leaves out what a cycle holds up.
func linearize(all []*Deletion) (ordered []*Deletion) {
	waits := make(map[*Deletion]int, len(all))
	for _, deletion := range all {
		for _, freed := range deletion.Frees {
			waits[freed]++
		}
	}
	for _, deletion := range all {
		if deletion.Waits = waits[deletion]; deletion.Waits == 0 {
			ordered = append(ordered, deletion)
		}
	}
	for next := 0; next < len(ordered); next++ {
		for _, freed := range ordered[next].Frees {
			if waits[freed]--; waits[freed] == 0 {
				ordered = append(ordered, freed)
			}
		}
	}
	return ordered
}

// breakCycles drops from each cycle the edge that is least likely to be real. Edges name resources,
// not generations, so one that a program reversed makes a cycle through an old object.
func breakCycles(all []*Deletion, byURN map[urn.URN][]*Deletion) {
	sound := map[*Deletion]bool{}
	for _, start := range all {
		for cycle := findCycle(start, nil, sound); cycle != nil; cycle = findCycle(start, nil, sound) {
			weight := func(i int) int { return likelihood(cycle[i].Record, cycle[i+1].Record, byURN[cycle[i+1].Record.URN]) }
			weakest := 0
			for i := range len(cycle) - 1 {
				if weight(i) < weight(weakest) {
					weakest = i
				}
			}
			cycle[weakest].Frees = slices.DeleteFunc(cycle[weakest].Frees, func(freed *Deletion) bool { return freed == cycle[weakest+1] })
		}
	}
}

// findCycle returns a path that ends where it begins. sound gains the deletions that lead to none.
func findCycle(from *Deletion, path []*Deletion, sound map[*Deletion]bool) []*Deletion {
	if sound[from] {
		return nil
	} else if at := slices.Index(path, from); at >= 0 {
		return append(path[at:], from)
	}
	for _, freed := range from.Frees {
		if cycle := findCycle(freed, append(path, from), sound); cycle != nil {
			return cycle
		}
	}
	sound[from] = true
	return nil
}

// likelihood ranks an edge by the evidence that user uses this very object.
func likelihood(user, needed *state.Record, namesakes []*Deletion) int {
	var generations []*state.Record
	for _, namesake := range namesakes {
		generations = append(generations, namesake.Record)
	}
	switch {
	case holdsID(user, needed), liesIn(user, needed), user.Provider == needed.Ref():
		return 4
	case !MayUse(user, needed, generations), user.Provider.URN == needed.URN:
		return 0
	case user.Modified.Before(needed.Created):
		return 1
	case needed.Condemned && !user.Condemned:
		return 2
	}
	return 3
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
