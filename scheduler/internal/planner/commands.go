package planner

import (
	"fmt"
	"time"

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
// of whatever waits, but still respects a run in progress. A zero due means now.
func (p *Planner) Trigger(name string, due time.Time) (int64, error) {
	e, err := p.find(name)
	switch {
	case err != nil:
		return 0, err
	case e.job.Disabled:
		return 0, fmt.Errorf("job %q is %w", name, ErrDisabled)
	case !journal.Clamp(due).Equal(due):
		return 0, fmt.Errorf("the due time is %w: it must lie between 0001-01-02 and 9999-12-30, UTC", ErrRange)
	case len(e.triggers) >= MaxAsked:
		return 0, fmt.Errorf("job %q: %w: %d triggers have yet to start", name, ErrFull, MaxAsked)
	case due.IsZero():
		due = p.now
	}
	w := single(due, journal.Manual)
	w.Run = p.runID(w)
	w.Origin = journal.Origin(w.Run)
	switch overlap := e.job.Overlap; {
	case overlap == work.OverlapReplace && !e.behind():
		p.replace(e, because(journal.WhyReplaced))
		p.add(e, journal.Queued{Waiting: w})
	case overlap == work.OverlapSkip && len(e.running) > 0, overlap != work.OverlapAllow && len(e.triggers) > 0:
		why := p.starved(e, journal.WhyStarved, journal.WhyBusy)
		why.excused = true // whoever asked sees the record
		p.pass(e, w, journal.Skipped, why)
	default:
		p.add(e, journal.Queued{Waiting: w})
	}
	p.refresh(e)
	return w.Run, nil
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

// CancelRun ends one run, or a trigger that still waits.
func (p *Planner) CancelRun(id int64) error {
	if c := p.running[id]; c != nil {
		p.interrupt(c, journal.WhyCanceled)
		return nil
	}
	for _, s := range p.jobs {
		for i := 0; isWhole(s) && i < len(s.whole.triggers); i++ {
			if e := s.whole; e.triggers[i].Run == id {
				p.pass(e, p.unlink(e, e.triggers[i]), journal.Canceled, because(journal.WhyCanceled))
				p.refresh(e)
				return nil
			}
		}
	}
	return fmt.Errorf("run %d: %w among those that run or wait", id, ErrNotFound)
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
