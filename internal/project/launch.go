package project

import (
	"context"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/secret"
	"github.com/wasched/wasched/runtime"
	"github.com/wasched/wasched/scheduler"
)

// Output takes all that a guest says.
type Output interface {
	hostapi.Logger
	Stdout() io.Writer
	Stderr() io.Writer
}

// Launch is one run of a job.
type Launch struct {
	Job    *config.Job
	Run    *scheduler.Run
	Output Output
	World  World
	Plugin *runtime.Plugin // default: the job's, from the shelf
	Stdin  io.Reader       // for a job that has no stdin of its own; may be nil
}

// Run runs a job to its end, with what its entry grants and nothing else.
func (s *Sandbox) Run(ctx context.Context, l Launch) (result scheduler.Result) {
	if l.Plugin == nil {
		plugin, err := s.Shelf.Acquire(l.Job.Plugin)
		if err != nil {
			return Refused(err)
		}
		defer plugin.Release()
		l.Plugin = plugin
	}
	mounts, err := s.mounts(l.World.File, l.Job)
	if err != nil {
		return Refused(err)
	}
	var secrets []string
	if len(l.Job.Secrets) > 0 {
		var mask *secret.Mask
		if secrets, mask, err = secret.ReadAll(l.Job.Secrets); err != nil {
			return Refused(err)
		}
		output := masked(l.Output, mask)
		defer output.finish(&result)
		l.Output = output
	}

	spec := l.spec(secrets)
	spec.Mounts = mounts
	host := s.host(l, spec)
	defer host.Close()
	result = outcome(host.Finish(l.Plugin.Run(hostapi.With(ctx, host), spec)))
	result.Wake, result.Changes = host.Wake, host.State.Changes()
	return result
}

func (l Launch) spec(secrets []string) runtime.Spec {
	job := l.Job
	return runtime.Spec{
		Args: append([]string{job.Name}, job.Args...),
		Env: slices.Concat(secrets, job.Env, []string{
			"WASCHED_JOB=" + job.Name,
			"WASCHED_RUN=" + strconv.FormatInt(l.Run.ID, 10),
			"WASCHED_ATTEMPT=" + strconv.Itoa(l.Run.Attempt),
			"WASCHED_TIMEZONE=" + job.Zone.String(),
			"WASCHED_DUE=" + l.Run.Due.In(job.Zone).Format(time.RFC3339Nano),
		}),
		Stdin: l.input(), Stdout: l.Output.Stdout(), Stderr: l.Output.Stderr(),
		Timeout: job.Timeout, Memory: job.Memory, Entry: job.Entry, Now: l.World.Now,
	}
}

// input returns the job's stdin from its start: a guest may read it as Extism's input as well.
func (l Launch) input() io.Reader {
	if l.Job.Stdin != "" {
		return strings.NewReader(l.Job.Stdin)
	}
	return l.Stdin
}

func (s *Sandbox) host(l Launch, spec runtime.Spec) *hostapi.Host {
	job, run := l.Job, l.Run
	host := &hostapi.Host{
		Job: job.Name, Zone: job.Zone, Log: l.Output, Jobs: directory{job, l.World}, Now: l.World.Now, MinWake: job.MinWake,
		State: hostapi.NewState(func(ctx context.Context) (map[string][]byte, error) { return run.Values(ctx) }),
		Input: l.input(), Output: spec.Stdout, Config: spec.Env,
	}
	if l.World.PlanningTime != nil {
		host.Now = l.World.PlanningTime
	}
	if len(job.Hosts) > 0 && !s.NoNetwork {
		host.Network = &hostapi.Network{Client: s.http, Hosts: job.Hosts, Private: job.PrivateNetwork}
	}
	return host
}
