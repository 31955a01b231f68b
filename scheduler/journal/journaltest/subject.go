package journaltest

import (
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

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
	if d := diff(want, s.load()); d != "" {
		s.Fatalf("Load (-want +got):\n%s", d)
	}
}

func (s subject) wantRecords(q journal.Query, want []journal.Record) {
	s.Helper()
	if d := diff(want, s.history(q)); d != "" {
		s.Fatalf("History(%+v) (-want +got):\n%s", q, d)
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
	if d := diff(want, s.log(run, skip)); d != "" {
		s.Fatalf("Log(%d, %d) (-want +got):\n%s", run, skip, d)
	}
}

func diff[T any](want, got T) string {
	if reflect.DeepEqual(want, got) { // much quicker
		return ""
	}
	return cmp.Diff(want, got, cmpopts.EquateEmpty())
}
