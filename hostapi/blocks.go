package hostapi

import (
	"errors"
	"fmt"
	"math/bits"
	"sort"

	"github.com/wasched/wasched/runtime"
)

const (
	// Addresses are passed as i64, but Extism's own fit 32 bits, and plugins may count on it.
	addressSpace = 1 << 32
	// extentCost is the bytes that the host spends on keeping track of one extent.
	extentCost = 96

	// In Extism a freed block keeps its bytes until the room is needed, and plugins count on
	// it: they log a block, which frees it, and then output it. So the blocks that were freed
	// last stay readable, outside the budget. Each allocation trims them to these limits.
	freedBlocks = 1024
	freedBytes  = 1 << 20
)

// blocks is the memory that Extism keeps outside a plugin's own. Address 0 is no block.
//
// Addresses are only names. Each block is a slice of its own, in an extent of addresses whose
// size is a power of two, and that later blocks of that class reuse. So nothing is ever moved
// or merged, and the budget is charged for what is in use.
type blocks struct {
	guest   *runtime.Guest
	extents []*extent     // in order of address
	vacant  [33][]*extent // by class
	recent  *extent       // plugins copy a block eight bytes at a time
	end     uint64        // of the last extent
	bytes   uint64        // in use

	freed     []*extent // still readable, oldest first
	freedSize int
}

type extent struct {
	start uint64
	data  []byte // nil if vacant
	inUse bool
}

func classOf(size uint64) int { return bits.Len64(size - 1) }

// reserve ends the run if its budget has no room: Extism's kits do not look for a refusal.
func (b *blocks) reserve(size uint64) {
	if !b.guest.Reserve(int64(min(size, 1<<62))) {
		b.guest.Fail(fmt.Errorf("no room for an Extism buffer of %d bytes", size))
	}
}

// alloc returns the address of size zero bytes, or 0 if size is.
func (b *blocks) alloc(size uint64) uint64 {
	if size == 0 {
		return 0
	}
	b.reserve(size)
	b.trimFreed()
	e := b.vacancy(classOf(size))
	e.data, e.inUse, b.recent = make([]byte, size), true, e
	b.bytes += size
	return e.start
}

func (b *blocks) trimFreed() {
	for len(b.freed) > freedBlocks || b.freedSize > freedBytes {
		e := b.freed[0]
		b.freed, b.freedSize = b.freed[1:], b.freedSize-len(e.data)
		class := classOf(uint64(len(e.data)))
		e.data, b.vacant[class] = nil, append(b.vacant[class], e)
	}
}

func (b *blocks) vacancy(class int) *extent {
	if class < len(b.vacant) && len(b.vacant[class]) > 0 {
		last := len(b.vacant[class]) - 1
		e := b.vacant[class][last]
		b.vacant[class] = b.vacant[class][:last]
		return e
	}
	e := &extent{start: b.end + 1} // the gap keeps 0 unused, and an overrun out of the next block
	if b.end = e.start + 1<<class; b.end > addressSpace {
		b.guest.Fail(errors.New("the plugin's Extism buffers have used up their 4GiB of addresses"))
	}
	b.reserve(extentCost)
	b.extents = append(b.extents, e)
	return e
}

// put returns the address of a copy of data.
func (b *blocks) put(data []byte) uint64 {
	address := b.alloc(uint64(len(data)))
	copy(b.block(address), data)
	return address
}

// fill returns the address of all that read gives, up to its first answer of 0.
func (b *blocks) fill(read func([]byte) (int, error)) uint64 {
	var pieces [][]byte
	var room []byte
	var size, reserved uint64
	for {
		if len(room) == 0 {
			next := min(max(size, 512), maxPiece)
			b.reserve(next)
			room, reserved = make([]byte, next), reserved+next
			pieces = append(pieces, room)
		}
		n, err := read(room)
		if err != nil {
			b.guest.Fail(err)
		}
		if n == 0 {
			break
		}
		room, size = room[n:], size+uint64(n)
		b.guest.Check()
	}
	address := b.alloc(size)
	rest := b.block(address)
	for _, piece := range pieces {
		rest = rest[copy(rest, piece):]
		b.guest.Check()
	}
	b.guest.Unreserve(int64(reserved))
	return address
}

// find returns the block that holds address, in use or freed, or nil.
func (b *blocks) find(address uint64) *extent {
	if e := b.recent; e != nil && address-e.start < uint64(len(e.data)) {
		return e
	}
	i := sort.Search(len(b.extents), func(i int) bool { return b.extents[i].start > address }) - 1
	if i < 0 || address-b.extents[i].start >= uint64(len(b.extents[i].data)) {
		return nil
	}
	b.recent = b.extents[i]
	return b.recent
}

// block returns the block in use that starts at address, or nil.
func (b *blocks) block(address uint64) []byte {
	if e := b.find(address); e != nil && e.start == address && e.inUse {
		return e.data
	}
	return nil
}

// free ignores an address at which no block in use starts, as Extism does.
func (b *blocks) free(address uint64) {
	if size := len(b.block(address)); size > 0 {
		e := b.find(address)
		e.inUse, b.freed, b.freedSize = false, append(b.freed, e), b.freedSize+size
		b.bytes -= uint64(size)
		b.guest.Unreserve(int64(size))
	}
}

// at returns size bytes at address. A range that is not within one block fails the run.
func (b *blocks) at(address, size uint64) []byte {
	if e := b.find(address); e != nil {
		if rest := e.data[address-e.start:]; size <= uint64(len(rest)) {
			return rest[:size]
		}
	}
	if size > 0 {
		b.guest.Fail(fmt.Errorf("the plugin used %d bytes at address %d, outside its Extism buffers", size, address))
	}
	return nil
}
