package planner

import (
	"fmt"
	"time"

	"github.com/wasched/wasched/internal/spell"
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

// Now returns the time that the planner was last told.
func (p *Planner) Now() time.Time { return p.now }

// Glance tells the planner what the clock reads, but lets it stand still.
func (p *Planner) Glance(now time.Time) { p.now = now }

// Skip is Glance for a clock that was moved on to the next event: no time passed unseen.
func (p *Planner) Skip(now time.Time) { p.now, p.looked = now, now }

// away reports whether the planner has stood still for long.
func (p *Planner) away() bool { return p.now.Sub(p.looked) > gapLimit }

// Advance tells the planner what the clock reads, and lets it act on that.
func (p *Planner) Advance(now time.Time) {
	p.Glance(now)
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
	p.latest = Later(p.latest, now)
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

// Jump plans everything again from a new time, as if it had been loaded then.
// Retries and wakes come no later than they would have.
func (p *Planner) Jump(now time.Time) {
	back := min(now.Sub(p.now), 0)
	p.now, p.looked, p.latest = now, now, now
	for _, e := range p.entries() {
		if !e.present() {
			continue
		}
		if !e.state.Wake.IsZero() {
			e.state.Wake = e.state.Wake.Add(back)
		}
		if e.state.LastEnded.After(now) {
			e.state.LastEnded = now
		}
		p.restartSlots(e)
		p.rewind(e)
		p.attend(e, false)
	}
	p.replanWaits()
}

// rewind finds the job's next slot, and first undoes what a clock that was far
// ahead has left behind, so that it silences no job for good.
func (p *Planner) rewind(e *entry) {
	for i := range e.state.Waiting {
		if w := &e.state.Waiting[i]; w.Attempt > 1 {
			w.At = Earlier(w.At, p.now.Add(e.job.Backoff(w.Attempt)))
		}
	}
	if ahead := e.state.LastEnded.Sub(p.now); ahead > aheadLimitFixed && !e.state.Wake.IsZero() {
		e.state.Wake, e.state.LastEnded = e.state.Wake.Add(-ahead), p.now
	}
	if e.state.Joining.After(p.now) {
		e.state.Joining = p.now
	}
	if e.next = (time.Time{}); e.slots.rule == nil {
		return
	}
	limit := aheadLimit
	if e.slots.rule.Fixed() {
		limit = aheadLimitFixed
	}
	if ahead := Later(e.state.Cursor, e.state.Edited).Sub(p.now); ahead > limit {
		p.out.Warnings = append(p.out.Warnings, fmt.Sprintf(
			"job %q: the clock went back by at least %s; its schedule starts again from now", e.name, spell.Roughly(ahead)))
		p.restartSlots(e)
	}
	e.next = e.slots.next(e.state.Cursor)
}

func (p *Planner) setTimer(e *entry) {
	if at := p.nextChange(e); at.IsZero() {
		p.timers.Remove(&e.timer)
	} else {
		p.timers.Set(&e.timer, quadheap.Key{At: timerKey(at), Order: e.order})
	}
}

// nextChange returns when the passing of time alone next concerns the job.
func (p *Planner) nextChange(e *entry) (at time.Time) {
	if !e.present() {
		if len(e.running) > 0 || e.state.Left.IsZero() {
			return at
		}
		return e.state.Left.Add(p.config.Linger)
	}
	if at = e.keepUntil; e.active() {
		at = Earlier(at, e.state.Wake)
		if !e.next.IsZero() {
			at = Earlier(at, e.next.Add(e.delay))
		}
	}
	for _, w := range e.state.Waiting {
		if w.Attempt > 1 && w.At.After(p.now) {
			at = Earlier(at, w.At)
		} else if deadline := e.deadline(w); e.active() && !deadline.IsZero() {
			at = Earlier(at, deadline.Add(1))
		}
	}
	return at
}

// WakeAt returns when Advance must next be called, or zero for never.
func (p *Planner) WakeAt() time.Time {
	if p.stopping {
		return time.Time{}
	}
	return Earlier(firstTimer(&p.timers), firstTimer(&p.waitTimers))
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
