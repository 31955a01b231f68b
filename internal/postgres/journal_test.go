package postgres

import (
	"testing"

	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/journal/journaltest"
)

func TestJournal(t *testing.T) {
	journaltest.Run(t, func(t *testing.T) journal.Journal { return lead(t, migrated(t)) })
}
