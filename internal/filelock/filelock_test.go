package filelock

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

func TestOneHolderAtATime(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "lock")
	var holders atomic.Int32
	var running sync.WaitGroup
	for range 8 {
		running.Go(func() {
			for range 200 {
				lock, err := Acquire(t.Context(), path)
				if err != nil {
					t.Error(err)
					return
				}
				if holders.Add(1) != 1 {
					t.Error("two holders at once")
				}
				runtime.Gosched()
				holders.Add(-1)
				lock.Release()
			}
		})
	}
	running.Wait()
}

func TestLifeOfALock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	expect := func(want bool) {
		t.Helper()
		if held, err := Held(path); held != want || err != nil {
			t.Fatalf("Held = %v, %v", held, err)
		}
	}
	acquire := func() *Lock {
		t.Helper()
		lock, err := Acquire(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		return lock
	}
	expect(false)
	if err := os.WriteFile(path, nil, 0o600); err != nil { // as a killed holder leaves it
		t.Fatal(err)
	}
	expect(false)
	first := acquire()
	expect(true)

	ctx, cancel := context.WithCancelCause(t.Context())
	impatient := errors.New("impatient")
	cancel(impatient)
	if _, err := Acquire(ctx, path); !errors.Is(err, impatient) {
		t.Errorf("a cancelled wait gave %v", err)
	}
	first.Release()
	second := acquire()
	first.Release()
	expect(true)
	second.Release()
	if _, err := os.Stat(path); err == nil {
		t.Error("the file stays")
	}
}
