package node

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/release"
	"github.com/wasched/wasched/internal/scaffold"
)

// This file words what a node tells its log about releases.

// tellPlugins logs each plugin that has a new version or a new fault.
func (l *Leader) tellPlugins(old, next *release.Release) {
	for _, name := range slices.Sorted(maps.Keys(next.Files)) {
		before, file := old.Files[name], next.Files[name]
		switch {
		case name == release.Main || !l.loader.Follows(name):
		case file.Fault != before.Fault || file.Fault == "" && file.Hash != before.Hash:
			l.counts.Reloaded(file.Fault == "")
			l.tellPlugin(next, name)
		}
	}
}

func (l *Leader) tellPlugin(r *release.Release, name string) {
	project, file := l.node.options.Project, r.Files[name]
	log := l.node.Log.With("event", "reload", "ok", file.Fault == "", "plugin", cmp.Or(file.Script, path.Base(name)))
	switch where := r.Path(project, name); {
	case file.Fault == "" && where == project.Config:
		log.Info(fmt.Sprintf("loaded the script of job %q", path.Base(name)))
	case file.Fault == "":
		log.Info("loaded " + where)
	case file.Hash != "":
		log.Error("not reloaded; the plugin's last good version keeps running", "error", file.Fault)
	default:
		log.Error("a plugin cannot be loaded, so its jobs will fail", "error", file.Fault)
	}
}

// TellDifference logs what new schedules have changed.
func (n *Node) TellDifference(old, file *config.File) {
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
	n.Log.Info("reloaded "+file.Path+": "+strings.Join(parts, "; "), "event", "reload", "ok", true, "jobs", len(file.Jobs),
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

// tellUnnamed tells how to run each plugin that no job names, once.
func (l *Leader) tellUnnamed() {
	p := l.node.options.Project
	for _, name := range l.loader.Unnamed() {
		l.node.Log.Info(fmt.Sprintf("no job runs %s; to run it, add to %s:\n%s",
			filepath.Join(p.Plugins, name), p.Config, scaffold.Entry(name, l.file())), "plugin", name)
	}
}
