package storetest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/urn"
)

// fill gives every part of v a value, so that a field which is added later is tested too.
func fill(v reflect.Value) {
	switch part := v.Addr().Interface().(type) {
	case *time.Time:
		*part = time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)
		return
	case *json.RawMessage: // a store that parses it may reorder the keys or round the number
		*part = json.RawMessage(`{"z":1.10,"a":12345678901234567890123}`)
		return
	case *urn.URN:
		*part = "urn:pulumi:dev::shop::a:b:C::d"
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString("text")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(7)
	case reflect.Uint8, reflect.Uint64:
		v.SetUint(7)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Map:
		key, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key)
		fill(element)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, element)
	case reflect.Struct:
		for _, field := range v.Fields() {
			fill(field)
		}
	default:
		panic("storetest cannot fill a " + v.Type().String())
	}
}

func (s *subject) describes(want store.Stack) {
	s.Helper()
	reader := s.connect()
	got, err := reader.Find(s.Context(), want.Project, want.Name)
	s.must(err)
	s.equal(got, want)
	listed, err := reader.List(s.Context(), want.Project)
	s.must(err)
	s.equal(listed, []store.Stack{want})
}

func testDescriptions(s *subject) {
	var full store.Stack
	fill(reflect.ValueOf(&full).Elem())
	s.must(s.store.Create(s.Context(), full))
	s.describes(full)

	// A description is replaced, not merged.
	lease, bare := s.acquire(full.ID, "ann", longTerm), store.Stack{ID: full.ID, Project: full.Project, Name: full.Name}
	for _, next := range []store.Stack{bare, full} {
		s.must(lease.Commit(s.Context(), store.Batch{Stack: &next}))
		s.describes(next)
	}
}

func testOddText(s *subject) {
	const odd = `'); -- $1 \' " %2F ? ../ ü`
	described := stack("odd", "odd", "dev")
	described.Tags = map[string]string{odd: odd + "\x00"}
	s.must(s.store.Create(s.Context(), described))
	s.describes(described)
	lease := s.acquire(id, odd, longTerm)
	s.heldBy(odd)
	s.must(lease.Commit(s.Context(), store.Batch{Entries: entries(odd, "NULL", `\x00`, "{,}"), Update: []byte(odd + "\xff"), UpdateNumber: 1}))
	s.reads(id, "1="+odd, "2=NULL", `3=\x00`, "4={,}")
	s.updates(0, odd+"\xff")
	s.must(s.store.Post(s.Context(), id, []byte(odd+"\x00\xff")))
	s.inbox(id, odd+"\x00\xff")
	_, err := s.store.Find(s.Context(), "shop", odd)
	s.fails(err, store.ErrNotFound)
}

func testLargeBatches(s *subject) {
	ctx, lease, large := s.Context(), s.acquire(id, "ann", longTerm), make([]byte, 6<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large) // it cannot fail
	all := [][]byte{large}
	for i := range 2500 {
		all = append(all, []byte(strconv.Itoa(i)))
	}
	s.must(lease.Commit(ctx, store.Batch{Entries: all, Checkpoint: large[1:]}))
	// The reader may keep what it is given.
	var kept [][]byte
	keep := func(_ store.Seq, data []byte, _ bool) error { kept = append(kept, data); return nil }
	s.must(errors.Join(s.store.Replay(ctx, id, keep), s.store.Read(ctx, id, keep)))
	if !slices.EqualFunc(kept, append(all, large[1:]), bytes.Equal) {
		s.Fatalf("the %d entries that came back are not the %d that were committed", len(kept), len(all)+1)
	}
}

// atOnce runs work for each number below count, and returns the errors.
func atOnce(count int, work func(i int) error) []error {
	var running sync.WaitGroup
	failures := make([]error, count)
	for i := range count {
		running.Go(func() { failures[i] = work(i) })
	}
	running.Wait()
	return failures
}

// Every lease is held at the same time, so a store that keeps a connection for each runs out.
func testManyStacks(s *subject) {
	const count = 40
	ctx, leases := s.Context(), make([]store.Lease, count)
	name := func(i int) string { return fmt.Sprintf("n%02d", i) }
	s.must(errors.Join(atOnce(count, func(i int) (err error) {
		if err = s.store.Create(ctx, stack(name(i), "many", name(i))); err == nil {
			leases[i], err = s.store.Acquire(ctx, name(i), holder("ann"), longTerm)
		}
		return err
	})...))
	s.must(errors.Join(atOnce(count, func(i int) error {
		return errors.Join(leases[i].Commit(ctx, store.Batch{Entries: entries(name(i))}), leases[i].Release(ctx))
	})...))
	listed, err := s.store.List(ctx, "many")
	s.must(err)
	s.equal(len(listed), count)
	for i, found := range listed {
		s.reads(found.ID, "1="+name(i))
	}
}

func testRaceForName(s *subject) {
	connections, winners := []store.Store{s.store, s.connect()}, []string{}
	for i, err := range atOnce(writers, func(i int) error {
		return connections[i%2].Create(s.Context(), stack(strconv.Itoa(i), "raced", "dev"))
	}) {
		if err == nil {
			winners = append(winners, strconv.Itoa(i))
		} else {
			s.fails(err, store.ErrExists)
		}
	}
	s.equal(len(winners), 1)
	s.describes(stack(winners[0], "raced", "dev"))
}

// A renewal revives a lease that has run out, and is safe beside the same lease's commits.
func testRenewal(s *subject) {
	const term, commits = time.Second, 10
	ctx, lease := s.Context(), s.acquire(id, "ann", term)
	var want []string
	s.must(errors.Join(atOnce(2, func(role int) (err error) {
		for i := 0; i < commits && err == nil; i++ {
			if role == 0 {
				_, err = lease.Renew(ctx)
			} else {
				want = append(want, strconv.Itoa(i+1)+"=a")
				err = lease.Commit(ctx, store.Batch{After: store.Seq(i), Entries: entries("a")})
			}
		}
		return err
	})...))
	s.reads(id, want...)
	if testing.Short() {
		return
	}
	for held := true; held; time.Sleep(50 * time.Millisecond) {
		current, err := s.store.Holder(ctx, id)
		s.must(err)
		held = current != nil
	}
	asked := time.Now()
	s.renews(lease, false)
	current, err := s.store.Holder(ctx, id)
	if s.must(err); current == nil && time.Since(asked) < term {
		s.Fatal("the lease has ended within a term of its renewal")
	}
}
