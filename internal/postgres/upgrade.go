package postgres

import (
	"context"
	_ "embed"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/internal/codec"
	"github.com/wasched/wasched/internal/format1"
	"github.com/wasched/wasched/internal/logcap"
	"github.com/wasched/wasched/scheduler/journal"
)

// This file takes over a cluster whose blobs are of format 1, in one transaction.

// formatOneVersion is the version of the schema of such a cluster.
const formatOneVersion = 2

// Upgrade says how [DB.Migrate] treats a cluster of an older wasched. Either field may be nil.
type Upgrade struct {
	// Check is given the file of schedules that is in force, if there is one, and the zone of its
	// jobs that name none. An error stops the upgrade before anything has changed.
	Check func(source []byte, zone string) error
	// Waiting is given the names of the older nodes that are alive, whenever those change.
	// The upgrade begins once there are none.
	Waiting func(nodes []string)
}

// nodesAlive is the error for an upgrade that has to wait for these.
type nodesAlive []string

func (nodesAlive) Error() string { return "nodes of an older wasched are alive" }

//go:embed fence.sql
var fence string

type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// ready returns nil if the upgrade may begin. A node stops its runs 6 s after the last heartbeat
// that it sent, and is taken for dead after 8 s.
func (u Upgrade) ready(ctx context.Context, q querier) error {
	var source []byte
	var zone string
	err := q.QueryRow(ctx, `SELECT source, zone FROM releases ORDER BY id DESC LIMIT 1`).Scan(&source, &zone)
	if err == nil && u.Check != nil {
		err = u.Check(source, zone)
	}
	if err != nil && !errors.Is(err, pgx.ErrNoRows) {
		return fmt.Errorf("the cluster is of an older wasched, and is left as it is: %w", err)
	}
	rows, _ := q.Query(ctx, `SELECT DISTINCT name FROM nodes WHERE abs(extract(epoch FROM clock_timestamp() - seen)) < 8 ORDER BY name`)
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err == nil && len(names) > 0 {
		return nodesAlive(names)
	}
	return err
}

// lockOut takes every table, so that no older node comes back to life unnoticed.
func (u Upgrade) lockOut(ctx context.Context, tx pgx.Tx) error {
	// A node that froze in the middle of a statement would hold its locks for ever.
	_, err := tx.Exec(ctx, `
		SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE datname = current_database() AND usename = current_user AND application_name <> 'pg_dump'
			AND wait_event IN ('ClientRead', 'ClientWrite') AND pid IN (
				SELECT pid FROM pg_locks JOIN pg_class ON oid = relation WHERE relnamespace = '`+Schema+`'::regnamespace
				UNION SELECT pid FROM leader);
		SET LOCAL idle_in_transaction_session_timeout = '5min';
		LOCK nodes, releases, meta, jobs, runs, logs, job_values, claims, requests, river_job`)
	if err != nil {
		return err
	}
	return u.ready(ctx, tx)
}

// convert rewrites the blobs, once the tables are of today's schema. The leader hands out again
// the tickets of the claims that no node has started.
func convert(ctx context.Context, tx pgx.Tx) error {
	if _, err := tx.Exec(ctx, `TRUNCATE river_job, river_leader, requests, nodes;`+fence); err != nil {
		return err
	}
	for _, c := range conversions {
		if err := c.apply(ctx, tx); err != nil {
			return fmt.Errorf("%s.%s: %w", c.table, c.column, err)
		}
	}
	if err := convertStates(ctx, tx); err != nil {
		return err
	}
	if err := convertValues(ctx, tx); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `UPDATE runs SET log_bytes = size
		FROM (SELECT run, sum(length(lines)) AS size FROM logs GROUP BY run) AS log
		WHERE runs.run = log.run AND size > $1 AND kind <> $2`, logcap.Small, journal.KindRunning)
	return err
}

// conversion rewrites each blob of one column.
type conversion struct {
	table, column string
	rows          int // at a time
	convert       func(old []byte) ([]byte, error)
}

var conversions = []conversion{
	{"runs", "record", 2000, func(old []byte) ([]byte, error) {
		r, err := format1.Record(0, old)
		return codec.AppendRecord(nil, &r), err
	}},
	{"logs", "lines", 100, func(old []byte) ([]byte, error) {
		lines, err := format1.Log(old)
		return codec.EncodeLines(lines), err
	}},
	{"claims", "ticket", 2000, func(old []byte) ([]byte, error) {
		t, err := format1.Ticket(old)
		return codec.EncodeTicket(t), err
	}},
	{"claims", "outcome", 100, func(old []byte) ([]byte, error) {
		o, err := format1.Outcome(old)
		return codec.EncodeOutcome(o), err
	}},
}

func (c conversion) apply(ctx context.Context, tx pgx.Tx) error {
	// A cursor sees the rows as they were when it was declared.
	_, err := tx.Exec(ctx, fmt.Sprintf(`DECLARE old CURSOR FOR SELECT ctid::text, %s FROM %s WHERE %[1]s IS NOT NULL`, c.column, c.table))
	for err == nil {
		var place string
		var blob []byte
		var places []string
		var blobs [][]byte
		rows, _ := tx.Query(ctx, fmt.Sprintf(`FETCH %d FROM old`, c.rows), pgx.QueryExecModeDescribeExec)
		_, err = pgx.ForEachRow(rows, []any{&place, &blob}, func() error {
			converted, err := c.convert(blob)
			places, blobs = append(places, place), append(blobs, converted)
			return err
		})
		if err != nil {
			return err
		}
		if len(places) == 0 {
			_, err = tx.Exec(ctx, `CLOSE old`)
			return err
		}
		_, err = tx.Exec(ctx, fmt.Sprintf(`UPDATE %s SET %s = blob FROM unnest($1::text[]::tid[], $2::bytea[]) AS new (place, blob)
			WHERE ctid = ANY($1::text[]::tid[]) AND ctid = place`, c.table, c.column), places, blobs)
	}
	return err
}

// convertStates comes after the records, which it reads.
func convertStates(ctx context.Context, tx pgx.Tx) error {
	var s journal.Snapshot
	var p pgx.Batch
	queueStates(&p, format1.State, &s.Jobs)
	if err := send(ctx, tx, &p); err != nil {
		return err
	}
	err := format1.Complete(ctx, &s, func(ctx context.Context, q journal.Query) (records []journal.Record, err error) {
		p := byIndex()
		queueHistory(p, q, &records)
		err = send(ctx, tx, p)
		return records, err
	})
	if err != nil {
		return err
	}
	return apply(ctx, tx, byIndex(), &journal.Batch{Jobs: s.Jobs, Queued: s.Queued}, new(logcap.Ledger))
}

func convertValues(ctx context.Context, tx pgx.Tx) error {
	rows, _ := tx.Query(ctx, `SELECT DISTINCT job FROM old_values`)
	jobs, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	for _, job := range jobs {
		var key, value []byte
		values := journal.Values{}
		rows, _ := tx.Query(ctx, `SELECT key, value FROM old_values WHERE job = $1`, job)
		_, err := pgx.ForEachRow(rows, []any{&key, &value}, func() error {
			values[string(key)] = value
			return nil
		})
		if err == nil {
			err = apply(ctx, tx, byIndex(), &journal.Batch{Changes: []journal.Change{{Job: job, Set: values}}}, new(logcap.Ledger))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
