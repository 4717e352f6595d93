package engine

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"testing"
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
			s.giveBack()
		})
		for arrived := false; !arrived; runtime.Gosched() {
			s.mu.Lock()
			arrived = len(s.waiting) == i+2
			s.mu.Unlock()
		}
	}
	s.giveBack()
	if all.Wait(); !slices.Equal(order, []int{3, 1, 0, 2}) || s.free != 1 {
		t.Errorf("the order was %v, and %d slots are free", order, s.free)
	}
}
