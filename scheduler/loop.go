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
	// How many batches the listeners may fall behind.
	listenerBacklog = 1024
)

var (
	errTimeout   = fmt.Errorf("the job's timeout passed: %w", context.DeadlineExceeded)
	errGoexit    = errors.New("the job ended its goroutine")
	errAbandoned = errors.New("the scheduler stopped without waiting for the run")
)

// loop drives the planner: plan, commit, act, sleep. All that happens during one
// commit shares the next.
func (s *Scheduler) loop() {
	var unheard []journal.Record
	defer func() {
		s.heard <- unheard
		close(s.heard)
	}()
	timer := time.NewTimer(longestSleep)
	defer timer.Stop()
	var plan plan
	for {
		s.beat()
		s.mu.Lock()
		p, waiting := s.planner, s.commits
		p.recycle(plan)
		p.advance(s.PlanningTime())
		plan, s.commits = p.plan(), nil
		for _, c := range p.running {
			plan.batch.Logs = c.run.drain(plan.batch.Logs)
		}
		wakeAt, busy, last := p.wakeAt(), len(p.running) > 0, p.stopping && len(p.running) == 0
		s.mu.Unlock()

		if !s.commit(&plan, waiting) {
			return
		}
		s.act(plan)
		if len(s.options.Listeners) > 0 {
			unheard = append(unheard, plan.final...)
		}
		if last {
			return
		}
		if len(unheard) > 0 {
			if !s.announce(unheard) {
				continue
			}
			unheard = nil
		}

		sleep := longestSleep
		if busy {
			sleep = logDelay
		}
		if !wakeAt.IsZero() {
			sleep = min(sleep, wakeAt.Sub(s.PlanningTime()))
		}
		timer.Reset(sleep)
		select {
		case <-timer.C:
		case <-s.poked:
		}
	}
}

// commit offers a batch to the journal until it is taken, and tells those who
// wait how the first attempt went. It gives up, and returns false, only if the
// scheduler is stopping and has no run left to wait for.
func (s *Scheduler) commit(plan *plan, waiting []chan error) bool {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, longestRetry) {
		var err error
		if !plan.batch.Empty() {
			err = s.write(plan)
		}
		if err != nil {
			err = fmt.Errorf("cannot write to the journal: %w", err)
		}
		s.beat()
		s.mu.Lock()
		before := s.failing
		s.failing = err
		hopeless := s.planner.stopping && len(s.cancels) == 0
		if err != nil {
			waiting, s.commits = append(waiting, s.commits...), nil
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
			s.poke() // for any that the pauses took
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
		case <-s.poked: // perhaps by Stop, or by the last run that it waits for
		}
	}
}

// act carries out a plan whose batch is committed.
func (s *Scheduler) act(plan plan) {
	s.mu.Lock()
	for _, c := range plan.starts {
		if s.planner.running[c.run.ID] != c {
			continue // abandoned during the commit
		}
		ctx, cancel := context.WithCancelCause(context.Background())
		s.cancels[c] = cancel
		if c.canceled != "" {
			cancel(context.Canceled)
		}
		s.assign(task{ctx, c})
	}
	for _, c := range plan.cancels {
		if cancel := s.cancels[c]; cancel != nil {
			cancel(context.Canceled)
		}
	}
	s.mu.Unlock()
	for _, w := range plan.waits {
		close(w.over)
	}
	for _, warning := range plan.warnings {
		s.options.Logger.Warn(warning)
	}
}

// announce waits until the listeners have room for the records. It gives way, and
// returns false, to Stop and to a command, whose caller may be a listener.
func (s *Scheduler) announce(records []journal.Record) bool {
	select {
	case s.heard <- records:
		return true
	default:
	}
	for {
		select {
		case s.heard <- records:
			s.poke() // for any that were taken here
			return true
		case <-s.poked:
		}
		s.mu.Lock()
		needed := len(s.commits) > 0 || s.planner.stopping
		s.mu.Unlock()
		if needed {
			return false
		}
	}
}

// execute does one run, on the goroutine of w.
func (s *Scheduler) execute(ctx context.Context, c *claim, w worker) {
	started, stopwatch := s.PlanningTime(), time.Now()
	result := Result{Err: errGoexit} // unless it returns or panics
	defer func() {
		if value := recover(); value != nil {
			result = Result{Err: fmt.Errorf("panic: %v\n%s", value, debug.Stack())}
		}
		took := time.Since(stopwatch)
		if result.Status == journal.Missed {
			took = 0
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if cancel := s.cancels[c]; cancel != nil { // else it was abandoned
			cancel(nil)
			delete(s.cancels, c)
		}
		s.planner.end(c, result, span{started, s.PlanningTime(), took})
		if result.Err != errGoexit { //nolint:errorlint // a job cannot return this very value
			s.rest(w)
		}
		signal(s.ended)
		s.poke()
	}()

	// A failing journal may have held the claim back for long. A remote run is on its way by now.
	if s.options.Remote == nil && !c.deadline.IsZero() && started.After(c.deadline) && started.Sub(c.started) > gapLimit {
		result = Result{Status: journal.Missed, Err: errors.New(whyLate)}
		return
	}
	if c.job.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.job.Timeout, errTimeout)
		defer cancel()
	}
	c.run.Source = s.options.Journal
	result = c.job.Executor.Execute(ctx, &c.run)
	if result.Err != nil {
		// Error is the job's code too, so it is called where a panic is caught.
		result.Err = errors.New(result.Err.Error())
		if result.Status == "" && errors.Is(context.Cause(ctx), errTimeout) {
			result.Status = journal.Timeout
		}
	}
}

// tell passes records on to the listeners.
func (s *Scheduler) tell() {
	defer close(s.done)
	for records := range s.heard {
		for _, record := range records {
			for _, listener := range s.options.Listeners {
				listener(record)
			}
		}
	}
}
