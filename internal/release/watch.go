package release

import (
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"
)

// configMapLink is the link that Kubernetes swaps to update all of a volume's files at
// once. No event names the files themselves.
const configMapLink = "..data"

// watcher hints at changes to one file and to the plugins of one folder, neither of which need
// exist. File events are lost, doubled and early in too many ways to be more than hints. It
// watches folders only, because a watch on a file dies at the first save by rename.
type watcher struct {
	file, dir string
	source    *fsnotify.Watcher // nil unless it has started, and the system gives events
	stirred   chan struct{}     // an event that matters has arrived
	targets   atomic.Pointer[targets]
	appeared  sync.Map // by path, when a file was created that has not been written to since
}

// Watch has Wait heed file events. Call it before the first look, so that no change falls
// between the two, and call the function that it returns when done.
func (w *watcher) Watch() (stop func()) {
	source, err := fsnotify.NewWatcher()
	if err != nil {
		return func() {}
	}
	w.source = source
	go w.drain() // on its own, because adding a watch can block until an event has been received
	w.aim()
	return func() { source.Close() }
}

// aim moves the watches to where the file and the folder are now. Each is added afresh,
// since a folder that was removed and made again has the same name and no watch.
func (w *watcher) aim() {
	if w.source == nil {
		return
	}
	t := locate(w.file, w.dir)
	w.targets.Store(t)
	for _, folder := range w.source.WatchList() {
		if !t.folders[folder] {
			_ = w.source.Remove(folder) // fails if the folder took its watch with it
		}
	}
	for folder := range t.folders {
		_ = w.source.Add(folder) // the poll covers a folder that cannot be watched
	}
}

func (w *watcher) drain() {
	for open := true; open; {
		var event fsnotify.Event
		select {
		case event, open = <-w.source.Events:
			if !open || !w.targets.Load().touchedBy(event) {
				continue
			}
			if path := filepath.Clean(event.Name); event.Op == fsnotify.Create {
				w.appeared.Store(path, time.Now())
			} else if event.Op != fsnotify.Chmod {
				w.appeared.Delete(path)
			}
		case _, open = <-w.source.Errors:
			w.appeared.Clear() // an overflow: any event may have been lost
		}
		signal(w.stirred)
	}
}

// renamed reports whether a file is known to have come by a rename: it appeared, and no write
// has followed for a while. Without events that cannot be told from a new file being written.
func (w *watcher) renamed(path string) bool {
	at, appeared := w.appeared.Load(resolve(path))
	return appeared && time.Since(at.(time.Time)) >= quiet
}

// targets says where the file and the folder are just now. Its folders are spelled without
// links, so that each has one name, which is also the name in its events.
type targets struct {
	folders map[string]bool // to watch
	entries map[string]bool // paths in those folders that are, or lead to, the file or the folder
	plugins string          // the plugins folder, or "" while there is none
}

func locate(file, dir string) *targets {
	t := &targets{folders: map[string]bool{}, entries: map[string]bool{}, plugins: resolve(dir)}
	t.add(file)
	t.add(dir)
	if target := resolve(file); target != "" {
		t.add(target)
	}
	if t.plugins != "" {
		t.folders[t.plugins] = true
	}
	return t
}

// add watches for path in its folder or, if that is missing, for the first missing step.
func (t *targets) add(path string) {
	path, _ = filepath.Abs(path) // without a working folder, the poll must do
	for step := range upwards(path) {
		if folder := resolve(filepath.Dir(step)); folder != "" {
			t.folders[folder], t.entries[filepath.Join(folder, filepath.Base(step))] = true, true
			return
		}
	}
}

func (t *targets) touchedBy(event fsnotify.Event) bool {
	path := filepath.Clean(event.Name)
	return t.entries[path] ||
		t.folders[path] && event.Has(fsnotify.Remove|fsnotify.Rename) ||
		filepath.Base(path) == configMapLink ||
		filepath.Dir(path) == t.plugins && isPlugin(filepath.Base(path))
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
