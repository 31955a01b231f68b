package runtime

import (
	"math"

	"github.com/tetratelabs/wazero/experimental"

	"github.com/wasched/wasched/runtime/internal/mempool"
)

// linearMemory is a run's memory, and wazero's allocator for it. Enforcing the budget here
// lets jobs with different budgets share one compiled module.
type linearMemory struct {
	lent    *mempool.Memory // nil if the module has no memory
	limit   int
	refused int64 // the size last asked for in vain
}

func (m *linearMemory) acquire(pool *mempool.Pool, initial, budget int64) (err error) {
	m.limit = int(min(budget, math.MaxInt))
	if m.lent, err = pool.Get(m.limit); err != nil {
		return err
	}
	return m.lent.Grow(int(initial))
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
	if size > uint64(m.limit) || m.lent.Grow(int(size)) != nil {
		m.refused = int64(size)
		return nil
	}
	return m.lent.Bytes()
}

// Free implements [experimental.LinearMemory], and leaves the work to release.
func (*linearMemory) Free() {}
