package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

// This file runs a stretch of a job's past slots again. All its runs share one origin.

const (
	maxBackfills = 100 // that have slots left, for one job
	// keptBackfills is how many more stay, for those who wait to hear how they ended.
	keptBackfills = 10
)

// backfill is a row whose Waiting has the slots that have yet to start.
type backfill struct {
	*journal.Queued
	slots timetable // the rule of the moment when it was asked for
}

func (p *Planner) linkBackfill(e *entry, q *journal.Queued) {
	b := &backfill{Queued: q}
	b.slots.rule, _ = calendar.Restore(q.Rule) // with none, it ends after its next slot
	e.more().backfills, p.backfills[q.Origin] = append(e.more().backfills, b), b
}

// Backfill asks for a run of each of the job's slots in a stretch of the past.
func (p *Planner) Backfill(name string, ask work.Backfill) (work.Progress, error) {
	e, err := p.find(name)
	if err == nil {
		err = e.admit(nil, nil)
	}
	if err != nil {
		return work.Progress{}, err
	}
	w := single(time.Time{}, journal.Backfill)
	if w.Due, w.LastDue, w.Count, err = ask.Slots(e.job, p.now); err != nil {
		return work.Progress{}, err
	}
	x := e.more()
	ended := slices.DeleteFunc(slices.Clone(x.backfills), func(b *backfill) bool { return b.Count > 0 })
	if len(x.backfills)-len(ended) >= maxBackfills {
		return work.Progress{}, fmt.Errorf("job %q: %w: it has %d backfills", name, ErrFull, maxBackfills)
	}
	for _, old := range ended[:max(len(ended)-keptBackfills, 0)] {
		if pending(old.Origin, p.chainOf(e)...) == 0 {
			x.backfills = slices.DeleteFunc(x.backfills, func(b *backfill) bool { return b == old })
			delete(p.backfills, old.Origin)
			p.erase(e, old.Seq)
		}
	}
	w.Origin, w.By = journal.Origin(p.runID(w)), ask.By
	p.add(e, journal.Queued{Waiting: w, Rule: e.job.Rule.Stored(), Tally: journal.Tally{First: w.Due, Total: w.Count, Parallel: max(ask.Parallel, 1)}})
	p.refresh(e)
	return p.Progress(name, w.Origin, true)
}

// takeSlot returns a backfill's next slot, and leaves it the rest.
func (p *Planner) takeSlot(b *backfill) journal.Waiting {
	w := b.Waiting
	w.LastDue, w.Count = w.Due, 1
	if b.Due, b.Count = b.slots.next(b.Due), b.Count-1; b.Due.IsZero() || b.Due.After(b.LastDue) {
		b.Tally.Failed, b.Count = b.Tally.Failed+b.Count, 0
	}
	p.store(b.Queued)
	return w
}

// dropBackfill passes over the slots that are left.
func (p *Planner) dropBackfill(e *entry, b *backfill, status journal.Status, why reason) {
	if b.Count > 0 {
		p.record(e, b.Waiting, status, why)
		p.breaks = append(p.breaks, brokenChain{e, inherited(b.Waiting, b.Origin), b.slots, parentWas(e.name, string(status))})
		b.Tally.Failed, b.Count = b.Tally.Failed+b.Count, 0
		p.store(b.Queued)
	}
}

// countFailure tells a backfill that one of its runs, or of their followers, will not be ok.
func (p *Planner) countFailure(origin journal.Origin) {
	if b := p.backfills[origin]; b != nil {
		b.Tally.Failed++
		p.store(b.Queued)
	}
}

// Progress says how far a job has got with what was asked of it: a trigger, a hook or a backfill.
// With chain, that includes its followers.
func (p *Planner) Progress(name string, origin journal.Origin, chain bool) (work.Progress, error) {
	e, err := p.find(name)
	if err != nil {
		return work.Progress{}, err
	}
	jobs := []*entry{e}
	if chain {
		jobs = p.chainOf(e)
	}
	progress := work.Progress{Origin: origin, Pending: pending(origin, jobs...)}
	for _, job := range jobs {
		progress.Jobs = append(progress.Jobs, job.name)
	}
	if b := p.backfills[origin]; b != nil && b.Job == name {
		progress.Tally, progress.Last, progress.Pending = b.Tally, b.LastDue, progress.Pending+b.Count
	}
	return progress, nil
}

// chainOf returns a job, and all that follow it.
func (p *Planner) chainOf(e *entry) []*entry {
	jobs, seen := []*entry{e}, map[*entry]bool{e: true}
	for i := 0; i < len(jobs); i++ {
		for _, follower := range p.followers[jobs[i].name] {
			if !seen[follower] {
				jobs, seen[follower] = append(jobs, follower), true
			}
		}
	}
	return jobs
}

// pending counts the due times of an origin that wait or run, apart from a backfill's that are left.
func pending(origin journal.Origin, jobs ...*entry) int64 {
	dues := map[int64]bool{}
	note := func(of journal.Origin, due time.Time) {
		if of == origin {
			dues[due.UnixMicro()] = true
		}
	}
	for _, e := range jobs {
		for _, c := range e.running {
			note(c.Origin, c.Due)
		}
		for _, w := range e.state.Waiting {
			note(w.Origin, w.Due)
		}
		for _, lane := range [...][]*journal.Queued{e.triggers, e.errands(), e.origins.all()} {
			for _, q := range lane {
				if !q.Settled {
					note(q.Origin, q.Due)
				}
			}
		}
	}
	return int64(len(dues))
}
