package sqlitejournal_test

import (
	"testing"

	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/journal/journaltest"
	"github.com/wasched/wasched/sqlitejournal"
)

func TestConformance(t *testing.T) {
	journaltest.Run(t, func(t *testing.T) journal.Journal {
		j, err := sqlitejournal.Open(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if err := j.Close(); err != nil {
				t.Error(err)
			}
		})
		return j
	})
}
