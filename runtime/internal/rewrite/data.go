package rewrite

import (
	"cmp"
	"math"
	"slices"
)

const (
	pageSize = 1 << 16

	// maxGap is the longest run of zeros that is quicker to copy than to skip
	// with another segment.
	maxGap = 2048
)

// A segment is data for a fixed address.
type segment struct {
	address int64
	content []byte
}

func (s segment) end() int64 { return s.address + int64(len(s.content)) }

// dataSections returns the data section and, if the input has one, the data count section.
func (m *module) dataSections() (data, count []byte) {
	var out vector
	var fixed []segment
	m.each(sectionData, func(r *reader) {
		head, address := m.segmentHead(r)
		content := r.bytes(r.count())
		out.add(appendSized(head, content))
		if address >= 0 {
			fixed = append(fixed, segment{address, content})
		}
	})
	counted := m.sections[sectionDataCount]
	if counted != nil {
		if n := counted.u32(); int64(n) != int64(out.count) {
			refuse("the module is cut short or damaged: it declares %d data segments and has %d; build or copy it again", n, out.count)
		}
		counted.finish()
	}

	slices.SortFunc(fixed, func(a, b segment) int { return cmp.Compare(a.address, b.address) })
	if len(fixed) == out.count && m.canMerge(fixed) {
		out = merge(fixed, int64(m.size))
	}
	if counted != nil {
		count = appendUint(nil, out.count)
	}
	return out.encode(), count
}

// segmentHead reads all that precedes a segment's content.
// The address is negative unless the segment is active at a plain constant.
func (m *module) segmentHead(r *reader) (head []byte, address int64) {
	const active, passive, activeInMemory = 0, 1, 2
	switch mode := r.u32(); mode {
	case active:
	case passive:
		return []byte{passive}, -1
	case activeInMemory:
		r.index("memory", 1)
	default:
		r.invalid("unknown kind of data segment %d", mode)
	}
	address = -1
	ahead := *r
	if first := m.instruction(&ahead); first.op == opI32Const && ahead.peek() == opEnd {
		address = int64(int32(first.index))
	}
	return m.appendConstant([]byte{active}, r), address
}

// canMerge reports whether no program could tell these sorted segments from
// their merger: nothing names them, the gaps are zero already, their order does
// not matter, and none of them traps.
func (m *module) canMerge(segments []segment) bool {
	if m.usesData || !m.HasMemory || m.importedMemory {
		return false
	}
	var end int64
	for _, s := range segments {
		if s.address < end {
			return false
		}
		end = s.end()
	}
	return end <= min(int64(m.MinPages)*pageSize, math.MaxInt32)
}

// merge joins sorted segments that lie close together, adding no more zeros than padding.
func merge(segments []segment, padding int64) vector {
	var out vector
	for len(segments) > 0 {
		joined := segment{address: segments[0].address}
		for ; len(segments) > 0; segments = segments[1:] {
			gap := segments[0].address - joined.end()
			if gap > min(maxGap, padding) {
				break
			}
			padding -= gap
			joined.content = append(joined.content, make([]byte, gap)...)
			joined.content = append(joined.content, segments[0].content...)
		}
		head := append(appendSigned([]byte{0, opI32Const}, joined.address), opEnd)
		out.add(appendSized(head, joined.content))
	}
	return out
}
