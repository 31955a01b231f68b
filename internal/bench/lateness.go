package main

import (
	"context"
	"fmt"
	goruntime "runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

const (
	idleJobs  = 100_000
	burstJobs = 1000
	bursts    = 10
)

// crowd returns the schedules of the idle jobs, and after them of those due each second.
func crowd(i int) string {
	if i < idleJobs {
		return distant(i)
	}
	return "* * * * * *"
}

// lateness measures how long after their slot jobs start, when many are due at once.
func lateness(ctx context.Context, l *lab) ([]row, error) {
	const work = "start lateness p99, 1,000 due at once among 100,000: "
	// One bad burst decides a p99, so the contenders take turns and are given their medians.
	const rounds = 3
	samples := make([][]time.Duration, len(libraries))
	var daemon []time.Duration
	for range rounds {
		for i, lib := range libraries {
			late, err := libraryLateness(ctx, lib)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", lib.name, err)
			}
			samples[i] = append(samples[i], percentile99(late))
		}
		late, err := l.daemonLateness(ctx)
		if err != nil {
			return nil, err
		}
		daemon = append(daemon, percentile99(late))
	}
	var p99 []time.Duration
	for _, times := range samples {
		p99 = append(p99, median(times))
	}
	var rows []row
	for i, lib := range libraries[1:] {
		goal := noGoal
		if p99[i+1] == slices.Min(p99[1:]) {
			goal = atMost(0.2)
		}
		rows = append(rows, compare(work+"library", p99[0], p99[i+1], against(lib.name, goal)))
	}
	return append(rows, compare(work+"daemon, sandboxed and durable", median(daemon), p99[2], against("gocron with empty funcs", atMost(1)))), nil
}

// firstBurst is far enough ahead for any start-up to have died down.
func firstBurst() time.Time { return time.Now().Add(3 * time.Second).Truncate(time.Second) }

func libraryLateness(ctx context.Context, lib library) ([]time.Duration, error) {
	var (
		late  = make([]atomic.Int64, bursts*burstJobs)
		armed atomic.Bool
		runs  atomic.Int64
	)
	stop, err := lib.start(ctx, idleJobs+burstJobs, crowd, func() {
		if now := time.Now().UnixNano(); armed.Load() {
			if i := runs.Add(1) - 1; i < int64(len(late)) {
				late[i].Store(now)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	goruntime.GC() // nobody pays for the garbage of loading
	first := firstBurst()
	time.Sleep(time.Until(first) - 200*time.Millisecond)
	armed.Store(true)
	time.Sleep(bursts * time.Second)
	armed.Store(false)
	if runs.Load() != int64(len(late)) {
		return nil, fmt.Errorf("%d runs started, not %d", runs.Load(), len(late))
	}
	times := make([]time.Duration, len(late))
	for i := range late {
		times[i] = time.Unix(0, late[i].Load()).Sub(first.Add(time.Duration(i/burstJobs) * time.Second))
	}
	return times, stop()
}

func (l *lab) daemonLateness(ctx context.Context) (late []time.Duration, err error) {
	var file strings.Builder
	file.WriteString("[defaults]\nplugin = \"hello.c\"\n")
	for i := range idleJobs + burstJobs {
		fmt.Fprintf(&file, "[jobs.%s]\nschedule = %q\n", jobName(i), crowd(i))
	}
	dir, err := l.project(ctx, file.String(), "hello.c")
	if err != nil {
		return nil, err
	}
	err = l.withDaemon(ctx, dir, func(p *process) error {
		if _, err := p.await(`"status":"ok"`); err != nil {
			return err
		}
		first := firstBurst()
		end := first.Add(bursts * time.Second)
		log, err := p.observe(time.Until(end))
		if err != nil {
			return err
		}
		records, err := successes(log)
		for _, r := range records {
			if !r.Due.Before(first) && r.Due.Before(end) {
				late = append(late, r.Started.Sub(r.Due))
			}
		}
		if err == nil && len(late) != bursts*burstJobs {
			return fmt.Errorf("%d runs of the daemon went well, not %d", len(late), bursts*burstJobs)
		}
		return err
	})
	return late, err
}

func percentile99(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)*99/100]
}
