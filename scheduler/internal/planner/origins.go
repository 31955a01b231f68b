package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/wasched/wasched/scheduler/calendar"
	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

// This file runs a follower once for each run that was asked for, further up its chain.
//
// When a job starts for an origin, each of its followers gets a place for that origin. The
// place is ready once the origin is no longer coming: no ancestor runs it, waits to, or has it
// as a slot yet to be taken. Which parents an origin reaches is never stored, so no edit can
// leave a follower waiting for a run that will not come. If a job does not end ok for an origin,
// its followers' places are settled: recorded as skipped at once, and dropped when nothing
// more is coming.

// originOf returns the origin that a run of w has.
func (e *entry) originOf(w journal.Waiting) journal.Origin {
	if w.Origin == 0 && w.Attempt == 1 && e.job != nil && e.job.CatchUp == work.CatchUpAll {
		return journal.SlotOrigin
	}
	return w.Origin
}

// inherited returns what a follower has to do for w, which has that origin.
func inherited(w journal.Waiting, origin journal.Origin) journal.Waiting {
	return journal.Waiting{Due: w.Due, LastDue: w.LastDue, Count: w.Count, Cause: journal.After, Attempt: 1, Origin: origin}
}

// announce gives each follower its place for a run that has just started.
func (p *Planner) announce(e *entry, c *Claim) {
	w := inherited(single(c.Due, c.Cause), c.Origin)
	for _, follower := range p.followers[e.name] {
		switch {
		case slices.ContainsFunc(follower.origins.touching(w), func(q *journal.Queued) bool { return covers(q, w) }):
		case follower.job.Disabled: // it gets no record, but its own followers do
			p.add(follower, journal.Queued{Waiting: w, Settled: true})
			p.breakChain(follower, w, journal.Status(journal.StandingDisabled))
		default:
			p.add(follower, journal.Queued{Waiting: w})
		}
	}
}

// covers reports whether a place is for the slots of w, which lie in its span.
func covers(q *journal.Queued, w journal.Waiting) bool {
	if q.Count == 1 {
		return true
	}
	rule, err := calendar.Restore(q.Rule)
	slots := timetable{rule: rule}
	return err == nil && slots.within(w).Count >= w.Count && slots.has(w.Due) && slots.has(w.LastDue)
}

// deliver tells the followers that a job has ended ok. Current says that this is now its latest run.
func (p *Planner) deliver(e *entry, w journal.Waiting, run journal.Parent, current bool) {
	for i := 0; w.Origin != 0 && i < len(p.followers[e.name]); i++ {
		follower := p.followers[e.name][i]
		q := follower.origins.of(w)
		if q == nil || q.Settled {
			continue
		}
		// If this run mends the last parent that was not ok, the origin does for the ordinary slot too.
		if _, lags := p.laggard(follower); current && !lags && follower.state.Joining.IsZero() {
			p.takeJoined(follower)
			p.touch(follower)
		}
		p.addPart(follower, &q.Waiting, &journal.Input{Parents: []journal.Parent{run}})
		q.At = cmp.Or(q.At, p.now)
		p.store(q)
		if follower.state.Paused && p.holder(follower, q.Waiting) == nil {
			p.settle(follower, q, journal.Skipped, because(journal.WhyPaused))
		}
	}
}

// brokenChain is slots of an origin for which a job will not be ok.
type brokenChain struct {
	parent *entry
	journal.Waiting
	slots timetable
	why   reason // for the followers' records
}

// breakChain notes that a job will not be ok for w. Its followers hear of it in the next
// plan, since during a start-up they may not be set yet.
func (p *Planner) breakChain(e *entry, w journal.Waiting, status journal.Status) {
	if status != journal.Status(journal.StandingDisabled) {
		p.countFailure(w.Origin)
	}
	if origin := e.originOf(w); origin != 0 && (!p.started || len(p.followers[e.name]) > 0) {
		p.breaks = append(p.breaks, brokenChain{e, inherited(w, origin), e.slots, parentWas(e.name, string(status))})
	}
}

