// Package journal keeps a stack's state in a store: it folds entries into a state, and lets
// one writer append more.
package journal

import (
	"context"
	"errors"
	"fmt"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/value"
)

// position is how far a journal goes, and what it costs a reader to get there.
type position struct {
	seq store.Seq
	// changes counts the checkpoint's too. The sizes are in bytes.
	changes, checkpointSize, tailSize int
}

func (p *position) add(entry state.Entry, data []byte) {
	p.seq++
	p.changes += len(entry.Put) + len(entry.Remove) + len(entry.Begin)
	p.tailSize += len(data)
}

func atCheckpoint(seq store.Seq, snapshot state.Entry, data []byte) position {
	return position{seq: seq, changes: len(snapshot.Put) + len(snapshot.Begin), checkpointSize: len(data)}
}

// needsCheckpoint waits until the journal has grown by a share of the state, since a
// checkpoint costs all of that. Loading then never costs much more than the state itself.
func (p position) needsCheckpoint(current *state.State) bool {
	const spareChanges, spareBytes = 32, 256 << 10
	return p.changes > current.Len()*3/2+spareChanges || p.tailSize > 2*p.checkpointSize+spareBytes
}

// damage is a fault in what a store holds, as opposed to a failure to read it.
type damage struct{ error }

func (d damage) Unwrap() error { return d.error }

func isNewer(err error) bool { return errors.As(err, new(diag.NewerFormat)) }

// Load reads a stack's state and checks its integrity. It takes no lease. If only that check
// fails, the state comes with the error, so that it can be exported and repaired.
func Load(ctx context.Context, from store.Store, id string, cipher value.Cipher) (*state.State, error) {
	current, _, err := load(ctx, from, id, cipher)
	return current, err
}

func load(ctx context.Context, from store.Store, id string, cipher value.Cipher) (*state.State, position, error) {
	current, at := state.New(), position{}
	err := from.Read(ctx, id, func(seq store.Seq, data []byte, checkpoint bool) error {
		if !checkpoint && (seq != at.seq+1 || len(data) == 0) {
			return damage{fmt.Errorf("the journal is damaged: entry %d is missing", at.seq+1)}
		}
		entry, err := state.DecodeEntry(data, value.Codec{Cipher: cipher})
		if err == nil {
			err = current.Apply(entry)
		}
		if err != nil {
			return damage{fmt.Errorf("journal entry %d: %w", seq, err)}
		}
		if at.add(entry, data); checkpoint {
			at = atCheckpoint(seq, entry, data)
		}
		return nil
	})
	if err != nil {
		return nil, at, fmt.Errorf("reading the stack's state: %w", err)
	}
	if err := current.Check(); err != nil {
		return current, at, damage{fmt.Errorf("the stack's state fails its integrity check: %w", err)}
	}
	return current, at, nil
}

// skipToEnd finds the end of a damaged journal, unless a later Corbel wrote any of it.
func skipToEnd(ctx context.Context, from store.Store, id string) (at position, err error) {
	err = from.Read(ctx, id, func(seq store.Seq, data []byte, _ bool) error {
		if _, err := state.DecodeEntry(data, value.Codec{Cipher: secret.Locked}); isNewer(err) {
			return fmt.Errorf("reading the stack's state: journal entry %d: %w", seq, err)
		}
		at.seq = seq
		return nil
	})
	return at, err
}
