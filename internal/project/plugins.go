package project

import (
	"slices"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/shelf"
	"github.com/wasched/wasched/runtime"
)

// Shelf returns the project's plugins, with none loaded yet. The caller closes it.
func (p Project) Shelf(rt *runtime.Runtime) *shelf.Shelf {
	return shelf.New(p.Plugins, rt, func(_ string, plugin *runtime.Plugin) error { return plugin.CheckEntry("") })
}

// PluginNames returns the files that the enabled jobs need, and those that any
// job names.
func PluginNames(file *config.File) (needed, named []string) {
	for _, job := range file.Jobs {
		named = append(named, job.Plugin)
		if job.Enabled {
			needed = append(needed, job.Plugin)
		}
	}
	slices.Sort(needed)
	slices.Sort(named)
	return slices.Compact(needed), slices.Compact(named)
}
