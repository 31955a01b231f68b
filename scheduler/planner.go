package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/quadheap"
)

// planner holds every policy, and has no clock, goroutine, lock or I/O. Its
// driver tells it the time (advance) and what happened (set, end, pause, ...),
// then asks what to do (plan) and when to come back (wakeAt). The files
// planner_*.go hold its parts.
type planner struct {
	limits Limits
	linger time.Duration // how long a removed job is remembered

	now      time.Time
	looked   time.Time // the now of the last advance
	latest   time.Time // the highest now since cursors were last checked against it
	started  bool      // see begin
	takeover bool      // it has not just been started
	stopping bool      // nothing new starts

	jobs      map[string]*stub
	followers map[string][]*entry   // by the name in their After
	seats     map[link]int          // where each is among the followers
	timers    quadheap.Heap[*stub]  // by when time alone next changes the job
	ready     quadheap.Heap[*entry] // jobs that could start, by due time
	locks     map[string]*lock
	queues    map[string]*queue
	sizes     map[string]int // of the queues; nil if they mean nothing
	running   map[int64]*claim
	noticed   map[*entry]bool // the jobs with notices
	memory    int64           // the sum of the budgets of what runs

	waits      map[*wait]bool
	waitTimers quadheap.Heap[*wait]

	lastRun, seq int64
	added        uint64

	out       plan
	spare     plan // empty lists, for the one after
	changed   []*entry
	unpacked  []*entry
	forgotten map[string]int64 // since the last plan, each with the last run id by then
}

// plan is what the driver must do: commit the batch, and only then the rest.
type plan struct {
	batch    journal.Batch
	starts   []*claim
	cancels  []*claim
	final    []journal.Record // those that will not change again
	waits    []*wait          // those that are over
	warnings []string
}

// entry is a job as the planner knows it. Whoever changes one calls refresh.
type entry struct {
	*stub
	job   *Job // nil if only the journal knows of it
	state journal.JobState
	delay time.Duration // its jitter
	next  time.Time     // the first slot after the cursor

	running []*claim
	row     *journal.Record  // skipped or missed slots that the next one may join
	lost    []journal.Record // found at start-up, and not yet weighed against its policy
	changed bool

	turn   quadheap.Node[*entry] // in planner.ready, or parked at a lock
	parked *lock
	wants  string    // the lock that it joined the queue with
	since  time.Time // its place in the queue, which it keeps until it starts or leaves
	awaits int       // the index in After at which chainDue last stopped
}

// present reports whether the job has been set and not removed since.
func (e *entry) present() bool { return e.job != nil && e.state.Left.IsZero() }

// active reports whether the job takes new slots.
func (e *entry) active() bool { return e.present() && !e.job.Disabled && !e.state.Paused }

// newPlanner carries on from a snapshot. Its jobs lie dormant until they are set.
func newPlanner(from journal.Snapshot, limits Limits, linger time.Duration, now time.Time) *planner {
	p := &planner{
		limits: limits, linger: linger, now: now, looked: now, latest: now, lastRun: from.LastRun,
		jobs: map[string]*stub{}, followers: map[string][]*entry{}, seats: map[link]int{},
		locks: map[string]*lock{}, running: map[int64]*claim{}, forgotten: map[string]int64{},
		waits: map[*wait]bool{}, noticed: map[*entry]bool{}, queues: map[string]*queue{},
	}
	for _, state := range from.Jobs {
		p.entry(state.Job).state = state
		p.seq = max(p.seq, state.StartSeq, state.EndSeq)
	}
	for _, record := range from.Running {
		record.Status, record.Error = journal.Lost, "the process ended during the run"
		e := p.entry(record.Job)
		e.lost = append(e.lost, record)
		p.conclude(e, record, now)
	}
	return p
}

func (p *planner) entry(name string) *entry {
	e := p.lookup(name)
	if e == nil {
		p.added++
		e = &entry{stub: &stub{name: name, order: p.added}, state: journal.JobState{Job: name, Keep: DefaultKeep}}
		e.timer.Value, e.turn.Value, e.whole = e.stub, e, e
		p.jobs[name] = e.stub
	}
	return e
}

// set adds or replaces a job. One whose rule is unchanged keeps its cursor.
func (p *planner) set(job *Job) {
	if s := p.jobs[job.Name]; s != nil && s.repack(job) {
		return
	}
	e := p.entry(job.Name)
	key, returning := job.ruleKey(), !e.present()
	if !returning && key == e.state.Rule && job.Policy == e.job.Policy && slices.Equal(job.After, e.job.After) {
		e.job = job // the rest matters only when a run starts
		return
	}
	if key != e.state.Rule {
		p.retireRule(e)
	}
	if returning {
		p.added++
		e.order = p.added
	}
	p.unfollow(e)
	e.job, e.delay = job, job.Delay()
	e.state.Left, e.state.Keep = time.Time{}, cmp.Or(job.Keep, DefaultKeep)
	p.follow(e)
	p.resumeNotices(e)

	if key != e.state.Rule {
		p.seq++
		e.state.Rule, e.state.StartSeq = key, p.seq
		e.state.Cursor = later(e.state.Cursor, p.now)
	}
	if job.Disabled {
		p.drop(e, journal.Missed, "the job was disabled", everything)
		p.closeRow(e)
		e.state.Wake = time.Time{}
	}
	e.state.Waiting = slices.DeleteFunc(e.state.Waiting, func(w journal.Waiting) bool { return w.Attempt > job.Retries+1 })
	p.rewind(e)
	if returning && !p.started && !p.takeover && e.active() && job.Rule != nil && job.Rule.AtStart() {
		p.attend(e, true)
		p.offer(e, single(p.now, journal.Start))
	}
	away := returning || p.away()
	if p.takeover && !p.started { // a short gap is only a stall, unless every slot is wanted
		away = job.CatchUp == CatchUpAll || !e.next.IsZero() && p.now.Sub(e.next.Add(e.delay)) > gapLimit
	}
	p.attend(e, away)
}

