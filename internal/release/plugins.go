package release

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/runtime"
)

// This file is the loader's way with plugins.

var errHeld = errors.New("the leader's copy is older than one that the cluster has run, and is held back")

// index notes which plugins the jobs name, and stops following those that none needs.
func (l *Loader) index(file *config.File, jobs []*config.Job, needs func(*config.Job) bool) {
	l.indexed, l.entries = file, map[string][]string{}
	for _, job := range jobs {
		name := PluginOf(job)
		entries := l.entries[name]
		if needs(job) && !slices.Contains(entries, job.Entry) {
			entries = append(entries, job.Entry)
		}
		l.entries[name] = entries
	}
	maps.DeleteFunc(l.files, func(name string, _ *tracked) bool { return name != Main && l.entries[name] == nil })
}

// readPlugins gives r a new set of files, with the indexed plugins. Edited says that its
// schedules are new: they may need the plugins that are on their way, so those jobs wait.
func (l *Loader) readPlugins(ctx context.Context, r *Release, force, edited bool) error {
	files := make(map[string]File, len(l.entries)+1)
	for name, entries := range l.entries {
		old := r.Files[name]
		file := File{Hash: old.Hash, program: old.program}
		if entries == nil { // a job that is enabled again finds its last good version
			files[name] = file
			continue
		}
		t, fault := l.readPlugin(name, force)
		t.held = false
		if fault == nil {
			admitted, err := l.admit(ctx, r, name)
			if err != nil {
				return err
			}
			if admitted {
				file = File{Hash: t.hash, program: t.program}
			} else if file.Hash == "" {
				fault = errHeld
			}
		}
		switch {
		case errors.Is(fault, ErrNotReady):
			file.Fault, file.Loading = old.Fault, old.Hash == "" || old.Loading || edited
		case file.Hash != "" && l.files[Main].held: // the release is not this disk's, nor are its faults
		case fault != nil:
			file.Fault = l.explain(t, fault, old.Fault)
		}
		files[name] = file
	}
	r.Files = files
	return nil
}

// readPlugin says why the file on disk cannot be used, or returns nil.
func (l *Loader) readPlugin(name string, force bool) (*tracked, error) {
	t, _, whole := l.read(name, force)
	switch {
	case !whole:
		return t, ErrNotReady
	case t.err != nil:
		return t, t.err
	}
	t.program = l.cache.program(t.hash)
	source := func(_ context.Context, hash string) ([]byte, error) { return l.project.Read(name, hash) }
	// A compile can fail for want of time or memory, so touching the file tries it again.
	plugin, err := l.cache.load(t.program, source, t.since)
	if err == nil {
		err = useful(plugin, l.entries[name])
	}
	l.compiling = l.compiling || errors.Is(err, ErrNotReady)
	return t, err
}

// useful refuses a plugin that none of its jobs could call. One job's typo does not stop the others.
func useful(plugin *runtime.Plugin, entries []string) (err error) {
	for _, entry := range entries {
		if err = plugin.CheckEntry(entry); err == nil {
			break
		}
	}
	return err
}

// explain words a fault for people, and for a database that holds only text. The words of
// a missing file stay as they were told, so that the folder is searched only once.
func (l *Loader) explain(t *tracked, fault error, told string) string {
	text := strings.ToValidUTF8(strings.ReplaceAll(fmt.Sprintf("%s: %v", t.path, fault), "\x00", ""), "?")
	switch {
	case !errors.Is(fault, errMissing):
		return text
	case strings.HasPrefix(told, text):
		return told
	}
	return text + suggest(t.path)
}

// Unnamed returns the .wasm files of the plugins folder that no job names, in order. A file
// is returned once, and again only if it has been named or gone in between.
func (l *Loader) Unnamed() (fresh []string) {
	if l.writing.Load() { // the schedules that name them may be on their way
		return nil
	}
	unnamed := map[string]bool{}
	for _, file := range listPlugins(l.project.Plugins) {
		if _, named := l.entries[pluginFolder+file]; named {
			continue
		}
		unnamed[file] = true
		if !l.hinted[file] {
			fresh = append(fresh, file)
		}
	}
	l.hinted = unnamed
	return fresh
}
