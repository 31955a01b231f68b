package main

import (
	"context"
	"fmt"
	goruntime "runtime"
	"sync/atomic"
	"time"

	"github.com/wasched/wasched/scheduler"
)

// million measures whether a job costs more among 1,000,000 than among 100,000.
func million(ctx context.Context, _ *lab) ([]row, error) {
	var small [3][]time.Duration
	for range 3 {
		costs, err := lifeCycle(ctx, 100_000)
		if err != nil {
			return nil, err
		}
		for i, cost := range costs {
			small[i] = append(small[i], cost)
		}
	}
	large, err := lifeCycle(ctx, 1_000_000)
	var rows []row
	for i, verb := range []string{"adding", "firing", "removing"} {
		rows = append(rows, compare(verb+" a job among 1,000,000, library", large[i], median(small[i]), yardstick("among 100,000", atMost(2))))
	}
	return rows, err
}

// lifeCycle returns what it takes, for each of n jobs, to add, to run and to remove it.
func lifeCycle(ctx context.Context, n int) (costs [3]time.Duration, err error) {
	goruntime.GC()
	s, adding, err := populate(ctx, n)
	if err != nil {
		return costs, err
	}
	firing, err := s.fire(ctx)
	if err != nil {
		return costs, err
	}
	began := time.Now()
	for i := range n {
		if err := s.Remove(jobName(i)); err != nil {
			return costs, err
		}
	}
	if err := settle(ctx, s.Scheduler); err != nil {
		return costs, err
	}
	return [3]time.Duration{adding, firing, time.Since(began) / time.Duration(n)}, s.Stop(ctx)
}

// A population is a running scheduler of empty jobs with distant slots.
type population struct {
	*scheduler.Scheduler
	size int
	runs atomic.Int64
}

// populate also returns the time that it took for each job.
func populate(ctx context.Context, n int) (*population, time.Duration, error) {
	s, err := scheduler.New(scheduler.Options{MovableClock: true})
	if err != nil {
		return nil, 0, err
	}
	s.Start()
	p := &population{Scheduler: s, size: n}
	work, began := func(context.Context) error { p.runs.Add(1); return nil }, time.Now()
	for i := range n {
		if err := s.AddFunc(jobName(i), distant(i), work); err != nil {
			return nil, 0, err
		}
	}
	err = settle(ctx, s)
	return p, time.Since(began) / time.Duration(n), err
}

// fire moves the clock past the next slot of every job, and returns the time for each.
func (p *population) fire(ctx context.Context) (time.Duration, error) {
	began := time.Now()
	if err := p.AdvanceClock(ctx, 365*24*time.Hour); err != nil {
		return 0, err
	}
	if runs := p.runs.Load(); runs != int64(p.size) {
		return 0, fmt.Errorf("%d jobs ran %d times", p.size, runs)
	}
	return time.Since(began) / time.Duration(p.size), nil
}
