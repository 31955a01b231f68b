// Package sweep keeps garbage collection out of the way of runs.
package sweep

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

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

// Sweeper makes collections rarer, and moves them into the lulls between runs.
type Sweeper struct {
	ballast []byte // never touched, so it counts for the collector but takes no memory
	lull    *time.Timer
}

// Start returns a Sweeper, which works until it is closed.
func Start() *Sweeper {
	return &Sweeper{make([]byte, headroom), time.AfterFunc(lullAfter, collectEarly)}
}

// Busy puts the lull off. Call it for each run.
func (s *Sweeper) Busy() { s.lull.Reset(lullAfter) }

// Close stops the timer.
func (s *Sweeper) Close() { s.lull.Stop() }

// collectEarly collects if the heap is halfway to the next collection, which would
// otherwise take a core from some burst of runs.
func collectEarly() {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/goal:bytes"}}
	metrics.Read(heap)
	if live, now, goal := heap[0].Value.Uint64(), heap[1].Value.Uint64(), heap[2].Value.Uint64(); now > live/2+goal/2 {
		runtime.GC()
	}
}

// ShrinkSoon gives back what reading a large file took. Left alone, an idle process
// would keep it for minutes.
func ShrinkSoon(jobs int) {
	if jobs >= largeFile {
		time.AfterFunc(shrinkDelay, debug.FreeOSMemory)
	}
}
