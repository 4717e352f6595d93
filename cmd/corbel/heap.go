package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The collector's default, to let the heap double, is too eager for a small stack, where time
// counts, and too lax for a large one, where memory does.
const (
	leastHeadroom = 48 << 20
	leastPercent  = 25
	mostPercent   = 1000
)

// paceCollector gives the heap leastHeadroom or leastPercent to grow in, whichever is more,
// unless the user has set GOGC.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var adjust func(struct{})
	afterNextCycle := func() { runtime.AddCleanup(new([32]byte), adjust, struct{}{}) }
	adjust = func(struct{}) {
		metrics.Read(live)
		debug.SetGCPercent(int(min(max(100*leastHeadroom/max(live[0].Value.Uint64(), 1), leastPercent), mostPercent)))
		afterNextCycle()
	}
	debug.SetGCPercent(mostPercent)
	afterNextCycle()
}
