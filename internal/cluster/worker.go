package cluster

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/wasched/wasched/internal/bell"
	"github.com/wasched/wasched/internal/codec"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/node"
	"github.com/wasched/wasched/internal/postgres"
	"github.com/wasched/wasched/internal/release"
	"github.com/wasched/wasched/internal/runner"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// pluginWait is how long a ticket waits for its plugin. Another node may have compiled it by then.
const pluginWait = 500 * time.Millisecond

// worker takes the tickets of a node to its runner. It counts nothing: the leader sends only
// what the node has room for.
type worker struct {
	node     *node.Node
	db       *postgres.DB
	session  *session
	releases *releases
	reporter *reporter
	failures *failures

	patience context.Context // ends when the runs are to be canceled
	alive    context.Context // ends when nothing is waited for any longer
	ready    bell.Bell       // it takes runs

	release    atomic.Pointer[release.Release] // the latest that it has seen
	unreadable atomic.Bool                     // it cannot read the one in force, and takes no runs
}

// run follows the releases, and takes tickets until ctx ends.
func (w *worker) run(ctx context.Context, news bell.Bell) {
	var client *river.Client[pgx.Tx]
	for ok := true; ok; ok = news.Wait(ctx, beatEvery) {
		err := w.follow(ctx)
		if err == nil {
			w.unreadable.Store(false)
		} else if errors.Is(err, errUnreadable) && !w.unreadable.Swap(true) {
			w.node.Log.Error("this node takes no runs", "event", "reload", "ok", false, "error", err)
		}
		if err == nil && client == nil {
			client, err = w.startClient(ctx)
			w.failures.report("cannot take runs", err)
		}
		if client == nil || w.unreadable.Load() || w.failures.lasting() != nil {
			w.session.offer(ctx, scheduler.Limits{})
			continue
		}
		w.session.offer(ctx, w.release.Load().Config.Limits())
		w.ready.Ring()
	}
	w.session.offer(context.WithoutCancel(ctx), scheduler.Limits{})
	if client != nil {
		_ = client.Stop(w.alive) // it fails only if the node is closed first
	}
}

// follow reads the latest release, and has the plugins of this node's queues compiled. It
// waits for those only at the start, before the node offers to take anything.
func (w *worker) follow(ctx context.Context) error {
	r, err := w.releases.latest(ctx)
	old := w.release.Load()
	if err != nil || old != nil && old.ID == r.ID {
		return err
	}
	jobs := slices.DeleteFunc(slices.Clone(r.Config.Jobs), func(job *config.Job) bool {
		return !job.Enabled || !slices.Contains(w.session.queues, queueOf(job))
	})
	r.StartCompiling(jobs)
	if old == nil {
		r.Compile(ctx, jobs)
	}
	w.release.Store(r)
	w.releases.dropBefore(r.ID)
	w.node.Use(r)
	if old != nil && old.Config != r.Config && w.node.Leader() == nil {
		w.node.TellDifference(old.Config, r.Config)
	}
	return nil
}

// startClient has River deliver this node's tickets. Its job is done once one has arrived.
func (w *worker) startClient(taking context.Context) (*river.Client[pgx.Tx], error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[delivery]) error {
		go w.take(taking, job.Args.Ticket)
		return nil
	}))
	client, err := newRiver(w.db, w.failures, river.Config{
		Workers: workers, FetchCooldown: 5 * time.Millisecond,
		Queues: map[string]river.QueueConfig{riverQueue(int64(w.session.id)): {MaxWorkers: river.QueueNumWorkersMax}},
	})
	if err == nil {
		err = client.Start(w.alive)
	}
	if err != nil {
		return nil, err
	}
	return client, nil
}

// take starts a ticket's run and reports its outcome, or recalls it.
func (w *worker) take(taking context.Context, blob []byte) {
	ticket, err := codec.DecodeTicket(blob)
	if err != nil {
		w.failures.report("cannot read a ticket", err)
		return
	}
	run := w.reporter.take(ticket, blob)
	if run == nil {
		return // this node has the run already
	}
	defer w.node.Busy()

	r, fault := w.releases.get(taking, ticket.Release)
	ready := w.canStart(r, ticket, fault)
	for began := time.Now(); !ready && time.Since(began) < pluginWait && sleep(taking, glanceEvery); {
		ready = w.canStart(r, ticket, fault)
	}
	if !ready || taking.Err() != nil || w.session.lease().Err() != nil {
		w.reporter.recall(w.alive, run)
		return
	}

	ctx, cancel := context.WithCancelCause(w.session.lease())
	defer cancel(nil)
	defer context.AfterFunc(w.patience, func() { cancel(context.Cause(w.patience)) })()
	if !w.reporter.start(w.alive, run, cancel) {
		return
	}
	w.session.endLeaseIfDue()
	if errors.Is(context.Cause(ctx), errLeaseEnded) { // the guest has not begun, so nothing is lost
		w.reporter.finish(run, journal.Outcome{Recalled: true})
		return
	}
	w.reporter.finish(run, w.execute(ctx, r, run, fault))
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
