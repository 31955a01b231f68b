package sqlite

import (
	"flag"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

var writeFixture = flag.Bool("write-fixture", false, "write "+fixturePath+"; never once that format is released")

const fixturePath = "testdata/format1.db"

func fixtureCopy(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	copyFile(t, fixturePath, filepath.Join(dir, databaseName))
	return dir
}

// fixtureBatches returns two batches to fold and one to leave in the tail. They
// use every table, field and kind of edit.
func fixtureBatches() []journal.Batch {
	at := func(n int) time.Time { return time.Date(2026, 3, n, 4, 5, 6, n, time.UTC) }
	line := func(text string) []journal.Line {
		return []journal.Line{{Time: at(1), Stream: "stderr", Level: slog.LevelWarn, Text: text}}
	}
	record := func(run int64, job string, status journal.Status) journal.Record {
		return journal.Record{
			Run: run, Job: job, Due: at(2), Started: at(3), Duration: 1500 * time.Millisecond, Status: status, ExitCode: 3,
			Attempt: 2, Cause: journal.Manual, PeakMemory: 1 << 20, Error: "it broke", Count: 4, LastDue: at(4), Node: "alpha",
		}
	}
	backup := journal.JobState{
		Job: "backup", Rule: "@daily", Cursor: at(5), Paused: true, Keep: 1, Wake: at(6), Left: at(7),
		LastStatus: journal.Failed, LastDue: at(8), LastEnded: at(9), StartSeq: 10, EndSeq: 11, Version: 12,
		Alarm: journal.Timeout, Notices: []journal.Record{record(16, "backup", journal.Timeout)},
		Waiting: []journal.Waiting{{Due: at(12), LastDue: at(13), Count: 2, Cause: journal.CatchUp, Attempt: 3, At: at(14), Run: 15}},
	}
	report := journal.JobState{Job: "report", Keep: 1}
	return []journal.Batch{{
		LastRun: 100,
		Jobs:    []journal.JobState{backup, report, {Job: "old", Keep: 1}},
		Records: []journal.Record{
			record(1, "backup", journal.Failed), record(2, "old", journal.OK),
			record(3, "report", journal.OK), record(100, "backup", journal.Running),
		},
		Logs: []journal.Output{{Run: 1, Lines: line("short \x00\xff")}, {Run: 100, Lines: line(strings.Repeat("long ", 200))}},
	}, {
		LastRun: 70_000,
		Jobs:    []journal.JobState{backup},
		Records: []journal.Record{record(70_000, "backup", journal.OK)},
		Logs:    []journal.Output{{Run: 100, Skip: 1, Lines: line("in the entry")}},
	}, {
		Forget:  []string{"old"},
		LastRun: 70_001,
		Jobs:    []journal.JobState{report},
		Records: []journal.Record{record(70_001, "report", journal.OK)},
		Logs:    []journal.Output{{Run: 100, Skip: 2, Lines: line("in the tail")}},
		Changes: []journal.Change{{Job: "old", Set: journal.Values{"cursor": {0, 0xff}}}},
	}}
}

func TestOpensFormat1(t *testing.T) {
	batches, model := fixtureBatches(), journal.NewMemory()
	if *writeFixture {
		s := openHasty(t, t.TempDir(), 0)
		commit(t, batches[0], s)
		commit(t, batches[1], s)
		s.writer.limit = defaultFoldLimit
		commit(t, batches[2], s)
		must(t, s.Close())
		copyFile(t, s.path, fixturePath)
	}
	for _, b := range batches {
		commit(t, b, model)
	}
	s := open(t, Open, fixtureCopy(t))
	wantSame(t, s, model)
	if values, err := s.Values(t.Context(), "old"); err != nil || string(values["cursor"]) != "\x00\xff" {
		t.Errorf("values: %q, %v", values, err)
	}

	// This folds the old tail, and trims by the old index.
	commit(t, journal.Batch{
		LastRun: 70_002,
		Jobs:    []journal.JobState{{Job: "backup", Keep: 1}},
		Records: []journal.Record{{Run: 70_002, Job: "backup", Status: journal.OK}},
	}, s, model)
	wantSame(t, s, model)
}
