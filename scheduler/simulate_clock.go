package scheduler

import (
	"context"
	"time"

	"github.com/wasched/wasched/scheduler/internal/planner"
	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/quadheap"
)

// This file drives the planner of a Simulation from one event to the next.

// live starts the planner, and moves the clock up to and including until.
func (s *Simulation) live(ctx context.Context, until time.Time) error {
	p := s.planner
	p.Begin()
	for {
		p.Skip(s.now)
		// What ends at this instant ends first, and makes room for what waited.
		if err := s.settle(ctx); err != nil {
			return err
		}
		p.Advance(s.now)
		if err := s.settle(ctx); err != nil {
			return err
		}
		if s.Progress != nil {
			s.Progress(s.now)
		}
		if !s.now.Before(until) {
			return nil
		}
		next := planner.Earlier(until, p.WakeAt())
		if s.ends.Len() > 0 {
			f, _ := s.ends.Top()
			next = planner.Earlier(next, f.ends)
		}
		s.now = planner.Later(s.now, next.Round(0).In(s.now.Location()))
	}
}

// settle ends and starts runs until nothing more can happen without the clock.
// That comes: chains have no cycles, and a retry or a wake is always later.
func (s *Simulation) settle(ctx context.Context) error {
	for again := true; again; {
		for s.ends.Len() > 0 {
			v, _ := s.ends.Top()
			if v.ends.After(s.now) {
				break
			}
			s.land(v)
		}
		plan := s.plan()
		for _, c := range plan.Starts {
			run := &Run{Ticket: c.Ticket, Source: s.values}
			result := run.Perform(ctx, c.Spec.Executor)
			if err := ctx.Err(); err != nil {
				return err
			}
			s.launch(c, run, result)
		}
		for _, c := range plan.Cancels {
			if v := s.flights[c]; v != nil {
				v.result = Result{Err: context.Canceled}
				s.land(v)
			}
		}
		again = len(plan.Starts)+len(plan.Cancels) > 0
		s.planner.Recycle(plan)
	}
	return ctx.Err()
}

// plan passes on the final records, and keeps the one part of the batch that later runs can see.
func (s *Simulation) plan() planner.Plan {
	plan := s.planner.Plan()
	if changes := plan.Batch.Changes; len(changes) > 0 {
		_ = s.values.Commit(context.Background(), journal.Batch{Changes: changes}) // memory does not fail
	}
	for i := range plan.Final {
		s.tell(plan.Final[i])
	}
	return plan
}

func (s *Simulation) tell(r journal.Record) {
	if s.Listener != nil {
		s.Listener(r)
	}
}

// launch holds back the result of a run for as long as the run takes.
func (s *Simulation) launch(c *planner.Claim, run *Run, result Result) {
	var took time.Duration
	if s.Took != nil {
		took = s.Took(run)
	}
	if took <= 0 {
		s.planner.End(c, result, planner.Span{Started: s.now, Ended: s.now})
		return
	}
	if c.Timeout > 0 && took > c.Timeout {
		took, result = c.Timeout, Result{Status: journal.Timeout, Err: errTimeout}
	}
	v := &virtualRun{claim: c, result: result, ends: s.now.Add(took)}
	v.node.Value, s.flights[c] = v, v
	// Order refines At to the nanosecond, and then puts the older run first.
	const runBits = 54
	order := uint64(v.ends.Nanosecond()%1000)<<runBits | uint64(c.ID)
	s.ends.Set(&v.node, quadheap.Key{At: v.ends.UnixMicro(), Order: order})
}

func (s *Simulation) land(v *virtualRun) {
	c := v.claim
	s.ends.Remove(&v.node)
	delete(s.flights, c)
	s.planner.End(c, v.result, planner.Span{Started: c.Started, Ended: s.now, Took: s.now.Sub(c.Started)})
}
