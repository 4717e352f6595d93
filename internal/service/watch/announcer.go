// Package watch turns the store's histories into notices, and follows notices for a client.
//
// What has been told of each stack is kept in the database, and moves on in the transaction that
// appends the notices. So a stack may be looked at any number of times, by any replica: a wake-up
// that is lost only leaves its notices to the next sweep.
package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/service/database"
	"github.com/corbel-iac/corbel/internal/service/notices"
	"github.com/corbel-iac/corbel/internal/store"
)

const tables = `CREATE TABLE service.announced (stack TEXT PRIMARY KEY, number BIGINT NOT NULL, stage BIGINT NOT NULL);`

// Announcer appends the notices of updates. It is safe for concurrent use, also by many processes.
type Announcer struct {
	db    *database.DB
	log   *notices.Log
	state func(context.Context, store.Stack) (api.State, error)

	mu      sync.Mutex
	touched []string
	wake    chan struct{}
}

// Open prepares the announcer's table. state gives a stack's outputs, with secrets hidden.
func Open(ctx context.Context, db *database.DB, log *notices.Log, state func(context.Context, store.Stack) (api.State, error)) (*Announcer, error) {
	return &Announcer{db: db, log: log, state: state, wake: make(chan struct{}, 1)}, db.Prepare(ctx, "announced", tables)
}

// Meet must come before a writer gets a stack. It passes over the history of one that is new to the service.
func (a *Announcer) Meet(ctx context.Context, stack store.Stack) error {
	_, known, err := a.told(ctx, stack.ID)
	if err == nil && !known {
		err = a.begin(ctx, stack.ID)
	}
	if errors.As(err, new(diag.NewerFormat)) { // that is between the writer and the store
		return nil
	}
	return err
}

func (a *Announcer) begin(ctx context.Context, id string) error {
	stack, err := a.db.Store.ByID(ctx, id)
	if err != nil || isElsewhere(stack) {
		return err
	}
	history, err := a.since(ctx, id, math.MaxInt)
	if err != nil {
		return err
	}
	from := position{stage: ended}
	if len(history) > 0 {
		from.number = history[len(history)-1].Number
	}
	_, err = a.db.Exec(ctx, "INSERT INTO service.announced VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", id, from.number, from.stage)
	return err
}

// isElsewhere reports whether a stack's history is still arriving from another store, or has left for one.
func isElsewhere(stack store.Stack) bool {
	return (stack.MovedFrom != nil && !stack.MovedFrom.Done) || (stack.MovedTo != nil && stack.MovedTo.Done)
}

// Forget makes a stack's ID new to the service again.
func (a *Announcer) Forget(ctx context.Context, id string) error {
	_, known, err := a.told(ctx, id)
	if known {
		_, err = a.db.Exec(ctx, "DELETE FROM service.announced WHERE stack = $1", id)
	}
	return err
}

// Touch has LookAtTouched look at a stack. It does not wait.
func (a *Announcer) Touch(id string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !slices.Contains(a.touched, id) {
		a.touched = append(a.touched, id)
	}
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

// Woken has a value when a stack has been touched.
func (a *Announcer) Woken() <-chan struct{} { return a.wake }

// LookAtTouched looks at each stack that has been touched since it last did.
func (a *Announcer) LookAtTouched(ctx context.Context) (err error) {
	a.mu.Lock()
	touched := a.touched
	a.touched = nil
	a.mu.Unlock()
	for _, id := range touched {
		err = cmp.Or(err, a.Look(ctx, id))
	}
	return err
}

// LookAtRunning finds the updates whose writers have gone without a word.
func (a *Announcer) LookAtRunning(ctx context.Context) error {
	running, err := database.All(ctx, a.db, database.Column[string], "SELECT stack FROM service.announced WHERE stage = $1", started)
	for _, id := range running {
		if holder, _ := a.db.Store.Holder(ctx, id); holder == nil { // Look reports a failure
			err = cmp.Or(err, a.Look(ctx, id))
		}
	}
	return err
}

// Sweep looks at every stack, for what a replica that died, or a writer that uses the store directly, has done.
func (a *Announcer) Sweep(ctx context.Context) error {
	ids, err := database.All(ctx, a.db, database.Column[string], "SELECT stack FROM service.announced")
	stacks, listErr := a.db.Store.List(ctx, "")
	if err = cmp.Or(err, listErr); err != nil {
		return err
	}
	for _, stack := range stacks {
		ids = append(ids, stack.ID)
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		err = cmp.Or(err, a.Look(ctx, id))
	}
	return err
}

// Look appends the notices that a stack's history has in store.
func (a *Announcer) Look(ctx context.Context, id string) error {
	for {
		again, err := a.look(ctx, id)
		if errors.Is(err, store.ErrNotFound) {
			return a.Forget(ctx, id)
		} else if err != nil {
			return fmt.Errorf("stack %s: %w", id, err)
		} else if !again {
			return nil
		}
	}
}

func (a *Announcer) look(ctx context.Context, id string) (again bool, err error) {
	// The position is read first, so the history cannot be older than it.
	from, known, err := a.told(ctx, id)
	if err != nil {
		return false, err
	} else if !known {
		return false, a.begin(ctx, id)
	}
	history, live, err := a.observe(ctx, id, from)
	switch {
	case err != nil:
		return false, err
	case len(history) == 0:
		if _, err = a.db.Store.ByID(ctx, id); err != nil || from.number == 0 {
			return false, err
		}
		return true, a.Forget(ctx, id)
	case history[len(history)-1].Number < from.number: // an older history has been put in its place
		return true, a.Forget(ctx, id)
	}
	due, to := news(from, history, live)
	if to == from {
		return false, nil
	}
	return a.tell(ctx, id, due, from, to)
}

// observe gives the updates from a position on, and whether an open one has its writer.
func (a *Announcer) observe(ctx context.Context, id string, from position) (history []journal.Update, live bool, err error) {
	if history, err = a.since(ctx, id, from.number); err != nil || len(history) == 0 || history[len(history)-1].Result != journal.InProgress {
		return history, false, err
	}
	open := history[len(history)-1].Number
	if holder, err := a.db.Store.Holder(ctx, id); err != nil || holder != nil {
		return history, true, err
	}
	// Between the two reads the writer may have finished, and after them another may have begun.
	history, err = a.since(ctx, id, from.number)
	return history, len(history) > 0 && history[len(history)-1].Number != open, err
}

// since gives the latest updates, oldest first, back to one whose number is at most first.
// It passes over a description that is damaged, which would otherwise silence the stack for good.
func (a *Announcer) since(ctx context.Context, id string, first int) ([]journal.Update, error) {
	for limit := 2; ; limit *= 4 {
		descriptions, err := a.db.Store.Updates(ctx, id, limit)
		if err != nil {
			return nil, err
		}
		var history []journal.Update
		for _, description := range slices.Backward(descriptions) {
			update, err := journal.DecodeUpdate(description)
			if errors.As(err, new(diag.NewerFormat)) {
				return nil, err
			} else if err == nil && update.Number > 0 {
				history = append(history, update)
			}
		}
		if len(descriptions) < limit || (len(history) > 0 && history[0].Number <= first) {
			return history, nil
		}
	}
}
