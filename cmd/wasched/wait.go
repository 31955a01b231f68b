package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/words"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// waitFlags say how far a command follows a run that it has asked for.
type waitFlags struct{ asJSON, wait, chain *bool }

func addWaitFlags(cmd *cobra.Command) waitFlags {
	return waitFlags{
		jsonFlag(cmd),
		cmd.Flags().BoolP("wait", "w", false, "stream the log, and exit as the last attempt does"),
		cmd.Flags().Bool("chain", false, "as --wait, and also for the jobs that follow it"),
	}
}

// follow passes on the logs of all that a run leads to, and ends as the first job that is not ok.
func (f waitFlags) follow(ctx context.Context, service *api.Client, p api.Promise) error {
	if !*f.wait && !*f.chain {
		return tellPromise(ctx, service, p, *f.asJSON)
	}
	w := waiter{tail: tail{reader: service, asJSON: *f.asJSON, shown: map[int64]int{}}, asked: p, jobs: []string{p.Job}, seen: map[int64]bool{}}
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, pollInterval) {
		progress, unknown := service.Progress(ctx, p.Job, p.Run, *f.chain) // first, so that the records are no older
		if unknown == nil {
			w.jobs = progress.Jobs
		}
		running, err := w.catchUp(ctx)
		gone := errors.Is(unknown, api.ErrNoDaemon) || unknown != nil && api.Status(unknown) == http.StatusNotFound
		switch {
		case err != nil && !errors.As(err, new(*api.Error)) && unknown != nil && !gone: // the daemon is going just now
		case err != nil:
			return err
		case running || !gone && (unknown != nil || progress.Pending > 0):
		case len(w.last) == 0 && gone:
			return fmt.Errorf("the daemon stopped, or lost the job, before run %d began; it starts when they are back", p.Run)
		case len(w.last) == 0:
			return fmt.Errorf("run %d has ended, and newer records have already replaced its own: raise the job's keep", p.Run)
		case gone && *f.chain:
			return cmp.Or(w.verdict(), fmt.Errorf("the daemon stopped before the chain of run %d was seen to end", p.Run))
		default:
			return w.verdict()
		}
		time.Sleep(pause)
	}
}

// waiter shows the runs of one origin.
type waiter struct {
	tail
	asked api.Promise
	jobs  []string
	seen  map[int64]bool   // the runs that have begun to be shown; true once they have ended
	last  []journal.Record // each job's latest attempt that has ended
}

// catchUp shows what is new, and reports whether any run is in progress.
func (w *waiter) catchUp(ctx context.Context) (running bool, err error) {
	var records []journal.Record
	for _, job := range w.jobs {
		later, err := w.reader.History(ctx, journal.Query{Job: job, After: w.asked.Run - 1})
		if err != nil {
			return false, err
		}
		records = append(records, slices.DeleteFunc(later, func(r journal.Record) bool { return int64(r.Origin) != w.asked.Run || w.seen[r.Run] })...)
	}
	for _, r := range slices.Backward(api.Newest(records, 0)) {
		if _, begun := w.seen[r.Run]; !begun {
			w.introduce(r)
		}
		record, err := w.show(ctx, r.Run)
		if err != nil {
			return false, err
		}
		if w.seen[r.Run] = record != nil && record.Status != journal.Running; !w.seen[r.Run] {
			running = running || record != nil
			continue
		}
		w.last = append(slices.DeleteFunc(w.last, func(old journal.Record) bool { return old.Job == r.Job }), *record)
		if w.asJSON {
			if err := printJSON(os.Stdout, record); err != nil {
				return false, err
			}
		}
	}
	return running, nil
}

// introduce says whose lines come next, unless they are those of the run that was asked for.
func (w *waiter) introduce(r journal.Record) {
	i := slices.IndexFunc(w.last, func(old journal.Record) bool { return old.Run == r.RetryOf })
	switch {
	case w.asJSON || r.Run == w.asked.Run:
	case i >= 0:
		printError(fmt.Errorf("%s: %s: %s; attempt %d is run %d", r.Job, w.last[i].Status, words.Reason(w.last[i]), r.Attempt, r.Run))
	case started(r):
		printError(fmt.Errorf("%s follows, as run %d", r.Job, r.Run))
	}
}

func (w *waiter) verdict() error {
	for _, r := range slices.Backward(api.Newest(w.last, 0)) {
		if err := runExit(r.Job, scheduler.Result{Status: r.Status, ExitCode: r.ExitCode, Err: errors.New(r.Error)}); err != nil {
			return err
		}
	}
	return nil
}
