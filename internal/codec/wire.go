package codec

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// ErrMalformed is the error for a blob that nothing here could have written.
var ErrMalformed = errors.New("a stored value is malformed")

// coder writes or reads the fields of a message, so that one function serves both ways.
// Its callers name the fields by ascending tag. After a fault it has err, and finds no more.
type coder struct {
	reading bool
	blob    []byte // what has been written, or what is left to read
	err     error
}

func reader(blob []byte) coder { return coder{reading: true, blob: blob} }

// putTag and putInt use package binary, whose varints are the same and are inlined.
func (c *coder) putTag(tag protowire.Number, kind protowire.Type) {
	c.blob = binary.AppendUvarint(c.blob, protowire.EncodeTag(tag, kind))
}

func (c *coder) putInt(n int64) { c.blob = binary.AppendVarint(c.blob, n) }

// advance moves past the n bytes that protowire has consumed; it gives a fault as a negative n.
func (c *coder) advance(n int) {
	if n < 0 {
		c.blob, c.err = nil, ErrMalformed
		return
	}
	c.blob = c.blob[n:]
}

// seek moves to the value of a field, past those with lower tags, and reports whether it is
// there. One of another wire type is a fault.
func (c *coder) seek(tag protowire.Number, kind protowire.Type) bool {
	found, ok := c.seekAny(tag)
	if ok && found != kind {
		c.advance(-1)
	}
	return ok && found == kind
}

func (c *coder) seekAny(tag protowire.Number) (kind protowire.Type, ok bool) {
	for len(c.blob) > 0 {
		found, kind, n := protowire.ConsumeTag(c.blob)
		if found > tag {
			break
		}
		if c.advance(n); found == tag {
			return kind, true
		}
		c.advance(protowire.ConsumeFieldValue(found, kind, c.blob))
	}
	return 0, false
}

func (c *coder) takeInt() int64 {
	value, n := protowire.ConsumeVarint(c.blob)
	c.advance(n)
	return protowire.DecodeZigZag(value)
}

// takeBytes returns a view of the blob.
func (c *coder) takeBytes() []byte {
	value, n := protowire.ConsumeBytes(c.blob)
	c.advance(n)
	return value
}

func number[T ~int | ~int64](c *coder, tag protowire.Number, n *T) {
	switch {
	case c.reading && c.seek(tag, protowire.VarintType):
		*n = T(c.takeInt())
	case !c.reading && *n != 0:
		c.putTag(tag, protowire.VarintType)
		c.putInt(int64(*n))
	}
}

func flag(c *coder, tag protowire.Number, b *bool) {
	var n int
	if *b {
		n = 1
	}
	number(c, tag, &n)
	if c.reading {
		*b = n != 0
	}
}

// text need not be UTF-8.
func text[T ~string](c *coder, tag protowire.Number, s *T) {
	switch {
	case c.reading && c.seek(tag, protowire.BytesType):
		*s = T(c.takeBytes())
	case !c.reading && *s != "":
		c.putTag(tag, protowire.BytesType)
		c.blob = append(binary.AppendUvarint(c.blob, uint64(len(*s))), *s...)
	}
}

// data tells nil from empty. What it reads is a view of the blob.
func data(c *coder, tag protowire.Number, b *[]byte) {
	switch {
	case c.reading && c.seek(tag, protowire.BytesType):
		*b = slices.Clip(c.takeBytes())
	case !c.reading && *b != nil:
		c.putTag(tag, protowire.BytesType)
		c.blob = protowire.AppendBytes(c.blob, *b)
	}
}

// takeShort reads as data does. It is quick if the field comes next, and its tag and its length
// take a byte each.
func (c *coder) takeShort(tag protowire.Number) (value []byte) {
	b := c.blob
	if len(b) < 2 || uint64(b[0]) != protowire.EncodeTag(tag, protowire.BytesType) || b[1] >= 0x80 || len(b) < 2+int(b[1]) {
		data(c, tag, &value)
		return value
	}
	end := 2 + int(b[1])
	c.blob = b[end:]
	return b[2:end:end]
}

