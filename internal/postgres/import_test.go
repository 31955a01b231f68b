package postgres

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/wasched/wasched/internal/sqlite"
	"github.com/wasched/wasched/internal/transfer"
	"github.com/wasched/wasched/scheduler/journal"
)

// source has more records, and more bytes of logs, than fit in a batch of an import.
func source(t *testing.T) *sqlite.Store {
	s, err := sqlite.Open(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	at := time.Unix(1_800_000_000, 1)
	b := journal.Batch{
		LastRun: 5000,
		Jobs:    []journal.JobState{{Job: "a", Keep: 2000, Cursor: at}, {Job: "b", Keep: 1, Left: at}},
		Queued:  []journal.Queued{{Job: "a", Seq: 4999, Waiting: journal.Waiting{Run: 4999}}},
		Changes: []journal.Change{{Job: "a", Set: journal.Values{"": {}}}, {Job: "forgotten", Set: journal.Values{"\xff": {0}}}},
	}
	for run := range int64(2000 + 100) {
		b.Records = append(b.Records, journal.Record{Run: 1 + 2*run, Job: "a", Due: at, Status: journal.Statuses()[run%3]})
	}
	b.Records = append(b.Records, journal.Record{Run: 2, Job: "b", Status: journal.OK})
	for _, run := range []int64{1, 2, 7} {
		b.Logs = append(b.Logs, journal.Output{Run: run, Lines: []journal.Line{{Time: at}, {Text: strings.Repeat("x", 2<<20)}}})
	}
	must(t, s.Commit(t.Context(), b))
	return s
}

func content(t *testing.T, j journal.Journal) (all struct {
	snapshot journal.Snapshot
	records  []journal.Record
	logs     [8][]journal.Line
	values   [2]journal.Values
}) {
	t.Helper()
	var err error
	all.snapshot, err = j.Load(t.Context())
	must(t, err)
	all.records, err = j.History(t.Context(), journal.Query{})
	must(t, err)
	for run := range all.logs {
		all.logs[run], err = j.Log(t.Context(), int64(run), 0)
		must(t, err)
	}
	for i, job := range []string{"a", "forgotten"} {
		all.values[i], err = j.Values(t.Context(), job)
		must(t, err)
	}
	return all
}

// failing breaks at the last step of an import.
type failing struct{ transfer.Source }

var errTest = errors.New("broken on purpose")

func (failing) JobsWithValues(context.Context) ([]string, error) { return nil, errTest }

func TestImport(t *testing.T) {
	db, from := migrated(t), source(t)
	refused := func(from transfer.Source, want error) {
		t.Helper()
		if _, err := db.Import(t.Context(), from); !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
	}
	awaitLock := func() { exec(t, db, `SELECT pg_advisory_xact_lock($1, $2)`, LockClass, LockLeader) }

	w := lead(t, db)
	refused(from, ErrLed)
	w.Close()
	awaitLock()

	refused(failing{from}, errTest)
	if !reflect.DeepEqual(content(t, db), content(t, journal.NewMemory())) {
		t.Fatal("an import that failed left something behind")
	}
	awaitLock()

	got, err := db.Import(t.Context(), from)
	if want := (transfer.Counts{Jobs: 2, Records: 2000 + 101, Lines: 6, Values: 2}); err != nil || got != want {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
	if !reflect.DeepEqual(content(t, db), content(t, from)) {
		t.Fatal("the copy differs")
	}
	awaitLock()
	refused(from, ErrHasState)

	trim := journal.Batch{Jobs: []journal.JobState{{Job: "a", Keep: 3}}}
	must(t, errors.Join(lead(t, db).Commit(t.Context(), trim), from.Commit(t.Context(), trim)))
	if !reflect.DeepEqual(content(t, db), content(t, from)) {
		t.Fatal("retention treats the copy differently")
	}
}
