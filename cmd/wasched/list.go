package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/internal/words"
	"github.com/wasched/wasched/scheduler/journal"
)

func (a *app) listCommand() *cobra.Command {
	var selection api.Selection
	cmd := &cobra.Command{
		Use:     "list [JOB...]",
		Aliases: []string{"ls"},
		Short:   "Show each job's schedule, next time, last result and standing",
		Example: `  wasched list
  wasched list --tag db --json`,
		ValidArgsFunction: a.completeJobs,
	}
	asJSON := jsonFlag(cmd)
	a.tagFlag(cmd, &selection.Tags)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		selection.Names = args
		service := a.service()
		jobs, err := service.Jobs(cmd.Context(), selection)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(os.Stdout, jobs...)
		}
		health, now := service.Health(cmd.Context()), a.now(cmd.Context())
		rows := [][]string{{"JOB", "SCHEDULE", "NEXT", "LAST", "STATE"}}
		for _, job := range jobs {
			last := "-"
			if job.LastStatus != "" {
				last = strings.TrimSuffix(string(job.LastStatus)+", "+relative(job.LastEnded, now), ", -")
			}
			rows = append(rows, []string{job.Name, job.InWords, relative(job.Next, now), last, activity(job, now)})
		}
		err = printTable(os.Stdout, rows)
		switch {
		case errors.Is(health, api.ErrNoDaemon) && a.clustered():
			fmt.Fprintln(os.Stderr, "\nThe cluster has no leader, so nothing starts until \"wasched run --database\".")
		case errors.Is(health, api.ErrNoDaemon) && a.runsElsewhere(cmd.Context()):
			fmt.Fprintf(os.Stderr, "\nThis may not be what runs: %s.\n", spell.Printable(a.errRunsElsewhere().Error()))
		case errors.Is(health, api.ErrNoDaemon):
			fmt.Fprintln(os.Stderr, "\nNo daemon is running, so nothing starts until \"wasched run\".")
		case health != nil:
			fmt.Fprintln(os.Stderr, "\nJobs may not be running:", spell.Printable(health.Error()))
		}
		if why, _ := service.FileProblem(cmd.Context()); why != "" {
			fmt.Fprintln(os.Stderr, "\nThe file on disk is not in force, and would not load at a restart:")
			printError(errors.New(why))
		}
		return err
	}
	return cmd
}

// activity says how a job stands and why, what it is doing, and what it waits for.
func activity(job api.Job, now time.Time) string {
	var parts []string
	add := func(applies bool, text string) {
		if applies {
			parts = append(parts, text)
		}
	}
	standing := words.Label(job.Standing)
	if job.Standing == journal.StandingCannotLoad {
		standing += " (" + words.Clip(job.Fault, 200) + ")"
	} else if job.Standing.Troubled() && job.Trouble != nil {
		standing += " (" + words.Clip(words.Reason(*job.Trouble), 200) + ")"
	}
	add(job.Standing != journal.StandingOK, standing)
	add(job.Paused && !job.Enabled, "paused")
	add(job.Running == 1, "running")
	add(job.Running > 1, fmt.Sprintf("%d running", job.Running))
	if job.Retry.After(now) {
		add(true, "retry "+relative(job.Retry, now))
		job.Waiting--
	}
	add(job.Waiting > 0, strings.TrimSuffix(fmt.Sprintf("%d waiting for %s", job.Waiting, job.WaitsFor), " for "))
	add(!job.Wake.IsZero(), "wake "+relative(job.Wake, now))
	add(len(parts) == 0, "idle")
	return strings.Join(parts, ", ")
}

func (a *app) tagFlag(cmd *cobra.Command, to *[]string) {
	cmd.Flags().StringArrayVarP(to, "tag", "t", nil, "the jobs with this `tag`; may be repeated")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("tag", func(*cobra.Command, []string, string) (tags []string, _ cobra.ShellCompDirective) {
		if file, err := a.load(); err == nil {
			for _, job := range file.Jobs {
				tags = append(tags, job.Tags...)
			}
		}
		return tags, cobra.ShellCompDirectiveNoFileComp
	}))
}
