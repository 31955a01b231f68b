package format1_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/wasched/wasched/internal/format1"
	"github.com/wasched/wasched/internal/sqlite"
	"github.com/wasched/wasched/scheduler/journal"
)

// testdata/make.sh tells what happened in the fixtures.

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func printed[T any](t *testing.T, fixture, name string) (values []T) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", fixture, name))
	must(t, err)
	for line := range bytes.Lines(data) {
		var value T
		must(t, json.Unmarshal(line, &value))
		values = append(values, value)
	}
	return values
}

type logLine struct {
	Run         int64 `json:",string"`
	Time        time.Time
	Stream, Msg string
}

// wantHistory compares records and logs with what the version that wrote them printed.
func wantHistory(t *testing.T, fixture string, j journal.Journal) {
	t.Helper()
	want := printed[journal.Record](t, fixture, "history.jsonl")
	for i := range want {
		r := &want[i]
		r.Due = journal.Clamp(r.Due)
		if r.Status == journal.Lost || r.Status == journal.Running { // the command adds these to what is stored
			r.Status, r.Error, r.Node = journal.Running, "", ""
		}
	}
	records, err := j.History(t.Context(), journal.Query{})
	must(t, err)
	var lines []logLine
	for i, r := range records {
		records[i].Duration = r.Duration.Truncate(time.Microsecond)
		log, err := j.Log(t.Context(), r.Run, 0)
		must(t, err)
		for _, line := range log {
			lines = append(lines, logLine{r.Run, line.Time, line.Stream, line.Text})
		}
	}
	same(t, "records", want, records)
	same(t, "logs", printed[logLine](t, fixture, "logs.jsonl"), lines)
}

// summary has the parts of a state that an upgrade maps or works out.
func summary(s journal.JobState) string {
	var parts []string
	add := func(holds bool, format string, args ...any) {
		if holds {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	add(s.Paused, "paused")
	add(!s.LastOK.IsZero(), "was ok")
	add(s.Trouble != nil, "trouble %d", cmp.Or(s.Trouble, &journal.Record{}).Run)
	add(s.Alarm != "", "alarm %s", s.Alarm)
	add(s.Told != "", "told %s", s.Told)
	for _, n := range s.Notices {
		add(true, "notice %s %d", n.Event, n.Run)
	}
	for _, w := range s.Waiting {
		add(true, "attempt %d waits", w.Attempt)
	}
	return strings.Join(parts, ", ")
}

func wantFixture(t *testing.T, fixture string, j journal.Journal) {
	t.Helper()
	wantHistory(t, fixture, j)
	s, err := j.Load(t.Context())
	must(t, err)
	states := map[string]string{}
	for _, job := range s.Jobs {
		states[job.Job] = summary(job)
		if job.Keep != 200 || job.Rule == "" || job.Cursor.IsZero() {
			t.Errorf("the state is %+v", job)
		}
	}
	same(t, "states", map[string]string{
		"counter": "was ok", "talker": "was ok", "ancient": "was ok",
		"told":     "trouble 3, alarm failing, told failing",
		"untold":   "trouble 4, alarm failing, told failing, notice failing 4",
		"mended":   "was ok, notice failing 5, notice ok 9",
		"broke":    "was ok, trouble 10",
		"retrying": "trouble 11, attempt 2 waits",
		"away":     "trouble 7, alarm missed, told missed",
		"paused":   "paused",
		"yearly":   "", "busy": "", "finished": "", "unstarted": "",
	}, states)
	if len(s.Queued) != 1 || s.LastRun < 14 {
		t.Fatalf("the last run is %d, and the queue is %+v", s.LastRun, s.Queued)
	}
	due := s.Queued[0].Due
	trigger := journal.Waiting{Due: due, LastDue: due, Count: 1, Cause: journal.Manual, Attempt: 1, Run: 14, Origin: 14}
	same(t, "the trigger", journal.Queued{Job: "busy", Seq: 14, Waiting: trigger}, s.Queued[0])
	values, err := j.Values(t.Context(), "counter")
	must(t, err)
	same(t, "values", journal.Values{"n": []byte("xx")}, values)
}

func folder(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/folder")))
	return dir
}

func TestFolder(t *testing.T) {
	dir := folder(t)
	open := func(how func(string) (*sqlite.Store, error)) {
		t.Helper()
		s, err := how(dir)
		must(t, err)
		wantFixture(t, "folder", s)
		must(t, s.Close())
	}
	open(sqlite.OpenReader)
	open(sqlite.OpenStill)
	if _, err := sqlite.OpenCurrent(dir); !errors.Is(err, sqlite.ErrOlder) {
		t.Fatalf("after reading, the folder is not of format 1: %v", err)
	}
	open(sqlite.Open)
	open(sqlite.OpenCurrent)
	open(sqlite.OpenReader)
}

func TestComplete(t *testing.T) {
	ok, failed := journal.Record{Status: journal.OK, Started: time.Unix(1, 0)}, journal.Record{Status: journal.Failed}
	away := journal.Record{Status: journal.Missed, Error: journal.WhyAway}
	edited := journal.Record{Status: journal.Missed, Error: "the schedule was changed or disabled"}
	for name, c := range map[string]struct {
		last    journal.Status
		records []journal.Record // the oldest first
		want    string
	}{
		"the first slot that was lost":    {journal.OK, []journal.Record{away, ok, edited, away, away}, "was ok, trouble 4, alarm missed"},
		"a lost slot hides no failure":    {journal.Failed, []journal.Record{ok, failed, failed, away}, "was ok, trouble 3"},
		"a cancel mends nothing":          {journal.Canceled, []journal.Record{failed, {Status: journal.Canceled}}, "trouble 1"},
		"an older run was ok last":        {journal.OK, []journal.Record{ok, failed}, "was ok"},
		"an older run failed last":        {journal.Failed, []journal.Record{failed, ok}, "was ok, trouble 1"},
		"a failure that has been mended":  {journal.Canceled, []journal.Record{failed, ok, {Status: journal.Canceled}}, "was ok"},
		"an edit is somebody's own doing": {"", []journal.Record{edited}, ""},
	} {
		memory := journal.NewMemory()
		for i, r := range c.records {
			r.Run, r.Job = int64(i+1), "a"
			must(t, memory.Commit(t.Context(), journal.Batch{Records: []journal.Record{r}}))
		}
		s := journal.Snapshot{Jobs: []journal.JobState{{Job: "a", LastStatus: c.last, LastEnded: time.Unix(2, 0)}}}
		must(t, format1.Complete(context.Background(), &s, memory.History))
		same(t, name, c.want, summary(s.Jobs[0]))
	}
}
