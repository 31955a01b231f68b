package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	goruntime "runtime"
	"sync/atomic"
	"time"

	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/calendar"
)

// timers compares the quad heap with other queues, and what a wheel would save with all
// that a firing costs. A wheel is worth its code only if that is a tenth.
func timers(ctx context.Context, _ *lab) ([]row, error) {
	const worthwhile = 10 // percent
	var rows []row
	for _, spread := range []bool{true, false} {
		for i, n := range []int{1000, 10_000, 100_000, 1_000_000} {
			quad, want := hold(&quadQueue{}, n, spread)
			binary, binarySum := hold(&binaryQueue{}, n, spread)
			wheeled, wheelSum := hold(&wheel{}, n, spread)
			if binarySum != want || wheelSum != want {
				return nil, errors.New("the queues disagree on the order of the times")
			}
			whole, err := wholeFiring(ctx, n, spread)
			if err != nil {
				return nil, err
			}
			saved, times := 100*float64(quad-wheeled)/float64(whole), "one due time"
			if spread {
				times = "spread"
			}
			rows = append(rows, row{
				work:   fmt.Sprintf("firing one of %s timers, %s", []string{"1,000", "10,000", "100,000", "1,000,000"}[i], times),
				ours:   fmt.Sprintf("%d ns of a whole firing's %d ns", quad, whole),
				peer:   fmt.Sprintf("%d ns, container/heap; %d ns, a wheel", binary, wheeled),
				ratio:  fmt.Sprintf("a wheel saves %.1f%%", saved),
				target: fmt.Sprintf("under %d%%", worthwhile), met: saved < worthwhile, lost: quad > min(binary, wheeled),
			})
		}
	}
	return rows, nil
}

// hold returns the time to fire one of n hourly timers, and a checksum of the times in order.
func hold(q queue, n int, spread bool) (each time.Duration, sum int64) {
	const period, firings = 3_600_000, 2_000_000
	random := rand.New(rand.NewPCG(1, 2))
	for i := range n {
		t := &timer{at: period, order: uint64(i)}
		if spread {
			t.at = 1 + random.Int64N(period)
		}
		q.add(t)
	}
	goruntime.GC()
	began := time.Now()
	for range firings {
		sum = sum*31 + q.fire(period)
	}
	return time.Since(began) / firings, sum
}

// wholeFiring returns the least that a run costs among n jobs: an empty func on an
// interval, in the library, with a clock that moves on as soon as all have run.
func wholeFiring(ctx context.Context, n int, spread bool) (time.Duration, error) {
	const period = 4 * time.Second // a longer leap would count as a suspend
	var now, runs atomic.Int64
	now.Store(time.Now().Truncate(period).UnixNano())
	s, err := scheduler.New(scheduler.Options{Now: func() time.Time { return time.Unix(0, now.Load()) }})
	if err != nil {
		return 0, err
	}
	done := make(chan struct{}, 1)
	job := scheduler.Job{Policy: scheduler.Policy{Overlap: scheduler.OverlapQueue}, Executor: scheduler.Func(func(context.Context) error {
		if runs.Add(1)%int64(n) == 0 {
			done <- struct{}{}
		}
		return nil
	})}
	if job.Rule, err = calendar.Parse("every "+period.String(), time.UTC); err != nil {
		return 0, err
	}
	if spread {
		job.Jitter = period
	}
	for i := range n {
		job.Name = jobName(i)
		if err := s.Add(job); err != nil {
			return 0, err
		}
	}
	s.Start()
	leap := func(d time.Duration) error {
		now.Add(int64(d))
		return settle(ctx, s)
	}
	if err := leap(0); err != nil {
		return 0, err
	}
	if spread { // to just before the first slot, so that each leap holds all the jitters
		if err := leap(period - time.Nanosecond); err != nil {
			return 0, err
		}
	}
	goruntime.GC()
	rounds, began := max(1, 200_000/n), time.Now()
	for range rounds {
		if err := leap(period); err != nil {
			return 0, err
		}
		select {
		case <-done:
		case <-time.After(time.Minute):
			return 0, fmt.Errorf("%d jobs stopped after %d runs", n, runs.Load())
		}
	}
	return time.Since(began) / time.Duration(rounds*n), s.Stop(ctx)
}
