package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

// This file links followers to their parents, and gives them their ordinary slots.
// Those for runs that were asked for are in origins.go.

type chains struct {
	followers map[string][]*entry // by the name in their After
	seats     map[link]int        // where each is among the followers
	handlers  map[string][]*entry // by the name in their AfterFailure
	backfills map[journal.Origin]*backfill

	// What the next plan has to look into, before it starts anything.
	failures []journal.Record
	breaks   []brokenChain
	unsure   []*entry // followers whose first origin may be ready
	rewired  bool     // an After was edited, so any origin may have stopped coming

	awaiting map[*entry][]*entry // by job, the descendants whose first origin it has yet to run for
	full     map[*entry]bool     // the followers that have no room for more
}

func newChains() chains {
	return chains{
		followers: map[string][]*entry{}, seats: map[link]int{}, handlers: map[string][]*entry{},
		backfills: map[journal.Origin]*backfill{}, awaiting: map[*entry][]*entry{}, full: map[*entry]bool{},
	}
}

// link is one name in the After of one job.
type link struct {
	parent   string
	follower *entry
}

func (p *Planner) follow(e *entry) {
	for _, name := range e.job.After {
		if _, repeated := p.seats[link{name, e}]; !repeated {
			p.seats[link{name, e}] = len(p.followers[name])
			p.followers[name] = append(p.followers[name], e)
		}
	}
	for _, name := range e.job.AfterFailure {
		if list := p.handlers[name]; len(list) == 0 || list[len(list)-1] != e {
			p.handlers[name] = append(list, e)
		}
	}
	p.doubt(e)
}

func (p *Planner) unfollow(e *entry) {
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
	for _, name := range e.job.AfterFailure {
		if p.handlers[name] = slices.DeleteFunc(p.handlers[name], func(other *entry) bool { return other == e }); len(p.handlers[name]) == 0 {
			delete(p.handlers, name)
		}
	}
	if p.rewired = p.rewired || len(e.job.After) > 0; p.full[e] {
		p.releaseParents(e)
	}
}

// checkChain finds the fault that adding the job would bring into the chains.
func (p *Planner) checkChain(job *work.Job) error {
	for _, name := range job.Follows() {
		if _, err := p.find(name); err != nil && name != job.Name {
			return &work.ChainError{Job: job.Name, Unknown: name}
		}
	}
	followed := len(p.followers[job.Name])+len(p.handlers[job.Name]) > 0 // if not, no way leads back through others
	faults := work.CheckChains([]string{job.Name}, func(name string) ([]string, bool) {
		if name == job.Name {
			return job.Follows(), true
		}
		if e := p.lookup(name); followed && e != nil && e.present() {
			return e.job.Follows(), true
		}
		return nil, true
	}, 1)
	if len(faults) > 0 {
		return faults[0]
	}
	return nil
}

// findParent returns the name of a parent that matches, which is given nil if it is not
// known. It starts with the one that it found last, so that a thousand which end one by
// one are not each looked at a thousand times.
func (p *Planner) findParent(e *entry, match func(parent *entry) bool) (name string, found bool) {
	for range e.job.After {
		e.parent %= len(e.job.After)
		if name = e.job.After[e.parent]; match(p.lookup(name)) {
			return name, true
		}
		e.parent++
	}
	return "", false
}

// laggard returns a parent that has not run again since the follower's last ordinary slot,
// or whose latest run is not ok or has left no output for it.
func (p *Planner) laggard(e *entry) (string, bool) {
	return p.findParent(e, func(parent *entry) bool {
		return parent == nil || !parent.present() || parent.state.EndSeq < e.state.StartSeq || parent.state.LastStatus != journal.OK ||
			parent.state.Unkept
	})
}

