// Package project knows where a project's files are, and how one of its jobs is
// put into the sandbox. The daemon and the commands that run a job without one
// share it, so a job behaves the same under each.
package project

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/runtime"
)

// Project is the places that wasched reads and writes.
type Project struct {
	Config  string // the file of schedules
	Plugins string // the folder of plugins
	State   string // the folder of records
	Cache   string // the folder of compiled code

	// Guard is the command that compiles new plugins first; the cache folder is
	// added to it. With none, they are compiled in this process alone.
	Guard []string
}

// Locate fills in the paths that are empty with their defaults.
func Locate(config, plugins, state string) Project {
	config = cmp.Or(config, "schedules.toml")
	dir := filepath.Dir(config)
	p := Project{
		Config:  config,
		Plugins: cmp.Or(plugins, filepath.Join(dir, "plugins")),
		State:   cmp.Or(state, filepath.Join(dir, ".wasched")),
	}
	// The cache holds native code, so it does not travel with a project's folder
	// unless the user, like many a service account, has no home.
	p.Cache = filepath.Join(p.State, "cache")
	if home, err := os.UserCacheDir(); err == nil {
		p.Cache = filepath.Join(home, "wasched")
	}
	return p
}

// Rehearsal returns the folder of a rehearsal's control socket.
func (p Project) Rehearsal() string { return filepath.Join(p.State, "rehearsal") }

// Runtime returns a sandbox with wasched's host functions. The caller closes it.
func (p Project) Runtime() *runtime.Runtime {
	o := runtime.Options{CacheDir: p.Cache, Functions: hostapi.Functions()}
	if p.Guard != nil {
		o.Guard = runtime.ChildGuard(append(p.Guard[:len(p.Guard):len(p.Guard)], p.Cache)...)
	}
	return runtime.New(o)
}
