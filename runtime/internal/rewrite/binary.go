package rewrite

import (
	"encoding/binary"
	"fmt"
	"unicode/utf8"
)

// Value types.
const (
	typeI32       = 0x7f
	typeI64       = 0x7e
	typeV128      = 0x7b
	typeFuncref   = 0x70
	typeExternref = 0x6f
	typeFunc      = 0x60
	typeEmpty     = 0x40 // of a block
)

// A reader decodes data[pos:], and refuses the module at the first fault.
// data always begins where the file does, so pos is an offset worth reporting.
type reader struct {
	data []byte
	pos  int
}

func (r *reader) invalid(format string, args ...any) {
	refuse("the module is invalid near byte %d: %s; build or copy it again", r.pos, fmt.Sprintf(format, args...))
}

func (r *reader) left() int { return len(r.data) - r.pos }

// since returns what was read from start on.
func (r *reader) since(start int) []byte { return r.data[start:r.pos] }

func (r *reader) finish() {
	if r.left() > 0 {
		r.invalid("%d bytes are left over", r.left())
	}
}

func (r *reader) peek() byte {
	if r.left() == 0 {
		r.invalid("it is cut short")
	}
	return r.data[r.pos]
}

func (r *reader) byte() byte {
	b := r.peek()
	r.pos++
	return b
}

func (r *reader) bytes(n int) []byte {
	if n > r.left() {
		r.invalid("it is cut short")
	}
	r.pos += n
	return r.since(r.pos - n)
}

func (r *reader) u32() uint32 {
	var v uint32
	for shift := 0; ; shift += 7 {
		b := r.byte()
		if shift == 28 && b > 0x0f {
			r.invalid("an integer is too large")
		}
		v |= uint32(b&0x7f) << shift
		if b < 0x80 {
			return v
		}
	}
}

// signed reads a signed integer of the given width.
func (r *reader) signed(bits int) int64 {
	var v int64
	for shift := 0; ; shift += 7 {
		b := r.byte()
		group := int64(int8(b<<1) >> 1)
		if room := bits - shift; room <= 7 {
			if sign := group >> (room - 1); b >= 0x80 || sign != 0 && sign != -1 {
				r.invalid("an integer is too large")
			}
		}
		if b < 0x80 {
			return v | group<<shift
		}
		v |= int64(b&0x7f) << shift
	}
}

// count reads the length of something whose items take at least a byte each.
func (r *reader) count() int {
	n := r.u32()
	if int64(n) > int64(r.left()) {
		r.invalid("it is cut short, with a length of %d where %d bytes remain", n, r.left())
	}
	return int(n)
}

// sized reads a length, and returns a reader of that many bytes.
func (r *reader) sized() *reader {
	n := r.count()
	r.pos += n
	return &reader{data: r.data[:r.pos], pos: r.pos - n}
}

func (r *reader) name() string {
	name := r.bytes(r.count())
	if !utf8.Valid(name) {
		r.invalid("a name is not UTF-8")
	}
	return string(name)
}

// index reads an index into a space that held count things as written.
func (r *reader) index(what string, count int) uint32 {
	i := r.u32()
	if int64(i) >= int64(count) {
		r.invalid("%s %d is not declared", what, i)
	}
	return i
}

func (r *reader) valueType() byte {
	t := r.byte()
	switch {
	case t >= typeV128 && t <= typeI32, t == typeFuncref, t == typeExternref:
	case t == 0x69, t == 0x74: // exnref and its bottom type
		exceptions.refuse()
	case t == 0x63, t == 0x64, t >= 0x6a && t <= 0x73:
		gc.refuse()
	default:
		r.invalid("unknown type 0x%02x", t)
	}
	return t
}

func (r *reader) refType() byte {
	t := r.valueType()
	if t != typeFuncref && t != typeExternref {
		r.invalid("type 0x%02x is not a reference", t)
	}
	return t
}

func appendUint[T int | uint32](b []byte, v T) []byte {
	return binary.AppendUvarint(b, uint64(v))
}

func appendSigned(b []byte, v int64) []byte {
	for v < -64 || v > 63 {
		b = append(b, byte(v)|0x80)
		v >>= 7
	}
	return append(b, byte(v)&0x7f)
}

func appendSized[T string | []byte](b []byte, content T) []byte {
	return append(appendUint(b, len(content)), content...)
}

// A vector is an encoded list that can still grow.
type vector struct {
	count int
	items []byte
}

func (v *vector) add(item []byte) {
	v.count++
	v.items = append(v.items, item...)
}

func (v *vector) encode() []byte {
	return append(appendUint(nil, v.count), v.items...)
}
