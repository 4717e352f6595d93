package state

import (
	"fmt"
	"slices"

	"github.com/corbel-iac/corbel/internal/urn"
)

// Reconcile adapts the result of an operation, which its writer could not journal, to a state
// that other writers may have changed since. It reports false if the result adds nothing.
func (s *State) Reconcile(result Entry, action Action) (Entry, bool, error) {
	operation := s.Operation(result.End)
	if operation == nil {
		// Someone settled the operation another way. Reading has covered an update or a
		// delete, but a created object may be tracked by nothing.
		if action != Creating || len(result.Put) == 0 {
			return Entry{}, false, nil
		}
		return s.adoptStray(result.Put[0])
	}
	entry := Entry{End: result.End}
	for _, record := range result.Put {
		switch {
		case record.Key == operation.Record.Key:
			record = s.withKnownEdges(record)
		case record.Condemned && operation.Action == Creating:
			// The writer never journaled this key, so another may have taken it.
			record = s.withKnownEdges(record)
			record.Key = s.NewKey()
		case s.untouched(record):
			record = s.withKnownEdges(record)
		default:
			continue
		}
		entry.Put = append(entry.Put, record)
	}
	for _, key := range result.Remove {
		if s.records[key] != nil && (key == operation.Record.Key || s.pending[key] == nil) {
			entry.Remove = append(entry.Remove, key)
		}
	}
	return entry, true, nil
}

// untouched reports whether the state still has the object that record describes.
func (s *State) untouched(record *Record) bool {
	current := s.records[record.Key]
	return current != nil && current.Generation == record.Generation && s.pending[record.Key] == nil
}

func (s *State) adoptStray(created *Record) (Entry, bool, error) {
	if slices.ContainsFunc(s.Records(), func(r *Record) bool { return r.Type == created.Type && r.ID.Equal(created.ID) }) {
		return Entry{}, false, nil
	}
	if s.Provider(created.Provider) == nil {
		return Entry{}, false, fmt.Errorf("%s was created with the ID %s, but its provider has left the state since", created.URN, created.ID)
	}
	stray := s.withKnownEdges(created)
	stray.Key = s.NewKey()
	// The resource was created again in the meantime, and that object is the one in use.
	stray.Condemned = s.Live(stray.URN) != nil ||
		slices.ContainsFunc(s.Pending(), func(o *Operation) bool { return o.Record.URN == stray.URN })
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
