package scheduler

import (
	"cmp"
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/quadheap"
)

// This file gives workers, memory and locks to what waits, and takes them back.

// claim is a run from its start to its end.
type claim struct {
	run      Run
	job      *Job // as it was at the start
	entry    *entry
	started  time.Time
	deadline time.Time // of its start, by MaxLate
	canceled string    // why, once it is asked to end
	adopted  bool      // from an earlier scheduler
}

func (c *claim) record() journal.Record {
	return journal.Record{
		Run: c.run.ID, Job: c.run.Job, Due: c.run.Due, Started: c.started,
		Status: journal.Running, Attempt: c.run.Attempt, Cause: c.run.Cause,
	}
}

// lock exists while a run holds it or a job is parked at it. While it is free
// and jobs are parked, an older one that wants it is in planner.ready.
type lock struct {
	held   bool
	parked quadheap.Heap[*entry]
}

// head returns the index of what the job would start now, or -1.
func (p *planner) head(e *entry) int {
	if !e.present() || len(e.state.Waiting) == 0 {
		return -1
	}
	serial := e.job.Overlap != OverlapAllow || e.behind()
	if serial && len(e.running) > 0 {
		return -1
	}
	held := e.state.Paused // nothing holds up a person's trigger
	for i, w := range e.state.Waiting {
		if w.Attempt > 1 && w.At.After(p.now) {
			held = held || serial
		} else if !held || w.Cause == journal.Manual {
			return i
		}
	}
	return -1
}

// queue puts the job in the queue for a worker, or takes it out.
func (p *planner) queue(e *entry) {
	if e.parked != nil {
		e.parked.parked.Remove(&e.turn)
		e.parked = nil
	} else if e.turn.Queued() {
		p.ready.Remove(&e.turn)
		p.unpark(e.wants)
	}
	i := p.head(e)
	if i < 0 {
		e.since = time.Time{}
		return
	}
	// A slot that replaces another takes over its place, or the job could starve.
	e.since = earlier(e.since, earlier(e.state.Waiting[i].Due, p.now))
	e.wants = e.job.Lock
	p.ready.Set(&e.turn, quadheap.Key{At: e.since.UnixMicro(), Order: e.order})
}

// unpark lets the oldest job that waits for a free lock try again.
func (p *planner) unpark(name string) {
	switch l := p.locks[name]; {
	case l == nil || l.held:
	case l.parked.Len() == 0:
		delete(p.locks, name)
	default:
		e, key := l.parked.Top()
		l.parked.Remove(&e.turn)
		e.parked = nil
		p.ready.Set(&e.turn, key)
	}
}

// dispatch starts what can start.
func (p *planner) dispatch() {
	p.unparkQueues()
	for p.startReady(); p.unparkQueues(); { // those that had to wait for a lock left places free
		p.startReady()
	}
}

// startReady starts runs, oldest first. One that lacks memory holds up the younger ones,
// or small jobs could starve a large one; one that lacks its lock or its queue does not.
func (p *planner) startReady() {
	for !p.stopping && p.ready.Len() > 0 && len(p.running) < cmp.Or(p.limits.Workers, DefaultWorkers) {
		e, key := p.ready.Top()
		if l := p.locks[e.job.Lock]; l != nil && l.held {
			p.ready.Remove(&e.turn)
			l.parked.Set(&e.turn, key)
			e.parked = l
			continue
		}
		if p.parkAtQueue(e, key) {
			continue
		}
		if p.limits.Memory > 0 && len(p.running) > 0 && p.memory+e.job.Memory > p.limits.Memory {
			return
		}
		if i := p.head(e); i >= 0 { // unless the clock went back into a retry's delay
			p.start(e, i)
		}
		p.refresh(e)
	}
}

func (p *planner) start(e *entry, i int) {
	w, rest := e.split(e.state.Waiting[i], e.state.Waiting[i].Due)
	if e.state.Waiting[i] = rest; rest.Count == 0 {
		e.state.Waiting = slices.Delete(e.state.Waiting, i, i+1)
	}
	e.since = time.Time{}
	p.closeRow(e)
	c := &claim{
		run: Run{ID: p.runID(w), Job: e.job.Name, Due: w.Due, Attempt: w.Attempt, Cause: w.Cause, Version: e.state.Version},
		job: e.job, started: p.now, deadline: e.deadline(w),
	}
	if w.Attempt == 1 {
		p.seq++
		e.state.StartSeq = p.seq
	}
	p.occupy(e, c)
	p.out.batch.Records = append(p.out.batch.Records, c.record())
}

