package watch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/service/notices"
	"github.com/corbel-iac/corbel/internal/service/view"
	"github.com/corbel-iac/corbel/internal/store"
)

// The stages of an update, as they are stored.
const (
	unannounced = iota
	started
	// interrupted is not the end: a later writer closes the update, or its own comes back and finishes it.
	interrupted
	ended
)

// maxOutputs is the most bytes of outputs that a notice carries.
const maxOutputs = 64 << 10

// position is how far a stack's history has been told.
type position struct{ number, stage int }

func (a *Announcer) told(ctx context.Context, id string) (position, bool, error) {
	return database.One(ctx, a.db, func(row database.Row) (p position, err error) {
		err = row.Scan(&p.number, &p.stage)
		return p, err
	}, "SELECT number, stage FROM service.announced WHERE stack = $1", id)
}

// news gives the notices that lead from a position to the end of a history, which is oldest first.
// live says that its last update, if that is open, has a writer.
func news(at position, history []journal.Update, live bool) (due []api.Notice, _ position) {
	for i, update := range history {
		if update.Number > at.number {
			at = position{update.Number, unannounced}
		} else if update.Number < at.number || at.stage == ended {
			continue
		}
		add := func(kind string, as journal.Update, live bool, changed ...string) {
			due = append(due, api.Notice{Type: kind, Update: new(view.UpdateOf(as, live)), Changed: changed})
		}
		if at.stage == unannounced {
			at.stage = started
			add(api.UpdateStarted, journal.Update{
				Number: update.Number, Kind: update.Kind, Message: update.Message, Environment: update.Environment,
				Start: update.Start, Result: journal.InProgress, Resources: update.Resources,
			}, true)
		}
		open := update.Result == journal.InProgress
		switch {
		case open && live && i == len(history)-1:
			continue
		case update.Result == journal.Succeeded:
			add(api.UpdateSucceeded, update, false)
		case at.stage != interrupted:
			add(api.UpdateFailed, update, false)
		}
		if at.stage = ended; open {
			at.stage = interrupted
		} else if len(update.ChangedOutputs) > 0 {
			add(api.OutputsChanged, update, false, update.ChangedOutputs...)
		}
	}
	return due, at
}

// tell appends notices and moves the position, unless another look has moved it first.
func (a *Announcer) tell(ctx context.Context, id string, due []api.Notice, from, to position) (overtaken bool, err error) {
	stack, err := a.db.Store.ByID(ctx, id)
	if err != nil {
		return false, err
	} else if isElsewhere(stack) {
		return false, a.Forget(ctx, id)
	}
	for i := range due {
		if due[i].StackID, due[i].Project, due[i].Stack = id, stack.Project, stack.Name; due[i].Type == api.OutputsChanged {
			if due[i].Outputs, err = a.outputs(ctx, stack); err != nil {
				return false, err
			}
		}
	}
	err = a.db.Tx(ctx, func(tx database.Querier) error {
		moved, err := tx.Exec(ctx, "UPDATE service.announced SET number = $1, stage = $2 WHERE stack = $3 AND number = $4 AND stage = $5",
			to.number, to.stage, id, from.number, from.stage)
		if overtaken = moved == 0; overtaken || err != nil {
			return err
		}
		for _, notice := range due {
			// A number alone comes again in a stack that is removed and restored.
			if err := notices.Append(ctx, tx, fmt.Sprint(notice.Update.Number, " ", notice.Update.Start.UnixMicro()), notice); err != nil {
				return err
			}
		}
		return nil
	})
	return overtaken, err
}

// outputs gives those for a notice, once what has become secret among them is hidden in the earlier notices.
func (a *Announcer) outputs(ctx context.Context, stack store.Stack) (json.RawMessage, error) {
	state, err := a.state(ctx, stack)
	if errors.As(err, new(*api.Error)) { // the state cannot be read, and the notice must go all the same
		return nil, nil
	} else if err == nil {
		err = a.log.HideOutputs(ctx, stack.ID, state.Outputs)
	}
	if err != nil || len(state.Outputs) > maxOutputs {
		return nil, err
	}
	return state.Outputs, nil
}
