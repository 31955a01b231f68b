package release

import (
	"cmp"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"
)

// watcher hints at changes to one file and to the plugins of one folder, neither of which need
// exist. File events are lost, doubled and early in too many ways to be more than hints. It
// watches folders only, because a watch on a file dies at the first save by rename.
type watcher struct {
	file, dir string
	source    *fsnotify.Watcher // nil unless it has started, and the system gives events
	stirred   chan struct{}     // an event that matters has arrived
	target    atomic.Value      // the file's path without links, as of the last aim
	appeared  sync.Map          // by path, when a file was created that has not been written to since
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

// aim moves the watches to where the file and the folder are now. Each is added afresh, since
// a folder that was removed and made again has the same name and no watch. Their names have
// no links, so each path has one spelling in the events.
func (w *watcher) aim() {
	if w.source == nil {
		return
	}
	target := resolve(w.file)
	w.target.Store(target)
	folders := []string{resolve(filepath.Dir(w.file)), resolve(filepath.Dir(cmp.Or(target, w.file))), resolve(filepath.Dir(w.dir)), resolve(w.dir)}
	for _, folder := range w.source.WatchList() {
		if !slices.Contains(folders, folder) {
			_ = w.source.Remove(folder) // fails if the folder took its watch with it
		}
	}
	for _, folder := range slices.DeleteFunc(folders, func(folder string) bool { return folder == "" }) {
		_ = w.source.Add(folder) // the poll covers a folder that cannot be watched
	}
}

func (w *watcher) drain() {
	for open := true; open; {
		var event fsnotify.Event
		select {
		case event, open = <-w.source.Events:
			if event.Op == fsnotify.Create {
				w.appeared.Store(event.Name, time.Now())
			} else if event.Op != fsnotify.Chmod {
				w.appeared.Delete(event.Name)
			}
		case _, open = <-w.source.Errors:
			w.appeared.Clear() // an overflow: any event may have been lost
		}
		if w.matters(event) {
			signal(w.stirred)
		}
	}
}

// matters passes over the writes to other files, such as a log. Any name that comes or goes may
// be a link on the way to ours, as when Kubernetes swaps a ConfigMap.
func (w *watcher) matters(event fsnotify.Event) bool {
	return event.Op != fsnotify.Write || isPlugin(filepath.Base(event.Name)) || event.Name == w.target.Load()
}

// renamed reports whether a file is known to have come by a rename: it appeared, and no write
// has followed for a while. Without events that cannot be told from a new file being written.
func (w *watcher) renamed(path string) bool {
	at, appeared := w.appeared.Load(resolve(path))
	return appeared && time.Since(at.(time.Time)) >= quiet
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
