package planner

import (
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

// This file says what a job starts next. Triggers come first. Then its own work (slots, wakes and
// what it follows) takes turns with its side work: errands and backfills.

// extra is what only a few jobs have.
type extra struct {
	parcels
	receipts
	errands   []*journal.Queued
	backfills []*backfill

	turn    time.Time // when side work last ended; own work from before that goes first
	delayed bool      // side work has run since the job was last up to date, so its slots wait and are not skipped
}

// more returns the job's extra, which it makes if there is none.
func (e *entry) more() *extra {
	if e.extra == nil {
		e.extra = &extra{}
	}
	return e.extra
}

func (e *entry) errands() []*journal.Queued {
	if e.extra == nil {
		return nil
	}
	return e.extra.errands
}

func (e *entry) backfills() []*backfill {
	if e.extra == nil {
		return nil
	}
	return e.extra.backfills
}

func isErrand(cause journal.Cause) bool { return cause == journal.Hook || cause == journal.Failure }

func isSide(cause journal.Cause) bool { return isErrand(cause) || cause == journal.Backfill }

// isPatient reports whether something was asked for that no overlap policy may pass over:
// side work, or a trigger that brings data.
func isPatient(cause journal.Cause, parcel int64) bool {
	return isSide(cause) || cause == journal.Manual && parcel != 0
}

func count[T any](list []T, match func(T) bool) (n int) {
	for _, item := range list {
		if match(item) {
			n++
		}
	}
	return n
}

func isOwnRun(c *Claim) bool { return !isSide(c.Cause) }

func isOwn(w journal.Waiting) bool { return !isSide(w.Cause) }

// head returns what the job would start now, or nil. What has a row of its own comes with that.
func (p *Planner) head(e *entry) (*journal.Waiting, *journal.Queued) {
	if !e.present() || len(e.state.Waiting)+len(e.triggers) == 0 && e.origins == nil && e.extra == nil {
		return nil, nil
	}
	serial := e.job.Overlap != work.OverlapAllow || e.behind()
	busy := serial && slices.ContainsFunc(e.running, func(c *Claim) bool { return !p.beside(c.Cause, c.Origin) })
	var own *journal.Waiting
	var row *journal.Queued
	if !busy {
		own, row = p.ownHead(e, serial)
	}
	if e.extra == nil || e.state.Paused || own != nil && (own.Cause == journal.Manual || !arrival(own).After(e.extra.turn)) {
		return own, row
	}
	if side, sideRow := p.sideHead(e, serial, busy); side != nil && (own == nil || p.heldBy(e, *side) == nil) {
		return side, sideRow
	}
	return own, row
}

// arrival returns since when something could have started.
func arrival(w *journal.Waiting) time.Time {
	if w.At.IsZero() {
		return w.Due
	}
	return w.At
}

// beside reports whether a run is of a parallel backfill, which overlap does not apply to.
func (p *Planner) beside(cause journal.Cause, origin journal.Origin) bool {
	return cause == journal.Backfill && p.backfills[origin] != nil && p.backfills[origin].Tally.Parallel > 1
}

func (p *Planner) ownHead(e *entry, serial bool) (*journal.Waiting, *journal.Queued) {
	// Retries are written with the job's progress, so a long queue of failures must not become one of those.
	if len(e.triggers) > 0 && (e.triggers[0].Parcel == 0 || count(e.state.Waiting, isTriggerRetry) < maxWaiting) {
		return &e.triggers[0].Waiting, e.triggers[0]
	}
	held, origin := e.state.Paused, e.origins.ready()
	for i := range e.state.Waiting {
		switch w := &e.state.Waiting[i]; {
		case isSide(w.Cause):
		case w.Attempt > 1 && w.At.After(p.now):
			held = held || serial
		case held && w.Cause != journal.Manual: // nothing holds up the retry of a person's trigger
		case origin != nil && w.Attempt == 1 && !origin.At.After(w.At):
			return &origin.Waiting, origin
		default:
			return w, nil
		}
	}
	if held || origin == nil {
		return nil, nil
	}
	return &origin.Waiting, origin
}

func isTriggerRetry(w journal.Waiting) bool { return w.Cause == journal.Manual }

// sideHead prefers retries to errands, and those to backfills. A retry that is yet to come keeps
// its place among the runs at once, so what runs one at a time stays in order.
func (p *Planner) sideHead(e *entry, serial, busy bool) (*journal.Waiting, *journal.Queued) {
	for i := range e.state.Waiting {
		if w := &e.state.Waiting[i]; isSide(w.Cause) && !w.At.After(p.now) && (!busy || p.beside(w.Cause, w.Origin)) {
			return w, nil
		}
	}
	if errands := e.extra.errands; len(errands) > 0 && !busy {
		running := count(e.running, func(c *Claim) bool { return isErrand(c.Cause) })
		retries := count(e.state.Waiting, func(w journal.Waiting) bool { return isErrand(w.Cause) })
		if serial && retries == 0 || !serial && retries < maxWaiting && running < p.share(e.job) {
			return &errands[0].Waiting, errands[0]
		}
	}
	for _, b := range e.extra.backfills {
		if b.Count == 0 || busy && b.Tally.Parallel == 1 {
			continue
		}
		running := count(e.running, func(c *Claim) bool { return c.Origin == b.Origin })
		if running+count(e.state.Waiting, func(w journal.Waiting) bool { return w.Origin == b.Origin }) < b.Tally.Parallel {
			return &b.Waiting, b.Queued
		}
	}
	return nil, nil
}

// spared reports whether a slot that is due waits whatever the overlap policy, because it is
// side work that has made the job late.
func (p *Planner) spared(e *entry, w journal.Waiting) bool {
	if e.extra == nil || !e.extra.delayed {
		return false
	}
	upToDate := len(e.running) == 0 && !slices.ContainsFunc(e.state.Waiting, isOwn)
	overran := !e.next.IsZero() && slices.ContainsFunc(e.running, func(c *Claim) bool { // and would have anyway
		return isOwnRun(c) && p.now.Sub(c.Started) >= e.next.Sub(w.LastDue)
	})
	e.extra.delayed = !upToDate && !overran
	return e.extra.delayed
}
