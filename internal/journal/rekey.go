package journal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/value"
)

// ErrRekeyed refuses work that began with a data key which the stack no longer has.
var ErrRekeyed = errors.New("the stack's secrets provider has been changed since it was opened: run the command again, with the new config file")

// Rekey puts the whole journal under another data key, in one commit with the description that
// holds that key: it appends a copy of the history, and prunes the original. FinishRekey must follow.
func (w *Writer) Rekey(ctx context.Context, update Update, described store.Stack, key value.Cipher, current *state.State) error {
	if err := w.Flush(); err != nil {
		return err
	}
	batch, err := w.copyUnder(ctx, value.Codec{Cipher: key})
	if errors.As(err, new(damage)) && !isNewer(err) {
		return diag.Errorf(diag.Pos{}, "the history cannot be encrypted again, and nothing was changed: %v", err).
			WithHint("`corbel stack history prune` removes old updates.")
	} else if err != nil {
		return err
	}
	shift := store.Seq(len(batch.Entries))
	described.Rekeyed.Stale, described.Rekeyed.Shift, batch.Stack = w.update.Number, shift, &described
	w.Cipher, w.Stack, w.at.seq = key, described, w.at.seq+shift
	if w.at.seq > 0 {
		snapshot := current.Snapshot()
		if batch.Checkpoint, err = w.encode(snapshot); err != nil {
			return w.fail(err)
		}
		w.at = atCheckpoint(w.at.seq, snapshot, batch.Checkpoint)
	}
	if _, err = w.open(update, value.Null(), current); err == nil {
		err = w.conclude(ctx, batch, true, nil, current)
	}
	if err != nil {
		return w.fail(err)
	}
	return nil
}

func (w *Writer) copyUnder(ctx context.Context, to value.Codec) (batch store.Batch, err error) {
	// Descriptions are rewritten after the point of no return, so they are tried before it.
	updates, err := History(ctx, w.Store, w.Stack.ID, 0)
	if err != nil {
		return batch, err
	}
	for _, update := range updates {
		if _, err := w.codec().Decode(update.Config); err != nil {
			return batch, damage{fmt.Errorf("update %d: %w", update.Number, err)}
		}
	}
	if w.at.seq == 0 {
		return batch, nil
	}
	batch.After, batch.Prune = w.at.seq, &store.Prune{Through: w.at.seq}
	if batch.Prune.Base, err = state.New().Snapshot().Encode(to); err != nil {
		return batch, err
	}
	var reached store.Seq
	err = w.Store.Replay(ctx, w.Stack.ID, func(seq store.Seq, data []byte, base bool) error {
		if !base && (seq != reached+1 || len(data) == 0) {
			return damage{fmt.Errorf("entry %d is missing", reached+1)}
		}
		entry, err := state.DecodeEntry(data, w.codec())
		if err != nil {
			return damage{fmt.Errorf("journal entry %d: %w", seq, err)}
		}
		data, err = entry.Encode(to)
		if reached = seq; base {
			batch.Prune.Base = data
		} else {
			batch.Entries = append(batch.Entries, data)
		}
		return err
	})
	return batch, err
}

// withRetired also opens what the stack's earlier data keys sealed.
func (w *Writer) withRetired() value.Cipher {
	return secret.WithRetired(w.Cipher, w.Stack.Rekeyed.DataKeys)
}

// FinishRekey brings the descriptions of updates, and the inbox, in line with a Rekey. Each
// description is committed with the count of those left, so any later writer can go on.
func (w *Writer) FinishRekey(ctx context.Context) error {
	if err := w.resealInbox(ctx); err != nil || w.Stack.Rekeyed.Stale == 0 {
		return err
	}
	updates, err := History(ctx, w.Store, w.Stack.ID, 0)
	if err != nil {
		return err
	}
	for i, update := range updates {
		described := w.Stack
		if update.Number > described.Rekeyed.Stale {
			continue
		}
		update.After, update.Last = update.After+described.Rekeyed.Shift, update.Last+described.Rekeyed.Shift
		if update.Config != nil {
			config, err := value.Codec{Cipher: w.withRetired()}.Decode(update.Config)
			if err == nil {
				update.Config, err = w.codec().Encode(config)
			}
			if err != nil {
				return fmt.Errorf("the config of update %d: %w", update.Number, err)
			}
		}
		if described.Rekeyed.Stale = update.Number - 1; i == len(updates)-1 {
			described.Rekeyed.Stale, described.Rekeyed.Shift = 0, 0
		}
		batch, err := update.batch()
		if batch.Stack = &described; err == nil {
			err = w.lease.Commit(ctx, batch)
		}
		if err != nil {
			return err
		}
		w.Stack = described
	}
	return nil
}

// resealInbox may leave a letter twice if it is interrupted, which is harmless: a result is recorded once.
func (w *Writer) resealInbox(ctx context.Context) error {
	letters, err := w.Store.Inbox(ctx, w.Stack.ID)
	if err != nil {
		return err
	}
	for _, waiting := range letters {
		results, err := w.readLetter(waiting.Data)
		var envelope letter
		if err != nil || json.Unmarshal(waiting.Data, &envelope) != nil {
			continue // every writer warns of it
		}
		if _, err := w.Cipher.Open(envelope.Results); err == nil {
			continue
		}
		data, err := w.writeLetter(results)
		if err == nil {
			err = w.Store.Post(ctx, w.Stack.ID, data)
		}
		if err == nil {
			err = w.lease.Commit(ctx, store.Batch{Handled: []int64{waiting.ID}})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// catchUp reads the description again now that the lease is held, and proves that the writer's
// key is still the stack's: the one that wraps those before it.
func (w *Writer) catchUp(ctx context.Context) error {
	stored, err := w.Store.Find(ctx, w.Stack.Project, w.Stack.Name)
	if errors.Is(err, store.ErrNotFound) || err == nil && stored.ID != w.Stack.ID {
		return fmt.Errorf("stack '%s' has just been renamed: run the command again", w.Stack.Name)
	} else if err = cmp.Or(err, stored.CheckPresent()); err != nil {
		return err
	}
	opened := w.Stack
	switch w.Stack = stored; {
	case w.hasKey() != nil:
		return nil
	case len(stored.Rekeyed.DataKeys) == 0 && stored.DataKey != opened.DataKey:
		return fmt.Errorf("stack '%s' has been removed and restored since it was opened, and has another key: run the command again", stored.Name)
	case len(stored.Rekeyed.DataKeys) == 0:
		return nil
	}
	if _, err := w.Cipher.Open(stored.Rekeyed.DataKeys[0]); err != nil {
		return ErrRekeyed
	}
	if stored.Rekeyed.Stale == 0 {
		return nil
	}
	return w.FinishRekey(ctx)
}

// post leaves a letter in the inbox, unless the stack has left the store, or the letter's key has
// been retired: others may hold that one.
func (w *Writer) post(ctx context.Context, data []byte) error {
	stored, err := w.Store.Find(ctx, w.Stack.Project, w.Stack.Name)
	if errors.Is(err, store.ErrNotFound) || err == nil && stored.ID != w.Stack.ID {
		stored, err = store.FindByID(ctx, w.Store, w.Stack.ID)
	}
	if err == nil && (stored.DataKey != w.Stack.DataKey || stored.MovedTo != nil) {
		return cmp.Or(stored.CheckPresent(), ErrRekeyed)
	}
	return w.Store.Post(ctx, w.Stack.ID, data)
}
