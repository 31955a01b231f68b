// Package planner holds every policy of the scheduler, and has no clock, goroutine,
// lock or I/O. Its driver tells it the time (Advance) and what happened (Set, End,
// Pause, ...), then asks what to do (Plan) and when to come back (WakeAt).
package planner

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/quadheap"
	"github.com/wasched/wasched/scheduler/work"
)

// Errors that callers may want to tell apart.
var (
	ErrNotFound = errors.New("not found")
	ErrDisabled = errors.New("disabled")
	ErrFull     = errors.New("too many runs wait")
	ErrRange    = work.ErrRange
)

// Config is what stays the same for a planner's life.
type Config struct {
	Linger   time.Duration // how long a removed job is remembered
	Takeover bool          // it carries on from another planner, and has not just been started
	// Adopted are the runs of the snapshot that go on elsewhere. The others are lost.
	Adopted []*Claim
	// Unjournaled leaves all but the changes to values out of its batches.
	Unjournaled bool
}

// Planner decides what runs when. It is not safe for concurrent use.
type Planner struct {
	config Config

	now      time.Time
	looked   time.Time // the now of the last Advance
	latest   time.Time // the highest now since cursors were last checked against it
	started  bool      // see Begin
	stopping bool      // nothing new starts

	jobs    map[string]*stub
	timers  quadheap.Heap[*stub] // by when time alone next changes the job
	running map[int64]*Claim
	noticed map[*entry]bool // the jobs with notices
	resources
	chains

	waits      map[*Wait]bool
	waitTimers quadheap.Heap[*Wait]

	lastRun, seq int64
	added        uint64

	out       Plan
	spare     Plan // empty lists, for the one after
	changed   []*entry
	unpacked  []*entry
	glimpsed  work.Job         // the packed job that Status last looked at, so that it leaves no garbage
	forgotten map[string]int64 // since the last plan, each with the last run id by then
}

// Plan is what the driver must do: commit the batch, and only then the rest.
type Plan struct {
	Batch    journal.Batch
	Starts   []*Claim
	Cancels  []*Claim
	Final    []journal.Record // those that will not change again
	Waits    []*Wait          // those that are over
	Warnings []string
}

// entry is a job as the planner knows it. Whoever changes one calls refresh.
type entry struct {
	*stub
	job       *work.Job // nil if only the journal knows of it
	state     journal.JobState
	slots     timetable
	delay     time.Duration // its jitter
	next      time.Time     // the first slot after the cursor
	keepUntil time.Time     // when state.Keep falls to the job's lower setting; zero if it will not

	running  []*Claim
	triggers []*journal.Queued
	origins  *origins // nil until it has had one
	extra    *extra   // nil until it needs any of that
	row      *row     // skipped or missed slots that the next one may join
	changed  bool

	place  place // among those that could start
	parent int   // the index in After at which the last search of its parents stopped
}

// present reports whether the job has been set and not removed since.
func (e *entry) present() bool { return e.job != nil && e.state.Left.IsZero() }

// active reports whether the job takes new slots.
func (e *entry) active() bool { return e.present() && !e.job.Disabled && !e.state.Paused }

// New carries on from a snapshot. Its jobs lie dormant until they are set.
func New(from journal.Snapshot, config Config, now time.Time) *Planner {
	p := &Planner{
		config: config, now: now, looked: now, latest: now, lastRun: from.LastRun,
		jobs: map[string]*stub{}, running: map[int64]*Claim{}, forgotten: map[string]int64{},
		waits: map[*Wait]bool{}, noticed: map[*entry]bool{}, chains: newChains(),
	}
	p.resources = newResources(p.running)
	for _, state := range from.Jobs {
		p.entry(state.Job).state = state
		p.seq = max(p.seq, state.StartSeq, state.EndSeq)
	}
	for _, q := range from.Queued {
		p.link(p.entry(q.Job), &q)
		p.seq = max(p.seq, q.Seq)
	}
	for _, c := range config.Adopted {
		p.occupy(p.entry(c.Job), c)
	}
	for _, record := range from.Running {
		if p.running[record.Run] == nil {
			record.Status, record.Error = journal.Lost, journal.WhyCrash
			p.conclude(p.entry(record.Job), record, nil, now)
		}
	}
	return p
}

// entry returns the job of that name, and makes it if there is none.
func (p *Planner) entry(name string) *entry {
	e := p.lookup(name)
	if e == nil {
		p.added++
		e = &entry{stub: &stub{name: name, order: p.added}, state: journal.JobState{Job: name, Keep: work.DefaultKeep}}
		e.timer.Value, e.place.node.Value, e.whole = e.stub, e, e
		p.jobs[name] = e.stub
	}
	return e
}

