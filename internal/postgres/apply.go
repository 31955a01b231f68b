package postgres

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/internal/codec"
	"github.com/wasched/wasched/internal/logcap"
	"github.com/wasched/wasched/scheduler/journal"
)

// jobRow is a row of jobs in the making.
type jobRow struct {
	records [journal.Kinds]int64 // those of journal.KindRunning are not stored
	keep    int64
	state   []byte // nil until it is known
}

// jobRows holds the jobs that a batch touches, by name.
type jobRows map[string]*jobRow

// apply writes a batch, but for its LastRun, in two round trips. The first, which
// starts with what p holds, takes out the records that are replaced and reads
// their jobs' counts. That tells the second how many records to drop, so its cost
// does not depend on how many are kept. It takes more only to delete logs that are over a cap.
func apply(ctx context.Context, tx pgx.Tx, p *pgx.Batch, b *journal.Batch, logs *logcap.Ledger) error {
	jobs, records := jobRows{}, map[int64]*journal.Record{}
	for i := range b.Jobs {
		s := &b.Jobs[i]
		jobs[s.Job] = &jobRow{keep: int64(s.Keep), state: codec.AppendProgress(nil, s)}
	}
	for i := range b.Records {
		r := &b.Records[i]
		records[r.Run] = r
		if jobs[r.Job] == nil {
			jobs[r.Job] = &jobRow{keep: math.MaxInt64}
		}
	}
	runs, names := slices.Sorted(maps.Keys(records)), slices.Sorted(maps.Keys(jobs))

	queueForget(p, b.Forget, logs)
	jobs.queueCount(p, names, slices.Concat(b.Recalled, runs), logs)
	values := queueTakeValues(p, b.Changes)
	if err := send(ctx, tx, p); err != nil {
		return err
	}

	p = &pgx.Batch{}
	queueQueued(p, b.LastQueued())
	queueLogs(p, b.Logs, b.Data, records)
	jobs.queueRecords(p, runs, records, logs)
	jobs.queueTrim(p, names, logs)
	jobs.queuePut(p, names)
	if err := values.queuePut(p); err != nil {
		return err
	}
	if err := send(ctx, tx, p); err != nil {
		return err
	}
	return trimLogs(ctx, tx, logs, math.MaxInt64)
}

// withTheirLogs ends a statement that has deleted the runs "gone". It gives rows for [tally].
const withTheirLogs = `, lines AS (DELETE FROM logs WHERE run = ANY(ARRAY(SELECT run FROM gone)))
	SELECT job, kind, -log_bytes FROM gone WHERE log_bytes > 0`

func queueForget(p *pgx.Batch, names []string, logs *logcap.Ledger) {
	if len(names) == 0 {
		return
	}
	p.Queue(`DELETE FROM jobs WHERE job = ANY($1)`, names)
	p.Queue(`DELETE FROM queued WHERE job = ANY($1)`, names)
	p.Queue(`WITH gone AS (DELETE FROM runs WHERE job = ANY($1) RETURNING run, job, kind, log_bytes)`+withTheirLogs, names).Query(tally(logs.Add))
}

// queueQueued deletes the rows that are named, and inserts those that stay.
func queueQueued(p *pgx.Batch, queued []journal.Queued) {
	if len(queued) == 0 {
		return
	}
	jobs, seqs, entries := make([]string, len(queued)), make([]int64, len(queued)), make([][]byte, len(queued))
	for i, q := range queued {
		if jobs[i], seqs[i] = q.Job, q.Seq; !q.Gone {
			entries[i] = codec.EncodeQueued(&q)
		}
	}
	// The subquery rules out a join, which might read the whole table.
	p.Queue(`DELETE FROM queued WHERE ctid = ANY(ARRAY(
		SELECT (SELECT ctid FROM queued WHERE job = named.job AND seq = named.seq)
		FROM unnest($1::text[], $2::bigint[]) AS named (job, seq)))`, jobs, seqs)
	p.Queue(`INSERT INTO queued SELECT * FROM unnest($1::text[], $2::bigint[], $3::bytea[]) AS named (job, seq, entry)
		WHERE entry IS NOT NULL`, jobs, seqs, entries)
}

