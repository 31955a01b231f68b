package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"golang.org/x/sync/semaphore"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/logging"
	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/internal/project"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

var (
	errInterrupted = errors.New("canceled at shutdown")
	errAbandoned   = errors.New("the node stopped without waiting for the run")
)

// crew is the workers of one River client.
type crew struct {
	river.WorkerDefaults[ticket]
	node        *Node
	taking      context.Context // ends when it is to start no more
	memory      *semaphore.Weighted
	totalMemory int64
}

// hire starts a crew, and returns the function that waits for its runs once ctx has ended.
func (n *Node) hire(ctx context.Context, r *release) (stop func(), err error) {
	c := &crew{node: n, taking: ctx, memory: semaphore.NewWeighted(r.file.TotalMemory), totalMemory: r.file.TotalMemory}
	settings := river.Config{
		ID: fmt.Sprintf("%d-%d", n.session.id, r.id), Workers: river.NewWorkers(), Queues: map[string]river.QueueConfig{},
		FetchCooldown: 5 * time.Millisecond,
	}
	river.AddWorker(settings.Workers, c)
	for _, queue := range n.options.Queues {
		settings.Queues[queue] = river.QueueConfig{MaxWorkers: min(r.file.Workers, river.QueueNumWorkersMax)}
	}
	client, err := newRiver(n.db, settings)
	if err == nil {
		err = client.Start(n.alive)
	}
	return func() { _ = client.Stop(n.alive) }, err // it fails only if the node is closed first
}

// Work implements [river.Worker]. A ticket that it does not start goes back to the queue.
func (c *crew) Work(_ context.Context, job *river.Job[ticket]) error {
	n := c.node
	run := n.reporter.take(job.Args.Run)
	if run == nil {
		return nil // this node has the run already
	}
	defer n.reporter.release(run)
	defer n.sweeper.Busy()
	launch, fault := c.prepare(job.Args)
	if r := n.release.Load(); errors.Is(fault, errUnreadable) && job.Args.Release > r.id {
		return river.JobSnooze(retryEvery) // takeRuns is about to find the same
	}
	if launch.Plugin != nil {
		defer launch.Plugin.Release()
		budget := min(launch.Job.Memory, c.totalMemory) // one run always may
		if c.memory.Acquire(c.taking, budget) == nil {
			defer c.memory.Release(budget)
		}
	}
	for n.session.contact().Err() != nil && sleep(c.taking, retryEvery) {
		continue
	}
	if c.taking.Err() != nil {
		return river.JobSnooze(0)
	}

	lease := n.session.contact()
	ctx, cancel := context.WithCancelCause(lease)
	defer cancel(nil)
	defer context.AfterFunc(n.patience, func() { cancel(context.Cause(n.patience)) })()
	if !n.reporter.start(run, cancel) {
		return nil
	}
	n.session.contact() // the wait may have outlasted the lease
	n.reporter.finish(run, c.execute(ctx, job.Args, run, launch, fault))
	return nil
}

// prepare finds the job and compiles its plugin, for as long as the database is away.
func (c *crew) prepare(t ticket) (l project.Launch, fault error) {
	for ok := true; ok; ok = sleep(c.taking, retryEvery) {
		var r *release
		if r, fault = c.node.library.release(c.taking, t.Release); fault == nil {
			l.World.File = r.file
			if l.Job, fault = r.file.Job(t.Job); fault != nil {
				break
			}
			l.Plugin, fault = c.node.library.plugin(c.taking, r, l.Job.Plugin)
		}
		if fault == nil || errors.As(fault, new(unusable)) {
			break
		}
	}
	return l, fault
}

func (c *crew) execute(ctx context.Context, t ticket, run *localRun, l project.Launch, fault error) (o outcome) {
	n := c.node
	started, stopwatch := n.session.now(), time.Now()
	defer func() {
		if fault := recover(); fault != nil { // River would swallow it, and leave the run with no outcome
			o = outcome{Status: journal.Failed, Error: fmt.Sprint("panic: ", fault), Started: started, Took: time.Since(stopwatch)}
		}
	}()
	switch {
	case !t.Deadline.IsZero() && started.After(t.Deadline):
		return missedOutcome
	case ctx.Err() != nil:
		o = outcome{Status: journal.Canceled, ExitCode: project.ExitCanceled}
	case fault != nil:
		o = outcomeOf(project.Refused(fault))
	default:
		output := logging.NewCapture(func(stream string, level slog.Level, text string) {
			line := journal.Line{Time: n.session.now(), Stream: stream, Level: level, Text: text}
			n.reporter.log(run, line)
			logging.Output(n.log, l.Run, line)
		})
		l.Run, l.Output, l.World.Now, l.World.Status = t.run(), output, n.session.now, n.statusFor(ctx, l.Job)
		l.Run.Source = patientReader{n.db}
		o = outcomeOf(n.sandbox.Run(ctx, l))
		output.Close()
	}
	if cause := context.Cause(ctx); o.Status == journal.Canceled {
		if o.Error = cause.Error(); errors.Is(cause, errLeaseEnded) || errors.Is(cause, errAbandoned) {
			o.Status, o.ExitCode = journal.Lost, 0
		}
	}
	o.Started, o.Took = started, time.Since(stopwatch)
	return o
}

// patientReader reads a run's state even if the database is away for a moment. The run's
// budget and the node's lease bound the wait.
type patientReader struct{ db *postgres.DB }

func (r patientReader) Values(ctx context.Context, job string) (values journal.Values, err error) {
	for ok := true; ok; ok = err != nil && sleep(ctx, retryEvery) {
		ask, cancel := context.WithTimeout(ctx, askWithin)
		values, err = r.db.Values(ask, job)
		cancel()
	}
	return values, err
}

// statusFor answers a run's schedule queries by asking the leader, within the run's budget.
func (n *Node) statusFor(ctx context.Context, asker *config.Job) func(string) (scheduler.JobStatus, error) {
	deadline := time.Now().Add(asker.Timeout)
	return func(name string) (status scheduler.JobStatus, err error) {
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		jobs, err := n.service.Jobs(ctx, api.Selection{Names: []string{name}})
		for _, job := range jobs {
			status = scheduler.JobStatus{Name: job.Name, Next: job.Next, LastStatus: job.LastStatus}
		}
		return status, err
	}
}
