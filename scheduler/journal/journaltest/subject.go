package journaltest

import (
	"reflect"
	"slices"
	"testing"

	"github.com/wasched/wasched/scheduler/journal"
)

// subject is a journal under test. Its comparisons ignore the zone of a time,
// and whether an empty slice is nil.
type subject struct {
	*testing.T
	journal journal.Journal
}

func (s subject) commit(b journal.Batch) {
	s.Helper()
	if err := s.journal.Commit(s.Context(), b); err != nil {
		s.Fatalf("Commit: %v", err)
	}
}

func (s subject) load() journal.Snapshot {
	s.Helper()
	snapshot, err := s.journal.Load(s.Context())
	if err != nil {
		s.Fatalf("Load: %v", err)
	}
	return snapshot
}

func (s subject) history(q journal.Query) []journal.Record {
	s.Helper()
	records, err := s.journal.History(s.Context(), q)
	if err != nil {
		s.Fatalf("History(%+v): %v", q, err)
	}
	return records
}

func (s subject) log(run int64, skip int) []journal.Line {
	s.Helper()
	lines, err := s.journal.Log(s.Context(), run, skip)
	if err != nil {
		s.Fatalf("Log(%d, %d): %v", run, skip, err)
	}
	return lines
}

func (s subject) wantSnapshot(want journal.Snapshot) {
	s.Helper()
	got := s.load()
	if got.LastRun != want.LastRun || !slices.EqualFunc(got.Jobs, want.Jobs, sameState) ||
		!slices.EqualFunc(got.Running, want.Running, sameRecord) {
		s.Fatalf("Load:\n got %+v\nwant %+v", got, want)
	}
}

func (s subject) wantRecords(q journal.Query, want []journal.Record) {
	s.Helper()
	if got := s.history(q); !slices.EqualFunc(got, want, sameRecord) {
		s.Fatalf("History(%+v):\n got %+v\nwant %+v", q, got, want)
	}
}

func (s subject) wantRuns(q journal.Query, want ...int64) {
	s.Helper()
	var got []int64
	for _, r := range s.history(q) {
		got = append(got, r.Run)
	}
	if !slices.Equal(got, want) {
		s.Fatalf("History(%+v) has runs %v, want %v", q, got, want)
	}
}

func (s subject) wantLog(run int64, skip int, want []journal.Line) {
	s.Helper()
	if got := s.log(run, skip); !slices.EqualFunc(got, want, sameLine) {
		s.Fatalf("Log(%d, %d):\n got %.80v\nwant %.80v", run, skip, got, want)
	}
}

func sameRecord(a, b journal.Record) bool {
	for _, r := range []*journal.Record{&a, &b} {
		r.Due, r.Started, r.LastDue = r.Due.UTC(), r.Started.UTC(), r.LastDue.UTC()
	}
	return a == b
}

func sameLine(a, b journal.Line) bool {
	a.Time, b.Time = a.Time.UTC(), b.Time.UTC()
	return a == b
}

func sameState(a, b journal.JobState) bool {
	if !slices.EqualFunc(a.Notices, b.Notices, sameRecord) {
		return false
	}
	for _, s := range []*journal.JobState{&a, &b} {
		s.Cursor, s.Wake, s.Left = s.Cursor.UTC(), s.Wake.UTC(), s.Left.UTC()
		s.LastDue, s.LastEnded = s.LastDue.UTC(), s.LastEnded.UTC()
		var waiting []journal.Waiting
		for _, w := range s.Waiting {
			w.Due, w.LastDue, w.At = w.Due.UTC(), w.LastDue.UTC(), w.At.UTC()
			waiting = append(waiting, w)
		}
		s.Waiting, s.Notices = waiting, nil
	}
	return reflect.DeepEqual(a, b)
}
