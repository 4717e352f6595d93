// Package journal keeps a stack's state in a store: it folds entries into a state, and lets
// one writer append more.
package journal

import (
	"context"
	"fmt"
	"math"

	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/value"
)

// position is how far a journal goes, and how many changes a reader folds to get there.
type position struct {
	seq     store.Seq
	changes int
}

func changesIn(entry state.Entry) int { return len(entry.Put) + len(entry.Remove) + len(entry.Begin) }

// Load reads a stack's state and checks its integrity. It takes no lease.
func Load(ctx context.Context, from store.Store, id string, cipher value.Cipher) (*state.State, error) {
	current, _, err := load(ctx, from, id, cipher)
	return current, err
}

func load(ctx context.Context, from store.Store, id string, cipher value.Cipher) (*state.State, position, error) {
	current, at := state.New(), position{}
	err := from.Read(ctx, id, func(seq store.Seq, data []byte, checkpoint bool) error {
		if !checkpoint && seq != at.seq+1 {
			return fmt.Errorf("the journal is damaged: entry %d is missing", at.seq+1)
		}
		entry, err := state.DecodeEntry(data, value.Codec{Cipher: cipher})
		if err == nil {
			err = current.Apply(entry)
		}
		if err != nil {
			return fmt.Errorf("journal entry %d: %w", seq, err)
		}
		at = position{seq, at.changes + changesIn(entry)}
		return nil
	})
	if err == nil {
		err = current.Check()
	}
	if err != nil {
		return nil, at, fmt.Errorf("reading the stack's state: %w", err)
	}
	return current, at, nil
}

// skipToEnd finds the end of a journal without reading it. The position calls for a
// checkpoint, behind which the damage is never read again.
func skipToEnd(ctx context.Context, from store.Store, id string) (position, error) {
	at := position{changes: math.MaxInt / 2}
	err := from.Read(ctx, id, func(seq store.Seq, _ []byte, _ bool) error {
		at.seq = seq
		return nil
	})
	return at, err
}
