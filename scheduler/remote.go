package scheduler

import (
	"context"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/quadheap"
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

// Elsewhere says where and when a remote run took place.
type Elsewhere struct {
	Node    string
	Started time.Time // zero if it never began
	Took    time.Duration
}

// SetQueues limits how many runs each [Policy.Queue] has at once. One that is not
// named has none, so its jobs wait. Until this is called, queues mean nothing.
func (s *Scheduler) SetQueues(sizes map[string]int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.planner.sizes = sizes
	s.poke()
}

// Leave is Stop for a scheduler with a [Remote]: it waits for no run, and leaves
// them in the journal for its successor. Their executors' contexts end with the
// cause [ErrStopped], which tells that from a cancel.
func (s *Scheduler) Leave(ctx context.Context) error {
	s.Drain()
	s.mu.Lock()
	clear(s.planner.running)
	for _, cancel := range s.cancels {
		cancel(ErrStopped)
	}
	clear(s.cancels)
	s.mu.Unlock()
	return s.Stop(ctx)
}

// write commits the batch of a plan.
func (s *Scheduler) write(plan *plan) error {
	if s.options.Remote == nil {
		return s.options.Journal.Commit(s.writing, plan.batch)
	}
	var starts []Start
	for _, c := range plan.starts {
		if !c.adopted {
			starts = append(starts, Start{&c.run, c.job, c.deadline})
		}
	}
	return s.options.Remote.Dispatch(s.writing, plan.batch, starts)
}

// adoptRuns takes from the snapshot the runs that go on, and returns their claims.
func adoptRuns(remote Remote, from *journal.Snapshot) (claims []*claim) {
	if remote == nil {
		return nil
	}
	var lost []journal.Record
	for _, r := range from.Running {
		start, ok := remote.Adopt(r)
		if !ok {
			lost = append(lost, r)
			continue
		}
		claims = append(claims, &claim{
			run: Run{ID: r.Run, Job: r.Job, Due: r.Due, Attempt: r.Attempt, Cause: r.Cause, Version: start.Run.Version},
			job: start.Job, started: r.Started, adopted: true,
		})
	}
	from.Running = lost
	return claims
}

// place records when and where a remote run took place. One that was lost before it
// could tell keeps the time of its claim.
func (w *Elsewhere) place(record *journal.Record) {
	record.Node, record.Duration = w.Node, w.Took
	if !w.Started.IsZero() || w.Node == "" {
		record.Started = w.Started
	}
}

// queue is the places of one [Policy.Queue], and the jobs that wait for one.
type queue struct {
	lock // never held: only a place to park
	used int
}

func (p *planner) queueOf(job *Job) *queue {
	q := p.queues[job.Queue]
	if q == nil {
		q = &queue{}
		p.queues[job.Queue] = q
	}
	return q
}

// parkAtQueue sets a ready job aside if its queue is full, so that others go on.
func (p *planner) parkAtQueue(e *entry, key quadheap.Key) bool {
	if p.sizes == nil {
		return false
	}
	q := p.queueOf(e.job)
	if q.used < p.sizes[e.job.Queue] {
		return false
	}
	p.ready.Remove(&e.turn)
	q.parked.Set(&e.turn, key)
	e.parked = &q.lock
	p.unpark(e.job.Lock)
	return true
}

// unparkQueues lets the oldest jobs try for the free places, and reports whether any do.
func (p *planner) unparkQueues() (some bool) {
	if p.sizes == nil {
		return false
	}
	for name, q := range p.queues {
		for range min(p.sizes[name]-q.used, q.parked.Len()) {
			e, key := q.parked.Top()
			q.parked.Remove(&e.turn)
			e.parked, some = nil, true
			p.ready.Set(&e.turn, key)
		}
	}
	return some
}
