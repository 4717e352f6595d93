package journal

import (
	"context"
	"fmt"

	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/value"
)

// Past folds a stack's history up to and with the entry at. It then shows later, if that is
// set, each further entry with the state before it. It costs the whole of the history.
func Past(ctx context.Context, from store.Store, id string, cipher value.Cipher, at store.Seq, later func(state.Entry, *state.State)) (*state.State, error) {
	current, reached := state.New(), store.Seq(0)
	var past *state.State
	// Damage counts only until an entry that replaces the whole state.
	var damaged error
	err := from.Replay(ctx, id, func(seq store.Seq, data []byte, base bool) error {
		if seq > at && past == nil {
			if past = current.Clone(); base {
				return fmt.Errorf("the history before entry %d has been pruned", seq)
			}
		}
		if past != nil && (later == nil || damaged != nil) {
			return nil
		}
		entry, err := state.DecodeEntry(data, value.Codec{Cipher: cipher})
		if err == nil && past != nil {
			later(entry, current)
		}
		switch {
		case err == nil && entry.Reset:
			damaged, err = nil, current.Apply(entry)
		case err == nil && seq != reached+1:
			err = fmt.Errorf("entry %d is missing", reached+1)
		case err == nil && damaged == nil:
			err = current.Apply(entry)
		}
		if reached = seq; err != nil && damaged == nil {
			damaged = damage{fmt.Errorf("journal entry %d: %w", seq, err)}
		}
		return nil
	})
	if past == nil {
		past = current
	}
	if err == nil {
		err = damaged
	}
	if err == nil {
		err = past.Check()
	}
	if err != nil {
		return nil, fmt.Errorf("reading the stack's history: %w", err)
	}
	return past, nil
}
