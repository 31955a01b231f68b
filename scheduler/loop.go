package scheduler

import (
	"context"
	"fmt"
	"time"

	"github.com/wasched/wasched/scheduler/internal/planner"
	"github.com/wasched/wasched/scheduler/journal"
)

const (
	// Go's timers stand still during suspend and ignore a step of the clock, so
	// the loop never sleeps longer than this.
	longestSleep = time.Second
	// About how long a line of a run in progress may wait for the journal.
	logDelay = 200 * time.Millisecond
	// The longest pause between attempts to commit one batch.
	longestRetry = 2 * time.Second
	// How many batches the listeners may fall behind.
	listenerBacklog = 1024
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
	var (
		plan      planner.Plan
		claimed   []*flight
		logsTaken time.Time
	)
	for {
		s.beat()
		s.mu.Lock()
		p, waiting, weight := s.planner, s.commits, s.weight
		p.Recycle(plan)
		p.Advance(s.planningTime())
		if time.Since(logsTaken) >= logDelay/4 { // not at each turn of a burst
			logsTaken = time.Now()
			s.takeLogs()
		}
		plan, s.commits, s.weight = p.Plan(), nil, 0
		wakeAt, busy := p.WakeAt(), p.Running() > 0
		last := p.Stopping() && !busy
		s.mu.Unlock()

		clear(claimed)
		claimed = claimed[:0]
		for _, c := range plan.Starts {
			claimed = append(claimed, &flight{claim: c, run: Run{Ticket: c.Ticket, Source: s.options.Journal}})
		}
		began := time.Now()
		if !s.commit(plan.Batch, claimed, waiting) {
			return
		}
		s.giveBack(weight, began)
		s.act(plan, claimed)
		if len(s.options.Listeners) > 0 {
			unheard = append(unheard, plan.Final...)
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
			sleep = min(sleep, wakeAt.Sub(s.planningTime()))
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
func (s *Scheduler) commit(b journal.Batch, claimed []*flight, waiting []chan error) bool {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, longestRetry) {
		var err error
		if !b.Empty() {
			err = s.write(b, claimed)
		}
		if err != nil {
			err = fmt.Errorf("cannot write to the journal: %w", err)
		}
		s.beat()
		s.mu.Lock()
		before := s.failing
		s.failing = err
		hopeless := s.planner.Stopping() && len(s.flights) == 0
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
func (s *Scheduler) act(plan planner.Plan, claimed []*flight) {
	s.mu.Lock()
	var now time.Time
	if len(claimed) > 0 {
		now = s.planningTime()
	}
	for _, f := range claimed {
		wanted, late := s.planner.Launch(f.claim, now)
		if !wanted {
			continue // abandoned during the commit
		}
		f.late = late && s.options.Remote == nil // a remote run is on its way by now
		f.ctx, f.cancel = context.WithCancelCause(context.Background())
		if s.flights[f.claim] = f; f.claim.Canceled() {
			f.cancel(context.Canceled)
		}
		s.assign(f)
	}
	for _, c := range plan.Cancels {
		if f := s.flights[c]; f != nil {
			f.cancel(context.Canceled)
		}
	}
	for _, w := range plan.Waits {
		if over := s.waits[w]; over != nil {
			close(over)
			delete(s.waits, w)
		}
	}
	s.mu.Unlock()
	for _, warning := range plan.Warnings {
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
		needed := len(s.commits) > 0 || s.planner.Stopping()
		s.mu.Unlock()
		if needed {
			return false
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
