package scheduler

import (
	"context"

	"github.com/wasched/wasched/scheduler/internal/planner"
	"github.com/wasched/wasched/scheduler/journal"
)

// Remote is for runs that take place in other processes, and so may outlive the
// scheduler that started them.
type Remote interface {
	// Dispatch takes the place of the journal's Commit, and hands out the tickets that
	// the batch claims in the same transaction.
	Dispatch(ctx context.Context, b journal.Batch, tickets []journal.Ticket) error
	// Adopt returns the ticket of a run that is still in the journal. If it cannot, the run is lost.
	Adopt(running journal.Record) (journal.Ticket, bool)
	// Executor waits for the outcome of an adopted run, however long that takes. The jobs' own
	// executors only wait too, and may be this one.
	Executor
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
	var tickets []journal.Ticket
	for _, f := range claimed {
		if !f.claim.Adopted {
			tickets = append(tickets, f.claim.Ticket)
		}
	}
	return s.options.Remote.Dispatch(s.writing, b, tickets)
}

// adopt returns the claims of the snapshot's runs that go on.
func adopt(remote Remote, from journal.Snapshot) (claims []*planner.Claim) {
	for i := 0; remote != nil && i < len(from.Running); i++ {
		if ticket, ok := remote.Adopt(from.Running[i]); ok {
			claims = append(claims, planner.Adopt(ticket, from.Running[i].Started, remote))
		}
	}
	return claims
}
