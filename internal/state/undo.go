package state

// undo holds what an entry has overwritten so far; nil values stand for what did not exist.
// A nil undo keeps nothing.
type undo struct {
	records map[Key]*Record
	pending map[Key]*Operation
	root    Key
}

func (u *undo) keepRecord(key Key, was *Record) {
	if u == nil {
		return
	}
	if _, kept := u.records[key]; !kept {
		u.records[key] = was
	}
}

func (u *undo) keepOperation(key Key, was *Operation) {
	if u == nil {
		return
	}
	if _, kept := u.pending[key]; !kept {
		u.pending[key] = was
	}
}

// revert takes back a refused entry, so that a run's state stays the fold of its journal.
func (s *State) revert(was *undo) {
	for key, record := range was.records {
		if record != nil {
			s.store(record)
		} else if added := s.records[key]; added != nil {
			s.unstore(added)
		}
	}
	for key, operation := range was.pending {
		s.setPending(key, operation)
	}
	s.root = was.root
}
