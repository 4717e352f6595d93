package journal

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/value"
)

const updateVersion = 1

// Results of an update, under Pulumi's names.
const (
	InProgress = "in-progress"
	Succeeded  = "succeeded"
	Failed     = "failed"
)

// Update describes one change of a stack: the journal entries after After, up to Last.
type Update struct {
	Version     int               `json:"version"`
	Number      int               `json:"number"`
	Kind        string            `json:"kind"`
	Message     string            `json:"message,omitempty"`
	Environment map[string]string `json:"environment,omitempty"`
	// Config is a stored value, with its secrets under the data key.
	Config json.RawMessage `json:"config,omitempty"`
	Start  time.Time       `json:"start"`
	End    time.Time       `json:"end,omitzero"`
	Result string          `json:"result"`
	// Cancelled says that an update failed because it was asked to stop.
	Cancelled bool `json:"cancelled,omitempty"`
	// Restores, on a rollback, is the update whose end it returns to. Undoes is its Target's Undo.
	Restores *int `json:"restores,omitempty"`
	Undoes   bool `json:"undoes,omitempty"`
	// Partial marks a rollback that left resources out.
	Partial bool `json:"partial,omitempty"`
	// Readings counts the first entries of a failed update, which only caught up with the world.
	Readings int `json:"readings,omitempty"`
	// Migration names the migration that the update is part of.
	Migration string         `json:"migration,omitempty"`
	Changes   map[string]int `json:"changes,omitempty"`
	Resources int            `json:"resources"`
	After     store.Seq      `json:"after"`
	Last      store.Seq      `json:"last"`
	// ChangedOutputs names the stack's outputs that the update added, changed or removed, for readers without the key.
	ChangedOutputs []string `json:"changedOutputs,omitempty"`
}

// History lists at most limit updates, newest first; 0 is no limit.
func History(ctx context.Context, from store.Store, id string, limit int) ([]Update, error) {
	descriptions, err := from.Updates(ctx, id, limit)
	if err != nil {
		return nil, err
	}
	updates := make([]Update, len(descriptions))
	for i, description := range descriptions {
		if updates[i], err = DecodeUpdate(description); err != nil {
			return nil, err
		}
	}
	return updates, nil
}

// DecodeUpdate reads one description.
func DecodeUpdate(description []byte) (update Update, err error) {
	if err = json.Unmarshal(description, &update); update.Version > updateVersion {
		return Update{}, fmt.Errorf("reading the stack's history: %w", diag.NewerFormat{Found: update.Version, Known: updateVersion})
	} else if err != nil {
		return Update{}, damage{fmt.Errorf("the stack's history is damaged: %w", err)}
	}
	return update, nil
}

func (u Update) batch() (store.Batch, error) {
	description, err := json.Marshal(u)
	return store.Batch{Update: description, UpdateNumber: u.Number}, err
}

// closeAbandoned ends the update of a writer that died.
func (w *Writer) closeAbandoned(ctx context.Context, current *state.State) error {
	latest, err := History(ctx, w.Store, w.Stack.ID, 1)
	if w.salvages(err) {
		all, err := w.Store.Updates(ctx, w.Stack.ID, 0)
		w.update.Number = lastNumber(all)
		return err
	}
	if err != nil || len(latest) == 0 {
		return err
	}
	if w.update = latest[0]; w.update.Result != InProgress {
		return nil
	}
	w.update.Result, w.update.Last, w.update.Resources = Failed, w.at.seq, current.Len()
	w.update.ChangedOutputs = w.abandonedOutputs(ctx, current)
	batch, err := w.update.batch()
	if err != nil {
		return err
	}
	return w.lease.Commit(ctx, batch)
}

// lastNumber counts on from the newest description that can be read: earlier ones may be pruned.
func lastNumber(descriptions [][]byte) int {
	for newer, description := range descriptions {
		var update Update
		if json.Unmarshal(description, &update) == nil && update.Number > 0 {
			return update.Number + newer
		}
	}
	return len(descriptions)
}

