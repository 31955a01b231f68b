package scheduler

import (
	"fmt"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

func crowd(n int, shape func(i int, job *Job)) []*Job {
	jobs, hourly := make([]*Job, n), rule("every 1h")
	for i := range jobs {
		jobs[i] = &Job{Name: fmt.Sprint(i), Rule: hourly}
		shape(i, jobs[i])
	}
	return jobs
}

func planned(jobs []*Job) *planner {
	p := newPlanner(journal.Snapshot{}, Limits{}, 0, epoch)
	p.sync(jobs)
	p.begin()
	p.plan()
	return p
}

func TestAReloadWritesOnlyWhatChanged(t *testing.T) {
	p := planned(crowd(100, func(int, *Job) {}))
	p.sync(crowd(100, func(i int, job *Job) {
		if job.Timeout = time.Minute; i == 7 {
			job.Keep = 1
		}
	}))
	if states := p.plan().batch.Jobs; len(states) != 1 || states[0].Job != "7" {
		t.Errorf("the reload wrote %+v", states)
	}
	p.advance(epoch.Add(time.Hour))
	if got := p.plan().starts[0].job.Timeout; got != time.Minute {
		t.Errorf("a run starts with the timeout %v, want the new one", got)
	}
}

// BenchmarkCrowds loads jobs, runs each once, reloads them and forgets them. The
// time for each job should hardly grow with their number.
func BenchmarkCrowds(b *testing.B) {
	follow := func(job *Job, parent int) { job.Rule, job.After = nil, append(job.After, fmt.Sprint(parent)) }
	for _, c := range []struct {
		name  string
		shape func(n, i int, job *Job)
	}{
		{"apart", func(int, int, *Job) {}},
		{"one lock", func(_, _ int, job *Job) { job.Lock = "db" }},
		{"one parent", func(_, i int, job *Job) {
			if i > 0 {
				follow(job, 0)
			}
		}},
		{"one follower", func(n, i int, job *Job) {
			for parent := 1; i == 0 && parent < n; parent++ {
				follow(job, parent)
			}
		}},
		{"one chain", func(_, i int, job *Job) {
			if i > 0 {
				follow(job, i-1)
			}
		}},
	} {
		for _, n := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(c.name, "/", n), func(b *testing.B) {
				jobs := crowd(n, func(i int, job *Job) { c.shape(n, i, job) })
				for b.Loop() {
					p := planned(jobs)
					p.advance(epoch.Add(time.Hour))
					for left := n; left > 0; {
						starts := p.plan().starts
						if left -= len(starts); len(starts) == 0 {
							b.Fatalf("%d jobs never start", left)
						}
						for _, run := range starts {
							p.end(run, Result{}, span{})
						}
					}
					p.sync(jobs)
					p.sync(nil)
					p.advance(p.now)
					if forgotten := len(p.plan().batch.Forget); forgotten != n {
						b.Fatalf("%d jobs are forgotten", forgotten)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/job")
			})
		}
	}
}
