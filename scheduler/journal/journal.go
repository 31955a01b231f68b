// Package journal defines what a scheduler remembers, and the interface of
// whatever remembers it. [Memory] is the journal that ends with the process.
package journal

import (
	"context"
	"slices"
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
	Queued  []Queued   // by job, and then by Seq
	Running []Record   // by run id
}

// Batch is what changed since the batch before. It applies in the order of its
// fields.
type Batch struct {
	Forget  []string // jobs whose JobState, Queued, records and logs go; their values stay
	LastRun int64
	Jobs    []JobState
	Queued  []Queued // each replaces any earlier one with its key
	// Recalled lists the runs whose records go, since they never began. Only the Dispatch of a
	// scheduler's Remote is given any, so a journal that serves none may ignore it.
	Recalled []int64
	Records  []Record // each replaces any earlier one with its run id
	Logs     []Output
	Data     []Data // of runs that have a record; see [DataReader]
	Changes  []Change
}

// Empty reports whether there is nothing to commit.
func (b *Batch) Empty() bool {
	return len(b.Forget)+len(b.Jobs)+len(b.Queued)+len(b.Recalled)+len(b.Records)+len(b.Logs)+len(b.Data)+len(b.Changes) == 0
}

// LastQueued returns Queued without those that a later one replaces.
func (b *Batch) LastQueued() []Queued {
	type key struct {
		job string
		seq int64
	}
	var last []Queued
	seen := make(map[key]bool, len(b.Queued))
	for _, q := range slices.Backward(b.Queued) {
		if !seen[key{q.Job, q.Seq}] {
			last, seen[key{q.Job, q.Seq}] = append(last, q), true
		}
	}
	slices.Reverse(last)
	return last
}

// Output is a piece of the log of a run that has a record.
type Output struct {
	Run   int64
	Skip  int // how many lines came before these
	Lines []Line
}

// Query selects records. A zero field selects all.
type Query struct {
	Job    string
	Status Status
	Before int64 // only run ids below this
	After  int64 // only run ids above this
	Limit  int
	// Only records that are due from Since to Until, both included.
	Since, Until time.Time
}

// ForRun selects the record of one run.
func ForRun(id int64) Query { return Query{After: id - 1, Before: id + 1} }

// Matches reports whether q selects r, its Limit aside.
func (q Query) Matches(r *Record) bool {
	return (q.Job == "" || r.Job == q.Job) && (q.Status == "" || r.Status == q.Status) &&
		(q.Before == 0 || r.Run < q.Before) && r.Run > q.After &&
		(q.Since.IsZero() || !r.Due.Before(q.Since)) && (q.Until.IsZero() || !r.Due.After(q.Until))
}
