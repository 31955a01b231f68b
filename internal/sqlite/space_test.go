package sqlite

import (
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wasched/wasched/internal/logcap"
	"github.com/wasched/wasched/scheduler/journal"
)

// logger commits runs that log much.
type logger struct {
	*testing.T
	store *Store
	last  int64
}

func (l *logger) batch(job string, status journal.Status, bytes int) journal.Batch {
	l.last++
	return journal.Batch{
		LastRun: l.last,
		Jobs:    []journal.JobState{{Job: job, Keep: 1000}},
		Records: []journal.Record{{Run: l.last, Job: job, Status: status}},
		Logs:    []journal.Output{{Run: l.last, Lines: []journal.Line{{Text: strings.Repeat("x", bytes)}}}},
	}
}

func (l *logger) run(job string, status journal.Status, bytes int) int64 {
	l.Helper()
	commit(l.T, l.batch(job, status, bytes), l.store)
	return l.last
}

// kept tells a log that is whole from one that has the notice in its place.
func (l *logger) kept(run int64) bool {
	l.Helper()
	lines, err := l.store.Log(l.Context(), run, 0)
	must(l.T, err)
	if len(lines) != 1 || lines[0].Text[0] != 'x' && lines[0].Text != logcap.Notice()[0].Text {
		l.Fatalf("run %d has the log %.40v", run, lines)
	}
	return lines[0].Text[0] == 'x'
}

func folderSize(t *testing.T, dir string) (size int64) {
	for _, name := range names(t, dir) {
		size += fileSize(t, filepath.Join(dir, name))
	}
	return size
}

func TestLogsAreCappedAndTheirSpaceComesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		l := logger{T: t, store: openHasty(t, dir, defaultFoldLimit.rows)}
		spared := []int64{l.run("quiet", journal.OK, 5000), l.run("loud", journal.Failed, 1<<20), l.run("loud", journal.Running, 1<<20)}
		first := l.last + 1
		for i := range 60 {
			l.run("loud", journal.OK, 1<<20)
			if i == 10 { // the sizes outlive the process
				must(t, l.store.Close())
				l.store = openHasty(t, dir, defaultFoldLimit.rows)
			}
		}
		time.Sleep(time.Minute)
		var kept int64
		for run := first; run <= l.last; run++ {
			if l.kept(run) {
				kept++
			} else if kept > 0 {
				t.Errorf("the log of run %d went before an older one", run)
			}
		}
		if size := fileSize(t, l.store.path); kept < 12 || kept<<20 > logcap.PerAccount || size > logcap.PerAccount+2*spareBytes {
			t.Errorf("%d logs are kept, in %d bytes", kept, size)
		}
		for _, run := range spared {
			if !l.kept(run) {
				t.Errorf("run %d has lost its log", run)
			}
		}

		commit(t, journal.Batch{Jobs: []journal.JobState{{Job: "loud", Keep: 1}}, Records: []journal.Record{{Run: spared[2], Job: "loud", Status: journal.OK}}}, l.store)
		time.Sleep(time.Minute)
		must(t, l.store.Close())
		if size := folderSize(t, dir); size > spareBytes+3<<20 {
			t.Errorf("with two long logs left, the folder has %d bytes", size)
		}
	})
}

func TestOldLogsGoBeforeACommitFails(t *testing.T) {
	l := logger{T: t, store: openHasty(t, t.TempDir(), 0)}
	quiet := l.run("quiet", journal.OK, 1000)
	for range 8 {
		l.run("loud", journal.OK, 100_000)
	}
	must(t, l.store.writer.conn.exec(`PRAGMA max_page_count = 1`)) // means: as many as there are
	for range 20 {
		if !l.kept(l.run("loud", journal.OK, 100_000)) {
			t.Fatal("a new log went while there were old ones")
		}
	}
	if l.kept(l.run("loud", journal.OK, 2_000_000)) {
		t.Error("a log that cannot fit was kept")
	}
	if !l.kept(quiet) {
		t.Error("the quiet job has lost its log")
	}
}
