package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

func Example() {
	s, err := scheduler.New(scheduler.Options{})
	if err != nil {
		log.Fatal(err)
	}
	ticks := make(chan string, 3)
	err = s.AddFunc("tick", "every 10ms", func(ctx context.Context) error {
		select {
		case ticks <- scheduler.RunFrom(ctx).Job:
		default:
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	s.Start()
	fmt.Println(<-ticks, <-ticks, <-ticks)

	if err := s.Stop(context.Background()); err != nil {
		log.Fatal(err)
	}
	// Output: tick tick tick
}

// A failure is tried again, and a job that follows waits for the success.
func ExamplePolicy() {
	records := make(chan journal.Record)
	s, err := scheduler.New(scheduler.Options{
		Listeners: []func(journal.Record){func(r journal.Record) { records <- r }},
	})
	if err != nil {
		log.Fatal(err)
	}
	export := scheduler.Func(func(ctx context.Context) error {
		if scheduler.RunFrom(ctx).Attempt == 1 {
			return errors.New("the database is busy")
		}
		return nil
	})
	upload := scheduler.Func(func(context.Context) error { return nil })
	err = s.Sync([]scheduler.Job{
		{Name: "export", Executor: export, Policy: scheduler.Policy{Retries: 3, RetryDelay: time.Millisecond}},
		{Name: "upload", Executor: upload, After: []string{"export"}},
	}, scheduler.Limits{Workers: 4})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	if _, err := s.Trigger(ctx, "export", time.Time{}); err != nil {
		log.Fatal(err)
	}
	s.Start()
	defer func() { _ = s.Stop(ctx) }()

	for range 3 {
		r := <-records
		fmt.Printf("%s, attempt %d: %s %q\n", r.Job, r.Attempt, r.Status, r.Error)
	}
	// Output:
	// export, attempt 1: failed "the database is busy"
	// export, attempt 2: ok ""
	// upload, attempt 1: ok ""
}

// Adding a name again replaces the job.
func ExampleScheduler_AddFunc() {
	noon := time.Date(2027, time.January, 4, 12, 0, 0, 0, time.UTC)
	s, err := scheduler.New(scheduler.Options{Now: func() time.Time { return noon }})
	if err != nil {
		log.Fatal(err)
	}
	report := func(context.Context) error { return nil }
	for _, schedule := range []string{"TZ=UTC 0 9 * * MON-FRI", "every 15m"} {
		if err := s.AddFunc("report", schedule, report); err != nil {
			log.Fatal(err)
		}
		for _, job := range s.Jobs() {
			fmt.Println(job.Name, job.Next.UTC().Format("Mon 15:04"))
		}
	}
	fmt.Println(s.Remove("report"), len(s.Jobs()))
	// Output:
	// report Tue 09:00
	// report Mon 12:15
	// <nil> 0
}
