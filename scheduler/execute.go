package scheduler

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/wasched/wasched/scheduler/internal/planner"
	"github.com/wasched/wasched/scheduler/journal"
)

var (
	errTimeout   = fmt.Errorf("the job's timeout passed: %w", context.DeadlineExceeded)
	errGoexit    = errors.New("the job ended its goroutine")
	errAbandoned = errors.New(journal.WhyAbandoned)
)

// flight is a claim, with what it takes to carry it out.
type flight struct {
	claim  *planner.Claim
	run    Run
	late   bool // a failing journal has held it back past its deadline
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// execute does one run, on the goroutine of w.
func (s *Scheduler) execute(f *flight, w worker) {
	started, stopwatch := s.planningTime(), time.Now()
	outcome, returned := Result{Err: errGoexit}, false
	defer func() {
		when := planner.Span{Started: started, Ended: s.planningTime(), Took: time.Since(stopwatch)}
		weight := s.makeRoom(s.writing, outcome.Changes, int64(len(outcome.Output))+f.run.Input.Size())
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.weight += weight; s.flights[f.claim] != nil { // else it was abandoned
			f.cancel(nil)
			delete(s.flights, f.claim)
			s.takeLog(f)
			s.planner.End(f.claim, outcome, when)
		}
		if returned {
			s.rest(w)
		}
		s.ended.Ring()
		s.poke()
	}()
	outcome, returned = f.perform(), true
}

func (f *flight) perform() Result {
	if f.late {
		return journal.TooLate()
	}
	ctx := f.ctx
	if f.run.Timeout > 0 && !f.claim.Spec.SelfTimed {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, f.run.Timeout, errTimeout)
		defer cancel()
	}
	outcome := f.run.Perform(ctx, f.claim.Spec.Executor)
	if outcome.Err != nil && outcome.Status == "" && errors.Is(context.Cause(ctx), errTimeout) {
		outcome.Status = journal.Timeout
	}
	return outcome
}

// takeLogs puts what the runs in progress have logged in the next batch. The caller holds mu.
func (s *Scheduler) takeLogs() {
	for _, f := range s.flights {
		s.takeLog(f)
	}
}

func (s *Scheduler) takeLog(f *flight) {
	if piece, some := f.run.TakeLog(); some {
		s.planner.Log(piece)
	}
}
