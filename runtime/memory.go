package runtime

import (
	"math"

	"github.com/tetratelabs/wazero/experimental"

	"github.com/wasched/wasched/runtime/internal/mempool"
)

// linearMemory is a run's memory, and wazero's allocator for it. Enforcing the budget here
// lets jobs with different budgets share one compiled module.
type linearMemory struct {
	lent     *mempool.Memory // nil if the module has no memory
	limit    int64           // for its size and reserved together
	reserved int64           // what host functions hold for the guest
	peak     int64
	refused  int64 // the total last asked for in vain
}

func (m *linearMemory) acquire(pool *mempool.Pool, initial int64) (err error) {
	if m.lent, err = pool.Get(int(min(m.limit, math.MaxInt))); err != nil {
		return err
	}
	m.peak = initial
	return m.lent.Grow(int(initial))
}

func (m *linearMemory) used() int64 { return int64(len(m.bytes())) + m.reserved }

// Reserve counts bytes that a host function is about to hold for the guest against
// [Spec.Memory], and reports whether they fit. If they do not, nothing is counted, and
// should the run then fail, it is [OutOfMemory]. A negative size never fits.
func (g *Guest) Reserve(bytes int64) bool {
	m := &g.memory
	if bytes < 0 || bytes > math.MaxInt64-m.used() { // a guest's unsigned size may be either
		m.refused = math.MaxInt64
		return false
	}
	if total := m.used() + bytes; total > m.limit {
		m.refused = total
		return false
	}
	m.reserved += bytes
	m.peak = max(m.peak, m.used())
	return true
}

// Unreserve gives back bytes that [Guest.Reserve] counted. The end of the run gives back all.
func (g *Guest) Unreserve(bytes int64) {
	g.memory.reserved -= min(max(bytes, 0), g.memory.reserved)
}

// release ends the loan. A run that is late skips the pool, since clearing a memory faults in
// the pages that the guest never touched, and other late runs are waiting for the thread.
func (m *linearMemory) release(pool *mempool.Pool, late bool) {
	switch {
	case m.lent == nil:
	case late:
		m.lent.Discard()
	default:
		pool.Put(m.lent)
	}
	m.lent = nil
}

func (m *linearMemory) bytes() []byte {
	if m.lent == nil {
		return nil
	}
	return m.lent.Bytes()
}

func (m *linearMemory) view(ptr uint32, length uint64) ([]byte, bool) {
	all, end := m.bytes(), uint64(ptr)+length
	if end > uint64(len(all)) {
		return nil, false
	}
	return all[ptr:end:end], true
}

// Allocate implements [experimental.MemoryAllocator]. A module has at most one memory.
func (m *linearMemory) Allocate(_, _ uint64) experimental.LinearMemory { return m }

// Reallocate implements [experimental.LinearMemory]. Nil makes memory.grow return -1.
func (m *linearMemory) Reallocate(size uint64) []byte {
	total := int64(size) + m.reserved
	if total > m.limit || m.lent.Grow(int(size)) != nil {
		m.refused = total
		return nil
	}
	m.peak = max(m.peak, total)
	return m.lent.Bytes()
}

// Free implements [experimental.LinearMemory], and leaves the work to release.
func (*linearMemory) Free() {}
