package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// State is the fold of a journal. It is not safe for concurrent use.
type State struct {
	records map[Key]*Record
	// byURN holds the live record and any condemned ones.
	byURN map[urn.URN][]Key
	// users holds, for each URN, the records with an edge to it.
	users   map[urn.URN]map[Key]struct{}
	pending map[Key]*Operation
	root    Key
	lastKey Key
	// undo is set while an entry is being applied.
	undo *undo
}

// New returns the state of a stack that has nothing.
func New() *State {
	return &State{
		records: map[Key]*Record{},
		byURN:   map[urn.URN][]Key{},
		users:   map[urn.URN]map[Key]struct{}{},
		pending: map[Key]*Operation{},
	}
}

// Clone returns a state that changes independently. Records are shared.
func (s *State) Clone() *State {
	c := &State{
		records: maps.Clone(s.records), byURN: maps.Clone(s.byURN), pending: maps.Clone(s.pending),
		users: make(map[urn.URN]map[Key]struct{}, len(s.users)), root: s.root, lastKey: s.lastKey,
	}
	for u, users := range s.users {
		c.users[u] = maps.Clone(users)
	}
	return c
}

// NewKey returns a key that no record has had.
func (s *State) NewKey() Key {
	s.lastKey++
	return s.lastKey
}

// Len counts the records.
func (s *State) Len() int { return len(s.records) }

// Get finds a record by key, or returns nil.
func (s *State) Get(key Key) *Record { return s.records[key] }

// Live finds the record of a URN that is not condemned, or returns nil.
func (s *State) Live(u urn.URN) *Record {
	for _, key := range s.byURN[u] {
		if record := s.records[key]; !record.Condemned {
			return record
		}
	}
	return nil
}

// Generations lists every record of a URN, live or condemned.
func (s *State) Generations(u urn.URN) []*Record { return s.lookup(s.byURN[u]) }

// Provider finds the record that a reference names, or returns nil.
func (s *State) Provider(ref urn.ProviderRef) *Record {
	for _, key := range s.byURN[ref.URN] {
		if record := s.records[key]; record.ID.Text() == ref.ID {
			return record
		}
	}
	return nil
}

// Root is the stack's own record, or nil.
func (s *State) Root() *Record { return s.records[s.root] }

// Outputs are the stack's outputs, as a map.
func (s *State) Outputs() value.Value {
	if root := s.Root(); root != nil && !root.Outputs.IsNull() {
		return root.Outputs
	}
	return value.Map()
}

// Users lists the records that have an edge to a URN, by key.
func (s *State) Users(u urn.URN) []*Record { return s.lookup(slices.Sorted(maps.Keys(s.users[u]))) }

// Records lists every record, by key.
func (s *State) Records() []*Record { return s.lookup(slices.Sorted(maps.Keys(s.records))) }

func (s *State) lookup(keys []Key) []*Record {
	records := make([]*Record, len(keys))
	for i, key := range keys {
		records[i] = s.records[key]
	}
	return records
}

// Pending lists the operations that began and have no recorded end.
func (s *State) Pending() []*Operation {
	return slices.SortedFunc(maps.Values(s.pending), func(a, b *Operation) int { return cmp.Compare(a.Record.Key, b.Record.Key) })
}

// PendingOn finds the operation that is open on a record, or returns nil.
func (s *State) PendingOn(key Key) *Operation { return s.pending[key] }

// Needed resolves a record's edges: each to the live record if there is one.
func (s *State) Needed(record *Record) []*Record {
	var needed []*Record
	for _, u := range record.Needs() {
		target := s.Live(u)
		if u == record.Provider.URN {
			target = s.Provider(record.Provider)
		} else if keys := s.byURN[u]; target == nil && len(keys) > 0 {
			target = s.records[slices.Min(keys)]
		}
		if target != nil {
			needed = append(needed, target)
		}
	}
	return needed
}

// Ordered lists every record after those that it needs, and live ones first where that allows.
func (s *State) Ordered() []*Record { return s.order(s.Needed) }

func (s *State) order(needs func(*Record) []*Record) []*Record {
	records := s.Records()
	ordered, seen := make([]*Record, 0, len(records)), make(map[Key]bool, len(records))
	var visit func(*Record)
	visit = func(record *Record) {
		if seen[record.Key] {
			return
		}
		seen[record.Key] = true
		for _, needed := range needs(record) {
			visit(needed)
		}
		ordered = append(ordered, record)
	}
	for _, condemned := range []bool{false, true} {
		for _, record := range records {
			if record.Condemned == condemned {
				visit(record)
			}
		}
	}
	return ordered
}

// Dependents lists every record that needs u, directly or through live records, each after
// the listed records that it needs.
func (s *State) Dependents(u urn.URN) []*Record {
	var found []*Record
	seen := map[Key]bool{}
	var visit func(urn.URN)
	visit = func(needed urn.URN) {
		for _, user := range s.Users(needed) {
			if seen[user.Key] || user.URN == u {
				continue
			}
			seen[user.Key] = true
			if !user.Condemned {
				visit(user.URN)
			}
			found = append(found, user)
		}
	}
	visit(u)
	slices.Reverse(found)
	return found
}
