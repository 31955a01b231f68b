package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// This file records what does not run.

// reason is one of the journal's reasons, and its text with the particulars filled in.
type reason struct {
	format, text string
	excused      bool // what it waited for is no cause for alarm
}

func because(why string) reason { return reason{format: why, text: why} }

// news reports whether a slot that is lost for this reason is nobody's own doing.
func (r reason) news() bool {
	return !r.excused && slices.Contains(newsworthy, r.format)
}

var newsworthy = []string{
	journal.WhyAway, journal.WhyStalled, journal.WhyUnknown, journal.WhyLate, journal.WhyLateFor, journal.WhyStarved, journal.WhyNeverOK,
	journal.WhyUnkept, journal.WhyFull,
}

// starved names what the job is waiting for, or gives the plain reason if that is only itself.
func (p *Planner) starved(e *entry, format, plain string) reason {
	what := p.waitsFor(e)
	if what == "" {
		return because(plain)
	}
	return reason{format, fmt.Sprintf(format, what), e.job.Loading && format == journal.WhyStarved}
}

// row is a record that further slots may join, if they are passed over for the same reason.
type row struct {
	journal.Record
	why reason
}

func (e *entry) continuesRow(w journal.Waiting, status journal.Status, why reason) bool {
	switch row := e.row; {
	case row == nil || row.Status != status || row.why.format != why.format:
		return false
	case why.format == journal.WhyOvertaken:
		return w.Due.After(row.LastDue)
	default:
		return isSlot(w) && e.slots.next(row.LastDue).Equal(w.Due)
	}
}

// pass records that w will not run, and lets its followers know.
func (p *Planner) pass(e *entry, w journal.Waiting, status journal.Status, why reason) {
	if w.Count > 0 {
		p.record(e, w, status, why)
		p.breakChain(e, w, status)
	}
}

func (p *Planner) record(e *entry, w journal.Waiting, status journal.Status, why reason) {
	if e.continuesRow(w, status, why) {
		e.row.Count, e.row.LastDue = e.row.Count+w.Count, w.LastDue
	} else {
		p.closeRow(e)
		e.row = &row{why: why, Record: journal.Record{
			Run: p.runID(w), Job: e.name, Due: w.Due, Status: status, Attempt: w.Attempt, Cause: w.Cause,
			Error: why.text, Count: w.Count, LastDue: w.LastDue, Origin: e.originOf(w),
			RetryOf: w.RetryOf, By: w.By,
		}}
		if w.Origin != 0 { // what was asked for can then be run again
			e.row.Parcel, e.row.Parents = w.Parcel, e.input(w.Parcel).ParentRuns()
			p.attach(e, &e.row.Record, nil)
		}
	}
	p.free(e, w.Parcel)
	p.write(e.row.Record)
	if why.news() {
		e.troubled(e.row.Record, journal.StandingMissed)
	}
	if !isSlot(w) && why.format != journal.WhyOvertaken || status == journal.Canceled || p.stopping {
		p.closeRow(e)
	}
}

func (p *Planner) closeRow(e *entry) {
	if e.row != nil {
		p.out.Final = append(p.out.Final, e.row.Record)
		e.row = nil
	}
}

// drop passes over the waiting slots and retries that match.
func (p *Planner) drop(e *entry, status journal.Status, why reason, match func(journal.Waiting) bool) {
	e.state.Waiting = slices.DeleteFunc(e.state.Waiting, func(w journal.Waiting) bool {
		switch {
		case !match(w):
			return false
		case w.Attempt > 1 && w.At.IsZero(): // noted for a lost run, before the job was known to allow it
			p.breakChain(e, w, journal.Lost)
			p.failed(e.lost(w))
			p.free(e, w.Parcel)
		default:
			p.pass(e, w, status, why)
		}
		return true
	})
}

// lost returns what is still known of the record that a retry was noted for.
func (e *entry) lost(retry journal.Waiting) journal.Record {
	if t := e.state.Trouble; t != nil && t.Run == retry.RetryOf {
		return *t
	}
	return journal.Record{
		Run: retry.RetryOf, Job: e.name, Due: retry.Due, Status: journal.Lost, Error: journal.WhyCrash,
		Attempt: retry.Attempt - 1, Cause: retry.Cause, Origin: retry.Origin, By: retry.By,
	}
}

// dropAsked passes over the triggers and errands that match.
func (p *Planner) dropAsked(e *entry, status journal.Status, why reason, match func(journal.Waiting) bool) {
	for _, q := range slices.Concat(e.triggers, e.errands()) {
		if match(q.Waiting) {
			p.pass(e, p.unlink(e, q), status, why)
		}
	}
}

// dropWake passes over the wake of a job that is disabled.
func (p *Planner) dropWake(e *entry) {
	if wake := e.state.Wake; !wake.IsZero() {
		e.state.Wake = time.Time{}
		p.pass(e, single(wake, journal.Wake), journal.Missed, because(journal.WhyDisabled))
	}
}

// dropAll passes over all that waits.
func (p *Planner) dropAll(e *entry, status journal.Status, why reason) {
	p.dropAsked(e, status, why, everything)
	for _, b := range e.backfills() {
		p.dropBackfill(e, b, status, why)
	}
	p.drop(e, status, why, everything)
	p.dropJoining(e, status, why)
	for _, q := range e.origins.all() {
		p.settle(e, q, status, why)
	}
	p.closeRow(e)
}

func (p *Planner) runID(w journal.Waiting) int64 {
	if w.Run != 0 {
		return w.Run
	}
	p.lastRun++
	return p.lastRun
}
