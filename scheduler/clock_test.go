package scheduler

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

func TestAdvancePassesThroughEachSlot(t *testing.T) {
	bubble(t, Options{MovableClock: true}, func(t *testing.T, s *Scheduler) {
		start := s.Now()
		// Longer than its interval, yet the advance waits, so nothing is skipped.
		check(t, s.AddFunc("slow", "every 10s", takes(25*time.Second)))
		check(t, s.Add(Job{Name: "next", After: []string{"slow"}, Executor: takes(time.Second)}))
		check(t, s.Add(Job{
			Name: "flaky", Rule: rule("every 25s"), Policy: Policy{Retries: 2, RetryDelay: 2 * time.Second},
			Executor: Func(func(context.Context) error { return errors.New("no") }),
		}))
		check(t, s.AdvanceClock(t.Context(), 30*time.Second))
		wantHistory(t, s, "slow", "ok@10 ok@20 ok@30")
		wantHistory(t, s, "next", "ok@10 ok@20 ok@30")
		wantHistory(t, s, "flaky", "failed@25 failed@25")
		if got := s.Now().Sub(start); got != 30*time.Second {
			t.Errorf("the clock moved by %v", got)
		}
		sleep(2 * time.Second) // and it runs on
		wantHistory(t, s, "flaky", "failed@25 failed@25 failed@25")
	})
}

func TestAnAdvanceEndsWithItsContext(t *testing.T) {
	bubble(t, Options{MovableClock: true}, func(t *testing.T, s *Scheduler) {
		start := s.Now()
		check(t, s.AddFunc("a", "every 1m", takes(10*time.Second)))
		ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
		defer cancel()
		wantError(t, s.AdvanceClock(ctx, time.Hour), context.DeadlineExceeded)
		if got := s.Now().Sub(start); got != 2*time.Minute {
			t.Errorf("the clock moved by %v", got)
		}
	})
}

func TestSetJumpsWithNoCatchingUp(t *testing.T) {
	bubble(t, Options{MovableClock: true}, func(t *testing.T, s *Scheduler) {
		start := s.Now()
		check(t, s.Add(Job{Name: "a", Rule: rule("every 10s"), Executor: takes(0), Policy: Policy{CatchUp: CatchUpAll}}))
		check(t, s.SetClock(t.Context(), start.Add(109*time.Second)))
		sleep(2 * time.Second)
		wantHistory(t, s, "a", "ok@110")
		check(t, s.SetClock(t.Context(), start.Add(109*time.Second)))
		sleep(2 * time.Second)
		check(t, s.SetClock(t.Context(), time.Time{}))
		sleep(7 * time.Second)
		wantHistory(t, s, "a", "ok@110 ok@110 ok@10")
		if s.SetClock(t.Context(), start.AddDate(300, 0, 0)) == nil || Operate(s).Shift() != 0 {
			t.Errorf("300 years: the clock is off by %v", Operate(s).Shift())
		}
	})
}

func TestAnOrdinaryClockDoesNotMove(t *testing.T) {
	bubble(t, Options{}, func(t *testing.T, s *Scheduler) {
		wantError(t, s.SetClock(t.Context(), s.Now().Add(time.Hour)), ErrFixedClock)
		wantError(t, s.AdvanceClock(t.Context(), time.Hour), ErrFixedClock)
	})
}

func TestALoopOfWaitsFollowsTheClock(t *testing.T) {
	bubble(t, Options{MovableClock: true}, func(t *testing.T, s *Scheduler) {
		start, done := s.Now(), make(chan error)
		var got []time.Duration
		go func() {
			for {
				due, err := s.Wait(t.Context(), rule("every 1h"))
				if err != nil {
					done <- err
					return
				}
				got = append(got, due.Sub(start))
			}
		}()
		sleep(150 * time.Minute)
		if waits := s.Waits(); len(waits) != 1 || waits[0].Due.Sub(start) != 3*time.Hour {
			t.Errorf("pending: %v", waits)
		}
		check(t, s.SetClock(t.Context(), start.Add(10*time.Hour-time.Second)))
		sleep(2 * time.Second)
		check(t, s.SetClock(t.Context(), start.Add(time.Minute)))
		check(t, s.AdvanceClock(t.Context(), time.Hour))
		sleep(time.Second)
		check(t, stopWithin(s, time.Minute))
		wantError(t, <-done, ErrStopped)
		if want := []time.Duration{time.Hour, 2 * time.Hour, 10 * time.Hour, time.Hour}; !slices.Equal(got, want) {
			t.Errorf("woke at %v, want %v", got, want)
		}
		if records := must(s.History(t.Context(), journal.Query{})); len(records)+len(s.Waits()) > 0 {
			t.Errorf("left behind: %v, %v", records, s.Waits())
		}
	})
}

func TestAWaitThatCannotEnd(t *testing.T) {
	bubble(t, Options{}, func(t *testing.T, s *Scheduler) {
		_, err := s.Wait(t.Context(), rule("manual"))
		wantError(t, err, ErrNever)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = s.Wait(ctx, rule("@daily"))
		wantError(t, err, context.DeadlineExceeded)
		if waits := s.Waits(); len(waits) > 0 {
			t.Errorf("pending: %v", waits)
		}
	})
}
