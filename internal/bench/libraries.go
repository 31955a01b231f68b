package main

import (
	"context"
	"fmt"
	"time"

	"github.com/go-co-op/gocron/v2"
	"github.com/robfig/cron/v3"

	"github.com/wasched/wasched/scheduler"
)

// A library is a scheduler of Go funcs.
type library struct {
	name string
	// start runs f on each of n schedules, which are cron lines with seconds.
	start func(ctx context.Context, n int, schedule func(i int) string, f func()) (stop func() error, err error)
}

var libraries = []library{{"wasched", startWasched}, {"robfig/cron", startRobfig}, {"gocron", startGocron}}

func jobName(i int) string { return fmt.Sprint("job-", i) }

// distant returns one of 1,440 schedules whose next slots are months away.
func distant(i int) string {
	return fmt.Sprintf("0 %d %d 1 %d *", i%60, i/60%24, (time.Now().Month()+5)%12+1)
}

// settle returns once all that s was told is committed, as any command does.
func settle(ctx context.Context, s *scheduler.Scheduler) error { return s.Resume(ctx) }

func startWasched(ctx context.Context, n int, schedule func(int) string, f func()) (func() error, error) {
	s, err := scheduler.New(scheduler.Options{})
	if err != nil {
		return nil, err
	}
	work := func(context.Context) error { f(); return nil }
	for i := range n {
		if err := s.AddFunc(jobName(i), schedule(i), work); err != nil {
			return nil, err
		}
	}
	s.Start()
	return func() error { return s.Stop(ctx) }, settle(ctx, s)
}

// startRobfig shares parsed schedules, which its AddFunc would not, and adds all
// before the start, after which each addition would sort them again.
func startRobfig(_ context.Context, n int, schedule func(int) string, f func()) (func() error, error) {
	c, parser := cron.New(), cron.NewParser(cron.Second|cron.Minute|cron.Hour|cron.Dom|cron.Month|cron.Dow)
	parsed := map[string]cron.Schedule{}
	for i := range n {
		text := schedule(i)
		if parsed[text] == nil {
			var err error
			if parsed[text], err = parser.Parse(text); err != nil {
				return nil, err
			}
		}
		c.Schedule(parsed[text], cron.FuncJob(f))
	}
	c.Start()
	c.Entries() // answers once the start is over
	return func() error { <-c.Stop().Done(); return nil }, nil
}

// startGocron sets no limit on what runs at once, and no listener or monitor.
func startGocron(_ context.Context, n int, schedule func(int) string, f func()) (func() error, error) {
	s, err := gocron.NewScheduler()
	if err != nil {
		return nil, err
	}
	task := gocron.NewTask(f)
	for i := range n {
		if _, err := s.NewJob(gocron.CronJob(schedule(i), true), task); err != nil {
			return nil, err
		}
	}
	s.Start()
	s.Jobs() // answers once the start is over
	return s.Shutdown, nil
}
