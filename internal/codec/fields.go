package codec

import "github.com/wasched/wasched/scheduler/journal"

// This file is the format. To store a new field, add a last line to its type's function, with
// the next tag. A tag that has been released is never changed, or used again.

// The fields that are also read by themselves.
const (
	tagKeep   = 1
	tagStatus = 2
	tagJob    = 3
)

// record leaves out the run id, which is its key. That has the tag 1, in recordWithRun.
func (c *coder) record(r *journal.Record) {
	text(c, tagStatus, &r.Status)
	text(c, tagJob, &r.Job)
	instant(c, 4, &r.Due)
	instant(c, 5, &r.Started)
	number(c, 6, &r.Duration)
	number(c, 7, &r.ExitCode)
	number(c, 8, &r.Attempt)
	text(c, 9, &r.Cause)
	number(c, 10, &r.PeakMemory)
	text(c, 11, &r.Error)
	number(c, 12, &r.Count)
	instant(c, 13, &r.LastDue)
	text(c, 14, &r.Node)
	number(c, 15, &r.Origin)
	text(c, 16, &r.Digest)
	number(c, 17, &r.Timeout)
	number(c, 18, &r.MemoryBudget)
	text(c, 19, &r.Parents)
	number(c, 20, &r.RetryOf)
	text(c, 21, &r.By)
	number(c, 22, &r.Parcel)
	number(c, 23, &r.InputBytes)
	number(c, 24, &r.OutputBytes)
	flag(c, 25, &r.SecretInput)
}

func (c *coder) recordWithRun(r *journal.Record) {
	number(c, 1, &r.Run)
	c.record(r)
}

// progress leaves out the job's name, which is its key.
func (c *coder) progress(s *journal.JobState) {
	number(c, tagKeep, &s.Keep)
	text(c, 2, &s.Rule)
	text(c, 3, &s.RuleText)
	instant(c, 4, &s.Cursor)
	list(c, 5, &s.Waiting, c.waiting)
	text(c, 6, &s.LastStatus)
	instant(c, 7, &s.LastDue)
	instant(c, 8, &s.LastEnded)
	instant(c, 9, &s.LastOK)
	number(c, 10, &s.StartSeq)
	number(c, 11, &s.EndSeq)
	number(c, 12, &s.Version)
	flag(c, 13, &s.Paused)
	instant(c, 14, &s.Wake)
	instant(c, 15, &s.Left)
	text(c, 16, &s.Owed)
	instant(c, 17, &s.Edited)
	optional(c, 18, &s.Trouble, c.recordWithRun)
	text(c, 19, &s.Alarm)
	text(c, 20, &s.Fault)
	text(c, 21, &s.Told)
	list(c, 22, &s.Notices, c.notice)
	instant(c, 23, &s.Joining)
	number(c, 24, &s.LastRun)
	flag(c, 25, &s.Unkept)
}

func (c *coder) waiting(w *journal.Waiting) {
	instant(c, 1, &w.Due)
	instant(c, 2, &w.LastDue)
	number(c, 3, &w.Count)
	text(c, 4, &w.Cause)
	number(c, 5, &w.Attempt)
	instant(c, 6, &w.At)
	number(c, 7, &w.Run)
	number(c, 8, &w.Origin)
	number(c, 9, &w.Parcel)
	number(c, 10, &w.RetryOf)
	text(c, 11, &w.By)
}

func (c *coder) notice(n *journal.Notice) {
	text(c, 1, &n.Event)
	message(c, 2, func() { c.recordWithRun(&n.Record) })
}

// queued leaves out Job and Seq, which are its key.
func (c *coder) queued(q *journal.Queued) {
	message(c, 1, func() { c.waiting(&q.Waiting) })
	flag(c, 2, &q.Settled)
	text(c, 3, &q.Rule)
	instant(c, 4, &q.Tally.First)
	number(c, 5, &q.Tally.Total)
	number(c, 6, &q.Tally.Parallel)
	number(c, 7, &q.Tally.Failed)
	optional(c, 8, &q.Part, c.input)
	texts(c, 9, &q.Delivery)
}

func (c *coder) input(in *journal.Input) {
	texts(c, 1, &in.Args)
	flag(c, 2, &in.HasArgs)
	texts(c, 3, &in.Env)
	data(c, 4, &in.Stdin)
	list(c, 5, &in.Parents, func(p *journal.Parent) {
		text(c, 1, &p.Job)
		number(c, 2, &p.Run)
		data(c, 3, &p.Output)
	})
	flag(c, 6, &in.HasProof)
}

// runData leaves out the run id, which is its key.
func (c *coder) runData(d *journal.Data) {
	optional(c, 1, &d.Input, c.input)
	data(c, 2, &d.Output)
}

func (c *coder) lines(lines *[]journal.Line) {
	list(c, 1, lines, func(l *journal.Line) {
		instant(c, 1, &l.Time)
		text(c, 2, &l.Stream)
		number(c, 3, &l.Level)
		text(c, 4, &l.Text)
	})
}

// pair is a key and its value. A nil value deletes the key.
func (c *coder) pair(key, value *[]byte) {
	data(c, 1, key)
	data(c, 2, value)
}

func (c *coder) ticket(t *journal.Ticket) {
	number(c, 1, &t.ID)
	text(c, 2, &t.Job)
	instant(c, 3, &t.Due)
	number(c, 4, &t.Attempt)
	text(c, 5, &t.Cause)
	number(c, 6, &t.Origin)
	instant(c, 7, &t.Deadline)
	number(c, 8, &t.Version)
	number(c, 9, &t.Release)
	text(c, 10, &t.Queue)
	text(c, 11, &t.Lock)
	number(c, 12, &t.Memory)
	number(c, 13, &t.Timeout)
	number(c, 14, &t.MinWake)
	number(c, 15, &t.Machine)
	optional(c, 16, &t.Input, c.input)
	number(c, 17, &t.Parcel)
	number(c, 18, &t.RetryOf)
	text(c, 19, &t.By)
	text(c, 20, &t.Digest)
}

func (c *coder) outcome(o *journal.Outcome) {
	text(c, 1, &o.Status)
	failure(c, 2, &o.Err)
	number(c, 3, &o.ExitCode)
	number(c, 4, &o.PeakMemory)
	instant(c, 5, &o.Wake)
	values(c, 6, &o.Changes)
	optional(c, 7, &o.Elsewhere, func(e *journal.Elsewhere) {
		text(c, 1, &e.Node)
		instant(c, 2, &e.Started)
		number(c, 3, &e.Took)
	})
	flag(c, 8, &o.Recalled)
	data(c, 9, &o.Output)
	flag(c, 10, &o.SecretInput)
}
