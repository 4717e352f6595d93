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
	headroom     = 48 << 20
	largeHeap    = 128 << 20
	leastPercent = 25
	mostPercent  = 1000
)

// paceCollector gives a small heap headroom to grow in, and a large one leastPercent, unless the
// user has set GOGC.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var adjust func(struct{})
	afterNextCycle := func() { runtime.AddCleanup(new([32]byte), adjust, struct{}{}) }
	adjust = func(struct{}) {
		metrics.Read(live)
		percent := leastPercent
		if size := live[0].Value.Uint64(); size < largeHeap {
			percent = int(min(100*headroom/max(size, 1), mostPercent))
		}
		debug.SetGCPercent(percent)
		afterNextCycle()
	}
	debug.SetGCPercent(mostPercent)
	afterNextCycle()
}
