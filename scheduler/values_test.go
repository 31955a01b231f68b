package scheduler

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// tally adds a mark to its job's state, after the time and with the error that it is given.
type tally func(run *Run) (time.Duration, error)

func (f tally) Execute(ctx context.Context, run *Run) Result {
	values := must(run.Values(ctx))
	took, err := f(run)
	time.Sleep(took)
	return Result{Err: err, Changes: journal.Values{"marks": fmt.Appendf(nil, "%s|", values["marks"])}}
}

func wantMarks(t *testing.T, s *Scheduler, job, want string) {
	t.Helper()
	if got := string(must(Operate(s).Values(t.Context(), job))["marks"]); got != want {
		t.Errorf("the marks of %q are %q, want %q", job, got, want)
	}
}

func TestOnlyAnOKRunChangesValues(t *testing.T) {
	bubble(t, Options{}, func(t *testing.T, s *Scheduler) {
		check(t, s.Add(Job{Name: "a", Rule: rule("every 10s"), Policy: Policy{Retries: 1}, Executor: tally(func(run *Run) (time.Duration, error) {
			if run.Attempt == 1 {
				return 0, errors.New("not yet")
			}
			return 0, nil
		})}))
		sleep(27 * time.Second)
		wantHistory(t, s, "a", "failed@10 ok@10 failed@20 ok@20")
		wantMarks(t, s, "a", "||")
		check(t, s.Remove("a"))
		sleep(time.Second)
		wantMarks(t, s, "a", "||")
	})
}

func TestOverlappingRunsLoseNoUpdateSilently(t *testing.T) {
	bubble(t, Options{}, func(t *testing.T, s *Scheduler) {
		slow := tally(func(*Run) (time.Duration, error) { return 3 * time.Second, nil })
		check(t, s.Add(Job{Name: "a", Executor: slow, Policy: Policy{Overlap: OverlapAllow, Retries: 1}}))
		for range 2 {
			must(s.Trigger(t.Context(), "a", time.Time{}))
			sleep(time.Second)
		}
		sleep(time.Minute)
		wantHistory(t, s, "a", "ok@0 failed@1 ok@1")
		wantMarks(t, s, "a", "||")

		// Nor does a run bring back what was cleared while it ran.
		must(s.Trigger(t.Context(), "a", time.Time{}))
		sleep(time.Second)
		check(t, Operate(s).ChangeValues(t.Context(), journal.Change{Job: "a", Clear: true}))
		sleep(time.Minute)
		wantMarks(t, s, "a", "|")

		check(t, Operate(s).RenameValues(t.Context(), "a", "b"))
		wantMarks(t, s, "a", "")
		wantMarks(t, s, "b", "|")
		wantError(t, Operate(s).RenameValues(t.Context(), "a", "b"), ErrNotFound)
		wantError(t, Operate(s).RenameValues(t.Context(), "b", "b"), ErrConflict)
	})
}

func TestASimulationKeepsValuesThroughADowntime(t *testing.T) {
	from := time.Unix(0, 0)
	sim := Simulation{From: from, To: from.Add(5 * time.Hour), Down: []Downtime{{from.Add(90 * time.Minute), from.Add(100 * time.Minute)}}}
	var last string
	sim.Jobs = []Job{{Name: "a", Rule: rule("every 1h"), Executor: tally(func(run *Run) (time.Duration, error) {
		last = string(must(run.Values(t.Context()))["marks"])
		return 0, nil
	})}}
	if check(t, sim.Run(t.Context())); last != "||||" {
		t.Errorf("the fifth run found %q", last)
	}
}
