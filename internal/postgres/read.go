package postgres

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/wasched/wasched/internal/codec"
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
	queueStates(p, codec.DecodeProgress, &s.Jobs)
	var job string
	var seq int64
	var blob []byte
	p.Queue(`SELECT job, seq, entry FROM queued ORDER BY job, seq`).Query(each(func() error {
		q, err := codec.DecodeQueued(job, seq, blob)
		s.Queued = append(s.Queued, q)
		return err
	}, &job, &seq, &blob))
	queueHistory(p, journal.Query{Status: journal.Running}, &s.Running)
	err = pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		return tx.SendBatch(ctx, p).Close()
	})
	slices.Reverse(s.Running)
	return s, revision, err
}

func queueStates(p *pgx.Batch, decode func(job string, blob []byte) (journal.JobState, error), states *[]journal.JobState) {
	var job string
	var blob []byte
	p.Queue(`SELECT job, state FROM jobs ORDER BY job`).Query(each(func() error {
		state, err := decode(job, blob)
		*states = append(*states, state)
		return err
	}, &job, &blob))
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
	selectByRun = `SELECT run, record FROM runs WHERE run > $1 AND run <= $2 AND due BETWEEN $4 AND $5 ORDER BY run DESC LIMIT $3`

	selectByStatus = `SELECT run, record FROM runs
		WHERE status = $6 AND run + 0 > $1 AND run + 0 <= $2 AND due BETWEEN $4 AND $5 ORDER BY run + 0 DESC LIMIT $3`

	selectByJob = `SELECT run, record FROM unnest($8::smallint[]) AS wanted (kind), LATERAL (
			SELECT run, record FROM runs
			WHERE job = $7 AND kind = wanted.kind AND run + 0 > $1 AND run + 0 <= $2 AND ($6 = '' OR status = $6) AND due BETWEEN $4 AND $5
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
	since, until := bound(q.Since, pgtype.NegativeInfinity), bound(q.Until, pgtype.Infinity)
	var query *pgx.QueuedQuery
	switch status := string(q.Status); {
	case q.Job != "" && status != "":
		query = p.Queue(selectByJob, q.After, last, limit, since, until, status, q.Job, []journal.Kind{q.Status.Kind()})
	case q.Job != "":
		query = p.Queue(selectByJob, q.After, last, limit, since, until, status, q.Job, []journal.Kind{journal.KindOK, journal.KindOther, journal.KindRunning})
	case status != "":
		query = p.Queue(selectByStatus, q.After, last, limit, since, until, status)
	default:
		query = p.Queue(selectByRun, q.After, last, limit, since, until)
	}
	var run int64
	var blob []byte
	query.Query(each(func() error {
		record, err := codec.DecodeRecord(run, blob)
		*records = append(*records, record)
		return err
	}, &run, &blob))
}

// bound returns a time of a query or, if that is zero, none.
func bound(t time.Time, none pgtype.InfinityModifier) pgtype.Timestamptz {
	if t.IsZero() {
		return pgtype.Timestamptz{InfinityModifier: none, Valid: true}
	}
	return pgtype.Timestamptz{Time: t, Valid: true}
}

// isText reports whether a column of text can hold s. The server takes a search
// for anything else as an error.
func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }
