package scheduler

import (
	"context"
	"time"

	"github.com/wasched/wasched/scheduler/internal/planner"
	"github.com/wasched/wasched/scheduler/journal"
)

// Remote is for runs that take place in other processes, and so may outlive the
// scheduler that started them. Each job's Executor then only waits for the result.
type Remote interface {
	// Dispatch takes the place of the journal's Commit, and hands out the runs that
	// the batch claims in the same transaction.
	Dispatch(ctx context.Context, b journal.Batch, starts []Start) error
	// Adopt returns how a run that is still in the journal was started. If it cannot,
	// the run is lost.
	Adopt(running journal.Record) (Start, bool)
}

// Start is a run that has been claimed.
type Start struct {
	Run      *Run
	Job      *Job      // as it was then
	Deadline time.Time // after which the run is missed, and must not begin; zero for none
}

// SetQueues limits how many runs each [Policy.Queue] has at once. One that is not
// named has none, so its jobs wait. Until this is called, queues mean nothing.
func (s *Scheduler) SetQueues(sizes map[string]int) {
	var queues map[string][]Limits
	if sizes != nil {
		queues = map[string][]Limits{}
	}
	for name, workers := range sizes {
		queues[name] = []Limits{{Workers: workers}}
	}
	Operate(s).SetMachines(queues)
}

// Leave is Stop for a scheduler with a [Remote]: it waits for no run, and leaves
// them in the journal for its successor. Their executors' contexts end with the
// cause [ErrStopped], which tells that from a cancel.
func (s *Scheduler) Leave(ctx context.Context) error {
	Operate(s).Drain()
	s.mu.Lock()
	s.planner.Leave()
	s.dropFlights(ErrStopped)
	s.mu.Unlock()
	return s.Stop(ctx)
}

// write commits a batch, with the runs that it claims.
func (s *Scheduler) write(b journal.Batch, claimed []*flight) error {
	if s.options.Remote == nil {
		return s.options.Journal.Commit(s.writing, b)
	}
	var starts []Start
	for _, f := range claimed {
		if !f.claim.Adopted {
			starts = append(starts, Start{&f.run, f.claim.Spec, f.claim.Deadline})
		}
	}
	return s.options.Remote.Dispatch(s.writing, b, starts)
}

// adopt returns the claims of the snapshot's runs that go on.
func adopt(remote Remote, from journal.Snapshot) (claims []*planner.Claim) {
	for i := 0; remote != nil && i < len(from.Running); i++ {
		if start, ok := remote.Adopt(from.Running[i]); ok {
			claims = append(claims, planner.Adopt(from.Running[i], start.Job, start.Run.Version))
		}
	}
	return claims
}
