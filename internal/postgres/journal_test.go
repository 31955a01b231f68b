package postgres

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/wasched/wasched/internal/codec"
	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/journal/journaltest"
)

func TestJournal(t *testing.T) {
	db := migrated(t) // once, for that costs more than most rules do
	journaltest.Run(t, func(t *testing.T) journal.Journal {
		exec(t, db, `TRUNCATE jobs, queued, runs, logs, job_values; UPDATE meta SET last_run = 0`)
		return lead(t, db)
	})
}

func TestRowsOfOthers(t *testing.T) {
	db := migrated(t)
	w := lead(t, db)
	must(t, w.Commit(t.Context(), claim(1)))
	for skip, letters := range map[int]string{0: "ab", 2: "cd", 3: "de", 9: "z"} {
		var lines []journal.Line
		for _, letter := range letters {
			lines = append(lines, journal.Line{Text: string(letter)})
		}
		exec(t, db, `INSERT INTO logs VALUES (1, $1, $2)`, skip, codec.EncodeLines(lines))
	}
	for skip, want := range map[int]string{-1: "abcde", 1: "bcde", 3: "de", 5: "", 1 << 30: ""} {
		lines, err := db.Log(t.Context(), 1, skip)
		var got strings.Builder
		for _, line := range lines {
			got.WriteString(line.Text)
		}
		if err != nil || got.String() != want {
			t.Errorf("from %d: got %q, %v; want %q", skip, &got, err, want)
		}
	}

	must(t, w.Commit(t.Context(), journal.Batch{
		Jobs: []journal.JobState{{Job: "a", Keep: 1}},
		Records: []journal.Record{
			{Run: 1, Job: "a", Status: journal.OK},
			{Run: 2, Job: "a", Status: journal.OK, Due: time.Unix(60, 0), Node: "alpha"},
		},
	}))
	const columns = `SELECT concat_ws(' ', run, job, status, due AT TIME ZONE 'UTC', node, (SELECT count(*) FROM logs)) FROM runs`
	if got, want := get[string](t, db, columns), "2 a ok 1970-01-01 00:01:00 alpha 0"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	for _, job := range []string{"\x00", "\xff"} {
		records, err := db.History(t.Context(), journal.Query{Job: job})
		must(t, err)
		values, err := db.Values(t.Context(), job)
		if err != nil || len(records)+len(values) > 0 {
			t.Errorf("%q: %v, %v, %v", job, records, values, err)
		}
	}
}

// traffic makes the batches of a busy cluster: each ends the runs that the one before claimed.
type traffic struct {
	jobs, keep int
	last       int64
	running    []journal.Record
}

func (tr *traffic) next(runs int) (b journal.Batch) {
	for _, r := range tr.running {
		r.Status, r.Node = journal.OK, "alpha"
		b.Records = append(b.Records, r)
	}
	tr.running = nil
	for range runs {
		tr.last++
		job := fmt.Sprint("job-", tr.last%int64(tr.jobs))
		tr.running = append(tr.running, journal.Record{Run: tr.last, Job: job, Due: time.Unix(tr.last, 0), Status: journal.Running})
	}
	b.LastRun, b.Records = tr.last, append(b.Records, tr.running...)
	for _, r := range b.Records {
		b.Jobs = append(b.Jobs, journal.JobState{Job: r.Job, Keep: tr.keep, Rule: "@every 1s", Cursor: r.Due})
	}
	return b
}

// The plans are made while the tables are all but empty, and the statistics say so throughout.
func TestWorkDoesNotGrowWithTheTables(t *testing.T) {
	db := migrated(t)
	for _, table := range []string{"runs", "jobs", "logs", "job_values", "queued"} {
		exec(t, db, `ALTER TABLE `+table+` SET (autovacuum_enabled = off)`)
	}
	w, tr := lead(t, db), traffic{jobs: 1, keep: 1}
	rowsRead := func(tx pgx.Tx) (n int) {
		must(t, tx.QueryRow(t.Context(), `SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables`).Scan(&n))
		return n
	}
	work := func() (rows int) {
		b := tr.next(2)
		b.Forget = []string{"never there"}
		b.Queued = []journal.Queued{{Job: "a", Seq: 1}, {Job: "a", Seq: 2, Gone: true}}
		b.Logs = []journal.Output{{Run: tr.last, Lines: make([]journal.Line, 1)}}
		b.Changes = []journal.Change{{Job: "a", Set: journal.Values{"gone": nil, "set": {}}}, {Job: "b", Clear: true}}
		must(t, w.transact(t.Context(), 0, func(tx pgx.Tx, p *pgx.Batch) error {
			before := rowsRead(tx)
			must(t, apply(t.Context(), tx, p, &b, w.logs))
			p = byIndex()
			for _, job := range []string{"", "job-0", "rare"} {
				for _, status := range []journal.Status{"", journal.OK, journal.Failed, journal.Running} {
					queueHistory(p, journal.Query{Job: job, Status: status, Limit: 2}, new([]journal.Record))
					queueHistory(p, journal.Query{Job: job, Status: status, After: 500, Before: 503}, new([]journal.Record))
				}
			}
			must(t, tx.SendBatch(t.Context(), p).Close())
			rows = rowsRead(tx) - before
			return nil
		}))
		return rows
	}
	work()
	exec(t, db, `ANALYZE runs, jobs, logs, job_values, queued`)
	work()
	work()

	tr.keep = 2000
	fill := tr.next(3000)
	for i, r := range fill.Records {
		name := fmt.Sprint("idle-", i)
		fill.Jobs = append(fill.Jobs, journal.JobState{Job: name})
		fill.Logs = append(fill.Logs, journal.Output{Run: r.Run, Lines: make([]journal.Line, 1)})
		fill.Changes = append(fill.Changes, journal.Change{Job: name, Set: journal.Values{name: {}}})
		fill.Queued = append(fill.Queued, journal.Queued{Job: "a", Seq: r.Run})
	}
	must(t, w.Commit(t.Context(), fill))
	must(t, w.Commit(t.Context(), tr.next(2)))
	if rows := work(); rows == 0 || rows > 100 {
		t.Errorf("%d rows were read", rows)
	}
}

func BenchmarkCommit(b *testing.B) {
	const runs = 200
	for _, tr := range []traffic{{jobs: 200, keep: 10}, {jobs: 20, keep: 2000}, {jobs: 10_000, keep: 2}} {
		b.Run(fmt.Sprintf("jobs=%d/keep=%d", tr.jobs, tr.keep), func(b *testing.B) {
			w := lead(b, migrated(b))
			for tr.last <= int64(tr.jobs*tr.keep) {
				must(b, w.Commit(b.Context(), tr.next(runs)))
			}
			for b.Loop() {
				must(b, w.Commit(b.Context(), tr.next(runs)))
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*runs), "µs/run")
		})
	}
}
