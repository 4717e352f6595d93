// Package relocate carries a stack from one store to another, so that wherever it is
// interrupted at most one of them accepts writes for it:
//
//  1. The target gets a copy, marked as arriving, which nothing may use.
//  2. The copy is read back and compared, and marked as verified.
//  3. The source notes where the stack has gone, and from then on refuses all work.
//  4. The target drops its mark.
//  5. The source drops the history, and keeps the note.
//
// Before 3, another attempt starts afresh. After it, another attempt finishes.
package relocate

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/store"
)

// End is one of the two stores. Its URL has no password.
type End struct {
	store.Store
	URL string
}

// Move describes a stack's move.
type Move struct {
	From, To End
	// ID is the stack's.
	ID     string
	Holder store.Holder
	Term   time.Duration
	// Approve may refuse the stack as it is under the lease. It is not asked about a move that only needs finishing.
	Approve func(store.Stack) error
	// Recopy lets an unfinished move go to a store that lacks its copy.
	Recopy bool
}

// mover is a Move that holds the source's lease.
type mover struct {
	Move
	source *held
	stack  store.Stack
}

// Run makes the move, or finishes it.
func (m Move) Run(ctx context.Context) (err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r := &mover{Move: m}
	if r.source, err = hold(ctx, m.From, m, stop); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.source.release()) }()
	stack, err := store.FindByID(ctx, m.From, m.ID)
	if err != nil {
		return err
	}
	r.stack = stack
	if stack.MovedTo == nil {
		if err := stack.CheckPresent(); err != nil {
			return err
		}
		return r.copy(ctx, stop)
	}
	arrived, err := store.FindByID(ctx, m.To, m.ID)
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return err
	case arrived.MovedFrom != nil && arrived.MovedFrom.ID == stack.MovedTo.ID:
		return r.resume(ctx, arrived, stop)
	case stack.MovedTo.Done:
		return stack.CheckPresent()
	case m.Recopy:
		return r.copy(ctx, stop)
	}
	return diag.Errorf(diag.Pos{}, "stack '%s' is being moved to the store %s, and %s does not have that copy", stack.Name, stack.MovedTo.Store, m.To.URL).
		WithHint("Give --to the store that has it. Only if that copy is gone for good, and was never used, add --force to copy the stack again.")
}

// holdTarget takes the target's lease, and then proves that the source's has held all along. A
// later attempt must therefore take the target's lease after this one, and so fences it.
func (r *mover) holdTarget(ctx context.Context, stop func(error)) (*held, error) {
	target, err := hold(ctx, r.To, r.Move, stop)
	if err != nil {
		return nil, err
	}
	if _, err := r.source.Renew(ctx); err != nil {
		return nil, errors.Join(err, target.release())
	}
	return target, nil
}

// makeRoom removes what an earlier attempt left at the target, or the note that this stack left when it moved away.
func (r *mover) makeRoom(ctx context.Context, stop func(error)) error {
	taken := diag.Errorf(diag.Pos{}, "stack '%s' was not moved: the store %s has it already", r.stack.Name, r.To.URL).
		WithHint("A move overwrites nothing. If that is an old copy, remove it there first.")
	if namesake, err := r.To.Find(ctx, r.stack.Project, r.stack.Name); err == nil && namesake.ID != r.ID {
		taken.Message = fmt.Sprintf("stack '%s' was not moved: the store %s has another stack of that name", r.stack.Name, r.To.URL)
		return taken.WithHint("A move overwrites nothing. Rename one of them with `corbel stack rename`.")
	}
	check := func() error {
		there, err := store.FindByID(ctx, r.To, r.ID)
		switch {
		case err != nil:
			return err
		case there.CheckPresent() == nil:
			return taken
		case there.MovedTo != nil && !there.MovedTo.Done:
			return there.CheckPresent()
		}
		return nil
	}
	if err := check(); errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	target, err := r.holdTarget(ctx, stop)
	if err != nil {
		return err
	}
	if err = check(); err == nil {
		err = target.remove(ctx)
	}
	return errors.Join(err, target.release())
}