// settle records that a follower will not run for an origin, unless it has done so already.
func (p *Planner) settle(e *entry, q *journal.Queued, status journal.Status, why reason) {
	if !q.Settled {
		p.pass(e, q.Waiting, status, why)
		p.markSettled(e, q)
		p.touch(e)
	}
}

func (p *Planner) markSettled(e *entry, q *journal.Queued) {
	p.free(e, q.Parcel)
	q.Settled, q.Parcel = true, 0
	p.store(q)
	p.doubt(e)
	p.stir(e)
}

// skip records the slots of a broken chain that the follower has no record of, and passes the
// break on. It returns the places that it has settled.
func (p *Planner) skip(e *entry, b brokenChain) (settled []*journal.Queued) {
	record := func(w journal.Waiting, q *journal.Queued) {
		if w.Count == 0 {
			return
		}
		if q == nil {
			place := journal.Queued{Waiting: w, Settled: true}
			if w.Count > 1 {
				place.Rule = b.slots.text()
			}
			q = p.add(e, place)
		} else {
			p.markSettled(e, q)
		}
		if !e.job.Disabled {
			p.record(e, w, journal.Skipped, b.why)
			p.touch(e)
		}
		settled, p.breaks = append(settled, q), append(p.breaks, brokenChain{e, w, b.slots, b.why})
	}
	rest := b.Waiting
	for _, q := range e.origins.touching(rest) {
		var before, inside journal.Waiting
		before, rest = b.slots.split(rest, q.Due.Add(-1))
		inside, rest = b.slots.split(rest, q.LastDue)
		record(before, nil)
		if !q.Settled {
			record(inside, q)
		} else if inside.Count > 0 && !covers(q, inside) {
			record(inside, nil)
		}
	}
	record(rest, nil)
	return settled
}

// doubt has the next plan look at a follower's first origin again.
func (p *Planner) doubt(e *entry) {
	if o := e.origins; o != nil && !o.unsure {
		o.unsure, o.isReady = true, false
		p.unsure = append(p.unsure, e)
	} else if o == nil && !e.state.Joining.IsZero() && !p.started {
		p.unsure = append(p.unsure, e)
	}
}

// stir has the next plan look again at the followers that are waiting for a job, which has changed.
func (p *Planner) stir(e *entry) {
	if len(p.awaiting) == 0 {
		return
	}
	for _, follower := range p.awaiting[e] {
		if follower.origins.awaited == e {
			follower.origins.awaited = nil
			p.doubt(follower)
		}
	}
	delete(p.awaiting, e)
}

// unfollowed reports whether followChains has anything to do.
func (p *Planner) unfollowed() bool { return len(p.failures)+len(p.breaks)+len(p.unsure) > 0 }

// followChains passes failures and breaks down the chains, and then finds the origins that are ready.
func (p *Planner) followChains() {
	if !p.started {
		return
	}
	if p.rewired {
		p.rewired = false
		for _, e := range slices.SortedFunc(maps.Keys(p.awaiting), func(a, b *entry) int { return cmp.Compare(a.order, b.order) }) {
			p.stir(e)
		}
	}
	for p.unfollowed() {
		if len(p.failures)+len(p.breaks) > 0 {
			p.handleFailures()
			p.spreadBreaks()
			continue
		}
		e := p.unsure[0]
		p.unsure[0], p.unsure = nil, p.unsure[1:]
		if p.join(e) {
			p.refresh(e)
		}
		p.weigh(e)
		p.queue(e)
	}
}

