package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/calendar"
	"github.com/wasched/wasched/scheduler/journal"
)

func (a *app) triggerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trigger JOB",
		Short: "Have the daemon run a job now",
		Long: `Have the daemon run a job now, even a paused one. The run is recorded, takes its
turn at workers and locks, and is retried like any other.

With --wait, the first attempt's log and exit code are passed on as by exec.
Ctrl-C ends the wait, not the run.`,
		Example: `  wasched trigger backup
  wasched trigger report --wait --due "2027-06-01 09:00"`,
		Args:              cobra.MatchAll(needs("one job's name", 1, 1), named),
		ValidArgsFunction: a.completeJobs,
	}
	asJSON := jsonFlag(cmd)
	wait := cmd.Flags().BoolP("wait", "w", false, "stream the log, and exit as the run does")
	dueText := cmd.Flags().String("due", "", "the `time` that the job takes to be its slot (default now)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, service, job := cmd.Context(), a.service(), args[0]
		due, err := dueTime(ctx, service, job, *dueText)
		if err != nil {
			return err
		}
		id, err := service.Trigger(ctx, job, due)
		if errors.Is(err, api.ErrNoDaemon) {
			err = fmt.Errorf("%w, or run the job without one: \"wasched exec %s\"", err, job)
		}
		if err != nil {
			return err
		}
		if *wait {
			return awaitRun(ctx, service, job, id, *asJSON)
		}
		record, err := api.Record(ctx, service, id)
		switch {
		case err != nil:
			return err
		case record != nil && record.Status == journal.Skipped:
			return fmt.Errorf("%s: skipped: %s", job, record.Error)
		case *asJSON:
			return printJSON(os.Stdout, struct {
				Run int64  `json:"run,string"`
				Job string `json:"job"`
			}{id, job})
		}
		_, err = fmt.Printf("triggered %s as run %d\n", job, id)
		return err
	}
	return cmd
}

// dueTime reads --due in the job's zone.
func dueTime(ctx context.Context, r api.Service, job, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	jobs, err := r.Jobs(ctx, api.Selection{Names: []string{job}})
	if err != nil || len(jobs) == 0 {
		return time.Time{}, errors.Join(err, errors.New("--due is read in the job's zone, which is unknown"))
	}
	zone, err := calendar.LoadZone(jobs[0].Timezone)
	if err != nil {
		return time.Time{}, err
	}
	due, err := timeFlag("due", text, zone, time.Time{})
	if err == nil && due.IsZero() { // which would mean now
		err = scheduler.ErrRange
	}
	return due, err
}

// awaitRun passes on a run's log, and ends as the run does.
func awaitRun(ctx context.Context, service *api.Client, job string, id int64, asJSON bool) error {
	t := tail{reader: service, asJSON: asJSON, shown: map[int64]int{}}
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, pollInterval) {
		running := service.Running(ctx)
		// A trigger goes ahead of the job's other runs: once a later one has begun, so has this.
		later, err := service.History(ctx, journal.Query{Job: job, After: id, Limit: recentRecords})
		if err != nil {
			return err
		}
		record, err := t.show(ctx, id)
		switch {
		case err != nil:
			return err
		case record == nil && slices.ContainsFunc(later, started):
			return fmt.Errorf("run %d has ended, and newer records have already replaced its own: raise the job's keep", id)
		case record == nil && !running:
			return fmt.Errorf("the daemon stopped before run %d began; it starts when the daemon does", id)
		case record == nil || record.Status == journal.Running:
			time.Sleep(pause)
			continue
		case asJSON:
			if err := printJSON(os.Stdout, record); err != nil {
				return err
			}
		}
		return runExit(record.Job, scheduler.Result{Status: record.Status, ExitCode: record.ExitCode, Err: errors.New(record.Error)})
	}
}