func (r *mover) copy(ctx context.Context, stop func(error)) (err error) {
	if err := r.Approve(r.stack); err != nil {
		return err
	}
	if err := r.makeRoom(ctx, stop); err != nil {
		return err
	}
	passage := store.Passage{ID: rand.Text(), Store: r.To.URL, Time: time.Now().UTC()}
	arriving := r.stack
	arriving.MovedTo, arriving.MovedFrom = nil, &store.Passage{ID: passage.ID, Store: r.From.URL, Time: passage.Time}
	if err := r.To.Create(ctx, arriving); err != nil {
		return r.notMoved(err)
	}
	target, err := r.holdTarget(ctx, stop)
	if err != nil {
		return r.notMoved(err)
	}
	defer func() { err = errors.Join(err, target.release()) }()
	if err = store.CopyHistory(ctx, r.From, r.To, r.ID, target); err == nil {
		err = verify(ctx, r.From, r.To, arriving)
	}
	if err == nil {
		arriving.MovedFrom = &store.Passage{ID: passage.ID, Store: r.From.URL, Time: passage.Time, Verified: true}
		err = target.Commit(ctx, store.Batch{Stack: &arriving})
	}
	if cause := context.Cause(ctx); cause != nil || err != nil {
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.Term)
		defer cancel()
		_ = target.remove(cleanup) // failing that, the next attempt does
		return r.notMoved(errors.Join(cause, err))
	}
	// What is left is short, and stopping in the middle of it would leave the stack unusable.
	ctx = context.WithoutCancel(ctx)
	r.stack.MovedTo = &passage
	if err := r.source.Commit(ctx, store.Batch{Stack: &r.stack}); err != nil {
		return r.unfinished(err)
	}
	return r.unfinished(r.activate(ctx, arriving, target))
}

func (r *mover) resume(ctx context.Context, arrived store.Stack, stop func(error)) error {
	if arrived.MovedFrom.Done {
		return r.unfinished(r.retire(ctx))
	}
	target, err := r.holdTarget(ctx, stop)
	if err != nil {
		return err
	}
	// Until the lease was taken, the move of a restored backup could replace the copy.
	if arrived, err = store.FindByID(ctx, r.To, r.ID); err == nil && (arrived.MovedFrom == nil || arrived.MovedFrom.ID != r.stack.MovedTo.ID) {
		err = errors.New("the copy has just been replaced")
	} else if err == nil {
		err = r.activate(ctx, arrived, target)
	}
	return errors.Join(r.unfinished(err), target.release())
}

func (r *mover) activate(ctx context.Context, arrived store.Stack, target *held) error {
	if err := putIntoUse(ctx, arrived, target); err != nil {
		return err
	}
	return r.retire(ctx)
}

func putIntoUse(ctx context.Context, arrived store.Stack, target store.Lease) error {
	passage := *arrived.MovedFrom
	passage.Done, arrived.MovedFrom = true, &passage
	return target.Commit(ctx, store.Batch{Stack: &arrived})
}

// tombstone takes the history's place. It is no state, so a reader that overlooks the note cannot take the stack for empty.
var tombstone = []byte("this stack has moved to another store\n")

// retire leaves nothing but the note at the source.
func (r *mover) retire(ctx context.Context) (err error) {
	var batch store.Batch
	if batch.Handled, err = r.forwardLetters(ctx); err != nil {
		return err
	}
	if !r.stack.MovedTo.Done {
		err = r.From.Read(ctx, r.ID, func(seq store.Seq, _ []byte, _ bool) error {
			batch.After = seq
			return nil
		})
		if err != nil {
			return err
		}
		passage := *r.stack.MovedTo
		passage.Done = true
		// The ledger can hold secrets, so it goes too, and the data key with it.
		batch.Stack = &store.Stack{ID: r.ID, Project: r.stack.Project, Name: r.stack.Name, Created: r.stack.Created, Inline: r.stack.Inline,
			Secrets: r.stack.Secrets, MovedFrom: r.stack.MovedFrom, MovedTo: &passage}
		batch.Entries, batch.Prune = [][]byte{tombstone}, &store.Prune{Through: batch.After + 1, Base: tombstone, FirstUpdate: math.MaxInt32}
	}
	return r.source.Commit(ctx, batch)
}

// forwardLetters passes on what the copy's inbox lacks: posting takes no lease. A letter that
// is sent twice does no harm.
func (r *mover) forwardLetters(ctx context.Context) (handled []int64, err error) {
	letters, err := r.From.Inbox(ctx, r.ID)
	if err != nil || len(letters) == 0 {
		return nil, err
	}
	there, err := r.To.Inbox(ctx, r.ID)
	for _, letter := range letters {
		if err == nil && !slices.ContainsFunc(there, func(other store.Letter) bool { return slices.Equal(other.Data, letter.Data) }) {
			err = r.To.Post(ctx, r.ID, letter.Data)
		}
		handled = append(handled, letter.ID)
	}
	return handled, err
}

func (r *mover) notMoved(cause error) error {
	return errors.Join(cause, diag.Errorf(diag.Pos{}, "stack '%s' was not moved, and is unchanged in the store %s", r.stack.Name, r.From.URL))
}

func (r *mover) unfinished(cause error) error {
	if cause == nil {
		return nil
	}
	return errors.Join(cause, diag.Errorf(diag.Pos{}, "the move of stack '%s' is unfinished, and nothing is lost", r.stack.Name).WithHint("Run the same command again."))
}
