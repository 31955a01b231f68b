// Package events words what a daemon, or a node of a cluster, has to tell its log.
package events

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/project"
	"github.com/wasched/wasched/internal/scaffold"
	"github.com/wasched/wasched/internal/shelf"
)

// Refusal logs why the file on disk is not in force.
func Refusal(log *slog.Logger, err error) {
	log.Error("not reloaded; the last good schedules keep running", "event", "reload", "ok", false, "error", err)
}

// Plugin logs the news of one plugin.
func Plugin(log *slog.Logger, p project.Project, change shelf.Change) {
	log = log.With("event", "reload", "ok", change.Err == nil, "plugin", change.Name)
	switch {
	case change.Err == nil:
		log.Info("loaded " + filepath.Join(p.Plugins, change.Name))
	case change.KeptOld:
		log.Error("not reloaded; the plugin's last good version keeps running", "error", change.Err)
	default:
		log.Error("a plugin cannot be loaded, so its jobs will fail", "error", change.Err)
	}
}

// Difference logs what a new file has changed.
func Difference(log *slog.Logger, old, file *config.File) {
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
	log.Info("reloaded "+file.Path+": "+strings.Join(parts, "; "), "event", "reload", "ok", true, "jobs", len(file.Jobs),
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

// Unnamed tells how to run the plugins that no job of the file names.
func Unnamed(log *slog.Logger, p project.Project, names []string, file *config.File) {
	for _, name := range names {
		log.Info(fmt.Sprintf("no job runs %s; to run it, add to %s:\n%s",
			filepath.Join(p.Plugins, name), p.Config, scaffold.Entry(name, file)), "plugin", name)
	}
}
