//go:build unix

package main

import (
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/scheduler/journal"
)

// Each run adds one mark to the state, so there must be as many as ok records.
func TestStateCommitsWithItsRecordAcrossKills(t *testing.T) {
	t.Parallel()
	r := newRig(t, `[jobs.count]
schedule = "every 10ms"
overlap = "allow"
retries = 2
retry_delay = "5ms"
keep = 1000000
`, "count")
	random := rand.New(rand.NewPCG(3, 4))
	for range 15 {
		r.start()
		r.awaitMessage("count ok")
		time.Sleep(time.Duration(random.Int64N(int64(40 * time.Millisecond))))
		r.end(syscall.SIGKILL)
	}
	ok := slices.DeleteFunc(r.history(), func(record journal.Record) bool { return record.Status != journal.OK })
	if values := report[api.Value](r, "state", "count"); len(values) != 1 || values[0].Size != len(ok) {
		t.Errorf("%d runs were ok, but the state is %+v", len(ok), values)
	}
}