// occupy gives a run its worker, its memory and its lock.
func (p *planner) occupy(e *entry, c *claim) {
	if name := c.job.Lock; name != "" {
		if p.locks[name] == nil {
			p.locks[name] = &lock{}
		}
		p.locks[name].held = true
	}
	p.queueOf(c.job).used++
	p.memory += c.job.Memory
	p.running[c.run.ID] = c
	c.entry, e.running = e, append(e.running, c)
	p.out.starts = append(p.out.starts, c)
}

// span is when a run took place. The clock may have jumped in between.
type span struct {
	started, ended time.Time
	took           time.Duration
}

// end takes the result of a run, unless that was given up for lost.
func (p *planner) end(c *claim, result Result, when span) {
	if p.running[c.run.ID] != c {
		return
	}
	e := c.entry
	delete(p.running, c.run.ID)
	e.running = slices.DeleteFunc(e.running, func(other *claim) bool { return other == c })
	p.queueOf(c.job).used--
	p.memory -= c.job.Memory
	if l := p.locks[c.job.Lock]; l != nil {
		l.held = false
		p.unpark(c.job.Lock)
	}

	p.keepValues(c, &result)
	record := c.record()
	if result.Elsewhere != nil {
		result.Elsewhere.place(&record)
	} else {
		record.Started, record.Duration = when.started, when.took
	}
	record.ExitCode, record.PeakMemory = result.ExitCode, result.PeakMemory
	record.Status = cmp.Or(result.Status, journal.OK)
	if result.Err != nil {
		record.Status, record.Error = cmp.Or(result.Status, journal.Failed), result.Err.Error()
	}
	switch {
	case record.Status == journal.OK && !result.Wake.IsZero() && (e.job == nil || !e.job.Disabled): // an adopted run's job may be gone
		e.state.Wake = later(result.Wake, when.ended.Add(cmp.Or(c.job.MinWake, DefaultMinWake)))
	case record.Status == journal.Missed:
		record.Count, record.LastDue, record.Started = 1, record.Due, time.Time{}
	case record.Status != journal.OK && c.canceled != "":
		record.Status, record.Error = journal.Canceled, c.canceled
	}
	p.out.batch.Logs = c.run.drain(p.out.batch.Logs)
	p.conclude(e, record, when.ended)
}

// conclude makes the record of a run final, and arranges its retry.
func (p *planner) conclude(e *entry, record journal.Record, ended time.Time) {
	p.out.batch.Records = append(p.out.batch.Records, record)
	p.out.final = append(p.out.final, record)
	p.closeRow(e)
	p.seq++
	e.state.LastStatus, e.state.LastDue, e.state.LastEnded, e.state.EndSeq = record.Status, record.Due, ended, p.seq

	// Until the job is set its policy is unknown; set then times or drops the retry.
	if record.Status.Failure() && (e.job == nil || record.Attempt <= e.job.Retries && !e.job.Disabled) {
		retry := single(record.Due, record.Cause)
		retry.Attempt = record.Attempt + 1
		if e.job != nil {
			retry.At = ended.Add(e.job.backoff(retry.Attempt))
		}
		e.state.Waiting = slices.Insert(e.state.Waiting, 0, retry)
	} else {
		p.notice(e, record)
	}
	p.refresh(e)
}

// abandon gives up for lost all that still runs.
func (p *planner) abandon() {
	for _, c := range p.claims() {
		p.end(c, Result{Status: journal.Lost, Err: errAbandoned}, span{c.started, p.now, max(0, p.now.Sub(c.started))})
	}
}

// claims lists what runs, oldest first.
func (p *planner) claims() []*claim {
	list := make([]*claim, 0, len(p.running))
	for _, c := range p.running {
		list = append(list, c)
	}
	slices.SortFunc(list, func(a, b *claim) int { return cmp.Compare(a.run.ID, b.run.ID) })
	return list
}
