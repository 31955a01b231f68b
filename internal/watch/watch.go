// Package watch says when the configuration file or the plugins folder may have changed.
//
// A [Watcher] gives only hints: file events are lost, doubled and early in too many ways
// to be more. Its receiver finds out what really changed, with a [Stamp] and a hash.
package watch

import (
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// quiet is how long events must pause before a hint. A save in place fires its first
	// event while the file is empty.
	quiet = 100 * time.Millisecond

	// poll is the time between hints when nothing is heard. NFS and a swapped link further
	// up the path give no event at all.
	poll = 2 * time.Second
)

// A Watcher hints at changes to one file, and to the .wasm files of one folder.
type Watcher struct {
	changed chan struct{}
	stirred chan struct{} // an event that matters has arrived
	stop    chan struct{}
	events  *events // nil when there is only the poll
	running sync.WaitGroup
	closing sync.Once
}

// Start watches file and dir, neither of which need exist. Where the system gives no file
// events, or has no watches left, it only polls. Start it before the first read, so that no
// change falls between the two.
func Start(file, dir string) *Watcher {
	w := newWatcher()
	if source, err := fsnotify.NewWatcher(); err == nil {
		w.listen(source, file, dir)
	}
	w.running.Go(func() { w.pace(poll) })
	return w
}

func newWatcher() *Watcher {
	return &Watcher{
		changed: make(chan struct{}, 1),
		stirred: make(chan struct{}, 1),
		stop:    make(chan struct{}),
	}
}

// listen drains source on a goroutine of its own, because adding a watch can block until
// an event or an error has been received.
func (w *Watcher) listen(source *fsnotify.Watcher, file, dir string) {
	w.events = &events{source: source, file: file, dir: dir}
	w.running.Go(func() { w.events.drain(w.stirred) })
	w.events.aim()
}

// Changed receives a value when it is worth looking again. Hints that are not collected
// merge into one. The channel is never closed.
func (w *Watcher) Changed() <-chan struct{} { return w.changed }

// Close stops the watcher and waits for its goroutines. It may be called more than once.
func (w *Watcher) Close() {
	w.closing.Do(func() { close(w.stop) })
	w.running.Wait()
}

// pace turns events and the passing of time into hints.
func (w *Watcher) pace(interval time.Duration) {
	if w.events != nil {
		defer w.events.source.Close()
	}
	next := time.NewTimer(interval)
	defer next.Stop()
	var latest time.Time // while events keep coming, when to stop waiting for quiet
	for {
		select {
		case <-w.stop:
			return
		case <-w.stirred:
			if latest.IsZero() {
				latest = time.Now().Add(interval)
			}
			next.Reset(min(quiet, time.Until(latest)))
		case <-next.C:
			// Aiming comes first: what happened in a folder before it was watched is then
			// seen by the receiver of this hint.
			if w.events != nil {
				w.events.aim()
			}
			signal(w.changed)
			latest = time.Time{}
			next.Reset(interval)
		}
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
