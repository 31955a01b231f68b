// Package journaltest holds the rules of a [journal.Journal] as tests.
//
// Like a scheduler, the tests give each record of a batch its job's progress, never
// move a run to another job, and log only to runs that have a record.
package journaltest

import (
	"fmt"
	"log/slog"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wasched/wasched/internal/sample"
	"github.com/wasched/wasched/scheduler/journal"
)

// Run tests a kind of journal. Each call of open returns an empty one, and
// arranges for its closing.
func Run(t *testing.T, open func(t *testing.T) journal.Journal) {
	for _, rule := range []struct {
		name  string
		check func(subject)
	}{
		{"StartsEmpty", startsEmpty},
		{"KeepsEveryField", keepsEveryField},
		{"KeepsExtremes", keepsExtremes},
		{"Queued", queued},
		{"ResultReplacesClaim", resultReplacesClaim},
		{"Queries", queries},
		{"Retention", retention},
		{"Logs", logs},
		{"Data", data},
		{"Forget", forget},
		{"Values", values},
		{"ReadsSeeWholeBatches", readsSeeWholeBatches},
		{"AgreesWithMemory", agreesWithMemory},
	} {
		t.Run(rule.name, func(t *testing.T) { rule.check(subject{t, open(t)}) })
	}
}

func startsEmpty(s subject) {
	s.wantSnapshot(journal.Snapshot{})
	s.wantRuns(journal.Query{})
	s.wantLog(1, 0, nil)
}

// The values are filled by reflection, so a field that is added to a type is tested at once.
func keepsEveryField(s subject) {
	for variant := range 4 {
		state, q, r := sample.Of[journal.JobState](variant), sample.Of[journal.Queued](variant), sample.Of[journal.Record](variant)
		q.Job, q.Gone = state.Job, false
		r.Job, r.Run = state.Job, r.Run+int64(variant)
		log := journal.Output{Run: r.Run, Lines: sample.Of[[]journal.Line](variant)}
		b := journal.Batch{
			LastRun: r.Run, Jobs: []journal.JobState{state}, Queued: []journal.Queued{q}, Records: []journal.Record{r}, Logs: []journal.Output{log},
		}
		s.commit(b)
		s.wantSnapshot(journal.Snapshot{LastRun: r.Run, Jobs: b.Jobs, Queued: b.Queued})
		s.wantRecords(journal.Query{Job: r.Job, Limit: 1}, b.Records)
		s.wantLog(r.Run, 0, log.Lines)
	}
}

func keepsExtremes(s subject) {
	first, epoch := time.Date(1, 1, 2, 0, 0, 0, 0, time.UTC), time.Unix(0, 0)
	last := time.Date(9999, 12, 31, 23, 59, 59, 999_999_999, time.UTC)
	var everyByte []byte
	for b := range 256 {
		everyByte = append(everyByte, byte(b))
	}
	const run = math.MaxInt64 - 1
	r := journal.Record{
		Run: run, Job: "a", Due: epoch, Started: first, LastDue: last, Status: journal.Failed,
		ExitCode: -1, Error: string(everyByte), Origin: journal.SlotOrigin,
	}
	b := journal.Batch{
		LastRun: run,
		Jobs: []journal.JobState{
			{Job: "a", Keep: 1, Cursor: last, Wake: epoch, Trouble: &journal.Record{}, Waiting: []journal.Waiting{{}}, Notices: []journal.Notice{{Record: r}, {}}},
			{Job: "all zero"},
		},
		Queued:  []journal.Queued{{Job: "a"}},
		Records: []journal.Record{r},
		Logs: []journal.Output{{Run: run, Lines: []journal.Line{
			{Time: last, Stream: "stderr", Level: slog.LevelDebug, Text: string(everyByte)},
			{Time: epoch, Stream: "log", Level: slog.LevelError, Text: strings.Repeat("long ", 20_000)},
			{},
		}}},
	}
	s.commit(b)
	s.wantSnapshot(journal.Snapshot{LastRun: run, Jobs: b.Jobs, Queued: b.Queued})
	s.wantRecords(journal.ForRun(run), b.Records)
	s.wantLog(run, 0, b.Logs[0].Lines)
}

