package scheduler

import (
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// This file holds what people ask of the planner.

func (p *planner) pause(e *entry) {
	e.state.Paused = true
	p.closeRow(e)
	p.refresh(e)
}

func (p *planner) resume(e *entry) {
	if e.state.Paused {
		e.state.Paused = false
		e.state.Cursor = later(e.state.Cursor, p.now.Add(-e.delay))
		p.rewind(e)
		p.attend(e, false)
	}
}

// trigger asks for a run now, and returns the id that its record will have. It
// goes ahead of whatever waits, but still respects a run in progress.
func (p *planner) trigger(e *entry, due time.Time) int64 {
	w := single(due, journal.Manual)
	w.At, w.Run = p.now, p.runID(w)
	triggers := 0
	for _, other := range e.state.Waiting {
		if other.Run != 0 {
			triggers++
		}
	}
	switch overlap := e.job.Overlap; {
	case overlap == OverlapReplace && !e.behind():
		p.offer(e, w)
	case overlap == OverlapSkip && len(e.running) > 0, overlap != OverlapAllow && triggers > 0, triggers >= maxWaiting:
		p.pass(e, w, journal.Skipped, whyBusy)
	default:
		after := 0
		for i, other := range e.state.Waiting {
			if other.Run != 0 {
				after = i + 1
			}
		}
		e.state.Waiting = slices.Insert(e.state.Waiting, after, w)
	}
	p.refresh(e)
	return w.Run
}

const whyCanceled = "canceled on request"

// cancel ends what the job runs and what waits, and returns how many those were.
func (p *planner) cancel(e *entry) int {
	n := len(e.running)
	for _, w := range e.state.Waiting {
		n += int(w.Count)
	}
	if slices.ContainsFunc(e.state.Waiting, isChained) {
		p.seq++
		e.state.StartSeq = p.seq
	}
	p.interrupt(e, whyCanceled)
	p.drop(e, journal.Canceled, whyCanceled, everything)
	p.refresh(e)
	return n
}

// cancelRun ends one run, or a trigger that still waits. It reports whether
// there was one.
func (p *planner) cancelRun(id int64) bool {
	if c := p.running[id]; c != nil {
		p.interruptRun(c, whyCanceled)
		return true
	}
	promised := func(w journal.Waiting) bool { return id != 0 && w.Run == id }
	for _, s := range p.jobs {
		if e := s.whole; e != nil && slices.ContainsFunc(e.state.Waiting, promised) {
			p.drop(e, journal.Canceled, whyCanceled, promised)
			p.refresh(e)
			return true
		}
	}
	return false
}

func (p *planner) interrupt(e *entry, why string) {
	for _, c := range e.running {
		p.interruptRun(c, why)
	}
}

// interruptRun asks a run to end. It keeps its worker and lock until it has.
func (p *planner) interruptRun(c *claim, why string) {
	if c.canceled == "" {
		c.canceled = why
		p.out.cancels = append(p.out.cancels, c)
	}
}

// JobStatus is what a job is doing, and will do next.
type JobStatus struct {
	Name             string
	Paused, Disabled bool
	Running          []int64   // run ids
	Waiting          int64     // slots, triggers and retries
	Next             time.Time // the next slot with its jitter; zero if there is none
	Retry            time.Time // when a pending retry may start
	Wake             time.Time // when the job asked to be run again
	LastStatus       journal.Status
	LastEnded        time.Time
}

func (e *entry) status() JobStatus {
	s := JobStatus{
		Name: e.job.Name, Paused: e.state.Paused, Disabled: e.job.Disabled,
		Wake: e.state.Wake, LastStatus: e.state.LastStatus, LastEnded: e.state.LastEnded,
	}
	if e.active() && !e.next.IsZero() {
		s.Next = e.next.Add(e.delay)
	}
	for _, c := range e.running {
		s.Running = append(s.Running, c.run.ID)
	}
	for _, w := range e.state.Waiting {
		s.Waiting += w.Count
		if w.Attempt > 1 {
			s.Retry = earlier(s.Retry, w.At)
		}
	}
	return s
}
