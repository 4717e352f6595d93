package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/corbel-iac/corbel/internal/state"
	st "github.com/corbel-iac/corbel/internal/state/statetest"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/value"
)

func TestEntriesShareACommitAndKeepTheirOrder(t *testing.T) {
	b, commits := newBench(t), 0
	entered, proceed := make(chan struct{}), make(chan struct{})
	w, _ := b.open(around(func(call string, do func() error) error {
		if call == "Commit" {
			if commits++; commits == 1 {
				close(entered)
				<-proceed
			}
		}
		return do()
	}))
	all := entries{st.Base(st.Resource(3, "0"))}
	first := w.Append(all[0])
	<-entered
	var waiting sync.WaitGroup
	for i := range 100 { // each needs the one before it
		all = append(all, st.Put(st.Resource(state.Key(i+4), fmt.Sprint(i+1), fmt.Sprint(i))))
		wait := w.Append(all[i+1])
		waiting.Go(func() {
			if err := wait(); err != nil || !strings.Contains(b.stored(), fmt.Sprintf(`"%d-id"`, i+1)) {
				t.Errorf("entry %d is not stored when its wait ends: %v", i+1, err)
			}
		})
	}
	close(proceed)
	waiting.Wait()
	if b.must(errors.Join(first(), first())); commits != 2 {
		t.Errorf("there were %d commits, want 2", commits)
	}
	st.Same(t, b.load(), st.Fold(t, all...))
}

// faultyRun makes two objects side by side and replaces one, as the engine would. It returns
// what it appended, and the results of the calls that it made.
func faultyRun(b *bench, fault option) (appended, results entries) {
	w, current, err := b.tryOpen(fault)
	if err != nil {
		return nil, nil
	}
	defer w.Close()
	if w.Start(b.Context(), Update{Kind: "update"}, value.Null(), current) != nil {
		return nil, nil
	}
	commit := func(entry state.Entry) error {
		b.must(current.Apply(entry))
		appended = append(appended, entry)
		return w.Append(entry)()
	}
	begin := func(id string, made ...*record) (end func()) {
		if commit(st.Begin(id, state.Creating, made[0])) != nil || w.Check() != nil {
			_ = commit(state.Entry{End: id})
			return func() {}
		}
		return func() {
			results = append(results, st.Put(made...))
			_ = commit(st.End(id, st.Put(made...)))
		}
	}
	_ = commit(st.Base())
	a := st.Resource(3, "a")
	endA, endB := begin("a", a), begin("b", st.Resource(4, "b"))
	endB()
	endA()
	begin("a2", withID(a, "a2-id"), st.Condemned(5, a))()
	_ = w.Finish(b.Context(), true, nil, current)
	return appended, results
}

func TestAStoreThatFailsAtEachCallLosesNoObject(t *testing.T) {
	for _, mode := range []struct{ staysDown, takesEffect bool }{{false, false}, {false, true}, {true, false}, {true, true}} {
		handedOver := 0
		for failing, reached := 1, true; reached; failing++ {
			t.Run(fmt.Sprintf("%+v at call %d", mode, failing), func(t *testing.T) {
				b, calls := newBench(t), 0
				reached = false
				appended, results := faultyRun(b, around(func(call string, do func() error) error {
					if call == "Renew" {
						return do()
					}
					if calls++; calls < failing || (calls > failing && !mode.staysDown) {
						return do()
					}
					if reached = true; calls == failing && mode.takesEffect {
						b.must(do())
					}
					return errStore
				}))
				st.Same(t, b.load(), st.Fold(t, appended[:strings.Count(b.stored(), `{"version":1`)]...))

				files, _ := filepath.Glob(filepath.Join(b.rescue, "*"))
				letters, err := b.store.Inbox(t.Context(), b.stack.ID)
				if b.must(err); (mode.staysDown && len(letters) > 0) || (!mode.staysDown && len(files) > 0) {
					t.Fatalf("there are %d letters and %d files", len(letters), len(files))
				}
				handedOver += len(letters) + len(files)
				b.cancel(true) // in place of waiting for a lease that was never released
				w, current := b.open()
				for _, file := range append(files, files...) { // twice does no harm
					data, err := os.ReadFile(file)
					if b.must(err); strings.Contains(string(data), "-id") || strings.Contains(string(data), "urn:") {
						t.Errorf("the rescue file is not encrypted: %s", data)
					}
					_, err = w.Recover(t.Context(), data, current)
					b.must(err)
				}
				b.letters(0)
				if recovered := b.load(); recovered.Len() > 0 {
					st.Same(t, recovered, st.Fold(t, append(entries{st.Base()}, results...)...))
				} else if len(results) > 0 {
					t.Error("every object is lost")
				}
			})
		}
		if handedOver < 3 {
			t.Errorf("with %+v, results were handed over only %d times", mode, handedOver)
		}
	}
}

