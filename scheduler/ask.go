package scheduler

import (
	"context"
	"time"

	"github.com/wasched/wasched/scheduler/internal/planner"
	"github.com/wasched/wasched/scheduler/journal"
)

// This file takes the runs that are asked for. Each call returns once the journal has its run.

// Trigger asks for a run of the job now, even if it is paused, and returns the
// id that its record will have. A zero due means now, and then the job's overlap
// policy applies, so the record may say skipped. With a due, it waits its turn.
func (s *Scheduler) Trigger(ctx context.Context, name string, due time.Time) (run int64, err error) {
	return s.Ask(ctx, name, Ask{Due: due})
}

// Ask is Trigger with an input, which must not change afterwards.
func (s *Scheduler) Ask(ctx context.Context, name string, ask Ask) (run int64, err error) {
	return s.accept(ctx, ask.Input.Size(), func(p *planner.Planner) (int64, error) { return p.Trigger(name, ask) })
}

// Hook asks for a run that has that input, and takes turns with the job's slots. The keys
// name the delivery: if one of them has come within a day, it returns the run of that time.
func (o Operator) Hook(ctx context.Context, name string, input *journal.Input, keys []string) (run int64, err error) {
	return o.s.accept(ctx, input.Size(), func(p *planner.Planner) (int64, error) { return p.Hook(name, input, keys) })
}

// accept is a command that brings so many bytes.
func (s *Scheduler) accept(ctx context.Context, size int64, f func(*planner.Planner) (int64, error)) (run int64, err error) {
	weight := s.makeRoom(ctx, nil, size)
	defer func() { s.room.Release(weight) }() // unless the next commit has it
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	err = s.command(ctx, func(p *planner.Planner) (err error) {
		if run, err = f(p); err == nil && p.Started() {
			s.weight, weight = s.weight+weight, 0
		}
		return err
	})
	return run, err
}

// Backfill asks for a run of each of the job's slots in a stretch of the past, oldest first.
// They take turns with its ordinary slots, and go through its chain.
func (s *Scheduler) Backfill(ctx context.Context, name string, b Backfill) (progress Progress, err error) {
	err = s.command(ctx, func(p *planner.Planner) (err error) {
		progress, err = p.Backfill(name, b)
		return err
	})
	return progress, err
}

// Progress says how far a job has got with an origin and, with chain, how far its followers have.
// The journal has the records of all that is no longer pending.
func (o Operator) Progress(ctx context.Context, name string, origin journal.Origin, chain bool) (progress Progress, err error) {
	err = o.s.command(ctx, func(p *planner.Planner) (err error) {
		progress, err = p.Progress(name, origin, chain)
		return err
	})
	return progress, err
}

// Data returns the input and the output of a run that has ended.
func (s *Scheduler) Data(ctx context.Context, run int64) (journal.Data, error) {
	return journal.DataOf(ctx, s.options.Journal, run)
}