func queued(s subject) {
	jobs := []journal.JobState{{Job: "B"}, {Job: "a"}}
	a2, a10, b3 := journal.Queued{Job: "a", Seq: 2}, journal.Queued{Job: "a", Seq: 10}, journal.Queued{Job: "B", Seq: 3}
	s.commit(journal.Batch{Jobs: jobs, Queued: []journal.Queued{a10, b3, a2}})
	s.commit(journal.Batch{Jobs: jobs}) // a state does not carry its job's queue
	s.wantSnapshot(journal.Snapshot{Jobs: jobs, Queued: []journal.Queued{b3, a2, a10}})

	a10.Settled = true
	edits := journal.Batch{Queued: []journal.Queued{
		{Job: "a", Seq: 2, Gone: true}, {Job: "a", Seq: 99, Gone: true},
		{Job: "a", Seq: 11}, {Job: "a", Seq: 11, Gone: true},
		{Job: "a", Seq: 10, Gone: true}, a10,
	}}
	s.commit(edits)
	s.commit(edits)
	s.wantSnapshot(journal.Snapshot{Jobs: jobs, Queued: []journal.Queued{b3, a10}})

	s.commit(journal.Batch{Forget: []string{"a"}, Jobs: jobs[1:], Queued: []journal.Queued{a2}})
	s.wantSnapshot(journal.Snapshot{Jobs: jobs, Queued: []journal.Queued{b3, a2}})
}

func resultReplacesClaim(s subject) {
	claims := batch(9, record(2, "a", journal.Running), record(1, "b", journal.Running), record(3, "B", journal.Running))
	s.commit(claims)
	jobs := []journal.JobState{{Job: "B", Keep: 9}, {Job: "a", Keep: 9}, {Job: "b", Keep: 9}} // in the order of bytes
	s.wantSnapshot(journal.Snapshot{LastRun: 3, Jobs: jobs, Running: []journal.Record{claims.Records[1], claims.Records[0], claims.Records[2]}})

	s.commit(batch(9, record(1, "b", journal.OK), record(2, "a", journal.Lost))) // LastRun never falls
	s.wantSnapshot(journal.Snapshot{LastRun: 3, Jobs: jobs, Running: claims.Records[2:]})
	s.wantRuns(journal.Query{}, 3, 2, 1)
	s.wantRuns(journal.Query{Status: journal.Lost}, 2)

	s.commit(batch(9, record(4, "a", journal.Running), record(4, "a", journal.OK)))
	s.wantRecords(journal.ForRun(4), []journal.Record{record(4, "a", journal.OK)})
}

func queries(s subject) {
	s.commit(batch(9,
		record(1, "a", journal.OK), record(2, "b", journal.Failed), record(3, "a", journal.Failed),
		record(4, "b", journal.OK), record(5, "a", journal.OK), record(6, "ab", journal.Running)))
	s.wantRuns(journal.Query{}, 6, 5, 4, 3, 2, 1)
	s.wantRuns(journal.Query{Limit: 2}, 6, 5)
	s.wantRuns(journal.Query{Job: "a"}, 5, 3, 1)
	s.wantRuns(journal.Query{Job: "A"})
	s.wantRuns(journal.Query{Status: journal.Failed}, 3, 2)
	s.wantRuns(journal.Query{Status: journal.Timeout})
	s.wantRuns(journal.Query{Job: "a", Status: journal.OK, Before: 5}, 1)
	s.wantRuns(journal.Query{After: 2, Before: 6, Limit: 2}, 5, 4)
	s.wantRuns(journal.Query{After: 4, Before: 3})
	s.wantRuns(journal.Query{After: math.MaxInt64})
	s.wantRuns(journal.Query{Before: -1})
	second, fourth := record(2, "", "").Due, record(4, "", "").Due
	s.wantRuns(journal.Query{Since: second, Until: fourth}, 4, 3, 2)
	s.wantRuns(journal.Query{Job: "a", Until: fourth, Limit: 1}, 3)
	s.wantRuns(journal.Query{Status: journal.OK, Since: fourth}, 5, 4)
	s.wantRuns(journal.ForRun(1), 1)
	s.wantRuns(journal.ForRun(7))
}