// instant is Unix nanoseconds in 64 bits, which reach from 1678 to 2262. Any other time is a
// packed pair of numbers, its seconds and nanoseconds. It is read in UTC.
func instant(c *coder, tag protowire.Number, t *time.Time) {
	const reach = math.MaxInt64/int64(time.Second) - 1
	switch seconds := t.Unix(); {
	case c.reading:
		c.takeInstant(tag, t)
	case -reach < seconds && seconds < reach:
		c.putTag(tag, protowire.Fixed64Type)
		c.blob = binary.LittleEndian.AppendUint64(c.blob, uint64(t.UnixNano()))
	case !t.IsZero():
		start := c.open(tag)
		c.putInt(seconds)
		c.putInt(int64(t.Nanosecond()))
		c.close(start)
	}
}

func (c *coder) takeInstant(tag protowire.Number, t *time.Time) {
	switch kind, ok := c.seekAny(tag); {
	case ok && kind == protowire.Fixed64Type:
		nanos, n := protowire.ConsumeFixed64(c.blob)
		c.advance(n)
		*t = time.Unix(0, int64(nanos)).UTC()
	case ok:
		c.enter(func() {
			seconds := c.takeInt()
			*t = time.Unix(seconds, c.takeInt()).UTC()
		})
	}
}

// failure keeps only the text of an error.
func failure(c *coder, tag protowire.Number, err *error) {
	switch {
	case c.reading && c.seek(tag, protowire.BytesType):
		*err = errors.New(string(c.takeBytes()))
	case !c.reading && *err != nil:
		c.putTag(tag, protowire.BytesType)
		c.blob = protowire.AppendString(c.blob, (*err).Error())
	}
}

// message holds what fields writes, and reports whether it was there.
func message(c *coder, tag protowire.Number, fields func()) bool {
	switch {
	case !c.reading:
		start := c.open(tag)
		fields()
		c.close(start)
	case c.seek(tag, protowire.BytesType):
		c.enter(fields)
	default:
		return false
	}
	return true
}

func optional[T any](c *coder, tag protowire.Number, p **T, fields func(*T)) {
	switch {
	case c.reading && c.seek(tag, protowire.BytesType):
		*p = new(T)
		c.enter(func() { fields(*p) })
	case !c.reading && *p != nil:
		message(c, tag, func() { fields(*p) })
	}
}

func list[T any](c *coder, tag protowire.Number, items *[]T, fields func(*T)) {
	for c.reading && c.seek(tag, protowire.BytesType) {
		*items = append(*items, *new(T))
		c.enter(func() { fields(&(*items)[len(*items)-1]) })
	}
	for i := 0; !c.reading && i < len(*items); i++ {
		message(c, tag, func() { fields(&(*items)[i]) })
	}
}

func texts(c *coder, tag protowire.Number, items *[]string) {
	list(c, tag, items, func(item *string) { text(c, 1, item) })
}

// enter lets read see only the inside of the value that comes next.
func (c *coder) enter(read func()) {
	inside := c.takeBytes()
	rest := c.blob
	c.blob = inside
	read()
	c.blob = rest
}

// open starts a value whose length is not yet known, with room for a length of one byte.
func (c *coder) open(tag protowire.Number) (start int) {
	c.putTag(tag, protowire.BytesType)
	c.blob = append(c.blob, 0)
	return len(c.blob)
}

// close fills in the length, and moves the value if that takes more room.
func (c *coder) close(start int) {
	length := uint64(len(c.blob) - start)
	if length < 0x80 {
		c.blob[start-1] = byte(length)
		return
	}
	var room [10]byte
	c.blob = slices.Replace(c.blob, start-1, start, protowire.AppendVarint(room[:0], length)...)
}
