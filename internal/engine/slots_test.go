package engine

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestASlotGoesToTheLongestChain(t *testing.T) {
	s := &slots{free: 1}
	s.take(t.Context(), 0)
	ended, end := context.WithCancel(t.Context())
	if end(); s.take(ended, 9) {
		t.Fatal("a second slot was taken")
	}
	var order []int
	var all sync.WaitGroup
	for i, ahead := range []int{0, 5, 0, 7} {
		all.Go(func() {
			s.take(t.Context(), ahead)
			order = append(order, i)
			s.giveBack(0, 0)
		})
		for arrived := false; !arrived; runtime.Gosched() {
			s.mu.Lock()
			arrived = len(s.waiting) == i+2
			s.mu.Unlock()
		}
	}
	s.giveBack(0, 0)
	if all.Wait(); !slices.Equal(order, []int{3, 1, 0, 2}) || s.free != 1 {
		t.Errorf("the order was %v, and %d slots are free", order, s.free)
	}
}

func TestASlotLingersForTheChainThatFreedIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &slots{free: 1}
		s.take(t.Context(), 5)
		served := make(chan time.Time, 1)
		go func() {
			s.take(t.Context(), 0)
			served <- time.Now()
		}()
		synctest.Wait()
		s.giveBack(5, 100*time.Millisecond)
		time.Sleep(5 * time.Millisecond)
		began := time.Now()
		if s.take(t.Context(), 4); time.Since(began) != 0 || len(served) != 0 {
			t.Fatal("the chain lost its slot")
		}
		time.Sleep(100 * time.Millisecond)
		s.giveBack(4, 100*time.Millisecond)
		if waited := (<-served).Sub(began); waited != 110*time.Millisecond || s.free != 0 {
			t.Errorf("the waiter was served after %s, and %d slots are free", waited, s.free)
		}
	})
}
