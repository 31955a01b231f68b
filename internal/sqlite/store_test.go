package sqlite

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wasched/wasched/internal/logcap"
	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/journal/journaltest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, how func(string) (*Store, error), dir string) *Store {
	t.Helper()
	s, err := how(dir)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// openHasty is for tests of many commits, which need not wait for the disk.
func openHasty(t testing.TB, dir string, rows int64) *Store {
	t.Helper()
	s := open(t, Open, dir)
	s.writer.limit.rows = rows
	must(t, s.writer.conn.exec(`PRAGMA synchronous = OFF`))
	return s
}

func fileSize(t testing.TB, path string) int64 {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	return info.Size()
}

// workload makes the batches of a busy scheduler: each ends the runs that the
// one before claimed, with a line of log, and claims as many again.
type workload struct {
	jobs, width, keep int
	text              string
	lastRun           int64
	running           []journal.Record
}

func (w *workload) next() journal.Batch {
	now := time.Unix(1_800_000_000+w.lastRun/1000, 123_456_789).UTC()
	b := journal.Batch{Records: make([]journal.Record, 0, 2*w.width), Jobs: make([]journal.JobState, 0, 2*w.width)}
	for _, r := range w.running {
		r.Status, r.Duration, r.PeakMemory = journal.OK, 20*time.Microsecond, 1<<17
		if r.Run%100_003 == 7 {
			r.Status = journal.Timeout
		}
		b.Records = append(b.Records, r)
		b.Logs = append(b.Logs, journal.Output{Run: r.Run, Lines: []journal.Line{{Time: now, Stream: "stdout", Text: w.text}}})
	}
	for range w.width {
		w.lastRun++
		b.Records = append(b.Records, journal.Record{
			Run: w.lastRun, Job: fmt.Sprint("job-", w.lastRun%int64(w.jobs)), Due: now, Started: now,
			Status: journal.Running, Attempt: 1, Cause: journal.Schedule,
		})
	}
	for _, r := range b.Records {
		b.Jobs = append(b.Jobs, journal.JobState{
			Job: r.Job, Rule: "@every 10ms", Cursor: now, Keep: w.keep,
			LastStatus: journal.OK, LastDue: now, LastEnded: now, StartSeq: r.Run, EndSeq: r.Run,
		})
	}
	b.LastRun, w.running = w.lastRun, b.Records[len(w.running):]
	return b
}

// content is all that a journal holds.
type content struct {
	Snapshot journal.Snapshot
	Records  []journal.Record
	Logs     [][]journal.Line
}

func contentOf(t *testing.T, j journal.Journal) (c content) {
	t.Helper()
	var err error
	c.Snapshot, err = j.Load(t.Context())
	must(t, err)
	c.Records, err = j.History(t.Context(), journal.Query{})
	must(t, err)
	for _, r := range c.Records {
		lines, err := j.Log(t.Context(), r.Run, 0)
		must(t, err)
		c.Logs = append(c.Logs, lines)
	}
	return c
}

func wantSame(t *testing.T, j, model journal.Journal) {
	t.Helper()
	if got, want := contentOf(t, j), contentOf(t, model); !reflect.DeepEqual(got, want) {
		t.Fatalf("the journal holds\n%.40v\nwant\n%.40v", got, want)
	}
}

func commit(t testing.TB, b journal.Batch, journals ...journal.Journal) {
	t.Helper()
	for _, j := range journals {
		must(t, j.Commit(t.Context(), b))
	}
}

// restarting reads through a reader, and now and then commits through a new writer.
type restarting struct {
	*Store
	t       *testing.T
	dir     string
	writer  *Store
	commits int
}

func (r *restarting) Commit(ctx context.Context, b journal.Batch) error {
	if r.commits++; r.commits%11 == 2 {
		must(r.t, r.writer.Close())
		r.writer = openHasty(r.t, r.dir, 4)
	}
	return r.writer.Commit(ctx, b)
}

// Package sqlitejournal runs the suite with the default limit.
func TestConformance(t *testing.T) {
	for _, rows := range []int64{0, 7} {
		t.Run(fmt.Sprint("TailOf", rows), func(t *testing.T) {
			journaltest.Run(t, func(t *testing.T) journal.Journal { return openHasty(t, t.TempDir(), rows) })
		})
	}
	t.Run("Restarting", func(t *testing.T) {
		journaltest.Run(t, func(t *testing.T) journal.Journal {
			dir := t.TempDir()
			writer := openHasty(t, dir, 4)
			return &restarting{Store: open(t, OpenReader, dir), t: t, dir: dir, writer: writer}
		})
	})
}

func TestSizeStaysLevel(t *testing.T) {
	dir := t.TempDir()
	s := openHasty(t, dir, 8)
	must(t, s.writer.conn.exec(`PRAGMA wal_autocheckpoint = 50`)) // so that a short test fills the WAL
	w := workload{jobs: 20, width: 8, keep: 5, text: strings.Repeat("x", logcap.Small)}
	sizeAfter := func(batches int) (database, wal int64) {
		for range batches {
			commit(t, w.next(), s)
		}
		return fileSize(t, s.path), fileSize(t, s.path+"-wal")
	}
	database, wal := sizeAfter(100)
	laterDatabase, laterWAL := sizeAfter(500)
	if laterDatabase > database*5/4 || laterWAL > wal*3/2 {
		t.Errorf("the database grew from %d to %d bytes, and its WAL from %d to %d", database, laterDatabase, wal, laterWAL)
	}
}

func TestForgettingLeavesNoRow(t *testing.T) {
	s := openHasty(t, t.TempDir(), 0)
	w := workload{jobs: 2, width: 1, keep: 3, text: strings.Repeat("x", logcap.Small), lastRun: 1<<spanShift - 8}
	for range 10 {
		commit(t, w.next(), s)
	}
	commit(t, journal.Batch{Forget: []string{"job-0", "job-1"}}, s)
	for _, table := range []string{"tail", "jobs", "queued", "blocks", "status_blocks", "job_runs", "logs", "log_sizes"} {
		var n int
		must(t, s.reader.conn.get(`SELECT count(*) FROM `+table, nil, &n))
		if n > 0 {
			t.Errorf("%s has %d rows", table, n)
		}
	}
	if len(s.writer.jobs) > 0 {
		t.Errorf("the writer still knows %v", s.writer.jobs)
	}
}

func TestFoldsComeInALullAndDuringALargeReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, model := openHasty(t, t.TempDir(), defaultFoldLimit.rows), journal.NewMemory()
		w := workload{jobs: 2, width: 1, keep: 3, text: "hello"}
		for range defaultFoldLimit.rows / 2 {
			commit(t, w.next(), s, model)
			time.Sleep(lullAfter / 2)
		}
		if tailSize(s) == 0 {
			t.Error("the tail was folded while commits kept coming")
		}
		s.tidy() // as when its timer fires during a commit
		if tailSize(s) == 0 {
			t.Error("a slow commit was taken for a lull")
		}
		time.Sleep(lullAfter)
		if size := tailSize(s); size > 0 {
			t.Errorf("the tail has %d bytes after a lull", size)
		}

		var reload journal.Batch
		for i := range maxBare + 1 {
			reload.Jobs = append(reload.Jobs, journal.JobState{Job: fmt.Sprint("idle-", i), Keep: 1})
		}
		if commit(t, reload, s, model); tailSize(s) > 0 {
			t.Error("the states of a large reload were left to pile up")
		}
		wantSame(t, s, model)
	})
}

