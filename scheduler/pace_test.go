package scheduler

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// slowDisk is a journal that takes 10 µs for each value that it writes.
type slowDisk struct{ *journal.Memory }

func (d slowDisk) Commit(ctx context.Context, b journal.Batch) error {
	for _, change := range b.Changes {
		time.Sleep(time.Duration(len(change.Set)) * 10 * time.Microsecond)
	}
	return d.Memory.Commit(ctx, b)
}

type writer journal.Values

func (w writer) Execute(context.Context, *Run) Result { return Result{Changes: journal.Values(w)} }

func TestJobsThatRewriteManyValuesSlowDownAndNotTheirNeighbour(t *testing.T) {
	values := writer{}
	for key := range 9000 {
		values[fmt.Sprint(key)] = []byte{1}
	}
	bubble(t, Options{Journal: slowDisk{journal.NewMemory()}}, func(t *testing.T, s *Scheduler) {
		for i := range 4 {
			check(t, s.Add(Job{Name: fmt.Sprint("greedy", i), Rule: rule("every 10ms"), Executor: values}))
		}
		check(t, s.AddFunc("quiet", "every 100ms", takes(0)))
		sleep(3050 * time.Millisecond)
		count := func(job string, status journal.Status) int {
			return len(must(s.History(t.Context(), journal.Query{Job: job, Status: status})))
		}
		if ok, skipped := count("quiet", journal.OK), count("quiet", journal.Skipped); ok < 29 || skipped > 0 {
			t.Errorf("of 30 slots, the quiet job ran %d and has %d records of skipping", ok, skipped)
		}
		for i := range 4 {
			if count(fmt.Sprint("greedy", i), journal.OK) == 0 {
				t.Errorf("writer %d has had no turn", i)
			}
		}
	})
}
