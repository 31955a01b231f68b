package watch

import (
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/fsnotify/fsnotify"
)

// configMapLink is the link that Kubernetes swaps to update all of a volume's files at
// once. No event names the files themselves.
const configMapLink = "..data"

// events picks out the file events that matter. It watches folders only, because a watch on
// a file dies at the first save by rename.
type events struct {
	source    *fsnotify.Watcher
	file, dir string
	targets   atomic.Pointer[targets] // written by aim, read by drain
}

// targets says where the file and the folder are just now. Its folders are spelled without
// links, so that each has one name, which is also the name in its events.
type targets struct {
	folders map[string]bool // to watch
	entries map[string]bool // paths in those folders that are, or lead to, the file or the folder
	plugins string          // the plugins folder, or "" while there is none
}

func locate(file, dir string) *targets {
	t := &targets{folders: map[string]bool{}, entries: map[string]bool{}}
	t.add(file)
	t.add(dir)
	if target, err := resolve(file); err == nil {
		t.add(target)
	}
	if target, err := resolve(dir); err == nil {
		t.plugins, t.folders[target] = target, true
	}
	return t
}

// add watches for path in its folder or, if that is missing, for the first missing step.
func (t *targets) add(path string) {
	path, err := filepath.Abs(path)
	if err != nil {
		return
	}
	for parent := filepath.Dir(path); parent != path; path, parent = parent, filepath.Dir(parent) {
		if folder, err := resolve(parent); err == nil {
			t.folders[folder] = true
			t.entries[filepath.Join(folder, filepath.Base(path))] = true
			return
		}
	}
}

func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func (t *targets) touchedBy(event fsnotify.Event) bool {
	path := filepath.Clean(event.Name)
	return t.entries[path] ||
		t.folders[path] && event.Has(fsnotify.Remove|fsnotify.Rename) ||
		filepath.Base(path) == configMapLink ||
		filepath.Dir(path) == t.plugins && IsPlugin(filepath.Base(path))
}

// IsPlugin reports whether a file's name is that of a plugin. Hidden files are not: they are
// the temporary copies of editors and rsync, and the resource forks of macOS.
func IsPlugin(name string) bool {
	return strings.EqualFold(filepath.Ext(name), ".wasm") && !strings.HasPrefix(name, ".")
}

// aim moves the watches to where the file and the folder are now. Each is added afresh,
// since a folder that was removed and made again has the same name and no watch.
func (e *events) aim() {
	t := locate(e.file, e.dir)
	e.targets.Store(t)
	for _, folder := range e.source.WatchList() {
		if !t.folders[folder] {
			_ = e.source.Remove(folder) // fails if the folder took its watch with it
		}
	}
	for folder := range t.folders {
		_ = e.source.Add(folder) // the poll covers a folder that cannot be watched
	}
}

// drain signals stirred for each event that matters, until the source is closed.
func (e *events) drain(stirred chan<- struct{}) {
	for {
		select {
		case event, open := <-e.source.Events:
			if !open {
				return
			}
			if e.targets.Load().touchedBy(event) {
				signal(stirred)
			}
		case _, open := <-e.source.Errors:
			if !open {
				return
			}
			signal(stirred) // an overflow: any event may have been lost
		}
	}
}
