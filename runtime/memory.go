package runtime

import (
	"math"

	"github.com/wasched/wasched/runtime/internal/mempool"
)

// linearMemory is a run's memory. Enforcing the budget here lets jobs with different budgets share one compiled module.
type linearMemory struct {
	lent     *mempool.Memory // nil if the module has no memory
	limit    int64           // for its size and reserved together
	reserved int64           // what host functions hold for the guest
	peak     int64
	refused  int64 // the total last asked for in vain
}

func (m *linearMemory) acquire(pool *mempool.Pool, image *Image) (err error) {
	if m.lent, err = pool.Get(int(min(m.limit, math.MaxInt)), image.shared); err != nil {
		return err
	}
	if m.peak = image.size; image.shared != nil {
		return nil
	}
	return m.lent.Start(int(image.size), image.data)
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

func (m *linearMemory) release(pool *mempool.Pool) {
	if m.lent != nil {
		pool.Put(m.lent)
		m.lent = nil
	}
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

// grow returns the memory at a new size, or nil, which makes memory.grow return -1.
func (m *linearMemory) grow(size uint64) []byte {
	total := int64(size) + m.reserved
	if total > m.limit || m.lent.Grow(int(size)) != nil {
		m.refused = total
		return nil
	}
	m.peak = max(m.peak, total)
	return m.lent.Bytes()
}
