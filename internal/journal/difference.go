package journal

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/corbel-iac/corbel/internal/history"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
)

// IsUnreadable tells what a store holds damaged, or in a later format, from a failure to reach it.
func IsUnreadable(err error) bool { return errors.As(err, new(damage)) || isNewer(err) }

// StateAt is Past, under the name that the stack has now.
func StateAt(ctx context.Context, from store.Store, stack store.Stack, cipher value.Cipher, at store.Seq, later func(state.Entry, *state.State)) (*state.State, error) {
	past, err := Past(ctx, from, stack.ID, cipher, at, later)
	if err != nil {
		return nil, err
	}
	return underName(stack, past)
}

func underName(stack store.Stack, past *state.State) (*state.State, error) {
	renamed := state.New()
	return renamed, renamed.Apply(past.Snapshot().Renamed(func(u urn.URN) urn.URN { return u.InStack(stack.Name, stack.Project) }))
}

// EndOf is an update's last entry. One that is running, or was killed, has all that there are.
func EndOf(updates []Update, number int) (store.Seq, error) {
	update, err := Numbered(updates, number)
	if update.Result == InProgress {
		return math.MaxUint64, err
	}
	return update.Last, err
}

// Difference compares the states after two of the updates, of which either may be the earlier.
// lostConfig says that config is not compared, since that of one of them has been pruned.
// later is as for Past, from the earlier update on.
func Difference(ctx context.Context, in store.Store, stack store.Stack, cipher value.Cipher, updates []Update, from, to int, later func(state.Entry, *state.State)) (d *history.Difference, lostConfig bool, err error) {
	first, firstErr := EndOf(updates, min(from, to))
	last, lastErr := EndOf(updates, max(from, to))
	if err := cmp.Or(firstErr, lastErr); err != nil {
		return nil, false, err
	}
	breaks, reached := history.Breaks{}, first
	var end *state.State
	before, err := StateAt(ctx, in, stack, cipher, first, func(entry state.Entry, folding *state.State) {
		if reached++; reached <= last {
			breaks.Note(entry, folding)
			end = folding // the entry is yet to be applied to it
		} else if reached == last+1 {
			end = folding.Clone()
		}
		if later != nil {
			later(entry, folding)
		}
	})
	if err != nil {
		return nil, false, err
	}
	after, err := underName(stack, cmp.Or(end, before))
	if err == nil {
		err = after.Check()
	}
	if err != nil {
		return nil, false, err
	}
	if from > to {
		before, after = after, before
	}
	d = history.Compare(before, after, breaks)
	d.Project, d.Stack, d.From, d.To = stack.Project, stack.Name, from, to
	prior, next := configAt(updates, from), configAt(updates, to)
	if prior == nil || next == nil {
		return d, prior != nil || next != nil, nil
	}
	if d.PriorConfig, err = (value.Codec{Cipher: cipher}).Decode(prior); err == nil {
		d.Config, err = (value.Codec{Cipher: cipher}).Decode(next)
	}
	return d, false, err
}

// configAt is the stored config of the latest run up to an update, or nil if that is pruned.
// An edit of the state has none of its own.
func configAt(updates []Update, number int) []byte {
	for _, update := range updates {
		if update.Number <= number && update.Config != nil {
			return update.Config
		}
	}
	if len(updates) > 0 && updates[len(updates)-1].Number > 1 {
		return nil
	}
	return []byte("{}")
}
