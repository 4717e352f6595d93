package storetest

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/corbel-iac/corbel/internal/store"
)

func testNames(s *subject) {
	ctx := s.Context()
	s.fails(s.store.Create(ctx, stack("new", "shop", "dev")), store.ErrExists)
	s.fails(s.store.Create(ctx, stack(id, "shop", "new")), store.ErrExists)
	all := []store.Stack{stack("2", "a", "z"), stack("3", "shop", "Dev"), stack(id, "shop", "dev"), stack("4", "shop", "dev.x"), stack("5", "shop_2", "dev")}
	for _, i := range []int{4, 0, 3, 1} {
		s.must(s.store.Create(ctx, all[i]))
	}
	other := s.connect()
	for _, want := range all {
		got, err := other.Find(ctx, want.Project, want.Name)
		s.must(err)
		s.equal(got, want)
	}
	for project, want := range map[string][]store.Stack{"": all, "shop": all[1:4], "sho": nil, "sho_": nil} {
		got, err := other.List(ctx, project)
		s.must(err)
		s.equal(fmt.Sprint(got), fmt.Sprint(want))
	}
	_, err := s.store.Find(ctx, "shop", "new")
	s.fails(err, store.ErrNotFound)
	s.isGone("new")
}

func (s *subject) isGone(id string) {
	s.Helper()
	ctx := s.Context()
	_, acquired := s.store.Acquire(ctx, id, holder("ann"), longTerm)
	_, held := s.store.Holder(ctx, id)
	_, cancelled := s.store.Cancel(ctx, id, true)
	for _, err := range []error{acquired, held, cancelled, s.store.Read(ctx, id, nil), s.store.Replay(ctx, id, nil), s.store.Post(ctx, id, []byte("x"))} {
		s.fails(err, store.ErrNotFound)
	}
}

func testRename(s *subject) {
	ctx, lease, renamed := s.Context(), s.acquire(id, "ann", longTerm), stack(id, "store", "live")
	s.must(lease.Commit(ctx, store.Batch{Entries: entries("a"), Stack: &renamed}))
	got, err := s.store.Find(ctx, "store", "live")
	s.must(err)
	s.equal(got, renamed)
	s.must(lease.Commit(ctx, store.Batch{After: 1, Entries: entries("b")}))
	s.reads(id, "1=a", "2=b")
	s.must(s.store.Create(ctx, stack("other", "shop", "dev")))
	s.reads("other")
}

func testJournal(s *subject) {
	ctx, lease := s.Context(), s.acquire(id, "ann", longTerm)
	s.reads(id)
	s.must(s.store.Create(ctx, stack("other", "shop", "prod")))
	s.must(s.acquire("other", "bob", longTerm).Commit(ctx, store.Batch{Entries: entries("theirs")}))
	binary, large := "\x00\xff\n'", strings.Repeat("x", 2<<20)
	s.must(lease.Commit(ctx, store.Batch{Entries: entries("a", binary)}))
	s.must(lease.Commit(ctx, store.Batch{}))
	for _, after := range []store.Seq{0, 1, 3} {
		if lease.Commit(ctx, store.Batch{After: after, Entries: entries("x")}) == nil || lease.Commit(ctx, store.Batch{After: after, Checkpoint: []byte("x")}) == nil {
			s.Fatalf("a journal of 2 entries took a batch after entry %d", after)
		}
	}
	s.must(lease.Commit(ctx, store.Batch{After: 2, Entries: entries(large)}))
	s.store = s.connect()
	s.reads(id, "1=a", "2="+binary, "3="+large)
	s.reads("other", "1=theirs")

	enough, visits := errors.New("enough"), 0
	s.fails(s.store.Read(ctx, id, func(store.Seq, []byte, bool) error { visits++; return enough }), enough)
	s.equal(visits, 1)
}

func testCheckpoints(s *subject) {
	ctx, lease := s.Context(), s.acquire(id, "ann", longTerm)
	s.must(lease.Commit(ctx, store.Batch{Entries: entries("a", "b"), Checkpoint: []byte("ab")}))
	s.reads(id, "2*ab")
	s.must(lease.Commit(ctx, store.Batch{After: 2, Entries: entries("c")}))
	s.reads(id, "2*ab", "3=c")
	s.must(lease.Commit(ctx, store.Batch{After: 3, Checkpoint: []byte("abc")}))
	s.reads(id, "3*abc")
}

func testUpdates(s *subject) {
	lease := s.acquire(id, "ann", longTerm)
	s.updates(0)
	for number := 1; number <= 10; number++ {
		s.must(lease.Commit(s.Context(), store.Batch{Update: []byte(strconv.Itoa(number)), UpdateNumber: number}))
	}
	s.must(lease.Commit(s.Context(), store.Batch{Update: []byte("ten"), UpdateNumber: 10}))
	s.updates(2, "ten", "9")
	s.updates(0, "ten", "9", "8", "7", "6", "5", "4", "3", "2", "1")
}

