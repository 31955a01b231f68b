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

// A Segment is data for a fixed address.
type Segment struct {
	Address int64
	Content []byte
}

func (s Segment) end() int64 { return s.Address + int64(len(s.Content)) }

// dataSections returns the data section and, if the input has one, the data count section.
func (m *module) dataSections() (data, count []byte) {
	var out vector
	var fixed []Segment
	m.each(sectionData, func(r *reader) {
		head, address := m.segmentHead(r)
		content := r.bytes(r.count())
		out.add(appendSized(head, content))
		if address >= 0 {
			fixed = append(fixed, Segment{address, content})
		}
	})
	counted := m.sections[sectionDataCount]
	if counted != nil {
		if n := counted.u32(); int64(n) != int64(out.count) {
			refuse("the module is cut short or damaged: it declares %d data segments and has %d; build or copy it again", n, out.count)
		}
		counted.finish()
	}

	slices.SortFunc(fixed, func(a, b Segment) int { return cmp.Compare(a.Address, b.Address) })
	mergeable := len(fixed) == out.count && m.canMerge(fixed)
	switch m.Reusable = m.Reusable && mergeable; {
	case m.Reusable:
		m.Data, out = merge(fixed, int64(m.size)), vector{}
	case mergeable:
		out = vector{}
		for _, s := range merge(fixed, int64(m.size)) {
			out.add(appendSized(append(appendSigned([]byte{0, opI32Const}, s.Address), opEnd), s.Content))
		}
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
func (m *module) canMerge(segments []Segment) bool {
	if m.usesData || !m.HasMemory || m.importedMemory {
		return false
	}
	var end int64
	for _, s := range segments {
		if s.Address < end {
			return false
		}
		end = s.end()
	}
	return end <= min(int64(m.MinPages)*pageSize, math.MaxInt32)
}

// merge joins sorted segments that lie close together, adding no more zeros than padding.
func merge(segments []Segment, padding int64) (merged []Segment) {
	for len(segments) > 0 {
		joined := Segment{Address: segments[0].Address}
		for ; len(segments) > 0; segments = segments[1:] {
			gap := segments[0].Address - joined.end()
			if gap > min(maxGap, padding) {
				break
			}
			padding -= gap
			joined.Content = append(joined.Content, make([]byte, gap)...)
			joined.Content = append(joined.Content, segments[0].Content...)
		}
		merged = append(merged, joined)
	}
	return merged
}
