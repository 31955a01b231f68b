// Package daemon joins the file of schedules, the plugins, the scheduler and the
// sandbox into the process that `wasched run` is.
package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wasched/wasched/internal/api"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/logging"
	"github.com/wasched/wasched/internal/metrics"
	"github.com/wasched/wasched/internal/notify"
	"github.com/wasched/wasched/internal/project"
	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/internal/sweep"
	"github.com/wasched/wasched/internal/watch"
	"github.com/wasched/wasched/internal/web"
	"github.com/wasched/wasched/scheduler"
	"github.com/wasched/wasched/scheduler/journal"
)

// Options says what a daemon runs.
type Options struct {
	Project project.Project
	Log     *logging.Log
	// Rehearse gives it a clock that can be moved, and records that are thrown away.
	Rehearse  bool
	Restraint project.Restraint
	// Web serves the console, the API and the metrics, if it has an address.
	Web web.Options
}

// Daemon runs a project's jobs, and follows the changes to its files.
type Daemon struct {
	options      Options
	log          *slog.Logger
	sandbox      *project.Sandbox
	journal      journal.Journal
	closeJournal func() error
	scheduler    *scheduler.Scheduler
	control      *api.Server
	service      api.Local
	folder       string           // of the control socket and the token
	web          *web.Server      // nil without an address
	metrics      *metrics.Metrics // likewise
	sweeper      *sweep.Sweeper

	file    atomic.Pointer[config.File] // the last good one
	refusal atomic.Pointer[error]       // of the one on disk, if that is another
	longest atomic.Int64                // the greatest timeout of any job so far

	source   source // belongs to the goroutine that reloads
	reloads  chan struct{}
	unwatch  context.CancelFunc
	watching sync.WaitGroup
}

// Start loads the project and starts its jobs. It returns once they are ready,
// or ctx ends; from then on only Stop ends the daemon.
func Start(ctx context.Context, o Options) (_ *Daemon, err error) {
	d := &Daemon{options: o, log: o.Log.Logger(), sandbox: o.Project.Sandbox(), reloads: make(chan struct{}, 1)}
	d.sandbox.Restraint, d.sweeper = o.Restraint, sweep.Start()
	watcher := watch.Start(o.Project.Config, o.Project.Plugins)
	defer func() {
		if err != nil {
			watcher.Close()
			d.close()
		}
	}()

	file, err := d.source.read(o.Project, true)
	if err != nil {
		return nil, err
	}
	if d.folder, err = d.openJournal(); err != nil {
		return nil, err
	}
	if err := d.listen(); err != nil {
		return nil, err
	}
	for _, change := range d.sandbox.Load(ctx, file) {
		if change.Err != nil {
			d.log.Error("a plugin cannot be loaded, so its jobs will fail", "plugin", change.Name, "error", change.Err)
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	logRecord := func(r journal.Record) { logging.Record(d.log, r) }
	listeners := []func(journal.Record){logRecord}
	if d.metrics != nil {
		listeners = []func(journal.Record){d.metrics.Observe, logRecord} // what is logged has been counted
	}
	d.scheduler, err = scheduler.New(scheduler.Options{
		Journal: d.journal, MovableClock: o.Rehearse, Logger: d.log, Listeners: append(listeners, func(journal.Record) { d.sweeper.Busy() }),
	})
	if err != nil {
		return nil, err
	}
	d.log = slog.New(shifted{d.log.Handler(), scheduler.Operate(d.scheduler).Shift})
	if err := d.apply(file); err != nil {
		return nil, err
	}
	d.service = api.Local{File: d.file.Load, Scheduler: d.scheduler, Rehearsal: o.Rehearse}
	if err := d.openSocket(); err != nil {
		return nil, err
	}
	d.serve()
	d.log.Info(fmt.Sprintf("ready: %s from %s", spell.Count(len(file.Jobs), "job"), file.Path), "event", "ready", "jobs", len(file.Jobs))
	if o.Rehearse {
		d.log.Info(`this is a rehearsal: nothing is kept; move its clock with "wasched clock"`)
	}
	d.hint()
	d.scheduler.Start()

	ctx, d.unwatch = context.WithCancel(context.Background())
	d.watching.Go(func() {
		defer watcher.Close()
		d.follow(ctx, watcher)
	})
	if !o.Rehearse {
		notifier := &notify.Notifier{Outbox: scheduler.Operate(d.scheduler), File: d.file.Load, Log: d.log}
		d.watching.Go(func() { notifier.Run(ctx) })
	}
	return d, nil
}

// openSocket opens the control socket, unless it is there.
func (d *Daemon) openSocket() error {
	if d.control != nil {
		if !d.control.Gone() {
			return nil
		}
		d.control.Close()
	}
	control, err := api.ServeSocket(d.folder, api.Handler(d.service), d.log)
	if err == nil {
		d.control = control
	}
	return err
}

// Stop starts nothing new, and waits for the runs in progress until their
// budgets or ctx end. Those that it does not wait for are recorded as lost.
func (d *Daemon) Stop(ctx context.Context) error {
	d.unwatch()
	scheduler.Operate(d.scheduler).Drain()
	running := 0
	for _, job := range d.scheduler.Jobs() {
		running += len(job.Running)
	}
	if running > 0 {
		d.log.Info(fmt.Sprintf("stopping: waiting for %s; signal again to cancel", spell.Count(running, "run")))
	}
	// Every run ends by itself, so this deadline is for a disk that hangs.
	ctx, cancel := context.WithTimeout(ctx, time.Duration(d.longest.Load())+10*time.Second)
	defer cancel()
	err := d.scheduler.Stop(ctx)
	d.watching.Wait()
	d.close()
	if err == nil || err == ctx.Err() { //nolint:errorlint // only the bare error means that all is on record
		d.log.Info("stopped")
		return nil
	}
	return err
}

// Interrupt cancels the runs in progress, so that Stop need not wait for them.
func (d *Daemon) Interrupt() {
	scheduler.Operate(d.scheduler).Drain() // or the workers that this frees could start others
	scheduler.Operate(d.scheduler).Interrupt()
}

func (d *Daemon) close() {
	if d.web != nil {
		d.web.Close()
	}
	if d.control != nil {
		d.control.Close()
	}
	if d.closeJournal != nil {
		if err := d.closeJournal(); err != nil {
			d.log.Warn("the state was not closed cleanly; what was committed is safe", "error", err)
		}
	}
	d.sandbox.Close()
	d.sweeper.Close()
}
