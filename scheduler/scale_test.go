package scheduler

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// slow is a journal whose commits take a second.
type slow struct{ *journal.Memory }

func (j slow) Commit(ctx context.Context, b journal.Batch) error {
	time.Sleep(time.Second)
	return j.Memory.Commit(ctx, b)
}

func TestSlotsStartDuringALargeSync(t *testing.T) {
	bubble(t, Options{Journal: slow{journal.NewMemory()}}, func(t *testing.T, s *Scheduler) {
		var runs atomic.Int64
		beat := Job{Name: "beat", Rule: rule("every 1s"), Executor: Func(func(context.Context) error { runs.Add(1); return nil })}
		for _, prefix := range []string{"old", "new"} {
			jobs := []Job{beat}
			for i := range 5 * syncStep {
				jobs = append(jobs, Job{Name: fmt.Sprint(prefix, i), Executor: idle{}})
			}
			runs.Store(0)
			check(t, s.Sync(jobs, Limits{}))
			if runs.Load() == 0 {
				t.Errorf("nothing ran while the %s jobs were set", prefix)
			}
			if !slices.EqualFunc(s.Jobs(), jobs, func(got JobStatus, want Job) bool { return got.Name == want.Name }) {
				t.Errorf("the jobs are not the %s ones in their order", prefix)
			}
		}
		check(t, s.Stop(t.Context()))
	})
}
