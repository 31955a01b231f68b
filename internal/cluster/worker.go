package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"golang.org/x/sync/semaphore"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/events"
	"github.com/wasched/wasched/internal/logging"
	"github.com/wasched/wasched/internal/project"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

var (
	errInterrupted = errors.New("canceled at shutdown")
	errAbandoned   = errors.New("the node stopped without waiting for the run")
)

// takeRuns follows the releases, and takes tickets until ctx ends.
func (n *Node) takeRuns(ctx context.Context) {
	var (
		crews   sync.WaitGroup
		limits  scheduler.Limits
		dismiss = func() {}
	)
	defer crews.Wait()
	for ok := true; ok; ok = n.signals[newRelease].wait(ctx, beatEvery) {
		r, err := n.refresh(ctx)
		if err == nil {
			n.baffled.Store(false)
		} else if errors.Is(err, errUnreadable) && !n.baffled.Swap(true) { // it would fail every run that it took
			n.log.Error("this node takes no runs", "event", "reload", "ok", false, "error", err)
			dismiss()
			limits = scheduler.Limits{}
			n.offer(ctx, 0)
		}
		if err != nil || r.file.Limits() == limits {
			continue
		}
		// River's limits are fixed, so new ones take a new client. The old one ends with its runs.
		crewCtx, cancel := context.WithCancel(ctx)
		stop, err := n.hire(crewCtx, r)
		if err != nil {
			cancel()
			continue
		}
		dismiss()
		limits, dismiss = r.file.Limits(), cancel
		crews.Go(func() {
			<-crewCtx.Done()
			stop()
		})
		n.offer(ctx, min(limits.Workers, river.QueueNumWorkersMax))
		n.hired.raise()
	}
	dismiss()
	n.offer(context.WithoutCancel(ctx), 0)
}

// offer tells the leader how many runs this node takes from each of its queues.
func (n *Node) offer(ctx context.Context, workers int) {
	n.session.workers.Store(int32(workers))
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	// If this fails, the next heartbeat says the same.
	_, _ = n.db.Pool.Exec(ctx, `WITH told AS (UPDATE nodes SET workers = $2 WHERE session = $1) SELECT pg_notify('wasched', $3)`,
		n.session.id, workers, newCapacity)
}

// refresh returns the latest release, with the plugins of this node's queues compiled.
func (n *Node) refresh(ctx context.Context) (*release, error) {
	var id int64
	ask, cancel := context.WithTimeout(ctx, askWithin)
	defer cancel()
	if err := n.db.Pool.QueryRow(ask, `SELECT coalesce(max(id), 0) FROM releases`).Scan(&id); err != nil {
		return nil, err
	}
	old := n.release.Load()
	if old != nil && old.id == id {
		return old, nil
	}
	if id == 0 {
		return nil, errNoRelease
	}
	r, err := n.library.release(ctx, id)
	if err != nil {
		return nil, err
	}
	width, seen := 0, map[string]bool{}
	for _, job := range r.file.Jobs {
		width = max(width, logging.Width(job.Name))
		if job.Enabled && !seen[job.Plugin] && slices.Contains(n.options.Queues, queueOf(job)) {
			seen[job.Plugin] = true
			if plugin, err := n.library.plugin(ctx, r, job.Plugin); err == nil { // else its runs say why
				plugin.Release()
			}
		}
	}
	n.options.Log.Align(width)
	n.release.Store(r)
	n.library.keep(r)
	if old != nil && n.term.Load() == nil {
		events.Difference(n.log, old.file, r.file)
	}
	return r, nil
}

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
			events.Output(n.log, l.Run, line)
		})
		l.Run, l.Output, l.World.Now, l.World.Status = t.run(), output, n.session.now, n.statusFor(ctx, l.Job)
		l.Run.Source = n.db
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
