package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/scheduler/journal"
)

// Reasons why [DB.Import] refuses. Test for them with [errors.Is].
var (
	ErrLed      = errors.New("the cluster has a leader")
	ErrHasState = errors.New("the database already has state")
)

// A batch of an import is sent when it reaches either size.
const (
	importRecords = 1000
	importBytes   = 4 << 20
)

// itemOverhead is about the memory that a line or a value takes besides its bytes.
const itemOverhead = 64

// Source is a journal that can be copied. It must not change meanwhile.
type Source interface {
	journal.Journal
	JobsWithValues(ctx context.Context) ([]string, error)
}

// Imported counts what was copied.
type Imported struct {
	Jobs    int `json:"jobs"`
	Records int `json:"records"`
	Lines   int `json:"log_lines"`
	Values  int `json:"values"`
}

// Import copies all of a journal into a migrated database without state, or else
// nothing. It holds the leader's lock meanwhile. Its memory grows with the number
// of jobs, and not with their records, logs or values.
func (db *DB) Import(ctx context.Context, from Source) (Imported, error) {
	snapshot, err := from.Load(ctx)
	if err != nil {
		return Imported{}, err
	}
	conn, err := db.Connect(ctx, "wasched migrate")
	if err != nil {
		return Imported{}, err
	}
	defer func() { _ = conn.Close(ctx) }()
	w, err := db.Lead(ctx, conn)
	if err != nil {
		return Imported{}, err
	}
	if w == nil {
		return Imported{}, fmt.Errorf("%w; migrate into a new database, before any node runs on it", ErrLed)
	}
	defer w.Close()
	var im importer
	err = w.transact(ctx, 0, func(tx pgx.Tx, first *pgx.Batch) error {
		first.Queue(`SET LOCAL idle_in_transaction_session_timeout = '5min'`) // the source's disk may be slow
		first.Queue(`SELECT last_run > 0 OR EXISTS (SELECT FROM jobs) OR EXISTS (SELECT FROM job_values) FROM meta`).QueryRow(wantNoState)
		first.Queue(`UPDATE meta SET last_run = $1`, snapshot.LastRun)
		if err := tx.SendBatch(ctx, first).Close(); err != nil {
			return err
		}
		im = importer{tx: tx, from: from}
		return im.copy(ctx, snapshot.Jobs)
	})
	if err != nil {
		return Imported{}, err
	}
	return im.done, nil
}

func wantNoState(row pgx.Row) error {
	var used bool
	if err := row.Scan(&used); err != nil || !used {
		return err
	}
	return fmt.Errorf("%w; migrate into a new database, before any node runs on it", ErrHasState)
}

// importer gathers what it reads into batches of bounded size.
type importer struct {
	tx    pgx.Tx
	from  Source
	batch journal.Batch
	bytes int // roughly, in batch
	done  Imported
}

func (im *importer) copy(ctx context.Context, jobs []journal.JobState) error {
	// The states go first, while there is nothing for their Keep to drop.
	im.batch.Jobs, im.done.Jobs = jobs, len(jobs)
	if err := im.flush(ctx); err != nil {
		return err
	}
	if err := im.records(ctx); err != nil {
		return err
	}
	if err := im.values(ctx); err != nil {
		return err
	}
	return im.flush(ctx)
}

func (im *importer) records(ctx context.Context) error {
	for q := (journal.Query{Limit: importRecords}); ; {
		page, err := im.from.History(ctx, q)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, r := range page {
			lines, err := im.from.Log(ctx, r.Run, 0)
			if err != nil {
				return err
			}
			im.batch.Records = append(im.batch.Records, r)
			im.batch.Logs = append(im.batch.Logs, journal.Output{Run: r.Run, Lines: lines})
			im.done.Records++
			im.done.Lines += len(lines)
			for _, line := range lines {
				im.bytes += itemOverhead + len(line.Text)
			}
			if err := im.flushIfFull(ctx); err != nil {
				return err
			}
			q.Before = r.Run
		}
	}
}

func (im *importer) values(ctx context.Context) error {
	jobs, err := im.from.JobsWithValues(ctx)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		values, err := im.from.Values(ctx, job)
		if err != nil {
			return err
		}
		im.batch.Changes = append(im.batch.Changes, journal.Change{Job: job, Set: values})
		im.done.Values += len(values)
		for key, value := range values {
			im.bytes += itemOverhead + len(key) + len(value)
		}
		if err := im.flushIfFull(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (im *importer) flushIfFull(ctx context.Context) error {
	if len(im.batch.Records) < importRecords && im.bytes < importBytes {
		return nil
	}
	return im.flush(ctx)
}

func (im *importer) flush(ctx context.Context) error {
	err := apply(ctx, im.tx, byIndex(), &im.batch)
	im.batch, im.bytes = journal.Batch{}, 0
	return err
}