func retention(s subject) {
	b := batch(2, record(1, "a", journal.Running), record(2, "a", journal.Failed), record(3, "a", journal.OK), record(4, "b", journal.OK))
	b.Logs = []journal.Output{{Run: 3, Lines: lines("gone")}}
	s.commit(b)
	s.commit(batch(2, record(5, "a", journal.OK), record(6, "a", journal.OK), record(7, "a", journal.OK)))
	s.wantRuns(journal.Query{}, 7, 6, 4, 2, 1) // successes push out neither failures nor claims
	s.wantLog(3, 0, nil)

	s.commit(journal.Batch{Jobs: []journal.JobState{{Job: "a", Keep: 100}}})
	s.wantRuns(journal.Query{Job: "a"}, 7, 6, 2, 1) // nothing comes back
	s.commit(journal.Batch{Jobs: []journal.JobState{{Job: "a", Keep: 1}}})
	s.wantRuns(journal.Query{Job: "a"}, 7, 2, 1)
	s.commit(batch(1, record(1, "a", journal.Timeout))) // ends last, but has the lower id
	s.wantRuns(journal.Query{Job: "a"}, 7, 2)
}

func logs(s subject) {
	s.commit(batch(9, record(1, "a", journal.Running), record(2, "a", journal.Running)))
	more := journal.Batch{Logs: []journal.Output{{Run: 1, Lines: lines("a", "b")}, {Run: 2, Lines: lines("x")}, {Run: 1, Skip: 2, Lines: lines("c")}}}
	s.commit(more)
	s.commit(more)
	end := batch(9, record(1, "a", journal.OK))
	end.Logs = []journal.Output{{Run: 1, Skip: 3, Lines: lines("d")}}
	s.commit(end)
	s.wantLog(1, 0, lines("a", "b", "c", "d"))
	s.wantLog(1, 1, lines("b", "c", "d"))
	s.wantLog(1, 4, nil)
	s.wantLog(1, 5, nil)
	s.wantLog(2, 0, lines("x"))
}

// A run's data comes back whole, is no part of its log, and goes with its record.
func data(s subject) {
	if _, keeps := s.journal.(journal.DataReader); !keeps {
		s.Skip("it is no journal.DataReader")
	}
	want := func(want journal.Data) {
		s.Helper()
		if got, err := journal.DataOf(s.Context(), s.journal, want.Run); err != nil || !reflect.DeepEqual(got, want) {
			s.Errorf("Data(%d) = %.200v, %v; want %.200v", want.Run, got, err, want)
		}
	}
	b := batch(2, record(1, "a", journal.OK), record(2, "a", journal.OK))
	b.Logs = []journal.Output{{Run: 1, Lines: lines("a")}}
	b.Data = []journal.Data{{Run: 1, Input: new(sample.Of[journal.Input](0)), Output: make([]byte, 100_000)}, {Run: 2, Input: &journal.Input{Stdin: []byte{}}}}
	s.commit(b)
	s.commit(b)
	want(b.Data[0])
	want(b.Data[1])
	s.wantLog(1, 0, lines("a"))
	s.wantLog(2, 0, nil)
	s.commit(batch(2, record(3, "a", journal.OK)))
	want(journal.Data{Run: 1})
	want(journal.Data{Run: 3})
}

func forget(s subject) {
	b := batch(9, record(1, "a", journal.OK), record(2, "b", journal.OK), record(3, "a", journal.Running))
	b.Logs = []journal.Output{{Run: 1, Lines: lines("gone")}}
	s.commit(b)
	s.commit(journal.Batch{Forget: []string{"a", "never there"}})
	s.wantSnapshot(journal.Snapshot{LastRun: 3, Jobs: []journal.JobState{{Job: "b", Keep: 9}}})
	s.wantRuns(journal.Query{}, 2)
	s.wantLog(1, 0, nil)

	again := batch(9, record(4, "b", journal.OK))
	again.Forget = []string{"b"}
	s.commit(again)
	s.wantSnapshot(journal.Snapshot{LastRun: 4, Jobs: again.Jobs})
	s.wantRuns(journal.Query{}, 4)
}

