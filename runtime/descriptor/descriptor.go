// Package descriptor divides the process's limit on open files, so that runs cannot take
// what the process needs for itself, and a greedy run cannot take what a quiet one needs.
//
//	1/2    for the first few descriptors of each run
//	1/8    for what runs open beyond those
//	1/32   for connections that no run is using
//	11/32  is left to the process
package descriptor

import "sync"

const (
	// Few is how many descriptors a run gets from the half that greed cannot exhaust, besides
	// those of its granted folders.
	Few = 6
	// Ample is the lowest limit that serves 64 runs with a folder each, and leaves the process
	// enough for 256 connections to its own server.
	Ample = 1024
)

// Idle returns how many connections may stay open while no run is using them.
func Idle() int { return min(Limit()/32, 128) }

// taken counts for all runs, as the limit is the process's. Its lock also guards each Account.
var taken struct {
	sync.Mutex
	first, further int
}

// An Account counts the descriptors of one run. Its zero value holds none, and it is safe for
// concurrent use.
type Account struct {
	first, further int
	granted        int
}

// Take reports whether the run may open one more descriptor, which then needs a [Account.Release].
func (a *Account) Take() bool {
	limit := Limit()
	taken.Lock()
	defer taken.Unlock()
	switch {
	case a.first < Few+a.granted && taken.first < limit/2:
		a.first++
		taken.first++
	case taken.further+a.further/4 < limit/8: // so that no one run takes it all
		a.further++
		taken.further++
	default:
		return false
	}
	return true
}

// TakeGranted is [Account.Take] for a descriptor that the host chose to open for the run,
// and that so does not count among its [Few].
func (a *Account) TakeGranted() bool {
	taken.Lock()
	a.granted++
	taken.Unlock()
	return a.Take()
}

// Release gives back a descriptor that has been closed.
func (a *Account) Release() {
	taken.Lock()
	defer taken.Unlock()
	if a.further > 0 {
		a.further--
		taken.further--
	} else {
		a.first--
		taken.first--
	}
}
