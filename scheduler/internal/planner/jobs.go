package planner

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

// This file adds, changes and removes jobs.

// keepGrace is how long a lowered Keep deletes nothing, so that a slip can be undone.
const keepGrace = 10 * time.Minute

// Add is Set for a job whose After has not been checked.
func (p *Planner) Add(job *work.Job) error {
	err := p.checkChain(job)
	if err == nil {
		p.Set(job)
	}
	return err
}

// Set adds or replaces a job, which must not change afterwards. One whose rule is
// unchanged keeps its cursor.
func (p *Planner) Set(job *work.Job) {
	if job.Memory < p.smallest {
		p.smallest = job.Memory
	}
	if s := p.jobs[job.Name]; s != nil && s.repack(job) {
		return
	}
	e := p.entry(job.Name)
	returning := !e.present()
	if !returning && plannedAlike(e.job, job) {
		e.job, e.slots.rule = job, ruleOf(job) // the rest matters only when a run starts
		return
	}
	if returning {
		p.added++
		e.order = p.added
	}
	p.unfollow(e)
	p.setKeep(e, job)
	old := e.job
	e.job, e.delay, e.state.Left = job, job.Delay(), time.Time{}
	if !job.Loading {
		e.state.Fault = job.Fault
	}
	p.follow(e)
	p.setRule(e, old)
	if job.Disabled {
		p.dropAll(e, journal.Missed, because(journal.WhyDisabled))
		p.dropWake(e)
	}
	p.drop(e, journal.Canceled, because(journal.WhyNoRetries), func(w journal.Waiting) bool { return w.Attempt > job.Retries+1 })
	p.rewind(e)
	if returning && !p.started && !p.config.Takeover && e.active() && job.Rule != nil && job.Rule.AtStart() {
		p.attend(e, true)
		p.offer(e, single(p.now, journal.Start))
	}
	away := returning || p.away()
	if p.config.Takeover && !p.started { // a short gap is only a stall, unless every slot is wanted
		away = job.CatchUp == work.CatchUpAll || !e.next.IsZero() && p.now.Sub(e.next.Add(e.delay)) > gapLimit
	}
	p.attend(e, away)
}

func plannedAlike(a, b *work.Job) bool {
	return a.Policy == b.Policy && a.Loading == b.Loading && a.Fault == b.Fault && ruleKey(a) == ruleKey(b) &&
		slices.Equal(a.After, b.After) && slices.Equal(a.AfterFailure, b.AfterFailure)
}

func keepOf(job *work.Job) int { return cmp.Or(job.Keep, work.DefaultKeep) }

// setKeep raises the number of records at once, but lowers it only after keepGrace.
func (p *Planner) setKeep(e *entry, job *work.Job) {
	switch isNew := e.state.Rule == ""; {
	case isNew || keepOf(job) >= e.state.Keep:
		e.state.Keep, e.keepUntil = keepOf(job), time.Time{}
	case !e.present() || e.job.Keep != job.Keep:
		e.keepUntil = p.now.Add(keepGrace)
	}
}

// Remove makes a job dormant. What it runs goes on, and what waits is kept for its return.
func (p *Planner) Remove(name string) error {
	e, err := p.find(name)
	if err == nil {
		p.remove(e)
	}
	return err
}

func (p *Planner) remove(e *entry) {
	p.unfollow(e)
	p.closeRow(e)
	if e.job != nil { // it may lie dormant for weeks, and must not keep its program in memory
		job := *e.job
		job.Executor, e.job = nil, &job
	}
	if e.state.Left.IsZero() {
		e.state.Left = p.now
	}
	p.refresh(e)
}

// forget deletes a removed job for good.
func (p *Planner) forget(e *entry) {
	p.timers.Remove(&e.timer)
	delete(p.jobs, e.name)
	delete(p.noticed, e)
	delete(p.full, e)
	for _, b := range e.backfills() {
		delete(p.backfills, b.Origin)
	}
	e.changed = false
	p.forgotten[e.name] = p.lastRun
	b := &p.out.Batch
	b.Forget = append(b.Forget, e.name)
	b.Queued = slices.DeleteFunc(b.Queued, func(q journal.Queued) bool { return q.Job == e.name })
}

// Sync makes jobs the whole set.
func (p *Planner) Sync(jobs []*work.Job) {
	for _, name := range Without(p.Names(), jobs) {
		_ = p.Remove(name) // it may be dormant already
	}
	for _, job := range jobs {
		p.Set(job)
	}
}

// Names lists the jobs in no order, dormant ones too.
func (p *Planner) Names() []string {
	return slices.AppendSeq(make([]string, 0, len(p.jobs)), maps.Keys(p.jobs))
}

// Without returns, sorted, the names that none of the jobs has.
func Without(names []string, jobs []*work.Job) []string {
	taken := make(map[string]bool, len(jobs))
	for _, job := range jobs {
		taken[job.Name] = true
	}
	names = slices.DeleteFunc(names, func(name string) bool { return taken[name] })
	slices.Sort(names)
	return names
}
