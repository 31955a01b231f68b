package scheduler

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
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

func TestAnIdleJobIsPackedAndComesBackAsItWas(t *testing.T) {
	jobs := crowd(1, func(_ int, job *Job) {
		job.Executor, job.Timeout, job.Memory, job.Policy = idle{}, time.Second, 7, Policy{Jitter: time.Minute, Keep: 3, Notify: true}
	})
	p := planned(jobs)
	p.advance(epoch.Add(61 * time.Minute))
	p.end(p.plan().starts[0], Result{Changes: journal.Values{"a": {1}}}, span{ended: p.now})
	before, status := *p.lookup("0"), p.lookup("0").status()
	if p.plan(); isWhole(p.jobs["0"]) {
		t.Fatal("the job is not packed")
	}
	if got := p.jobs["0"].status(); !reflect.DeepEqual(got, status) {
		t.Errorf("packed, its status is %+v, want %+v", got, status)
	}
	after := p.lookup("0")
	after.state.Cursor, before.state.Waiting = after.state.Cursor.In(before.state.Cursor.Location()), nil
	if !reflect.DeepEqual(after.state, before.state) || !reflect.DeepEqual(after.job, before.job) {
		t.Errorf("came back as %+v and %+v, want %+v and %+v", after.job, after.state, before.job, before.state)
	}
	// Packing lists the fields, so it would lose a new one.
	if n := reflect.TypeFor[journal.JobState]().NumField() + reflect.TypeFor[Job]().NumField(); n != 24 {
		t.Errorf("JobState and Job have %d fields: see that idle, pack and restore know of each", n)
	}
}

// slow is a journal whose commits take a second.
type slow struct{ *journal.Memory }

func (j slow) Commit(ctx context.Context, b journal.Batch) error {
	time.Sleep(time.Second)
	return j.Memory.Commit(ctx, b)
}

func TestSlotsStartDuringALargeSync(t *testing.T) {
	bubble(t, Options{Journal: slow{journal.NewMemory()}}, func(t *testing.T, s *Scheduler) {
		var runs atomic.Int64
		beat := Job{Name: "beat", Rule: rule("every 1s"), Executor: Func(func(context.Context) error { runs.Add(1); return nil })}
		for _, prefix := range []string{"old", "new"} {
			jobs := []Job{beat}
			for i := range 5 * syncStep {
				jobs = append(jobs, Job{Name: fmt.Sprint(prefix, i), Executor: idle{}})
			}
			runs.Store(0)
			check(t, s.Sync(jobs, Limits{}))
			if runs.Load() == 0 {
				t.Errorf("nothing ran while the %s jobs were set", prefix)
			}
			if !slices.EqualFunc(s.Jobs(), jobs, func(got JobStatus, want Job) bool { return got.Name == want.Name }) {
				t.Errorf("the jobs are not the %s ones in their order", prefix)
			}
		}
		check(t, s.Stop(t.Context()))
	})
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
