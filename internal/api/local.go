package api

import (
	"context"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// Local is the service of a scheduler in this process.
type Local struct {
	File      func() *config.File      // the one in force
	Runs      func(*config.Job) string // the name of what a job runs; default: as the file has it
	Scheduler *scheduler.Scheduler
	Rehearsal bool
	Publisher func(context.Context) ([]string, error) // behind Publish
	Refusal   func() error                            // behind FileProblem
	Spares    func(bytes int64) bool                  // whether the journal's disk has room for an input; default: it has
}

func (l Local) view() view {
	return view{
		past: l.Scheduler, values: scheduler.Operate(l.Scheduler), runs: l.Runs,
		file:     func(context.Context) (*config.File, error) { return l.File(), nil },
		statuses: func(context.Context) (*config.File, statusFunc, error) { return l.File(), l.Scheduler.Job, nil },
	}
}

// FileProblem implements [Service].
func (l Local) FileProblem(context.Context) (string, error) {
	if err := l.Refusal(); err != nil {
		return config.Discreet(err), nil
	}
	return "", nil
}

// Jobs implements [Service].
func (l Local) Jobs(ctx context.Context, s Selection) ([]Job, error) { return l.view().jobs(ctx, s) }

// Board implements [Service].
func (l Local) Board(ctx context.Context, f Filter) (Board, error) { return l.view().board(ctx, f) }

// History implements [Service].
func (l Local) History(ctx context.Context, q journal.Query) ([]journal.Record, error) {
	return l.view().history(ctx, q)
}

// Log implements [Service].
func (l Local) Log(ctx context.Context, run int64, skip int) ([]journal.Line, error) {
	return l.Scheduler.Log(ctx, run, skip)
}

// SetPaused implements [Service].
func (l Local) SetPaused(ctx context.Context, s Selection, paused bool) ([]string, error) {
	jobs, err := selectJobs(l.File(), s)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(jobs))
	for i, job := range jobs {
		names[i] = job.Name
	}
	if paused {
		return names, l.Scheduler.Pause(ctx, names...)
	}
	return names, l.Scheduler.Resume(ctx, names...)
}

// Cancel implements [Service].
func (l Local) Cancel(ctx context.Context, name string) (int, error) {
	job, err := l.job(name)
	if err != nil {
		return 0, err
	}
	return l.Scheduler.Cancel(ctx, job.Name)
}

// CancelRun implements [Service].
func (l Local) CancelRun(ctx context.Context, run int64) error {
	return l.Scheduler.CancelRun(ctx, run)
}
