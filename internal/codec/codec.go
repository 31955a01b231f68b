// Package codec turns what a journal holds into the blobs that SQLite and PostgreSQL store.
//
// A blob is a message in the wire format of Protocol Buffers, with its fields by ascending
// tag. A zero field is left out, and a reader passes over tags that it does not know, so a
// field can be added without a migration. No blob is nil.
package codec

import "github.com/wasched/wasched/scheduler/journal"

// usualSize is room for most blobs.
const usualSize = 128

func writer(to []byte) coder {
	if to == nil {
		to = make([]byte, 0, usualSize)
	}
	return coder{blob: to}
}

// AppendRecord appends the blob of a record, which lacks its run id.
func AppendRecord(to []byte, r *journal.Record) []byte {
	c := writer(to)
	c.record(r)
	return c.blob
}

// DecodeRecord undoes [AppendRecord].
func DecodeRecord(run int64, blob []byte) (journal.Record, error) {
	c, r := reader(blob), journal.Record{Run: run}
	c.record(&r)
	return r, c.err
}

// Heading returns views of the two fields by which the blob of a record is found.
func Heading(record []byte) (status, job []byte) {
	c := reader(record)
	return c.takeShort(tagStatus), c.takeShort(tagJob)
}

// AppendProgress appends the blob of a job's progress, which lacks its name.
func AppendProgress(to []byte, s *journal.JobState) []byte {
	c := writer(to)
	c.progress(s)
	return c.blob
}

// DecodeProgress undoes [AppendProgress].
func DecodeProgress(job string, blob []byte) (journal.JobState, error) {
	c, s := reader(blob), journal.JobState{Job: job}
	c.progress(&s)
	return s, c.err
}

// Keep returns that field of a job's progress, and decodes no other.
func Keep(progress []byte) (keep int) {
	c := reader(progress)
	number(&c, tagKeep, &keep)
	return keep
}

// EncodeQueued returns the blob of a queued run, which lacks its key.
func EncodeQueued(q *journal.Queued) []byte {
	c := writer(nil)
	c.queued(q)
	return c.blob
}

// DecodeQueued undoes [EncodeQueued].
func DecodeQueued(job string, seq int64, blob []byte) (journal.Queued, error) {
	c, q := reader(blob), journal.Queued{Job: job, Seq: seq}
	c.queued(&q)
	return q, c.err
}

// AppendLines appends the blob of some lines of a log.
func AppendLines(to []byte, lines []journal.Line) []byte {
	c := writer(to)
	c.lines(&lines)
	return c.blob
}

// EncodeLines returns the blob of some lines of a log.
func EncodeLines(lines []journal.Line) []byte { return AppendLines(nil, lines) }

// DecodeLines undoes [EncodeLines].
func DecodeLines(blob []byte) (lines []journal.Line, err error) {
	c := reader(blob)
	c.lines(&lines)
	return lines, c.err
}

// DataSkip is the place of a run's data among the pieces of its log. So it is counted, capped
// and deleted with that.
const DataSkip = -1

// AppendData appends the blob of a run's data, which lacks its run id.
func AppendData(to []byte, d *journal.Data) []byte {
	c := writer(to)
	c.runData(d)
	return c.blob
}

// DecodeData undoes [AppendData]. Its bytes are views of the blob.
func DecodeData(run int64, blob []byte) (journal.Data, error) {
	c, d := reader(blob), journal.Data{Run: run}
	c.runData(&d)
	return d, c.err
}

// EncodeTicket returns the blob of a ticket.
func EncodeTicket(t journal.Ticket) []byte {
	c := writer(nil)
	c.ticket(&t)
	return c.blob
}

// DecodeTicket undoes [EncodeTicket].
func DecodeTicket(blob []byte) (t journal.Ticket, err error) {
	c := reader(blob)
	c.ticket(&t)
	return t, c.err
}

// EncodeOutcome returns the blob of an outcome. Of its Err it keeps the text.
func EncodeOutcome(o journal.Outcome) []byte {
	c := writer(nil)
	c.outcome(&o)
	return c.blob
}

// DecodeOutcome undoes [EncodeOutcome]. The values of its Changes are views of the blob.
func DecodeOutcome(blob []byte) (o journal.Outcome, err error) {
	c := reader(blob)
	c.outcome(&o)
	return o, c.err
}
