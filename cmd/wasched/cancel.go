package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/spell"
)

func (a *app) cancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel JOB|RUN",
		Short: "End a run, or all that a job runs or has waiting",
		Long: `End a run, its retry or a backfill, or a job's runs with all that waits. A canceled run
is not retried. The job's next slot comes as usual; pause stops that.`,
		Example: `  wasched cancel backup
  wasched cancel 1042`,
		Args:              cobra.MatchAll(needs("one job's name or run's id", 1, 1), named),
		ValidArgsFunction: a.completeJobs,
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx, service, n := cmd.Context(), a.service(), 1
		if id, ok := runID(ctx, service, args[0]); ok {
			err = service.CancelRun(ctx, id)
		} else {
			n, err = service.Cancel(ctx, args[0])
		}
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(os.Stdout, map[string]int{"canceled": n})
		case n == 0:
			_, err = fmt.Printf("%s has nothing running or waiting\n", args[0])
		default:
			_, err = fmt.Printf("canceled %s\n", spell.Count(n, "run"))
		}
		return err
	}
	return cmd
}
