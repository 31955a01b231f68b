package work

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/wasched/wasched/scheduler/journal"
)

// Executor does a job's work. Execute is called on a goroutine that it has to itself
// until it returns, and should return soon after ctx ends.
// A panic fails that run alone.
type Executor interface {
	Execute(ctx context.Context, run *Run) journal.Outcome
}

// Run is a ticket in the hands of its executor, with the ways to its log and its job's values.
type Run struct {
	journal.Ticket
	Source journal.ValueReader // behind [Run.Values]; with none, the job has no values

	mu     sync.Mutex
	lines  []journal.Line // not yet taken
	logged int            // the lines before those
}

// Perform has an executor do the run, and makes a failure of its panic.
func (r *Run) Perform(ctx context.Context, e Executor) (outcome journal.Outcome) {
	defer func() {
		if value := recover(); value != nil {
			outcome = journal.Outcome{Err: fmt.Errorf("panic: %v\n%s", value, debug.Stack())}
		}
	}()
	if outcome = e.Execute(ctx, r); outcome.Err != nil {
		// Error is the job's code too, so it is called where a panic is caught.
		outcome.Err = errors.New(outcome.Err.Error())
	}
	return outcome
}

// Values returns what earlier runs of the job have kept: see [journal.Outcome].
func (r *Run) Values(ctx context.Context) (journal.Values, error) {
	if r.Source == nil {
		return journal.Values{}, nil
	}
	return r.Source.Values(ctx, r.Job)
}

// Log adds a line to the log that is kept with the run's record. It does not block.
func (r *Run) Log(line journal.Line) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lines = append(r.lines, line)
}

// TakeLog returns the lines that were logged since it was last called, if any. It is
// for whoever stores the log, not for the executor.
func (r *Run) TakeLog() (piece journal.Output, some bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	piece = journal.Output{Run: r.ID, Skip: r.logged, Lines: r.lines}
	r.logged, r.lines = r.logged+len(r.lines), nil
	return piece, len(piece.Lines) > 0
}
