// Package journal defines what a scheduler remembers, and the interface of
// whatever remembers it. [Memory] is the journal that ends with the process.
package journal

import (
	"context"
	"time"
)

// Journal stores the states of jobs, and the records and logs of their runs.
// One scheduler writes to it; reads may come from any goroutine at any time.
// Times come back as the same instants, in any zone. Package journaltest holds
// the rules as tests.
type Journal interface {
	// Load returns what a scheduler needs to carry on.
	Load(ctx context.Context) (Snapshot, error)
	// Commit applies all of a batch or none of it. A batch that failed is given
	// again unchanged, so applying it twice must equal applying it once. It must
	// not keep the slices Jobs and Records, which the caller uses again.
	Commit(ctx context.Context, b Batch) error
	// History returns the records that match, the highest run id first.
	History(ctx context.Context, q Query) ([]Record, error)
	// Log returns the lines of a run's log, without the first skip of them.
	Log(ctx context.Context, run int64, skip int) ([]Line, error)
	ValueReader
}

// Snapshot is a journal's content, without the finished records.
type Snapshot struct {
	LastRun int64      // the highest run id given out
	Jobs    []JobState // by name
	Running []Record   // by run id
}

// Batch is what changed since the batch before. It applies in the order of its
// fields.
type Batch struct {
	Forget  []string // jobs whose JobState, records and logs go; their values stay
	LastRun int64
	Jobs    []JobState
	Records []Record // each replaces any earlier one with its run id
	Logs    []Output
	Changes []Change
}

// Empty reports whether there is nothing to commit.
func (b *Batch) Empty() bool {
	return len(b.Forget)+len(b.Jobs)+len(b.Records)+len(b.Logs)+len(b.Changes) == 0
}

// Output is a piece of the log of a run that has a record.
type Output struct {
	Run   int64
	Skip  int // how many lines came before these
	Lines []Line
}

// JobState is all that policies know of a job's past: none of them reads records.
type JobState struct {
	Job    string
	Rule   string    // the key of the rule that Cursor belongs to
	Cursor time.Time // every slot up to here is in a record, in Waiting, or passed in a pause
	Paused bool
	// Keep is how many ok records to keep, and how many others that have ended:
	// those with the highest run ids. A log goes with its record.
	Keep    int
	Waiting []Waiting
	Wake    time.Time // when the job asked to be run again
	Left    time.Time // when the job was removed; zero while it is there
	Version int64     // counts the changes to its values

	// The run that ended last.
	LastStatus Status
	LastDue    time.Time
	LastEnded  time.Time

	Alarm   Status   // what the last notice told of, unless that was a recovery
	Notices []Record // not yet delivered, oldest first

	// Chains compare these readings of a counter, which no clock change upsets.
	StartSeq, EndSeq int64
}

// Waiting is a run that is wanted but not yet claimed, or a range of them.
type Waiting struct {
	Due     time.Time `json:"due"`
	LastDue time.Time `json:"last_due"`
	Count   int64     `json:"count"` // the slots from Due to LastDue
	Cause   Cause     `json:"cause"`
	Attempt int       `json:"attempt"`
	At      time.Time `json:"at,omitzero"`  // the end of a retry's delay, or when a trigger came
	Run     int64     `json:"run,omitzero"` // the id promised to a trigger
}

// Query selects records. A zero field selects all.
type Query struct {
	Job    string
	Status Status
	Before int64 // only run ids below this
	After  int64 // only run ids above this
	Limit  int
}

// ForRun selects the record of one run.
func ForRun(id int64) Query { return Query{After: id - 1, Before: id + 1} }

// Matches reports whether q selects r, its Limit aside.
func (q Query) Matches(r *Record) bool {
	return (q.Job == "" || r.Job == q.Job) && (q.Status == "" || r.Status == q.Status) &&
		(q.Before == 0 || r.Run < q.Before) && r.Run > q.After
}
