//go:build unix

package s3

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corbel-iac/corbel/internal/awsapi"
	"github.com/corbel-iac/corbel/internal/store"
)

func fault(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

// life takes a stack through every kind of write, and counts the steps that were acknowledged.
func life(ctx context.Context, at store.Store, term time.Duration) (steps int, err error) {
	var lease store.Lease
	for _, step := range []func() error{
		func() error { return at.Create(ctx, named(id, "dev")) },
		func() (err error) { lease, err = at.Acquire(ctx, id, store.Holder{}, term); return err },
		func() error {
			return lease.Commit(ctx, store.Batch{Entries: archivedEntry("a"), Checkpoint: []byte("A")})
		},
		func() error {
			return lease.Commit(ctx, store.Batch{After: 1, Entries: archivedEntry("b"), Stack: new(named(id, "live"))})
		},
		func() error { return at.Post(ctx, id, []byte("letter")) },
		func() error {
			return lease.Commit(ctx, store.Batch{Prune: &store.Prune{Through: 2, Base: []byte("AB")}})
		},
		func() error { return lease.Release(ctx) },
	} {
		if err := step(); err != nil {
			return steps, err
		}
		steps++
	}
	return steps, nil
}

// Every request fails once in one way, and nothing is lost or done twice.
func testPassingFaults(s *site) {
	for name, fail := range map[string]exchange{
		"lost request": func(http.ResponseWriter, *http.Request, func() *awsapi.Response) { panic(http.ErrAbortHandler) },
		"lost answer": func(_ http.ResponseWriter, _ *http.Request, pass func() *awsapi.Response) {
			pass()
			panic(http.ErrAbortHandler)
		},
		"500 after the effect": func(w http.ResponseWriter, _ *http.Request, pass func() *awsapi.Response) {
			pass()
			fault(w, 500, "InternalError")
		},
		"503": func(w http.ResponseWriter, _ *http.Request, _ func() *awsapi.Response) { fault(w, 503, "SlowDown") },
		"409": func(w http.ResponseWriter, _ *http.Request, _ func() *awsapi.Response) {
			fault(w, 409, "ConditionalRequestConflict")
		},
	} {
		s := newSite(s.T, s.server)
		var failed sync.Map
		at := s.openAt(s.proxy(func(w http.ResponseWriter, r *http.Request, pass func() *awsapi.Response) {
			if _, again := failed.LoadAndDelete(r.Method + r.RequestURI); again {
				answer(w, pass())
				return
			}
			failed.Store(r.Method+r.RequestURI, true)
			fail(w, r, pass)
		}))
		if steps, err := life(s.Context(), at, time.Hour); err != nil {
			s.Fatalf("%s, after %d steps: %v", name, steps, err)
		}
		s.sees(at.Replay, "2=AB")
		if letters, err := at.Inbox(s.Context(), id); len(letters) != 1 {
			s.Fatalf("%s: the inbox has %d letters: %v", name, len(letters), err)
		}
		s.must(s.acquire(at, time.Hour).Remove(s.Context()))
		s.must(at.Create(s.Context(), named(id, "live")))
	}
}

// The writer dies after each of its writes in turn. Whoever comes next finds all that was
// acknowledged, whole commits only, and can take every name that the stack does not have.
func testCrashes(s *site) {
	states := []string{"", "", "dev ", "dev 1=A", "live 1=A 2=b", "live 1=A 2=b", "live 2=AB", "live 2=AB", "", ""}
	for lastWrite, finished := int64(1), false; !finished; lastWrite++ {
		s := newSite(s.T, s.server)
		var writes atomic.Int64
		var passing sync.RWMutex
		doomed := s.openAt(s.proxy(func(w http.ResponseWriter, r *http.Request, pass func() *awsapi.Response) {
			passing.RLock()
			defer passing.RUnlock()
			count := writes.Load()
			if r.Method != http.MethodGet {
				if count = writes.Add(1); count == lastWrite {
					pass()
				}
			}
			if count >= lastWrite {
				fault(w, 403, "Dead")
				return
			}
			answer(w, pass())
		}))
		steps, err := life(s.Context(), doomed, time.Nanosecond)
		if err == nil {
			var lease store.Lease
			if lease, err = doomed.Acquire(s.Context(), id, store.Holder{}, time.Nanosecond); err == nil {
				steps, finished = steps+1, lease.Remove(s.Context()) == nil
			}
		}
		passing.Lock()
		writes.Store(lastWrite)
		passing.Unlock()

		next, got := s.open(), ""
		stacks, err := next.List(s.Context(), "")
		for _, stack := range stacks {
			got += stack.Name + " " + s.seen(next.Read)
		}
		allowed := []string{states[steps], states[steps+1]}
		if steps < 2 {
			allowed = []string{states[2], states[2*steps]}
		} else if steps == 8 {
			allowed[1] = states[7]
		}
		if s.must(err); !slices.Contains(allowed, got) {
			s.Fatalf("after write %d and step %d the store has %q, want one of %q", lastWrite, steps, got, allowed)
		}
		for _, name := range []string{"dev", "live"} {
			err := next.Create(s.Context(), named("new-"+name, name))
			if taken := strings.HasPrefix(got, name); taken && !errors.Is(err, store.ErrExists) || !taken && err != nil {
				s.Fatalf("after write %d the store has %q, and creating %s gave %v", lastWrite, got, name, err)
			}
		}
		if s.must(next.Scrub(s.Context())); got != "" {
			s.sees(next.Read, got[strings.Index(got, " ")+1:])
		}
	}
}

// interrupted gives a store, and a function that has meanwhile run at that store's n-th next
// write of a head. meanwhile decides whether the write arrives before it, or else after.
func (s *site) interrupted() (*s3Store, func(n int64, meanwhile func(arrive func()))) {
	var countdown atomic.Int64
	var interruption atomic.Pointer[func(func())]
	at := s.openAt(s.proxy(func(w http.ResponseWriter, r *http.Request, pass func() *awsapi.Response) {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/head") && countdown.Add(-1) == 0 {
			(*interruption.Load())(func() { pass() })
		}
		answer(w, pass())
	}))
	return at, func(n int64, meanwhile func(func())) {
		interruption.Store(&meanwhile)
		countdown.Store(n)
	}
}

