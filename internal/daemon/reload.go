package daemon

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/logging"
	"github.com/wasched/wasched/internal/project"
	"github.com/wasched/wasched/internal/scaffold"
	"github.com/wasched/wasched/internal/shelf"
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
		d.logPlugin(change)
	}
	if err != nil {
		d.refusal.Store(&err)
		d.metrics.Reloaded(false)
		d.log.Error("not reloaded; the last good schedules keep running", "event", "reload", "ok", false, "error", err)
	} else if file != nil {
		d.refusal.Store(nil)
		d.metrics.Reloaded(true)
		d.logDifference(old, file)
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
	shrinkSoon(len(jobs))
	return nil
}

func (d *Daemon) logPlugin(change shelf.Change) {
	log := d.log.With("event", "reload", "ok", change.Err == nil, "plugin", change.Name)
	switch {
	case change.Err == nil:
		log.Info("loaded " + filepath.Join(d.options.Project.Plugins, change.Name))
	case change.KeptOld:
		log.Error("not reloaded; the plugin's last good version keeps running", "error", change.Err)
	default:
		log.Error("a plugin cannot be loaded, so its jobs will fail", "error", change.Err)
	}
}

func (d *Daemon) logDifference(old, file *config.File) {
	added, changed, removed := []string{}, []string{}, []string{}
	for _, job := range file.Jobs {
		if before := old.Find(job.Name); before == nil {
			added = append(added, job.Name)
		} else if !before.Equal(job) {
			changed = append(changed, job.Name)
		}
	}
	for _, job := range old.Jobs {
		if file.Find(job.Name) == nil {
			removed = append(removed, job.Name)
		}
	}
	parts := slices.Concat(mention("added", added), mention("changed", changed), mention("removed", removed))
	if len(parts) == 0 {
		parts = []string{"no job changed"}
	}
	const most = 1000 // a line that is larger than the log's buffer would be dropped
	d.log.Info("reloaded "+file.Path+": "+strings.Join(parts, "; "), "event", "reload", "ok", true, "jobs", len(file.Jobs),
		"added", added[:min(len(added), most)], "changed", changed[:min(len(changed), most)], "removed", removed[:min(len(removed), most)])
}

func mention(verb string, names []string) []string {
	const most = 5
	switch {
	case len(names) == 0:
		return nil
	case len(names) > most:
		return []string{fmt.Sprintf("%s %s and %d more", verb, strings.Join(names[:most], ", "), len(names)-most)}
	}
	return []string{verb + " " + strings.Join(names, ", ")}
}

// hint tells how to run each plugin that no job names, once.
func (d *Daemon) hint() {
	p := d.options.Project
	for _, name := range d.sandbox.Shelf.Unnamed(d.source.named) {
		d.log.Info(fmt.Sprintf("no job runs %s; to run it, add to %s:\n%s",
			filepath.Join(p.Plugins, name), p.Config, scaffold.Entry(name, d.file.Load())), "plugin", name)
	}
}
