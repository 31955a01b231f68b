// Agenda reports on the jobs that its `sees` grant lets it see: when each is due, and how
// its last run ended. Each argument is a schedule of its own to look ahead in.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	wasched "github.com/wasched/wasched/sdk/go"
)

func main() {
	now := time.Now()
	if err := errors.Join(reportJobs(now), lookAhead(os.Args[1:], now)); err != nil {
		wasched.Log(wasched.Error, err.Error())
		os.Exit(1)
	}
}

func reportJobs(now time.Time) error {
	names, err := wasched.ListJobs()
	if err != nil {
		return err
	}
	var jobs []wasched.Job
	for _, name := range names {
		job, err := wasched.JobInfo(name)
		if errors.Is(err, wasched.ErrNotFound) {
			continue // a reload removed it since the list was made
		}
		if err != nil {
			return err
		}
		jobs = append(jobs, job)
	}

	slices.SortStableFunc(jobs, func(a, b wasched.Job) int { return a.Next.Compare(b.Next) })
	for _, job := range jobs {
		level := wasched.Info
		if slices.Contains([]string{"failed", "timeout", "out_of_memory"}, job.LastStatus) {
			level = wasched.Warn
		}
		wasched.Logf(level, "%s is %s; last run: %s", job.Name, due(job.Next, now), cmp.Or(job.LastStatus, "none"))
	}
	return nil
}

// lookAhead borrows the host's calendar, so the plugin needs no cron parser or zone database.
func lookAhead(schedules []string, now time.Time) error {
	for _, schedule := range schedules {
		next, err := wasched.NextTime(schedule, now)
		if err != nil {
			return err
		}
		wasched.Logf(wasched.Info, "%q is %s", schedule, due(next, now))
	}
	return nil
}

func due(next, now time.Time) string {
	if next.IsZero() {
		return "not due again"
	}
	return fmt.Sprintf("due in %s", next.Sub(now).Round(time.Second))
}
