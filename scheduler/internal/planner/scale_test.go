package planner

import (
	"context"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/calendar"
	"github.com/wasched/wasched/scheduler/journal"
	"github.com/wasched/wasched/scheduler/work"
)

type idle struct{}

func (idle) Execute(context.Context, *work.Run) journal.Outcome { return journal.Outcome{} }

func crowd(n int, shape func(i int, job *work.Job)) []*work.Job {
	jobs, hourly := make([]*work.Job, n), must(calendar.Parse("every 1h", time.UTC))
	for i := range jobs {
		jobs[i] = &work.Job{Name: fmt.Sprint(i), Rule: hourly}
		shape(i, jobs[i])
	}
	return jobs
}

func planned(jobs []*work.Job) *Planner {
	p := New(journal.Snapshot{}, Config{}, epoch)
	p.Sync(jobs)
	p.Begin()
	p.Plan()
	return p
}

func TestAReloadWritesOnlyWhatChanged(t *testing.T) {
	p := planned(crowd(100, func(int, *work.Job) {}))
	p.Sync(crowd(100, func(i int, job *work.Job) {
		if job.Timeout = time.Minute; i == 7 {
			job.Keep = 1
		}
	}))
	if states := p.Plan().Batch.Jobs; len(states) != 1 || states[0].Job != "7" {
		t.Errorf("the reload wrote %+v", states)
	}
	p.Advance(epoch.Add(time.Hour))
	if got := p.Plan().Starts[0].Spec.Timeout; got != time.Minute {
		t.Errorf("a run starts with the timeout %v, want the new one", got)
	}
}

func TestAnIdleJobIsPackedAndComesBackAsItWas(t *testing.T) {
	jobs := crowd(1, func(_ int, job *work.Job) {
		job.Release, job.Digest = 5, "digest"
		job.Executor, job.Timeout, job.Memory, job.Policy = idle{}, time.Second, 7, work.Policy{Jitter: time.Minute, Keep: 3, Notify: true}
	})
	p := planned(jobs)
	p.Advance(epoch.Add(61 * time.Minute))
	p.End(p.Plan().Starts[0], journal.Outcome{Changes: journal.Values{"a": {1}}, Output: []byte("unkept")}, Span{Ended: p.now})
	before, status := *p.lookup("0"), p.lookup("0").status()
	if p.Plan(); isWhole(p.jobs["0"]) {
		t.Fatal("the job is not packed")
	}
	if got := must(p.Status("0")); !reflect.DeepEqual(got, status) || isWhole(p.jobs["0"]) {
		t.Errorf("packed, its status is %+v, want %+v", got, status)
	}
	if garbage := testing.AllocsPerRun(10, func() { must(p.Status("0")) }); garbage > 0 {
		t.Errorf("a look at it allocates %v times", garbage)
	}
	after := p.lookup("0")
	after.state.Cursor, before.state.Waiting = after.state.Cursor.In(before.state.Cursor.Location()), nil
	if !reflect.DeepEqual(after.state, before.state) || !reflect.DeepEqual(after.job, before.job) {
		t.Errorf("came back as %+v and %+v, want %+v and %+v", after.job, after.state, before.job, before.state)
	}
	// Packing lists the fields, so it would lose a new one.
	if n := reflect.TypeFor[journal.JobState]().NumField() + reflect.TypeFor[work.Job]().NumField(); n != 39 {
		t.Errorf("JobState and Job have %d fields: see that idle, pack and restore know of each", n)
	}
}

// BenchmarkCrowds loads jobs, runs each once, reloads them and forgets them. The
// time for each job should hardly grow with their number.
func BenchmarkCrowds(b *testing.B) {
	follow := func(job *work.Job, parent int) { job.Rule, job.After = nil, append(job.After, fmt.Sprint(parent)) }
	for _, c := range []struct {
		name  string
		shape func(n, i int, job *work.Job)
	}{
		{"apart", func(int, int, *work.Job) {}},
		{"one lock", func(_, _ int, job *work.Job) { job.Lock = "db" }},
		{"one parent", func(_, i int, job *work.Job) {
			if i > 0 {
				follow(job, 0)
			}
		}},
		{"one follower", func(n, i int, job *work.Job) {
			for parent := 1; i == 0 && parent < n; parent++ {
				follow(job, parent)
			}
		}},
		{"one chain", func(_, i int, job *work.Job) {
			if i > 0 {
				follow(job, i-1)
			}
		}},
	} {
		for _, n := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(c.name, "/", n), func(b *testing.B) {
				jobs := crowd(n, func(i int, job *work.Job) { c.shape(n, i, job) })
				for b.Loop() {
					p := planned(jobs)
					p.Advance(epoch.Add(time.Hour))
					for left := n; left > 0; {
						starts := p.Plan().Starts
						if left -= len(starts); len(starts) == 0 {
							b.Fatalf("%d jobs never start", left)
						}
						for _, run := range starts {
							p.End(run, journal.Outcome{}, Span{Ended: p.now})
						}
					}
					p.Sync(jobs)
					p.Sync(nil)
					p.Advance(p.now)
					if forgotten := len(p.Plan().Batch.Forget); forgotten != n {
						b.Fatalf("%d jobs are forgotten", forgotten)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/job")
			})
		}
	}
}
