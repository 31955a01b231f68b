package planner

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

// This file follows a run from its claim to its record.

// Claim is a run from its start to its end. Drivers only read it.
type Claim struct {
	journal.Ticket
	Spec    *work.Job // the job as it was at the start
	Started time.Time
	Adopted bool // from an earlier planner

	entry    *entry
	pool     *pool
	canceled string // why, once it is asked to end
	// stalledUntil is when it began, if its commit took long.
	stalledUntil time.Time
}

// newClaim completes a ticket with the job's settings.
func newClaim(job *work.Job, started time.Time, t journal.Ticket) *Claim {
	t.Release, t.Queue, t.Lock, t.Memory, t.Timeout, t.MinWake = job.Release, job.Queue, job.Lock, job.Memory, job.Timeout, job.MinWake
	return &Claim{Ticket: t, Spec: job, Started: started}
}

// Adopt returns the claim of a run that an earlier planner started, and whose outcome the executor waits for.
func Adopt(t journal.Ticket, started time.Time, executor work.Executor) *Claim {
	job := &work.Job{Name: t.Job, Executor: executor, Policy: work.Policy{SelfTimed: true}}
	return &Claim{Ticket: t, Spec: job, Started: started, Adopted: true}
}

// Record returns the run's record while it is in progress.
func (c *Claim) Record() journal.Record {
	return journal.Record{
		Run: c.ID, Job: c.Job, Due: c.Due, Started: c.Started,
		Status: journal.Running, Attempt: c.Attempt, Cause: c.Cause, Origin: c.Origin,
	}
}

// Canceled reports whether the run has been asked to end.
func (c *Claim) Canceled() bool { return c.canceled != "" }

