package main

import (
	"context"
	"fmt"
	goruntime "runtime"
	"time"
)

// idle measures the heap that a library keeps for each job that waits.
func idle(ctx context.Context, _ *lab) ([]row, error) {
	const target = 200
	own := func(i int) string { // no two alike
		return fmt.Sprintf("%d %d %d %d %d *", i%60, i/60%60, i/3600%24, 1+i/86400, (time.Now().Month()+5)%12+1)
	}
	var rows []row
	for _, c := range []struct {
		work     string
		schedule func(int) string
	}{{"heap for each idle job, 100,000 with 1,440 schedules", distant}, {"the same, each with a schedule of its own", own}} {
		var each []int64
		for _, lib := range libraries {
			before := liveHeap()
			stop, err := lib.start(ctx, idleJobs, c.schedule, func() {})
			if err != nil {
				return nil, err
			}
			each = append(each, (liveHeap()-before)/idleJobs)
			if err := stop(); err != nil {
				return nil, err
			}
		}
		for i, lib := range libraries[1:] {
			r := row{
				work: c.work, ours: fmt.Sprint(each[0], " B"), peer: fmt.Sprint(each[i+1], " B, ", lib.name),
				ratio: fmt.Sprintf("%.2fx the memory", float64(each[0])/float64(each[i+1])), lost: each[0] > each[i+1],
			}
			if i == 0 {
				r.target, r.met = fmt.Sprint("at most ", target, " B"), each[0] <= target
			}
			rows = append(rows, r)
		}
	}
	before := liveHeap()
	s, _, err := populate(ctx, idleJobs)
	if err != nil {
		return nil, err
	}
	if _, err := s.fire(ctx); err != nil {
		return nil, err
	}
	each := (liveHeap() - before) / idleJobs
	rows = append(rows, row{
		work: "heap for each idle job once it has run, with that run's record", ours: fmt.Sprint(each, " B"),
		target: fmt.Sprint("at most ", target, " B"), met: each <= target,
	})
	return rows, s.Stop(ctx)
}

func liveHeap() int64 {
	for range 3 { // pools, weak pointers and cleanups each take a cycle to let go
		time.Sleep(100 * time.Millisecond)
		goruntime.GC()
	}
	var stats goruntime.MemStats
	goruntime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
