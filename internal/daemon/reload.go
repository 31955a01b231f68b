package daemon

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/events"
	"github.com/wasched/wasched/internal/logging"
	"github.com/wasched/wasched/internal/project"
	"github.com/wasched/wasched/internal/sweep"
	"github.com/wasched/wasched/internal/watch"
	"github.com/wasched/wasched/scheduler"
)

// Reload asks the daemon to read its files again now, and to say what it finds.
func (d *Daemon) Reload() {
	select {
	case d.reloads <- struct{}{}:
	default:
	}
}

func (d *Daemon) follow(ctx context.Context, watcher *watch.Watcher) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-watcher.Changed():
			d.look(ctx, false)
		case <-d.reloads:
			d.look(ctx, true)
		}
	}
}

// look brings the daemon in line with the disk. A new file's plugins are
// compiled before it applies, while the old one goes on running.
func (d *Daemon) look(ctx context.Context, force bool) {
	file, err := d.source.read(d.options.Project, force)
	old := d.file.Load()
	changes := d.sandbox.Load(ctx, cmp.Or(file, old))
	if file != nil && ctx.Err() == nil {
		err = d.apply(file)
	}
	if ctx.Err() != nil {
		return
	}
	for _, change := range changes {
		d.metrics.Reloaded(change.Err == nil)
		events.Plugin(d.log, d.options.Project, change)
	}
	if err != nil {
		d.refusal.Store(&err)
		d.metrics.Reloaded(false)
		events.Refusal(d.log, err)
	} else if file != nil {
		d.refusal.Store(nil)
		d.metrics.Reloaded(true)
		events.Difference(d.log, old, file)
	}
	if time.Since(d.source.applied) > time.Second {
		d.source.retired = nil
	}
	d.sandbox.Shelf.Keep(slices.Concat(d.source.needed, d.source.retired))
	d.hint()
	if err := d.openSocket(); err != nil {
		d.log.Debug("the control socket is gone, and cannot be opened again", "error", err)
	}
}

// apply puts a file in force.
func (d *Daemon) apply(file *config.File) error {
	jobs, width := make([]scheduler.Job, len(file.Jobs)), 0
	for i, job := range file.Jobs {
		jobs[i] = job.Plan(executor{d, job})
		width = max(width, logging.Width(job.Name))
		d.longest.Store(max(d.longest.Load(), int64(job.Timeout)))
	}
	d.options.Log.Align(width)
	old := d.file.Swap(file) // first, for the runs that start at once
	if err := d.scheduler.Sync(jobs, file.Limits()); err != nil {
		d.file.Store(old)
		return err
	}
	d.source.retired, d.source.applied = d.source.needed, time.Now()
	d.source.needed, d.source.named = project.PluginNames(file)
	sweep.ShrinkSoon(len(jobs))
	return nil
}

// hint tells how to run each plugin that no job names, once.
func (d *Daemon) hint() {
	events.Unnamed(d.log, d.options.Project, d.sandbox.Shelf.Unnamed(d.source.named), d.file.Load())
}
