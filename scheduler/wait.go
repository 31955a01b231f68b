package scheduler

import (
	"context"
	"errors"
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
	"github.com/wasched/wasched/scheduler/internal/planner"
)

// ErrNever is the error of a Wait for a rule that has no next time.
var ErrNever = errors.New("the rule has no next time")

// PendingWait is a call of [Scheduler.Wait] that has not returned.
type PendingWait struct {
	Rule *calendar.Rule
	Due  time.Time
}

// Wait blocks until the rule's next time, and returns that time. It follows the
// clock when that is moved or jumps, so a plain loop is a recurring event:
//
//	for {
//		due, err := s.Wait(ctx, rule)
//		…
//	}
//
// A wait is not a job: it leaves no record, and times that pass between two calls
// are passed over. It needs a started scheduler, and Stop ends it with [ErrStopped].
func (s *Scheduler) Wait(ctx context.Context, rule *calendar.Rule) (time.Time, error) {
	var w *planner.Wait
	over := make(chan struct{})
	err := s.change(func(p *planner.Planner) error {
		w = p.AddWait(rule)
		s.waits[w] = over
		return nil
	})
	if err != nil {
		return time.Time{}, err
	}
	select {
	case <-over:
		if w.Due.IsZero() {
			return w.Due, ErrNever
		}
		return w.Due, nil
	case <-s.stopped:
		err = ErrStopped
	case <-ctx.Done():
		err = ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.planner.DropWait(w)
	delete(s.waits, w)
	return time.Time{}, err
}

// Waits lists the pending calls of Wait, soonest first.
func (s *Scheduler) Waits() []PendingWait {
	s.mu.Lock()
	defer s.mu.Unlock()
	var list []PendingWait
	for _, w := range s.planner.Waits() {
		list = append(list, PendingWait{w.Rule, w.Due})
	}
	return list
}
