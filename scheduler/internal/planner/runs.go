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
	canceled string // why, once it is asked to end
	// stalledUntil is when it began, if its commit took long.
	stalledUntil time.Time
}

// newClaim completes a ticket with the job's settings.
func newClaim(job *work.Job, started time.Time, t journal.Ticket) *Claim {
	t.Release, t.Queue, t.Lock, t.Memory, t.Timeout, t.MinWake = job.Release, job.Queue, job.Lock, job.Memory, job.Timeout, job.MinWake
	t.Digest = job.Digest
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
		Digest: c.Digest, Timeout: c.Timeout, MemoryBudget: c.Memory,
		Parents: c.Input.ParentRuns(), RetryOf: c.RetryOf, By: c.By, Parcel: c.Parcel,
	}
}

// Canceled reports whether the run has been asked to end.
func (c *Claim) Canceled() bool { return c.canceled != "" }

// start claims the job's head.
func (p *Planner) start(e *entry, head *journal.Waiting, queued *journal.Queued, machine int64) {
	var w journal.Waiting
	switch {
	case queued == nil:
		w, *head = e.slots.split(*head, head.Due)
		e.state.Waiting = slices.DeleteFunc(e.state.Waiting, isEmpty)
	case head.Cause == journal.Backfill:
		w = p.takeSlot(p.backfills[head.Origin])
	default:
		w = p.unlink(e, queued)
	}
	if len(e.job.After) > 0 && w.Attempt == 1 && w.Cause != journal.Failure { // whose only parent is the run that failed
		p.gather(e, &w)
	}
	if isSide(w.Cause) {
		e.more().delayed = true
	}
	e.place.since = time.Time{}
	p.closeRow(e)
	c := newClaim(e.job, p.now, journal.Ticket{
		ID: p.runID(w), Job: e.name, Due: w.Due, Attempt: w.Attempt, Cause: w.Cause, Origin: e.originOf(w),
		Deadline: e.deadline(w), Version: e.state.Version, Machine: machine,
		Input: e.input(w.Parcel), Parcel: w.Parcel, RetryOf: w.RetryOf, By: w.By,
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
	if p.vacate(c); isSide(c.Cause) {
		e.more().turn = when.Ended
	}
	if o.Recalled && !c.Canceled() {
		p.putBack(c)
		return
	}
	if at := o.Elsewhere; at == nil {
		record.Started, record.Duration = when.Started, when.Took
	} else if record.Node, record.Duration = at.Node, at.Took; !at.Started.IsZero() || at.Node == "" {
		record.Started = at.Started // one that was lost before it could tell keeps the time of its claim
	}
	record.ExitCode, record.PeakMemory, record.SecretInput = o.ExitCode, o.PeakMemory, o.SecretInput
	record.Status = cmp.Or(o.Status, journal.OK)
	if o.Err != nil {
		record.Status, record.Error = cmp.Or(o.Status, journal.Failed), o.Err.Error()
	} else if o.Recalled {
		record.Status = journal.Canceled
	}
	// It may have read values that are out of date by now. As a failure, it may be retried.
	if record.Status == journal.OK && len(o.Changes) > 0 && c.Version != e.state.Version {
		record.Status, record.Error = journal.Failed, journal.WhyOutdated
	}
	if record.Status == journal.OK && len(o.Output) > journal.MaxOutput {
		record.Status, record.Error = journal.Failed, journal.WhyLarge
	}
	var output []byte
	switch {
	case record.Status == journal.OK:
		output = o.Output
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
	p.conclude(e, record, output, when.Ended)
	if e.job != nil && e.job.Disabled { // an adopted run's job may be gone
		p.dropWake(e)
	}
}

// putBack undoes a claim whose run never began. It waits again, ahead of what its job has
// waiting, unless an edit has taken its slot away meanwhile.
func (p *Planner) putBack(c *Claim) {
	if m := p.machines[c.Machine]; m != nil {
		m.avoidedUntil = p.now.Add(avoidFor)
	}
	p.out.Batch.Recalled = append(p.out.Batch.Recalled, c.ID)
	e, w := c.entry, single(c.Due, c.Cause)
	w.Attempt, w.Parcel, w.RetryOf, w.By = c.Attempt, c.Parcel, c.RetryOf, c.By
	if !isSlot(w) {
		w.Origin = c.Origin
	}
	if c.Attempt > 1 {
		w.At = Earlier(c.Started, p.now)
	} else if c.Cause == journal.Manual || isErrand(c.Cause) {
		w.Run = c.ID // which was promised to whoever asked
	}
	switch {
	case e.job != nil && e.job.Disabled:
		p.pass(e, w, journal.Missed, because(journal.WhyDisabled))
	case e.job != nil && w.Attempt > e.job.Retries+1:
		p.pass(e, w, journal.Canceled, because(journal.WhyNoRetries))
	case isSlot(w) && w.Due.After(e.state.Cursor): // the clock has gone back, so it will come again
		p.pass(e, w, journal.Missed, because(journal.WhyEarly))
	case e.job != nil && isSlot(w) && !e.slots.has(w.Due):
		p.pass(e, w, journal.Missed, because(journal.WhyChanged))
	case w.Run != 0:
		p.addRecalled(e, w)
	default:
		e.state.Waiting = slices.Insert(e.state.Waiting, 0, w)
		if e.active() {
			p.expire(e)
		}
	}
	p.refresh(e)
}

// conclude makes the record of a run final, and arranges its retry.
func (p *Planner) conclude(e *entry, record journal.Record, output []byte, ended time.Time) {
	p.attach(e, &record, output)
	p.write(record)
	p.out.Final = append(p.out.Final, record)
	p.closeRow(e)
	// What was asked for an earlier time, as by a backfill, is not the job's latest run.
	current := record.Origin <= 0 || isErrand(record.Cause) || !record.Due.Before(Earlier(e.state.LastDue, e.state.LastEnded))
	if current {
		e.state.LastStatus, e.state.LastDue, e.state.LastEnded = record.Status, record.Due, ended
	}
	if record.Origin == 0 {
		p.seq++
		e.state.EndSeq = p.seq
	}

	w := single(record.Due, record.Cause)
	w.Attempt, w.Origin, w.Parcel, w.RetryOf, w.By = record.Attempt+1, record.Origin, record.Parcel, record.Run, record.By
	switch {
	case record.Status == journal.OK:
		e.state.LastOK, e.state.Trouble, e.state.Alarm = ended, nil, ""
		p.tell(e, &record)
		run := journal.Parent{Job: e.name, Run: record.Run, Output: output}
		if current || e.state.LastRun == 0 || e.state.Unkept {
			p.noteLatest(e, run)
		}
		p.deliver(e, w, run, current)
		p.free(e, w.Parcel)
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
			p.failed(record)
		} else if record.Status == journal.Missed {
			e.troubled(record, journal.StandingMissed)
		}
		p.breakChain(e, w, record.Status)
		p.free(e, w.Parcel)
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