// takeOver runs beside the test's goroutine, so it cannot stop the test.
func (s *site) takeOver(at store.Store, work func(store.Lease) error) {
	lease, err := at.Acquire(s.Context(), id, store.Holder{}, time.Nanosecond)
	if err == nil {
		err = work(lease)
	}
	if err != nil {
		s.Error(err)
	}
}

func (s *site) isFenced(err error) {
	s.Helper()
	if !errors.Is(err, store.ErrLeaseLost) {
		s.Fatalf("the frozen writer got %v", err)
	}
}

func testFrozenCommit(s *site) {
	ctx, other := s.Context(), s.created()
	frozen, interrupt := s.interrupted()
	lease := s.acquire(frozen, time.Nanosecond)
	interrupt(1, func(func()) {
		s.takeOver(other, func(next store.Lease) error {
			return errors.Join(next.Commit(ctx, store.Batch{Entries: archivedEntry("a"), Prune: &store.Prune{Through: 1, Base: []byte("A")}}), next.Release(ctx), other.Scrub(ctx))
		})
	})
	s.isFenced(lease.Commit(ctx, store.Batch{Entries: archivedEntry("late"), Checkpoint: []byte("late")}))
	s.sees(other.Read, "1=A")

	lease = s.acquire(frozen, time.Nanosecond)
	interrupt(1, func(func()) {
		s.takeOver(other, func(next store.Lease) error {
			return errors.Join(next.Remove(ctx), other.Create(ctx, named(id, "dev")))
		})
	})
	s.isFenced(lease.Commit(ctx, store.Batch{After: 1, Entries: archivedEntry("late")}))
	s.sees(frozen.Read, "")
}

// The rename has claimed its name when it freezes. A live lease keeps the claim, and an expired one is ended for it.
func testFrozenRename(s *site) {
	other := s.created()
	frozen, interrupt := s.interrupted()
	for i, term := range []time.Duration{time.Hour, time.Nanosecond} {
		name, created := fmt.Sprint("name", i), make(chan error, 1)
		lease := s.acquire(frozen, term)
		interrupt(2, func(func()) { created <- other.Create(s.Context(), named("rival", name)) })
		if renamed := lease.Commit(s.Context(), store.Batch{Stack: new(named(id, name))}); term == time.Hour {
			s.must(renamed)
			s.refused(<-created, "already exists")
		} else {
			s.isFenced(renamed)
			s.must(<-created)
		}
		s.must(lease.Release(s.Context()))
	}
	if stacks, err := other.List(s.Context(), ""); fmt.Sprint(stacks) != fmt.Sprint([]store.Stack{named(id, "name0"), named("rival", "name1")}) {
		s.Fatalf("the stacks are %v: %v", stacks, err)
	}
}

