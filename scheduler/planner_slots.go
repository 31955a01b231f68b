package scheduler

import (
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// This file takes slots from the calendar, and lets each wait or records why not.

// maxWaiting bounds the retries, triggers and ranges that wait for one job.
const maxWaiting = 100

const (
	whyBusy     = "the job was still running or waiting"
	whyReplaced = "replaced by a newer run"
	whyAway     = "due while the scheduler was down or suspended"
	whyLate     = "could not start within max_late"
	whyChanged  = "the schedule was changed or disabled"
	whyEarly    = "due by a clock that then went back"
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

// split cuts a range into the slots up to a time, and the rest. Either part may
// have a Count of zero.
func (e *entry) split(w journal.Waiting, until time.Time) (head, rest journal.Waiting) {
	switch {
	case until.Before(w.Due):
		return head, w
	case !until.Before(w.LastDue):
		return w, rest
	}
	head, rest = w, w
	head.Count, head.LastDue = 1, w.Due
	if n, last := e.job.Rule.Count(w.Due, until); n > 0 {
		head.Count, head.LastDue = n+1, last
	}
	rest.Count, rest.Due = w.Count-head.Count, e.job.Rule.Next(head.LastDue)
	return head, rest
}

// follows reports whether slot comes straight after last.
func (e *entry) follows(last, slot time.Time) bool {
	return e.job != nil && e.job.Rule != nil && e.job.Rule.Next(last).Equal(slot)
}

// attend does all that the time asks of one job. Away means that nobody was
// looking when its due slots passed.
func (p *planner) attend(e *entry, away bool) {
	if e.active() {
		p.expire(e)
		due := e.take(p.now.Add(-e.delay))
		if away {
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
			// A wake is never skipped: nothing would bring it back.
			e.state.Wake = time.Time{}
			p.drop(e, "", "", func(w journal.Waiting) bool { return w.Cause == journal.Wake && w.Attempt == 1 })
			p.enqueue(e, single(wake, journal.Wake))
		}
	}
	// A miss is news, so it stays open only for slots that come thick and fast.
	if row := e.row; row != nil && row.Status == journal.Missed &&
		(row.Cause == journal.CatchUp || e.next.IsZero() || e.next.Sub(row.Due) >= time.Minute) {
		p.closeRow(e)
	}
	p.refresh(e)
}

// take moves the cursor over the slots that are due by now, and returns them.
func (e *entry) take(now time.Time) journal.Waiting {
	if e.next.IsZero() || e.next.After(now) {
		return journal.Waiting{}
	}
	due := single(e.next, journal.Schedule)
	e.next = e.job.Rule.Next(due.Due)
	if !e.next.IsZero() && !e.next.After(now) {
		due.Count, due.LastDue = e.job.Rule.Count(due.Due, now)
		due.Count++
		e.next = e.job.Rule.Next(due.LastDue)
	}
	e.state.Cursor = due.LastDue
	return due
}

func (p *planner) catchUp(e *entry, due journal.Waiting) {
	switch {
	case e.job.CatchUp == CatchUpNone:
		p.drop(e, journal.Missed, whyAway, isSlot)
		p.pass(e, due, journal.Missed, whyAway)
	case due.Count == 0:
	case e.job.CatchUp == CatchUpAll:
		p.enqueue(e, due)
	default:
		older, latest := e.split(due, due.LastDue.Add(-1))
		p.drop(e, journal.Missed, whyAway, isSlot)
		p.pass(e, older, journal.Missed, whyAway)
		p.offer(e, latest)
	}
}

// behind reports whether the job is working through a backlog.
func (e *entry) behind() bool {
	return e.job.CatchUp == CatchUpAll &&
		(slices.ContainsFunc(e.state.Waiting, func(w journal.Waiting) bool { return w.Cause == journal.CatchUp }) ||
			slices.ContainsFunc(e.running, func(c *claim) bool { return c.run.Cause == journal.CatchUp }))
}

// offer applies the overlap policy.
func (p *planner) offer(e *entry, w journal.Waiting) {
	switch waiting := len(e.state.Waiting); {
	case w.Count == 0:
	case e.behind():
		if isSlot(w) {
			w.Cause = journal.CatchUp
		}
		p.enqueue(e, w)
	case e.job.Overlap == OverlapAllow && waiting < maxWaiting:
		p.enqueue(e, w)
	case e.job.Overlap == OverlapReplace:
		older, latest := e.split(w, w.LastDue.Add(-1))
		p.interrupt(e, whyReplaced)
		p.drop(e, journal.Skipped, whyReplaced, everything)
		p.pass(e, older, journal.Skipped, whyReplaced)
		p.enqueue(e, latest)
	case waiting == 0 && (len(e.running) == 0 || e.job.Overlap == OverlapQueue):
		first, rest := e.split(w, w.Due)
		p.enqueue(e, first)
		p.pass(e, rest, journal.Skipped, whyBusy)
	default:
		p.pass(e, w, journal.Skipped, whyBusy)
	}
}

// enqueue lets w wait last, as part of the last range if it continues that.
func (p *planner) enqueue(e *entry, w journal.Waiting) {
	if n := len(e.state.Waiting); n > 0 && isSlot(w) {
		if last := &e.state.Waiting[n-1]; isSlot(*last) && last.Cause == w.Cause && e.follows(last.LastDue, w.Due) {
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
	return w.Due.Add(e.delay).Add(e.job.MaxLate)
}

// inTime records the slots of w that are past their deadline, and returns the rest.
func (p *planner) inTime(e *entry, w journal.Waiting) journal.Waiting {
	if e.job.MaxLate == 0 || !isSlot(w) {
		return w
	}
	late, rest := e.split(w, p.now.Add(-e.delay).Add(-e.job.MaxLate).Add(-1))
	p.pass(e, late, journal.Missed, whyLate)
	return rest
}

// expire records the waiting slots that are past their deadline.
func (p *planner) expire(e *entry) {
	for i, w := range e.state.Waiting {
		e.state.Waiting[i] = p.inTime(e, w)
	}
	e.state.Waiting = slices.DeleteFunc(e.state.Waiting, isEmpty)
}

// drop ends the waiting of those that match, and records them if given a status.
func (p *planner) drop(e *entry, status journal.Status, why string, match func(journal.Waiting) bool) {
	e.state.Waiting = slices.DeleteFunc(e.state.Waiting, func(w journal.Waiting) bool {
		if !match(w) {
			return false
		}
		if status != "" && w.Attempt == 1 { // a retry's slot has its record
			p.pass(e, w, status, why)
		}
		return true
	})
}

// pass records that w will not run.
func (p *planner) pass(e *entry, w journal.Waiting, status journal.Status, why string) {
	if w.Count == 0 {
		return
	}
	if row := e.row; row != nil && isSlot(w) && row.Status == status && e.follows(row.LastDue, w.Due) {
		row.Count, row.LastDue = row.Count+w.Count, w.LastDue
	} else {
		p.closeRow(e)
		e.row = &journal.Record{
			Run: p.runID(w), Job: e.state.Job, Due: w.Due, Status: status, Attempt: 1, Cause: w.Cause,
			Error: why, Count: w.Count, LastDue: w.LastDue,
		}
	}
	p.out.batch.Records = append(p.out.batch.Records, *e.row)
	if why == whyAway || why == whyLate { // the other misses are somebody's own doing
		p.notice(e, *e.row)
	}
	if !isSlot(w) || status == journal.Canceled || p.stopping {
		p.closeRow(e)
	}
}

func (p *planner) closeRow(e *entry) {
	if e.row != nil {
		p.out.final = append(p.out.final, *e.row)
		e.row = nil
	}
}

func (p *planner) runID(w journal.Waiting) int64 {
	if w.Run != 0 {
		return w.Run
	}
	p.lastRun++
	return p.lastRun
}
