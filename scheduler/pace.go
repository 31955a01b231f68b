package scheduler

import (
	"context"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// This file keeps the jobs that change many values, or carry much data, from slowing the commits that all jobs
// share. Their outcomes take turns, a bounded weight in each commit, and each such commit is
// followed by a rest for them. So they slow down, and other jobs do not.

const (
	bytesPerWeight = 256  // a key counts 1, and so do this many of its bytes
	lightWeight    = 32   // an outcome up to this never waits
	commitWeight   = 4096 // of the others, in one commit; a heavier one goes alone
	restFactor     = 3    // how many times as long as their commit they rest
	longestRest    = time.Second
)

// makeRoom waits until the next commit may carry these changes and so many more bytes, and returns
// the weight that it took.
func (s *Scheduler) makeRoom(ctx context.Context, changes journal.Values, size int64) int64 {
	for key, value := range changes {
		size += int64(len(key) + len(value))
	}
	weight := min(int64(len(changes))+size/bytesPerWeight, commitWeight)
	if weight <= lightWeight || s.room.Acquire(ctx, weight) != nil {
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
