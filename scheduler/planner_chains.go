package scheduler

import (
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// This file runs jobs after other jobs.

// link is one name in the After of one job.
type link struct {
	parent   string
	follower *entry
}

func (p *planner) follow(e *entry) {
	for _, name := range e.job.After {
		if _, repeated := p.seats[link{name, e}]; !repeated {
			p.seats[link{name, e}] = len(p.followers[name])
			p.followers[name] = append(p.followers[name], e)
		}
	}
}

func (p *planner) unfollow(e *entry) {
	if !e.present() {
		return
	}
	for _, name := range e.job.After {
		seat, seated := p.seats[link{name, e}]
		if !seated {
			continue
		}
		list := p.followers[name]
		last := len(list) - 1
		list[seat], p.seats[link{name, list[last]}] = list[last], seat
		delete(p.seats, link{name, e})
		if p.followers[name] = slices.Delete(list, last, last+1); last == 0 {
			delete(p.followers, name)
		}
	}
}

// checkChain finds the fault that adding the job would bring into the chains.
func (p *planner) checkChain(job *Job) error {
	for _, name := range job.After {
		if _, err := p.find(name); err != nil && name != job.Name {
			return &ChainError{Job: job.Name, Unknown: name}
		}
	}
	followed := len(p.followers[job.Name]) > 0 // if not, no way leads back through others
	faults := CheckChains([]string{job.Name}, func(name string) ([]string, bool) {
		if name == job.Name {
			return job.After, true
		}
		if e := p.lookup(name); followed && e != nil && e.present() {
			return e.job.After, true
		}
		return nil, true
	}, 1)
	if len(faults) > 0 {
		return faults[0]
	}
	return nil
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
// them are done, and zero if not. It starts with the one that last was not done,
// so a thousand that end one by one are not each looked at a thousand times.
func (p *planner) chainDue(e *entry) (due time.Time) {
	for range e.job.After {
		e.awaits %= len(e.job.After)
		parent := p.lookup(e.job.After[e.awaits])
		if parent == nil || !parent.present() || parent.state.EndSeq < e.state.StartSeq || parent.state.LastStatus != journal.OK ||
			len(parent.running) > 0 || len(parent.state.Waiting) > 0 {
			return time.Time{}
		}
		due = later(due, parent.state.LastDue)
		e.awaits++
	}
	return due
}
