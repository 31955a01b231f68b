package main

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler/journal"
)

const (
	pollInterval = 100 * time.Millisecond
	// recentRecords is how far back a poll looks. A trigger that waits has its id
	// before it has a record, so a new record need not be the newest.
	recentRecords = 100
)

func (a *app) logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs JOB|RUN",
		Short: "Show the log of a run, or of a job's latest",
		Example: `  wasched logs backup
  wasched logs 1042
  wasched logs backup --follow`,
		Args:              cobra.MatchAll(needs("one job's name or run's id", 1, 1), named),
		ValidArgsFunction: a.completeJobs,
	}
	asJSON := jsonFlag(cmd)
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing: a run to its end, a job's runs for ever")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, t := cmd.Context(), tail{reader: a.service(), asJSON: *asJSON, framed: true, shown: map[int64]int{}}
		if id, ok := runID(ctx, t.reader, args[0]); ok {
			for {
				record, err := t.show(ctx, id)
				if err == nil && record == nil {
					err = fmt.Errorf("run %d has no record: it has not begun, or is no longer kept; see \"wasched history\"", id)
				}
				if err != nil || !*follow || record.Status != journal.Running {
					return err
				}
				time.Sleep(pollInterval)
			}
		}
		return t.showJob(ctx, args[0], *follow)
	}
	return cmd
}

// runID reads text as the id of a run, unless a job has that name.
func runID(ctx context.Context, r api.Service, text string) (int64, bool) {
	id, err := strconv.ParseUint(text, 10, 61)
	if err != nil {
		return 0, false
	}
	_, err = r.Jobs(ctx, api.Selection{Names: []string{text}})
	return int64(id), err != nil
}

// tail prints logs as they grow.
type tail struct {
	reader api.Service
	asJSON bool
	framed bool          // with times, and a line for the run's start and end; else as the guest wrote it
	shown  map[int64]int // lines so far, of the runs that have begun to be shown and not ended
}

// show prints what is new of a run, and returns its record if it has one.
func (t tail) show(ctx context.Context, id int64) (*journal.Record, error) {
	// The record comes first: if that is final, the log is whole.
	record, err := api.Record(ctx, t.reader, id)
	if err != nil || record == nil {
		delete(t.shown, id)
		return nil, err
	}
	skip, begun := t.shown[id]
	lines, err := t.reader.Log(ctx, id, skip)
	if err != nil {
		return nil, err
	}
	framed := t.framed && !t.asJSON
	if framed && !begun {
		fmt.Fprintf(os.Stderr, "run %d of %s, due %s\n", id, record.Job, record.Due.Local().Format(fullTime))
	}
	for _, line := range lines {
		if err := t.print(record, line); err != nil {
			return nil, err
		}
	}
	t.shown[id] = skip + len(lines)
	if record.Status != journal.Running {
		delete(t.shown, id)
		if framed {
			printError(fmt.Errorf("run %d: %s", id, strings.TrimSuffix(string(record.Status)+": "+record.Error, ": ")))
		}
	}
	return record, nil
}

func (t tail) print(record *journal.Record, line journal.Line) error {
	if t.asJSON {
		return printJSON(os.Stdout, struct {
			api.Line
			Job string `json:"job"`
			Run int64  `json:"run,string"`
		}{api.LineOf(line), record.Job, record.Run})
	}
	out, text := os.Stdout, spell.Printable(line.Text)
	if line.Level != slog.LevelInfo || line.Stream == "log" && !t.framed {
		text = strings.ToLower(line.Level.String()) + ": " + text
	}
	if t.framed {
		text = fmt.Sprintf("%s %-6s %s", line.Time.Local().Format("15:04:05.000"), line.Stream, text)
	} else if line.Stream != "stdout" {
		out = os.Stderr
	}
	_, err := fmt.Fprintln(out, text)
	return err
}

// showJob prints the job's latest run and, to follow, those that come after it.
func (t tail) showJob(ctx context.Context, job string, follow bool) error {
	var known map[int64]bool
	q := journal.Query{Job: job, Limit: recentRecords}
	for {
		records, err := t.reader.History(ctx, q)
		q.Limit = 0 // from here on, however many come between two polls
		if err == nil && known == nil && !slices.ContainsFunc(records, started) {
			records, err = t.reader.History(ctx, q)
		}
		if err != nil {
			return err
		}
		ids, seen := slices.Collect(maps.Keys(t.shown)), map[int64]bool{}
		for _, record := range records {
			seen[record.Run] = true
			latest := known == nil && len(ids) == 0
			if started(record) && (latest || known != nil && !known[record.Run] || follow && record.Status == journal.Running) {
				ids = append(ids, record.Run)
			}
		}
		slices.Sort(ids)
		for _, id := range slices.Compact(ids) {
			if _, err := t.show(ctx, id); err != nil {
				return err
			}
		}
		if !follow {
			if len(ids) == 0 {
				fmt.Fprintf(os.Stderr, "%s has not run yet\n", job)
			}
			return nil
		}
		if known = seen; len(records) >= recentRecords {
			q.After = records[recentRecords-1].Run - 1
		}
		time.Sleep(pollInterval)
	}
}

func started(r journal.Record) bool { return !r.Started.IsZero() }
