// Package shelf keeps the plugins of a folder compiled and ready to run.
//
// A file that is broken, gone or half copied leaves its last good version in place, and a
// run that has begun finishes on the version that it acquired.
package shelf

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"sync"

	"github.com/wasched/wasched/internal/watch"
	"github.com/wasched/wasched/runtime"
)

var (
	errNotLoaded = errors.New("not loaded")
	errUnsettled = errors.New("still being written")
)

// A Check refuses a plugin that loads but is of no use, such as one with no entry point.
// It is asked when a file has changed, and may be called for several files at once.
type Check func(name string, p *runtime.Plugin) error

// A Change is news about one file: a version came into use, or the file cannot be used.
type Change struct {
	// Name is the file's name in the folder.
	Name string
	// Err says why the file cannot be used, starting with its path. It is nil if it can.
	Err error
	// KeptOld is set with Err if an earlier version stays in use.
	KeptOld bool
}

// A Shelf holds the last good version of each plugin. It is safe for concurrent use.
type Shelf struct {
	dir     string
	runtime *runtime.Runtime
	checks  []Check
	loading chan struct{} // a place for each file being read or compiled

	// busy is held through Sync, Keep and Close. It is taken before mu.
	busy   sync.Mutex
	closed bool

	// mu is never held during I/O or a compile. Writing entries, or an entry's plugin or
	// err, takes both locks, so that either is enough to read them.
	mu      sync.RWMutex
	entries map[string]*entry
	files   []string        // the folder's plugins when last listed, for near matches
	hinted  map[string]bool // what Unnamed has returned
}

// New returns an empty shelf for the folder dir, which need not exist. Errors name files by
// way of dir as it is given. A plugin that fails a check counts as broken.
func New(dir string, rt *runtime.Runtime, checks ...Check) *Shelf {
	return &Shelf{
		dir:     dir,
		runtime: rt,
		checks:  checks,
		loading: make(chan struct{}, goruntime.GOMAXPROCS(0)),
		entries: map[string]*entry{},
	}
}

// Sync loads those of the named files that are new or have changed, and drops nothing. It
// returns the news in order of name, each piece once. Names may repeat.
//
// A file that was written a moment ago is given up to a second to prove that it is whole.
// One that changes meanwhile is passed over in silence, for a later Sync.
func (s *Shelf) Sync(ctx context.Context, names []string) []Change {
	s.busy.Lock()
	defer s.busy.Unlock()
	if s.closed {
		return nil
	}
	var stale []*entry
	for _, name := range slices.Sorted(maps.Keys(set(names))) {
		if e := s.entry(name); e.stale() {
			stale = append(stale, e)
		}
	}
	if len(stale) == 0 {
		return nil
	}
	s.list()

	news := make([]bool, len(stale))
	var loads sync.WaitGroup
	for i, e := range stale {
		loads.Go(func() { news[i] = s.refresh(ctx, e) })
	}
	loads.Wait()

	s.mu.RLock()
	defer s.mu.RUnlock()
	var changes []Change
	for i, e := range stale {
		if news[i] {
			changes = append(changes, Change{Name: e.name, Err: s.explain(e), KeptOld: e.err != nil && e.plugin != nil})
		}
	}
	return changes
}

// Recheck has the next Sync try again the files that a Check refused, for when the checks
// have changed their mind.
func (s *Shelf) Recheck() {
	s.busy.Lock()
	defer s.busy.Unlock()
	for _, e := range s.entries {
		if errors.As(e.err, new(refusal)) {
			e.stamp = watch.Stamp{}
		}
	}
}

func (s *Shelf) entry(name string) *entry {
	e := s.entries[name]
	if e == nil {
		e = &entry{name: name, path: filepath.Join(s.dir, name), err: errNotLoaded}
		s.mu.Lock()
		s.entries[name] = e
		s.mu.Unlock()
	}
	return e
}

// Acquire returns the last good version of a plugin, which the caller must release, or the
// reason why there is none. It does no I/O, and does not wait for a Sync.
func (s *Shelf) Acquire(name string) (*runtime.Plugin, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	switch e := s.entries[name]; {
	case e == nil:
		return nil, fmt.Errorf("%s: %w", filepath.Join(s.dir, name), errNotLoaded)
	case e.plugin == nil:
		return nil, s.explain(e)
	default:
		e.plugin.Retain()
		return e.plugin, nil
	}
}

// explain returns e's error for people, if it has one. The caller holds mu.
func (s *Shelf) explain(e *entry) error {
	switch {
	case e.err == nil:
		return nil
	case errors.Is(e.err, errMissing):
		return fmt.Errorf("%s: %w%s", e.path, e.err, suggest(e.name, s.files))
	default:
		return fmt.Errorf("%s: %w", e.path, e.err)
	}
}

// Keep releases every plugin but the named ones, and forgets what was said about it.
func (s *Shelf) Keep(names []string) {
	s.busy.Lock()
	defer s.busy.Unlock()
	s.keep(set(names))
}

// Close releases all plugins. Those that were acquired stay usable until they are released.
func (s *Shelf) Close() {
	s.busy.Lock()
	defer s.busy.Unlock()
	s.closed = true
	s.keep(nil)
}

func (s *Shelf) keep(named map[string]bool) {
	for name, e := range s.entries {
		if named[name] {
			continue
		}
		s.mu.Lock()
		delete(s.entries, name)
		s.mu.Unlock()
		if e.plugin != nil {
			e.plugin.Release()
		}
	}
}

func set(names []string) map[string]bool {
	members := map[string]bool{}
	for _, name := range names {
		members[name] = true
	}
	return members
}
