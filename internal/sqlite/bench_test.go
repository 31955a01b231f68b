package sqlite

import (
	"fmt"
	"testing"
	"time"

	"github.com/wasched/wasched/scheduler/journal"
)

// BenchmarkCommit commits 64 claims and 64 results at a time, durably, once
// retention has set in.
func BenchmarkCommit(b *testing.B) {
	for _, w := range []workload{{jobs: 300, keep: 200}, {jobs: 1000, keep: 200}, {jobs: 128, keep: 5000}} {
		b.Run(fmt.Sprintf("jobs=%d/keep=%d", w.jobs, w.keep), func(b *testing.B) {
			s := open(b, Open, b.TempDir())
			w.width, w.text = 64, "hello, world"
			for w.lastRun < int64(w.jobs*w.keep) {
				commit(b, w.next(), s)
			}
			var total, longest time.Duration
			for b.Loop() {
				batch, start := w.next(), time.Now()
				must(b, s.Commit(b.Context(), batch))
				took := time.Since(start)
				total, longest = total+took, max(longest, took)
			}
			b.ReportMetric(total.Seconds()*1e6/float64(b.N*w.width), "µs/run")
			b.ReportMetric(longest.Seconds()*1e3, "ms/longest")
			b.ReportMetric(float64(fileSize(b, s.path))/1e6, "MB")
		})
	}
}

// BenchmarkHistory asks for 50 of a million records of 10,000 jobs.
func BenchmarkHistory(b *testing.B) {
	dir := b.TempDir()
	s := openHasty(b, dir, defaultFoldLimit.rows)
	w := workload{jobs: 10_000, width: 1000, keep: 200, text: "hello, world"}
	for w.lastRun < 1e6 || tailSize(s) < defaultFoldLimit.size*9/10 {
		commit(b, w.next(), s)
	}
	for _, q := range []journal.Query{
		{}, {Job: "job-7"}, {Status: journal.Timeout}, {Job: "job-7", Status: journal.Timeout}, {Before: 500_000},
	} {
		b.Run(fmt.Sprintf("job=%s,status=%s,before=%d", q.Job, q.Status, q.Before), func(b *testing.B) {
			for q.Limit = 50; b.Loop(); {
				_, err := s.History(b.Context(), q)
				must(b, err)
			}
		})
	}
	b.Run("from a new reader", func(b *testing.B) {
		for b.Loop() {
			r := open(b, OpenReader, dir)
			_, err := r.History(b.Context(), journal.Query{Limit: 50})
			must(b, err)
			must(b, r.Close())
		}
	})
}

// BenchmarkManyJobs commits and loads the states of 100,000 jobs.
func BenchmarkManyJobs(b *testing.B) {
	s := open(b, Open, b.TempDir())
	w := workload{jobs: 100_000, width: 100_000, keep: 200}
	states := journal.Batch{Jobs: w.next().Jobs}
	commit(b, states, s)
	b.Run("Commit", func(b *testing.B) {
		for b.Loop() {
			commit(b, states, s)
		}
	})
	b.Run("Load", func(b *testing.B) {
		for b.Loop() {
			_, err := s.Load(b.Context())
			must(b, err)
		}
	})
}

// BenchmarkValues commits changes to a job that has 9,000 keys, and reads them all.
func BenchmarkValues(b *testing.B) {
	s := open(b, Open, b.TempDir())
	for _, keys := range []int{9000, 1} {
		b.Run(fmt.Sprint("change=", keys), func(b *testing.B) {
			set := journal.Values{}
			for n := range keys {
				set[fmt.Sprint("key-", n)] = make([]byte, 16)
			}
			for b.Loop() {
				for _, value := range set {
					value[0]++
				}
				commit(b, journal.Batch{Changes: []journal.Change{{Job: "a", Set: set}}}, s)
			}
		})
	}
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			_, err := s.Values(b.Context(), "a")
			must(b, err)
		}
	})
}

func tailSize(s *Store) int {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.writer.tail.size
}

// BenchmarkOneRun commits a claim and a result at a time.
func BenchmarkOneRun(b *testing.B) {
	s := open(b, Open, b.TempDir())
	w := workload{jobs: 10, keep: 200, width: 1, text: "hello"}
	for b.Loop() {
		commit(b, w.next(), s)
	}
}
