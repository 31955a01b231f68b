package planner

import (
	"cmp"
	"math"
	"slices"

	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

// This file keeps the rows of a job, and so its long queues, in step with the journal.

// MaxAsked bounds each queue of a job: its triggers, its errands and its origins.
const MaxAsked = 10_000

// origins is a follower's places for the runs that were asked for, in the order in which it heard of them.
type origins struct {
	list   []*journal.Queued
	byKey  map[originKey]*journal.Queued // those of one slot
	ranges []*journal.Queued             // those of several, which are all settled

	// What is known of the first.
	isReady bool
	awaited *entry // a job that has yet to run for it
	unsure  bool   // it is in chains.unsure
}

type originKey struct {
	origin journal.Origin
	due    int64
}

func keyOf(w journal.Waiting) originKey { return originKey{w.Origin, w.Due.UnixMicro()} }

func (o *origins) all() []*journal.Queued {
	if o == nil {
		return nil
	}
	return o.list
}

// ready returns the first origin if it may start.
func (o *origins) ready() *journal.Queued {
	if o == nil || !o.isReady {
		return nil
	}
	return o.list[0]
}

// of returns the place for just that origin and due time, or nil.
func (o *origins) of(w journal.Waiting) *journal.Queued {
	if o == nil {
		return nil
	}
	return o.byKey[keyOf(w)]
}

// touching lists the places for w's origin that lie in its span, by due time.
func (o *origins) touching(w journal.Waiting) (found []*journal.Queued) {
	if o == nil {
		return nil
	}
	candidates := o.list
	if w.Count == 1 {
		if candidates = o.ranges; o.of(w) != nil {
			return []*journal.Queued{o.of(w)}
		}
	}
	for _, q := range candidates {
		if q.Origin == w.Origin && !q.Due.After(w.LastDue) && !q.LastDue.Before(w.Due) {
			found = append(found, q)
		}
	}
	slices.SortFunc(found, func(a, b *journal.Queued) int { return a.Due.Compare(b.Due) })
	return found
}

// add stores a row, which comes last among its kind.
func (p *Planner) add(e *entry, q journal.Queued) *journal.Queued {
	p.seq++
	q.Job, q.Seq = e.name, p.seq
	p.link(e, &q)
	p.store(&q)
	return &q
}

// recalledSeq puts a trigger or an errand that was recalled ahead of all that have had no claim, whose Seq is positive.
func recalledSeq(run int64) int64 { return math.MinInt64 + run }

// findRecalled returns the place of such a one in its queue, and whether it is there.
func findRecalled(queue []*journal.Queued, run int64) (int, bool) {
	return slices.BinarySearchFunc(queue, &journal.Queued{Seq: recalledSeq(run)}, bySeq)
}

func (p *Planner) addRecalled(e *entry, w journal.Waiting) {
	q := &journal.Queued{Job: e.name, Seq: recalledSeq(w.Run), Waiting: w}
	queue := e.queueFor(w.Cause)
	i, _ := findRecalled(*queue, w.Run)
	*queue = slices.Insert(*queue, i, q)
	p.store(q)
}

func (e *entry) queueFor(cause journal.Cause) *[]*journal.Queued {
	if isErrand(cause) {
		return &e.more().errands
	}
	return &e.triggers
}

func bySeq(a, b *journal.Queued) int { return cmp.Compare(a.Seq, b.Seq) }

func (p *Planner) store(q *journal.Queued) {
	if !p.config.Unjournaled {
		p.out.Batch.Queued = append(p.out.Batch.Queued, *q)
	}
}

func (p *Planner) erase(e *entry, seq int64) {
	p.store(&journal.Queued{Job: e.name, Seq: seq, Gone: true})
}

// rows returns all that is stored of a job besides its progress, in order.
func (e *entry) rows() (rows []journal.Queued) {
	all := slices.Concat(e.triggers, e.errands(), e.origins.all())
	if x := e.extra; x != nil {
		for _, b := range x.backfills {
			all = append(all, b.Queued)
		}
		for _, parts := range x.parts {
			all = append(all, parts...)
		}
		for _, r := range x.oldestFirst {
			all = append(all, new(r.row(e.name)))
		}
		if x.latest != nil {
			all = append(all, x.latest)
		}
	}
	for _, q := range slices.SortedFunc(slices.Values(all), bySeq) {
		rows = append(rows, *q)
	}
	return rows
}

// link gives a row its place in the job.
func (p *Planner) link(e *entry, q *journal.Queued) {
	switch {
	case q.Part != nil:
		e.more().parcels.link(q)
	case q.Delivery != nil:
		e.more().receipts.link(q)
	case q.Cause == journal.Backfill:
		p.linkBackfill(e, q)
	case q.Cause == journal.After:
		p.linkOrigin(e, q)
	default:
		queue := e.queueFor(q.Cause)
		*queue = append(*queue, q)
	}
	p.weighLoad(e)
}

func (p *Planner) linkOrigin(e *entry, q *journal.Queued) {
	if e.origins == nil {
		e.origins = &origins{byKey: map[originKey]*journal.Queued{}}
	}
	o := e.origins
	if o.list = append(o.list, q); q.Count > 1 {
		o.ranges = append(o.ranges, q)
	} else {
		o.byKey[keyOf(q.Waiting)] = q
	}
	if len(o.list) == 1 {
		p.doubt(e)
	}
}

// unlink takes a trigger, an errand or an origin out of its queue, and returns it.
func (p *Planner) unlink(e *entry, q *journal.Queued) journal.Waiting {
	p.erase(e, q.Seq)
	if q.Cause != journal.After {
		queue := e.queueFor(q.Cause)
		*queue = without(*queue, q)
		return q.Waiting
	}
	o := e.origins
	if q == o.list[0] {
		p.doubt(e)
	}
	if o.list = without(o.list, q); q.Count > 1 {
		o.ranges = without(o.ranges, q)
	} else {
		delete(o.byKey, keyOf(q.Waiting))
	}
	p.weighLoad(e)
	return q.Waiting
}

// weighLoad notes whether a job has room for more from its parents, and lets those go on once it has.
func (p *Planner) weighLoad(e *entry) {
	if e.origins == nil && e.extra == nil {
		return
	}
	if len(e.origins.all()) >= MaxAsked || e.waitingBytes() >= MaxAskedBytes {
		p.full[e] = true
	} else if p.full[e] {
		delete(p.full, e)
		p.releaseParents(e)
	}
}

func without(list []*journal.Queued, q *journal.Queued) []*journal.Queued {
	if list[0] == q {
		list[0] = nil
		return list[1:]
	}
	i, _ := slices.BinarySearchFunc(list, q, bySeq)
	return slices.Delete(list, i, i+1)
}

// heldBy returns the follower that has no room for what a job would start, or nil. A job that
// any follower is waiting for is never held, so no two can wait for each other.
func (p *Planner) heldBy(e *entry, w journal.Waiting) *entry {
	if len(p.full) == 0 || w.Attempt > 1 {
		return nil
	}
	if slices.ContainsFunc(p.awaiting[e], func(f *entry) bool { return f.origins.awaited == e }) {
		return nil
	}
	w.Origin = e.originOf(w)
	for _, follower := range p.followers[e.name] {
		piles := w.Origin != 0 || follower.job.CatchUp == work.CatchUpAll && follower.active() // else the latest overtakes
		if p.full[follower] && piles && follower.origins.of(w) == nil {
			return follower
		}
	}
	return nil
}

// releaseParents lets the parents of a job start, which it was holding.
func (p *Planner) releaseParents(e *entry) {
	for i := 0; e.job != nil && i < len(e.job.After); i++ {
		if parent := p.lookup(e.job.After[i]); parent != nil && parent.place.since.IsZero() {
			p.queue(parent)
		}
	}
}
