package planner

import (
	"slices"

	"github.com/wasched/wasched/scheduler/journal"
)

// This file keeps the news of jobs with Notify until it is delivered. A notice is part
// of its job's progress, so it commits with the record that it tells of.

const maxNotices = 20

// gravity orders the news. Until a job is ok again, only graver news than the last is told.
// A failure comes last, as a program that cannot be loaded may have left a version that runs.
var gravity = []journal.Standing{"", journal.StandingMissed, journal.StandingCannotLoad, journal.StandingFailing}

// tell makes a notice if the job has got worse or recovered. Mended is the ok run that has
// just ended, if one has.
func (p *Planner) tell(e *entry, mended *journal.Record) {
	s := &e.state
	switch {
	case e.job == nil || e.job.Disabled:
		return
	case !e.job.Notify:
		if s.Told = ""; len(s.Notices) > 0 {
			p.setNotices(e, nil)
		}
		return
	}
	notice := journal.Notice{Event: e.health()}
	if s.Alarm == journal.StandingFailing {
		notice.Event = s.Alarm
	}
	switch {
	case notice.Event == journal.StandingOK && s.Told != "":
		s.Told = ""
	case slices.Index(gravity, notice.Event) > slices.Index(gravity, s.Told):
		s.Told = notice.Event
	default:
		if len(s.Notices) > 0 {
			p.noticed[e] = true
		}
		return
	}
	switch {
	case notice.Event == s.Alarm && s.Trouble != nil:
		notice.Record = *s.Trouble
	case notice.Event == journal.StandingOK && mended != nil:
		notice.Record = *mended
	default:
		notice.Record = journal.Record{Run: p.runID(journal.Waiting{}), Job: e.name, Due: p.now, Error: s.Fault}
	}
	// The slice is shared with batches, so it is never changed in place.
	notices := append(slices.Clone(s.Notices), notice)
	if len(notices) > maxNotices {
		notices = slices.Delete(notices, 1, 3) // a rise and a fall; the first may be on its way
	}
	p.setNotices(e, notices)
}

func (p *Planner) setNotices(e *entry, notices []journal.Notice) {
	if e.state.Notices = notices; len(notices) > 0 {
		p.noticed[e] = true
	} else {
		delete(p.noticed, e)
	}
	p.touch(e)
}

// Notices returns the oldest undelivered notice of each job that has one, in no order.
func (p *Planner) Notices() (list []journal.Notice) {
	for e := range p.noticed {
		if e.present() {
			list = append(list, e.state.Notices[0])
		}
	}
	return list
}

// Delivered drops a notice.
func (p *Planner) Delivered(notice journal.Notice) {
	if e := p.lookup(notice.Job); e != nil && len(e.state.Notices) > 0 && e.state.Notices[0].Run == notice.Run {
		p.setNotices(e, e.state.Notices[1:])
	}
}
