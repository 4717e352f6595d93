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
	// read counts the bytes from the checkpoint on, and live those of today's records, by key.
	read int
	live map[state.Key]int
}

// entryCost is what an entry costs a reader beyond its bytes.
const entryCost = 256

func (p *position) add(entry state.Entry, data []byte) {
	if p.live == nil || entry.Reset {
		p.live = make(map[state.Key]int, len(entry.Put))
	}
	p.seq, p.read = p.seq+1, p.read+len(data)+entryCost
	for _, record := range entry.Put {
		p.live[record.Key] = len(data)/len(entry.Put) + entryCost
	}
	for _, key := range entry.Remove {
		delete(p.live, key)
	}
}

func atCheckpoint(seq store.Seq, snapshot state.Entry, data []byte) (at position) {
	at.add(snapshot, data)
	at.seq = seq
	return at
}

// needsCheckpoint waits until half of what a reader folds is outdated, since a checkpoint
// costs all of the state. Creating a stack, with an intent for each record, stays below that.
func (p position) needsCheckpoint() bool {
	const spare = 64 << 10
	live := 0
	for _, size := range p.live {
		live += size
	}
	return p.read > 2*live+spare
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
	decoding := &decoder{cipher: cipher, fold: func(read row) error {
		if !read.checkpoint && (read.seq != at.seq+1 || len(read.data) == 0) {
			return damage{fmt.Errorf("the journal is damaged: entry %d is missing", at.seq+1)}
		}
		if read.err == nil {
			read.err = current.Apply(read.entry)
		}
		if read.err != nil {
			return damage{fmt.Errorf("journal entry %d: %w", read.seq, read.err)}
		}
		at.add(read.entry, read.data)
		at.seq = read.seq
		return nil
	}}
	err := decoding.finish(from.Read(ctx, id, decoding.take))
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
