package planner

import (
	"cmp"
	"slices"
	"time"
	"unique"

	"github.com/wasched/wasched/scheduler/calendar"
	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/quadheap"
	"github.com/wasched/wasched/scheduler/work"
)

// This file keeps idle jobs small. Most jobs do nothing but wait for a distant
// slot, and of those only a stub is left. No policy knows of this: whoever asks
// for a job's entry gets one, and the next plan packs it away again.

// packAfter is how distant a slot must be for packing to be worth its time.
const packAfter = time.Minute

// stub is the part of a job that is always there. It fills a size class of 96 bytes.
type stub struct {
	name  string
	order uint64 // breaks ties: the job that was added first goes first
	timer quadheap.Node[*stub]
	whole *entry // nil while the job is packed

	// While it is packed:
	settings unique.Handle[settings]
	executor work.Executor
	cursor   int64 // in Unix nanoseconds
	startSeq int64
	past     *past // nil if it has never run
}

// settings is what many jobs have in common, and so share.
type settings struct {
	rule    *calendar.Rule
	key     string
	timeout time.Duration
	memory  int64
	release int64
	digest  string
	policy  work.Policy
}

type past struct {
	status          journal.Status
	due, ended, ok  time.Time
	endSeq, version int64
	run             int64
	unkept          bool
}

// idle reports whether a stub can hold all that there is to know of the job.
func (p *Planner) idle(e *entry) bool {
	s := &e.state
	return (e.next.IsZero() || e.next.Unix()-p.now.Unix() > int64(packAfter/time.Second)) &&
		e.active() && len(e.running)+len(e.triggers)+len(s.Waiting)+len(s.Notices) == 0 && e.row == nil && e.origins == nil && e.extra == nil &&
		s.Wake.IsZero() && s.Edited.IsZero() && e.keepUntil.IsZero() && !e.job.Loading &&
		s.Trouble == nil && s.Alarm == "" && s.Told == "" && s.Fault == "" && len(e.job.After)+len(e.job.AfterFailure)+len(p.followers[e.name]) == 0 &&
		time.Unix(0, s.Cursor.UnixNano()).Equal(s.Cursor)
}

// pack lets go of an entry whose state has been handed to the journal, if it is idle.
func (p *Planner) pack(e *entry) {
	if e.whole != e || !p.idle(e) {
		return
	}
	s := &e.state
	e.hold(e.job, s.Rule)
	e.cursor, e.startSeq = s.Cursor.UnixNano(), s.StartSeq
	if s.EndSeq != 0 || s.Version != 0 || s.LastStatus != "" {
		e.past = &past{s.LastStatus, s.LastDue, s.LastEnded, s.LastOK, s.EndSeq, s.Version, s.LastRun, s.Unkept}
	}
	e.whole = nil
}

// repack replaces a packed job with one that is planned alike, and reports whether it did.
// That is nearly all that the reload of a large file does.
func (s *stub) repack(job *work.Job) bool {
	if s.whole != nil || len(job.Follows()) > 0 || job.Loading || job.Fault != "" {
		return false
	}
	old := s.settings.Value()
	if old.policy != job.Policy || old.key != ruleKey(job) {
		return false
	}
	s.hold(job, old.key)
	return true
}

// hold keeps all that restore needs to make the job again.
func (s *stub) hold(job *work.Job, key string) {
	s.settings, s.executor = unique.Make(settings{job.Rule, key, job.Timeout, job.Memory, job.Release, job.Digest, job.Policy}), job.Executor
}

// unpack returns the job's entry, which is good until the next plan.
func (p *Planner) unpack(s *stub) *entry {
	if s.whole == nil {
		e := &entry{}
		s.restore(e, &work.Job{})
		e.place.node.Value, e.state.RuleText = e, textOf(e.slots.rule)
		*s = stub{name: s.name, order: s.order, timer: s.timer, whole: e}
		p.unpacked = append(p.unpacked, e)
	}
	return s.whole
}

// restore fills e and job from a packed stub.
func (s *stub) restore(e *entry, job *work.Job) {
	set := s.settings.Value()
	*job = work.Job{
		Name: s.name, Rule: set.rule, Executor: s.executor, Timeout: set.timeout, Memory: set.memory,
		Release: set.release, Digest: set.digest, Policy: set.policy,
	}
	*e = entry{stub: s, job: job, slots: timetable{rule: set.rule}, delay: job.Delay(), state: journal.JobState{
		Job: s.name, Rule: set.key, Cursor: time.Unix(0, s.cursor), Keep: keepOf(job), StartSeq: s.startSeq,
	}}
	if state, last := &e.state, s.past; last != nil {
		state.LastStatus, state.LastDue, state.LastEnded, state.LastOK = last.status, last.due, last.ended, last.ok
		state.EndSeq, state.Version, state.LastRun, state.Unkept = last.endSeq, last.version, last.run, last.unkept
	}
	e.next = e.slots.next(e.state.Cursor)
}

// lookup returns the entry of that name, or nil.
func (p *Planner) lookup(name string) *entry {
	if s := p.jobs[name]; s != nil {
		return p.unpack(s)
	}
	return nil
}

// entries unpacks all jobs, and lists them in a fixed order.
func (p *Planner) entries() []*entry {
	list := make([]*entry, 0, len(p.jobs))
	for _, s := range p.stubs(func(*stub) bool { return true }) {
		list = append(list, p.unpack(s))
	}
	return list
}

// stubs lists the jobs that match in a fixed order, as the map does not.
func (p *Planner) stubs(match func(*stub) bool) (list []*stub) {
	for _, s := range p.jobs {
		if match(s) {
			list = append(list, s)
		}
	}
	slices.SortFunc(list, func(a, b *stub) int { return cmp.Compare(a.order, b.order) })
	return list
}

func isWhole(s *stub) bool { return s.whole != nil }

func isPresent(s *stub) bool { return s.whole == nil || s.whole.present() }
