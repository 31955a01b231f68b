package api

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// Local is the service of a scheduler in this process.
type Local struct {
	File      func() *config.File // the one in force
	Scheduler *scheduler.Scheduler
	Rehearsal bool
}

// Jobs implements [Reader].
func (l Local) Jobs(_ context.Context, s Selection) ([]Job, error) {
	selected, err := selectJobs(l.File(), s)
	if err != nil {
		return nil, err
	}
	jobs := make([]Job, 0, len(selected))
	for _, job := range selected {
		status, err := l.Scheduler.Job(job.Name)
		if err != nil {
			continue // a reload is adding or removing it just now
		}
		jobs = append(jobs, jobOf(job, status))
	}
	return jobs, nil
}

func jobOf(job *config.Job, status scheduler.JobStatus) Job {
	j := stateOf(job, status)
	j.Schedule, j.InWords, j.Timezone = job.When(), job.Describe(), job.Zone.String()
	return j
}

// stateOf leaves out the schedule, whose words are most of the cost of a [Job].
func stateOf(job *config.Job, status scheduler.JobStatus) Job {
	return Job{
		Name: job.Name, Description: job.Description, Tags: job.Tags, Plugin: job.Plugin, Queue: job.Queue, Enabled: job.Enabled,
		Paused: status.Paused, Running: len(status.Running), Waiting: status.Waiting,
		Next: status.Next.UTC(), Retry: status.Retry.UTC(), Wake: status.Wake.UTC(),
		LastStatus: status.LastStatus, LastEnded: status.LastEnded.UTC(),
	}
}

func selectJobs(file *config.File, s Selection) ([]*config.Job, error) {
	if len(s.Names)+len(s.Tags) == 0 {
		return file.Jobs, nil
	}
	named := map[*config.Job]bool{}
	for _, name := range s.Names {
		job, err := file.Job(name)
		if err != nil {
			return nil, notFound(err)
		}
		if len(s.Names) == 1 && len(s.Tags) == 0 {
			return []*config.Job{job}, nil
		}
		named[job] = true
	}
	for _, tag := range s.Tags {
		if !slices.ContainsFunc(file.Jobs, func(j *config.Job) bool { return j.HasTag([]string{tag}) }) {
			var tags []string
			for _, job := range file.Jobs {
				tags = append(tags, job.Tags...)
			}
			return nil, notFound(fmt.Errorf("no job has the tag %q%s", tag, spell.Suggest(tag, tags)))
		}
	}
	return slices.DeleteFunc(slices.Clone(file.Jobs), func(j *config.Job) bool { return !named[j] && !j.HasTag(s.Tags) }), nil
}

// History implements [Reader].
func (l Local) History(ctx context.Context, q journal.Query) ([]journal.Record, error) {
	return history(ctx, l.Scheduler.History, q, l.File)
}

// history asks for the file only if it must, and makes do without one.
func history(ctx context.Context, find func(context.Context, journal.Query) ([]journal.Record, error),
	q journal.Query, file func() *config.File,
) ([]journal.Record, error) {
	records, err := find(ctx, q)
	if err != nil || len(records) > 0 || q.Job == "" {
		return records, err
	}
	if others, err := find(ctx, journal.Query{Job: q.Job, Limit: 1}); err != nil || len(others) > 0 {
		return nil, err
	}
	f := file()
	if f == nil {
		return nil, nil
	}
	job, err := f.Job(q.Job)
	if err != nil {
		return nil, notFound(err)
	}
	q.Job = job.Name // which may be another Unicode form
	return find(ctx, q)
}

// Log implements [Reader].
func (l Local) Log(ctx context.Context, run int64, skip int) ([]journal.Line, error) {
	return l.Scheduler.Log(ctx, run, skip)
}

// Trigger implements [Service].
func (l Local) Trigger(ctx context.Context, name string, due time.Time) (int64, error) {
	job, err := l.File().Job(name)
	if err != nil {
		return 0, notFound(err)
	}
	return l.Scheduler.Trigger(ctx, job.Name, due)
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
	job, err := l.File().Job(name)
	if err != nil {
		return 0, notFound(err)
	}
	return l.Scheduler.Cancel(ctx, job.Name)
}

// CancelRun implements [Service].
func (l Local) CancelRun(ctx context.Context, run int64) error {
	return l.Scheduler.CancelRun(ctx, run)
}