// retireRule records the slots that cannot be run without the job's old rule:
// ranges, and those that are due but not yet taken, as during their jitter.
func (p *planner) retireRule(e *entry) {
	p.drop(e, journal.Missed, whyChanged, func(w journal.Waiting) bool { return w.Count > 1 })
	if e.active() {
		p.pass(e, e.take(p.now), journal.Missed, whyChanged)
	}
	p.closeRow(e)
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
	p.removeAll(without(p.names(), jobs))
	for _, job := range jobs {
		p.set(job)
	}
}

func (p *planner) names() []string {
	return slices.AppendSeq(make([]string, 0, len(p.jobs)), maps.Keys(p.jobs))
}

// without returns, sorted, the names that none of the jobs has.
func without(names []string, jobs []*Job) []string {
	taken := make(map[string]bool, len(jobs))
	for _, job := range jobs {
		taken[job.Name] = true
	}
	names = slices.DeleteFunc(names, func(name string) bool { return taken[name] })
	slices.Sort(names)
	return names
}

func (p *planner) removeAll(names []string) {
	for _, name := range names {
		if e := p.lookup(name); e != nil && e.present() {
			p.remove(e)
		}
	}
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
		p.timers.Set(&e.timer, quadheap.Key{At: timerKey(at), Order: e.order})
	}
	p.queue(e)
	p.touch(e)
}

// touch puts the job's state in the next batch.
func (p *planner) touch(e *entry) {
	if !e.changed {
		e.changed = true
		p.changed = append(p.changed, e)
	}
}

// plan starts what can start, and hands over all that was decided since the
// last plan.
func (p *planner) plan() plan {
	p.dispatch()
	if len(p.forgotten) > 0 {
		p.omitForgotten()
	}
	p.out.batch.Jobs = slices.Grow(p.out.batch.Jobs, len(p.changed))
	for _, e := range p.changed {
		if e.changed {
			e.changed = false
			state := e.state
			state.Waiting = slices.Clone(state.Waiting)
			p.out.batch.Jobs = append(p.out.batch.Jobs, state)
		}
	}
	for _, e := range p.changed {
		p.pack(e)
	}
	for _, e := range p.unpacked {
		p.pack(e)
	}
	out := p.out
	out.batch.LastRun = p.lastRun
	p.out, p.spare, p.changed, p.unpacked = p.spare, plan{}, emptied(p.changed), emptied(p.unpacked)
	return out
}

// recycle takes back the lists of a plan that was carried out. They would be most of
// the garbage that a run leaves.
func (p *planner) recycle(done plan) {
	p.spare = plan{
		batch:  journal.Batch{Jobs: emptied(done.batch.Jobs), Records: emptied(done.batch.Records)},
		starts: emptied(done.starts), final: emptied(done.final),
	}
}

// emptied keeps a list's room, unless that is a lot.
func emptied[T any](list []T) []T {
	if cap(list) > 2048 {
		return nil
	}
	clear(list)
	return list[:0]
}

// begin ends the start-up: from here on, a job that is not set has been removed.
func (p *planner) begin() {
	p.started = true
	for _, s := range p.stubs(func(s *stub) bool { return !isPresent(s) }) {
		p.remove(s.whole)
	}
}

// forget deletes a removed job for good.
func (p *planner) forget(e *entry) {
	p.timers.Remove(&e.timer)
	delete(p.jobs, e.state.Job)
	delete(p.noticed, e)
	e.changed = false
	p.forgotten[e.state.Job] = p.lastRun
	p.out.batch.Forget = append(p.out.batch.Forget, e.state.Job)
}

// omitForgotten keeps the batch from bringing back the records that it forgets.
func (p *planner) omitForgotten() {
	b, gone := &p.out.batch, map[int64]bool{}
	b.Records = slices.DeleteFunc(b.Records, func(r journal.Record) bool {
		gone[r.Run] = r.Run <= p.forgotten[r.Job]
		return gone[r.Run]
	})
	b.Logs = slices.DeleteFunc(b.Logs, func(out journal.Output) bool { return gone[out.Run] })
	p.forgotten = map[string]int64{}
}

// stop ends the taking and starting of slots. What waits is kept for a restart.
func (p *planner) stop() {
	p.stopping = true
	for _, s := range p.stubs(isWhole) {
		p.closeRow(s.whole)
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