// queueCount deletes the earlier records of runs, and learns how many others the jobs have.
func (jobs jobRows) queueCount(p *pgx.Batch, names []string, runs []int64, logs *logcap.Ledger) {
	var (
		name      string
		kind      journal.Kind
		ok, other int64
		logBytes  int64
		state     []byte
	)
	if len(names) > 0 {
		p.Queue(`SELECT job, ok_records, other_records, state FROM jobs WHERE job = ANY($1)`, names).Query(each(func() error {
			job := jobs[name]
			job.records[journal.KindOK], job.records[journal.KindOther] = ok, other
			if job.state == nil {
				job.state = state
			}
			return nil
		}, &name, &ok, &other, &state))
	}
	if len(runs) > 0 {
		p.Queue(`DELETE FROM runs WHERE run = ANY($1) RETURNING job, kind, log_bytes`, runs).Query(each(func() error {
			job := jobs[name]
			if job == nil {
				return fmt.Errorf("a run of the job %q cannot pass to another", name)
			}
			job.records[kind]--
			logs.Add(logcap.Account{Job: name, Kind: kind}, -logBytes)
			return nil
		}, &name, &kind, &logBytes))
	}
}

// queueRecords also measures the logs of the runs that have ended.
func (jobs jobRows) queueRecords(p *pgx.Batch, runs []int64, records map[int64]*journal.Record, logs *logcap.Ledger) {
	n := len(runs)
	if n == 0 {
		return
	}
	due, kind, blob := make([]time.Time, n), make([]journal.Kind, n), make([][]byte, n)
	job, status, node := make([]string, n), make([]string, n), make([]string, n)
	for i, run := range runs {
		r := records[run]
		due[i], kind[i], blob[i] = r.Due, r.Status.Kind(), codec.AppendRecord(nil, r)
		job[i], status[i], node[i] = r.Job, string(r.Status), r.Node
		jobs[r.Job].records[kind[i]]++
	}
	p.Queue(`WITH added AS (
			INSERT INTO runs (run, due, kind, job, status, node, record, log_bytes)
			SELECT run, due, kind, job, status, nullif(node, ''), record, CASE WHEN kind = $8 THEN 0 ELSE
				coalesce((SELECT sum(length(lines)) FROM logs WHERE run = new.run HAVING sum(length(lines)) > $9), 0) END
			FROM (
				SELECT unnest($1::bigint[]), unnest($2::timestamptz[]), unnest($3::smallint[]), unnest($4::text[]),
					unnest($5::text[]), unnest($6::text[]), unnest($7::bytea[])
			) AS new (run, due, kind, job, status, node, record) RETURNING job, kind, log_bytes
		) SELECT * FROM added WHERE log_bytes > 0`,
		runs, due, kind, job, status, node, blob, journal.KindRunning, logcap.Small).Query(tally(logs.Add))
}

// queueTrim drops the oldest of the records that are too many, and their logs.
func (jobs jobRows) queueTrim(p *pgx.Batch, names []string, logs *logcap.Ledger) {
	var job []string
	var kind []journal.Kind
	var excess []int64
	for _, name := range names {
		row := jobs[name]
		for k := range journal.KindRunning {
			if row.records[k] > row.keep {
				job, kind, excess = append(job, name), append(kind, k), append(excess, row.records[k]-row.keep)
				row.records[k] = row.keep
			}
		}
	}
	if len(job) > 0 {
		p.Queue(`WITH gone AS (
				DELETE FROM runs WHERE ctid = ANY(ARRAY(
					SELECT oldest.ctid FROM unnest($1::text[], $2::smallint[], $3::bigint[]) AS surplus (job, kind, excess), LATERAL (
						SELECT ctid FROM runs WHERE job = surplus.job AND kind = surplus.kind ORDER BY run + 0 LIMIT surplus.excess
					) AS oldest
				)) RETURNING run, job, kind, log_bytes
			)`+withTheirLogs, job, kind, excess).Query(tally(logs.Add))
	}
}

func (jobs jobRows) queuePut(p *pgx.Batch, names []string) {
	n := len(names)
	if n == 0 {
		return
	}
	ok, other, state := make([]int64, n), make([]int64, n), make([][]byte, n)
	for i, name := range names {
		row := jobs[name]
		ok[i], other[i], state[i] = row.records[journal.KindOK], row.records[journal.KindOther], row.state
		if row.state == nil {
			state[i] = []byte{}
		}
	}
	p.Queue(`INSERT INTO jobs (job, ok_records, other_records, state)
		SELECT unnest($1::text[]), unnest($2::bigint[]), unnest($3::bigint[]), unnest($4::bytea[])
		ON CONFLICT (job) DO UPDATE SET ok_records = excluded.ok_records, other_records = excluded.other_records, state = excluded.state`,
		names, ok, other, state)
}
