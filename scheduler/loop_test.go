package scheduler

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

var errFull = errors.New("the disk is full")

// faulty is a journal that can be made to refuse commits, or to hang in them.
type faulty struct {
	*journal.Memory
	full, hung atomic.Bool

	mu      sync.Mutex
	refused []journal.Batch
}

func newFaulty() *faulty { return &faulty{Memory: journal.NewMemory()} }

func (f *faulty) Commit(ctx context.Context, b journal.Batch) error {
	if f.hung.Load() {
		<-ctx.Done()
		return ctx.Err()
	}
	if f.full.Load() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.refused = append(f.refused, b)
		return errFull
	}
	return f.Memory.Commit(ctx, b)
}

func TestNothingStartsWhileTheJournalFails(t *testing.T) {
	disk := newFaulty()
	var log strings.Builder
	bubble(t, Options{Journal: disk, Logger: slog.New(slog.NewTextHandler(&log, nil))}, func(t *testing.T, s *Scheduler) {
		var runs atomic.Int64
		check(t, s.Add(Job{Name: "a", Rule: rule("every 10s"), Policy: Policy{CatchUp: CatchUpAll},
			Executor: Func(func(context.Context) error { runs.Add(1); return nil })}))
		sleep(5 * time.Second)
		disk.full.Store(true)
		sleep(27 * time.Second)
		check(t, s.AddFunc("new", "every 10s", takes(0)))
		wantError(t, s.Pause(t.Context(), "a"), errFull)
		sleep(time.Second)
		if n := runs.Load(); n > 0 {
			t.Errorf("%d runs started unclaimed", n)
		}

		disk.full.Store(false)
		sleep(4 * time.Second)
		wantHistory(t, s, "a", "ok@10 ok@20 ok@30")
		wantHistory(t, s, "new", "")
		check(t, s.Stop(t.Context()))
	})
	if n := len(disk.refused); n < 2 || n > 30 {
		t.Errorf("the commit was tried %d times in 23s", n)
	}
	for _, batch := range disk.refused {
		if !reflect.DeepEqual(batch, disk.refused[0]) {
			t.Fatalf("the batch changed from %+v to %+v", disk.refused[0], batch)
		}
	}
	if got := log.String(); strings.Count(got, errFull.Error()) != 1 || strings.Count(got, "runs resume") != 1 {
		t.Errorf("want the fault and the recovery once each in the log:\n%s", got)
	}
}

func TestAShortFailureOfTheJournalLosesNoSlotThatIsWanted(t *testing.T) {
	for _, stall := range []time.Duration{700 * time.Millisecond, 1500 * time.Millisecond, 3 * time.Second, 8 * time.Second} {
		disk := newFaulty()
		bubble(t, Options{Journal: disk}, func(t *testing.T, s *Scheduler) {
			check(t, s.Add(Job{Name: "a", Rule: rule("every 1s"), Executor: takes(430 * time.Millisecond), Policy: Policy{CatchUp: CatchUpAll}}))
			sleep(1900 * time.Millisecond)
			disk.full.Store(true)
			sleep(stall)
			disk.full.Store(false)
			sleep(30*time.Second - stall)
			records := must(s.History(t.Context(), journal.Query{}))
			if ok := must(s.History(t.Context(), journal.Query{Status: journal.OK})); len(ok) != 31 || len(records) != 31 {
				t.Errorf("after a stall of %v, %d of 31 slots have run: %+v", stall, len(ok), records)
			}
		})
	}
}

func TestAfterAFailureOfTheJournalTheLatestSlotRuns(t *testing.T) {
	for stall, want := range map[time.Duration]string{
		3 * time.Second:  "ok@1 ok@2 skipped@3 ok@5",
		15 * time.Second: "ok@1 ok@2 missed@3 ok@17",
	} {
		disk := newFaulty()
		bubble(t, Options{Journal: disk}, func(t *testing.T, s *Scheduler) {
			check(t, s.AddFunc("a", "every 1s", takes(time.Millisecond)))
			sleep(1500 * time.Millisecond)
			disk.full.Store(true)
			sleep(stall)
			disk.full.Store(false)
			for Operate(s).Health() != nil {
				sleep(10 * time.Millisecond)
			}
			sleep(10 * time.Millisecond)
			wantHistory(t, s, "a", want)
		})
	}
}

func TestASchedulerThatIsDrainingIsNotHealthy(t *testing.T) {
	bubble(t, Options{}, func(t *testing.T, s *Scheduler) {
		check(t, s.AddFunc("a", "every 1s", takes(30*time.Second)))
		sleep(1500 * time.Millisecond)
		check(t, Operate(s).Health())
		Operate(s).Drain()
		if err := Operate(s).Health(); !errors.Is(err, ErrStopped) || !strings.Contains(err.Error(), "1 run") {
			t.Errorf("its health is %v", err)
		}
	})
}

func TestAClaimThatWasHeldPastMaxLateIsMissed(t *testing.T) {
	disk := newFaulty()
	bubble(t, Options{Journal: disk}, func(t *testing.T, s *Scheduler) {
		check(t, s.Add(Job{Name: "a", Rule: rule("every 1m"), Executor: takes(0), Policy: Policy{MaxLate: 10 * time.Second}}))
		sleep(time.Second)
		disk.full.Store(true)
		sleep(90 * time.Second)
		disk.full.Store(false)
		sleep(5 * time.Second)
		wantHistory(t, s, "a", "missed@60")
	})
}

