package daemon

import (
	"runtime/debug"
	"time"
)

// headroom makes the collector wait for that much more garbage. A small run leaves
// about 20 kB, so a small heap would be collected hundreds of times a second.
// Nothing touches these bytes, so they take no memory themselves.
type headroom []byte

func newHeadroom() headroom { return make(headroom, 16<<20) }

const (
	// largeFile is the number of jobs from which reading a file leaves tens of MB behind.
	largeFile = 10_000
	// shrinkDelay lets the file's first commit, and its garbage, come first.
	shrinkDelay = time.Second
)

// shrinkSoon gives back what reading a large file took. Left alone, an idle process
// would keep it for minutes.
func shrinkSoon(jobs int) {
	if jobs >= largeFile {
		time.AfterFunc(shrinkDelay, debug.FreeOSMemory)
	}
}
