package state

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/corbel-iac/corbel/internal/urn"
)

// Check verifies every invariant of the state; docs/state.md lists them.
func (s *State) Check() error {
	var problems []error
	placed := make(map[Key]bool, len(s.records))
	// Condemned records keep the edges of earlier programs, which may run the other way.
	liveNeeds := func(record *Record) []*Record {
		return slices.DeleteFunc(s.Needed(record), func(needed *Record) bool { return needed.Condemned || record.Condemned })
	}
	for _, record := range s.order(liveNeeds) {
		problems = append(problems, s.checkRecord(record))
		for _, needed := range liveNeeds(record) {
			if !placed[needed.Key] && needed != record {
				problems = append(problems, fmt.Errorf("%s and %s depend on each other", record.URN, needed.URN))
			}
		}
		placed[record.Key] = true
	}
	for _, operation := range s.Pending() {
		if operation.Action == Creating {
			problems = append(problems, s.checkEdges(operation.Record))
		}
	}
	return errors.Join(problems...)
}

// checkChanges verifies what an entry touched, so that none is journaled that cannot be loaded.
func (s *State) checkChanges(was *undo) error {
	suspects := append(slices.Sorted(maps.Keys(was.records)), was.root)
	var intents []*Operation
	for key := range was.pending {
		intents = append(intents, s.pending[key])
	}
	// A record that became another leaves behind whatever still refers to the first.
	for key, earlier := range was.records {
		now := s.records[key]
		if earlier == nil || now == nil {
			continue
		}
		if now.URN != earlier.URN || (earlier.IsProvider() && (now.Ref() != earlier.Ref() || !now.IsProvider())) {
			suspects, intents = slices.AppendSeq(suspects, maps.Keys(s.users[earlier.URN])), append(intents, s.Pending()...)
		}
	}
	for _, key := range suspects {
		if record := s.records[key]; record != nil {
			if err := s.checkRecord(record); err != nil {
				return err
			}
		}
	}
	for _, operation := range intents {
		if operation != nil && operation.Action == Creating {
			if err := s.checkEdges(operation.Record); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *State) checkRecord(record *Record) error {
	if _, err := urn.Parse(string(record.URN)); err != nil {
		return err
	}
	switch {
	case record.Key == 0:
		return fmt.Errorf("%s has no key", record.URN)
	case record.Type == "":
		return fmt.Errorf("%s has no type", record.URN)
	case record.Custom && record.ID.Text() == "" && !record.ID.IsUnknown():
		return fmt.Errorf("%s has no ID", record.URN)
	case record.IsRoot() && record.Key != s.root:
		return fmt.Errorf("%s is a second root resource", record.URN)
	case record.IsProvider() && record.Package.Source == "":
		return fmt.Errorf("%s does not say what implements it", record.URN)
	case record.Condemned && record.PendingReplacement:
		return fmt.Errorf("%s awaits both deletion and creation", record.URN)
	}
	return s.checkEdges(record)
}

func (s *State) checkEdges(record *Record) error {
	for _, u := range record.Needs() {
		if u == record.URN {
			return fmt.Errorf("%s depends on itself", record.URN)
		}
		if len(s.byURN[u]) == 0 {
			return fmt.Errorf("%s refers to %s, which is not in the state", record.URN, u)
		}
	}
	if record.Provider.URN == "" {
		if record.Custom && !record.IsProvider() {
			return fmt.Errorf("%s has no provider", record.URN)
		}
		return nil
	}
	if provider := s.Provider(record.Provider); provider == nil || !provider.IsProvider() {
		return fmt.Errorf("%s refers to the provider %s, which is not in the state", record.URN, record.Provider)
	}
	return nil
}
