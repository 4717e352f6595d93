package store_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/store/sqlite"
)

func TestACopyReadsLikeItsOriginal(t *testing.T) {
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	open := func() (store.Store, store.Lease) {
		s, err := sqlite.Open(ctx, t.TempDir())
		must(err)
		t.Cleanup(func() { _ = s.Close() })
		must(s.Create(ctx, store.Stack{ID: "id", Project: "shop", Name: "dev"}))
		lease, err := s.Acquire(ctx, "id", store.Holder{}, time.Minute)
		must(err)
		return s, lease
	}
	content := func(s store.Store) (all string) {
		note := func(seq store.Seq, data []byte, snapshot bool) error {
			all += fmt.Sprintln(seq, string(data), snapshot)
			return nil
		}
		updates, updatesErr := s.Updates(ctx, "id", 0)
		letters, inboxErr := s.Inbox(ctx, "id")
		must(errors.Join(s.Read(ctx, "id", note), s.Replay(ctx, "id", note), updatesErr, inboxErr))
		return all + fmt.Sprint(updates, letters)
	}
	for _, at := range []struct{ base, checkpoint store.Seq }{{0, 0}, {0, 2}, {2, 0}, {2, 2}, {2, 4}, {5, 5}} {
		from, lease := open()
		for seq := store.Seq(1); seq <= 5; seq++ {
			batch := store.Batch{After: seq - 1, Entries: [][]byte{fmt.Append(nil, "entry", seq)}, Update: fmt.Appendf(nil, `{"number":%d}`, seq), UpdateNumber: int(seq)}
			if seq == at.checkpoint {
				batch.Checkpoint = []byte("checkpoint")
			}
			if seq == at.base {
				batch.Prune = &store.Prune{Through: seq, Base: []byte("base"), FirstUpdate: int(seq)}
			}
			must(lease.Commit(ctx, batch))
		}
		must(from.Post(ctx, "id", []byte("letter")))
		to, lease := open()
		if must(store.CopyHistory(ctx, from, to, "id", lease)); content(to) != content(from) {
			t.Errorf("%+v: the copy has\n%s\nand the original\n%s", at, content(to), content(from))
		}
	}
}
