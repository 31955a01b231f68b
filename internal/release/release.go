// Package release turns a project's files into something that can run.
//
// A [Release] is one version of all of them, each known by the hash of its content. A
// [Loader] follows the disk and makes the next release of the last, and a [Cache] holds
// the compiled plugins of every release in use. A cluster passes releases between machines,
// but reads and compiles them in the same way.
package release

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/runtime"
	"github.com/wasched/wasched/scheduler/calendar"
)

// A release names its files as a project with the default paths does, wherever they really are.
const (
	Main         = "schedules.toml"
	pluginFolder = "plugins/"
)

// PluginOf returns the name of the file that a job runs, which is empty for a request.
func PluginOf(job *config.Job) string {
	switch {
	case job.Request != nil:
		return ""
	case job.Inline != nil:
		return inlineFolder + job.Name
	}
	return pluginFolder + job.Plugin
}

// Plugin is a compiled module, or a script that is ready to run.
type Plugin interface {
	Run(ctx context.Context, s runtime.Spec) runtime.Result
	CheckEntry(name string) error
	CheckMemory(budget int64) error
}

// Release is one version of a project. It does not change once it is in use.
type Release struct {
	ID     int64           // its number in a cluster
	Zone   string          // a cluster's, for the jobs that name none; empty on one machine
	Files  map[string]File // by name
	Config *config.File    // what the files of schedules say, with this machine's paths

	cache  *Cache
	source Source
	only   *config.Job // see Only
}

// File is what a release has under one name. A cluster stores it as JSON.
type File struct {
	// Hash is that of the last good version. It is empty if there has been none.
	Hash string `json:"hash,omitempty"`
	// Script is the name of that version in the plugins folder, if it stands in for a missing module.
	Script string `json:"script,omitempty"`
	// Fault says why the file on disk is not that version.
	Fault string `json:"fault,omitempty"`
	// Loading says that its jobs wait for a version that is being written or compiled.
	Loading bool `json:"loading,omitempty"`

	program *program // of Hash, if this is a plugin
}

// Source returns the content that has a hash. Its error is [ErrGone] if asking again is of no use.
type Source func(ctx context.Context, hash string) ([]byte, error)

// Errors that callers may want to tell apart.
var (
	ErrGone     = errors.New("this version of the file is no longer kept")
	ErrNotReady = errors.New("still being written or compiled")
)

// Hash returns the hash by which a release knows a file's content.
func Hash(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// ParseIn reads a cluster's file of schedules. It looks at no folder, since each node has its own.
func ParseIn(path string, content []byte, zone string) (*config.File, error) {
	location, err := calendar.LoadZone(zone)
	if err != nil {
		return nil, err
	}
	return config.ParseIn(path, content, location)
}

// Job returns the job of that name.
func (r *Release) Job(name string) (*config.Job, error) {
	if r.only != nil {
		return r.only, nil
	}
	return r.Config.Job(name)
}

// Only returns a release whose every run is of this job, which need not be one of its file's.
func (r Release) Only(job *config.Job) *Release {
	r.only = job
	return &r
}

// recompileAfter is when a plugin of a release from elsewhere is tried again. It has compiled
// there, so a failure here may be for lack of time or memory.
const recompileAfter = 30 * time.Second

// Plugin returns a job's plugin, which stays compiled for as long as r is reachable. It does
// not wait: if the plugin has yet to be compiled, it starts that and returns [ErrNotReady].
// A request has neither a plugin nor an error.
func (r *Release) Plugin(job *config.Job) (Plugin, error) {
	file := r.Files[PluginOf(job)]
	switch {
	case job.Request != nil:
		return nil, nil
	case job.Exact && file.Script != "":
		return nil, fmt.Errorf("%s: %w (did you mean %q?)", PluginOf(job), errMissing, file.Script)
	case file.program == nil && file.Fault != "":
		return nil, errors.New(file.Fault)
	case file.program == nil:
		return nil, fmt.Errorf("%s: the release has no version of it", PluginOf(job))
	}
	if last := file.program.last.Load(); last != nil && last.err == nil {
		return last.plugin, nil
	}
	plugin, err := r.cache.load(file.program, r.source, time.Now().Add(-recompileAfter))
	if err != nil {
		err = fmt.Errorf("%s: %w", r.Runs(job), err)
	}
	return plugin, err
}

// Runs says in a word or two what a job runs.
func (r *Release) Runs(job *config.Job) string {
	return cmp.Or(r.Files[PluginOf(job)].Script, job.Runs())
}

// Path returns where a project has one of the release's files.
func (r *Release) Path(p Project, name string) string {
	if script := r.Files[name].Script; script != "" {
		return p.Path(pluginFolder + script)
	}
	return p.Path(name)
}

// Misfit says why a job cannot run with a plugin that has compiled, or nothing.
func (r *Release) Misfit(job *config.Job) string {
	if program := r.Files[PluginOf(job)].program; program == nil || program.last.Load() == nil || program.last.Load().err != nil {
		return ""
	}
	plugin, err := r.Plugin(job)
	if err == nil {
		err = cmp.Or(plugin.CheckEntry(job.Entry), plugin.CheckMemory(job.Memory))
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

// Loading counts the plugins that jobs are waiting for, and those that they could run.
func (r *Release) Loading() (loading, ready int) {
	for _, file := range r.Files {
		if file.Loading {
			loading++
		} else if file.program != nil {
			ready++
		}
	}
	return loading, ready
}

// StartCompiling has the jobs' plugins compiled in the background.
func (r *Release) StartCompiling(jobs []*config.Job) {
	for _, job := range jobs {
		_, _ = r.Plugin(job) // its runs say what is wrong
	}
}

// Compile returns once each of the jobs has its plugin, or a reason why not, or ctx ends.
func (r *Release) Compile(ctx context.Context, jobs []*config.Job) {
	for _, job := range jobs {
		for _, err := r.Plugin(job); errors.Is(err, ErrNotReady) && ctx.Err() == nil; _, err = r.Plugin(job) {
			time.Sleep(10 * time.Millisecond)
		}
	}
}
