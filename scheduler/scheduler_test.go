package scheduler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/wasched/wasched/scheduler/calendar"
	"github.com/wasched/wasched/scheduler/journal"
)

// These tests run in fake time, which begins at midnight. What happens at one
// instant happens in any order, so no run ends at a slot or at a Stop, and the
// tests act only after sleep, when all else has come to rest.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// bubble runs a test with a started scheduler, and stops that afterwards.
func bubble(t *testing.T, o Options, test func(t *testing.T, s *Scheduler)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		if o.Logger == nil {
			o.Logger = slog.New(slog.DiscardHandler)
		}
		s := must(New(o))
		s.Start()
		defer func() { _ = stopWithin(s, time.Minute) }()
		sleep(0)
		test(t, s)
	})
}

func stopWithin(s *Scheduler, d time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), d)
	defer cancel()
	return s.Stop(ctx)
}

func sleep(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// takes returns work that lasts so long, unless its context ends.
func takes(d time.Duration) Func {
	return func(ctx context.Context) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func rule(text string) *calendar.Rule { return must(calendar.Parse(text, time.UTC)) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("the error is %v, want %v", got, want)
	}
}

// wantHistory compares a job's records, oldest first, as "status@second due".
func wantHistory(t *testing.T, s *Scheduler, job, want string) {
	t.Helper()
	synctest.Wait()
	var got []string
	for _, r := range slices.Backward(must(s.History(t.Context(), journal.Query{Job: job}))) {
		got = append(got, fmt.Sprintf("%s@%d", r.Status, r.Due.Unix()%3600))
	}
	if got := strings.Join(got, " "); got != want {
		t.Errorf("the records of %q are %q, want %q", job, got, want)
	}
}

func TestAddReplaceRemove(t *testing.T) {
	bubble(t, Options{Journal: journal.NewMemory()}, func(t *testing.T, s *Scheduler) {
		check(t, s.AddFunc("a", "every 10s", takes(3*time.Second)))
		sleep(11 * time.Second)
		check(t, s.AddFunc("a", "every 10s", func(ctx context.Context) error {
			time.Sleep(3 * time.Second)
			return fmt.Errorf("run %d", RunFrom(ctx).ID)
		}))
		sleep(10 * time.Second)
		check(t, s.Remove("a"))
		wantHistory(t, s, "a", "ok@10 running@20")
		sleep(time.Minute)
		wantHistory(t, s, "a", "ok@10 failed@20")
		r := must(s.History(t.Context(), journal.ForRun(2)))[0]
		if r.Error != "run 2" || r.Duration != 3*time.Second || !r.Started.Equal(r.Due) {
			t.Errorf("the record is %+v", r)
		}
		wantError(t, s.Remove("a"), ErrNotFound)
	})
}

func TestDefaultJournalForgetsAtOnce(t *testing.T) {
	bubble(t, Options{}, func(t *testing.T, s *Scheduler) {
		check(t, s.AddFunc("a", "every 10s", takes(3*time.Second)))
		sleep(11 * time.Second)
		check(t, s.Remove("a"))
		sleep(time.Minute)
		check(t, s.AddFunc("a", "every 10s", takes(0)))
		wantHistory(t, s, "a", "")
	})
}

func TestBadJobsChangeNothing(t *testing.T) {
	work := takes(0)
	after := func(name string, parents ...string) Job { return Job{Name: name, Executor: work, After: parents} }
	bubble(t, Options{}, func(t *testing.T, s *Scheduler) {
		check(t, s.Sync([]Job{after("a"), after("b", "a"), after("c", "b")}, Limits{}))
		for want, err := range map[string]error{
			"needs a name":              s.Add(Job{Executor: work}),
			"needs an Executor":         s.Add(Job{Name: "x"}),
			"both a Rule and After":     s.Add(Job{Name: "x", Executor: work, Rule: rule("@daily"), After: []string{"a"}}),
			"negative setting":          s.Add(Job{Name: "x", Executor: work, Timeout: -1}),
			"unknown policy":            s.Add(Job{Name: "x", Executor: work, Policy: Policy{Overlap: 9}}),
			"x after x":                 s.Add(after("x", "x")),
			"a after c after b after a": s.Add(after("a", "c")),
			`after "y", but`:            s.Add(after("x", "y")),
			"sometimes":                 s.AddFunc("x", "sometimes", work),
			"two jobs":                  s.Sync([]Job{after("x"), after("x")}, Limits{}),
			"x after y after x":         s.Sync([]Job{after("x", "y"), after("y", "x")}, Limits{}),
			`after "a", but`:            s.Sync([]Job{after("x", "a")}, Limits{}),
			"Workers is -1":             s.Sync(nil, Limits{Workers: -1}),
		} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("the error is %v, want one with %q", err, want)
			}
		}
		if jobs := s.Jobs(); len(jobs) != 3 || jobs[0].Name != "a" || jobs[2].Name != "c" {
			t.Errorf("the jobs are %+v", jobs)
		}
		// What others follow is no fault of the job that is added.
		check(t, s.Remove("a"))
		check(t, s.Add(after("d", "c")))
	})
}

