package scheduler

import (
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// This file runs jobs after other jobs.

func (p *planner) follow(e *entry) {
	for _, name := range e.job.After {
		p.followers[name] = append(p.followers[name], e)
	}
}

func (p *planner) unfollow(e *entry) {
	if !e.present() {
		return
	}
	for _, name := range e.job.After {
		p.followers[name] = slices.DeleteFunc(p.followers[name], func(other *entry) bool { return other == e })
		if len(p.followers[name]) == 0 {
			delete(p.followers, name)
		}
	}
}

func isChained(w journal.Waiting) bool { return w.Cause == journal.After && w.Attempt == 1 }

// chain keeps a follower waiting for exactly as long as the jobs that it follows
// allow it to start. It reports whether it changed anything.
func (p *planner) chain(e *entry) bool {
	if !e.present() || len(e.job.After) == 0 {
		return false
	}
	due := p.chainDue(e)
	i := slices.IndexFunc(e.state.Waiting, isChained)
	switch {
	case due.IsZero() && i < 0, !due.IsZero() && i >= 0:
		return false
	case due.IsZero():
		e.state.Waiting = slices.Delete(e.state.Waiting, i, i+1)
	case !e.active(): // like a slot, it passes and is not caught up
		p.seq++
		e.state.StartSeq = p.seq
	default:
		if e.job.Overlap == OverlapReplace {
			p.interrupt(e, whyReplaced)
		}
		p.enqueue(e, single(due, journal.After))
	}
	return true
}

// chainDue returns the latest due time among the jobs that e follows if all of
// them are done, and zero if not.
func (p *planner) chainDue(e *entry) (due time.Time) {
	for _, name := range e.job.After {
		parent := p.jobs[name]
		if parent == nil || !parent.present() || parent.state.EndSeq < e.state.StartSeq || parent.state.LastStatus != journal.OK ||
			len(parent.running) > 0 || len(parent.state.Waiting) > 0 {
			return time.Time{}
		}
		due = later(due, parent.state.LastDue)
	}
	return due
}
