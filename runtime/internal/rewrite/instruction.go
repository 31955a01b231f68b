package rewrite

import "slices"

// Opcodes. One with a prefix is the prefix byte followed by a second byte.
const (
	opUnreachable        = 0x00
	opNop                = 0x01
	opBlock              = 0x02
	opLoop               = 0x03
	opIf                 = 0x04
	opElse               = 0x05
	opEnd                = 0x0b
	opBr                 = 0x0c
	opBrIf               = 0x0d
	opBrTable            = 0x0e
	opReturn             = 0x0f
	opCall               = 0x10
	opCallIndirect       = 0x11
	opReturnCall         = 0x12
	opReturnCallIndirect = 0x13
	opDrop               = 0x1a
	opSelect             = 0x1b
	opSelectTyped        = 0x1c
	opLocalGet           = 0x20
	opLocalSet           = 0x21
	opLocalTee           = 0x22
	opGlobalGet          = 0x23
	opGlobalSet          = 0x24
	opTableGet           = 0x25
	opTableSet           = 0x26
	opI32Load            = 0x28
	opI64Store32         = 0x3e
	opMemorySize         = 0x3f
	opMemoryGrow         = 0x40
	opI32Const           = 0x41
	opI64Const           = 0x42
	opF32Const           = 0x43
	opF64Const           = 0x44
	opI32Eqz             = 0x45
	opI64LtS             = 0x53
	opI32Add             = 0x6a
	opI32Sub             = 0x6b
	opI32Mul             = 0x6c
	opI64Add             = 0x7c
	opI64Sub             = 0x7d
	opI64Mul             = 0x7e
	opI64ShrU            = 0x88
	opI64ExtendI32U      = 0xad
	opI64Extend32S       = 0xc4
	opRefNull            = 0xd0
	opRefIsNull          = 0xd1
	opRefFunc            = 0xd2

	prefixGC      = 0xfb
	prefixMisc    = 0xfc
	prefixSIMD    = 0xfd
	prefixThreads = 0xfe

	opMemoryInit = 0xfc08
	opDataDrop   = 0xfc09
	opMemoryCopy = 0xfc0a
	opMemoryFill = 0xfc0b
	opTableInit  = 0xfc0c
	opElemDrop   = 0xfc0d
	opTableCopy  = 0xfc0e
	opTableGrow  = 0xfc0f
	opTableSize  = 0xfc10
	opTableFill  = 0xfc11
	opV128Const  = 0xfd0c
)

// unassignedSIMD lists the holes in the numbering of SIMD instructions.
var unassignedSIMD = []uint32{
	0x9a, 0xa2, 0xa5, 0xa6, 0xaf, 0xb0, 0xb2, 0xb3, 0xb4, 0xbb,
	0xc2, 0xc5, 0xc6, 0xcf, 0xd0, 0xd2, 0xd3, 0xd4, 0xe2, 0xee,
}

type instruction struct {
	op         uint32
	index      uint32 // the function, type, global or label that it names, or the value of an i32.const
	immediates []byte
}

// appendTo writes the opcode in its shortest form. wazero reads only one byte
// after a prefix, so a padded opcode would mean one thing here and another there.
func (in instruction) appendTo(out []byte) []byte {
	if in.op > 0xff {
		out = appendUint(append(out, byte(in.op>>8)), in.op&0xff)
	} else {
		out = append(out, byte(in.op))
	}
	return append(out, in.immediates...)
}

