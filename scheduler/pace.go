package scheduler

import (
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// This file keeps the jobs that change many values from slowing the commits that all jobs
// share. Their outcomes take turns, a bounded weight in each commit, and each such commit is
// followed by a rest for them. So they slow down, and other jobs do not.

const (
	bytesPerWeight = 256  // a key counts 1, and so do this many of its bytes
	lightWeight    = 32   // an outcome up to this never waits
	commitWeight   = 4096 // of the others, in one commit; a heavier one goes alone
	restFactor     = 3    // how many times as long as their commit they rest
	longestRest    = time.Second
)

// makeRoom waits until the next commit may carry these changes, and returns the weight that it took.
func (s *Scheduler) makeRoom(changes journal.Values) int64 {
	size := 0
	for key, value := range changes {
		size += len(key) + len(value)
	}
	weight := min(int64(len(changes)+size/bytesPerWeight), commitWeight)
	if weight <= lightWeight || s.room.Acquire(s.writing, weight) != nil {
		return 0
	}
	return weight
}

// giveBack frees the weight of a commit that began at that time, after the rest.
func (s *Scheduler) giveBack(weight int64, began time.Time) {
	if weight > 0 {
		time.AfterFunc(min(restFactor*time.Since(began), longestRest), func() { s.room.Release(weight) })
	}
}
