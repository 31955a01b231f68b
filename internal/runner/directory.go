package runner

import (
	"context"
	"time"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/internal/config"
)

// directory answers one run's schedule queries.
type directory struct {
	*executor
	asker    *config.Job
	ctx      context.Context
	deadline time.Time // the end of its budget: in a cluster an answer may have to be waited for
}

func (d directory) Visible() []string {
	if d.release.Config == nil || len(d.asker.Sees) == 0 {
		return []string{d.asker.Name}
	}
	var names []string
	for _, job := range d.release.Config.Jobs {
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
		if job = d.release.Config.Find(name); job == nil {
			return hostapi.JobInfo{}, hostapi.ErrNotFound
		}
	}
	info := hostapi.JobInfo{Name: job.Name, Schedule: job.When(), Timezone: job.Zone.String()}
	if d.Status == nil {
		if job.Enabled {
			info.Next = job.Rule.Next(d.Now())
		}
		return info, nil
	}
	ctx, cancel := context.WithDeadline(d.ctx, d.deadline)
	defer cancel()
	if status, err := d.Status(ctx, name); err == nil {
		info.Next, info.LastStatus = status.Next.In(job.Zone), string(status.LastStatus)
	}
	return info, nil
}