func values(s subject) {
	want := func(job string, want journal.Values) {
		s.Helper()
		if got, err := s.journal.Values(s.Context(), job); err != nil || !reflect.DeepEqual(got, want) {
			s.Errorf("Values(%q) = %#v, %v; want %#v", job, got, err, want)
		}
	}
	want("a", journal.Values{})
	first := journal.Values{"k\x00é": {0, 0xff}, "empty": {}, "gone": {1}}
	s.commit(journal.Batch{Changes: []journal.Change{{Job: "a", Set: first}, {Job: "b", Set: journal.Values{"old": {2}}}}})
	want("a", first)
	second := journal.Batch{Forget: []string{"a"}, Changes: []journal.Change{
		{Job: "a", Set: journal.Values{"gone": nil, "never": nil, "empty": {3}}},
		{Job: "b", Clear: true, Set: journal.Values{"new": {4}}},
		{Job: "b", Set: journal.Values{"new": {5}}},
	}}
	s.commit(second)
	s.commit(second)
	want("a", journal.Values{"k\x00é": {0, 0xff}, "empty": {3}})
	want("b", journal.Values{"new": {5}})

	many, half := journal.Values{}, journal.Values{}
	for n := range 500 {
		many[fmt.Sprint(n)], half[fmt.Sprint(2*n)] = []byte{byte(n)}, nil
	}
	s.commit(journal.Batch{Changes: []journal.Change{{Job: "c", Set: many}, {Job: "b", Set: many}, {Job: "b", Clear: true}}})
	s.commit(journal.Batch{Changes: []journal.Change{{Job: "c", Set: half}}})
	for key := range half {
		delete(many, key)
	}
	want("b", journal.Values{})
	want("c", many)
}

// Each batch replaces the only two records there are, so a read that finds
// anything else has seen half of one.
func readsSeeWholeBatches(s subject) {
	pair := func(n int64) journal.Batch {
		return batch(1, record(n, "a", journal.OK), record(n+1, "b", journal.OK))
	}
	s.commit(pair(1))
	var readers sync.WaitGroup
	defer readers.Wait()
	for range 2 {
		readers.Go(func() {
			for range 50 {
				got, err := s.journal.History(s.Context(), journal.Query{})
				if err != nil || len(got) != 2 || got[0].Job != "b" || got[0].Run != got[1].Run+1 {
					s.Errorf("History = %v, %v; want the records of one batch", got, err)
					return
				}
			}
		})
	}
	for n := range int64(30) {
		s.commit(pair(3 + 2*n))
	}
}

func record(run int64, job string, status journal.Status) journal.Record {
	return journal.Record{Run: run, Job: job, Status: status, Due: time.Unix(1_800_000_000+run, 0).UTC(), Attempt: 1, Cause: journal.Schedule}
}

// batch returns a batch of the records, with a state for each of their jobs.
func batch(keep int, records ...journal.Record) journal.Batch {
	b := journal.Batch{Records: records}
	for _, r := range records {
		b.LastRun = max(b.LastRun, r.Run)
		if !slices.ContainsFunc(b.Jobs, func(s journal.JobState) bool { return s.Job == r.Job }) {
			b.Jobs = append(b.Jobs, journal.JobState{Job: r.Job, Keep: keep})
		}
	}
	return b
}

func lines(texts ...string) []journal.Line {
	var lines []journal.Line
	for _, text := range texts {
		lines = append(lines, journal.Line{Time: time.Unix(1_800_000_000, 1).UTC(), Stream: "stdout", Text: text})
	}
	return lines
}

func jobName(n int) string { return fmt.Sprint("job-", n) }
