package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
)

// copyBatchSize is about how many bytes of entries one commit of a copy takes.
const copyBatchSize = 4 << 20

// filler stands in for an entry that is pruned or lost, so that later ones keep their Seq.
var filler = []byte("\n")

// CopyHistory copies a stack's base, entries, checkpoint, updates and inbox to the stack of the
// same ID in another store, which is new, and whose lease is given. It needs no key. The caller
// holds and renews both leases, and keeps the copy from being used until this has succeeded.
func CopyHistory(ctx context.Context, from, to Store, id string, lease Lease) error {
	c := &copier{lease: lease}
	err := from.Read(ctx, id, func(seq Seq, data []byte, checkpoint bool) error {
		if checkpoint {
			c.checkpointAt, c.checkpoint = seq, data
		}
		return nil
	})
	if err == nil {
		err = from.Replay(ctx, id, func(seq Seq, data []byte, base bool) error { return c.take(ctx, seq, data, base) })
	}
	if err == nil {
		err = c.flush(ctx)
	}
	if err == nil {
		err = copyUpdates(ctx, from, id, lease)
	}
	if err != nil {
		return err
	}
	letters, err := from.Inbox(ctx, id)
	for _, letter := range letters {
		if err == nil {
			err = to.Post(ctx, id, letter.Data)
		}
	}
	return err
}

type copier struct {
	lease        Lease
	checkpointAt Seq
	checkpoint   []byte
	batch        Batch
	size         int
}

func (c *copier) end() Seq { return c.batch.After + Seq(len(c.batch.Entries)) }

func (c *copier) take(ctx context.Context, seq Seq, data []byte, base bool) error {
	// What an entry costs a store beyond its bytes.
	const overhead = 256
	for c.end() < seq {
		entry := filler
		if c.end()+1 == seq && !base && len(data) > 0 {
			entry = data
		}
		c.batch.Entries, c.size = append(c.batch.Entries, entry), c.size+len(entry)+overhead
		if c.end() == c.checkpointAt {
			c.batch.Checkpoint = c.checkpoint
		}
		if c.batch.Checkpoint != nil || c.size >= copyBatchSize {
			if err := c.flush(ctx); err != nil {
				return err
			}
		}
	}
	if !base {
		return nil
	}
	c.batch.Prune = &Prune{Through: seq, Base: data}
	return c.flush(ctx)
}

func (c *copier) flush(ctx context.Context) error {
	batch := c.batch
	if c.batch, c.size = (Batch{After: c.end()}), 0; len(batch.Entries) == 0 && batch.Prune == nil {
		return nil
	}
	return c.lease.Commit(ctx, batch)
}

func copyUpdates(ctx context.Context, from Store, id string, lease Lease) error {
	descriptions, err := from.Updates(ctx, id, 0)
	if err != nil {
		return err
	}
	for _, description := range slices.Backward(descriptions) {
		var update struct{ Number int }
		if err := json.Unmarshal(description, &update); err != nil {
			return fmt.Errorf("the stack's history is damaged: %w", err)
		}
		if err := lease.Commit(ctx, Batch{Update: description, UpdateNumber: update.Number}); err != nil {
			return err
		}
	}
	return nil
}
