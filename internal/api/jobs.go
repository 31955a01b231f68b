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

// Job is a job as `list --json` and the API show it: its entry in the file, and its
// [scheduler.JobStatus].
type Job struct {
	Name        string   `json:"job"`
	Description string   `json:"description,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	Schedule    string   `json:"schedule"`
	InWords     string   `json:"in_words"`
	Timezone    string   `json:"timezone"`
	Plugin      string   `json:"plugin"`
	Queue       string   `json:"queue,omitempty"`
	Enabled     bool     `json:"enabled"`

	Paused     bool             `json:"paused"`
	Standing   journal.Standing `json:"standing"`
	Trouble    *journal.Record  `json:"trouble,omitempty"`
	Fault      string           `json:"fault,omitempty"`
	Running    int              `json:"running"`
	Waiting    int64            `json:"waiting"`
	WaitsFor   string           `json:"waits_for,omitempty"`
	Next       time.Time        `json:"next,omitzero"`
	Retry      time.Time        `json:"retry,omitzero"`
	Wake       time.Time        `json:"wake,omitzero"`
	LastStatus journal.Status   `json:"last_status,omitempty"`
	LastEnded  time.Time        `json:"last_ended,omitzero"`
	LastOK     time.Time        `json:"last_ok,omitzero"`
	LastRun    int64            `json:"last_ok_run,string,omitzero"`

	Backfills []scheduler.Progress `json:"backfills,omitempty"`
}

// Failing reports whether a standing counts in the totals of that name. A job that cannot load
// does, since that standing comes first, and must not hide its failures from an alert.
func Failing(s journal.Standing) bool {
	return s == journal.StandingFailing || s == journal.StandingCannotLoad
}

// Soonest returns when the job starts next, or zero if no time is set.
func (j Job) Soonest() (soonest time.Time) {
	if j.Paused || !j.Enabled {
		return soonest
	}
	for _, t := range [...]time.Time{j.Next, j.Retry, j.Wake} {
		if !t.IsZero() && (soonest.IsZero() || t.Before(soonest)) {
			soonest = t
		}
	}
	return soonest
}

// jobOf leaves out the schedule, whose words are most of the cost, and the plugin: see [view.described].
func jobOf(job *config.Job, s scheduler.JobStatus) Job {
	return Job{
		Name: job.Name, Description: job.Description, Tags: job.Tags, Queue: job.Queue, Enabled: job.Enabled,
		Paused: s.Paused, Standing: s.Standing, Trouble: s.Trouble, Fault: s.Fault,
		Running: len(s.Running), Waiting: s.Waiting, WaitsFor: s.WaitsFor,
		Next: s.Next.UTC(), Retry: s.Retry.UTC(), Wake: journal.Clamp(s.Wake).UTC(),
		LastStatus: s.LastStatus, LastEnded: s.LastEnded.UTC(), LastOK: s.LastOK.UTC(), LastRun: s.LastRun, Backfills: s.Backfills,
	}
}

func (v view) described(j Job, job *config.Job) Job {
	if j.Plugin = job.Runs(); v.runs != nil {
		j.Plugin = v.runs(job)
	}
	j.Schedule, j.InWords, j.Timezone = job.When(), job.Describe(), job.Zone.String()
	return j
}

func (v view) jobs(ctx context.Context, s Selection) ([]Job, error) {
	file, status, err := v.statuses(ctx)
	if err != nil {
		return nil, err
	}
	selected, err := selectJobs(file, s)
	jobs := make([]Job, 0, len(selected))
	for _, job := range selected {
		if status, err := status(job.Name); err == nil {
			jobs = append(jobs, v.described(jobOf(job, status), job))
		}
	}
	return jobs, err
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
