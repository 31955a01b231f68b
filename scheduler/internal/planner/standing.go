package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

// This file says how a job is doing.

// maxTroubleError bounds the error that a job's progress holds, and writes with each commit.
const maxTroubleError = 1000

// standing is the one judgement of a job, which all that shows or tells of it goes by.
func (e *entry) standing() journal.Standing {
	switch {
	case e.job.Disabled:
		return journal.StandingDisabled
	case e.state.Paused:
		return journal.StandingPaused
	}
	return e.health()
}

// health is the standing of a job that is neither disabled nor paused.
func (e *entry) health() journal.Standing {
	if e.state.Fault != "" {
		return journal.StandingCannotLoad
	}
	return cmp.Or(e.state.Alarm, journal.StandingOK)
}

// troubled notes a failure or a lost slot. The alarm is empty while a retry may mend it.
// A lost slot never hides a failure, and only an ok run clears either.
func (e *entry) troubled(r journal.Record, alarm journal.Standing) {
	if r.Status.Failure() || e.state.Trouble == nil {
		r.Error = strings.ToValidUTF8(r.Error[:min(len(r.Error), maxTroubleError)], "")
		e.state.Trouble = &r
	}
	if alarm == journal.StandingFailing || e.state.Alarm == "" && !e.state.Trouble.Status.Failure() {
		e.state.Alarm = alarm
	}
}

// review raises the alarm for a failure whose retry has been dropped or canceled, and makes
// news of any change.
func (p *Planner) review(e *entry) {
	if !e.present() {
		return
	}
	if t := e.state.Trouble; t != nil && t.Status.Failure() &&
		!slices.ContainsFunc(e.state.Waiting, func(w journal.Waiting) bool { return w.Attempt > 1 }) &&
		!slices.ContainsFunc(e.running, func(c *Claim) bool { return c.Attempt > 1 }) {
		e.state.Alarm = journal.StandingFailing
	}
	p.tell(e, nil)
}

// Status returns the status of one job. It changes nothing, and unpacks nothing, since all
// jobs may be asked at once.
func (p *Planner) Status(name string) (work.Status, error) {
	s := p.jobs[name]
	if s == nil || !isPresent(s) {
		return work.Status{}, notFound(name)
	}
	if s.whole == nil {
		var e entry
		s.restore(&e, &p.glimpsed)
		return e.status(), nil
	}
	status := s.whole.status()
	if status.Waiting > 0 {
		status.WaitsFor = p.waitsFor(s.whole)
	}
	for _, b := range s.whole.backfills() {
		if b.Count > 0 {
			progress, _ := p.Progress(name, b.Origin, true) // the job is there
			status.Backfills = append(status.Backfills, progress)
		}
	}
	return status, nil
}

// Order returns the place of each job among those that were added.
func (p *Planner) Order() map[string]uint64 {
	order := make(map[string]uint64, len(p.jobs))
	for name, s := range p.jobs {
		order[name] = s.order
	}
	return order
}

func (e *entry) status() work.Status {
	s := work.Status{
		Name: e.name, Paused: e.state.Paused, Disabled: e.job.Disabled,
		Standing: e.standing(), Trouble: e.state.Trouble, Fault: e.state.Fault, Waiting: e.waiting(false),
		Wake: e.state.Wake, LastStatus: e.state.LastStatus, LastEnded: e.state.LastEnded, LastOK: e.state.LastOK, LastRun: e.state.LastRun,
	}
	if e.active() && !e.next.IsZero() {
		s.Next = journal.Clamp(e.next.Add(e.delay))
	}
	for _, c := range e.running {
		s.Running = append(s.Running, c.ID)
	}
	for _, w := range e.state.Waiting {
		if w.Attempt > 1 {
			s.Retry = Earlier(s.Retry, w.At)
		}
	}
	return s
}

// waiting counts what waits. An origin for which no parent is ok yet counts only with all.
func (e *entry) waiting(all bool) int64 {
	n := int64(len(e.triggers) + len(e.errands()))
	for _, b := range e.backfills() {
		n += b.Count
	}
	for _, w := range e.state.Waiting {
		n += w.Count
	}
	for _, q := range e.origins.all() {
		if !q.Settled && (all || !q.At.IsZero()) {
			n++
		}
	}
	if !e.state.Joining.IsZero() {
		n++
	}
	return n
}

