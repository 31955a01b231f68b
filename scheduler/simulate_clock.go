package scheduler

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/quadheap"
)

// This file drives the planner of a Simulation from one event to the next.

// live starts the planner, and moves the clock up to and including until.
func (s *Simulation) live(ctx context.Context, until time.Time) error {
	p := s.planner
	p.begin()
	for {
		// The leap from the last event was no suspend: nothing was due in between.
		p.now, p.looked = s.now, s.now
		// What ends at this instant ends first, and makes room for what waited.
		if err := s.settle(ctx); err != nil {
			return err
		}
		p.advance(s.now)
		if err := s.settle(ctx); err != nil {
			return err
		}
		if s.Progress != nil {
			s.Progress(s.now)
		}
		if !s.now.Before(until) {
			return nil
		}
		next := earlier(until, p.wakeAt())
		if s.ends.Len() > 0 {
			f, _ := s.ends.Top()
			next = earlier(next, f.ends)
		}
		s.now = later(s.now, next.Round(0).In(s.now.Location()))
	}
}

// settle ends and starts runs until nothing more can happen without the clock.
// That comes: chains have no cycles, and a retry or a wake is always later.
func (s *Simulation) settle(ctx context.Context) error {
	p := s.planner
	for {
		for s.ends.Len() > 0 {
			f, _ := s.ends.Top()
			if f.ends.After(s.now) {
				break
			}
			s.land(f)
		}
		// By index: the end of one run may cancel another.
		for i := 0; i < len(p.out.cancels); i++ {
			if f := s.flights[p.out.cancels[i]]; f != nil {
				f.result = Result{Err: context.Canceled}
				s.land(f)
			}
		}
		p.out.cancels = p.out.cancels[:0]

		p.dispatch()
		starts := p.out.starts
		for _, c := range starts {
			result := s.execute(ctx, c)
			if err := ctx.Err(); err != nil {
				return err
			}
			s.launch(c, result)
		}
		p.out.starts = starts[:0]
		s.tell()
		if len(starts) == 0 {
			return ctx.Err()
		}
	}
}

func (s *Simulation) execute(ctx context.Context, c *claim) (result Result) {
	defer func() {
		if value := recover(); value != nil {
			result = Result{Err: fmt.Errorf("panic: %v\n%s", value, debug.Stack())}
		}
	}()
	c.run.Source = s.values
	return c.job.Executor.Execute(ctx, &c.run)
}

// launch holds back the result of a run for as long as the run takes.
func (s *Simulation) launch(c *claim, result Result) {
	var took time.Duration
	if s.Took != nil {
		took = s.Took(&c.run)
	}
	if took <= 0 {
		s.end(c, result, span{s.now, s.now, 0})
		return
	}
	if limit := c.job.Timeout; limit > 0 && took > limit {
		took, result = limit, Result{Status: journal.Timeout, Err: errTimeout}
	}
	f := &flight{claim: c, result: result, ends: s.now.Add(took)}
	f.node.Value, s.flights[c] = f, f
	// Order refines At to the nanosecond, and then puts the older run first.
	const runBits = 54
	order := uint64(f.ends.Nanosecond()%1000)<<runBits | uint64(c.run.ID)
	s.ends.Set(&f.node, quadheap.Key{At: f.ends.UnixMicro(), Order: order})
}

func (s *Simulation) land(f *flight) {
	c := f.claim
	s.ends.Remove(&f.node)
	delete(s.flights, c)
	s.end(c, f.result, span{c.started, s.now, s.now.Sub(c.started)})
}

// end also keeps the one part of the batch that later runs can see.
func (s *Simulation) end(c *claim, result Result, when span) {
	s.planner.end(c, result, when)
	if batch := &s.planner.out.batch; len(batch.Changes) > 0 {
		_ = s.values.Commit(context.Background(), journal.Batch{Changes: batch.Changes}) // memory does not fail
		batch.Changes = nil
	}
}

// tell passes on the final records, and empties the buffers that a journal would
// have been given. Nobody asks for a plan, so no job's state is ever copied.
func (s *Simulation) tell() {
	out := &s.planner.out
	if s.Listener != nil {
		for i := range out.final {
			s.Listener(out.final[i])
		}
	}
	out.final, out.warnings = out.final[:0], nil
	out.batch.Records, out.batch.Logs = out.batch.Records[:0], nil
}
