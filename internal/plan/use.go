package plan

import (
	"slices"

	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/value"
)

// An edge names a resource, which can have several objects while old ones await deletion.
// This file tells which of them a record uses.

// MayUse reports whether a record with an edge to a resource may use needed, which is one of
// that resource's generations. It does not if it names only others.
func MayUse(user, needed *state.Record, generations []*state.Record) bool {
	if len(generations) < 2 || len(user.InitErrors) > 0 || holdsID(user, needed) || liesIn(user, needed) {
		return true
	}
	return !slices.ContainsFunc(generations, func(other *state.Record) bool { return holdsID(user, other) })
}

// Followed picks, of a resource's generations, the one that a new record goes with: the live one,
// unless it names only an old one.
func Followed(record *state.Record, generations []*state.Record) (followed *state.Record) {
	for _, candidate := range generations {
		named := len(generations) > 1 && holdsID(record, candidate)
		if named && !candidate.Condemned {
			return candidate
		} else if named || (followed == nil && !candidate.Condemned) {
			followed = candidate
		}
	}
	return followed
}

func holdsID(user, needed *state.Record) bool {
	if id := needed.ID.Text(); id != "" {
		for node := range user.Inputs.Nodes() {
			if node.Kind() == value.KindString && node.Text() == id {
				return true
			}
		}
	}
	return false
}

// liesIn reports whether a record is known to be deleted with this very object.
func liesIn(rider, carrier *state.Record) bool {
	generation, known := rider.Follows[carrier.URN]
	return rider.DeletedWith == carrier.URN && known && generation == carrier.Generation
}

// takesFrom reports whether one of a record's inputs comes from a resource.
func takesFrom(user, needed *state.Record) bool {
	for _, dependencies := range user.PropertyDependencies {
		if slices.Contains(dependencies, needed.URN) {
			return true
		}
	}
	return false
}
