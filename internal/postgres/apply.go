package postgres

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/internal/sqlite"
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
// does not depend on how many are kept.
func apply(ctx context.Context, tx pgx.Tx, p *pgx.Batch, b *journal.Batch) error {
	jobs, records := jobRows{}, map[int64]*journal.Record{}
	for i := range b.Jobs {
		s := &b.Jobs[i]
		jobs[s.Job] = &jobRow{keep: int64(s.Keep), state: sqlite.EncodeState(s)}
	}
	for i := range b.Records {
		r := &b.Records[i]
		records[r.Run] = r
		if jobs[r.Job] == nil {
			jobs[r.Job] = &jobRow{keep: math.MaxInt64}
		}
	}
	runs, names := slices.Sorted(maps.Keys(records)), slices.Sorted(maps.Keys(jobs))

	queueForget(p, b.Forget)
	jobs.queueCount(p, names, runs)
	if err := tx.SendBatch(ctx, p).Close(); err != nil {
		return err
	}

	p = &pgx.Batch{}
	jobs.queueRecords(p, runs, records)
	queueLogs(p, b.Logs)
	queueChanges(p, b.Changes)
	jobs.queueTrim(p, names)
	jobs.queueStates(p, names)
	if p.Len() == 0 {
		return nil
	}
	return tx.SendBatch(ctx, p).Close()
}

func queueForget(p *pgx.Batch, names []string) {
	if len(names) == 0 {
		return
	}
	p.Queue(`DELETE FROM jobs WHERE job = ANY($1)`, names)
	p.Queue(`WITH gone AS (DELETE FROM runs WHERE job = ANY($1) RETURNING run)
		DELETE FROM logs WHERE run = ANY(ARRAY(SELECT run FROM gone))`, names)
}

// queueCount deletes the earlier records of runs, and learns how many others the jobs have.
func (jobs jobRows) queueCount(p *pgx.Batch, names []string, runs []int64) {
	var (
		name      string
		kind      journal.Kind
		ok, other int64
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
		p.Queue(`DELETE FROM runs WHERE run = ANY($1) RETURNING job, kind`, runs).Query(each(func() error {
			job := jobs[name]
			if job == nil {
				return fmt.Errorf("a run of the job %q cannot pass to another", name)
			}
			job.records[kind]--
			return nil
		}, &name, &kind))
	}
}

func (jobs jobRows) queueRecords(p *pgx.Batch, runs []int64, records map[int64]*journal.Record) {
	n := len(runs)
	if n == 0 {
		return
	}
	due, kind, blob := make([]time.Time, n), make([]journal.Kind, n), make([][]byte, n)
	job, status, node := make([]string, n), make([]string, n), make([]string, n)
	for i, run := range runs {
		r := records[run]
		due[i], kind[i], blob[i] = r.Due, r.Status.Kind(), sqlite.EncodeRecord(r)
		job[i], status[i], node[i] = r.Job, string(r.Status), r.Node
		jobs[r.Job].records[kind[i]]++
	}
	p.Queue(`INSERT INTO runs (run, due, kind, job, status, node, record)
		SELECT unnest($1::bigint[]), unnest($2::timestamptz[]), unnest($3::smallint[]), unnest($4::text[]),
			unnest($5::text[]), nullif(unnest($6::text[]), ''), unnest($7::bytea[])`,
		runs, due, kind, job, status, node, blob)
}

func queueLogs(p *pgx.Batch, logs []journal.Output) {
	var runs, skips []int64
	var pieces [][]byte
	for _, out := range logs {
		if len(out.Lines) > 0 {
			runs, skips, pieces = append(runs, out.Run), append(skips, int64(out.Skip)), append(pieces, EncodeLines(out.Lines))
		}
	}
	if len(runs) > 0 {
		// Retention would never find a piece whose record has gone.
		p.Queue(`INSERT INTO logs (run, skip, lines)
			SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::bytea[]) AS piece (run, skip, lines)
			WHERE (SELECT true FROM runs WHERE run = piece.run) ON CONFLICT DO NOTHING`, runs, skips, pieces)
	}
}

// queueChanges writes the sum of the changes, in three statements at most.
func queueChanges(p *pgx.Batch, changes []journal.Change) {
	var cleared []string
	sum := map[string]journal.Values{}
	for _, c := range changes {
		if c.Clear {
			cleared = append(cleared, c.Job)
		}
		if c.Clear || sum[c.Job] == nil {
			sum[c.Job] = journal.Values{}
		}
		maps.Copy(sum[c.Job], c.Set)
	}
	var setJobs, goneJobs []string
	var setKeys, goneKeys, values [][]byte
	for job, set := range sum {
		for key, value := range set {
			if value == nil {
				goneJobs, goneKeys = append(goneJobs, job), append(goneKeys, []byte(key))
			} else {
				setJobs, setKeys, values = append(setJobs, job), append(setKeys, []byte(key)), append(values, value)
			}
		}
	}
	if len(cleared) > 0 {
		p.Queue(`DELETE FROM job_values WHERE job = ANY($1)`, cleared)
	}
	if len(goneJobs) > 0 {
		// The subquery rules out a join, which might read the whole table.
		p.Queue(`DELETE FROM job_values WHERE ctid = ANY(ARRAY(
			SELECT (SELECT ctid FROM job_values WHERE job = gone.job AND key = gone.key)
			FROM unnest($1::text[], $2::bytea[]) AS gone (job, key)))`, goneJobs, goneKeys)
	}
	if len(setJobs) > 0 {
		p.Queue(`INSERT INTO job_values (job, key, value) SELECT unnest($1::text[]), unnest($2::bytea[]), unnest($3::bytea[])
			ON CONFLICT (job, key) DO UPDATE SET value = excluded.value`, setJobs, setKeys, values)
	}
}

// queueTrim drops the oldest of the records that are too many, and their logs.
func (jobs jobRows) queueTrim(p *pgx.Batch, names []string) {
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
				)) RETURNING run
			) DELETE FROM logs WHERE run = ANY(ARRAY(SELECT run FROM gone))`, job, kind, excess)
	}
}

func (jobs jobRows) queueStates(p *pgx.Batch, names []string) {
	n := len(names)
	if n == 0 {
		return
	}
	ok, other, state := make([]int64, n), make([]int64, n), make([][]byte, n)
	for i, name := range names {
		row := jobs[name]
		ok[i], other[i], state[i] = row.records[journal.KindOK], row.records[journal.KindOther], row.state
		if row.state == nil {
			state[i] = sqlite.EncodeState(&journal.JobState{})
		}
	}
	p.Queue(`INSERT INTO jobs (job, ok_records, other_records, state)
		SELECT unnest($1::text[]), unnest($2::bigint[]), unnest($3::bigint[]), unnest($4::bytea[])
		ON CONFLICT (job) DO UPDATE SET ok_records = excluded.ok_records, other_records = excluded.other_records, state = excluded.state`,
		names, ok, other, state)
}
