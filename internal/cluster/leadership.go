package cluster

import (
	"context"
	"errors"
	"math"
	"sync/atomic"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/events"
	"github.com/wasched/wasched/internal/logging"
	"github.com/wasched/wasched/internal/metrics"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/internal/watch"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// leadership is one term, from the inside.
type leadership struct {
	*Node
	term
	publisher  *publisher
	dispatcher *dispatcher
	file       atomic.Pointer[config.File]
	counts     *metrics.Metrics // nil unless the node listens
	told       *string          // the problem that the database has
}

func (l *leadership) start(ctx context.Context, fresh bool) (err error) {
	listeners := []func(journal.Record){func(r journal.Record) { logging.Record(l.log, r) }}
	if l.web != nil {
		l.counts = metrics.New(l.file.Load)
		l.publisher.counts = l.counts
		listeners = append([]func(journal.Record){l.counts.Observe}, listeners...)
	}
	l.scheduler, err = scheduler.New(scheduler.Options{
		Journal: l.publisher.writer, Remote: l.dispatcher, Takeover: !fresh, Now: l.session.now, Logger: l.log, Listeners: listeners,
	})
	if err != nil {
		return err
	}
	_, err = l.dispatcher.measure(ctx, l.scheduler)
	if err := errors.Join(err, l.apply()); err != nil {
		return err
	}
	l.api = api.Handler(api.Local{File: l.file.Load, Scheduler: l.scheduler})
	if l.counts != nil {
		l.metrics = l.counts.Handler(l.scheduler, l.problem)
	}
	l.log.Info("leading the cluster, with "+spell.Count(len(l.file.Load().Jobs), "job"), "event", "leader", "leading", true)
	l.scheduler.Start()
	return nil
}

// apply puts the publisher's release in force.
func (l *leadership) apply() error {
	r := l.publisher.current
	l.library.add(r)
	jobs := make([]scheduler.Job, len(r.file.Jobs))
	for i, job := range r.file.Jobs {
		jobs[i] = job.Plan(remoteRun{l.dispatcher, r.id})
		jobs[i].Queue = queueOf(job)
	}
	needed := map[string]string{}
	for _, need := range needsOf(r.file) {
		needed[need.Queue] = need.Job
	}
	l.dispatcher.needed.Store(&needed)
	l.file.Store(r.file)
	// The queues limit the runs, and each node its own memory.
	return l.scheduler.Sync(jobs, scheduler.Limits{Workers: math.MaxInt32})
}

// follow publishes the changes to this node's files.
func (l *leadership) follow(ctx context.Context, watcher *watch.Watcher) {
	for force := false; ctx.Err() == nil; {
		l.look(ctx, force)
		l.tellProblem(ctx)
		select {
		case <-ctx.Done():
		case <-watcher.Changed():
			force = false
		case <-l.reloads:
			force = true
		}
	}
}

func (l *leadership) look(ctx context.Context, force bool) {
	old, refusal := l.file.Load(), l.publisher.refusal
	changed, err := l.publisher.look(ctx, force)
	if changed {
		err = l.apply()
	}
	switch file := l.file.Load(); {
	case ctx.Err() != nil:
	case err != nil:
		l.log.Error("cannot publish the files yet", "event", "reload", "ok", false, "error", err)
	case l.publisher.refusal != nil:
		if l.publisher.refusal != refusal { //nolint:errorlint // the very same error is no news
			l.counts.Reloaded(false)
		}
	case file != old || force || refusal != nil:
		l.counts.Reloaded(true)
		events.Difference(l.log, old, file)
	}
}

// tellProblem lets every node's console show why the leader's files are not in force.
func (l *leadership) tellProblem(ctx context.Context) {
	if problem := l.publisher.problem(); l.told == nil || *l.told != problem {
		if l.dispatcher.exec(ctx, `UPDATE problem SET text = $1`, problem) == nil {
			l.told = &problem
		}
	}
}