func (p *Planner) find(name string) (*entry, error) {
	if e := p.lookup(name); e != nil && e.present() {
		return e, nil
	}
	return nil, notFound(name)
}

func notFound(name string) error { return fmt.Errorf("job %q: %w", name, ErrNotFound) }

// refresh puts a job that changed in its places: among the timers, in the
// queue for a worker, in the next batch, and in the eyes of its followers.
func (p *Planner) refresh(e *entry) {
	p.join(e)
	p.review(e)
	e.forgetOldRules()
	p.queue(e)
	p.touch(e)
	p.stir(e)
	p.weighLoad(e)
	for _, follower := range p.followers[e.name] {
		if p.join(follower) {
			p.refresh(follower)
		}
	}
}

// touch puts the job's progress in the next batch.
func (p *Planner) touch(e *entry) {
	if !e.changed && !p.config.Unjournaled {
		e.changed = true
		p.changed = append(p.changed, e)
	}
}

// write puts a record in the next batch.
func (p *Planner) write(r journal.Record) {
	if !p.config.Unjournaled {
		p.out.Batch.Records = append(p.out.Batch.Records, r)
	}
}

// Log puts a piece of a run's log in the next batch.
func (p *Planner) Log(piece journal.Output) { p.out.Batch.Logs = append(p.out.Batch.Logs, piece) }

// Plan starts what can start, and hands over all that was decided since the last plan.
func (p *Planner) Plan() Plan {
	p.dispatch()
	if len(p.forgotten) > 0 {
		p.omitForgotten()
	}
	p.out.Batch.Jobs = slices.Grow(p.out.Batch.Jobs, len(p.changed))
	for _, e := range p.changed {
		if e.changed {
			e.changed = false
			state := e.state
			state.Waiting = slices.Clone(state.Waiting)
			p.out.Batch.Jobs = append(p.out.Batch.Jobs, state)
		}
	}
	for _, e := range p.changed {
		p.pack(e)
	}
	for _, e := range p.unpacked {
		p.pack(e)
	}
	out := p.out
	out.Batch.LastRun = p.lastRun
	p.out, p.spare, p.changed, p.unpacked = p.spare, Plan{}, emptied(p.changed), emptied(p.unpacked)
	return out
}

// Recycle takes back the lists of a plan that was carried out. They would be most of
// the garbage that a run leaves.
func (p *Planner) Recycle(done Plan) {
	p.spare = Plan{
		Batch:  journal.Batch{Jobs: emptied(done.Batch.Jobs), Records: emptied(done.Batch.Records)},
		Starts: emptied(done.Starts), Final: emptied(done.Final),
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

// Begin ends the start-up: from here on runs start, and a job that is not set has been removed.
func (p *Planner) Begin() {
	p.started = true
	for _, s := range p.stubs(func(s *stub) bool { return !isPresent(s) }) {
		p.remove(s.whole)
	}
}

// Stop ends the taking and starting of slots. What waits is kept for a restart.
func (p *Planner) Stop() {
	p.stopping = true
	for _, s := range p.stubs(isWhole) {
		p.closeRow(s.whole)
	}
}

// Started reports whether Begin was called.
func (p *Planner) Started() bool { return p.started }

// Stopping reports whether Stop was called.
func (p *Planner) Stopping() bool { return p.stopping }

// Snapshot returns what a journal would hold, if it had taken the last plan.
func (p *Planner) Snapshot() journal.Snapshot {
	s := journal.Snapshot{LastRun: p.lastRun}
	for _, e := range p.entries() {
		s.Jobs = append(s.Jobs, e.state)
		s.Queued = append(s.Queued, e.rows()...)
	}
	for _, c := range p.claims() {
		s.Running = append(s.Running, c.Record())
	}
	return s
}

// omitForgotten keeps the batch from bringing back the records that it forgets.
func (p *Planner) omitForgotten() {
	b, gone := &p.out.Batch, map[int64]bool{}
	b.Records = slices.DeleteFunc(b.Records, func(r journal.Record) bool {
		gone[r.Run] = r.Run <= p.forgotten[r.Job]
		return gone[r.Run]
	})
	b.Logs = slices.DeleteFunc(b.Logs, func(out journal.Output) bool { return gone[out.Run] })
	b.Data = slices.DeleteFunc(b.Data, func(data journal.Data) bool { return gone[data.Run] })
	p.forgotten = map[string]int64{}
}

// Earlier returns the earlier of two times, of which a zero one means never.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Later returns the later of two times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