// busySince reports whether a job still has a run that was in progress or waiting at that moment.
// What is patient does not count: its output is for its own origin.
func (e *entry) busySince(moment time.Time) bool {
	runs := func(c *Claim) bool { return !isPatient(c.Cause, c.Parcel) && !Earlier(c.Due, c.Started).After(moment) }
	waits := func(w journal.Waiting) bool { return !isPatient(w.Cause, w.Parcel) && !w.Due.After(moment) }
	return e != nil && e.present() &&
		(slices.ContainsFunc(e.running, runs) || slices.ContainsFunc(e.state.Waiting, waits) || len(e.triggers) > 0 && waits(e.triggers[0].Waiting))
}

// join gives a follower its ordinary slot once each parent has run again and is ok, and the
// runs that they had under way at that moment have ended. It reports whether it changed anything.
func (p *Planner) join(e *entry) (changed bool) {
	if !e.present() || len(e.job.After) == 0 {
		return false
	}
	if e.state.Joining.IsZero() {
		if _, lags := p.laggard(e); lags {
			return false
		}
		e.state.Joining, changed = p.now, true
	}
	if !p.started { // a parent may yet be set
		p.doubt(e)
		return changed
	}
	if _, busy := p.findParent(e, func(parent *entry) bool { return parent.busySince(e.state.Joining) }); busy {
		return changed
	}
	w := p.joinedSlot(e)
	if name, lags := p.laggard(e); lags { // a later ok run of that parent brings another slot
		if e.state.Joining = (time.Time{}); e.active() {
			p.pass(e, w, journal.Skipped, p.lagged(name))
		}
		return true
	}
	if p.takeJoined(e); !e.active() { // like any slot, it passes and is not caught up
		return true
	}
	if e.job.CatchUp != work.CatchUpAll {
		p.overtake(e, &w)
	}
	p.gather(e, &w)
	p.enqueue(e, w)
	return true
}

func (p *Planner) lagged(name string) reason {
	if parent := p.lookup(name); parent != nil && parent.present() && parent.state.LastStatus != journal.OK && parent.state.LastStatus != "" {
		return parentWas(name, string(parent.state.LastStatus))
	}
	return because(journal.WhyChanged)
}

func parentWas(name, what string) reason {
	return reason{format: journal.WhyParent, text: fmt.Sprintf(journal.WhyParent, name, what)}
}

// joinedSlot has the latest due time of the follower's parents.
func (p *Planner) joinedSlot(e *entry) journal.Waiting {
	var due time.Time
	for _, name := range e.job.After {
		if parent := p.lookup(name); parent != nil {
			due = Later(due, parent.state.LastDue)
		}
	}
	if due.IsZero() {
		due = e.state.Joining
	}
	w := single(due, journal.After)
	w.At = p.now
	return w
}

// takeJoined uses up the runs that the follower's parents have had so far.
func (p *Planner) takeJoined(e *entry) {
	p.seq++
	e.state.StartSeq, e.state.Joining = p.seq, time.Time{}
}

// overtake makes way for a follower's latest ordinary slot, which takes the turn of the one that waits.
func (p *Planner) overtake(e *entry, latest *journal.Waiting) {
	if e.job.Overlap == work.OverlapReplace {
		for _, c := range e.running {
			if c.Origin == 0 {
				p.interrupt(c, journal.WhyReplaced)
			}
		}
	}
	waits := func(w journal.Waiting) bool { return w.Cause == journal.After && w.Attempt == 1 && w.Origin == 0 }
	if i := slices.IndexFunc(e.state.Waiting, waits); i >= 0 {
		if latest.At = e.state.Waiting[i].At; e.state.Waiting[i].Due.Equal(latest.Due) { // it is the same slot
			p.free(e, e.state.Waiting[i].Parcel)
			e.state.Waiting = slices.Delete(e.state.Waiting, i, i+1)
		}
		p.drop(e, journal.Skipped, p.starved(e, journal.WhyStarved, journal.WhyOvertaken), waits)
	}
}

// dropJoining passes over the slot for which a follower is waiting for its parents, if it has one.
func (p *Planner) dropJoining(e *entry, status journal.Status, why reason) {
	if !e.state.Joining.IsZero() {
		p.pass(e, p.joinedSlot(e), status, why)
		p.takeJoined(e)
	}
}
