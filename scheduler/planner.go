package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/quadheap"
	"github.com/wasched/wasched/spell"
)

// planner holds every policy, and has no clock, goroutine, lock or I/O. Its
// driver tells it the time (advance) and what happened (set, end, pause, ...),
// then asks what to do (plan) and when to come back (wakeAt). The files
// planner_*.go hold its parts.
type planner struct {
	limits Limits
	linger time.Duration // how long a removed job is remembered

	now      time.Time
	latest   time.Time // the highest now since cursors were last checked against it
	started  bool      // the first plan is made
	stopping bool      // nothing new starts

	jobs      map[string]*entry
	followers map[string][]*entry   // by the name in their After
	timers    quadheap.Heap[*entry] // by when time alone next changes the job
	ready     quadheap.Heap[*entry] // jobs that could start, by due time
	locks     map[string]*lock
	running   map[int64]*claim
	memory    int64 // the sum of the budgets of what runs

	lastRun, seq int64
	added        uint64

	out     plan
	changed []*entry
}

// plan is what the driver must do: commit the batch, and only then the rest.
type plan struct {
	batch    journal.Batch
	starts   []*claim
	cancels  []*claim
	final    []journal.Record // those that will not change again
	warnings []string
}

// entry is a job as the planner knows it. Whoever changes one calls refresh.
type entry struct {
	job   *Job // nil if only the journal knows of it
	state journal.JobState
	order uint64        // breaks ties: the job that was added first goes first
	delay time.Duration // its jitter
	next  time.Time     // the first slot after the cursor

	running []*claim
	row     *journal.Record // skipped or missed slots that the next one may join
	changed bool

	timer  quadheap.Node[*entry]
	turn   quadheap.Node[*entry] // in planner.ready, or parked at a lock
	parked *lock
	wants  string // the lock that it joined the queue with
}

// present reports whether the job has been set and not removed since.
func (e *entry) present() bool { return e.job != nil && e.state.Left.IsZero() }

// active reports whether the job takes new slots.
func (e *entry) active() bool { return e.present() && !e.job.Disabled && !e.state.Paused }

// newPlanner carries on from a snapshot. Its jobs lie dormant until they are set.
func newPlanner(from journal.Snapshot, limits Limits, linger time.Duration, now time.Time) *planner {
	p := &planner{
		limits: limits, linger: linger, now: now, latest: now, lastRun: from.LastRun,
		jobs: map[string]*entry{}, followers: map[string][]*entry{},
		locks: map[string]*lock{}, running: map[int64]*claim{},
	}
	for _, state := range from.Jobs {
		p.entry(state.Job).state = state
		p.seq = max(p.seq, state.StartSeq, state.EndSeq)
	}
	for _, record := range from.Running {
		record.Status, record.Error = journal.Lost, "the process ended during the run"
		p.conclude(p.entry(record.Job), record, now)
	}
	return p
}

func (p *planner) entry(name string) *entry {
	e := p.jobs[name]
	if e == nil {
		p.added++
		e = &entry{order: p.added, state: journal.JobState{Job: name, Keep: DefaultKeep}}
		e.timer.Value, e.turn.Value = e, e
		p.jobs[name] = e
	}
	return e
}

// set adds or replaces a job. One whose rule is unchanged keeps its cursor.
func (p *planner) set(job *Job) {
	e := p.entry(job.Name)
	returning := !e.present()
	if returning {
		p.added++
		e.order = p.added
	}
	p.unfollow(e)
	e.job, e.delay = job, job.Delay()
	e.state.Left, e.state.Keep = time.Time{}, cmp.Or(job.Keep, DefaultKeep)
	p.follow(e)

	if key := job.ruleKey(); key != e.state.Rule {
		// Only the old rule could step through a range.
		p.drop(e, journal.Missed, "the schedule changed", func(w journal.Waiting) bool { return w.Count > 1 })
		p.closeRow(e)
		p.seq++
		e.state.Rule, e.state.StartSeq = key, p.seq
		e.state.Cursor = later(e.state.Cursor, p.now)
	}
	if job.Disabled {
		p.drop(e, journal.Missed, "the job was disabled", everything)
		e.state.Wake = time.Time{}
	}
	e.state.Waiting = slices.DeleteFunc(e.state.Waiting, func(w journal.Waiting) bool { return w.Attempt > job.Retries+1 })
	p.rewind(e)
	if returning && !p.started && e.active() && job.Rule != nil && job.Rule.AtStart() {
		p.attend(e, true)
		p.offer(e, single(p.now, journal.Start))
	}
	p.attend(e, returning)
}

// remove makes a job dormant. What it runs goes on, and what waits is kept for
// its return.
func (p *planner) remove(e *entry) {
	p.unfollow(e)
	p.closeRow(e)
	if e.state.Left.IsZero() {
		e.state.Left = p.now
	}
	p.refresh(e)
}

// sync makes jobs the whole set.
func (p *planner) sync(jobs []*Job) {
	names := make(map[string]bool, len(jobs))
	for _, job := range jobs {
		names[job.Name] = true
	}
	for _, e := range p.entries() {
		if e.present() && !names[e.state.Job] {
			p.remove(e)
		}
	}
	for _, job := range jobs {
		p.set(job)
	}
}

