package scheduler

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

const (
	// Go's timers stand still during suspend and ignore a step of the clock, so
	// the loop never sleeps longer than this.
	longestSleep = time.Second
	// How long a line of a run in progress may wait for the journal.
	logDelay = 200 * time.Millisecond
	// The longest pause between attempts to commit one batch.
	longestRetry = 2 * time.Second
)

var (
	errTimeout   = fmt.Errorf("the job's timeout passed: %w", context.DeadlineExceeded)
	errAbandoned = errors.New("the scheduler stopped without waiting for the run")
)

// loop drives the planner: plan, commit, act, sleep. All that happens during one
// commit shares the next.
func (s *Scheduler) loop() {
	defer close(s.heard)
	timer := time.NewTimer(longestSleep)
	defer timer.Stop()
	for {
		s.mu.Lock()
		p := s.planner
		p.advance(s.Now())
		if s.impatient.Err() != nil {
			p.abandon()
		}
		plan, waiting := p.plan(), s.commits
		s.commits = nil
		for _, c := range p.running {
			plan.batch.Logs = c.run.drain(plan.batch.Logs)
		}
		wakeAt, busy, last := p.wakeAt(), len(p.running) > 0, p.stopping && len(p.running) == 0
		s.mu.Unlock()

		if !s.commit(plan.batch, waiting) {
			return
		}
		s.act(plan)
		if last {
			return
		}

		sleep := longestSleep
		if busy {
			sleep = logDelay
		}
		if !wakeAt.IsZero() {
			sleep = min(sleep, wakeAt.Sub(s.Now()))
		}
		timer.Reset(sleep)
		select {
		case <-timer.C:
		case <-s.poked:
		case <-s.impatient.Done():
		}
	}
}

// commit offers a batch to the journal until it is taken, and tells those who
// wait how the first attempt went. It gives up, and returns false, only if the
// scheduler is stopping and has no run left to wait for.
func (s *Scheduler) commit(batch journal.Batch, waiting []chan error) bool {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, longestRetry) {
		var err error
		if !batch.Empty() {
			err = s.options.Journal.Commit(context.Background(), batch)
		}
		if err != nil {
			err = fmt.Errorf("cannot write to the journal: %w", err)
		}
		s.mu.Lock()
		before := s.failing
		s.failing = err
		hopeless := s.planner.stopping && (len(s.cancels) == 0 || s.impatient.Err() != nil)
		if err != nil {
			waiting, s.commits = append(waiting, s.commits...), nil
			if hopeless {
				for _, cancel := range s.cancels {
					cancel(errAbandoned)
				}
			}
		}
		s.mu.Unlock()

		for _, caller := range waiting {
			if err != nil {
				caller <- fmt.Errorf("%w; the request takes effect if that mends", err)
			}
			close(caller)
		}
		waiting = nil
		switch {
		case err == nil && before != nil:
			s.options.Logger.Info("the journal can be written again; runs resume")
			fallthrough
		case err == nil:
			return true
		case before == nil:
			s.options.Logger.Error("nothing starts until the journal can be written again", "error", err)
		}
		if hopeless {
			return false
		}
		select {
		case <-time.After(pause):
		case <-s.impatient.Done():
		}
	}
}

// act carries out a plan whose batch is committed.
func (s *Scheduler) act(plan plan) {
	s.mu.Lock()
	for _, c := range plan.starts {
		ctx, cancel := context.WithCancelCause(context.Background())
		s.cancels[c] = cancel
		go s.execute(ctx, c)
	}
	for _, c := range plan.cancels {
		if cancel := s.cancels[c]; cancel != nil {
			cancel(context.Canceled)
		}
	}
	s.mu.Unlock()
	for _, warning := range plan.warnings {
		s.options.Logger.Warn(warning)
	}
	if len(plan.final) > 0 && len(s.options.Listeners) > 0 {
		s.heard <- plan.final
	}
}

// execute is one worker for one run. The planner bounds how many there are.
func (s *Scheduler) execute(ctx context.Context, c *claim) {
	started, stopwatch := s.Now(), time.Now()
	result := Result{Err: errors.New("the job ended its goroutine")} // unless it returns or panics
	defer func() {
		if value := recover(); value != nil {
			result.Err = fmt.Errorf("panic: %v\n%s", value, debug.Stack())
		}
		took := time.Since(stopwatch)
		if result.Status == journal.Missed {
			started, took = time.Time{}, 0
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.cancels[c](nil)
		if s.planner.running[c.run.ID] == c { // else it was abandoned, which Stop reports
			delete(s.cancels, c)
		}
		s.planner.end(c, result, span{started, s.Now(), took})
		s.poke()
	}()

	// A failing journal may have held the claim back for long.
	if !c.deadline.IsZero() && started.After(c.deadline) && started.Sub(c.started) > gapLimit {
		result = Result{Status: journal.Missed, Err: errors.New(whyLate)}
		return
	}
	if c.job.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.job.Timeout, errTimeout)
		defer cancel()
	}
	result = c.job.Executor.Execute(ctx, &c.run)
}

// tell passes records on to the listeners.
func (s *Scheduler) tell() {
	defer close(s.done)
	defer s.giveUp()
	for records := range s.heard {
		for _, record := range records {
			for _, listener := range s.options.Listeners {
				listener(record)
			}
		}
	}
}
