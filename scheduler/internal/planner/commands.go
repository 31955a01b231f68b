package planner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

// This file holds what people ask of the planner.

// Pause stops the jobs from taking slots, and holds what waits. If a name is unknown, it does nothing.
func (p *Planner) Pause(names ...string) error {
	return p.each(names, func(e *entry) {
		if e.active() { // slots that are only waiting out their jitter are held too
			if due := e.take(p.now); due.Count > 0 {
				p.enqueue(e, due)
			}
		}
		e.state.Paused = true
		p.closeRow(e)
		p.refresh(e)
	})
}

// Resume undoes Pause.
func (p *Planner) Resume(names ...string) error {
	return p.each(names, func(e *entry) {
		if e.state.Paused {
			e.state.Paused = false
			e.state.Cursor = Later(e.state.Cursor, p.now.Add(-e.delay))
			p.rewind(e)
			p.attend(e, false)
		}
	})
}

func (p *Planner) each(names []string, f func(*entry)) error {
	for _, name := range names {
		if _, err := p.find(name); err != nil {
			return err
		}
	}
	for _, name := range names {
		f(p.lookup(name))
	}
	return nil
}

// Trigger asks for a run now, and returns the id that its record will have. It goes ahead
// of whatever else waits, but still respects a run in progress.
func (p *Planner) Trigger(name string, ask work.Ask) (int64, error) {
	e, err := p.find(name)
	if err == nil {
		err = e.admit(e.triggers, ask.Input)
	}
	if err != nil {
		return 0, err
	}
	if !journal.Clamp(ask.Due).Equal(ask.Due) {
		return 0, fmt.Errorf("the due time is %w: it must lie between 0001-01-02 and 9999-12-30, UTC", ErrRange)
	}
	w := p.asked(p.now, journal.Manual, ask.By)
	if !ask.Due.IsZero() {
		w.Due, w.LastDue = ask.Due, ask.Due
	}
	switch overlap := e.job.Overlap; {
	case ask.Input != nil || !ask.Due.IsZero():
		p.addPart(e, &w, cmp.Or(ask.Input, &journal.Input{}))
		p.add(e, journal.Queued{Waiting: w})
	case overlap == work.OverlapReplace && !e.behind():
		p.replace(e, because(journal.WhyReplaced))
		p.add(e, journal.Queued{Waiting: w})
	case overlap == work.OverlapSkip && slices.ContainsFunc(e.running, isOwnRun), overlap != work.OverlapAllow && len(e.triggers) > 0:
		why := p.starved(e, journal.WhyStarved, journal.WhyBusy)
		why.excused = true // whoever asked sees the record
		p.pass(e, w, journal.Skipped, why)
	default:
		p.add(e, journal.Queued{Waiting: w})
	}
	p.refresh(e)
	return w.Run, nil
}

// admit says why a job takes nothing more into one of its queues, or returns nil.
func (e *entry) admit(queue []*journal.Queued, input *journal.Input) error {
	switch size := input.Size(); {
	case e.job.Disabled:
		return fmt.Errorf("job %q is %w", e.name, ErrDisabled)
	case len(queue) >= MaxAsked:
		return fmt.Errorf("job %q: %w: %d have yet to start", e.name, ErrFull, MaxAsked)
	case size > 0 && e.waitingBytes()+size > MaxAskedBytes:
		return fmt.Errorf("job %q: %w: their inputs would be over %s", e.name, ErrFull, spell.FormatSize(MaxAskedBytes))
	}
	return nil
}

// asked returns a run that is its own origin, with the id that whoever asked is given.
func (p *Planner) asked(due time.Time, cause journal.Cause, by string) journal.Waiting {
	w := single(due, cause)
	w.Run, w.By = p.runID(w), by
	w.Origin = journal.Origin(w.Run)
	return w
}

// Cancel ends what the job runs and what waits, and returns how many those were.
func (p *Planner) Cancel(name string) (int, error) {
	e, err := p.find(name)
	if err != nil {
		return 0, err
	}
	n := len(e.running) + int(e.waiting(true))
	for _, c := range e.running {
		p.interrupt(c, journal.WhyCanceled)
	}
	p.dropAll(e, journal.Canceled, because(journal.WhyCanceled))
	p.refresh(e)
	return n, nil
}

// CancelRun ends one run in progress, the retry that waits after it or, in the whole chain, all that is left of what was asked for by that id.
func (p *Planner) CancelRun(id int64) error {
	if c := p.running[id]; c != nil {
		p.interrupt(c, journal.WhyCanceled)
		return nil
	}
	found := false
	for _, s := range p.stubs(func(s *stub) bool { return id > 0 && isWhole(s) }) {
		found = p.cancelOrigin(s.whole, journal.Origin(id)) || p.cancelRetry(s.whole, id) || found
	}
	if found {
		return nil
	}
	return fmt.Errorf("run %d: %w among those that run or wait", id, ErrNotFound)
}

// cancelRetry reports whether a retry of that run waited.
func (p *Planner) cancelRetry(e *entry, run int64) bool {
	isOf := func(w journal.Waiting) bool { return w.RetryOf == run }
	if !slices.ContainsFunc(e.state.Waiting, isOf) {
		return false
	}
	p.drop(e, journal.Canceled, because(journal.WhyCanceled), isOf)
	p.refresh(e)
	return true
}

// cancelOrigin reports whether the job had anything of that origin to end.
func (p *Planner) cancelOrigin(e *entry, origin journal.Origin) bool {
	b, why := p.backfills[origin], because(journal.WhyCanceled)
	if b != nil && b.Job == e.name && b.Count > 0 {
		p.dropBackfill(e, b, journal.Canceled, why)
	} else if pending(origin, e) == 0 {
		return false
	}
	for _, c := range e.running {
		if c.Origin == origin {
			p.interrupt(c, journal.WhyCanceled)
		}
	}
	isOf := func(w journal.Waiting) bool { return w.Origin == origin }
	p.dropAsked(e, journal.Canceled, why, isOf)
	p.drop(e, journal.Canceled, why, isOf)
	for _, q := range e.origins.all() {
		if q.Origin == origin {
			p.settle(e, q, journal.Canceled, why)
		}
	}
	p.refresh(e)
	return true
}

// Interrupt cancels every run in progress, for a shutdown.
func (p *Planner) Interrupt() {
	for _, c := range p.claims() {
		p.interrupt(c, journal.WhyShutdown)
	}
}

// interrupt asks a run to end. It keeps its worker and lock until it has.
func (p *Planner) interrupt(c *Claim, why string) {
	if c.canceled == "" {
		c.canceled = why
		p.out.Cancels = append(p.out.Cancels, c)
	}
}

// Version counts the changes to a job's values.
func (p *Planner) Version(job string) int64 {
	if e := p.lookup(job); e != nil {
		return e.state.Version
	}
	return 0
}

// ChangeValues alters a job's values. A run in progress that changes them too will fail.
func (p *Planner) ChangeValues(c journal.Change) {
	p.out.Batch.Changes = append(p.out.Batch.Changes, c)
	if e := p.lookup(c.Job); e != nil {
		e.state.Version++
		p.touch(e)
	}
}
