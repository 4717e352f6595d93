package state

import (
	"fmt"
	"slices"
	"time"

	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// Action is what an operation does to an object, under Pulumi's name for it.
type Action string

// The actions.
const (
	Creating Action = "creating"
	Updating Action = "updating"
	Deleting Action = "deleting"
)

// Operation is the intent to change a real object. Until it ends, its outcome is in doubt.
type Operation struct {
	// ID is random, so that a late result finds its own operation and no other.
	ID     string
	Action Action
	Since  time.Time
	// Record is, for a create, the record to be, without an ID or outputs.
	// For other actions only its Key, URN and Type are set, and for an update its new dependencies.
	// Its Native.Private is what the provider has noted of the call's progress, if anything.
	Record *Record
}

// Entry is one atomic change of a state. Its parts apply in the order of its fields.
type Entry struct {
	// Reset forgets everything first.
	Reset bool
	// End is the ID of the operation whose outcome this entry records.
	End string
	// Put adds records, or replaces those with the same keys. A live record that comes back
	// under another URN is renamed, and every edge to it follows.
	Put []*Record
	// Remove drops records. With the last record of a URN go the edges to it, and its
	// children pass to its parent.
	Remove []Key
	Begin  []*Operation
}

// Snapshot is the entry that turns any state into this one.
func (s *State) Snapshot() Entry { return Entry{Reset: true, Put: s.Ordered(), Begin: s.Pending()} }

// Operation finds an open operation by ID, or returns nil.
func (s *State) Operation(id string) *Operation {
	for _, operation := range s.pending {
		if operation.ID == id {
			return operation
		}
	}
	return nil
}

// Apply folds one entry in, whole or not at all, at a cost that depends on the entry and not
// on the stack. It checks every invariant that is local to the records touched.
func (s *State) Apply(entry Entry) error {
	target := s
	if entry.Reset {
		target = New()
		target.lastKey = s.lastKey
	}
	was := &undo{root: target.root, records: map[Key]*Record{}, pending: map[Key]*Operation{}}
	target.undo = was
	err := target.fold(entry)
	if target.undo = nil; err == nil {
		err = target.checkChanges(was)
	}
	if err != nil {
		target.revert(was)
		return err
	}
	*s = *target
	return nil
}

func (s *State) fold(entry Entry) error {
	if entry.End != "" {
		operation := s.Operation(entry.End)
		if operation == nil {
			return fmt.Errorf("operation %s ends without having begun", entry.End)
		}
		s.setPending(operation.Record.Key, nil)
	}
	for _, record := range entry.Put {
		if err := s.put(record); err != nil {
			return err
		}
	}
	for _, key := range entry.Remove {
		if err := s.remove(key); err != nil {
			return err
		}
	}
	for _, operation := range entry.Begin {
		if err := s.begin(operation); err != nil {
			return err
		}
	}
	return nil
}

func (s *State) begin(operation *Operation) error {
	record := operation.Record
	switch {
	case operation.Action != Creating && operation.Action != Updating && operation.Action != Deleting:
		return fmt.Errorf("%s has an operation of the unknown type %q", record.URN, operation.Action)
	case s.pending[record.Key] != nil:
		return fmt.Errorf("%s has two operations open", record.URN)
	case operation.Action != Creating && s.records[record.Key] == nil:
		return fmt.Errorf("%s is being changed but has no record", record.URN)
	}
	s.setPending(record.Key, operation)
	return nil
}

func (s *State) put(record *Record) error {
	if other := s.Live(record.URN); other != nil && other.Key != record.Key && !record.Condemned {
		return fmt.Errorf("%s is recorded twice", record.URN)
	}
	earlier := s.records[record.Key]
	s.store(record)
	if earlier == nil || earlier.URN == record.URN || earlier.Condemned {
		return nil
	}
	for _, condemned := range s.Generations(earlier.URN) {
		condemned = condemned.Copy()
		condemned.URN = record.URN
		s.store(condemned)
	}
	for key, operation := range s.pending {
		if operation.Record.URN == earlier.URN {
			renamed := *operation
			renamed.Record = operation.Record.Copy()
			renamed.Record.URN = record.URN
			s.setPending(key, &renamed)
		}
	}
	s.relink(earlier.URN, func(user *Record) *Record { return user.Relinked(swap(earlier.URN, record.URN)) })
	return nil
}

func swap(from, to urn.URN) func(urn.URN) urn.URN {
	return func(u urn.URN) urn.URN {
		if u == from {
			return to
		}
		return u
	}
}

func (s *State) remove(key Key) error {
	record := s.records[key]
	if record == nil {
		return fmt.Errorf("record %d is removed but does not exist", key)
	}
	if s.pending[key] != nil {
		return fmt.Errorf("%s is removed while an operation on it is open", record.URN)
	}
	if record.IsProvider() {
		if served := s.Served(record); len(served) > 0 {
			return fmt.Errorf("%s is removed while it still serves %s", record.URN, served[0].URN)
		}
	}
	s.unstore(record)
	if len(s.byURN[record.URN]) > 0 {
		return nil
	}
	s.relink(record.URN, func(user *Record) *Record {
		detached := user.Relinked(swap(record.URN, ""))
		if user.Parent == record.URN && user.URN != record.Parent {
			detached.Parent = record.Parent
		}
		return detached
	})
	return nil
}

// Served lists the records, and the creates in doubt, that a provider serves.
func (s *State) Served(provider *Record) []*Record {
	served := s.Users(provider.URN)
	for _, operation := range s.Pending() {
		served = append(served, operation.Record)
	}
	return slices.DeleteFunc(served, func(record *Record) bool { return record.Provider != provider.Ref() })
}

// relink rewrites everything that has an edge to u.
func (s *State) relink(u urn.URN, rewrite func(*Record) *Record) {
	for _, user := range s.Users(u) {
		s.store(rewrite(user))
	}
	for key, operation := range s.pending {
		if slices.Contains(operation.Record.Needs(), u) {
			relinked := *operation
			relinked.Record = rewrite(operation.Record)
			s.setPending(key, &relinked)
		}
	}
}

// setPending opens or rewrites the operation on a key, or with nil ends it.
func (s *State) setPending(key Key, operation *Operation) {
	s.undo.keepOperation(key, s.pending[key])
	if operation == nil {
		delete(s.pending, key)
		return
	}
	s.pending[key], s.lastKey = operation, max(s.lastKey, key)
}

func (s *State) store(record *Record) {
	if earlier := s.records[record.Key]; earlier != nil {
		s.unstore(earlier)
	}
	s.undo.keepRecord(record.Key, nil)
	s.records[record.Key], s.lastKey = record, max(s.lastKey, record.Key)
	// Clones share these slices, so they are never changed in place.
	s.byURN[record.URN] = append(slices.Clip(s.byURN[record.URN]), record.Key)
	for _, u := range record.Needs() {
		if s.users[u] == nil {
			s.users[u] = map[Key]struct{}{}
		}
		s.users[u][record.Key] = struct{}{}
	}
	if record.IsRoot() {
		s.root = record.Key
	}
}

func (s *State) unstore(record *Record) {
	s.undo.keepRecord(record.Key, record)
	delete(s.records, record.Key)
	if s.root == record.Key {
		s.root = 0
	}
	if keys := s.byURN[record.URN]; len(keys) == 1 {
		delete(s.byURN, record.URN)
	} else {
		s.byURN[record.URN] = slices.DeleteFunc(slices.Clone(keys), func(key Key) bool { return key == record.Key })
	}
	for _, u := range record.Needs() {
		if delete(s.users[u], record.Key); len(s.users[u]) == 0 {
			delete(s.users, u)
		}
	}
}

// Renamed returns the entry with every URN in it, references inside values included, led
// through rename.
func (e Entry) Renamed(rename func(urn.URN) urn.URN) Entry {
	inValue := func(node value.Value) value.Value {
		if node.Kind() != value.KindRef {
			return node
		}
		ref := node.Ref()
		ref.URN = rename(ref.URN)
		return value.Reference(ref).MarkedLike(node)
	}
	inRecord := func(record *Record) *Record {
		record = record.Relinked(rename)
		record.URN, record.Inputs, record.Outputs = rename(record.URN), record.Inputs.Transform(inValue), record.Outputs.Transform(inValue)
		return record
	}
	e.Put, e.Begin = slices.Clone(e.Put), slices.Clone(e.Begin)
	for i, record := range e.Put {
		e.Put[i] = inRecord(record)
	}
	for i, operation := range e.Begin {
		renamed := *operation
		renamed.Record, e.Begin[i] = inRecord(operation.Record), &renamed
	}
	return e
}
