package project

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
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
	mounts, err := s.mounts(l.Job)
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

// mounts checks the job's folders again: a link may lead elsewhere by now.
func (s *Sandbox) mounts(job *config.Job) ([]runtime.Mount, error) {
	mounts := slices.Clone(job.Dirs)
	for i := range mounts {
		m := &mounts[i]
		m.Writable = m.Writable && !s.NoWrites
		err := s.project.CheckDir(*m)
		if err == nil {
			m.Host, err = filepath.EvalSymlinks(m.Host)
		}
		if err != nil {
			return nil, fmt.Errorf("the folder for %s: %w", m.Guest, err)
		}
	}
	return mounts, nil
}

func (l Launch) spec(secrets []string) runtime.Spec {
	job := l.Job
	spec := runtime.Spec{
		Args: append([]string{job.Name}, job.Args...),
		Env: slices.Concat(secrets, job.Env, []string{
			"WASCHED_JOB=" + job.Name,
			"WASCHED_RUN=" + strconv.FormatInt(l.Run.ID, 10),
			"WASCHED_ATTEMPT=" + strconv.Itoa(l.Run.Attempt),
			"WASCHED_TIMEZONE=" + job.Zone.String(),
			"WASCHED_DUE=" + l.Run.Due.In(job.Zone).Format(time.RFC3339Nano),
		}),
		Stdin: l.Stdin, Stdout: l.Output.Stdout(), Stderr: l.Output.Stderr(),
		Timeout: job.Timeout, Memory: job.Memory, Entry: job.Entry, Now: l.World.Now,
	}
	if job.Stdin != "" {
		spec.Stdin = strings.NewReader(job.Stdin)
	}
	return spec
}

func (s *Sandbox) host(l Launch, spec runtime.Spec) *hostapi.Host {
	job, run := l.Job, l.Run
	host := &hostapi.Host{
		Job: job.Name, Zone: job.Zone, Log: l.Output, Jobs: directory{job, l.World}, Now: l.World.Now, MinWake: job.MinWake,
		State: hostapi.NewState(func(ctx context.Context) (map[string][]byte, error) { return run.Values(ctx) }),
		Input: spec.Stdin, Output: spec.Stdout, Config: spec.Env,
	}
	if len(job.Hosts) > 0 && !s.NoNetwork {
		host.Network = &hostapi.Network{Client: s.http, Hosts: job.Hosts, Private: job.PrivateNetwork}
	}
	return host
}
