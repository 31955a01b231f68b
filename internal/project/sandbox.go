package project

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/internal/shelf"
	"github.com/wasched/wasched/runtime"
)

// Restraint takes away the grants through which a run that is not for real could
// change the world.
type Restraint struct {
	NoWrites  bool // folders are read-only
	NoNetwork bool
}

// Sandbox is all that it takes to run a project's jobs. One goroutine at a time
// may load; any number may run.
type Sandbox struct {
	Restraint
	Runtime *runtime.Runtime
	Shelf   *shelf.Shelf

	writable writableFolders
	exposed  exposures

	project Project
	http    *hostapi.Client
	file    *config.File        // the last that was loaded
	entries map[string][]string // by plugin, what its enabled jobs call
	needed  []string
}

// Sandbox returns one with no plugins loaded yet. The caller closes it.
func (p Project) Sandbox() *Sandbox {
	o := runtime.Options{CacheDir: p.Cache, Functions: hostapi.Functions()}
	if p.Guard != nil {
		o.Guard = runtime.ChildGuard(append(slices.Clip(p.Guard), p.Cache)...)
	}
	s := &Sandbox{Runtime: runtime.New(o), project: p, http: hostapi.NewClient(hostapi.ClientOptions{})}
	s.Shelf = shelf.New(p.Plugins, s.Runtime, s.useful)
	return s
}

// useful refuses a plugin that none of its jobs could call. One job's typo does
// not stop the others: see Fault.
func (s *Sandbox) useful(name string, plugin *runtime.Plugin) (err error) {
	for _, entry := range s.entries[name] {
		if err = plugin.CheckEntry(entry); err == nil {
			break
		}
	}
	return err
}

// Load compiles what is new among the plugins of the file's enabled jobs, and
// returns the news.
func (s *Sandbox) Load(ctx context.Context, file *config.File) []shelf.Change {
	if file != s.file {
		s.file, s.entries = file, map[string][]string{}
		for _, job := range file.Jobs {
			if entries := s.entries[job.Plugin]; job.Enabled && !slices.Contains(entries, job.Entry) {
				s.entries[job.Plugin] = append(entries, job.Entry)
			}
		}
		s.needed, _ = PluginNames(file)
		s.Shelf.Recheck()
	}
	return s.Shelf.Sync(ctx, s.needed)
}

// Fault says why a job cannot run with its plugin as that is loaded, or returns nil.
func (s *Sandbox) Fault(job *config.Job) error {
	plugin, err := s.Shelf.Acquire(job.Plugin)
	if err != nil {
		return err
	}
	defer plugin.Release()
	if err = plugin.CheckEntry(job.Entry); err == nil {
		err = plugin.CheckMemory(job.Memory)
	}
	if err != nil {
		return fmt.Errorf("%s: job %q: %w", filepath.Join(s.project.Plugins, job.Plugin), job.Name, err)
	}
	return nil
}

// Close frees the plugins. Runs in progress go on to their end.
func (s *Sandbox) Close() {
	s.Shelf.Close()
	s.http.Close()
	_ = s.Runtime.Close() // nothing is left to do about memory that will not unmap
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
