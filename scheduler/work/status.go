package work

import (
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// Status is how a job stands, what it is doing, and what it will do next.
type Status struct {
	Name             string
	Paused, Disabled bool

	Standing journal.Standing
	// Trouble is the latest failure since the last ok run or, with none, the first slot that
	// was lost since then. It is shared, and must not be changed.
	Trouble *journal.Record
	Fault   string // the job's [Job.Fault]

	Running  []int64 // run ids
	Waiting  int64   // slots, retries and what was asked for
	WaitsFor string  // what keeps the first of those from starting, if that is not the job itself

	Backfills []Progress // those that have slots left

	Next       time.Time // the next slot with its jitter; zero if there is none
	Retry      time.Time // when a pending retry may start
	Wake       time.Time // when the job asked to be run again
	LastStatus journal.Status
	LastEnded  time.Time
	LastOK     time.Time // when the last ok run ended
	LastRun    int64     // the ok run whose output its followers take for its latest
}
