package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Move takes resources from one stack to another.
type Move struct {
	// Leaving has dependents first.
	Leaving []urn.URN
	// Arrival is the entry for the other stack.
	Arrival state.Entry
}

// NewMove moves the picked records and their descendants into the state theirs, whose root
// has the given URN. Their providers are copied. Its warnings name the edges that it cuts.
func NewMove(ours *state.State, picked []*state.Record, theirs *state.State, root urn.URN) (move Move, problems diag.List) {
	ordered, leaving := ours.Ordered(), map[urn.URN]bool{}
	for _, record := range picked {
		leaving[record.URN] = true
	}
	serving := map[urn.ProviderRef]bool{}
	for _, record := range ordered {
		if leaving[record.URN] = leaving[record.URN] || leaving[record.Parent]; leaving[record.URN] {
			move.Leaving, serving[record.Provider] = append(move.Leaving, record.URN), true
			problems = append(problems, mayLeave(ours, record)...)
		}
	}
	slices.Reverse(move.Leaving)
	if problems = append(problems, stranded(ours, leaving)...); len(problems) > 0 {
		return move, problems
	}
	a := newArrival(theirs, root)
	for _, record := range ordered {
		if leaving[record.URN] || (record.IsProvider() && serving[record.Ref()]) {
			problems = append(problems, a.take(record)...)
		}
	}
	move.Arrival = a.entry
	return move, problems
}

// Departure is the entry that removes what has left.
func Departure(ours *state.State, leaving []urn.URN) (entry state.Entry) {
	for _, u := range leaving {
		for _, record := range ours.Generations(u) {
			entry.Remove = append(entry.Remove, record.Key)
		}
	}
	return entry
}

func mayLeave(ours *state.State, record *state.Record) diag.List {
	switch {
	case record.IsRoot():
		return diag.List{{URN: record.URN, Message: "the root resource stays with its stack"}}
	case record.Condemned || record.PendingReplacement:
		return diag.List{{URN: record.URN, Message: "it is in the middle of a replacement", Hint: "Finish that first, with an update."}}
	case ours.PendingOn(record.Key) != nil:
		return diag.List{{URN: record.URN, Message: "it is in doubt", Hint: "Settle that first, with `corbel recover`."}}
	}
	return nil
}

// stranded refuses each record that stays, and needs one that leaves.
func stranded(ours *state.State, leaving map[urn.URN]bool) (problems diag.List) {
	records := ours.Records()
	for _, operation := range ours.Pending() {
		records = append(records, operation.Record)
	}
	for _, record := range records {
		for _, needed := range record.Needs() {
			if leaving[needed] && !leaving[record.URN] {
				problems = append(problems, diag.Diagnostic{
					URN: record.URN, Message: fmt.Sprintf("it depends on %s, which would move without it", needed.Name()),
					Hint: "Move both, or first update it so that it no longer does.",
				})
			}
		}
	}
	return problems
}

// arrival builds the entry for the stack that resources move to.
type arrival struct {
	theirs *state.State
	root   urn.URN
	entry  state.Entry
	// urns and providers lead from what has been taken to what it is there.
	urns      map[urn.URN]urn.URN
	providers map[urn.ProviderRef]urn.ProviderRef
	tracked   map[[3]string]urn.URN
	// taken holds the URNs there that have no record yet.
	taken map[urn.URN]bool
}

func servedObject(record *state.Record) [3]string {
	return [3]string{record.Provider.String(), record.Type, record.ID.Text()}
}

func newArrival(theirs *state.State, root urn.URN) *arrival {
	a := &arrival{
		theirs: theirs.Clone(), root: root, taken: map[urn.URN]bool{},
		urns: map[urn.URN]urn.URN{}, providers: map[urn.ProviderRef]urn.ProviderRef{}, tracked: map[[3]string]urn.URN{},
	}
	if theirs.Root() != nil {
		a.root = theirs.Root().URN
	} else {
		now := time.Now().UTC()
		a.entry.Put = []*state.Record{{Key: a.theirs.NewKey(), URN: root, Type: urn.StackType, Inputs: value.Map(), Created: now, Modified: now}}
	}
	for _, record := range theirs.Records() {
		if record.HasObject() && !record.External && record.ID.Text() != providers.NoID {
			a.tracked[servedObject(record)] = record.URN
		}
	}
	for _, operation := range theirs.Pending() {
		a.taken[operation.Record.URN] = true
	}
	return a
}

// take must have been given all that the record needs and that comes along.
func (a *arrival) take(record *state.Record) (problems diag.List) {
	parent := a.urns[record.Parent]
	if parent == "" && record.Parent != "" {
		parent = a.root
	}
	to := urn.New(a.root.Stack(), a.root.Project(), parent, record.Type, record.URN.Name())
	kept := record.Relinked(func(u urn.URN) urn.URN {
		if a.urns[u] == "" {
			return ""
		}
		return u
	})
	for _, needed := range record.Needs() {
		if a.urns[needed] == "" && needed != record.Parent {
			problems = append(problems, diag.Diagnostic{Severity: diag.Warning, URN: record.URN, Message: "it loses its dependency on " + needed.Name() + ", which stays"})
		}
	}
	a.urns[record.URN] = to
	moved := state.Entry{Put: []*state.Record{kept}}.Renamed(func(u urn.URN) urn.URN { return cmp.Or(a.urns[u], u) }).Put[0]
	moved.Key, moved.Parent, moved.Provider, moved.Aliases = a.theirs.NewKey(), parent, a.providers[record.Provider], nil
	refuse := func(message, hint string) diag.List {
		return diag.List{{URN: record.URN, Message: fmt.Sprintf("stack '%s' %s", a.root.Stack(), message), Hint: hint}}
	}
	switch existing := a.theirs.Live(to); {
	case existing != nil && record.IsProvider():
		a.providers[record.Ref()] = existing.Ref()
		if existing.Package.Source != record.Package.Source || !existing.Inputs.Revealed().Equal(record.Inputs.Revealed()) {
			return refuse("has a provider of this name with another source or configuration", "It may not reach the same objects. Make the two alike first.")
		}
		return nil
	case len(a.theirs.Generations(to)) > 0 || a.taken[to]:
		return refuse("has a resource of this name already", "Rename one of them first.")
	case moved.HasObject() && !moved.External && a.tracked[servedObject(moved)] != "":
		return refuse("tracks its object already, as "+a.tracked[servedObject(moved)].Name(), "Forget one of them.")
	case record.Condemned:
		return refuse("cannot take a provider that is being replaced", "Finish that first, with an update.")
	case record.IsProvider():
		a.providers[record.Ref()] = moved.Ref()
	}
	a.entry.Put, a.taken[to] = append(a.entry.Put, moved), true
	return problems
}
