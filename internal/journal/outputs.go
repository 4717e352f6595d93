package journal

import (
	"context"
	"slices"

	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/value"
)

// changedOutputs lists, in order, the names that only one side has, or whose values are not the same.
func changedOutputs(before, after value.Value, same func(a, b value.Value) bool) (names []string) {
	if (before.IsSecret() || after.IsSecret()) && !same(before, after) {
		return []string{value.SecretText} // the names are part of the secret
	}
	for _, field := range slices.Concat(before.Fields(), after.Fields()) {
		old, had := before.Lookup(field.Key)
		if now, has := after.Lookup(field.Key); had != has || !same(old, now) {
			names = append(names, field.Key)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// sinceCheckpoint is a store whose history starts at the checkpoint, which is never inside an open update.
type sinceCheckpoint struct{ store.Store }

func (s sinceCheckpoint) Replay(ctx context.Context, id string, visit func(store.Seq, []byte, bool) error) error {
	return s.Read(ctx, id, visit)
}

// abandonedOutputs names the outputs that the update of a dead writer changed. One that cannot be
// compared counts as changed: that must not stand in the way of recovery.
func (w *Writer) abandonedOutputs(ctx context.Context, current *state.State) []string {
	if w.update.Last == w.update.After {
		return nil
	}
	rewritten := false
	before, err := Past(ctx, sinceCheckpoint{w.Store}, w.Stack.ID, w.Cipher, w.update.After, func(entry state.Entry, _ *state.State) {
		rewritten = rewritten || slices.ContainsFunc(entry.Put, (*state.Record).IsRoot)
	})
	if err != nil {
		before = state.New()
	}
	// Without the key, a secret reads as unknown.
	return changedOutputs(before.Outputs(), current.Outputs(), func(a, b value.Value) bool {
		return a.Identical(b) && (!rewritten || !a.ContainsUnknown())
	})
}
