package scheduler

import (
	"context"
	"sync"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// Executor does a job's work. Execute is called on a goroutine that it has to itself
// until it returns, and should return soon after ctx ends.
// A panic fails that run alone.
type Executor interface {
	Execute(ctx context.Context, run *Run) Result
}

// Run is one attempt at a job.
type Run struct {
	ID      int64
	Job     string
	Due     time.Time // a retry keeps it
	Attempt int       // from 1
	Cause   journal.Cause

	Source  journal.ValueReader // behind [Run.Values]; with none, the job has no values
	Version int64               // of the job's values when the run was claimed

	mu     sync.Mutex
	lines  []journal.Line // not yet handed to the journal
	logged int            // the lines before those
}

// Log adds a line to the log that is kept with the run's record. It does not block.
func (r *Run) Log(line journal.Line) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lines = append(r.lines, line)
}

// drain appends the lines that were logged since it was last called.
func (r *Run) drain(logs []journal.Output) []journal.Output {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.lines) == 0 {
		return logs
	}
	logs = append(logs, journal.Output{Run: r.ID, Skip: r.logged, Lines: r.lines})
	r.logged, r.lines = r.logged+len(r.lines), nil
	return logs
}

// Result says how a run ended.
type Result struct {
	// Status defaults to ok if there is no Err. With one it defaults to failed,
	// or to timeout once the job's Timeout has passed.
	Status     journal.Status
	Err        error
	ExitCode   int
	PeakMemory int64
	// Wake asks for one more run at that time. It counts only if this run is ok,
	// and then replaces any earlier request.
	Wake time.Time
	// Changes alters the job's values, in one transaction with this run's record, if
	// that is ok; a nil value deletes. If they were changed by anything else during
	// the run, the run fails instead.
	Changes journal.Values
	// Elsewhere is set by the executors of a [Remote].
	Elsewhere *Elsewhere
}

// Func makes a plain function an [Executor]. It finds its run with [RunFrom].
type Func func(ctx context.Context) error

type runKey struct{}

// Execute implements [Executor].
func (f Func) Execute(ctx context.Context, run *Run) Result {
	return Result{Err: f(context.WithValue(ctx, runKey{}, run))}
}

// RunFrom returns the run that a [Func] was called for, or nil outside one.
func RunFrom(ctx context.Context) *Run {
	run, _ := ctx.Value(runKey{}).(*Run)
	return run
}
