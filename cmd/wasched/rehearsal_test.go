//go:build unix

package main

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/scheduler/journal"
)

func TestARehearsalGivesTheRecordsOfASimulation(t *testing.T) {
	t.Parallel()
	// The span crosses a clock change. Nothing is due in its first hour, nor in the
	// hour after its end, for which the rehearsal's clock may run by itself.
	r := newRig(t, `timezone = "Europe/Berlin"
workers = 2
[defaults]
plugin = "one"
starts = "2100-03-27 01:00"
ends = "2100-03-29 20:00"
[jobs]
night = { schedule = "30 2 * * *", lock = "db" }
often = { schedule = "every 90m", lock = "db", jitter = "10m" }
count = { schedule = "weekends at 9:15 and 17:45", plugin = "count" }
flaky = { schedule = "0 */2 * * *", plugin = "grumble", retries = 3, retry_delay = "25m" }
chain = { after = ["night", "count"] }
waker = { schedule = "2100-03-29 12:00", plugin = "wake" }
`, "one", "count", "grumble", "wake")
	r.start("--rehearse")
	r.awaitMessage("rehearsal")
	r.do("clock", "set", "2100-03-27 00:00")
	r.do("clock", "advance", "3d")
	rehearsed := report[journal.Record](r, "history", "--rehearse", "--limit", "0")
	if now := report[api.Clock](r, "clock")[0].Time; now.Before(time.Date(2100, 3, 29, 23, 0, 0, 0, time.UTC)) {
		t.Errorf("the clock reads %v", now)
	}
	r.end(syscall.SIGTERM)
	simulated := report[journal.Record](r, "simulate", "--execute", "--from", "2100-03-27 00:00", "--for", "3d")

	// Runs at one instant end in any order, and so do not get the same ids.
	texts := func(records []journal.Record) (list []string) {
		for _, record := range records {
			record.Run, record.Duration, record.Digest = 0, 0, ""
			record.RetryOf, record.Parents = min(record.RetryOf, 1), journal.RunIDs(fmt.Sprint(len(record.Parents.List())))
			list = append(list, fmt.Sprintf("%+v", record))
		}
		slices.Sort(list)
		return list
	}
	got, want := texts(rehearsed), texts(simulated)
	if len(want) < 100 || len(got) != len(want) {
		t.Fatalf("%d records were rehearsed, and %d simulated", len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("rehearsed %s\nsimulated %s", got[i], want[i])
		}
	}
}