// entries lists the jobs in a fixed order, as the map does not.
func (p *planner) entries() []*entry {
	list := make([]*entry, 0, len(p.jobs))
	for _, e := range p.jobs {
		list = append(list, e)
	}
	slices.SortFunc(list, func(a, b *entry) int { return cmp.Compare(a.order, b.order) })
	return list
}

// How far a cursor may be ahead of the clock before the cursor is the one
// taken to be wrong, and how long a silence means that the process was away.
const (
	aheadLimit      = time.Minute
	aheadLimitFixed = 3 * time.Hour
	gapLimit        = 5 * time.Second
)

// advance tells the planner what the clock reads.
func (p *planner) advance(now time.Time) {
	gap := now.Sub(p.now) > gapLimit
	p.now = now
	if p.latest.Sub(now) > aheadLimit {
		p.latest = now
		for _, e := range p.entries() {
			if e.present() {
				p.rewind(e)
				p.refresh(e)
			}
		}
	}
	p.latest = later(p.latest, now)
	for micros := now.UnixMicro(); !p.stopping && p.timers.Len() > 0; {
		e, key := p.timers.Top()
		if key.At > micros {
			break
		}
		if e.present() {
			p.attend(e, gap)
		} else {
			p.forget(e)
		}
	}
}

// rewind finds the job's next slot, and first undoes what a clock that was far
// ahead has left behind, so that it silences no job for good.
func (p *planner) rewind(e *entry) {
	for i := range e.state.Waiting {
		if w := &e.state.Waiting[i]; w.Attempt > 1 {
			w.At = earlier(w.At, p.now.Add(e.job.backoff(w.Attempt)))
		}
	}
	e.next = time.Time{}
	if e.job.Rule == nil {
		return
	}
	limit := aheadLimit
	if e.job.Rule.Fixed() {
		limit = aheadLimitFixed
	}
	if ahead := e.state.Cursor.Sub(p.now); ahead > limit {
		p.out.warnings = append(p.out.warnings, fmt.Sprintf(
			"job %q: the clock went back by at least %s; its schedule starts again from now", e.job.Name, spell.Roughly(ahead)))
		p.closeRow(e)
		e.state.Cursor = p.now
	}
	e.next = e.job.Rule.Next(e.state.Cursor)
}

func (p *planner) forget(e *entry) {
	p.timers.Remove(&e.timer)
	delete(p.jobs, e.state.Job)
	e.changed = false
	gone := func(r journal.Record) bool { return r.Job == e.state.Job }
	p.out.batch.Records = slices.DeleteFunc(p.out.batch.Records, gone)
	p.out.batch.Forget = append(p.out.batch.Forget, e.state.Job)
}

// refresh puts a job that changed in its places: among the timers, in the
// queue for a worker, in the next batch, and in the eyes of its followers.
func (p *planner) refresh(e *entry) {
	p.chain(e)
	p.place(e)
	for _, follower := range p.followers[e.state.Job] {
		if p.chain(follower) {
			p.refresh(follower)
		}
	}
}

func (p *planner) place(e *entry) {
	if at := p.nextChange(e); at.IsZero() {
		p.timers.Remove(&e.timer)
	} else {
		// Rounded up: a timer that fires early would be set again for the same time.
		p.timers.Set(&e.timer, quadheap.Key{At: at.Add(time.Microsecond - 1).UnixMicro(), Order: e.order})
	}
	p.queue(e)
	if !e.changed {
		e.changed = true
		p.changed = append(p.changed, e)
	}
}

// nextChange returns when the passing of time alone next concerns the job.
func (p *planner) nextChange(e *entry) (at time.Time) {
	if !e.present() {
		if len(e.running) > 0 || e.state.Left.IsZero() {
			return at
		}
		return e.state.Left.Add(p.linger)
	}
	if e.active() {
		at = e.state.Wake
		if !e.next.IsZero() {
			at = earlier(at, e.next.Add(e.delay))
		}
	}
	for _, w := range e.state.Waiting {
		if w.Attempt > 1 && w.At.After(p.now) {
			at = earlier(at, w.At)
		} else if deadline := e.deadline(w); e.active() && !deadline.IsZero() {
			at = earlier(at, deadline.Add(1))
		}
	}
	return at
}

// wakeAt returns when advance must next be called, or zero for never.
func (p *planner) wakeAt() time.Time {
	if p.stopping || p.timers.Len() == 0 {
		return time.Time{}
	}
	_, key := p.timers.Top()
	return time.UnixMicro(key.At)
}

// plan starts what can start, and hands over all that was decided since the
// last plan.
func (p *planner) plan() plan {
	p.decide()
	p.out.batch.Jobs = make([]journal.JobState, 0, len(p.changed))
	for _, e := range p.changed {
		if e.changed {
			e.changed = false
			state := e.state
			state.Waiting = slices.Clone(state.Waiting)
			p.out.batch.Jobs = append(p.out.batch.Jobs, state)
		}
	}
	out := p.out
	out.batch.LastRun = p.lastRun
	p.out, p.changed = plan{}, nil
	return out
}

// decide is plan without the handing over.
func (p *planner) decide() {
	if !p.started {
		p.started = true
		for _, e := range p.entries() {
			if !e.present() {
				p.remove(e)
			}
		}
	}
	p.dispatch()
}

// stop ends the taking and starting of slots. What waits is kept for a restart.
func (p *planner) stop() {
	p.stopping = true
	for _, e := range p.entries() {
		p.closeRow(e)
	}
}

// earlier returns the earlier of two times, of which a zero one means never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
