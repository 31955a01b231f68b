package sqlite

import (
	"log/slog"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// Each decoder here relies on Go making the calls of a literal in their order.

func (e *encoder) record(r *journal.Record) {
	e.text(string(r.Status))
	e.text(r.Job)
	e.time(r.Due)
	e.time(r.Started)
	e.int(int64(r.Duration))
	e.int(int64(r.ExitCode))
	e.int(int64(r.Attempt))
	e.text(string(r.Cause))
	e.int(r.PeakMemory)
	e.text(r.Error)
	e.int(r.Count)
	e.time(r.LastDue)
	e.text(r.Node)
}

func (d *decoder) record(run int64) journal.Record {
	return journal.Record{
		Run:        run,
		Status:     journal.Status(d.text()),
		Job:        d.text(),
		Due:        d.time(),
		Started:    d.time(),
		Duration:   time.Duration(d.int()),
		ExitCode:   int(d.int()),
		Attempt:    int(d.int()),
		Cause:      journal.Cause(d.text()),
		PeakMemory: d.int(),
		Error:      d.text(),
		Count:      d.int(),
		LastDue:    d.time(),
		Node:       d.text(),
	}
}

// heading returns the fields by which an encoded record is found.
func heading(record []byte) (status, job []byte) {
	d := decoder{rest: record}
	return d.bytes(), d.bytes()
}

func (e *encoder) state(s *journal.JobState) {
	e.int(int64(s.Keep))
	e.text(s.Rule)
	e.time(s.Cursor)
	e.bool(s.Paused)
	e.time(s.Wake)
	e.time(s.Left)
	e.text(string(s.LastStatus))
	e.time(s.LastDue)
	e.time(s.LastEnded)
	e.int(s.StartSeq)
	e.int(s.EndSeq)
	e.int(s.Version)
	e.int(int64(len(s.Waiting)))
	for _, w := range s.Waiting {
		e.time(w.Due)
		e.time(w.LastDue)
		e.int(w.Count)
		e.text(string(w.Cause))
		e.int(int64(w.Attempt))
		e.time(w.At)
		e.int(w.Run)
	}
	e.text(string(s.Alarm))
	e.int(int64(len(s.Notices)))
	for i := range s.Notices {
		e.int(s.Notices[i].Run)
		e.record(&s.Notices[i].Record)
	}
}

func (d *decoder) state(job string) journal.JobState {
	s := journal.JobState{
		Job:        job,
		Keep:       int(d.int()),
		Rule:       d.text(),
		Cursor:     d.time(),
		Paused:     d.int() != 0,
		Wake:       d.time(),
		Left:       d.time(),
		LastStatus: journal.Status(d.text()),
		LastDue:    d.time(),
		LastEnded:  d.time(),
		StartSeq:   d.int(),
		EndSeq:     d.int(),
		Version:    d.int(),
	}
	for range d.count() {
		s.Waiting = append(s.Waiting, journal.Waiting{
			Due:     d.time(),
			LastDue: d.time(),
			Count:   d.int(),
			Cause:   journal.Cause(d.text()),
			Attempt: int(d.int()),
			At:      d.time(),
			Run:     d.int(),
		})
	}
	s.Alarm = journal.Standing(d.text())
	for range d.count() {
		s.Notices = append(s.Notices, journal.Notice{Record: d.record(d.int())})
	}
	return s
}

func (e *encoder) piece(out *journal.Output) {
	e.int(int64(out.Skip))
	e.int(int64(len(out.Lines)))
	for _, line := range out.Lines {
		e.time(line.Time)
		e.text(line.Stream)
		e.int(int64(line.Level))
		e.text(line.Text)
	}
}

// log joins all the pieces that are left.
func (d *decoder) log() []journal.Line {
	var lines []journal.Line
	for d.more() {
		follows := d.int() == int64(len(lines))
		for range d.count() {
			line := journal.Line{Time: d.time(), Stream: d.text(), Level: slog.Level(d.int()), Text: d.text()}
			if follows {
				lines = append(lines, line)
			}
		}
	}
	return lines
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

// decodeEntry leaves it to the decoding of the record to report a malformed one.
func decodeEntry(value []byte) entry {
	d := decoder{rest: value}
	en := entry{record: d.bytes(), spilled: d.int() != 0}
	en.pieces = d.rest
	return en
}
