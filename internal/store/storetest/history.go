package storetest

import (
	"errors"
	"strconv"
	"sync"

	"github.com/corbel-iac/corbel/internal/store"
)

func testReplay(s *subject) {
	ctx, lease := s.Context(), s.acquire(id, "ann", longTerm)
	s.replays(id)
	s.must(lease.Commit(ctx, store.Batch{Entries: entries("a", "b"), Checkpoint: []byte("ab")}))
	s.must(lease.Commit(ctx, store.Batch{After: 2, Entries: entries("c")}))
	s.replays(id, "1=a", "2=b", "3=c")
	enough := errors.New("enough")
	s.fails(s.store.Replay(ctx, id, func(store.Seq, []byte, bool) error { return enough }), enough)

	// A reader that has begun sees nothing of a prune.
	s.must(lease.Commit(ctx, store.Batch{Prune: &store.Prune{Through: 1, Base: []byte("A")}}))
	prune := sync.OnceValue(func() error {
		return lease.Commit(ctx, store.Batch{Prune: &store.Prune{Through: 3, Base: []byte("ABC")}})
	})
	var seen string
	s.must(s.connect().Replay(ctx, id, func(_ store.Seq, data []byte, _ bool) error {
		seen += string(data)
		return prune()
	}))
	s.equal(seen, "Abc")
}

func testPrune(s *subject) {
	ctx, lease := s.Context(), s.acquire(id, "ann", longTerm)
	s.must(s.store.Create(ctx, stack("other", "shop", "prod")))
	s.must(s.acquire("other", "bob", longTerm).Commit(ctx, store.Batch{Entries: entries("theirs"), Update: []byte("u"), UpdateNumber: 1}))
	for i, entry := range []string{"a", "b", "c", "d", "e"} {
		s.must(lease.Commit(ctx, store.Batch{After: store.Seq(i), Entries: entries(entry), Update: []byte(strconv.Itoa(i + 1)), UpdateNumber: i + 1}))
	}
	through := func(seq int, base string) store.Batch {
		return store.Batch{Prune: &store.Prune{Through: store.Seq(seq), Base: []byte(base), FirstUpdate: seq}}
	}
	s.must(lease.Commit(ctx, through(2, "AB")))
	taken, clashing := stack(id, "shop", "prod"), through(3, "x")
	clashing.Stack = &taken
	for _, refused := range []store.Batch{through(1, "x"), through(6, "x"), clashing} {
		if lease.Commit(ctx, refused) == nil {
			s.Fatalf("the prune %+v was taken", refused.Prune)
		}
	}
	s.replays(id, "2*AB", "3=c", "4=d", "5=e")
	s.reads(id, "2*AB", "3=c", "4=d", "5=e")
	s.updates(0, "5", "4", "3", "2")

	// A later checkpoint stays, and an earlier one gives way.
	s.must(lease.Commit(ctx, store.Batch{After: 5, Checkpoint: []byte("abcde")}))
	s.must(lease.Commit(ctx, through(4, "ABCD")))
	s.replays(id, "4*ABCD", "5=e")
	s.reads(id, "5*abcde")
	s.must(lease.Commit(ctx, store.Batch{After: 5, Entries: entries("f"), Update: []byte("6"), UpdateNumber: 6}))
	s.must(lease.Commit(ctx, through(6, "ALL")))
	s.must(s.store.Scrub(ctx))
	s.must(lease.Commit(ctx, store.Batch{After: 6, Entries: entries("g")}))
	s.store = s.connect()
	s.replays(id, "6*ALL", "7=g")
	s.reads(id, "6*ALL", "7=g")
	s.updates(0, "6")
	s.replays("other", "1=theirs")
	theirs, err := s.store.Updates(ctx, "other", 0)
	s.must(err)
	s.equal(theirs, entries("u"))

	s.must(lease.Remove(ctx))
	s.must(s.store.Create(ctx, stack(id, "shop", "dev")))
	s.replays(id)
}
