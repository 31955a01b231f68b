package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"
	"golang.org/x/sync/semaphore"

	"github.com/wasched/wasched/internal/codec"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/node"
	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/internal/release"
	"github.com/wasched/wasched/internal/runner"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// worker takes the tickets of a node's queues to its runner.
type worker struct {
	node     *node.Node
	db       *postgres.DB
	session  *session
	releases *releases
	reporter *reporter
	trouble  *trouble

	patience context.Context // ends when the runs are to be canceled
	alive    context.Context // ends when nothing is waited for any longer
	ready    signal          // it takes runs

	release    atomic.Pointer[release.Release] // the latest that it has seen
	unreadable atomic.Bool                     // it cannot read the one in force, and takes no runs
}

// run follows the releases, and takes tickets until ctx ends.
func (w *worker) run(ctx context.Context, news signal) {
	var (
		clients sync.WaitGroup
		limits  scheduler.Limits
		retire  = func() {} // has the present client take no more, and stop once its runs end
	)
	defer clients.Wait()
	for ok := true; ok; ok = news.wait(ctx, beatEvery) {
		r, err := w.follow(ctx)
		if err == nil {
			w.unreadable.Store(false)
		} else if errors.Is(err, errUnreadable) && !w.unreadable.Swap(true) { // it would fail every run that it took
			w.node.Log.Error("this node takes no runs", "event", "reload", "ok", false, "error", err)
			retire()
			limits = scheduler.Limits{}
			w.session.offer(ctx, limits)
		}
		if err != nil || limitsOf(r) == limits {
			continue
		}
		// River's limits are fixed, so new ones take a new client.
		taking, cancel := context.WithCancel(ctx)
		stop, err := w.startClient(taking, r)
		if err != nil {
			w.trouble.report("cannot take runs", err)
			cancel()
			continue
		}
		retire()
		limits, retire = limitsOf(r), cancel
		clients.Go(func() {
			<-taking.Done()
			stop()
		})
		w.session.offer(ctx, limits)
		w.ready.raise()
	}
	retire()
	w.session.offer(context.WithoutCancel(ctx), scheduler.Limits{})
}

// limitsOf returns a node's workers for each queue, and its memory.
func limitsOf(r *release.Release) scheduler.Limits {
	return scheduler.Limits{Workers: min(r.Config.Workers, river.QueueNumWorkersMax), Memory: r.Config.TotalMemory}
}

// follow returns the latest release, and has the plugins of this node's queues compiled. It
// waits for those only at the start, before the node offers to take anything.
func (w *worker) follow(ctx context.Context) (*release.Release, error) {
	r, err := w.releases.latest(ctx)
	old := w.release.Load()
	if err != nil || old != nil && old.ID == r.ID {
		return r, err
	}
	jobs := slices.DeleteFunc(slices.Clone(r.Config.Jobs), func(job *config.Job) bool {
		return !job.Enabled || !slices.Contains(w.session.queues, queueOf(job))
	})
	for _, job := range jobs {
		_, _ = r.Plugin(job) // its runs say what is wrong
	}
	if old == nil {
		r.Compile(ctx, jobs)
	}
	w.release.Store(r)
	w.releases.dropBefore(r.ID)
	w.node.Use(r)
	if old != nil && old.Config != r.Config && w.node.Leader() == nil {
		w.node.TellDifference(old.Config, r.Config)
	}
	return r, nil
}

// startClient returns the function that waits for the client's runs, once taking has ended.
func (w *worker) startClient(taking context.Context, r *release.Release) (stop func(), err error) {
	limits := limitsOf(r)
	settings := river.Config{
		ID: fmt.Sprintf("%d-%d", w.session.id, r.ID), Workers: river.NewWorkers(), Queues: map[string]river.QueueConfig{},
		FetchCooldown: 5 * time.Millisecond,
	}
	memory := newMemory(limits.Memory)
	river.AddWorker(settings.Workers, river.WorkFunc(func(_ context.Context, job *river.Job[delivery]) error {
		return w.take(taking, memory, job)
	}))
	for _, queue := range w.session.queues {
		settings.Queues[queue] = river.QueueConfig{MaxWorkers: limits.Workers}
	}
	client, err := newRiver(w.db, w.trouble, settings)
	if err == nil {
		err = client.Start(w.alive)
	}
	return func() { _ = client.Stop(w.alive) }, err // it fails only if the node is closed first
}

// errHandBack is the answer to River for a ticket that this node cannot start now. Any node may get it next.
var errHandBack = river.JobSnooze(0)