func (p *Planner) spreadBreaks() {
	type place struct {
		e *entry
		q *journal.Queued
	}
	var settled []place
	for i := 0; i < len(p.breaks); i++ { // the list grows meanwhile
		b := p.breaks[i]
		for _, follower := range p.followers[b.parent.name] {
			for _, q := range p.skip(follower, b) {
				settled = append(settled, place{follower, q})
			}
		}
	}
	// Only now, or a break that came by two ways would be recorded twice.
	p.breaks = nil
	for _, s := range settled {
		if p.holder(s.e, s.q.Waiting) == nil {
			p.unlink(s.e, s.q)
		}
	}
}

// weigh finds out whether a follower's first origin may start, and drops those that never will.
func (p *Planner) weigh(e *entry) {
	o := e.origins
	if o == nil {
		return
	}
	before := o.awaited
	o.isReady, o.awaited = false, nil
	for len(o.list) > 0 && e.present() && !o.isReady && o.awaited == nil {
		q := o.list[0]
		if o.awaited = p.holder(e, q.Waiting); o.awaited != nil {
			if o.awaited != before {
				p.awaiting[o.awaited] = append(p.awaiting[o.awaited], e)
			}
			if len(p.full) > 0 && o.awaited.place.since.IsZero() {
				p.queue(o.awaited) // it may have been held
			}
			break
		}
		why := journal.WhyNeverOK
		name, unproven := p.findParent(e, func(parent *entry) bool {
			if parent != nil && parent.state.Unkept {
				why = journal.WhyUnkept
			}
			return parent == nil || parent.state.LastOK.IsZero() || parent.state.Unkept
		})
		switch {
		case q.Settled:
			p.unlink(e, q)
		case q.At.IsZero(): // the parent that started it is a parent no longer
			p.settle(e, q, journal.Missed, because(journal.WhyChanged))
		case unproven:
			triggered := q.Origin != journal.SlotOrigin // whoever asked sees the record
			p.settle(e, q, journal.Skipped, reason{why, fmt.Sprintf(why, name), triggered})
		default:
			o.isReady = true
		}
	}
	o.unsure = false
}

// holder returns an ancestor of a follower through which an origin is still coming, or nil.
func (p *Planner) holder(e *entry, w journal.Waiting) (holder *entry) {
	var seen map[*entry]bool
	var search func(e *entry, climb bool) bool
	search = func(e *entry, climb bool) bool {
		_, found := p.findParent(e, func(parent *entry) bool {
			if parent == nil || seen[parent] {
				return false
			}
			if p.holds(parent, w) {
				holder = parent
				return true
			}
			if !climb || !parent.present() || len(parent.job.After) == 0 {
				return false
			}
			if seen == nil {
				seen = map[*entry]bool{}
			}
			seen[parent] = true
			return search(parent, true)
		})
		return found
	}
	// An only parent has already heard of the origin, or the follower would have no place for it.
	search(e, len(e.job.After) > 1)
	return holder
}

// holds reports whether a job has yet to end a run for one of w's slots.
func (p *Planner) holds(e *entry, w journal.Waiting) bool {
	meets := func(other journal.Waiting, origin journal.Origin) bool {
		return origin == w.Origin && !other.Due.After(w.LastDue) && !other.LastDue.Before(w.Due) &&
			(other.Count == 1 || w.Count > 1 || e.slots.has(w.Due))
	}
	if slices.ContainsFunc(e.running, func(c *Claim) bool { return meets(single(c.Due, c.Cause), c.Origin) }) {
		return true
	}
	if !e.present() {
		return false
	}
	for _, queue := range [...][]*journal.Queued{e.triggers, e.errands()} {
		if _, waits := findRecalled(queue, int64(max(w.Origin, 0))); waits {
			return true
		}
	}
	untaken := journal.Waiting{Due: e.next, LastDue: w.LastDue, Attempt: 1}
	return slices.ContainsFunc(e.state.Waiting, func(other journal.Waiting) bool { return meets(other, e.originOf(other)) }) ||
		slices.ContainsFunc(e.origins.touching(w), func(q *journal.Queued) bool { return !q.Settled }) ||
		e.active() && !e.next.IsZero() && meets(untaken, e.originOf(untaken))
}
