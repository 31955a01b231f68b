package sqlite

import (
	"encoding/binary"

	"github.com/wasched/wasched/internal/codec"
	"github.com/wasched/wasched/scheduler/journal"
)

// encoder appends the values that lists, entries, pieces and edits are made of.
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

// decoder reads what an encoder wrote. After a fault it has err, and yields zeros.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) more() bool { return len(d.rest) > 0 }

func (d *decoder) fail() { d.rest, d.err = nil, codec.ErrMalformed }

func (d *decoder) int() int64 {
	if len(d.rest) > 0 && d.rest[0]&0x81 == 0 { // from 0 to 63, as most are
		n := d.rest[0] >> 1
		d.rest = d.rest[1:]
		return int64(n)
	}
	n, size := binary.Varint(d.rest)
	if size <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

// bytes returns a view, which appending to will not overwrite what follows.
func (d *decoder) bytes() []byte {
	n := d.int()
	if n < 0 || n > int64(len(d.rest)) {
		d.fail()
		return nil
	}
	b := d.rest[:n:n]
	d.rest = d.rest[n:]
	return b
}

func (e *encoder) piece(skip int, lines []byte) {
	e.int(int64(skip))
	e.bytes(lines)
}

// joinPieces returns the lines of a log.
func joinPieces(pieces []byte) (lines []journal.Line, err error) {
	d := decoder{rest: pieces}
	for d.more() {
		skip, blob := d.int(), d.bytes()
		if skip != int64(len(lines)) {
			continue
		}
		more, err := codec.DecodeLines(blob)
		if err != nil {
			return nil, err
		}
		lines = append(lines, more...)
	}
	return lines, d.err
}

// findData returns the blob of a run's data, or nil.
func findData(pieces []byte) (blob []byte, err error) {
	d := decoder{rest: pieces}
	for d.more() {
		if skip, piece := d.int(), d.bytes(); skip == codec.DataSkip {
			blob = piece
		}
	}
	return blob, d.err
}

// entry is what a block holds of one run. The zero entry is a run not there.
type entry struct {
	record  []byte
	spilled bool // the table logs has the pieces before these
	pieces  []byte
}

func (e *encoder) entry(en entry) {
	e.bytes(en.record)
	e.bool(en.spilled)
	*e = append(*e, en.pieces...)
}

// decodeEntry returns no record for a malformed entry.
func decodeEntry(value []byte) entry {
	d := decoder{rest: value}
	en := entry{record: d.bytes(), spilled: d.int() != 0}
	en.pieces = d.rest
	return en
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
