package planner

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/quadheap"
	"github.com/wasched/wasched/scheduler/work"
)

// This file gives workers, memory and locks to what waits, and takes them back.

// maxPassedOver bounds how many jobs of a pool one plan looks past for want of memory.
const maxPassedOver = 256

type resources struct {
	all      room // the limits on all runs together
	pools    []*pool
	queues   map[string]*pool // nil while queues mean nothing: all jobs then share the one pool
	locks    map[string]*lock
	smallest int64 // no job's Memory is less
}

func newResources() resources {
	return resources{
		all: room{workers: work.DefaultWorkers}, pools: sharedPool(),
		locks: map[string]*lock{}, smallest: math.MaxInt64,
	}
}

func sharedPool() []*pool { return []*pool{{room: room{workers: math.MaxInt}}} }

// room is a number of workers, on machines that each have so much memory.
type room struct {
	workers  int
	machines []int64 // none if memory is not limited

	used    int
	memory  int64         // the sum of the budgets of what runs
	budgets map[int64]int // how many runs have each

	// As of the last plan:
	keptFor   *entry    // the oldest job that lacks memory
	keptUntil time.Time // by when that one has it for certain; zero if that is not known
	holders   string    // the jobs that run, in words; empty until somebody asks
}

// pool is the room of one queue, and the jobs that could start in it.
type pool struct {
	room
	ready      quadheap.Heap[*entry] // by due time
	passedOver []*entry              // taken out of ready during a plan, for want of memory
}

// lock exists while a run holds it or a job is parked at it. While it is free, each pool
// with parked jobs has an older one that wants it among the ready.
type lock struct {
	holder *Claim
	parked map[*pool]*quadheap.Heap[*entry]
}

// place is where a job that could start is queued.
type place struct {
	node  quadheap.Node[*entry]
	heap  *quadheap.Heap[*entry] // its pool's ready jobs, or those parked at its lock
	pool  *pool
	lock  string
	since time.Time // its turn, which it keeps until it starts or leaves
}

func (e *entry) moveTo(heap *quadheap.Heap[*entry]) {
	if e.place.heap != nil {
		e.place.heap.Remove(&e.place.node)
	}
	if e.place.heap = heap; heap != nil {
		heap.Set(&e.place.node, quadheap.Key{At: e.place.since.UnixMicro(), Order: e.order})
	}
}

// SetLimits bounds all runs together.
func (p *Planner) SetLimits(l work.Limits) {
	p.all.workers, p.all.machines = cmp.Or(l.Workers, work.DefaultWorkers), nil
	if l.Memory > 0 {
		p.all.machines = []int64{l.Memory}
	}
}

// SetQueues gives each queue the limits of the machines that serve it. One that is not
// named has no workers. Its memory is limited only if that of each machine is. With nil,
// queues mean nothing.
func (p *Planner) SetQueues(queues map[string][]work.Limits) {
	if (p.queues == nil) != (queues == nil) {
		if p.queues, p.pools = nil, sharedPool(); queues != nil {
			p.queues, p.pools = map[string]*pool{}, nil
		}
		for _, c := range p.running {
			c.pool = p.poolOf(c.Queue)
			c.pool.take(c.Memory, 1)
		}
		for _, s := range p.stubs(isWhole) {
			p.queue(s.whole)
		}
	}
	for name := range queues {
		p.poolOf(name)
	}
	for name, pool := range p.queues {
		pool.workers, pool.machines, pool.holders = 0, nil, ""
		for _, machine := range queues[name] {
			pool.workers, pool.machines = pool.workers+machine.Workers, append(pool.machines, machine.Memory)
		}
		if slices.Contains(pool.machines, 0) {
			pool.machines = nil
		}
	}
}

func (p *Planner) poolOf(queue string) *pool {
	if p.queues == nil {
		return p.pools[0]
	}
	if p.queues[queue] == nil {
		p.queues[queue] = &pool{}
		p.pools = append(p.pools, p.queues[queue])
	}
	return p.queues[queue]
}

