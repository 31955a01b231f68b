// Package format1 reads the blobs of the first stored format, and says what they are in today's
// terms. It serves only to upgrade a journal, or to read one that has yet to be upgraded.
//
// The fields of a blob follow each other with no tags. A number is a signed varint, text has its
// length before it, and a time is 0, or else its nanoseconds plus 1 and then its Unix seconds.
package format1

import (
	"encoding/binary"
	"log/slog"
	"time"

	"github.com/wasched/wasched/internal/codec"
	"github.com/wasched/wasched/scheduler/journal"
)

// decoder has err after a fault, and yields zeros. Its callers rely on Go making the calls of a
// literal in their order.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) int() int64 {
	n, size := binary.Varint(d.rest)
	if size <= 0 {
		*d = decoder{err: codec.ErrMalformed}
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

// count reads the number of things that follow, each of at least a byte.
func (d *decoder) count() int {
	n := d.int()
	if n < 0 || n > int64(len(d.rest)) {
		*d = decoder{err: codec.ErrMalformed}
		return 0
	}
	return int(n)
}

func (d *decoder) bytes() []byte {
	n := d.count()
	b := d.rest[:n]
	d.rest = d.rest[n:]
	return b
}

func (d *decoder) text() string { return string(d.bytes()) }

// time clamps, since this format took times that JSON cannot write.
func (d *decoder) time() time.Time {
	nanos := d.int()
	if nanos == 0 {
		return time.Time{}
	}
	return journal.Clamp(time.Unix(d.int(), nanos-1).UTC())
}

// Heading is [codec.Heading] for this format.
func Heading(record []byte) (status, job []byte) {
	d := decoder{rest: record}
	return d.bytes(), d.bytes()
}

// Record decodes a record.
func Record(run int64, blob []byte) (journal.Record, error) {
	d := decoder{rest: blob}
	r := d.record(run)
	return r, d.err
}

func (d *decoder) record(run int64) journal.Record {
	return journal.Record{
		Run: run, Status: journal.Status(d.text()), Job: d.text(), Due: d.time(), Started: d.time(),
		Duration: time.Duration(d.int()), ExitCode: int(d.int()), Attempt: int(d.int()), Cause: journal.Cause(d.text()),
		PeakMemory: d.int(), Error: d.text(), Count: d.int(), LastDue: d.time(), Node: d.text(),
	}
}

// State decodes a job's state. [Complete] gives it what this format lacks.
func State(job string, blob []byte) (journal.JobState, error) {
	d := decoder{rest: blob}
	s := journal.JobState{
		Job: job, Keep: int(d.int()), Rule: d.text(), Cursor: d.time(), Paused: d.int() != 0, Wake: d.time(), Left: d.time(),
		LastStatus: journal.Status(d.text()), LastDue: d.time(), LastEnded: d.time(), StartSeq: d.int(), EndSeq: d.int(), Version: d.int(),
	}
	for range d.count() {
		s.Waiting = append(s.Waiting, journal.Waiting{
			Due: d.time(), LastDue: d.time(), Count: d.int(), Cause: journal.Cause(d.text()), Attempt: int(d.int()), At: d.time(), Run: d.int(),
		})
	}
	// The alarm was the status that the last notice had told of, so it is both.
	if alarm := journal.Status(d.text()); alarm != "" {
		s.Alarm, s.Told = eventOf(alarm), eventOf(alarm)
	}
	for range d.count() {
		r := d.record(d.int())
		s.Notices = append(s.Notices, journal.Notice{Event: eventOf(r.Status), Record: r})
	}
	return s, d.err
}

func eventOf(status journal.Status) journal.Standing {
	switch status {
	case journal.OK:
		return journal.StandingOK
	case journal.Missed:
		return journal.StandingMissed
	}
	return journal.StandingFailing
}

// Log joins the pieces of a log. One counts only if as many lines came before it as it says.
func Log(pieces []byte) (lines []journal.Line, err error) {
	d := decoder{rest: pieces}
	for len(d.rest) > 0 {
		follows := d.int() == int64(len(lines))
		for range d.count() {
			line := journal.Line{Time: d.time(), Stream: d.text(), Level: slog.Level(d.int()), Text: d.text()}
			if follows {
				lines = append(lines, line)
			}
		}
	}
	return lines, d.err
}