func testAtomicBatches(s *subject) {
	ctx, lease := s.Context(), s.acquire(id, "ann", longTerm)
	s.must(s.store.Create(ctx, stack("other", "shop", "prod")))
	s.must(s.store.Post(ctx, id, []byte("letter")))
	taken, free := stack(id, "shop", "prod"), stack(id, "shop", "free")
	batch := store.Batch{
		Entries: entries("a"), Checkpoint: []byte("A"), Update: []byte("u"), UpdateNumber: 1, Handled: []int64{s.inbox(id, "letter")[0].ID},
	}
	untouched := func() {
		s.reads(id)
		s.updates(0)
		s.inbox(id, "letter")
		_, err := s.store.Find(ctx, "shop", "dev")
		s.must(err)
	}
	batch.Stack = &taken
	s.fails(lease.Commit(ctx, batch), store.ErrExists)
	untouched()
	if batch.Stack, batch.After = &free, 5; lease.Commit(ctx, batch) == nil {
		s.Fatal("a batch past the end was taken")
	}
	untouched()
	batch.After = 0
	s.must(lease.Commit(ctx, batch))
	s.reads(id, "1*A")
	s.updates(0, "u")
	s.inbox(id)
}

// Each batch is a pair of entries that hold their own numbers, so that a reader can tell half
// a batch, a gap, and a checkpoint that does not fit what follows.
func testConsistentReads(s *subject) {
	ctx, lease, reader := s.Context(), s.acquire(id, "ann", longTerm), s.connect()
	var head store.Seq
	write := func() error {
		batch := store.Batch{After: head, Entries: entries(fmt.Sprint(head+1), fmt.Sprint(head+2))}
		if head += 2; head%10 == 2 {
			batch.Checkpoint = batch.Entries[1]
		}
		return lease.Commit(ctx, batch)
	}
	read := func(meanwhile func() error) {
		var last store.Seq
		err := reader.Read(ctx, id, func(seq store.Seq, data []byte, checkpoint bool) error {
			if string(data) != fmt.Sprint(seq) || (checkpoint && last != 0) || (!checkpoint && seq != last+1) {
				return fmt.Errorf("entry %d holds %q and follows %d", seq, data, last)
			}
			last = seq
			return meanwhile()
		})
		if err != nil || last%2 != 0 {
			s.Errorf("a read ended at entry %d: %v", last, err)
		}
	}
	nothing := func() error { return nil }
	s.must(errors.Join(write(), write()))
	// A slow reader holds up no writer, not even one that replaces the checkpoint being read.
	read(sync.OnceValue(func() error { return errors.Join(write(), write(), write(), write(), write()) }))

	var readers sync.WaitGroup
	done := make(chan struct{})
	readers.Go(func() {
		for !s.Failed() {
			select {
			case <-done:
				return
			default:
				read(nothing)
			}
		}
	})
	var err error
	for i := 0; i < 40 && err == nil; i++ {
		err = write()
	}
	close(done)
	readers.Wait()
	s.must(err)
}

func testInbox(s *subject) {
	ctx, lease := s.Context(), s.acquire(id, "ann", longTerm)
	s.must(s.store.Create(ctx, stack("other", "shop", "prod")))
	s.must(errors.Join(s.store.Post(ctx, id, []byte("a")), s.store.Post(ctx, id, []byte("b")), s.store.Post(ctx, "other", []byte("x"))))
	letters := s.inbox(id, "a", "b")
	handled := store.Batch{Handled: []int64{letters[1].ID}}
	s.must(lease.Commit(ctx, handled))
	// An ID is never used again, or handling a letter twice would drop an unread one.
	s.must(s.store.Post(ctx, id, []byte("c")))
	s.must(lease.Commit(ctx, handled))
	s.inbox(id, "a", "c")
	s.must(lease.Commit(ctx, store.Batch{Handled: []int64{s.inbox("other", "x")[0].ID}}))
	s.inbox("other", "x")
}

func testRemoval(s *subject) {
	ctx := s.Context()
	s.must(s.store.Create(ctx, stack("other", "shop", "prod")))
	s.must(s.acquire("other", "ann", longTerm).Commit(ctx, store.Batch{Entries: entries("kept")}))
	sleeper, lease := s.acquire(id, "sleeper", expired), s.acquire(id, "ann", longTerm)
	s.must(lease.Commit(ctx, store.Batch{Entries: entries("a"), Checkpoint: []byte("A"), Update: []byte("u"), UpdateNumber: 1}))
	s.must(s.store.Post(ctx, id, []byte("letter")))
	s.must(lease.Remove(ctx))
	s.isGone(id)
	s.hasEnded(lease)
	s.reads("other", "1=kept")

	// A stack that is restored under its ID has nothing of its past, and no old lease fits it.
	s.must(s.store.Create(ctx, stack(id, "shop", "dev")))
	s.reads(id)
	s.updates(0)
	s.inbox(id)
	s.acquire(id, "bob", longTerm)
	s.hasEnded(sleeper)
	s.heldBy("bob")
}
