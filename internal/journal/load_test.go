package journal

import (
	"bytes"
	"context"
	"os"
	"strings"
	"testing"

	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/state"
	st "github.com/corbel-iac/corbel/internal/state/statetest"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/value"
)

func texts(all ...string) (data [][]byte) {
	for _, text := range all {
		data = append(data, []byte(text))
	}
	return data
}

// lacking is a store that has lost one entry.
type lacking struct {
	store.Store
	lost, head store.Seq
}

func (l lacking) Read(ctx context.Context, id string, visit func(store.Seq, []byte, bool) error) error {
	return l.Store.Read(ctx, id, func(seq store.Seq, data []byte, checkpoint bool) error {
		if seq != l.lost {
			return visit(seq, data, checkpoint)
		} else if seq == l.head {
			return visit(seq, nil, false)
		}
		return nil
	})
}

func TestDamageIsRefusedAndCanBeSalvaged(t *testing.T) {
	const empty = `{"version":1}`
	cycle, _ := st.Put(st.Resource(3, "a", "b"), st.Resource(4, "b", "a")).Encode(value.Codec{})
	for want, test := range map[string]struct {
		planted store.Batch
		lost    store.Seq
	}{
		"journal entry 2: invalid character": {planted: store.Batch{Entries: texts("garbage", empty)}},
		"journal entry 2: record 9":          {planted: store.Batch{Entries: texts(`{"version":1,"remove":[9]}`)}},
		"journal entry 1: it is incomplete":  {planted: store.Batch{Checkpoint: []byte(`{"version":1,"put":2}`)}},
		"depend on each other":               {planted: store.Batch{Entries: [][]byte{cycle}}},
		"history is damaged":                 {planted: store.Batch{Update: []byte("{"), UpdateNumber: 1}},
		"entry 2 is missing":                 {store.Batch{Entries: texts(empty, empty)}, 2},
		"entry 3 is missing":                 {store.Batch{Entries: texts(empty, empty)}, 3},
	} {
		t.Run(want, func(t *testing.T) {
			b := newBench(t)
			b.run(st.Base())
			test.planted.After = 1
			b.plant(test.planted)
			b.store = lacking{b.store, test.lost, 3}
			_, _, err := b.tryOpen()
			b.fails(err, want)

			w, current := b.open(salvage)
			restored := st.Fold(t, st.Varied()...)
			b.must(w.Commit(t.Context(), Edit{Entries: entries{restored.Snapshot()}}, current))
			b.must(w.Close())
			b.run()
			if st.Same(t, b.load(), restored); !b.reported(want) {
				t.Errorf("got the reports %q", b.reports)
			}
		})
	}
}

func TestAnUnsoundStateCanStillBeRead(t *testing.T) {
	b := newBench(t)
	b.run(st.Base(st.Resource(3, "a", "b"), st.Resource(4, "b", "a")))
	current, err := Load(t.Context(), b.store, b.stack.ID, b.key)
	if b.fails(err, "integrity check"); current.Len() != 4 {
		t.Errorf("got %d records", current.Len())
	}
}

func TestSalvageWritesNothingButAWholeState(t *testing.T) {
	b, a := newBench(t), st.Resource(3, "a")
	intents := entries{st.Base(), st.Begin("1", state.Creating, a)}
	b.must(b.finishLate(b.fenced(intents), st.End("1", st.Put(a))))
	b.plant(store.Batch{After: 2, Entries: texts("garbage")})
	before := b.stored()

	w, current := b.open(salvage)
	b.fails(w.Commit(t.Context(), Edit{Entries: entries{st.Base()}}, current), "whole new state")
	b.fails(w.Start(t.Context(), Update{}, value.Null(), current), "whole new state")
	b.fails(w.Append(st.Base())(), "whole new state")
	b.must(w.Close())
	if b.letters(1); b.stored() != before {
		t.Fatal("the journal changed")
	}

	w, current = b.open(salvage)
	b.must(w.Commit(t.Context(), Edit{Entries: entries{st.Fold(t, intents...).Snapshot()}}, current))
	b.must(w.Close())
	b.run()
	st.Same(t, b.load(), st.Fold(t, st.Base(a)))
}

func TestAFailedReadIsNotDamage(t *testing.T) {
	b, failed := newBench(t), false
	_, _, err := b.tryOpen(salvage, around(func(call string, do func() error) error {
		if call == "Read" && !failed {
			failed = true
			return errStore
		}
		return do()
	}))
	b.fails(err, errStore.Error())
}