// Start opens an update, of which the caller sets Kind, Message and Environment.
// Entries are appended between Start and Finish.
func (w *Writer) Start(ctx context.Context, update Update, config value.Value, current *state.State) error {
	if w.salvaged {
		return errSalvaged
	}
	batch, err := w.open(update, config, current)
	if err != nil {
		return err
	}
	return w.lease.Commit(ctx, batch)
}

func (w *Writer) open(update Update, config value.Value, current *state.State) (_ store.Batch, err error) {
	if !config.IsNull() {
		if update.Config, err = w.codec().Encode(config); err != nil {
			return store.Batch{}, err
		}
	}
	update.Version, update.Number, update.Result = updateVersion, w.update.Number+1, InProgress
	update.Start, update.After, update.Last, update.Resources = time.Now().UTC(), w.at.seq, w.at.seq, current.Len()
	w.update, w.outputsBefore = update, current.Outputs()
	return update.batch()
}

// Latest is the stack's latest update.
func (w *Writer) Latest() Update { return w.update }

// NoteReadings has Finish record how many of the open update's first entries changed no object.
func (w *Writer) NoteReadings(count int) { w.update.Readings = count }

// NoteCancelled has Finish record that the open update was asked to stop.
func (w *Writer) NoteCancelled() { w.update.Cancelled = true }

// NoteEnvironment has Finish add to the open update's Environment.
func (w *Writer) NoteEnvironment(more map[string]string) { maps.Copy(w.update.Environment, more) }

// Finish waits for every entry and closes the update. current is the state after them.
func (w *Writer) Finish(ctx context.Context, succeeded bool, changes map[string]int, current *state.State) error {
	if err := w.Flush(); err != nil {
		return err
	}
	return w.conclude(ctx, store.Batch{After: w.at.seq}, succeeded, changes, current)
}

// conclude commits the end of the update together with batch, which w.at has counted.
func (w *Writer) conclude(ctx context.Context, batch store.Batch, succeeded bool, changes map[string]int, current *state.State) error {
	w.update.End, w.update.Result, w.update.Changes = time.Now().UTC(), Failed, changes
	w.update.Last, w.update.Resources = w.at.seq, current.Len()
	w.update.ChangedOutputs = changedOutputs(w.outputsBefore, current.Outputs(), value.Value.Identical)
	if succeeded {
		w.update.Result = Succeeded
	}
	described, err := w.update.batch()
	if err != nil {
		return err
	}
	batch.Update, batch.UpdateNumber = described.Update, described.UpdateNumber
	// Behind a checkpoint, damage is never read again.
	if w.salvaged || w.at.needsCheckpoint() {
		if err := current.Check(); err != nil {
			return fmt.Errorf("the state fails its integrity check, which is a bug in Corbel: %w", err)
		}
		snapshot := current.Snapshot()
		if batch.Checkpoint, err = w.encode(snapshot); err != nil {
			return err
		}
		w.at = atCheckpoint(w.at.seq, snapshot, batch.Checkpoint)
	}
	return w.lease.Commit(ctx, batch)
}

// Edit is an update that calls no provider, and is committed whole or not at all.
type Edit struct {
	Update  Update
	Entries []state.Entry
	// Stack, if set, becomes the stack's description.
	Stack   *store.Stack
	handled []int64
}

// Commit applies an edit to current, which stays as it was if the result would be unsound.
func (w *Writer) Commit(ctx context.Context, edit Edit, current *state.State) error {
	if err := w.Flush(); err != nil {
		return err
	}
	if w.salvaged && (len(edit.Entries) == 0 || !edit.Entries[0].Reset) {
		return errSalvaged
	}
	next, at, batch := current.Clone(), w.at, store.Batch{After: w.at.seq, Stack: edit.Stack, Handled: edit.handled}
	for _, entry := range edit.Entries {
		if err := next.Apply(entry); err != nil {
			return err
		}
		data, err := w.encode(entry)
		if err != nil {
			return err
		}
		batch.Entries = append(batch.Entries, data)
		at.add(entry, data)
	}
	if err := next.Check(); err != nil {
		return err
	}
	if _, err := w.open(edit.Update, value.Null(), current); err != nil {
		return err
	}
	w.at = at
	if err := w.conclude(ctx, batch, true, nil, next); err != nil {
		return w.fail(err)
	}
	w.salvaged = false
	*current = *next
	return nil
}
