// Package transfer copies all of one journal into another.
package transfer

import (
	"context"

	"github.com/wasched/wasched/scheduler/journal"
)

// A batch is sent when it reaches either size.
const (
	batchRecords = 2000
	batchBytes   = 4 << 20
)

// itemOverhead is about the memory that a line or a value takes besides its bytes.
const itemOverhead = 64

// Source is a journal that can be copied. It must not change meanwhile.
type Source interface {
	journal.Journal
	JobsWithValues(ctx context.Context) ([]string, error)
}

// Counts says how much was read.
type Counts struct {
	Jobs    int `json:"jobs"`
	Records int `json:"records"`
	Lines   int `json:"log_lines"`
	Values  int `json:"values"`
}

// copier gathers what it reads into batches of bounded size.
type copier struct {
	from   Source
	commit func(*journal.Batch) error
	batch  journal.Batch
	bytes  int // roughly, in batch
	done   Counts
}

// Copy hands commit the batches that make an empty journal like from. Its memory grows with
// the number of jobs, and not with their records, logs or values.
func Copy(ctx context.Context, from Source, commit func(*journal.Batch) error) (Counts, error) {
	c := copier{from: from, commit: commit}
	// The states go first, while there is nothing for their Keep to drop.
	for _, part := range []func(context.Context) error{c.states, c.records, c.values} {
		if err := part(ctx); err != nil {
			return Counts{}, err
		}
		if err := c.flush(); err != nil {
			return Counts{}, err
		}
	}
	return c.done, nil
}

func (c *copier) states(ctx context.Context) error {
	s, err := c.from.Load(ctx)
	c.batch = journal.Batch{LastRun: s.LastRun, Jobs: s.Jobs, Queued: s.Queued}
	c.done.Jobs = len(s.Jobs)
	return err
}

func (c *copier) records(ctx context.Context) error {
	return EachRecord(ctx, c.from.History, func(r journal.Record) error {
		lines, err := c.from.Log(ctx, r.Run, 0)
		if err != nil {
			return err
		}
		c.batch.Records = append(c.batch.Records, r)
		if len(lines) > 0 {
			c.batch.Logs = append(c.batch.Logs, journal.Output{Run: r.Run, Lines: lines})
		}
		if r.Parcel != 0 || r.OutputBytes > 0 {
			data, err := journal.DataOf(ctx, c.from, r.Run)
			if err != nil {
				return err
			}
			c.batch.Data, c.bytes = append(c.batch.Data, data), c.bytes+int(data.Size())
		}
		c.done.Records++
		c.done.Lines += len(lines)
		for _, line := range lines {
			c.bytes += itemOverhead + len(line.Text)
		}
		return c.flushIfFull()
	})
}

// History is a journal's method of that name.
type History func(context.Context, journal.Query) ([]journal.Record, error)

// EachRecord visits all records, the newest first, and holds few at a time.
func EachRecord(ctx context.Context, history History, visit func(journal.Record) error) error {
	for q := (journal.Query{Limit: batchRecords}); ; {
		page, err := history(ctx, q)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, r := range page {
			if err := visit(r); err != nil {
				return err
			}
			q.Before = r.Run
		}
	}
}

func (c *copier) values(ctx context.Context) error {
	jobs, err := c.from.JobsWithValues(ctx)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		values, err := c.from.Values(ctx, job)
		if err != nil {
			return err
		}
		c.batch.Changes = append(c.batch.Changes, journal.Change{Job: job, Set: values})
		c.done.Values += len(values)
		for key, value := range values {
			c.bytes += itemOverhead + len(key) + len(value)
		}
		if err := c.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) flushIfFull() error {
	if len(c.batch.Records) < batchRecords && c.bytes < batchBytes {
		return nil
	}
	return c.flush()
}

func (c *copier) flush() error {
	err := c.commit(&c.batch)
	c.batch, c.bytes = journal.Batch{}, 0
	return err
}