// instruction decodes the next instruction, and checks those of its indexes
// that the rewrite could bring into range.
func (m *module) instruction(r *reader) instruction {
	in := instruction{op: opcode(r)}
	start := r.pos
	switch in.op {
	case opUnreachable, opNop, opElse, opEnd, opReturn, opDrop, opSelect, opRefIsNull:
	case opBlock, opLoop, opIf:
		m.blockType(r)
	case opBr, opBrIf, opLocalGet, opLocalSet, opLocalTee, opTableGet, opTableSet,
		opDataDrop, opElemDrop, opTableGrow, opTableSize, opTableFill:
		in.index = r.u32()
	case opBrTable:
		for range r.count() + 1 {
			r.u32()
		}
	case opCall, opReturnCall, opRefFunc:
		in.index = r.index("function", len(m.funcs))
	case opCallIndirect, opReturnCallIndirect:
		in.index = r.index("type", len(m.types))
		r.u32()
	case opGlobalGet, opGlobalSet:
		in.index = r.index("global", m.globals)
	case opSelectTyped:
		if r.byte() != 1 {
			r.invalid("a select must have one result")
		}
		r.valueType()
	case opI32Const:
		in.index = uint32(r.signed(32))
	case opI64Const:
		r.signed(64)
	case opF32Const:
		r.bytes(4)
	case opF64Const:
		r.bytes(8)
	case opRefNull:
		r.refType()
	case opMemorySize, opMemoryGrow, opMemoryFill:
		memoryIndex(r)
	case opMemoryCopy:
		memoryIndex(r)
		memoryIndex(r)
	case opMemoryInit:
		r.u32()
		memoryIndex(r)
	case opTableInit, opTableCopy:
		r.u32()
		r.u32()
	case 0x06, 0x07, 0x08, 0x09, 0x0a, 0x18, 0x19, 0x1f: // try, catch, throw and their kin
		exceptions.refuse()
	case 0x14, 0x15, 0xd3, 0xd4, 0xd5, 0xd6, prefixGC: // call_ref, br_on_null and their kin
		gc.refuse()
	case prefixThreads:
		threads.refuse()
	default:
		switch {
		case in.op >= opI32Eqz && in.op <= opI64Extend32S: // arithmetic
		case in.op >= opI32Load && in.op <= opI64Store32:
			memoryArgument(r)
		case in.op>>8 == prefixMisc: // saturating conversions
		case in.op>>8 == prefixSIMD:
			simdImmediates(r, byte(in.op))
		default:
			r.invalid("unknown opcode 0x%02x", in.op)
		}
	}
	in.immediates = r.since(start)
	return in
}

func opcode(r *reader) uint32 {
	first := uint32(r.byte())
	if first != prefixMisc && first != prefixSIMD {
		return first
	}
	second := r.u32()
	switch {
	case first == prefixMisc && second <= opTableFill&0xff:
	case first == prefixSIMD && second <= 0xff && !slices.Contains(unassignedSIMD, second):
	case first == prefixSIMD && second >= 0x100 && second <= 0x113:
		relaxedSIMD.refuse()
	default:
		r.invalid("unknown opcode 0x%02x 0x%02x", first, second)
	}
	return first<<8 | second
}

// isShorthand reports whether a block type that starts with b is empty or a
// single result, as opposed to a type index.
func isShorthand(b byte) bool { return b >= typeEmpty && b < 0x80 }

func (m *module) blockType(r *reader) {
	switch b := r.peek(); {
	case b == typeEmpty:
		r.byte()
	case isShorthand(b):
		r.valueType()
	default:
		if t := r.signed(33); t < 0 || t >= int64(len(m.types)) {
			r.invalid("type %d is not declared", t)
		}
	}
}

func memoryIndex(r *reader) {
	if r.byte() != 0 {
		multiMemory.refuse()
	}
}

func memoryArgument(r *reader) {
	const namesMemory = 1 << 6
	switch alignment := r.u32(); {
	case alignment&namesMemory != 0:
		multiMemory.refuse()
	case alignment > 4:
		r.invalid("an alignment of 2^%d is too large", alignment)
	}
	r.u32()
}

func simdImmediates(r *reader, op byte) {
	switch {
	case op <= 0x0b, op == 0x5c, op == 0x5d: // loads and stores
		memoryArgument(r)
	case op == 0x0c, op == 0x0d: // const and shuffle
		r.bytes(16)
	case op >= 0x15 && op <= 0x22: // extract or replace a lane
		r.byte()
	case op >= 0x54 && op <= 0x5b: // load or store a lane
		memoryArgument(r)
		r.byte()
	}
}
