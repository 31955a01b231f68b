package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler/journal"
)

func (a *app) outputCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "output JOB|RUN",
		Short: "Print the output of a run, or of a job's latest ok one",
		Long: `Print what a run wrote to the file $WASCHED_OUTPUT, byte for byte unless this is a
terminal. What it printed is in "wasched logs". No daemon is needed.`,
		Example: `  wasched output export > orders.json
  wasched output 1042`,
		Args:              cobra.MatchAll(needs("one job's name or run's id", 1, 1), named),
		ValidArgsFunction: a.completeJobs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx, service := cmd.Context(), a.service()
		id, isRun := runID(ctx, service, args[0])
		if !isRun {
			if id, err = latestOK(ctx, service, args[0]); err != nil {
				return err
			} else if id == 0 {
				return fmt.Errorf("%s has had no ok run", args[0])
			}
		}
		output, err := service.Output(ctx, id)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(os.Stdout, struct {
				Run int64 `json:"run,string"`
				api.Text
			}{id, output})
		case output.Text == "":
			fmt.Fprintf(os.Stderr, "run %d wrote nothing to $WASCHED_OUTPUT\n", id)
		}
		return printBytes(output.Bytes())
	}
	return cmd
}

// latestOK returns the run whose output followers get or, failing that, the newest ok record, or 0.
func latestOK(ctx context.Context, service api.Service, job string) (int64, error) {
	if jobs, _ := service.Jobs(ctx, api.Selection{Names: []string{job}}); len(jobs) == 1 && jobs[0].LastRun != 0 {
		return jobs[0].LastRun, nil
	}
	records, err := service.History(ctx, journal.Query{Job: job, Status: journal.OK, Limit: 1})
	if err != nil || len(records) == 0 {
		return 0, err
	}
	return records[0].Run, nil
}

// printBytes writes a job's bytes as they are or, to a terminal, as text that cannot steer that.
func printBytes(content []byte) (err error) {
	if !term.IsTerminal(int(os.Stdout.Fd())) {
		_, err = os.Stdout.Write(content)
		return err
	}
	for line := range strings.Lines(string(content)) {
		_, err = fmt.Println(spell.Printable(strings.TrimRight(line, "\r\n")))
	}
	return err
}
