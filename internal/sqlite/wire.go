package sqlite

import (
	"encoding/binary"
	"time"
)

const errMalformed = damage("a stored value is malformed")

// encoder appends the values that blobs are made of.
type encoder []byte

func (e *encoder) int(n int64) { *e = binary.AppendVarint(*e, n) }

func (e *encoder) bool(b bool) {
	if b {
		e.int(1)
	} else {
		e.int(0)
	}
}

func (e *encoder) bytes(b []byte) {
	e.int(int64(len(b)))
	*e = append(*e, b...)
}

func (e *encoder) text(s string) {
	e.int(int64(len(s)))
	*e = append(*e, s...)
}

func (e *encoder) time(t time.Time) {
	if t.IsZero() {
		e.int(0)
		return
	}
	e.int(int64(t.Nanosecond()) + 1)
	e.int(t.Unix())
}

// decoder reads what an encoder wrote. After a fault it has err, and yields zeros.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) more() bool { return len(d.rest) > 0 }

func (d *decoder) fail() { d.rest, d.err = nil, errMalformed }

func (d *decoder) int() int64 {
	n, size := binary.Varint(d.rest)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

// count reads the number of things that follow, each of at least a byte.
func (d *decoder) count() int {
	n := d.int()
	if n < 0 || n > int64(len(d.rest)) {
		d.fail()
		return 0
	}
	return int(n)
}

// bytes returns a view, which appending to will not overwrite what follows.
func (d *decoder) bytes() []byte {
	n := d.count()
	b := d.rest[:n:n]
	d.rest = d.rest[n:]
	return b
}

func (d *decoder) text() string { return string(d.bytes()) }

func (d *decoder) time() time.Time {
	nanos := d.int()
	if nanos == 0 {
		return time.Time{}
	}
	return time.Unix(d.int(), nanos-1).UTC()
}

// item is one element of a list.
type item struct {
	run   int64
	value []byte
}

// appendItems decodes a list onto items.
func appendItems(items []item, list []byte) ([]item, error) {
	d := decoder{rest: list}
	for run := int64(0); d.more(); {
		run += d.int()
		items = append(items, item{run, d.bytes()})
	}
	return items, d.err
}

// merge appends a list with the value of each of the ascending runs replaced by
// update(i, old), where i indexes runs. A nil value stands for none, both ways.
func (e *encoder) merge(list []item, runs []int64, update func(i int, old []byte) []byte) {
	var last int64
	put := func(run int64, value []byte) {
		if value != nil {
			e.int(run - last)
			e.bytes(value)
			last = run
		}
	}
	for i, run := range runs {
		var old []byte
		for ; len(list) > 0 && list[0].run <= run; list = list[1:] {
			if list[0].run == run {
				old = list[0].value
			} else {
				put(list[0].run, list[0].value)
			}
		}
		put(run, update(i, old))
	}
	for _, it := range list {
		put(it.run, it.value)
	}
}
