package server

import (
	"testing"
	"time"
)

func TestBucketsAllowABurstAndThenTheRate(t *testing.T) {
	b, now := buckets{rate: 4}, time.Now()
	taken := func(caller string) (count int) {
		for b.takeAt(caller, now) == nil {
			count++
		}
		return count
	}
	for _, step := range []struct {
		after  time.Duration
		caller string
		want   int
	}{{0, "ada", 40}, {0, "bob", 40}, {time.Second, "ada", 4}, {time.Hour, "ada", 40}} {
		now = now.Add(step.after)
		if got := taken(step.caller); got != step.want {
			t.Errorf("after %v, %s made %d requests, want %d", step.after, step.caller, got, step.want)
		}
	}
	if len(b.whole) != 1 {
		t.Errorf("%d callers are remembered, want only the one that is still busy", len(b.whole))
	}
}