// waitsFor names what keeps a job from starting, and who has it. It is empty if nothing
// does but the job's own run, its retry's delay or its pause.
func (p *Planner) waitsFor(e *entry) string {
	w, _ := p.head(e)
	if w == nil {
		return p.waitsForParent(e)
	}
	if e.job.Loading {
		return "its plugin to be compiled"
	}
	if follower := p.heldBy(e, *w); follower != nil {
		return fmt.Sprintf("%s, which follows it and has %d runs waiting", follower.name, follower.waiting(true))
	}
	if l := p.locks[e.job.Lock]; l != nil && l.holder != nil {
		if l.holder.entry == e {
			return ""
		}
		return fmt.Sprintf("the lock %q, held by %s", e.job.Lock, l.holder.Job)
	}
	return p.waitsForRoom(e)
}

// waitsForRoom asks the limits on all runs, and then the machines of the job's queue.
func (p *Planner) waitsForRoom(e *entry) string {
	job, pool := e.job, p.poolOf(e.job.Queue)
	switch {
	case p.machines != nil && len(pool.machines) == 0:
		return fmt.Sprintf("a node that takes the queue %q", job.Queue)
	case len(p.running) >= p.workers:
		return p.wantOfWorkers(nil, p.workers)
	case p.all.lacks(e):
		return p.wantOfMemory(nil, e, &p.all, p.all.memory)
	case p.machines == nil:
		return ""
	}
	for _, m := range pool.machines {
		if job.Lock != "" && m.keptFor != nil && m.keptFor != e && m.keptFor.job.Lock == job.Lock {
			return fmt.Sprintf("the lock %q, kept for %s", job.Lock, m.keptFor.name)
		}
	}
	var closest *room // of the machines with a worker
	workers, memory := 0, int64(0)
	for _, m := range pool.machines {
		workers, memory = workers+m.workers[job.Queue], memory+m.memory
		switch {
		case !pool.suits(m, job):
		case !m.lacks(e):
			return ""
		case closest == nil || m.fits(job.Memory):
			closest = &m.room
		}
	}
	if closest == nil {
		return p.wantOfWorkers(pool, workers)
	}
	return p.wantOfMemory(pool, e, closest, memory)
}

// lacks reports whether a room has too little memory for a job, or keeps it for another.
func (r *room) lacks(e *entry) bool {
	return !r.fits(e.job.Memory) || r.keptFor != nil && r.keptFor != e
}

func (p *Planner) wantOfWorkers(pool *pool, workers int) string {
	return fmt.Sprintf("a worker (%s, in use by %s)", spell.Count(workers, "worker"), p.holdersOf(holding{pool, true}))
}

func (p *Planner) wantOfMemory(pool *pool, e *entry, r *room, used int64) string {
	if r.fits(e.job.Memory) {
		return fmt.Sprintf("memory (kept for %s; %s in use by %s)", r.keptFor.name, spell.FormatSize(used), p.holdersOf(holding{pool, false}))
	}
	return fmt.Sprintf("memory (%s in use by %s)", spell.FormatSize(used), p.holdersOf(holding{pool, false}))
}

func (p *Planner) waitsForParent(e *entry) string {
	if !e.active() || len(e.running) > 0 {
		return ""
	}
	if e.origins != nil && e.origins.awaited != nil {
		return e.origins.awaited.name + ", which it follows"
	}
	for i := 0; !e.state.Joining.IsZero() && i < len(e.job.After); i++ {
		if s := p.jobs[e.job.After[i]]; s != nil && s.whole.busySince(e.state.Joining) {
			return s.name + ", which it follows"
		}
	}
	return ""
}

// holding is the workers or the memory of a pool's machines or, with no pool, of all runs.
type holding struct {
	pool    *pool
	workers bool // which only the runs of its own queue have
}

// holdersOf names the jobs that have most of it.
func (p *Planner) holdersOf(h holding) string {
	if text, known := p.holders[h]; known {
		return text
	}
	runs, memory := map[string]int{}, map[string]int64{}
	for _, c := range p.running {
		if h.pool == nil || slices.Contains(h.pool.machines, p.machines[c.Machine]) && (!h.workers || c.Queue == h.pool.queue) {
			runs[c.Job]++
			memory[c.Job] += c.Memory
		}
	}
	names := slices.SortedFunc(maps.Keys(runs), func(a, b string) int {
		return cmp.Or(cmp.Compare(memory[b], memory[a]), cmp.Compare(runs[b], runs[a]), cmp.Compare(a, b))
	})
	const named = 3
	parts := slices.Clone(names[:min(len(names), named)])
	for i, name := range parts {
		if runs[name] > 1 {
			parts[i] = fmt.Sprintf("%s ×%d", name, runs[name])
		}
	}
	text := strings.Join(parts, ", ")
	if len(names) > named {
		text += fmt.Sprintf(" and %d more", len(names)-named)
	}
	p.holders[h] = text
	return text
}
