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
	workers  int                // for all runs together
	all      room               // their memory; its claims are the planner's running
	machines map[int64]*machine // nil while queues mean nothing: all jobs then share one pool
	pools    []*pool
	queues   map[string]*pool // by name, if there are machines
	locks    map[string]*lock
	smallest int64 // no job's Memory is less

	// The words for who has what are kept until a run starts or ends, since every job that waits may ask.
	holders map[holding]string
}

func newResources(running map[int64]*Claim) resources {
	return resources{
		workers: work.DefaultWorkers, all: room{claims: running}, pools: []*pool{{}},
		locks: map[string]*lock{}, smallest: math.MaxInt64, holders: map[holding]string{},
	}
}

// pool is the machines of one queue, and the jobs that could start on them.
type pool struct {
	queue      string
	machines   []*machine
	largest    int64                 // the most memory that one of them has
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
	p.workers, p.all.limit = cmp.Or(l.Workers, work.DefaultWorkers), l.Memory
}

// regroup puts the jobs in new pools, when queues begin or cease to mean something.
func (p *Planner) regroup() {
	p.queues, p.pools = map[string]*pool{}, nil
	if p.machines == nil {
		p.pools = []*pool{{}}
	}
	for _, s := range p.stubs(isWhole) {
		p.queue(s.whole)
	}
}

func (p *Planner) poolOf(queue string) *pool {
	if p.machines == nil {
		return p.pools[0]
	}
	if p.queues[queue] == nil {
		p.queues[queue] = &pool{queue: queue}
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
	if e.place.since = Earlier(e.place.since, p.now); isOwn(*w) { // side work is not late, however old
		e.place.since = Earlier(e.place.since, w.Due)
	}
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

// dispatch starts runs, oldest first. A job that lacks its lock or a worker of its queue holds
// up no other. One that lacks memory may: see findRoom.
func (p *Planner) dispatch() {
	p.all.keptFor = nil
	for _, m := range p.machines {
		m.keptFor = nil
	}
	for p.followChains(); p.started && !p.stopping && len(p.running) < p.workers; p.followChains() {
		e := p.oldestReady()
		if e == nil {
			break
		}
		if l := p.locks[e.job.Lock]; l != nil && l.holder != nil {
			l.park(e)
			continue
		}
		machine, found := p.findRoom(e)
		if !found {
			e.moveTo(nil)
			e.place.pool.passedOver = append(e.place.pool.passedOver, e)
			continue
		}
		// Since it was queued, the clock may have gone back or a follower filled up.
		if w, queued := p.head(e); w != nil && p.heldBy(e, *w) == nil {
			p.start(e, w, queued, machine)
		}
		p.refresh(e)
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
func (p *Planner) MayStart() bool { return p.unfollowed() || p.oldestReady() != nil }

// oldestReady returns nil if no pool has a job that is worth a try.
func (p *Planner) oldestReady() (oldest *entry) {
	var least quadheap.Key
	for _, pool := range p.pools {
		if pool.ready.Len() == 0 || !p.mayTake(pool) {
			continue
		}
		if e, key := pool.ready.Top(); oldest == nil || key.Before(least) {
			oldest, least = e, key
		}
	}
	return oldest
}

// mayTake reports whether a pool has a free worker and, once a job has lacked memory in this
// plan, memory that a smaller one could have.
func (p *Planner) mayTake(pool *pool) bool {
	untried := len(pool.passedOver) == 0
	if !untried && (len(pool.passedOver) >= maxPassedOver || !p.all.fits(p.smallest)) {
		return false
	}
	return p.machines == nil || slices.ContainsFunc(pool.machines, func(m *machine) bool {
		return m.hasWorker(pool.queue) && (untried || m.fits(p.smallest))
	})
}

// occupy gives a run its worker, its memory and its lock.
func (p *Planner) occupy(e *entry, c *Claim) {
	if c.Lock != "" {
		if p.locks[c.Lock] == nil {
			p.locks[c.Lock] = &lock{parked: map[*pool]*quadheap.Heap[*entry]{}}
		}
		p.locks[c.Lock].holder = c
	}
	c.entry, e.running = e, append(e.running, c)
	p.all.enter(c)
	if m := p.machines[c.Machine]; m != nil {
		m.enter(c)
	}
	clear(p.holders)
	p.out.Starts = append(p.out.Starts, c)
}

// vacate takes them back.
func (p *Planner) vacate(c *Claim) {
	c.entry.running = slices.DeleteFunc(c.entry.running, func(other *Claim) bool { return other == c })
	p.all.leave(c)
	if m := p.machines[c.Machine]; m != nil {
		m.leave(c)
	}
	clear(p.holders)
	if l := p.locks[c.Lock]; l != nil {
		l.holder = nil
		for _, pool := range p.pools {
			p.unpark(c.Lock, pool)
		}
	}
}
