package shelf

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/wasched/wasched/internal/watch"
	"github.com/wasched/wasched/runtime"
)

// Nothing marks the end of a copy, and a module that is cut between two sections can be
// valid. So a file is believed only once it has stood still.
const (
	// settle is how long any file must stand still before it is read.
	settle = 100 * time.Millisecond

	// patience is how long it must if it looks like a copy that has paused: it is broken,
	// or shorter than the version in use.
	patience = time.Second
)

// entry is what the shelf knows of one file.
type entry struct {
	name, path string

	plugin *runtime.Plugin // the last good version, if any
	err    error           // why the file as it stands is not that version

	// The rest belongs to Sync.
	size    int // of plugin's file
	stamp   watch.Stamp
	touched bool    // the stamp differs from the one before it
	told    content // the subject of the last Change
}

// content identifies what was found at a path.
type content struct {
	hash       [sha256.Size]byte
	unreadable string
}

// version is the outcome of reading and loading a file. With neither a plugin nor an error,
// it is the same as last time.
type version struct {
	content content
	size    int
	plugin  *runtime.Plugin
	err     error
}

func (e *entry) stale() bool {
	before := e.stamp
	if !e.stamp.Stale(e.path) {
		return false
	}
	e.touched = before.Moved(e.path)
	return true
}

// standsStill waits until the file is as old as age, and reports whether it has not changed.
func (e *entry) standsStill(ctx context.Context, age time.Duration) bool {
	if left := age - e.stamp.Age(); left > 0 {
		select {
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil && !e.stamp.Moved(e.path)
}

// refresh brings e up to date with its file, and reports whether that is news.
func (s *Shelf) refresh(ctx context.Context, e *entry) bool {
	v, whole := s.settled(ctx, e)
	switch {
	case !whole:
		e.stamp = watch.Stamp{} // nothing was learned, so the next Sync must look again
		if e.told == (content{}) && ctx.Err() == nil {
			s.publish(e, nil, errUnsettled)
		}
		return false
	case v.plugin == nil && v.err == nil:
		return false
	}
	news := v.content != e.told || (v.err == nil) != (e.err == nil)
	e.told = v.content
	if v.plugin != nil {
		e.size = v.size
	}
	s.publish(e, v.plugin, v.err)
	return news
}

// settled loads e's file, and reports false if that is still changing or ctx has ended.
func (s *Shelf) settled(ctx context.Context, e *entry) (version, bool) {
	// A file that never was there is not in the middle of being replaced.
	absent := e.plugin == nil && missing(e.path)
	if !absent && !e.standsStill(ctx, settle) {
		return version{}, false
	}
	v := s.load(ctx, e)
	var age time.Duration
	if !absent && (v.err != nil || v.plugin != nil && v.size < e.size) {
		age = patience
	}
	if !e.standsStill(ctx, age) {
		if v.plugin != nil {
			v.plugin.Release()
		}
		return version{}, false
	}
	return v, true
}

func (s *Shelf) load(ctx context.Context, e *entry) version {
	s.loading <- struct{}{}
	defer func() { <-s.loading }()
	if err := ctx.Err(); err != nil {
		return version{err: err}
	}

	wasm, err := Read(e.path)
	v := version{content: content{hash: sha256.Sum256(wasm)}, size: len(wasm), err: err}
	if err != nil {
		v.content.unreadable = err.Error()
	}
	// A compile can fail for want of time or memory, so touching the file tries it again.
	if retry := e.touched && e.err != nil; v.content == e.told && !retry {
		return version{}
	}
	if err == nil {
		v.plugin, v.err = s.compile(ctx, e.name, wasm)
	}
	return v
}

func (s *Shelf) compile(ctx context.Context, name string, wasm []byte) (*runtime.Plugin, error) {
	p, err := s.runtime.Load(ctx, wasm)
	if err != nil {
		return nil, err
	}
	for _, check := range s.checks {
		if err := check(name, p); err != nil {
			p.Release()
			return nil, refusal{err}
		}
	}
	return p, nil
}

// refusal is the error of a Check.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// publish sets e's error and, unless p is nil, puts p in the place of the version in use.
func (s *Shelf) publish(e *entry, p *runtime.Plugin, err error) {
	var old *runtime.Plugin
	s.mu.Lock()
	e.err = err
	if p != nil {
		old, e.plugin = e.plugin, p
	}
	s.mu.Unlock()
	if old != nil {
		old.Release()
	}
}