func TestNothingIsWrittenAfterAFailure(t *testing.T) {
	b := newBench(t)
	var down atomic.Bool
	w, current := b.open(around(func(call string, do func() error) error {
		if call == "Commit" && down.CompareAndSwap(true, false) {
			return errStore
		}
		return do()
	}))
	down.Store(true)
	for i, err := range []error{
		w.Append(st.Put(st.Root()))(), w.Append(st.Put(st.Provider()))(), w.Check(), w.Flush(),
		w.Finish(t.Context(), true, nil, current), w.Commit(t.Context(), Edit{Entries: entries{st.Base()}}, current),
	} {
		if !errors.Is(err, errStore) {
			t.Errorf("call %d gave %v", i, err)
		}
	}
	if b.stored() != "" || !b.stoppedBy(errStore) {
		t.Errorf("the journal holds %q, and the run was stopped by %v", b.stored(), b.stops)
	}
}

// These run on a simulated clock.
func TestLease(t *testing.T) {
	cutOff := func(b *bench) (*Writer, *atomic.Bool) {
		down := new(atomic.Bool)
		w, _ := b.open(around(func(_ string, do func() error) error {
			if down.Load() {
				return errStore
			}
			return do()
		}))
		down.Store(true)
		return w, down
	}
	// Half a second keeps the test's own calls apart from the renewals.
	sleep := func(d time.Duration) { time.Sleep(d + time.Second/2) }
	for name, test := range map[string]func(*bench){
		"is renewed": func(b *bench) {
			w, _ := b.open()
			sleep(2 * DefaultTerm)
			_, _, err := b.tryOpen()
			b.fails(err, "currently locked")
			b.must(w.Check())
		},
		"outlasts a short outage": func(b *bench) {
			w, _ := cutOff(b)
			sleep(DefaultTerm / 2)
			b.must(w.Check())
		},
		"is doubted well before it expires": func(b *bench) {
			w, down := cutOff(b)
			sleep(DefaultTerm * 3 / 4)
			b.fails(w.Check(), errStore.Error())
			down.Store(false)
			b.fails(w.Check(), errStore.Error())
		},
		"is taken up again if nobody took over": func(b *bench) {
			w, down := cutOff(b)
			sleep(2 * DefaultTerm)
			down.Store(false)
			b.must(errors.Join(w.Check(), w.Append(st.Base())()))
		},
		"is lost if somebody did": func(b *bench) {
			w, down := cutOff(b)
			sleep(2 * DefaultTerm)
			b.run()
			down.Store(false)
			if err := w.Check(); !errors.Is(err, store.ErrLeaseLost) || !b.stoppedBy(store.ErrLeaseLost) {
				b.Fatalf("got %v", err)
			}
		},
		"is not proved by a renewal that answers late": func(b *bench) {
			w, _ := b.open(around(func(call string, do func() error) error {
				if call == "Renew" {
					defer time.Sleep(DefaultTerm)
				}
				return do()
			}))
			sleep(DefaultTerm)
			b.fails(w.Check(), "too slowly")
		},
		"carries a request to stop, and still takes results": func(b *bench) {
			w, _ := b.open()
			b.cancel(false)
			if sleep(time.Second); !b.stoppedBy(ErrCancelled) {
				b.Fatal("the writer was not stopped")
			}
			b.must(w.Append(st.Base())())
		},
	} {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(newBench(t)) }) })
	}
}