// queue puts the job among those that could start, or takes it out. It sets the job's timer
// too: a retry that was ready needs one again if the clock has gone back.
func (p *Planner) queue(e *entry) {
	p.setTimer(e)
	if e.place.heap != nil {
		wasReady := e.place.heap == &e.place.pool.ready
		if e.moveTo(nil); wasReady {
			p.unpark(e.place.lock, e.place.pool)
		}
	}
	w, _ := p.head(e)
	if w == nil || e.job.Loading || p.heldBy(e, *w) != nil {
		e.place.since = time.Time{}
		return
	}
	// A slot that replaces another takes over its turn, or the job could starve.
	e.place.since = Earlier(e.place.since, Earlier(w.Due, p.now))
	e.place.pool, e.place.lock = p.poolOf(e.job.Queue), e.job.Lock
	e.moveTo(&e.place.pool.ready)
}

// park sets a job aside until its lock is free.
func (l *lock) park(e *entry) {
	if l.parked[e.place.pool] == nil {
		l.parked[e.place.pool] = &quadheap.Heap[*entry]{}
	}
	e.moveTo(l.parked[e.place.pool])
}

// unpark lets the oldest job of a pool that waits for a free lock try again.
func (p *Planner) unpark(name string, pool *pool) {
	l := p.locks[name]
	if l == nil || l.holder != nil {
		return
	}
	if parked := l.parked[pool]; parked != nil && parked.Len() > 0 {
		e, _ := parked.Top()
		e.moveTo(&pool.ready)
	} else if delete(l.parked, pool); len(l.parked) == 0 {
		delete(p.locks, name)
	}
}

// dispatch starts runs, oldest first. A job that lacks its lock or its pool holds up no other.
// One that lacks memory does, or small jobs could starve a large one: only a run that is sure
// to end before the large one could start goes ahead of it.
func (p *Planner) dispatch() {
	p.all.keptFor = nil
	for _, pool := range p.pools {
		pool.keptFor = nil
	}
	for p.followChains(); p.started && !p.stopping && p.all.used < p.all.workers; p.followChains() {
		e := p.oldestReady()
		if e == nil {
			break
		}
		pool := e.place.pool
		switch l := p.locks[e.job.Lock]; {
		case l != nil && l.holder != nil:
			l.park(e)
		case !p.admits(&p.all, e) || !p.admits(&pool.room, e):
			e.moveTo(nil)
			pool.passedOver = append(pool.passedOver, e)
		default:
			// Since it was queued, the clock may have gone back or a follower filled up.
			if w, queued := p.head(e); w != nil && p.heldBy(e, *w) == nil {
				p.start(e, w, queued)
			}
			p.refresh(e)
		}
	}
	for _, pool := range p.pools {
		for _, e := range pool.passedOver {
			if e.place.heap == nil && !e.place.since.IsZero() { // else a chain has moved it meanwhile
				e.moveTo(&pool.ready)
			} else {
				p.unpark(e.place.lock, pool)
			}
		}
		pool.passedOver = emptied(pool.passedOver)
	}
}

// MayStart reports whether the next plan may start a run.
func (p *Planner) MayStart() bool { return len(p.breaks)+len(p.unsure) > 0 || p.oldestReady() != nil }

// oldestReady returns nil if no pool has a job that is worth a try.
func (p *Planner) oldestReady() (oldest *entry) {
	var least quadheap.Key
	for _, pool := range p.pools {
		if pool.ready.Len() == 0 || pool.used >= pool.workers {
			continue
		}
		if n := len(pool.passedOver); n >= maxPassedOver || n > 0 && (!p.all.fits(p.smallest) || !pool.fits(p.smallest)) {
			continue
		}
		if e, key := pool.ready.Top(); oldest == nil || key.Before(least) {
			oldest, least = e, key
		}
	}
	return oldest
}

