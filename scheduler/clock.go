package scheduler

import (
	"context"
	"errors"
	"time"

	"github.com/wasched/wasched/scheduler/internal/planner"
)

// ErrFixedClock is the error for moving the clock without [Options.MovableClock].
var ErrFixedClock = errors.New("the clock of this scheduler cannot be moved")

// farthest keeps the shift of a moved clock within a Duration.
const farthest = 200 * 365 * 24 * time.Hour

// Now returns the time that the scheduler goes by: the wall clock's, as far as
// it has been moved.
func (s *Scheduler) Now() time.Time {
	// Without its monotonic reading, so that comparisons see the clock jump.
	return s.options.Now().Round(0).Add(time.Duration(s.shift.Load()))
}

// planningTime is Now, except that it stands still between the steps of
// AdvanceClock, so that what happens there does not depend on the machine's speed.
func (s *Scheduler) planningTime() time.Time {
	if held := s.held.Load(); held != nil {
		return *held
	}
	return s.Now()
}

// SetClock makes the clock jump to t, and run on from there; a zero t puts it
// right again. Every job and Wait starts afresh with its first slot after t.
func (s *Scheduler) SetClock(ctx context.Context, t time.Time) error {
	return s.moveClock(ctx, func() error {
		return s.command(ctx, func(p *planner.Planner) error {
			if t.IsZero() {
				s.shift.Store(0)
				t = s.Now()
			} else if err := s.shiftTo(t); err != nil {
				return err
			}
			p.Jump(t)
			return nil
		})
	})
}

// AdvanceClock moves the clock forward by d, through each slot on the way. At
// each it waits for the runs to end, as if they took no time.
func (s *Scheduler) AdvanceClock(ctx context.Context, d time.Duration) error {
	return s.moveClock(ctx, func() error {
		var target time.Time
		err := s.command(ctx, func(p *planner.Planner) error {
			if target = p.Now().Add(d); d < 0 || d > farthest || !p.Started() {
				return errors.New("the clock advances only forwards, by at most 200 years, once the scheduler is started")
			}
			s.held.Store(new(p.Now()))
			return nil
		})
		defer s.release()
		for arrived := false; err == nil && !arrived; {
			arrived, err = s.step(ctx, target)
		}
		return err
	})
}

// step moves the held clock to the next thing that is due, once all is at rest.
func (s *Scheduler) step(ctx context.Context, target time.Time) (arrived bool, err error) {
	busy := false
	err = s.command(ctx, func(p *planner.Planner) error {
		if busy = p.Running() > 0; busy || p.MayStart() {
			return nil
		}
		if arrived = p.Now().Equal(target); arrived {
			return nil
		}
		next := planner.Earlier(p.WakeAt(), target)
		if err := s.shiftTo(next); err != nil {
			return err
		}
		s.held.Store(&next)
		p.Skip(next)
		p.Advance(next)
		return nil
	})
	if err == nil && busy {
		select {
		case <-s.ended:
		case <-s.done:
		case <-ctx.Done():
		}
	}
	return arrived, errors.Join(err, ctx.Err())
}

// release lets the clock run on from where it was held.
func (s *Scheduler) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if held := s.held.Swap(nil); held != nil {
		_ = s.shiftTo(*held) // it has been there already
	}
	s.poke()
}

func (s *Scheduler) shiftTo(t time.Time) error {
	shift := t.Sub(s.options.Now().Round(0))
	if shift.Abs() > farthest {
		return errors.New("the clock moves at most 200 years from the real time")
	}
	s.shift.Store(int64(shift))
	return nil
}

// moveClock lets one move happen at a time.
func (s *Scheduler) moveClock(ctx context.Context, move func() error) error {
	if !s.options.MovableClock {
		return ErrFixedClock
	}
	select {
	case s.moving <- struct{}{}:
		defer func() { <-s.moving }()
		return move()
	case <-ctx.Done():
		return ctx.Err()
	}
}