// take starts a ticket's run and reports its outcome, or hands the ticket back.
func (w *worker) take(taking context.Context, memory memory, job *river.Job[delivery]) error {
	ticket, err := codec.DecodeTicket(job.Args.Ticket)
	if err != nil {
		w.trouble.report("cannot read a ticket", err)
		return err
	}
	waiting, stopWaiting := context.WithCancelCause(taking)
	defer stopWaiting(nil)
	run := w.reporter.take(ticket, stopWaiting)
	if run == nil {
		return nil // this node has the run already
	}
	defer w.reporter.release(run)
	defer w.node.Busy()

	r, fault := w.releases.get(waiting, ticket.Release)
	if !w.canStart(r, ticket, fault) {
		return errHandBack
	}
	// Only the first delivery of a ticket insists, so that a large run holds up one node at most.
	free, ok := memory.reserve(waiting, ticket.Memory, len(job.Tags) == 0 && len(job.AttemptedBy) > insistAfter)
	defer free()
	for ok && w.session.lease().Err() != nil {
		ok = sleep(waiting, retryEvery)
	}
	switch {
	case errors.Is(context.Cause(waiting), errCanceled):
		return nil // it has been canceled, or has started elsewhere
	case !ok || waiting.Err() != nil:
		return errHandBack
	}

	ctx, cancel := context.WithCancelCause(w.session.lease())
	defer cancel(nil)
	defer context.AfterFunc(w.patience, func() { cancel(context.Cause(w.patience)) })()
	if w.reporter.start(w.alive, run, cancel) {
		w.session.lease() // which ends ctx, if the wait has outlasted the lease
		w.reporter.finish(run, w.execute(ctx, r, run, fault))
	}
	return nil
}

// canStart reports whether a run would come to an outcome here at once, if only to its failure.
func (w *worker) canStart(r *release.Release, ticket journal.Ticket, fault error) bool {
	switch {
	case errors.Is(fault, errUnreadable):
		return ticket.Release <= w.release.Load().ID // else this node is about to stand aside
	case fault != nil:
		return errors.Is(fault, errNoRelease) || errors.Is(fault, release.ErrGone)
	}
	job, err := r.Job(ticket.Job)
	if err == nil {
		_, err = r.Plugin(job)
	}
	return !errors.Is(err, release.ErrNotReady)
}

func (w *worker) execute(ctx context.Context, r *release.Release, run *localRun, fault error) journal.Outcome {
	started, stopwatch := w.session.now(), time.Now()
	outcome := runner.Refused(fault)
	if fault == nil {
		run.Source = retryingReader{w.db}
		outcome = w.node.Runner.Run(ctx, r, &run.Run)
	}
	if cause := context.Cause(ctx); outcome.Status == journal.Canceled {
		outcome.Err = cause
		if errors.Is(cause, errLeaseEnded) || errors.Is(cause, errAbandoned) {
			outcome.Status, outcome.ExitCode = journal.Lost, 0
		}
	}
	outcome.Elsewhere = &journal.Elsewhere{Started: started, Took: time.Since(stopwatch)}
	return outcome
}

const (
	// memoryWait is how long a ticket waits for memory before it is handed back, which costs more.
	memoryWait = 50 * time.Millisecond
	// insistAfter is how often a ticket is handed back before it waits at one node for as long as
	// it takes. The nodes may have room for it only when taken together, and small runs could
	// then keep it out for ever.
	insistAfter = 12
)

// memory is a node's total_memory.
type memory struct {
	total int64
	free  *semaphore.Weighted
}

func newMemory(total int64) memory { return memory{total, semaphore.NewWeighted(total)} }

// reserve takes a run's budget, in turn, and returns the function that gives it back. One run
// always may have all that there is.
func (m memory) reserve(ctx context.Context, budget int64, insist bool) (giveBack func(), ok bool) {
	budget = min(budget, m.total)
	if !m.free.TryAcquire(budget) {
		if !insist {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, memoryWait)
			defer cancel()
		}
		if m.free.Acquire(ctx, budget) != nil {
			return func() {}, false
		}
	}
	return func() { m.free.Release(budget) }, true
}

// retryingReader reads a run's state even if the database is away for a moment. The run's
// budget and the node's lease bound the wait.
type retryingReader struct{ db *postgres.DB }

func (r retryingReader) Values(ctx context.Context, job string) (values journal.Values, err error) {
	for ok := true; ok; ok = err != nil && sleep(ctx, retryEvery) {
		ask, cancel := context.WithTimeout(ctx, askWithin)
		values, err = r.db.Values(ask, job)
		cancel()
	}
	return values, err
}