func TestNewerFormatsAreNeverSalvaged(t *testing.T) {
	const newer = `{"version":2}`
	for _, batch := range []store.Batch{
		{Entries: texts(newer)}, {Entries: texts("garbage", newer)}, {Checkpoint: []byte(newer)}, {Update: []byte(newer), UpdateNumber: 1},
	} {
		b := newBench(t)
		b.plant(batch)
		before := b.stored()
		if _, _, err := b.tryOpen(salvage); !isNewer(err) || b.stored() != before {
			t.Errorf("%+v gave %v", batch, err)
		}
	}
	b := newBench(t)
	b.must(b.store.Post(t.Context(), b.stack.ID, []byte(newer)))
	b.run()
	if b.letters(1); !b.reported("upgrade Corbel") {
		t.Errorf("got the reports %q", b.reports)
	}
}

func TestWithoutTheKeyNoRecordIsWritten(t *testing.T) {
	// A provider's state is the one secret that leaves no trace in a record read without the key.
	a := st.With(st.Resource(3, "a"), func(r *record) { r.Native.State = []byte(st.Hidden) })
	history := entries{st.Base(a), st.Begin("1", state.Deleting, a)}
	for range 300 { // enough to call for a checkpoint
		history = append(history, st.Put(st.Root()))
	}
	b := newBench(t)
	b.must(b.finishLate(b.fenced(history), st.End("1", st.Remove(3))))
	before := b.stored()

	w, current := b.open(locked)
	b.must(w.Describe(t.Context(), b.stack))
	b.fails(w.Commit(t.Context(), Edit{Entries: entries{current.Snapshot()}}, current), value.ErrLocked.Error())
	b.must(w.Start(t.Context(), Update{}, value.Null(), current))
	b.fails(w.Finish(t.Context(), true, nil, current), value.ErrLocked.Error())
	b.fails(w.Append(st.Put(current.Get(3)))(), value.ErrLocked.Error())
	if b.letters(1); b.stored() != before || b.reported("stay there") {
		t.Errorf("the journal changed, or there are the reports %q", b.reports)
	}
}

func TestWithoutTheKeySecretsAreUnknown(t *testing.T) {
	b := newBench(t)
	b.run(st.Varied()...)
	current, err := Load(t.Context(), b.store, b.stack.ID, secret.Locked)
	b.must(err)
	inputs := current.Get(3).Inputs
	if !inputs.Get("password").Identical(value.Unknown().Secret()) || !strings.HasPrefix(inputs.Get("text").Text(), "007") {
		t.Errorf("got %s", inputs)
	}
	_, err = Load(t.Context(), b.store, b.stack.ID, secret.NewKey())
	b.fails(err, "another key")
}

// The files in testdata/v1 are what format 1 wrote. They are never edited or made anew.
func TestFormat1StaysReadable(t *testing.T) {
	read := func(name string) []byte {
		data, err := os.ReadFile("testdata/v1/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return bytes.ReplaceAll(data, []byte("\r"), nil) // in case of a checkout that adds them
	}
	journal := bytes.Split(read("entries.txt"), []byte("\n\n"))
	for _, checkpoint := range [][]byte{nil, read("checkpoint.txt")} {
		b := newBench(t)
		outer, err := (&secret.Keyring{File: "testdata/v1/test.key"}).Key(secret.Provider{Type: secret.KeyFile, State: "620cd49bad9fc4f9"})
		b.must(err)
		b.key, err = outer.Unwrap(string(bytes.TrimSpace(read("data-key.txt"))))
		b.must(err)
		b.plant(store.Batch{Entries: journal, Checkpoint: checkpoint, Update: read("update.json"), UpdateNumber: 1})
		st.Same(t, b.load(), st.Fold(t, st.Varied()...))

		u := b.history()[0]
		config, err := value.Codec{Cipher: b.key}.Decode(u.Config)
		if b.must(err); u.Number != 1 || u.Kind != "update" || u.Message != "first" || u.Environment["user"] != "ann" || u.Result != Succeeded ||
			u.Changes["create"] != 5 || u.Resources != 7 || u.Last != 11 || u.Start.IsZero() || u.End.IsZero() || config.Get("shop:token").Text() != st.Hidden {
			t.Errorf("got the update %+v", u)
		}

		b.must(b.store.Post(t.Context(), b.stack.ID, read("letter.json")))
		_, current := b.open()
		st.Same(t, current, st.Fold(t, append(st.Varied(), st.End("4", st.Remove(7)))...))
	}
}
