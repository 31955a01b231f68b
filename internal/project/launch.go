package project

import (
	"context"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/runtime"
	"github.com/wasched/wasched/scheduler"
)

// Output takes all that a guest says.
type Output interface {
	hostapi.Logger
	Stdout() io.Writer
	Stderr() io.Writer
}

// Launch is one run of a job, with all that it may reach.
type Launch struct {
	Job    *config.Job
	Run    *scheduler.Run
	Plugin *runtime.Plugin
	Output Output
	World  World
	Stdin  io.Reader // for a job that has no stdin of its own; may be nil
}

// Start runs the job to its end.
func (l Launch) Start(ctx context.Context) scheduler.Result {
	job := l.Job
	spec := runtime.Spec{
		Args: append([]string{job.Name}, job.Args...),
		Env: append(job.Env[:len(job.Env):len(job.Env)],
			"WASCHED_JOB="+job.Name,
			"WASCHED_RUN="+strconv.FormatInt(l.Run.ID, 10),
			"WASCHED_ATTEMPT="+strconv.Itoa(l.Run.Attempt),
			"WASCHED_TIMEZONE="+job.Zone.String(),
			"WASCHED_DUE="+l.Run.Due.In(job.Zone).Format(time.RFC3339Nano)),
		Stdin: l.Stdin, Stdout: l.Output.Stdout(), Stderr: l.Output.Stderr(),
		Timeout: job.Timeout, Memory: job.Memory, Now: l.World.Now,
	}
	if job.Stdin != "" {
		spec.Stdin = strings.NewReader(job.Stdin)
	}
	host := &hostapi.Host{Job: job.Name, Zone: job.Zone, Log: l.Output, Jobs: directory{job, l.World}, Now: l.World.Now, MinWake: job.MinWake}
	result := outcome(l.Plugin.Run(hostapi.With(ctx, host), spec))
	result.Wake = host.Wake
	return result
}