func testAnswerLostBeforeTakeover(s *site) {
	other := s.created()
	unlucky, interrupt := s.interrupted()
	lease := s.acquire(unlucky, time.Nanosecond)
	interrupt(1, func(arrive func()) {
		arrive()
		s.takeOver(other, func(next store.Lease) error {
			return next.Commit(s.Context(), store.Batch{After: 1, Entries: [][]byte{[]byte("b")}})
		})
	})
	s.must(lease.Commit(s.Context(), store.Batch{Entries: [][]byte{[]byte("a")}}))
	s.isFenced(lease.Commit(s.Context(), store.Batch{After: 1, Entries: [][]byte{[]byte("late")}}))
	s.sees(other.Read, "1=a 2=b")
}

func testForceOnBusyWriter(s *site) {
	lease := s.acquire(s.created(), time.Hour)
	outrun, interrupt := s.interrupted()
	renewed := make(chan error, 1)
	interrupt(1, func(func()) {
		_, err := lease.Renew(s.Context())
		renewed <- err
	})
	_, err := outrun.Cancel(s.Context(), id, true)
	s.must(err)
	s.isFenced(<-renewed)
}

// Writers whose leases expire at once take the stack from each other over a bad network, while
// a reader and a scrub go on. The journal has all that was acknowledged.
func testFencing(s *site) {
	const writers, leases = 4, 12
	ctx, direct := s.Context(), s.created()
	var acknowledged sync.Map
	var fenced atomic.Int64
	var writing, watching sync.WaitGroup
	for writer := range uint64(writers) {
		var mu sync.Mutex
		network, random := rand.New(rand.NewPCG(1, writer)), rand.New(rand.NewPCG(2, writer))
		at := s.openAt(s.proxy(func(w http.ResponseWriter, _ *http.Request, pass func() *awsapi.Response) {
			mu.Lock()
			luck := network.IntN(20)
			mu.Unlock()
			if luck == 0 {
				time.Sleep(20 * time.Millisecond)
			}
			if response := pass(); luck != 1 {
				answer(w, response)
				return
			}
			panic(http.ErrAbortHandler)
		}))
		writing.Go(func() {
			for turn := range leases {
				time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond)
				var end store.Seq
				lease, err := at.Acquire(ctx, id, store.Holder{}, time.Nanosecond)
				if err == nil {
					err = at.Read(ctx, id, func(seq store.Seq, _ []byte, _ bool) error { end = seq; return nil })
				}
				for i := 0; i < 3 && err == nil; i++ {
					text := fmt.Sprintf("%d:%d/%d/%d", end+1, writer, turn, i)
					batch := store.Batch{After: end, Entries: [][]byte{[]byte(text + strings.Repeat(" ", random.IntN(archiveFrom)))}}
					if random.IntN(4) == 0 {
						batch.Checkpoint = []byte(text)
					}
					if err = lease.Commit(ctx, batch); err == nil {
						end++
						if rival, twice := acknowledged.LoadOrStore(end, text); twice {
							s.Errorf("both %s and %s were acknowledged", rival, text)
						}
					}
				}
				if errors.Is(err, store.ErrLeaseLost) {
					fenced.Add(1)
				} else if err != nil {
					s.Error(err)
				}
			}
		})
	}
	var done atomic.Bool
	watching.Go(func() {
		for ; !done.Load(); time.Sleep(20 * time.Millisecond) {
			var last store.Seq
			if err := errors.Join(direct.Scrub(ctx), direct.Read(ctx, id, func(seq store.Seq, data []byte, checkpoint bool) error {
				if !strings.HasPrefix(string(data), fmt.Sprint(seq, ":")) || !checkpoint && seq != last+1 {
					return fmt.Errorf("entry %d holds %.20q and follows %d", seq, data, last)
				}
				last = seq
				return nil
			})); err != nil {
				s.Error(err)
			}
		}
	})
	writing.Wait()
	done.Store(true)
	watching.Wait()
	journal, count := strings.Fields(s.seen(direct.Replay)), 0
	for seq, text := range acknowledged.Range {
		if count++; !slices.Contains(journal, fmt.Sprintf("%d=%s", seq, text)) {
			s.Errorf("%s was acknowledged, and is not in the journal", text)
		}
	}
	if count == 0 || fenced.Load() == 0 {
		s.Errorf("%d commits and %d fenced writers make no race", count, fenced.Load())
	}
	s.Logf("%d entries, %d acknowledged, %d writers fenced", len(journal), count, fenced.Load())
}
