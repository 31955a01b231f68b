package planner

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/wasched/wasched/scheduler/work"
)

// This file finds the memory for a run and, if there are machines, the one that is to have it.

// avoidFor is how long a machine comes last, after a run was recalled from it.
const avoidFor = 10 * time.Second

// room is some memory, and the runs that share it.
type room struct {
	limit  int64 // 0 for none
	memory int64 // the sum of the budgets of what runs
	claims map[int64]*Claim

	// As of the last plan:
	keptFor   *entry    // the oldest job that lacks memory
	keptUntil time.Time // by when that one has it for certain; zero if that is not known
}

func (r *room) enter(c *Claim) {
	r.claims[c.ID] = c
	r.memory += c.Memory
}

func (r *room) leave(c *Claim) {
	delete(r.claims, c.ID)
	r.memory -= c.Memory
}

// fits reports whether there is memory for one more run. An empty room takes any.
func (r *room) fits(budget int64) bool {
	return r.limit == 0 || len(r.claims) == 0 || r.memory+budget <= r.limit
}

// admits reports whether a job may have memory now. If that is kept for an older job, only
// a run that is sure to end before the older could start goes ahead of it.
func (r *room) admits(job *work.Job, now time.Time) bool {
	if !r.fits(job.Memory) {
		return false
	}
	return r.keptFor == nil || job.Timeout > 0 && (r.keptUntil.IsZero() || !now.Add(job.Timeout).After(r.keptUntil))
}

// freeBy returns when timeouts will have made room for a budget, or zero if they may not.
func (r *room) freeBy(budget int64) time.Time {
	timed := slices.DeleteFunc(slices.Collect(maps.Values(r.claims)), func(c *Claim) bool { return c.Timeout == 0 })
	slices.SortFunc(timed, func(a, b *Claim) int { return a.Started.Add(a.Timeout).Compare(b.Started.Add(b.Timeout)) })
	memory := r.memory
	for i, c := range timed {
		memory -= c.Memory
		if memory+budget <= r.limit || i+1 == len(r.claims) {
			return c.Started.Add(c.Timeout)
		}
	}
	return time.Time{}
}

// machine is a room with workers for some queues.
type machine struct {
	room
	id           int64
	workers      map[string]int // by queue
	busy         map[string]int // likewise
	avoidedUntil time.Time
}

func (m *machine) enter(c *Claim) {
	m.room.enter(c)
	m.busy[c.Queue]++
}

func (m *machine) leave(c *Claim) {
	m.room.leave(c)
	m.busy[c.Queue]--
}

func (m *machine) hasWorker(queue string) bool { return m.busy[queue] < m.workers[queue] }

// SetMachines names all the machines that take runs. A run on any other takes no room from
// these. With nil there are no machines, and queues mean nothing.
func (p *Planner) SetMachines(list []work.Machine) {
	old := p.machines
	p.machines = nil
	if list != nil {
		p.machines = map[int64]*machine{}
	}
	if (old == nil) != (list == nil) {
		p.regroup()
	}
	for _, pool := range p.pools {
		pool.machines, pool.largest = nil, 0
	}
	for _, offer := range list {
		m := old[offer.ID]
		if m == nil {
			m = p.newMachine(offer.ID)
		}
		m.workers, m.limit = offer.Workers, offer.Memory
		p.machines[m.id] = m
		for queue, workers := range m.workers {
			if pool := p.poolOf(queue); workers > 0 {
				pool.machines, pool.largest = append(pool.machines, m), max(pool.largest, m.limit)
			}
		}
	}
	clear(p.holders)
}

// newMachine may have runs already, from an earlier planner or from before it was away.
func (p *Planner) newMachine(id int64) *machine {
	m := &machine{id: id, room: room{claims: map[int64]*Claim{}}, busy: map[string]int{}}
	for _, c := range p.running {
		if c.Machine == id {
			m.enter(c)
		}
	}
	return m
}

// suits reports whether a machine has a worker for a job, and is not too small where another would do.
func (pool *pool) suits(m *machine, job *work.Job) bool {
	return m.hasWorker(job.Queue) && (m.limit == 0 || job.Memory <= m.limit || job.Memory > pool.largest)
}

// findRoom returns the machine for a job's run, if there is memory for that now. If not, it
// has the memory kept for the job, or small jobs could starve a large one.
func (p *Planner) findRoom(e *entry) (machineID int64, found bool) {
	job, pool := e.job, e.place.pool
	if !p.all.admits(job, p.now) {
		if p.all.keptFor == nil {
			p.all.keptFor, p.all.keptUntil = e, p.now
			if p.all.fits(p.smallest) { // else nothing could go ahead anyway
				p.all.keptUntil = p.all.freeBy(job.Memory)
			}
		}
		return 0, false
	}
	if job.Lock != "" && slices.ContainsFunc(pool.passedOver, func(older *entry) bool { return older.job.Lock == job.Lock }) {
		return 0, false
	}
	if p.machines == nil {
		return 0, true
	}
	var best *machine
	for _, m := range pool.machines {
		if pool.suits(m, job) && m.admits(job, p.now) && (best == nil || p.prefers(m, best)) {
			best = m
		}
	}
	if best == nil {
		pool.keepFor(e)
		return 0, false
	}
	return best.id, true
}

// prefers reports whether a is to have a run rather than b: it has gone longer without a
// recall, or has fewer runs.
func (p *Planner) prefers(a, b *machine) bool {
	avoided := Later(a.avoidedUntil, p.now).Compare(Later(b.avoidedUntil, p.now))
	return cmp.Or(avoided, cmp.Compare(len(a.claims), len(b.claims))) < 0
}

// keepFor keeps for a job the one machine that is sure to have its memory first. The others
// go on taking runs.
func (pool *pool) keepFor(e *entry) {
	var soonest *machine
	var until time.Time
	for _, m := range pool.machines {
		if m.keptFor != nil || !pool.suits(m, e.job) {
			continue
		}
		if by := m.freeBy(e.job.Memory); soonest == nil || !Earlier(until, by).Equal(until) {
			soonest, until = m, by
		}
	}
	if soonest != nil {
		soonest.keptFor, soonest.keptUntil = e, until
	}
}
