package scheduler

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"
)

// BenchmarkBurst runs 1,000 empty jobs that are due at once, through the whole loop.
func BenchmarkBurst(b *testing.B) {
	const jobs = 1000
	var now, runs atomic.Int64
	now.Store(time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC).UnixNano())
	s, err := New(Options{Now: func() time.Time { return time.Unix(0, now.Load()) }})
	if err != nil {
		b.Fatal(err)
	}
	done := make(chan struct{}, 1)
	work := Func(func(context.Context) error {
		if runs.Add(1)%jobs == 0 {
			done <- struct{}{}
		}
		return nil
	})
	for i := range jobs {
		if err := s.Add(Job{Name: fmt.Sprint("job-", i), Rule: rule("* * * * * *"), Executor: work, Policy: Policy{Overlap: OverlapQueue}}); err != nil {
			b.Fatal(err)
		}
	}
	s.Start()
	b.ReportAllocs()
	for b.Loop() {
		now.Add(int64(time.Second))
		s.poke()
		<-done
	}
	if err := s.Stop(b.Context()); err != nil {
		b.Fatal(err)
	}
}
