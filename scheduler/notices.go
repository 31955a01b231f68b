package scheduler

import (
	"cmp"
	"slices"

	"github.com/wasched/wasched/scheduler/journal"
)

// This file keeps the news of jobs with [Policy.Notify] until it is delivered.
// A notice is part of its job's state, so it commits with the record that it tells of.

const (
	maxNotices     = 20
	maxNoticeError = 1000
)

// Notices returns the oldest undelivered notice of each job that has one. A notice
// is the record with which a job began to fail, missed a slot, or was ok again.
func (s *Scheduler) Notices() []journal.Record {
	var list []journal.Record
	s.mu.Lock()
	for e := range s.planner.noticed {
		if e.present() {
			list = append(list, e.state.Notices[0])
		}
	}
	s.mu.Unlock()
	slices.SortFunc(list, func(a, b journal.Record) int { return cmp.Compare(a.Run, b.Run) })
	return list
}

// Delivered drops a notice. If the process dies before the next commit, it comes again.
func (s *Scheduler) Delivered(notice journal.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.planner.lookup(notice.Job); e != nil && len(e.state.Notices) > 0 && e.state.Notices[0].Run == notice.Run {
		s.planner.setNotices(e, e.state.Notices[1:])
		s.poke()
	}
}

// notice makes news of a record that changes how its job stands.
func (p *planner) notice(e *entry, r journal.Record) {
	if e.job == nil || !e.job.Notify {
		return
	}
	switch alarm := e.state.Alarm; {
	case r.Status == journal.OK && alarm != "":
		e.state.Alarm = ""
	case r.Status.Failure() && !alarm.Failure(), r.Status == journal.Missed && alarm == "":
		e.state.Alarm = r.Status
	default:
		return
	}
	r.Error = r.Error[:min(len(r.Error), maxNoticeError)]
	// The slice is shared with batches, so it is never changed in place.
	notices := append(slices.Clone(e.state.Notices), r)
	if len(notices) > maxNotices {
		notices = slices.Delete(notices, 1, 3) // a rise and a fall; the first may be on its way
	}
	p.setNotices(e, notices)
}

// resumeNotices brings a job's news in line with its policy, once that is known.
func (p *planner) resumeNotices(e *entry) {
	for _, r := range e.lost {
		if r.Attempt > e.job.Retries {
			p.notice(e, r)
		}
	}
	e.lost = nil
	if !e.job.Notify {
		e.state.Alarm, e.state.Notices = "", nil
	}
	p.setNotices(e, e.state.Notices)
}

func (p *planner) setNotices(e *entry, notices []journal.Record) {
	if e.state.Notices = notices; len(notices) > 0 {
		p.noticed[e] = true
	} else {
		delete(p.noticed, e)
	}
	p.touch(e)
}
