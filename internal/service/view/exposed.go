package view

import (
	"context"
	"slices"

	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/value"
)

// exposed has the values that a history holds in the open, at places that later became secret.
// Without the key there is no telling whether the secret is still the same, so all of them count.
type exposed struct {
	secret.Set
	bytes int
}

func (e *exposed) noteEntry(entry state.Entry, before *state.State) {
	for _, next := range entry.Put {
		e.noteRecord(before.Live(next.URN), next)
		if renamed := before.Get(next.Key); renamed != nil && renamed.URN != next.URN && renamed.Type == next.Type {
			e.noteRecord(renamed, next)
		}
	}
}

// complete follows the last entry. It adds the config, and takes out what the state itself shows,
// such as the other parts of a map that became a secret.
func (e *exposed) complete(ctx context.Context, in store.Store, id string, updates []journal.Update) error {
	var prior value.Value
	for _, update := range slices.Backward(updates) {
		if next, err := (value.Codec{Cipher: secret.Locked}).Decode(update.Config); err == nil { // an edit has none
			e.note(prior, next)
			prior = next
		}
	}
	if e.bytes == 0 {
		return nil
	}
	current, err := journal.Load(ctx, in, id, secret.Locked)
	if journal.IsUnreadable(err) {
		return nil
	} else if err != nil {
		return err
	}
	for _, record := range current.Records() {
		e.releaseShown(record.Inputs, record.Outputs)
		e.releaseShown(record.Outputs, record.Inputs)
	}
	return nil
}

func (e *exposed) noteRecord(prior, next *state.Record) {
	if prior == nil {
		return
	}
	e.note(prior.ID, next.ID)
	for _, after := range []value.Value{next.Inputs, next.Outputs} {
		e.note(prior.Inputs, after)
		e.note(prior.Outputs, after)
	}
}

func (e *exposed) note(before, after value.Value) {
	switch {
	case before.IsSecret() || before.IsNull():
	case after.IsSecret() || (before.Kind() != after.Kind() && after.ContainsSecret()):
		e.Add(before.Secret())
		e.bytes += len(before.String())
	default:
		for _, field := range after.Fields() {
			e.note(before.Get(field.Key), field.Value)
		}
		for i := range min(len(before.Items()), len(after.Items())) {
			e.note(before.Items()[i], after.Items()[i])
		}
	}
}

func (e *exposed) releaseShown(properties, other value.Value) {
	for _, field := range properties.Fields() {
		if !other.IsSecret() && !other.Get(field.Key).ContainsSecret() {
			e.Release(field.Value)
		}
	}
}

// hide readies a value for a diff. It makes one secret of all that are locked: each is an
// unknown, which would differ from everything.
func (e *exposed) hide(v value.Value) value.Value {
	return e.Mark(v.Transform(func(node value.Value) value.Value {
		if node.IsSecret() {
			return value.String(value.SecretText).Secret()
		}
		return node
	}))
}

// MaskRun hides in a run's events what has become secret since. Its client hid what was secret then.
func (v *Views) MaskRun(ctx context.Context, stack store.Stack, report *api.RunReport) error {
	run := report.Run
	if len(report.Events) == 0 || run.Outcome == api.OutcomeRunning {
		return nil
	}
	latest, err := journal.History(ctx, v.store, stack.ID, 1)
	if err != nil || len(latest) == 0 || latest[0].Number <= max(run.After, run.Update, run.Undo) {
		return refusal(err)
	}
	found, err := fetch(ctx, v, stack, exposedPart, func(now stamp) (*exposed, int, error) {
		const spellings = 30
		found := &exposed{}
		updates, err := journal.History(ctx, v.store, stack.ID, 0)
		if err != nil {
			return nil, 0, err
		}
		if _, err = journal.Past(ctx, v.store, stack.ID, secret.Locked, now.Base, found.noteEntry); err == nil || journal.IsUnreadable(err) {
			err = found.complete(ctx, v.store, stack.ID, updates)
		}
		return found, spellings * found.bytes, v.unlessRewritten(ctx, stack.ID, now, err)
	})
	if err != nil {
		return refusal(err)
	}
	for i := range report.Events {
		happened := &report.Events[i]
		if happened.Text = found.Mask(happened.Text); happened.Step != nil {
			for at, line := range happened.Step.Lines {
				happened.Step.Lines[at] = found.Mask(line)
			}
		}
	}
	return nil
}
