package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/internal/words"
	"github.com/wasched/wasched/scheduler/journal"
)

func (a *app) historyCommand() *cobra.Command {
	var (
		status string
		limit  int
		tags   []string
	)
	cmd := &cobra.Command{
		Use:   "history [JOB]",
		Short: "Show what ran, what did not, and why; newest first",
		Example: `  wasched history
  wasched history backup --status failed
  wasched history --since yesterday --limit 0 --json`,
		Args:              cobra.MatchAll(needs("one job at most", 0, 1), named),
		ValidArgsFunction: a.completeJobs,
	}
	asJSON := jsonFlag(cmd)
	var statuses []string
	for _, status := range journal.Statuses() {
		statuses = append(statuses, string(status))
	}
	choiceFlag(cmd, &status, "status", "only the records with this `status`", statuses...)
	cmd.Flags().IntVarP(&limit, "limit", "n", 20, "how many records at most; 0 for all")
	since := cmd.Flags().String("since", "", "only what was due from this `time` on, such as 2027-06-01 or 2h")
	until := cmd.Flags().String("until", "", "only what was due up to this `time`")
	a.tagFlag(cmd, &tags)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if limit < 0 {
			return usage(fmt.Errorf("--limit is %d: give a number of records, or 0 for all", limit))
		}
		q := journal.Query{Status: journal.Status(status), Limit: min(limit, math.MaxInt32)}
		now := a.now(cmd.Context())
		if q.Since, q.Until, err = stretchFlags("since", *since, "until", *until, now, time.Local); err != nil {
			return err
		}
		records, err := history(cmd.Context(), a.service(), api.Selection{Names: args, Tags: tags}, q)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(os.Stdout, records...)
		case len(records) == 0:
			_, err := fmt.Println("no records")
			return err
		}
		return printTable(os.Stdout, recordRows(records, now))
	}
	return cmd
}

// named refuses an argument that a query or a path would read as no name at all,
// such as a script's unset variable.
func named(_ *cobra.Command, args []string) error {
	for _, arg := range args {
		if strings.Trim(arg, "./") == "" {
			return fmt.Errorf("%q is not a job's name: \"wasched list\" shows them", arg)
		}
	}
	return nil
}

// history merges the records of the selected jobs.
func history(ctx context.Context, r api.Service, s api.Selection, q journal.Query) ([]journal.Record, error) {
	if len(s.Tags) == 0 { // a name may then be that of a job which has left the file
		q.Job = cmp.Or(s.Names...)
		return r.History(ctx, q)
	}
	jobs, err := r.Jobs(ctx, s)
	if err != nil {
		return nil, err
	}
	var all []journal.Record
	for _, job := range jobs {
		q.Job = job.Name
		records, err := r.History(ctx, q)
		if err != nil {
			return nil, err
		}
		all = append(all, records...)
	}
	return api.Newest(all, q.Limit), nil
}

func recordRows(records []journal.Record, now time.Time) [][]string {
	rows := [][]string{{"RUN", "JOB", "DUE", "", "STATUS", "TOOK", "NOTE"}}
	for _, r := range records {
		took := "-"
		if r.Status == journal.Running {
			took = spell.Roughly(max(0, now.Sub(r.Started)))
		} else if r.Duration > 0 {
			took = spell.Roughly(r.Duration)
		}
		rows = append(rows, []string{
			strconv.FormatInt(r.Run, 10), r.Job, r.Due.Local().Format(time.DateTime), relative(r.Due, now), string(r.Status), took, note(r),
		})
	}
	return rows
}

// note says what is unusual about a record, on one line.
func note(r journal.Record) string {
	parts := words.Notes(r, func(t time.Time) string { return t.Local().Format(time.DateTime) })
	if reason := words.Reason(r); reason != "" {
		parts = append(parts, reason)
	}
	return strings.Join(parts, "; ")
}
