package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler"
)

func (a *app) backfillCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backfill JOB --from TIME --to TIME",
		Short: "Run a job once for each of its slots in a stretch of the past",
		Long: `Run a job, and the jobs that follow it, once for each slot from one time to another,
oldest first. Both ends count, and a date stands for its whole day, in the job's zone.
The runs take turns with the job's ordinary slots, and go on after a restart.
"wasched cancel ID" ends the backfill.`,
		Example: `  wasched backfill export --from 2027-06-01 --to 2027-06-14 --wait
  wasched backfill export --from "14d ago" --to now --dry-run`,
		Args:              cobra.MatchAll(needs("one job's name", 1, 1), named),
		ValidArgsFunction: a.completeJobs,
	}
	b, asJSON := scheduler.Backfill{By: whoAmI()}, jsonFlag(cmd)
	from := cmd.Flags().String("from", "", "the `time` at which the stretch begins")
	to := cmd.Flags().String("to", "", "the `time` at which it ends")
	cmd.Flags().IntVar(&b.Parallel, "parallel", 1, "how many run at once, whatever the job's overlap")
	dryRun := cmd.Flags().Bool("dry-run", false, "only list the slots")
	wait := cmd.Flags().BoolP("wait", "w", false, "show the progress, and exit with 1 if any run is not ok")
	cobra.CheckErr(errors.Join(cmd.MarkFlagRequired("from"), cmd.MarkFlagRequired("to")))
	cmd.MarkFlagsMutuallyExclusive("dry-run", "wait")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, service, job := cmd.Context(), a.service(), args[0]
		if b.Parallel < 1 {
			return usage(errors.New("--parallel must be 1 or more"))
		}
		zone, err := zoneOf(ctx, service, job)
		if err != nil {
			return err
		}
		now := a.now(ctx)
		if b.From, b.To, err = stretchFlags("from", *from, "to", *to, now, zone); err != nil {
			return err
		}
		if *dryRun {
			return a.listSlots(ctx, job, b, now, *asJSON)
		}
		progress, err := service.Backfill(ctx, job, b)
		if err == nil && !*asJSON {
			_, err = fmt.Printf("backfill %d of %s: %s, from %s to %s\n", progress.Origin, job,
				spell.Count(int(progress.Total), "slot"), progress.First.In(zone).Format(fullTime), progress.Last.In(zone).Format(fullTime))
		}
		if jobs, _ := service.Jobs(ctx, api.Selection{Names: args}); err == nil && len(jobs) == 1 && jobs[0].Paused {
			fmt.Fprintf(os.Stderr, "note: %s is paused, so the backfill waits for \"wasched resume %[1]s\"\n", jobs[0].Name)
		}
		if err == nil && *wait {
			progress, err = awaitBackfill(ctx, service, job, progress)
		}
		if err == nil && *asJSON {
			err = printJSON(os.Stdout, progress)
		}
		if err == nil && *wait && progress.Failed > 0 {
			err = fmt.Errorf("%s of the backfill failed or did not start: see \"wasched history\"", spell.Count(int(progress.Failed), "run"))
		}
		return err
	}
	return cmd
}

// listSlots prints the slots of a backfill, and holds one at a time.
func (a *app) listSlots(ctx context.Context, name string, b scheduler.Backfill, now time.Time, asJSON bool) error {
	load := a.load
	if a.cluster != nil { // whose rule counts
		load = func() (*config.File, error) { return a.cluster.File(ctx) }
	}
	file, err := load()
	if err != nil {
		return err
	}
	job, err := file.Job(name)
	if err != nil {
		return err
	}
	slot, _, count, err := b.Slots(new(job.Plan(nil)), now)
	out, format := bufio.NewWriter(os.Stdout), fullTime
	if asJSON {
		format = `{"due":"` + time.RFC3339Nano + `"}`
	}
	for ; err == nil && count > 0; slot, count = job.Rule.Next(slot), count-1 {
		_, err = fmt.Fprintln(out, slot.In(job.Zone).Format(format))
	}
	return cmp.Or(err, out.Flush())
}

// awaitBackfill waits for the whole chain, also while the daemon is away.
func awaitBackfill(ctx context.Context, service api.Service, job string, p scheduler.Progress) (scheduler.Progress, error) {
	onTerminal, away := term.IsTerminal(int(os.Stderr.Fd())), false
	for pause := 5 * time.Millisecond; p.Pending > 0; pause = min(2*pause, 2*pollInterval) {
		if onTerminal {
			fmt.Fprintf(os.Stderr, "\r%s\x1b[K", progressBar(p))
		}
		time.Sleep(pause)
		next, err := service.Progress(ctx, job, int64(p.Origin), true)
		switch {
		case err == nil && next.Total == 0:
			return p, fmt.Errorf("backfill %d has ended, and how is no longer known", p.Origin)
		case err == nil:
			p = next
		case api.Status(err) < http.StatusInternalServerError:
			return p, fmt.Errorf("%w; what is left of the backfill goes on if the job comes back", err)
		case !away:
			printError(fmt.Errorf("%w; the backfill goes on when it is back, and so does this wait", err))
		}
		away = err != nil
	}
	if onTerminal {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
	fmt.Fprintln(os.Stderr, progressBar(p))
	return p, nil
}

func progressBar(p scheduler.Progress) string {
	const width = 30
	done := p.Total - p.Pending
	bar := fmt.Sprintf("[%-*s] %d of %d", width, strings.Repeat("#", int(width*done/p.Total)), done, p.Total)
	if p.Failed > 0 {
		return fmt.Sprintf("%s, %d not ok", bar, p.Failed)
	}
	return bar
}
