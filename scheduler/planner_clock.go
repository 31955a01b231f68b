package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/quadheap"
)

// This file follows the clock, which may stall, leap or go back.

// How far a cursor may be ahead of the clock before the cursor is the one
// taken to be wrong, and how long a silence means that the process was away.
const (
	aheadLimit      = time.Minute
	aheadLimitFixed = 3 * time.Hour
	gapLimit        = 5 * time.Second
)

// glance tells the planner what the clock reads, but lets it stand still.
func (p *planner) glance(now time.Time) { p.now = now }

// away reports whether the planner has stood still for long.
func (p *planner) away() bool { return p.now.Sub(p.looked) > gapLimit }

// advance tells the planner what the clock reads, and lets it act on that.
func (p *planner) advance(now time.Time) {
	p.glance(now)
	away := p.away()
	p.looked = now
	if p.latest.Sub(now) > aheadLimit {
		p.latest = now
		for _, e := range p.entries() {
			if e.present() {
				p.rewind(e)
				p.refresh(e)
			}
		}
		p.replanWaits()
	}
	p.latest = later(p.latest, now)
	p.endDueWaits()
	for micros := now.UnixMicro(); !p.stopping && p.timers.Len() > 0; {
		s, key := p.timers.Top()
		if key.At > micros {
			break
		}
		if e := p.unpack(s); e.present() {
			p.attend(e, away)
		} else {
			p.forget(e)
		}
	}
}

// rewind finds the job's next slot, and first undoes what a clock that was far
// ahead has left behind, so that it silences no job for good.
func (p *planner) rewind(e *entry) {
	for i := range e.state.Waiting {
		if w := &e.state.Waiting[i]; w.Attempt > 1 {
			w.At = earlier(w.At, p.now.Add(e.job.backoff(w.Attempt)))
		}
	}
	if ahead := e.state.LastEnded.Sub(p.now); ahead > aheadLimitFixed && !e.state.Wake.IsZero() {
		e.state.Wake, e.state.LastEnded = e.state.Wake.Add(-ahead), p.now
	}
	e.next = time.Time{}
	if e.job.Rule == nil || e.job.Disabled {
		return
	}
	limit := aheadLimit
	if e.job.Rule.Fixed() {
		limit = aheadLimitFixed
	}
	if ahead := e.state.Cursor.Sub(p.now); ahead > limit {
		p.out.warnings = append(p.out.warnings, fmt.Sprintf(
			"job %q: the clock went back by at least %s; its schedule starts again from now", e.job.Name, spell.Roughly(ahead)))
		p.dropFuture(e)
		e.state.Cursor = p.now
	}
	e.next = e.job.Rule.Next(e.state.Cursor)
}

// dropFuture records the waiting slots that are no longer due. They will come again.
func (p *planner) dropFuture(e *entry) {
	for i, w := range e.state.Waiting {
		if isSlot(w) {
			due, future := e.split(w, p.now)
			p.pass(e, future, journal.Missed, whyEarly)
			e.state.Waiting[i] = due
		}
	}
	e.state.Waiting = slices.DeleteFunc(e.state.Waiting, isEmpty)
	p.closeRow(e)
}

// nextChange returns when the passing of time alone next concerns the job.
func (p *planner) nextChange(e *entry) (at time.Time) {
	if !e.present() {
		if len(e.running) > 0 || e.state.Left.IsZero() {
			return at
		}
		return e.state.Left.Add(p.linger)
	}
	if e.active() {
		at = e.state.Wake
		if !e.next.IsZero() {
			at = earlier(at, e.next.Add(e.delay))
		}
	}
	for _, w := range e.state.Waiting {
		if w.Attempt > 1 && w.At.After(p.now) {
			at = earlier(at, w.At)
		} else if deadline := e.deadline(w); e.active() && !deadline.IsZero() {
			at = earlier(at, deadline.Add(1))
		}
	}
	return at
}

// wakeAt returns when advance must next be called, or zero for never.
func (p *planner) wakeAt() time.Time {
	if p.stopping {
		return time.Time{}
	}
	return earlier(firstTimer(&p.timers), firstTimer(&p.waitTimers))
}

// timerKey rounds up: a timer that fires early would be set again for the same time.
func timerKey(t time.Time) int64 { return t.Add(time.Microsecond - 1).UnixMicro() }

func firstTimer[T any](timers *quadheap.Heap[T]) time.Time {
	if timers.Len() == 0 {
		return time.Time{}
	}
	_, key := timers.Top()
	return time.UnixMicro(key.At)
}
