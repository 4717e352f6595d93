package storetest

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/corbel-iac/corbel/internal/store"
)

func (s *subject) hasEnded(lease store.Lease) {
	s.Helper()
	ctx, renamed := s.Context(), stack(id, "shop", "hijacked")
	_, err := lease.Renew(ctx)
	s.fails(err, store.ErrLeaseLost)
	for _, batch := range []store.Batch{{Entries: entries("late")}, {Update: []byte("late"), UpdateNumber: 1}, {Stack: &renamed}} {
		s.fails(lease.Commit(ctx, batch), store.ErrLeaseLost)
	}
	s.fails(lease.Remove(ctx), store.ErrLeaseLost)
	s.must(lease.Release(ctx))
}

func testRefusal(s *subject) {
	s.heldBy("")
	s.acquire(id, "ann", longTerm)
	s.heldBy("ann")
	for _, through := range []store.Store{s.store, s.connect()} {
		_, err := through.Acquire(s.Context(), id, holder("bob"), longTerm)
		s.equal(s.refusedFor(err), holder("ann"))
	}
}

func (s *subject) refusedFor(err error) store.Holder {
	s.Helper()
	locked, ok := errors.AsType[*store.LockedError](err)
	if !ok {
		s.Fatalf("got the error %v, want a refusal", err)
	}
	return locked.Holder
}

func testRelease(s *subject) {
	first := s.acquire(id, "ann", longTerm)
	s.must(first.Release(s.Context()))
	s.heldBy("")
	s.hasEnded(first)
	s.acquire(id, "bob", longTerm)
	s.hasEnded(first)
	s.heldBy("bob")
}

func testExpiry(s *subject) {
	ctx, slow := s.Context(), s.acquire(id, "ann", expired)
	s.heldBy("")
	s.must(slow.Commit(ctx, store.Batch{Entries: entries("nobody took over")}))
	s.renews(slow, false)

	next := s.acquire(id, "bob", longTerm)
	s.hasEnded(slow)
	s.heldBy("bob")
	s.must(next.Commit(ctx, store.Batch{After: 1, Entries: entries("bob's")}))
	s.must(next.Release(ctx))
	s.hasEnded(slow)
	s.reads(id, "1=nobody took over", "2=bob's")
}

func (s *subject) renews(lease store.Lease, wantStop bool) {
	s.Helper()
	stop, err := lease.Renew(s.Context())
	s.must(err)
	s.equal(stop, wantStop)
}

func testCancel(s *subject) {
	ctx := s.Context()
	asked, err := s.store.Cancel(ctx, id, false)
	s.must(err)
	s.equal(asked, (*store.Holder)(nil))
	lease := s.acquire(id, "ann", longTerm)
	s.renews(lease, false)

	asked, err = s.connect().Cancel(ctx, id, false)
	s.must(err)
	s.equal(asked, new(holder("ann")))
	s.renews(lease, true)
	s.heldBy("ann")
	s.must(lease.Commit(ctx, store.Batch{Entries: entries("a last result")}))
	s.must(lease.Release(ctx))
	s.renews(s.acquire(id, "bob", longTerm), false)
}

func testForcedCancel(s *subject) {
	ctx, lease := s.Context(), s.acquire(id, "ann", longTerm)
	ended, err := s.connect().Cancel(ctx, id, true)
	s.must(err)
	s.equal(ended, new(holder("ann")))
	s.heldBy("")
	next := s.acquire(id, "bob", expired)
	s.hasEnded(lease)
	s.renews(next, false)
	// Force also ends a lease that has run out, whose writer could otherwise wake up and go on.
	_, err = s.store.Cancel(ctx, id, true)
	s.must(err)
	s.hasEnded(next)
	s.reads(id)
}

// takeTurns appends one entry under each of several leases. Two holders at once would find
// the same end of the journal, and one of them would fail.
func takeTurns(ctx context.Context, to store.Store, turns int) error {
	for turns > 0 {
		lease, err := to.Acquire(ctx, id, holder("worker"), longTerm)
		if _, locked := errors.AsType[*store.LockedError](err); locked {
			time.Sleep(time.Millisecond)
			continue
		} else if err != nil {
			return err
		}
		var head store.Seq
		err = to.Read(ctx, id, func(seq store.Seq, _ []byte, _ bool) error { head = seq; return nil })
		if err := errors.Join(err, lease.Commit(ctx, store.Batch{After: head, Entries: entries("turn")}), lease.Release(ctx)); err != nil {
			return err
		}
		turns--
	}
	return nil
}

const writers, turns = 6, 4

func (s *subject) everyTurnWasTaken() {
	s.Helper()
	var want []string
	for seq := range writers * turns {
		want = append(want, strconv.Itoa(seq+1)+"=turn")
	}
	s.reads(id, want...)
}

func testGoroutines(s *subject) {
	connections := []store.Store{s.store, s.connect()}
	var running sync.WaitGroup
	for i := range writers {
		running.Go(func() {
			if err := takeTurns(s.Context(), connections[i%2], turns); err != nil {
				s.Error(err)
			}
		})
	}
	running.Wait()
	s.everyTurnWasTaken()
}
