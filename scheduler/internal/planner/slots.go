package planner

import (
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

// This file takes slots from the calendar, and lets each wait or passes it over.

const (
	// maxWaiting bounds the retries and ranges that wait for one job.
	maxWaiting = 100
	// stallLimit is more than a sound machine ever takes to see a slot, or to commit it.
	stallLimit = 250 * time.Millisecond
)

func single(due time.Time, cause journal.Cause) journal.Waiting {
	return journal.Waiting{Due: due, LastDue: due, Count: 1, Cause: cause, Attempt: 1}
}

// isSlot tells a first attempt at a due time from retries, triggers and the like.
func isSlot(w journal.Waiting) bool {
	return w.Attempt == 1 && (w.Cause == journal.Schedule || w.Cause == journal.CatchUp)
}

func isEmpty(w journal.Waiting) bool { return w.Count == 0 }

func everything(journal.Waiting) bool { return true }

// attend does all that the time asks of one job. Away means that nobody was
// looking when its due slots passed.
func (p *Planner) attend(e *entry, away bool) {
	if e.active() {
		p.expire(e)
		due := e.take(p.now.Add(-e.delay))
		if away = away || e.job.CatchUp == work.CatchUpAll && p.stalled(e, due); away {
			due.Cause = journal.CatchUp
		}
		// First, or a slot that will never start could push aside one that can.
		due = p.inTime(e, due)
		if away {
			p.catchUp(e, due)
		} else {
			p.offer(e, due)
		}
		if wake := e.state.Wake; !wake.IsZero() && !wake.After(p.now) {
			// A wake is never skipped, since nothing would bring it back. It replaces one that waits.
			e.state.Wake = time.Time{}
			e.state.Waiting = slices.DeleteFunc(e.state.Waiting, func(w journal.Waiting) bool { return w.Cause == journal.Wake && w.Attempt == 1 })
			p.enqueue(e, single(wake, journal.Wake))
		}
	}
	if !e.keepUntil.IsZero() && !e.keepUntil.After(p.now) {
		e.state.Keep, e.keepUntil = keepOf(e.job), time.Time{}
	}
	// A lost slot should be heard of soon, so its row stays open only for slots that come thick and fast.
	if row := e.row; row != nil && (row.Status == journal.Missed || row.why.news()) &&
		(row.Cause == journal.CatchUp || e.next.IsZero() || e.next.Sub(row.Due) >= time.Minute) {
		p.closeRow(e)
	}
	p.refresh(e)
}

// stalled reports whether slots that are due would overlap through no fault of the job's:
// the scheduler saw them late, was slow to start the one before, or holds the job back.
func (p *Planner) stalled(e *entry, due journal.Waiting) bool {
	return due.Count > 1 || due.Count == 1 && (p.now.Sub(due.Due)-e.delay > stallLimit ||
		slices.ContainsFunc(e.running, func(c *Claim) bool { return !c.stalledUntil.IsZero() }) ||
		len(e.state.Waiting) > 0 && (e.job.Loading || p.heldBy(e, e.state.Waiting[0]) != nil))
}

// take moves the cursor over the slots that are due by now, and returns them.
func (e *entry) take(now time.Time) journal.Waiting {
	if e.next.IsZero() || e.next.After(now) {
		return journal.Waiting{}
	}
	due := single(e.next, journal.Schedule)
	e.next = e.slots.next(due.Due)
	if !e.next.IsZero() && !e.next.After(now) {
		due.Count, due.LastDue = e.slots.count(due.Due, now)
		due.Count++
		e.next = e.slots.next(due.LastDue)
	}
	e.state.Cursor = due.LastDue
	return due
}

func (p *Planner) catchUp(e *entry, due journal.Waiting) {
	away := because(journal.WhyAway)
	switch {
	case e.job.CatchUp == work.CatchUpNone:
		p.drop(e, journal.Missed, away, isSlot)
		p.pass(e, due, journal.Missed, away)
	case due.Count == 0:
	case e.job.CatchUp == work.CatchUpAll:
		p.enqueue(e, due)
	default:
		older, latest := e.slots.split(due, due.LastDue.Add(-1))
		p.drop(e, journal.Missed, away, isSlot)
		p.pass(e, older, journal.Missed, away)
		p.offer(e, latest)
	}
}

// behind reports whether the job is working through a backlog.
func (e *entry) behind() bool {
	return e.job.CatchUp == work.CatchUpAll &&
		(slices.ContainsFunc(e.state.Waiting, func(w journal.Waiting) bool { return w.Cause == journal.CatchUp }) ||
			slices.ContainsFunc(e.running, func(c *Claim) bool { return c.Cause == journal.CatchUp }))
}

// offer applies the overlap policy.
func (p *Planner) offer(e *entry, w journal.Waiting) {
	own := slices.IndexFunc(e.running, isOwnRun)
	switch waiting := count(e.state.Waiting, isOwn); {
	case w.Count == 0:
	case e.behind():
		if isSlot(w) {
			w.Cause = journal.CatchUp
		}
		p.enqueue(e, w)
	case (e.job.Overlap == work.OverlapAllow || p.spared(e, w)) && waiting < maxWaiting:
		p.enqueue(e, w)
	case e.job.Overlap == work.OverlapReplace:
		older, latest := e.slots.split(w, w.LastDue.Add(-1))
		p.replace(e, p.starved(e, journal.WhyStarved, journal.WhyReplaced))
		p.pass(e, older, journal.Skipped, because(journal.WhyReplaced))
		p.enqueue(e, latest)
	case waiting+len(e.triggers) == 0 && (own < 0 || e.job.Overlap == work.OverlapQueue):
		first, rest := e.slots.split(w, w.Due)
		p.enqueue(e, first)
		if rest.Count > 0 {
			p.pass(e, rest, journal.Skipped, p.heldUp(e, w))
		}
	case waiting+len(e.triggers) == 0 && isSlot(w) && e.running[own].stalledUntil.After(w.Due.Add(e.delay)):
		// The run in its way would have been over, had the disk taken its claim in time.
		older, latest := e.slots.split(w, w.LastDue.Add(-1))
		p.pass(e, older, journal.Skipped, p.heldUp(e, w))
		p.enqueue(e, latest)
	default:
		p.pass(e, w, journal.Skipped, p.starved(e, journal.WhyStarved, journal.WhyBusy))
	}
}

// heldUp is the reason for slots that were seen together. It is news only if that took long.
func (p *Planner) heldUp(e *entry, w journal.Waiting) reason {
	why := because(journal.WhyStalled)
	why.excused = p.now.Sub(w.Due)-e.delay < time.Second
	return why
}

// replace makes way for a newer run. It spares what is patient, and what a follower owes to an origin.
func (p *Planner) replace(e *entry, why reason) {
	replaceable := func(cause journal.Cause, origin journal.Origin, parcel int64) bool {
		return (cause != journal.After || origin == 0) && !isPatient(cause, parcel)
	}
	waits := func(w journal.Waiting) bool { return replaceable(w.Cause, e.originOf(w), w.Parcel) }
	for _, c := range e.running {
		if replaceable(c.Cause, c.Origin, c.Parcel) {
			p.interrupt(c, journal.WhyReplaced)
		}
	}
	p.dropAsked(e, journal.Skipped, why, waits)
	p.drop(e, journal.Skipped, why, waits)
}

// enqueue lets w wait last, as part of the last range if it continues that.
func (p *Planner) enqueue(e *entry, w journal.Waiting) {
	if n := len(e.state.Waiting); n > 0 && isSlot(w) {
		if last := &e.state.Waiting[n-1]; isSlot(*last) && last.Cause == w.Cause && e.slots.next(last.LastDue).Equal(w.Due) {
			last.LastDue, last.Count = w.LastDue, last.Count+w.Count
			return
		}
	}
	e.state.Waiting = append(e.state.Waiting, w)
}

// deadline returns the last moment at which w may start, or zero if it has none.
func (e *entry) deadline(w journal.Waiting) time.Time {
	if e.job.MaxLate == 0 || !isSlot(w) {
		return time.Time{}
	}
	return journal.Clamp(w.Due.Add(e.delay).Add(e.job.MaxLate))
}

// inTime records the slots of w that are past their deadline, and returns the rest.
func (p *Planner) inTime(e *entry, w journal.Waiting) journal.Waiting {
	if e.job.MaxLate == 0 || !isSlot(w) {
		return w
	}
	late, rest := e.slots.split(w, p.now.Add(-e.delay).Add(-e.job.MaxLate).Add(-1))
	if late.Count > 0 {
		p.pass(e, late, journal.Missed, p.starved(e, journal.WhyLateFor, journal.WhyLate))
	}
	return rest
}

// expire records the waiting slots that are past their deadline.
func (p *Planner) expire(e *entry) {
	if e.job.MaxLate == 0 {
		return
	}
	for i := 0; i < len(e.state.Waiting); i++ {
		if e.state.Waiting[i] = p.inTime(e, e.state.Waiting[i]); isEmpty(e.state.Waiting[i]) {
			e.state.Waiting = slices.Delete(e.state.Waiting, i, i+1)
			i--
		}
	}
}
