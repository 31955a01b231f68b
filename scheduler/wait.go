package scheduler

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
	"github.com/wasched/wasched/scheduler/quadheap"
)

// ErrNever is the error of a Wait for a rule that has no next time.
var ErrNever = errors.New("the rule has no next time")

// PendingWait is a call of [Scheduler.Wait] that has not returned.
type PendingWait struct {
	Rule *calendar.Rule
	Due  time.Time
}

type wait struct {
	PendingWait
	order uint64
	node  quadheap.Node[*wait]
	over  chan struct{} // closed by the loop; Due is then final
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
	w := &wait{PendingWait: PendingWait{Rule: rule}, over: make(chan struct{})}
	w.node.Value = w
	err := s.change(func(p *planner) error {
		p.added++
		w.order = p.added
		p.planWait(w)
		return nil
	})
	if err != nil {
		return time.Time{}, err
	}
	select {
	case <-w.over:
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
	s.planner.dropWait(w)
	return time.Time{}, err
}

// Waits lists the pending calls of Wait, soonest first.
func (s *Scheduler) Waits() []PendingWait {
	s.mu.Lock()
	defer s.mu.Unlock()
	var list []PendingWait
	for _, w := range s.planner.pendingWaits() {
		list = append(list, w.PendingWait)
	}
	return list
}

func (p *planner) pendingWaits() []*wait {
	return slices.SortedFunc(maps.Keys(p.waits), func(a, b *wait) int {
		return cmp.Or(a.Due.Compare(b.Due), cmp.Compare(a.order, b.order))
	})
}

func (p *planner) planWait(w *wait) {
	// From the latest time seen, so that a small step back repeats nothing.
	if w.Due = w.Rule.Next(later(p.now, p.latest)); w.Due.IsZero() {
		p.endWait(w)
		return
	}
	p.waits[w] = true
	p.waitTimers.Set(&w.node, quadheap.Key{At: timerKey(w.Due), Order: w.order})
}

func (p *planner) replanWaits() {
	for _, w := range p.pendingWaits() {
		p.planWait(w)
	}
}

func (p *planner) endDueWaits() {
	for p.waitTimers.Len() > 0 {
		w, key := p.waitTimers.Top()
		if key.At > p.now.UnixMicro() {
			return
		}
		p.endWait(w)
	}
}

func (p *planner) endWait(w *wait) {
	p.dropWait(w)
	p.out.waits = append(p.out.waits, w)
}

func (p *planner) dropWait(w *wait) {
	delete(p.waits, w)
	p.waitTimers.Remove(&w.node)
}
