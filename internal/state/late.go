package state

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/providers"
	"github.com/corbel-iac/corbel/internal/urn"
)

// Reconcile adapts the result of an operation, which its writer could not journal, to a state
// that other writers may have changed since. It reports false if the result adds nothing.
func (s *State) Reconcile(result Entry, action Action) (Entry, bool, error) {
	result = s.inThisStack(result)
	operation := s.Operation(result.End)
	if operation == nil {
		// Someone settled the operation another way. Reading has covered an update or a
		// delete, but a created object may be tracked by nothing.
		if action != Creating || len(result.Put) == 0 {
			return Entry{}, false, nil
		}
		return s.adoptStray(result.Put[0])
	}
	subject := operation.Record
	if len(result.Put)+len(result.Remove) > 0 && !slices.Contains(keysOf(result), subject.Key) {
		return Entry{}, false, fmt.Errorf("the result for %s does not fit its record, which has been edited since", subject.URN)
	}
	entry := Entry{End: result.End}
	for _, record := range result.Put {
		switch {
		case record.Key == subject.Key && operation.Action == Creating:
			record = withEdgesOf(record, subject)
		case record.Key == subject.Key:
			record = s.inPlaceOf(record, s.records[subject.Key])
		case record.Condemned && operation.Action == Creating:
			// The writer never journaled this key, so another may have taken it.
			record = s.inPlaceOf(record, cmp.Or(s.records[subject.Key], subject))
			record.Key, record.URN = s.NewKey(), subject.URN
		case s.rides(record.Key, result) && s.records[record.Key].Generation == record.Generation:
			record = s.inPlaceOf(record, s.records[record.Key])
		default:
			continue
		}
		entry.Put = append(entry.Put, record)
	}
	for _, key := range result.Remove {
		if key == subject.Key || s.rides(key, result) {
			entry.Remove = append(entry.Remove, key)
		}
	}
	return entry, true, nil
}

func keysOf(entry Entry) []Key {
	keys := slices.Clone(entry.Remove)
	for _, record := range entry.Put {
		keys = append(keys, record.Key)
	}
	return keys
}

// inThisStack follows a rename of the stack.
func (s *State) inThisStack(result Entry) Entry {
	root := s.Root()
	if root == nil || len(result.Put) == 0 {
		return result
	}
	was := result.Put[0].URN
	return result.Renamed(func(u urn.URN) urn.URN {
		if u.Stack() != was.Stack() || u.Project() != was.Project() {
			return u
		}
		return u.InStack(root.URN.Stack(), root.URN.Project())
	})
}

// rides reports whether a record still says that it goes with one that the result deletes.
func (s *State) rides(key Key, result Entry) bool {
	rider := s.records[key]
	return rider != nil && s.pending[key] == nil && slices.ContainsFunc(keysOf(result), func(carrier Key) bool {
		return s.records[carrier] != nil && s.records[carrier].URN == rider.DeletedWith
	})
}

// withEdgesOf places a created object where its intent is, which has followed every rename.
func withEdgesOf(created, intent *Record) *Record {
	c := created.Copy()
	c.URN, c.Parent, c.Provider, c.DeletedWith = intent.URN, intent.Parent, intent.Provider, intent.DeletedWith
	c.Dependencies, c.PropertyDependencies, c.ReplaceWith = intent.Dependencies, intent.PropertyDependencies, intent.ReplaceWith
	c.Sources, c.Follows = intent.Sources, intent.Follows
	return c
}

// inPlaceOf gives a late record the name that current has now, and its parent and provider if
// the late record's own are gone.
func (s *State) inPlaceOf(record, current *Record) *Record {
	record = s.withKnownEdges(record)
	record.URN, record.Parent = current.URN, cmp.Or(record.Parent, current.Parent)
	if s.Provider(record.Provider) == nil {
		record.Provider = current.Provider
	}
	return record
}

func (s *State) adoptStray(created *Record) (Entry, bool, error) {
	stray := s.withKnownEdges(created)
	for _, other := range s.Records() {
		if other.Type != created.Type || other.PendingReplacement || !other.ID.Equal(created.ID) {
			continue
		}
		identifying := created.ID.Text() != providers.NoID
		if other.URN == created.URN || (other.Key == created.Key && other.Created.Equal(created.Created)) ||
			(identifying && !other.External && other.Outputs.Equal(created.Outputs)) {
			return Entry{}, false, nil
		}
		// Some types give every object one ID. If this is the other's object after all,
		// deleting it would take that too.
		stray.RetainOnDelete = stray.RetainOnDelete || identifying
	}
	if s.Provider(created.Provider) == nil {
		return Entry{}, false, fmt.Errorf("%s was created with the ID %s, but its provider has left the state since", created.URN, created.ID)
	}
	stray.Key = s.NewKey()
	live, busy := s.Live(stray.URN), slices.ContainsFunc(s.Pending(), func(o *Operation) bool { return o.Record.URN == stray.URN })
	switch {
	case live != nil && live.PendingReplacement && !busy:
		stray.Key = live.Key
	case live != nil || busy:
		// The resource has another object, and that is the one in use.
		stray.Condemned, stray.Protect = true, false
	}
	return Entry{Put: []*Record{stray}}, true, nil
}

func (s *State) withKnownEdges(record *Record) *Record {
	return record.Relinked(func(u urn.URN) urn.URN {
		if len(s.byURN[u]) == 0 {
			return ""
		}
		return u
	})
}
