package scheduler

import (
	"context"
	"fmt"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// Jobs returns the status of every job, in the order in which they were added.
func (s *Scheduler) Jobs() []JobStatus {
	s.mu.Lock()
	defer s.mu.Unlock()
	var list []JobStatus
	for _, job := range s.planner.stubs(isPresent) {
		list = append(list, job.status())
	}
	return list
}

// Job returns the status of one job.
func (s *Scheduler) Job(name string) (JobStatus, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, err := s.planner.find(name)
	if err != nil {
		return JobStatus{}, err
	}
	return e.status(), nil
}

// History returns the records that match, newest first.
func (s *Scheduler) History(ctx context.Context, q journal.Query) ([]journal.Record, error) {
	return s.options.Journal.History(ctx, q)
}

// Log returns what a run has logged, without the first skip lines.
func (s *Scheduler) Log(ctx context.Context, run int64, skip int) ([]journal.Line, error) {
	return s.options.Journal.Log(ctx, run, skip)
}

// Trigger asks for a run of the job now, even if it is paused, and returns the
// id that its record will have. A zero due means now. If the job is running, its
// overlap policy applies, so the record may say skipped.
func (s *Scheduler) Trigger(ctx context.Context, name string, due time.Time) (run int64, err error) {
	err = s.command(ctx, func(p *planner) error {
		e, err := p.find(name)
		if err != nil {
			return err
		}
		if e.job.Disabled {
			return fmt.Errorf("job %q is %w", name, ErrDisabled)
		}
		if due.IsZero() {
			due = p.now
		}
		run = p.trigger(e, due)
		return nil
	})
	return run, err
}

// Pause stops the jobs from taking slots, and holds what waits. Runs in progress
// go on. If a name is unknown, no job is paused.
func (s *Scheduler) Pause(ctx context.Context, names ...string) error {
	return s.commandEach(ctx, names, (*planner).pause)
}

// Resume undoes Pause. Slots that passed meanwhile are not caught up.
func (s *Scheduler) Resume(ctx context.Context, names ...string) error {
	return s.commandEach(ctx, names, (*planner).resume)
}

// Cancel ends the job's runs and drops its waiting slots and retries. It returns
// how many those were, without waiting for the runs to return.
func (s *Scheduler) Cancel(ctx context.Context, name string) (n int, err error) {
	err = s.commandEach(ctx, []string{name}, func(p *planner, e *entry) { n = p.cancel(e) })
	return n, err
}

// CancelRun is Cancel for one run.
func (s *Scheduler) CancelRun(ctx context.Context, run int64) error {
	return s.command(ctx, func(p *planner) error {
		if !p.cancelRun(run) {
			return fmt.Errorf("run %d: %w among those that run or wait", run, ErrNotFound)
		}
		return nil
	})
}

// Interrupt cancels every run in progress. It works during Stop too, and hastens it.
func (s *Scheduler) Interrupt() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.planner.running {
		s.planner.interruptRun(c, "canceled at shutdown")
		if cancel := s.cancels[c]; cancel != nil {
			cancel(context.Canceled)
		}
	}
	s.poke()
}

func (s *Scheduler) commandEach(ctx context.Context, names []string, f func(*planner, *entry)) error {
	return s.command(ctx, func(p *planner) error {
		for _, name := range names {
			if _, err := p.find(name); err != nil {
				return err
			}
		}
		for _, name := range names {
			f(p, p.lookup(name))
		}
		return nil
	})
}

// command is a change that its caller may rely on: once the scheduler is
// started, it returns when the change is committed.
func (s *Scheduler) command(ctx context.Context, f func(p *planner) error) error {
	committed := make(chan error, 1)
	err := s.change(func(p *planner) error {
		if s.failing != nil {
			return s.failing
		}
		if err := f(p); err != nil {
			return err
		}
		if p.started {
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
