package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/calendar"
	"github.com/wasched/wasched/scheduler/journal"
)

func (a *app) triggerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trigger JOB [-- ARGS]",
		Short: "Have the daemon run a job now",
		Long: `Have the daemon run a job now, even a paused one. The run is recorded, takes its
turn at workers and locks, and is retried like any other. Arguments after -- replace
the job's. With those, --env, --input or --due, it waits for a run in progress and
is never skipped.

With --wait, the log and the exit code are passed on as by exec, through any retries.
Ctrl-C ends the wait, not the run.`,
		Example: `  wasched trigger backup
  wasched trigger report --wait --due "2027-06-01 09:00"
  wasched trigger import --env REGION=eu --input orders.csv --chain -- --dry-run`,
		Args:              cobra.MatchAll(beforeDash(needs("one job's name, and the plugin's arguments after --", 1, 1)), beforeDash(named)),
		ValidArgsFunction: a.completeJobs,
	}
	var env []string
	waits := addWaitFlags(cmd)
	dueText := cmd.Flags().String("due", "", "the `time` that the job takes to be its slot (default now)")
	input := cmd.Flags().String("input", "", "the run's standard input: a `file`, or - for this command's")
	envFlag(cmd, &env)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx, service, job := cmd.Context(), a.service(), args[0]
		ask := api.Ask{Env: map[string]string{}, By: whoAmI()}
		if slices.ContainsFunc(slices.Concat(args, env), func(text string) bool { return !utf8.ValidString(text) }) {
			return usage(errors.New("arguments and variables must be UTF-8: pass other bytes with --input"))
		}
		if cmd.ArgsLenAtDash() >= 0 {
			ask.Args = args[1:]
		}
		for _, pair := range env {
			name, value, _ := strings.Cut(pair, "=")
			ask.Env[name] = value
		}
		if cmd.Flags().Changed("input") {
			if ask.Input, err = readInput(*input); err != nil {
				return err
			}
		}
		if ask.Due, err = dueTime(ctx, service, job, *dueText); err != nil {
			return err
		}
		id, err := service.Trigger(ctx, job, ask)
		if errors.Is(err, api.ErrNoDaemon) {
			err = fmt.Errorf("%w, or run the job without one: \"wasched exec %s\"", err, job)
		}
		if err != nil {
			return err
		}
		return waits.follow(ctx, service, api.Promise{Run: id, Job: job})
	}
	return cmd
}

func (a *app) rerunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rerun RUN",
		Short: "Run again with a run's due time and input",
		Long: `Trigger a run's job with the due time, the arguments, the variables and the input that
the run had. The plugin and the settings are today's, and the job's followers run too.`,
		Example:           `  wasched rerun 1042 --wait`,
		Args:              needs("one run's id", 1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	waits := addWaitFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		id, err := strconv.ParseUint(args[0], 10, 61)
		if err != nil {
			return usage(fmt.Errorf("%q is not a run's id: \"wasched history\" shows them", args[0]))
		}
		service := a.service()
		promise, err := service.Rerun(cmd.Context(), int64(id), whoAmI())
		if err != nil {
			return err
		}
		return waits.follow(cmd.Context(), service, promise)
	}
	return cmd
}

// tellPromise says that a run has been asked for, unless it was skipped.
func tellPromise(ctx context.Context, service api.Service, p api.Promise, asJSON bool) error {
	record, err := api.Record(ctx, service, p.Run)
	switch {
	case err != nil:
		return err
	case record != nil && record.Status == journal.Skipped:
		return fmt.Errorf("%s: skipped: %s", p.Job, record.Error)
	case asJSON:
		return printJSON(os.Stdout, p)
	}
	_, err = fmt.Printf("triggered %s as run %d\n", p.Job, p.Run)
	return err
}

// whoAmI returns the name by which this command's user is on record.
func whoAmI() string {
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return fmt.Sprint("user ", os.Getuid())
}

// readInput reads a file or, for "-", standard input.
func readInput(path string) (_ []byte, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, fmt.Errorf("--input: %w", err)
		}
		defer file.Close()
	}
	input, err := io.ReadAll(io.LimitReader(file, api.MaxInput+1))
	if len(input) > api.MaxInput {
		return nil, api.ErrTooLarge
	}
	return input, err
}

// zoneOf returns the zone in which a job's times are read.
func zoneOf(ctx context.Context, service api.Service, job string) (*time.Location, error) {
	jobs, err := service.Jobs(ctx, api.Selection{Names: []string{job}})
	if err != nil {
		return nil, err
	} else if len(jobs) == 0 {
		return nil, errors.New("the job is being reloaded: try again")
	}
	return calendar.LoadZone(jobs[0].Timezone)
}

func dueTime(ctx context.Context, service api.Service, job, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	zone, err := zoneOf(ctx, service, job)
	if err != nil {
		return time.Time{}, err
	}
	due, err := timeFlag("due", text, zone, time.Time{})
	if err == nil && due.IsZero() { // which would mean now
		err = scheduler.ErrRange
	}
	return due, err
}
