package journaltest_test

import (
	"testing"

	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/journal/journaltest"
)

func TestMemory(t *testing.T) {
	journaltest.Run(t, func(*testing.T) journal.Journal { return journal.NewMemory() })
}
