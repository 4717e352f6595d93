// Package view shows what stacks hold, and how that came about. It has no stack's key, and nothing
// that it gives holds a secret or a ciphertext.
package view

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/corbel-iac/corbel/internal/gitinfo"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/service/api"
	"github.com/corbel-iac/corbel/internal/store"
)

// Views is safe for concurrent use. What it gives may be shared, and must not be changed.
type Views struct {
	store store.Lender
	cache *cache
}

// New views the stacks of a store, which others may change meanwhile.
func New(in store.Lender) *Views { return &Views{store: in, cache: newCache(cacheBytes)} }

// Drop frees all that is remembered of a stack.
func (v *Views) Drop(stackID string) { v.cache.drop(stackID) }

// UpdateOf describes an update. live says that a writer holds its stack.
func UpdateOf(update journal.Update, live bool) api.Update {
	result := api.OutcomeFailed
	switch {
	case update.Result == journal.InProgress && live:
		result = api.OutcomeRunning
	case update.Result == journal.Succeeded:
		result = api.OutcomeSucceeded
	case update.End.IsZero(): // also once the next writer has closed it
		result = api.OutcomeInterrupted
	case update.Cancelled:
		result = api.OutcomeCancelled
	}
	return api.Update{
		Number: update.Number, Kind: update.Kind, Message: update.Message, User: update.Environment["user"], Commit: update.Environment[gitinfo.Head],
		Start: update.Start, End: update.End, Result: result, Changes: update.Changes, Resources: update.Resources,
	}
}

// history is journal.History. live says that the newest update is running.
func (v *Views) history(ctx context.Context, id string, limit int) (updates []journal.Update, live bool, err error) {
	if updates, err = journal.History(ctx, v.store, id, limit); err != nil || len(updates) == 0 || updates[0].Result != journal.InProgress {
		return updates, false, err
	}
	holder, err := v.store.Holder(ctx, id)
	if err != nil || holder != nil {
		return updates, true, err
	}
	// Its writer may have finished in between. If so, another may even have begun.
	abandoned := updates[0].Number
	updates, err = journal.History(ctx, v.store, id, limit)
	return updates, len(updates) > 0 && updates[0].Number != abandoned && updates[0].Result == journal.InProgress, err
}

// Updates lists at most limit updates, newest first: those numbered below before, unless that is 0.
func (v *Views) Updates(ctx context.Context, stack store.Stack, before, limit int) ([]api.Update, error) {
	updates, live, err := v.history(ctx, stack.ID, max(limit, 1))
	if err == nil && len(updates) > 0 && before > 0 && before <= updates[0].Number {
		const mayComeMeanwhile = 10
		updates, live, err = v.history(ctx, stack.ID, updates[0].Number-before+limit+mayComeMeanwhile)
	}
	described := []api.Update{}
	for _, update := range updates {
		if (before == 0 || update.Number < before) && len(described) < limit {
			described = append(described, UpdateOf(update, live))
		}
	}
	return described, refusal(err)
}

// refusal tells a caller that what is stored cannot be read, which is no failure of the service.
func refusal(err error) error {
	if journal.IsUnreadable(err) {
		return api.Errorf(api.Conflict, "%v", err)
	}
	return err
}

// Stack describes a stack, all but its drift. Unless an update is running, it reads the state to find any Problem.
func (v *Views) Stack(ctx context.Context, stack store.Stack) (api.Stack, error) {
	described, err := v.glance(ctx, stack, true)
	if journal.IsUnreadable(err) {
		described.Problem, err = err.Error(), nil
	}
	return described, err
}

// Stacks is Stack for many. It reads a state only if there is a sign of trouble.
func (v *Views) Stacks(ctx context.Context, stacks []store.Stack) ([]api.Stack, error) {
	described := make([]api.Stack, len(stacks))
	forEach(stacks, func(i int) {
		var err error
		if described[i], err = v.glance(ctx, stacks[i], v.cache.hadTrouble(stacks[i].ID)); errors.Is(err, store.ErrNotFound) {
			described[i].ID = ""
		} else if err != nil {
			described[i].Problem = err.Error()
		}
	})
	return slices.DeleteFunc(described, func(removed api.Stack) bool { return removed.ID == "" }), ctx.Err()
}

func (v *Views) glance(ctx context.Context, stack store.Stack, readState bool) (described api.Stack, err error) {
	described = api.Stack{ID: stack.ID, Project: stack.Project, Name: stack.Name, Tags: stack.Tags, Status: api.StackFailed}
	if described.Holder, err = v.store.Holder(ctx, stack.ID); err != nil {
		return described, err
	}
	updates, live, err := v.history(ctx, stack.ID, 1)
	if err != nil {
		return described, err
	}
	if len(updates) > 0 {
		latest := UpdateOf(updates[0], live)
		described.Latest, described.Resources = &latest, latest.Resources
	}
	switch {
	case stack.CheckPresent() != nil:
		described.Status = api.StackMoved
	case live || described.Holder != nil: // a run previews under its lease, before it has an update
		described.Status = api.StackRunning
	case described.Latest == nil:
		described.Status = api.StackEmpty
	case described.Latest.Result == api.OutcomeSucceeded:
		described.Status = api.StackSucceeded
	case described.Latest.Result == api.OutcomeInterrupted:
		described.Status = api.StackInterrupted
	}
	if live || (!readState && !mayLeaveDoubt(described.Latest)) {
		return described, nil
	}
	found, err := v.outline(ctx, stack)
	if err == nil {
		described.Resources = len(found.Resources) // an interrupted update has recorded no count
	}
	if len(found.Pending) > 0 && (described.Status == api.StackSucceeded || described.Status == api.StackFailed) {
		described.Status = api.StackNeedsRecovery
	}
	return described, err
}

// mayLeaveDoubt knows that no run succeeds with anything in doubt. An edit, which has no steps, may.
func mayLeaveDoubt(latest *api.Update) bool {
	return latest != nil && (latest.Result != api.OutcomeSucceeded || len(latest.Changes) == 0)
}

// atOnce is how many stacks one request asks the store about at a time.
const atOnce = 4

func forEach(stacks []store.Stack, work func(i int)) {
	var working sync.WaitGroup
	for first := range min(atOnce, len(stacks)) {
		working.Go(func() {
			for i := first; i < len(stacks); i += atOnce {
				work(i)
			}
		})
	}
	working.Wait()
}
