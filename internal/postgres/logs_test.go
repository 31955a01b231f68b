package postgres

import (
	"strings"
	"testing"

	"github.com/wasched/wasched/internal/codec"
	"github.com/wasched/wasched/internal/logcap"
	"github.com/wasched/wasched/scheduler/journal"
)

// logger makes runs as a cluster does: the leader claims, a node logs, the leader records the end.
type logger struct {
	*testing.T
	db   *DB
	w    *Writer
	last int64
}

func (l *logger) run(job string, status journal.Status, bytes int) int64 {
	l.Helper()
	l.last++
	b := journal.Batch{Jobs: []journal.JobState{{Job: job, Keep: 1000}}, Records: []journal.Record{{Run: l.last, Job: job, Status: journal.Running}}}
	must(l, l.w.Commit(l.Context(), b))
	exec(l, l.db, `INSERT INTO logs VALUES ($1, 0, $2)`, l.last, codec.EncodeLines([]journal.Line{{Text: strings.Repeat("x", bytes)}}))
	b.Records[0].Status = status
	must(l, l.w.Commit(l.Context(), b))
	return l.last
}

// kept tells a log that is whole from one that has the notice in its place.
func (l *logger) kept(run int64) bool {
	l.Helper()
	lines, err := l.db.Log(l.Context(), run, 0)
	must(l, err)
	if len(lines) != 1 || lines[0].Text[0] != 'x' && lines[0].Text != logcap.Notice()[0].Text {
		l.Fatalf("run %d has the log %.40v", run, lines)
	}
	return lines[0].Text[0] == 'x'
}

func (l *logger) wantLedgerRight() {
	l.Helper()
	stored := get[int64](l, l.db, `SELECT coalesce(sum(length(lines)), 0) FROM logs JOIN runs USING (run) WHERE kind <> 2 AND length(lines) > 512`)
	if got := l.w.logs.Size(); got != stored {
		l.Errorf("the ledger has %d bytes, and the table %d", got, stored)
	}
}

func TestLogsAreCapped(t *testing.T) {
	db := migrated(t)
	l := logger{T: t, db: db, w: lead(t, db)}
	spared := []int64{l.run("quiet", journal.OK, 5000), l.run("loud", journal.OK, 9), l.run("loud", journal.Failed, 1<<20), l.run("loud", journal.Running, 1<<20)}
	first := l.last + 1
	for i := range 30 {
		l.run("loud", journal.OK, 1<<20)
		if i == 10 { // the sizes outlive the leader
			l.w.Close()
			l.w = lead(t, db)
		}
	}
	var kept int64
	for run := first; run <= l.last; run++ {
		if l.kept(run) {
			kept++
		} else if kept > 0 {
			t.Errorf("the log of run %d went before an older one", run)
		}
	}
	if kept < 12 || kept<<20 > logcap.PerAccount {
		t.Errorf("%d logs are kept", kept)
	}
	for _, run := range spared {
		if !l.kept(run) {
			t.Errorf("run %d has lost its log", run)
		}
	}
	for _, b := range []journal.Batch{
		{Records: []journal.Record{{Run: l.last, Job: "loud", Status: journal.Failed}}},
		{Jobs: []journal.JobState{{Job: "loud", Keep: 1}}},
		{Forget: []string{"loud"}},
	} {
		must(t, l.w.Commit(t.Context(), b))
		l.wantLedgerRight()
	}
}

func TestOldLogsGoBeforeACommitFails(t *testing.T) {
	db := migrated(t)
	l := logger{T: t, db: db, w: lead(t, db)}
	quiet := l.run("quiet", journal.OK, 1000)
	exec(t, db, `
		CREATE FUNCTION small_disk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF (SELECT sum(length(lines)) FROM logs) > 1e6 THEN RAISE disk_full; END IF;
			RETURN NULL;
		END $$;
		CREATE TRIGGER small_disk BEFORE INSERT ON runs EXECUTE FUNCTION small_disk()`)
	for range 30 {
		l.run("loud", journal.OK, 100_000)
	}
	if !l.kept(quiet) || l.kept(quiet+1) || !l.kept(l.last) {
		t.Error("want only the old logs of the loud job deleted")
	}
	l.wantLedgerRight()
}