// head returns what the job would start now, or nil. A trigger or an origin comes with its
// place in the job's queue.
func (p *Planner) head(e *entry) (*journal.Waiting, *journal.Queued) {
	if !e.present() || len(e.state.Waiting)+len(e.triggers) == 0 && e.origins == nil {
		return nil, nil
	}
	serial := e.job.Overlap != work.OverlapAllow || e.behind()
	if serial && len(e.running) > 0 {
		return nil, nil
	}
	if len(e.triggers) > 0 {
		return &e.triggers[0].Waiting, e.triggers[0]
	}
	held, origin := e.state.Paused, e.origins.ready()
	for i := range e.state.Waiting {
		switch w := &e.state.Waiting[i]; {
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

// start claims the job's head.
func (p *Planner) start(e *entry, head *journal.Waiting, queued *journal.Queued) {
	w, rest := e.slots.split(*head, head.Due)
	if queued != nil {
		p.unlink(e, queued)
	} else {
		*head = rest
		e.state.Waiting = slices.DeleteFunc(e.state.Waiting, isEmpty)
	}
	e.place.since = time.Time{}
	p.closeRow(e)
	c := newClaim(e.job, p.now, journal.Ticket{
		ID: p.runID(w), Job: e.name, Due: w.Due, Attempt: w.Attempt, Cause: w.Cause, Origin: e.originOf(w),
		Deadline: e.deadline(w), Version: e.state.Version,
	})
	p.occupy(e, c)
	p.write(c.Record())
	if c.Origin != 0 && c.Attempt == 1 {
		p.announce(e, c)
	}
}

// Launch is told that a claim is committed, and its run about to begin. It reports whether
// that is still wanted, and whether the commit has held it back until it is too late.
func (p *Planner) Launch(c *Claim, now time.Time) (wanted, late bool) {
	waited := now.Sub(c.Started)
	if waited > stallLimit && !c.Adopted {
		c.stalledUntil = now
	}
	return p.running[c.ID] == c, waited > gapLimit && c.Late(now)
}

// Span is when a run took place. The clock may have jumped in between.
type Span struct {
	Started, Ended time.Time
	Took           time.Duration
}

// End takes the outcome of a run, unless that was given up for lost.
func (p *Planner) End(c *Claim, o journal.Outcome, when Span) {
	if p.running[c.ID] != c {
		return
	}
	e, record := c.entry, c.Record()
	p.vacate(c)
	if at := o.Elsewhere; at == nil {
		record.Started, record.Duration = when.Started, when.Took
	} else if record.Node, record.Duration = at.Node, at.Took; !at.Started.IsZero() || at.Node == "" {
		record.Started = at.Started // one that was lost before it could tell keeps the time of its claim
	}
	record.ExitCode, record.PeakMemory = o.ExitCode, o.PeakMemory
	record.Status = cmp.Or(o.Status, journal.OK)
	if o.Err != nil {
		record.Status, record.Error = cmp.Or(o.Status, journal.Failed), o.Err.Error()
	}
	// It may have read values that are out of date by now. As a failure, it may be retried.
	if record.Status == journal.OK && len(o.Changes) > 0 && c.Version != e.state.Version {
		record.Status, record.Error = journal.Failed, journal.WhyOutdated
	}
	switch {
	case record.Status == journal.OK:
		if len(o.Changes) > 0 {
			p.ChangeValues(journal.Change{Job: c.Job, Set: o.Changes})
		}
		if !o.Wake.IsZero() {
			e.state.Wake = journal.Clamp(Later(o.Wake, when.Ended.Add(cmp.Or(c.MinWake, work.DefaultMinWake))))
		}
	case record.Status == journal.Missed:
		record.Count, record.LastDue, record.Started, record.Duration = 1, record.Due, time.Time{}, 0
	case c.Canceled():
		record.Status, record.Error = journal.Canceled, c.canceled
	}
	p.conclude(e, record, when.Ended)
	if e.job != nil && e.job.Disabled { // an adopted run's job may be gone
		p.dropWake(e)
	}
}

// conclude makes the record of a run final, and arranges its retry.
func (p *Planner) conclude(e *entry, record journal.Record, ended time.Time) {
	p.write(record)
	p.out.Final = append(p.out.Final, record)
	p.closeRow(e)
	e.state.LastStatus, e.state.LastDue, e.state.LastEnded = record.Status, record.Due, ended
	if record.Origin == 0 {
		p.seq++
		e.state.EndSeq = p.seq
	}

	w := single(record.Due, record.Cause)
	w.Attempt, w.Origin = record.Attempt+1, record.Origin
	switch {
	case record.Status == journal.OK:
		e.state.LastOK, e.state.Trouble, e.state.Alarm = ended, nil, ""
		p.tell(e, &record)
		p.deliver(e, w)
	// Until the job is set its policy is unknown; Set then times or drops the retry.
	case record.Status.Failure() && (e.job == nil || record.Attempt <= e.job.Retries && !e.job.Disabled):
		if e.job != nil {
			w.At = journal.Clamp(ended.Add(e.job.Backoff(w.Attempt)))
		}
		e.state.Waiting = slices.Insert(e.state.Waiting, 0, w)
		e.troubled(record, "")
	default:
		if record.Status.Failure() {
			e.troubled(record, journal.StandingFailing)
		} else if record.Status == journal.Missed {
			e.troubled(record, journal.StandingMissed)
		}
		p.breakChain(e, w, record.Status)
	}
	p.refresh(e)
}

// Abandon gives up for lost all that still runs.
func (p *Planner) Abandon() {
	lost := journal.Outcome{Status: journal.Lost, Err: errors.New(journal.WhyAbandoned)}
	for _, c := range p.claims() {
		p.End(c, lost, Span{c.Started, p.now, max(0, p.now.Sub(c.Started))})
	}
}

// Leave lets go of all that runs, and leaves it in the journal for a successor.
func (p *Planner) Leave() { clear(p.running) }

// Running counts the runs in progress.
func (p *Planner) Running() int { return len(p.running) }

// claims lists what runs, oldest first.
func (p *Planner) claims() []*Claim {
	return slices.SortedFunc(maps.Values(p.running), func(a, b *Claim) int { return cmp.Compare(a.ID, b.ID) })
}
