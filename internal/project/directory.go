package project

import (
	"time"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/scheduler"
)

// World is what a run can ask about, as far as its job's grants allow.
type World struct {
	File *config.File // nil for a plugin that runs by itself
	Now  func() time.Time
	// PlanningTime is what wake counts from. Unlike Now, it stands still during a run that
	// takes no virtual time. Default: Now.
	PlanningTime func() time.Time
	// Status asks the scheduler about a job. It is nil where there is none.
	Status func(job string) (scheduler.JobStatus, error)
}

// directory answers one job's schedule queries.
type directory struct {
	asker *config.Job
	World
}

func (d directory) Visible() []string {
	if d.File == nil || len(d.asker.Sees) == 0 {
		return []string{d.asker.Name}
	}
	var names []string
	for _, job := range d.File.Jobs {
		if d.asker.MaySee(job.Name) {
			names = append(names, job.Name)
		}
	}
	return names
}

func (d directory) Info(name string) (hostapi.JobInfo, error) {
	job := d.asker
	if name != job.Name {
		if !job.MaySee(name) {
			return hostapi.JobInfo{}, hostapi.ErrDenied
		}
		if job = d.File.Find(name); job == nil {
			return hostapi.JobInfo{}, hostapi.ErrNotFound
		}
	}
	info := hostapi.JobInfo{Name: job.Name, Schedule: job.When(), Timezone: job.Zone.String()}
	if d.Status == nil {
		if job.Enabled {
			info.Next = job.Rule.Next(d.Now())
		}
	} else if status, err := d.Status(name); err == nil {
		info.Next, info.LastStatus = status.Next.In(job.Zone), string(status.LastStatus)
	}
	return info, nil
}