func TestACommandThatMeetsTheFailureTakesEffectLater(t *testing.T) {
	disk := newFaulty()
	bubble(t, Options{Journal: disk}, func(t *testing.T, s *Scheduler) {
		check(t, s.AddFunc("a", "manual", takes(0)))
		sleep(time.Second)
		disk.full.Store(true)
		_, err := s.Trigger(t.Context(), "a", time.Time{})
		wantError(t, err, errFull)
		disk.full.Store(false)
		sleep(5 * time.Second)
		wantHistory(t, s, "a", "ok@1")
	})
}

func TestStopAndTimeoutsDoNotWaitForAFailingJournal(t *testing.T) {
	disk := newFaulty()
	bubble(t, Options{Journal: disk}, func(t *testing.T, s *Scheduler) {
		check(t, s.Add(Job{Name: "a", Rule: rule("every 10s"), Executor: takes(time.Hour), Timeout: 25 * time.Second}))
		sleep(11 * time.Second)
		disk.full.Store(true)
		sleep(20 * time.Second)
		began := time.Now()
		wantError(t, s.Stop(t.Context()), errFull)
		if took := time.Since(began); took != 4*time.Second {
			t.Errorf("Stop took %v, want the 4s that were left of the timeout", took)
		}
	})
}

func TestStopEndsRunsThoughACommitHangs(t *testing.T) {
	disk := newFaulty()
	bubble(t, Options{Journal: disk}, func(t *testing.T, s *Scheduler) {
		ended := make(chan time.Time, 1)
		check(t, s.AddFunc("a", "every 10s", func(ctx context.Context) error {
			<-ctx.Done()
			ended <- time.Now()
			return ctx.Err()
		}))
		sleep(11 * time.Second)
		disk.hung.Store(true)
		sleep(10 * time.Second)
		began := time.Now()
		wantError(t, stopWithin(s, time.Second), context.DeadlineExceeded)
		if took := (<-ended).Sub(began); took != time.Second {
			t.Errorf("the run ended %v after Stop, want 1s", took)
		}
	})
}

func TestARestartCarriesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := journal.NewMemory()
		boot := func(work Func) *Scheduler {
			s := must(New(Options{Journal: disk}))
			check(t, s.Add(Job{Name: "a", Rule: rule("every 1m"), Executor: work, Policy: Policy{Retries: 1}}))
			s.Start()
			return s
		}
		s := boot(takes(time.Hour))
		sleep(61 * time.Second)
		wantError(t, stopWithin(s, time.Second), context.DeadlineExceeded)
		s = boot(takes(0))
		sleep(70 * time.Second)
		wantHistory(t, s, "a", "lost@60 ok@60 ok@120")
		check(t, s.Stop(t.Context()))
	})
}

func TestListenersHearCommittedRecordsAndMayCallBack(t *testing.T) {
	var (
		self  atomic.Pointer[Scheduler]
		heard []string
	)
	listener := func(r journal.Record) {
		s, ctx := self.Load(), context.Background()
		if stored := must(s.History(ctx, journal.ForRun(r.Run))); len(stored) != 1 || stored[0] != r {
			t.Errorf("heard %+v, but the journal has %+v", r, stored)
		}
		if heard = append(heard, r.Job); r.Job == "a" {
			must(s.Trigger(ctx, "b", time.Time{}))
		}
	}
	bubble(t, Options{Listeners: []func(journal.Record){listener}}, func(t *testing.T, s *Scheduler) {
		self.Store(s)
		check(t, s.AddFunc("a", "every 10s", takes(time.Second)))
		check(t, s.AddFunc("b", "manual", takes(2*time.Second)))
		sleep(22 * time.Second)
		check(t, s.Stop(t.Context())) // waits for b, and for the listener to hear of it
	})
	if got := strings.Join(heard, " "); got != "a b a b" {
		t.Errorf("heard %q", got)
	}
}

func TestAListenerThatIsFarBehindMayStillCallBack(t *testing.T) {
	var (
		self        atomic.Pointer[Scheduler]
		runs, heard atomic.Int64
	)
	listener := func(journal.Record) {
		if heard.Add(1) == 1 {
			time.Sleep(time.Hour)
			wantError(t, self.Load().Pause(context.Background(), "a"), nil)
		}
	}
	bubble(t, Options{Listeners: []func(journal.Record){listener}}, func(t *testing.T, s *Scheduler) {
		self.Store(s)
		check(t, s.Add(Job{Name: "a", Rule: rule("every 1s"), Policy: Policy{CatchUp: CatchUpNone},
			Executor: Func(func(context.Context) error { runs.Add(1); return nil })}))
		sleep(time.Hour + time.Minute)
		if n := runs.Load(); n < listenerBacklog || n > listenerBacklog+5 {
			t.Errorf("%d runs, want the scheduler to wait after about %d", n, listenerBacklog)
		}
		if got, want := heard.Load(), runs.Load()+1; got != want {
			t.Errorf("heard %d records, want %d: each run, and one row of missed slots", got, want)
		}
	})
}