func TestHistory(t *testing.T) {
	b := newBench(t)
	w, current := b.open()
	config := value.List(value.String(st.Hidden).Secret())
	b.must(w.Start(t.Context(), Update{Kind: "update"}, config, current))
	b.must(w.Append(st.Base())())
	b.must(w.Close())
	abandoned := b.history()[0]
	back, err := value.Codec{Cipher: b.key}.Decode(abandoned.Config)
	if b.must(err); abandoned.Result != InProgress || strings.Contains(string(abandoned.Config), st.Hidden) || !back.Identical(config) {
		t.Errorf("got %+v", abandoned)
	}

	w, current = b.open()
	b.update(w, current, st.Put(st.Resource(3, "a")), st.Put(st.Resource(4, "b")))
	b.must(w.Commit(t.Context(), Edit{Update: Update{Kind: "edit"}, Entries: entries{st.Remove(3)}}, current))
	var got string
	for _, u := range b.history() {
		got += fmt.Sprintf("%d %s %s %d-%d %d; ", u.Number, u.Kind, u.Result, u.After, u.Last, u.Resources)
	}
	if got != "3 edit succeeded 3-4 3; 2 update succeeded 1-3 4; 1 update failed 0-1 2; " {
		t.Errorf("got %s", got)
	}
}

func TestEditsAreWholeOrNothing(t *testing.T) {
	base := st.Base(st.Resource(3, "a"), st.Resource(4, "b", "a"))
	fine := st.Put(st.Resource(5, "c"))
	for want, edit := range map[string]Edit{
		"does not exist":       {Entries: entries{fine, st.Remove(9)}},
		"depend on each other": {Entries: entries{fine, st.Put(st.Resource(3, "a", "b"))}},
		"already exists":       {Entries: entries{fine}, Stack: &store.Stack{Project: "shop", Name: "taken"}},
	} {
		b := newBench(t)
		b.must(b.store.Create(t.Context(), store.Stack{ID: "other", Project: "shop", Name: "taken"}))
		b.run(base)
		w, current := b.open()
		b.fails(w.Commit(t.Context(), edit, current), want)
		st.Same(t, current, st.Fold(t, base))
		if st.Same(t, b.load(), current); len(b.history()) != 1 {
			t.Errorf("a refused edit is in the history")
		}
	}
}

func TestLoadingStaysProportionalToTheState(t *testing.T) {
	for name, test := range map[string]struct{ updates, size int }{"small updates": {1000, 10}, "one large record": {100, 100 << 10}} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() {
				test.updates /= 4
			}
			b, base := newBench(t), st.Base()
			for i := range 200 {
				base.Put = append(base.Put, st.Resource(state.Key(i+3), fmt.Sprint(i)))
			}
			b.run(base)
			w, current := b.open()
			worst, checkpoints := 0, 0
			for i := range test.updates {
				if i%50 == 0 { // the count must carry over from one writer to the next
					b.must(w.Close())
					w, current = b.open()
				}
				before := w.at.read
				b.update(w, current, st.Put(withID(st.Resource(3, "0"), strings.Repeat("x", test.size)+fmt.Sprint(i))))
				if w.at.read <= before {
					checkpoints++
				}
				if i%7 == 0 {
					worst = max(worst, len(b.stored()))
				}
			}
			snapshot, err := current.Snapshot().Encode(w.codec())
			if b.must(err); worst > 5*len(snapshot) || checkpoints > test.updates/5 {
				t.Errorf("a state of %d bytes took up to %d to load, and %d checkpoints", len(snapshot), worst, checkpoints)
			}
			st.Same(t, b.load(), current)
		})
	}
}
