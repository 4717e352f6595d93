package corbel

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/journal"
	"github.com/corbel-iac/corbel/internal/migrate"
	"github.com/corbel-iac/corbel/internal/plan"
	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/urn"
)

// A move between stacks is three commits, so that a crash leaves each object with one owner:
//
//  1. The source notes what is leaving. From then on it refuses all other work.
//  2. The target takes the records, with a receipt.
//  3. The source drops the note and, if the target has the receipt, the records.
//
// handOver makes the first two, and moveOutcome gives the third.

// moveCommand is what the holder of the source's lease is called, unless it is a migration.
const moveCommand = "state move"

// checkNotMoving keeps a stack from using records that may belong to another by now.
func (s *Stack) checkNotMoving() error {
	if s.stored.Leaving == nil {
		return s.checkAdopted()
	}
	problem := diag.Errorf(diag.Pos{}, "stack '%s' is in the middle of moving resources to another", s.Name())
	if name := (stackName{s.Project(), s.Name()}); s.stored.Leaving.ByHand {
		return problem.WithHint("Run the same `corbel state move` again, or settle it with `corbel recover --stack %s`.", name)
	}
	return problem.WithHint("`corbel migrate` finishes that.")
}

// checkNotReceiving keeps a stack in its store while another may still ask for its receipt.
// Without that, the other would take back what it has given.
func (s *Stack) checkNotReceiving(ctx context.Context) error {
	stacks, unreadable, err := store.SplitUnreadable(s.store.List(ctx, ""))
	for _, other := range unreadable {
		if s.stored.Arrived[other.ID] != "" {
			return fmt.Errorf("stack '%s' has taken resources from another, which may still need its receipt: %w", s.Name(), other)
		}
	}
	if at := slices.IndexFunc(stacks, func(other store.Stack) bool { return other.Leaving != nil && other.Leaving.To == s.stored.ID }); at >= 0 {
		return (&Stack{stored: stacks[at]}).checkNotMoving()
	}
	return err
}

// planMove works out a move of the named resources, and warns of the edges that it cuts.
func (s *Stack) planMove(current *state.State, names []string, to *Stack, theirs *state.State) (plan.Move, error) {
	picked, err := pick(current, names)
	if err = errors.Join(err, to.checkNotMoving(), s.checkConfirmed()); err != nil {
		return plan.Move{}, err
	}
	move, problems := plan.NewMove(current, picked, theirs, urn.Root(to.Name(), to.Project()))
	if problems.Err() != nil {
		return move, problems
	}
	for _, warning := range problems {
		s.workspace.report(warning)
	}
	return move, nil
}

// handOver gives resources to another stack. update describes that in the other's history, and
// described is this stack's description from then on. agree, if set, may refuse the move. Whether
// or not it fails, a note that it leaves in s.stored.Leaving must be settled with moveOutcome.
func (s *Stack) handOver(ctx context.Context, held lease, names []string, to *Stack, update journal.Update, described store.Stack, agree func(plan.Move) error) error {
	// Of two moves that each hold what the other needs, one gives way.
	to = to.clone()
	to.waitsFor = func(holder store.Holder) bool {
		return s.stored.ID < to.stored.ID || (holder.Command != moveCommand && holder.Command != migrateKind)
	}
	key, err := to.unlock(ctx)
	if err != nil {
		return fmt.Errorf("the key of stack '%s': %w", to.Name(), err)
	}
	return to.withLease(ctx, key, false, func(writer *journal.Writer, theirs *state.State) error {
		move, err := s.planMove(held.current, names, to, theirs)
		if err == nil && agree != nil {
			err = agree(move)
		}
		if err != nil {
			return err
		}
		described.Leaving = &store.Move{ID: rand.Text(), To: to.stored.ID, Resources: move.Leaving, ByHand: update.Kind == journal.KindMove}
		if err := held.writer.Describe(ctx, described); err != nil {
			return err
		}
		s.stored = described
		receiver := to.stored
		receiver.Arrived = map[string]string{}
		maps.Copy(receiver.Arrived, to.stored.Arrived)
		receiver.Arrived[s.stored.ID] = described.Leaving.ID
		receiver.GivenConfig = union(receiver.GivenConfig, s.givenConfigOf(move.Arrival.Put))
		if theirs.Len() == 0 && receiver.Migrations == nil {
			receiver.Migrations = (&migrate.Ledger{NeedsBaseline: true}).Encode()
		}
		return writer.Commit(ctx, journal.Edit{Update: update, Entries: []state.Entry{move.Arrival}, Stack: &receiver}, theirs)
	})
}

// moveOutcome finds out whether what was leaving has arrived, and if so gives the entries that
// remove it. The caller commits those, together with a description that lacks Leaving.
// Without fence it takes no lease, and its answer is only good for a rehearsal.
func (s *Stack) moveOutcome(ctx context.Context, current *state.State, fence bool) (removal []state.Entry, target store.Stack, err error) {
	leaving := s.stored.Leaving
	to := &Stack{workspace: s.workspace, store: s.store}
	// No stack leaves its store with a receipt that is still needed.
	if to.stored, err = store.FindByID(ctx, s.store, leaving.To); errors.Is(err, store.ErrNotFound) || to.stored.MovedTo != nil && to.stored.Arrived[s.stored.ID] != leaving.ID {
		return nil, to.stored, nil
	} else if err != nil {
		return nil, target, err
	}
	to.waitsFor = func(store.Holder) bool { return false } // nothing could interrupt it
	arrived := func() bool { return to.stored.Arrived[s.stored.ID] == leaving.ID }
	if fence && !arrived() {
		// Taking the lease reads the description again, and fences a writer that is still on its way.
		if err := to.withLease(ctx, secret.Locked, false, func(*journal.Writer, *state.State) error { return nil }); err != nil {
			return nil, target, err
		}
	}
	if !arrived() {
		return nil, to.stored, nil
	}
	return []state.Entry{plan.Departure(current, leaving.Resources)}, to.stored, nil
}
