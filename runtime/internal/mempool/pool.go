// Package mempool lends out linear memories that live outside Go's heap, so that the
// collector neither scans nor counts them, and growing one never copies it.
package mempool

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/wasched/wasched/runtime/internal/rewrite"
)

const (
	// maxReused is how many zeros a memory may start with, for clearing it to be cheaper than
	// faulting in a new one.
	maxReused = 12 << 20
	// maxGrown is the size to which such a one may have grown. A module may declare much
	// that it never touches, but it grows its memory to use it.
	maxGrown = 48 << 20
	// maxIdleBytes and maxIdleCount bound what the pool keeps between runs.
	maxIdleBytes = 128 << 20
	maxIdleCount = 256
	// sweepEvery is how often idle memories are looked at. One that two sweeps find idle is given back.
	sweepEvery = 15 * time.Second
)

// Memory is one reservation of address space. What an earlier borrower left in it is overwritten
// as it comes into use.
type Memory struct {
	space    []byte
	start    *Shared // what is mapped at its beginning, if anything
	size     int     // in use by the borrower
	zeros    int     // how much of the borrower's first size had no data
	resident int     // the most that any borrower used; all beyond is zero
	swept    bool    // a sweep has found it idle
}

// Bytes returns the part in use. It is valid until the memory is put back.
func (m *Memory) Bytes() []byte { return m.space[:m.size:m.size] }

// Start gives an empty memory its first size and its data, which is sorted and lies within that.
func (m *Memory) Start(size int, data []rewrite.Segment) error {
	m.zeros = size
	for _, s := range data {
		if err := m.Grow(int(s.Address)); err != nil {
			return err
		}
		if err := m.extend(m.size + len(s.Content)); err != nil {
			return err
		}
		m.zeros -= copy(m.space[s.Address:], s.Content)
	}
	return m.Grow(size)
}

// Grow extends the part in use with zeros to size, which must be within the limit given to [Pool.Get].
func (m *Memory) Grow(size int) error {
	if stale := min(size, m.resident); stale > m.size {
		clear(m.space[m.size:stale])
	}
	return m.extend(size)
}

// extend leaves it to the caller to overwrite what is added.
func (m *Memory) extend(size int) error {
	if size > m.resident {
		if err := commit(m.space[m.resident:size]); err != nil {
			return fmt.Errorf("commit %d bytes: %w", size, err)
		}
		m.resident = size
	}
	m.size = max(m.size, size)
	return nil
}

// Pool keeps small memories for reuse. It is safe for concurrent use.
type Pool struct {
	mu        sync.Mutex
	idle      []*Memory // the last was put back most recently, and is the warmest
	idleBytes int
	sweeper   *time.Timer
	sweeping  bool // sweeper is armed; an empty pool wakes nobody
	closed    bool
}

// New returns an empty pool.
func New() *Pool {
	p := &Pool{sweeping: true}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sweeper = time.AfterFunc(sweepEvery, p.sweep)
	return p
}

// Get returns a memory that can grow to limit bytes. It holds start, which is within that, or is
// empty if start is nil.
func (p *Pool) Get(limit int, start *Shared) (*Memory, error) {
	if m := p.reuse(limit, start); m != nil {
		if start != nil {
			start.restore(m.space)
			m.size = len(start.bytes)
		}
		return m, nil
	}
	space, err := reserve(max(limit, 1))
	if err != nil {
		return nil, fmt.Errorf("reserve %d bytes: %w", limit, err)
	}
	m := &Memory{space: space, start: start}
	if start != nil {
		if err := start.mapInto(space); err != nil {
			release(space)
			return nil, fmt.Errorf("map an image: %w", err)
		}
		m.size, m.resident = len(start.bytes), len(start.bytes)
	}
	return m, nil
}

func (p *Pool) reuse(limit int, start *Shared) *Memory {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, m := range slices.Backward(p.idle) {
		if len(m.space) >= limit && m.start == start {
			p.idle = slices.Delete(p.idle, i, i+1)
			p.idleBytes -= m.resident
			return m
		}
	}
	return nil
}

// Put takes a memory back. Nothing may touch its bytes afterwards.
func (p *Pool) Put(m *Memory) {
	if m.zeros <= maxReused && m.resident <= maxGrown {
		m.size, m.swept = 0, false
		if p.keep(m) {
			return
		}
	}
	release(m.space)
}

// keep makes room by giving back those that have waited longest, which may be of no use to anyone now.
func (p *Pool) keep(m *Memory) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return false
	}
	for len(p.idle) == maxIdleCount || p.idleBytes+m.resident > maxIdleBytes {
		release(p.idle[0].space)
		p.idleBytes -= p.idle[0].resident
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	p.idle = append(p.idle, m)
	p.idleBytes += m.resident
	if !p.sweeping {
		p.sweeping = true
		p.sweeper.Reset(sweepEvery)
	}
	return true
}

func (p *Pool) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = slices.DeleteFunc(p.idle, func(m *Memory) bool {
		if !m.swept {
			m.swept = true
			return false
		}
		p.idleBytes -= m.resident
		release(m.space)
		return true
	})
	if p.sweeping = len(p.idle) > 0; p.sweeping {
		p.sweeper.Reset(sweepEvery)
	}
}

// Close gives back the idle memories, and from then on each one that is put back.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sweeper.Stop()
	for _, m := range p.idle {
		release(m.space)
	}
	p.idle, p.idleBytes, p.closed = nil, 0, true
}