// A copy of the files of an open store is what kill -9 leaves.
func TestSurvivesACrash(t *testing.T) {
	dir, model := t.TempDir(), journal.NewMemory()
	s := openHasty(t, dir, 3)
	w := workload{jobs: 5, width: 2, keep: 2, text: "hello"}
	for range 10 {
		commit(t, w.next(), s, model)
	}
	for _, how := range []func(string) (*Store, error){OpenReader, Open} {
		crashed := t.TempDir()
		copyFile(t, s.path, filepath.Join(crashed, databaseName))
		copyFile(t, s.path+"-wal", filepath.Join(crashed, databaseName+"-wal"))
		wantSame(t, open(t, how, crashed), model)
	}
}

func copyFile(t *testing.T, from, to string) {
	t.Helper()
	data, err := os.ReadFile(from)
	must(t, err)
	must(t, os.WriteFile(to, data, 0o600))
}

func TestRecoversFromAFullDatabase(t *testing.T) {
	testRecovery(t, func(s *Store) (mend func()) {
		must(t, s.writer.conn.exec(`PRAGMA max_page_count = 1`)) // means: as many as there are
		return func() { must(t, s.writer.conn.exec(`PRAGMA max_page_count = 1000000`)) }
	})
}

// testRecovery has commits fail, both those that append and those that fold.
func testRecovery(t *testing.T, fill func(*Store) (mend func())) {
	s, model := open(t, Open, t.TempDir()), journal.NewMemory()
	s.writer.limit.rows = 2
	w := workload{jobs: 4, width: 2, keep: 1, text: "hello"}
	for i := range 12 {
		b := w.next()
		if i%4 == 3 || i == 5 {
			b.Changes = []journal.Change{{Job: "a", Set: journal.Values{fmt.Sprint(i): make([]byte, 20_000<<(i/2))}}} // more than is free
			mend := fill(s)
			first, second := s.Commit(t.Context(), b), s.Commit(t.Context(), b)
			mend()
			if first == nil || second == nil || damaged(first) {
				t.Fatalf("batch %d without space: %v, then %v", i, first, second)
			}
			wantSame(t, s, model)
		}
		commit(t, b, s, model)
		wantSame(t, s, model)
	}
}

func TestChangingManyValuesWritesFewRows(t *testing.T) {
	s, set := openHasty(t, t.TempDir(), defaultFoldLimit.rows), journal.Values{}
	for n := range 9000 {
		set[fmt.Sprint("key-", n)] = []byte("value")
	}
	commit(t, journal.Batch{Changes: []journal.Change{{Job: "a", Set: set}}}, s)
	var rows, largest int
	must(t, s.writer.conn.get(`SELECT total_changes(), max(length(pairs)) FROM job_values`, nil, &rows, &largest))
	if rows > 40 || largest > 10_000 {
		t.Errorf("%d rows were written, of up to %d bytes", rows, largest)
	}
}
