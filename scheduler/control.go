package scheduler

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/wasched/wasched/scheduler/internal/planner"
	"github.com/wasched/wasched/scheduler/journal"
)

// Jobs returns the status of every job, in the order in which they were added. It asks for
// one at a time, so a long list holds up no slot.
func (s *Scheduler) Jobs() []JobStatus {
	s.mu.Lock()
	order := s.planner.Order()
	s.mu.Unlock()
	var list []JobStatus
	for _, name := range slices.SortedFunc(maps.Keys(order), func(a, b string) int { return cmp.Compare(order[a], order[b]) }) {
		if status, err := s.Job(name); err == nil { // else it has been removed
			list = append(list, status)
		}
	}
	return list
}

// Job returns the status of one job.
func (s *Scheduler) Job(name string) (JobStatus, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.planner.Status(name)
}

// History returns the records that match, newest first.
func (s *Scheduler) History(ctx context.Context, q journal.Query) ([]journal.Record, error) {
	return s.options.Journal.History(ctx, q)
}

// Log returns what a run has logged, without the first skip lines.
func (s *Scheduler) Log(ctx context.Context, run int64, skip int) ([]journal.Line, error) {
	return s.options.Journal.Log(ctx, run, skip)
}

// Pause stops the jobs from taking slots, and holds what waits. Runs in progress
// go on. If a name is unknown, no job is paused.
func (s *Scheduler) Pause(ctx context.Context, names ...string) error {
	return s.command(ctx, func(p *planner.Planner) error { return p.Pause(names...) })
}

// Resume undoes Pause. Slots that passed meanwhile are not caught up.
func (s *Scheduler) Resume(ctx context.Context, names ...string) error {
	return s.command(ctx, func(p *planner.Planner) error { return p.Resume(names...) })
}

// Cancel ends the job's runs and drops its waiting slots and retries. It returns
// how many those were, without waiting for the runs to return.
func (s *Scheduler) Cancel(ctx context.Context, name string) (n int, err error) {
	err = s.command(ctx, func(p *planner.Planner) (err error) {
		n, err = p.Cancel(name)
		return err
	})
	return n, err
}

// CancelRun is Cancel for one run, or one backfill.
func (s *Scheduler) CancelRun(ctx context.Context, run int64) error {
	return s.command(ctx, func(p *planner.Planner) error { return p.CancelRun(run) })
}

// command is a change that its caller may rely on: once the scheduler is
// started, it returns when the change is committed.
func (s *Scheduler) command(ctx context.Context, f func(p *planner.Planner) error) error {
	committed := make(chan error, 1)
	err := s.change(func(p *planner.Planner) error {
		if s.failing != nil {
			return s.failing
		}
		if err := f(p); err != nil {
			return err
		}
		if p.Started() {
			s.commits = append(s.commits, committed)
		} else {
			committed <- nil
		}
		return nil
	})
	if err != nil {
		return err
	}
	select {
	case err := <-committed:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
