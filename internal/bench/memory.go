package main

import (
	"syscall"

	"github.com/tetratelabs/wazero/experimental"
)

// mapping gives wazero one guest's memory at a time from a mapping that is cleared and used
// again. With its own allocator wazero copies the memory whenever it grows, which would
// flatter wasched for a reason that has nothing to do with timeouts.
type mapping struct {
	space []byte
	used  uint64
}

func newMapping() (*mapping, error) {
	space, err := syscall.Mmap(-1, 0, memoryBudget, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	return &mapping{space: space}, err
}

func (m *mapping) Allocate(_, _ uint64) experimental.LinearMemory { return m }

func (m *mapping) Reallocate(size uint64) []byte {
	if size > memoryBudget {
		return nil
	}
	m.used = size
	return m.space[:size]
}

func (m *mapping) Free() {
	clear(m.space[:m.used])
	m.used = 0
}

func (m *mapping) unmap() { _ = syscall.Munmap(m.space) }
