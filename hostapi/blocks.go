package hostapi

import (
	"fmt"

	"github.com/wasched/wasched/runtime"
	"github.com/wasched/wasched/spell"
)

const (
	// An address is a block's number in its upper half, and an offset into it in the lower.
	// So a load costs one index, and freed memory never lies in the way of a larger block.
	offsetBits = 32
	maxBlock   = 1<<(offsetBits-1) - 1
	// entrySize is the cost of a place in the table, with room for it to grow.
	entrySize = 64
)

// blocks is the memory that Extism keeps outside a plugin's own. Address 0 is no block.
type blocks struct {
	guest  *runtime.Guest
	table  [][]byte // by number, from 1; nil if free
	vacant []uint32 // indexes of table
	bytes  int64
}

// reserve ends the run if its budget has no room: Extism's kits do not look for a refusal.
func (b *blocks) reserve(size uint64) {
	if !b.guest.Reserve(int64(min(size, 1<<62))) {
		b.guest.Fail(fmt.Errorf("no room for an Extism buffer of %d bytes", size))
	}
}

// alloc returns the address of size zero bytes, or 0 for none.
func (b *blocks) alloc(size uint64) uint64 {
	b.reserve(size)
	b.checkSize(size)
	return b.adopt(make([]byte, size))
}

func (b *blocks) checkSize(size uint64) {
	if size > maxBlock {
		b.guest.Fail(fmt.Errorf("an Extism buffer must be under %s", spell.FormatSize(maxBlock+1)))
	}
}

// put returns the address of a copy of data.
func (b *blocks) put(data []byte) uint64 {
	address := b.alloc(uint64(len(data)))
	copy(b.block(address), data)
	return address
}

// adopt gives an address to data, whose capacity has been reserved.
func (b *blocks) adopt(data []byte) uint64 {
	if len(data) >= maxPiece {
		b.guest.Check()
	}
	if len(data) == 0 {
		b.guest.Unreserve(int64(cap(data)))
		return 0
	}
	if len(b.vacant) == 0 {
		b.reserve(entrySize)
		b.vacant, b.table = append(b.vacant, uint32(len(b.table))), append(b.table, nil)
	}
	last := len(b.vacant) - 1
	index := b.vacant[last]
	b.table[index], b.vacant = data, b.vacant[:last]
	b.bytes += int64(len(data))
	return uint64(index+1) << offsetBits
}

// fill returns the address of all that read gives, up to its first answer of 0.
func (b *blocks) fill(read func([]byte) (int, error)) uint64 {
	// Growing one buffer would need room for the old and the new, and leave some unused.
	var pieces [][]byte
	var size, reserved uint64
	for room := []byte(nil); ; {
		if len(room) == 0 {
			next := min(max(size, 512), maxPiece)
			b.reserve(next)
			room, reserved = make([]byte, next), reserved+next
			pieces = append(pieces, room)
		}
		n, err := read(room)
		b.guest.Check()
		if err != nil {
			b.guest.Fail(err)
		}
		if n == 0 {
			break
		}
		room, size = room[n:], size+uint64(n)
	}
	b.guest.Unreserve(int64(reserved))
	address := b.alloc(size)
	whole := b.block(address)
	for _, piece := range pieces {
		whole = whole[copy(whole, piece):]
	}
	return address
}

// block returns the block that starts at address, or nil.
func (b *blocks) block(address uint64) []byte {
	if index := address>>offsetBits - 1; uint32(address) == 0 && index < uint64(len(b.table)) {
		return b.table[index]
	}
	return nil
}

// free ignores an address at which no block starts, as Extism does.
func (b *blocks) free(address uint64) {
	if data := b.block(address); data != nil {
		index := uint32(address>>offsetBits - 1)
		b.table[index], b.vacant = nil, append(b.vacant, index)
		b.bytes -= int64(len(data))
		b.guest.Unreserve(int64(cap(data)))
	}
}

// at returns size bytes at address. A range outside a block fails the run.
func (b *blocks) at(address, size uint64) []byte {
	index, offset := address>>offsetBits-1, uint64(uint32(address))
	if index < uint64(len(b.table)) {
		if data := b.table[index]; size <= uint64(len(data)) && offset <= uint64(len(data))-size {
			return data[offset : offset+size]
		}
	}
	if size > 0 {
		b.guest.Fail(fmt.Errorf("the plugin used %d bytes at %#x, outside its Extism buffers", size, address))
	}
	return nil
}
