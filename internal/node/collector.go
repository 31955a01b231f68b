package node

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// This file keeps garbage collection out of the way of runs.

const (
	// headroom makes the collector wait for that much more garbage. A small run leaves
	// about 20 kB, so a small heap would be collected hundreds of times a second.
	headroom = 16 << 20
	// lullAfter is the silence after which a burst of runs, and the store's fold, are over.
	lullAfter = 250 * time.Millisecond

	// largeFile is the number of jobs from which reading a file leaves tens of MB behind.
	largeFile = 10_000
	// shrinkDelay lets the file's first commit, and its garbage, come first.
	shrinkDelay = time.Second
)

// collectEarly collects if the heap is halfway to the next collection, which would
// otherwise take a core from some burst of runs.
func collectEarly() {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/goal:bytes"}}
	metrics.Read(heap)
	if live, now, goal := heap[0].Value.Uint64(), heap[1].Value.Uint64(), heap[2].Value.Uint64(); now > live/2+goal/2 {
		runtime.GC()
	}
}

// shrinkSoon gives back what reading a large file took. Left alone, an idle process
// would keep it for minutes.
func shrinkSoon(jobs int) {
	if jobs >= largeFile {
		time.AfterFunc(shrinkDelay, debug.FreeOSMemory)
	}
}
