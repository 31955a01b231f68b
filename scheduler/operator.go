package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler/journal"
)

// Operator has the controls of a scheduler that it takes to build a daemon around one.
// A program that only runs its own funcs needs none of them.
type Operator struct{ s *Scheduler }

// Operate returns the operator of a scheduler.
func Operate(s *Scheduler) Operator { return Operator{s} }

// Drain is the first half of Stop: it starts nothing new, and returns at once.
func (o Operator) Drain() {
	s := o.s
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.planner.Stopping() {
		close(s.stopped)
		s.planner.Stop()
		s.dismiss()
		s.poke()
	}
}

// Interrupt cancels every run in progress. It works during Stop too, and hastens it.
func (o Operator) Interrupt() {
	s := o.s
	s.mu.Lock()
	defer s.mu.Unlock()
	s.planner.Interrupt()
	for _, f := range s.flights { // and not through the loop, which may be stuck in a commit
		f.cancel(context.Canceled)
	}
	s.poke()
}

// Running counts the runs in progress.
func (o Operator) Running() int {
	o.s.mu.Lock()
	defer o.s.mu.Unlock()
	return o.s.planner.Running()
}

// stuckAfter is far longer than the loop ever sleeps, or a sound disk takes.
const stuckAfter = 15 * time.Second

// Health says why no slot can start: the journal fails or hangs, the listeners have
// stalled, or the scheduler is stopping. It returns nil if all is well.
func (o Operator) Health() error {
	s := o.s
	select {
	case <-s.stopped:
		return fmt.Errorf("%w: nothing starts, and it waits for %s", ErrStopped, spell.Count(o.Running(), "run"))
	default:
	}
	if silence := time.Since(s.born) - time.Duration(s.pulse.Load()); silence > stuckAfter && s.pulse.Load() != 0 {
		return fmt.Errorf("the scheduler has been stuck for %s", spell.Roughly(silence))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failing
}

// beat notes that the loop is alive.
func (s *Scheduler) beat() { s.pulse.Store(int64(time.Since(s.born)) + 1) }

// Notices returns the oldest undelivered notice of each job that has one: see [Policy].
func (o Operator) Notices() []journal.Notice {
	o.s.mu.Lock()
	list := o.s.planner.Notices()
	o.s.mu.Unlock()
	slices.SortFunc(list, func(a, b journal.Notice) int { return cmp.Compare(a.Run, b.Run) })
	return list
}

// Delivered drops a notice. If the process dies before the next commit, it comes again.
func (o Operator) Delivered(notice journal.Notice) {
	o.s.mu.Lock()
	defer o.s.mu.Unlock()
	o.s.planner.Delivered(notice)
	o.s.poke()
}

// SetMachines is [Scheduler.SetQueues] for several machines, which must not change afterwards.
// A run is then claimed only when one has a worker and the memory for it, and its ticket names that one.
func (o Operator) SetMachines(machines []Machine) {
	o.s.mu.Lock()
	defer o.s.mu.Unlock()
	o.s.planner.SetMachines(machines)
	o.s.poke()
}

// Shift returns how far the clock has been moved.
func (o Operator) Shift() time.Duration { return time.Duration(o.s.shift.Load()) }

// PlanningTime is the scheduler's Now, except that it stands still between the steps of AdvanceClock.
func (o Operator) PlanningTime() time.Time { return o.s.planningTime() }
