// Package storetest is the conformance suite that every store passes.
package storetest

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/corbel-iac/corbel/internal/secret"
	"github.com/corbel-iac/corbel/internal/store"
)

// Backend is a kind of store. Its package's TestMain must call Main.
type Backend struct {
	// New makes room for an empty store, and returns its address.
	New func(t *testing.T) string
	// Open connects to an address, also from other processes.
	Open func(ctx context.Context, address string) (store.Store, error)
	// SeesDeath says that the lease of a killed writer is free at once, not after its term.
	SeesDeath bool
}

const (
	id = "id-1"
	// No test outlasts longTerm, and expired is over before anyone can look.
	longTerm, expired = time.Hour, time.Nanosecond
)

// Run runs the suite.
func (b Backend) Run(t *testing.T) {
	for name, test := range map[string]func(*subject){
		"names and ids": testNames, "rename": testRename, "journal": testJournal, "checkpoints": testCheckpoints,
		"replay": testReplay, "prune": testPrune,
		"whole descriptions": testDescriptions, "odd text": testOddText, "large batches": testLargeBatches, "many stacks": testManyStacks,
		"one owner of a name": testRaceForName, "renewal": testRenewal,
		"updates": testUpdates, "atomic batches": testAtomicBatches, "consistent reads": testConsistentReads,
		"inbox": testInbox, "removal": testRemoval, "refusal": testRefusal, "release": testRelease,
		"expiry": testExpiry, "cancel": testCancel, "forced cancel": testForcedCancel,
		"one writer among goroutines": testGoroutines, "one writer among processes": testProcesses, "killed holder": testKilledHolder,
	} {
		t.Run(name, func(t *testing.T) {
			s := &subject{T: t, backend: b, address: b.New(t)}
			s.store = s.connect()
			s.must(s.store.Create(t.Context(), stack(id, "shop", "dev")))
			test(s)
		})
	}
}

// subject is one test's store, which starts with one stack.
type subject struct {
	*testing.T
	backend Backend
	address string
	store   store.Store
}

func stack(id, project, name string) store.Stack {
	return store.Stack{
		ID: id, Project: project, Name: name, Secrets: secret.Provider{Type: secret.KeyFile, State: "key"}, DataKey: "wrapped",
		Tags: map[string]string{"team": "ünïcode"}, Created: time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC),
	}
}

func holder(user string) store.Holder {
	return store.Holder{User: user, Host: "desk", PID: 7, Command: "update", Since: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)}
}

func entries(texts ...string) (all [][]byte) {
	for _, text := range texts {
		all = append(all, []byte(text))
	}
	return all
}

func (s *subject) connect() store.Store {
	s.Helper()
	opened, err := s.backend.Open(s.Context(), s.address)
	s.must(err)
	s.Cleanup(func() { s.must(opened.Close()) })
	return opened
}

func (s *subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *subject) fails(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("got the error %v, want %v", err, want)
	}
}

func (s *subject) equal(got, want any) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Fatalf("got %+v, want %+v", got, want)
	}
}

func (s *subject) acquire(id, user string, term time.Duration) store.Lease {
	s.Helper()
	lease, err := s.store.Acquire(s.Context(), id, holder(user), term)
	s.must(err)
	s.Cleanup(func() { s.must(lease.Release(context.Background())) })
	return lease
}

// heldBy checks who the live writer is; "" is nobody.
func (s *subject) heldBy(user string) {
	s.Helper()
	got, err := s.store.Holder(s.Context(), id)
	s.must(err)
	if (got == nil) != (user == "") || (got != nil && got.User != user) {
		s.Fatalf("the holder is %+v, want %q", got, user)
	}
}

// reads checks a journal, whose entries are written SEQ=DATA and whose checkpoint SEQ*DATA.
func (s *subject) reads(id string, want ...string) {
	s.Helper()
	s.visits(s.store.Read, id, want)
}

// replays checks a history, whose base is written like a checkpoint.
func (s *subject) replays(id string, want ...string) {
	s.Helper()
	s.visits(s.store.Replay, id, want)
}

func (s *subject) visits(read func(context.Context, string, func(store.Seq, []byte, bool) error) error, id string, want []string) {
	s.Helper()
	var got []string
	s.must(read(s.Context(), id, func(seq store.Seq, data []byte, checkpoint bool) error {
		got = append(got, fmt.Sprintf("%d%s%s", seq, map[bool]string{false: "=", true: "*"}[checkpoint], data))
		return nil
	}))
	s.equal(got, want)
}

func (s *subject) updates(limit int, want ...string) {
	s.Helper()
	got, err := s.store.Updates(s.Context(), id, limit)
	s.must(err)
	s.equal(fmt.Sprintf("%q", got), fmt.Sprintf("%q", want))
}

func (s *subject) inbox(id string, want ...string) []store.Letter {
	s.Helper()
	letters, err := s.store.Inbox(s.Context(), id)
	s.must(err)
	var got []string
	for _, letter := range letters {
		got = append(got, string(letter.Data))
	}
	s.equal(got, want)
	return letters
}