// admits reports whether a room has memory for a job now. The first that it turns away
// has that memory kept for it.
func (p *Planner) admits(r *room, e *entry) bool {
	job := e.job
	switch fits := r.fits(job.Memory); {
	case !fits && r.keptFor == nil:
		r.keptFor, r.keptUntil = e, p.freeBy(r, job.Memory)
		return false
	case !fits || r.keptFor == nil:
		return fits
	}
	sameLock := func(older *entry) bool { return job.Lock != "" && older.job.Lock == job.Lock }
	return job.Timeout > 0 && (r.keptUntil.IsZero() || !p.now.Add(job.Timeout).After(r.keptUntil)) &&
		!slices.ContainsFunc(e.place.pool.passedOver, sameLock)
}

// fits reports whether there is memory for one more run. A machine that runs nothing takes
// any, and none takes more of this size than its own memory holds.
func (r *room) fits(budget int64) bool {
	if r.used < len(r.machines) || len(r.machines) == 0 {
		return true
	}
	var total, places int64
	for _, memory := range r.machines {
		total, places = total+memory, places+max(1, memory/max(1, budget))
	}
	for size, runs := range r.budgets {
		if size >= max(1, budget) {
			places -= int64(runs)
		}
	}
	return r.memory+budget <= total && places > 0
}

// take adds n runs with that budget; n may be negative.
func (r *room) take(budget int64, n int) {
	r.used, r.memory, r.holders = r.used+n, r.memory+int64(n)*budget, ""
	if r.budgets == nil {
		r.budgets = map[int64]int{}
	}
	if r.budgets[budget] += n; r.budgets[budget] == 0 && len(r.budgets) > 8 { // a few stay, to save the map's work
		delete(r.budgets, budget)
	}
}

// claimsIn lists the runs in a room, in no order.
func (p *Planner) claimsIn(r *room) (list []*Claim) {
	for _, c := range p.running {
		if r == &p.all || r == &c.pool.room {
			list = append(list, c)
		}
	}
	return list
}

// freeBy returns when timeouts will have made room for a budget, or zero if they may not.
func (p *Planner) freeBy(r *room, budget int64) time.Time {
	if !r.fits(p.smallest) {
		return p.now // nothing could go ahead anyway
	}
	timed := slices.DeleteFunc(p.claimsIn(r), func(c *Claim) bool { return c.Timeout == 0 })
	slices.SortFunc(timed, func(a, b *Claim) int { return a.Started.Add(a.Timeout).Compare(b.Started.Add(b.Timeout)) })
	for _, c := range timed {
		r.take(c.Memory, -1)
		defer r.take(c.Memory, 1)
		if r.fits(budget) {
			return c.Started.Add(c.Timeout)
		}
	}
	return time.Time{}
}

// occupy gives a run its worker, its memory and its lock.
func (p *Planner) occupy(e *entry, c *Claim) {
	if c.Lock != "" {
		if p.locks[c.Lock] == nil {
			p.locks[c.Lock] = &lock{parked: map[*pool]*quadheap.Heap[*entry]{}}
		}
		p.locks[c.Lock].holder = c
	}
	c.entry, c.pool = e, p.poolOf(c.Queue)
	p.all.take(c.Memory, 1)
	c.pool.take(c.Memory, 1)
	p.running[c.ID], e.running = c, append(e.running, c)
	p.out.Starts = append(p.out.Starts, c)
}

// vacate takes them back.
func (p *Planner) vacate(c *Claim) {
	delete(p.running, c.ID)
	c.entry.running = slices.DeleteFunc(c.entry.running, func(other *Claim) bool { return other == c })
	p.all.take(c.Memory, -1)
	c.pool.take(c.Memory, -1)
	if l := p.locks[c.Lock]; l != nil {
		l.holder = nil
		for _, pool := range p.pools {
			p.unpark(c.Lock, pool)
		}
	}
}