type brokenError struct{ text string }

func (e *brokenError) Error() string { return e.text }

func TestAFaultFailsOnlyItsRun(t *testing.T) {
	for want, fault := range map[string]func() error{
		"panic: boom":         func() error { panic("boom") },
		"ended its goroutine": func() error { runtime.Goexit(); return nil },
		"nil pointer":         func() error { return (*brokenError)(nil) },
	} {
		bubble(t, Options{Limits: Limits{Workers: 1}}, func(t *testing.T, s *Scheduler) {
			check(t, s.AddFunc("a", "every 10s", func(ctx context.Context) error {
				if RunFrom(ctx).ID == 1 {
					return fault()
				}
				return nil
			}))
			sleep(25 * time.Second)
			wantHistory(t, s, "a", "failed@10 ok@20")
			if got := must(s.History(t.Context(), journal.ForRun(1)))[0].Error; !strings.Contains(got, want) {
				t.Errorf("the error is %q, want %q in it", got, want)
			}
		})
	}
}

func TestTimeout(t *testing.T) {
	bubble(t, Options{}, func(t *testing.T, s *Scheduler) {
		check(t, s.Add(Job{Name: "a", Rule: rule("every 10s"), Executor: takes(time.Hour), Timeout: 2 * time.Second}))
		sleep(12*time.Second - time.Millisecond)
		wantHistory(t, s, "a", "running@10")
		sleep(2 * time.Millisecond)
		wantHistory(t, s, "a", "timeout@10")
	})
}

func TestStop(t *testing.T) {
	for _, c := range []struct {
		name      string
		grace     time.Duration
		interrupt bool
		history   string
		took      time.Duration
		err       error
	}{
		{"waits", time.Hour, false, "ok@10", 24 * time.Second, nil},
		{"gives up", 2 * time.Second, false, "lost@10", 2 * time.Second, context.DeadlineExceeded},
		{"is hastened", time.Hour, true, "canceled@10", 3 * time.Second, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			bubble(t, Options{}, func(t *testing.T, s *Scheduler) {
				check(t, s.AddFunc("a", "every 10s", takes(25*time.Second)))
				sleep(11 * time.Second)
				if c.interrupt {
					time.AfterFunc(3*time.Second, Operate(s).Interrupt)
				}
				began := time.Now()
				wantError(t, stopWithin(s, c.grace), c.err)
				if took := time.Since(began); took != c.took {
					t.Errorf("Stop took %v, want %v", took, c.took)
				}
				wantHistory(t, s, "a", c.history)
				wantError(t, s.AddFunc("b", "manual", takes(0)), ErrStopped)
				wantError(t, s.Pause(t.Context(), "a"), ErrStopped)
			})
		})
	}
}

func TestStartRunsWhatWasAddedBefore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := must(New(Options{}))
		check(t, s.AddFunc("before", "@start", takes(0)))
		s.Start()
		check(t, s.AddFunc("after", "@start", takes(0)))
		sleep(time.Second)
		wantHistory(t, s, "before", "ok@0")
		wantHistory(t, s, "after", "")
		check(t, s.Stop(t.Context()))
	})
}

func TestStopWithoutStartRunsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := must(New(Options{}))
		check(t, s.AddFunc("a", "@start", takes(0)))
		check(t, s.Stop(t.Context()))
		wantHistory(t, s, "a", "")
	})
}

func TestCommands(t *testing.T) {
	bubble(t, Options{}, func(t *testing.T, s *Scheduler) {
		ctx := t.Context()
		check(t, s.AddFunc("a", "every 10s", takes(time.Hour)))
		check(t, s.Add(Job{Name: "off", Executor: takes(0), Disabled: true}))
		wantError(t, s.Pause(ctx, "a", "b"), ErrNotFound)
		if job := must(s.Job("a")); job.Paused || time.Until(job.Next) != 10*time.Second {
			t.Errorf("after a refused pause the job is %+v", job)
		}
		_, err := s.Trigger(ctx, "off", time.Time{})
		wantError(t, err, ErrDisabled)

		check(t, s.Pause(ctx, "a"))
		sleep(25 * time.Second)
		run := must(s.Trigger(ctx, "a", time.Now().Add(-20*time.Second)))
		if job := must(s.Job("a")); !job.Paused || !job.Next.IsZero() || !slices.Equal(job.Running, []int64{run}) {
			t.Errorf("after a pause and a trigger the job is %+v", job)
		}
		check(t, s.CancelRun(ctx, run))
		wantHistory(t, s, "a", "canceled@5")
		wantError(t, s.CancelRun(ctx, run), ErrNotFound)

		check(t, s.Resume(ctx, "a"))
		sleep(6 * time.Second)
		if n := must(s.Cancel(ctx, "a")); n != 1 {
			t.Errorf("Cancel ended %d, want 1", n)
		}
		wantHistory(t, s, "a", "canceled@5 canceled@30")
	})
}

func TestNoBusyWaiting(t *testing.T) {
	var looks atomic.Int64
	now := func() time.Time { looks.Add(1); return time.Now() }
	bubble(t, Options{Now: now}, func(t *testing.T, s *Scheduler) {
		wantLooks := func(what string, most int64) {
			looks.Store(0)
			sleep(100 * time.Second)
			if n := looks.Load(); n < 99 || n > most {
				t.Errorf("%s, 100s took %d looks at the clock, want 99 to %d", what, n, most)
			}
		}
		for _, name := range []string{"a", "b"} {
			check(t, s.Add(Job{Name: name, Rule: rule("every 1h"), Executor: takes(time.Hour), Policy: Policy{Lock: "db"}}))
		}
		sleep(time.Second)
		wantLooks("idle", 210)
		sleep(time.Hour)
		wantLooks("with one job running and one waiting", 1020)
	})
}

func TestAJumpOfTheClockIsNoticedAndRunsOnce(t *testing.T) {
	var offset atomic.Int64
	now := func() time.Time { return time.Now().Add(time.Duration(offset.Load())) }
	bubble(t, Options{Now: now}, func(t *testing.T, s *Scheduler) {
		check(t, s.AddFunc("a", "every 10m", takes(0)))
		sleep(1500 * time.Millisecond)
		offset.Store(int64(55 * time.Minute))
		sleep(1100 * time.Millisecond)
		wantHistory(t, s, "a", "missed@600 ok@3000")
	})
}

func TestLogsReachTheJournalDuringTheRun(t *testing.T) {
	bubble(t, Options{}, func(t *testing.T, s *Scheduler) {
		check(t, s.AddFunc("a", "manual", func(ctx context.Context) error {
			RunFrom(ctx).Log(journal.Line{Text: "first"})
			time.Sleep(5 * time.Second)
			RunFrom(ctx).Log(journal.Line{Text: "last"})
			return nil
		}))
		run := must(s.Trigger(t.Context(), "a", time.Time{}))
		for skip, want := range []string{"first", "last"} {
			sleep(3 * time.Second)
			if lines := must(s.Log(t.Context(), run, skip)); len(lines) != 1 || lines[0].Text != want {
				t.Errorf("after %d lines the log has %v, want %q", skip, lines, want)
			}
		}
	})
}
