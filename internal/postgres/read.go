package postgres

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/wasched/wasched/internal/sqlite"
	"github.com/wasched/wasched/scheduler/journal"
)

// ErrReadOnly is what [DB.Commit] returns.
var ErrReadOnly = errors.New("only the leader writes to the journal")

var _ journal.Journal = (*DB)(nil)

// Commit refuses: see [DB.Lead].
func (db *DB) Commit(context.Context, journal.Batch) error { return ErrReadOnly }

// Load implements [journal.Journal].
func (db *DB) Load(ctx context.Context) (s journal.Snapshot, err error) {
	err = db.Pool.AcquireFunc(ctx, func(c *pgxpool.Conn) error {
		s, _, err = load(ctx, c.Conn())
		return err
	})
	return s, err
}

func load(ctx context.Context, conn *pgx.Conn) (s journal.Snapshot, revision int64, err error) {
	p := byIndex()
	p.Queue(`SELECT revision, last_run FROM meta`).QueryRow(func(row pgx.Row) error { return row.Scan(&revision, &s.LastRun) })
	var job string
	var blob []byte
	p.Queue(`SELECT job, state FROM jobs ORDER BY job`).Query(each(func() error {
		state, err := sqlite.DecodeState(job, blob)
		s.Jobs = append(s.Jobs, state)
		return err
	}, &job, &blob))
	queueHistory(p, journal.Query{Status: journal.Running}, &s.Running)
	err = pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		return tx.SendBatch(ctx, p).Close()
	})
	slices.Reverse(s.Running)
	return s, revision, err
}

// History implements [journal.Journal].
func (db *DB) History(ctx context.Context, q journal.Query) (records []journal.Record, err error) {
	if !isText(q.Job) || !isText(string(q.Status)) {
		return nil, nil
	}
	p := byIndex()
	queueHistory(p, q, &records)
	err = db.Pool.SendBatch(ctx, p).Close()
	return records, err
}

// Each of these can use only the index that is meant for it.
const (
	selectByRun = `SELECT run, record FROM runs WHERE run > $1 AND run <= $2 ORDER BY run DESC LIMIT $3`

	selectByStatus = `SELECT run, record FROM runs
		WHERE status = $4 AND run + 0 > $1 AND run + 0 <= $2 ORDER BY run + 0 DESC LIMIT $3`

	selectByJob = `SELECT run, record FROM unnest($6::smallint[]) AS wanted (kind), LATERAL (
			SELECT run, record FROM runs
			WHERE job = $5 AND kind = wanted.kind AND run + 0 > $1 AND run + 0 <= $2 AND ($4 = '' OR status = $4)
			ORDER BY run + 0 DESC LIMIT $3
		) AS newest ORDER BY run DESC LIMIT $3`
)

func queueHistory(p *pgx.Batch, q journal.Query, records *[]journal.Record) {
	last, limit := int64(math.MaxInt64), math.MaxInt
	if q.Before != 0 {
		last = max(q.Before, 1) - 1
	}
	if q.Limit > 0 {
		limit = q.Limit
	}
	var query *pgx.QueuedQuery
	switch status := string(q.Status); {
	case q.Job != "" && status != "":
		query = p.Queue(selectByJob, q.After, last, limit, status, q.Job, []journal.Kind{q.Status.Kind()})
	case q.Job != "":
		query = p.Queue(selectByJob, q.After, last, limit, status, q.Job, []journal.Kind{journal.KindOK, journal.KindOther, journal.KindRunning})
	case status != "":
		query = p.Queue(selectByStatus, q.After, last, limit, status)
	default:
		query = p.Queue(selectByRun, q.After, last, limit)
	}
	var run int64
	var blob []byte
	query.Query(each(func() error {
		record, err := sqlite.DecodeRecord(run, blob)
		*records = append(*records, record)
		return err
	}, &run, &blob))
}

// EncodeLines returns a piece of a log as the column logs.lines holds it.
func EncodeLines(lines []journal.Line) []byte { return sqlite.EncodeLines(lines) }

// Log implements [journal.Journal]. Pieces may overlap; the log ends at a gap.
func (db *DB) Log(ctx context.Context, run int64, skip int) (lines []journal.Line, err error) {
	skip = min(max(skip, 0), math.MaxInt32)
	var start int
	var blob []byte
	p := byIndex()
	p.Queue(`SELECT skip, lines FROM logs
		WHERE run = $1 AND skip >= (SELECT max(skip) FROM logs WHERE run = $1 AND skip <= $2)
		ORDER BY skip`, run, skip).Query(each(func() error {
		piece, err := sqlite.DecodeLines(blob)
		if known := skip + len(lines) - start; 0 <= known && known < len(piece) {
			lines = append(lines, piece[known:]...)
		}
		return err
	}, &start, &blob))
	err = db.Pool.SendBatch(ctx, p).Close()
	return lines, err
}

// Values implements [journal.Journal].
func (db *DB) Values(ctx context.Context, job string) (journal.Values, error) {
	values := journal.Values{}
	if !isText(job) {
		return values, nil
	}
	var key, value []byte
	p := byIndex()
	p.Queue(`SELECT key, value FROM job_values WHERE job = $1`, job).Query(each(func() error {
		values[string(key)] = value
		return nil
	}, &key, &value))
	return values, db.Pool.SendBatch(ctx, p).Close()
}

// isText reports whether a column of text can hold s. The server takes a search
// for anything else as an error.
func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }
