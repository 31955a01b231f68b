package release

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/wasched/wasched/internal/bell"
	"github.com/wasched/wasched/internal/config"
	"github.com/wasched/wasched/runtime"
)

const (
	// poll is the time between looks when nothing is heard. NFS, and a swapped link further up
	// the path, give no event at all.
	poll = 2 * time.Second
	// quiet is the time between looks while files are being written.
	quiet = 100 * time.Millisecond
	// restFactor keeps looking through scripts' folders, which may have many files, to a twentieth of the time.
	restFactor = 20
)

// Gate says whether a sound file on this disk may take its place in a release. Own is what
// this disk's schedules say, or nil if they cannot be read.
type Gate func(ctx context.Context, r *Release, name, hash string, own *config.File) (bool, error)

// Loader makes releases of the files on disk. A file that is broken, gone, half written or
// kept out by the gate leaves its last good version in place. Only Wait and Wake are safe
// for concurrent use.
type Loader struct {
	// Gate is asked about each sound file at every look. Default: all are let in.
	Gate Gate

	watcher
	project Project
	cache   *Cache
	woken   bell.Bell
	files   map[string]*tracked // by name: Main, and the plugins of enabled jobs

	own     *config.File // what Main says on disk; nil if it is refused
	refusal error

	indexed *config.File
	entries map[string][]string // for each plugin that it names, the exports that enabled jobs call
	secrets map[string]string   // for each folder that would bring one into a script, the file of a secret
	hinted  map[string]bool     // what Unnamed has returned
	pending bool                // the last look met a file that was being written or compiled
	writing atomic.Bool         // it met one that was being written

	walked    time.Duration // how long this look has spent in scripts' folders
	restUntil time.Time     // until when those that stood still are left alone
}

// NewLoader returns a loader that has looked at nothing yet.
func NewLoader(p Project, cache *Cache) *Loader {
	return &Loader{
		watcher: watcher{file: p.Config, dir: p.Plugins, stirred: bell.New()},
		project: p, cache: cache, woken: bell.New(), files: map[string]*tracked{Main: {path: p.Config, lookAt: lookAt}},
	}
}

// Wake ends a Wait.
func (l *Loader) Wake() { l.woken.Ring() }

// Wait returns when it is worth looking again, and reports whether ctx goes on.
func (l *Loader) Wait(ctx context.Context) bool {
	pause, stirred := poll, l.stirred
	if l.writing.Swap(false) {
		pause, stirred = quiet, nil // one save is many events
	}
	select {
	case <-stirred:
	case <-l.woken:
	case <-l.cache.finished:
	case <-time.After(pause):
	case <-ctx.Done():
	}
	l.aim() // first, so that the look sees what happened in a folder before it was watched
	return ctx.Err() == nil
}

// Look returns the release that should follow from, or from itself if nothing has changed. It
// waits for no save and no compile. With force the schedules are taken as they are just now,
// and at the first look the plugins too. Its errors are the gate's.
func (l *Loader) Look(ctx context.Context, from *Release, force bool) (*Release, error) {
	first := l.indexed == nil
	l.pending = !l.readSchedules(from, force)
	if l.pending {
		// Its plugins wait too, since they may be part of the same change, but they settle meanwhile.
		for _, t := range l.files {
			if t.inline == nil && t.look.files == 0 { // a folder takes too long
				t.observe(l.renamed)
			}
		}
		return from, nil
	}
	next := *from
	main := l.files[Main]
	main.held = false
	if l.own != nil {
		admitted, err := l.admit(ctx, from, Main)
		if err != nil {
			return from, err
		}
		if admitted {
			next.Config = l.own
		}
	}
	if next.Config == nil {
		return from, nil
	}
	if next.Config != l.indexed {
		l.index(next.Config, next.Config.Jobs, func(job *config.Job) bool { return job.Enabled })
	}
	edited := next.Config == l.own && main.hash != from.Files[Main].Hash
	if err := l.readPlugins(ctx, &next, force && first, edited); err != nil {
		return from, err
	}
	next.Files[Main] = from.Files[Main]
	if edited {
		next.Files[Main] = File{Hash: main.hash}
	}
	if next.Config == from.Config && maps.Equal(next.Files, from.Files) {
		return from, nil
	}
	return &next, nil
}

// Load is a forced Look, and then Finish.
func (l *Loader) Load(ctx context.Context, from *Release) (*Release, error) {
	r, err := l.Look(ctx, from, true)
	if err != nil {
		return r, err
	}
	return l.Finish(ctx, r)
}

// Finish goes on looking until no file is being written or compiled.
func (l *Loader) Finish(ctx context.Context, r *Release) (_ *Release, err error) {
	for err == nil && l.pending && l.Wait(ctx) {
		r, err = l.Look(ctx, r, false)
	}
	return r, errors.Join(err, ctx.Err())
}

// Compile returns a release of schedules that have been read already, with the plugins of these
// jobs compiled. It is for commands, which follow no changes. File may be nil.
func Compile(ctx context.Context, p Project, cache *Cache, file *config.File, jobs []*config.Job) *Release {
	l, r := NewLoader(p, cache), &Release{Config: file}
	l.index(file, jobs, func(*config.Job) bool { return true })
	for first := true; first || l.pending && l.Wait(ctx); first = false {
		l.pending = false
		_ = l.readPlugins(ctx, r, first, false) // only a gate can fail it
	}
	return r
}

// Refusal says why the schedules on disk cannot be used, or returns nil. It is the very same
// error for as long as it is no news.
func (l *Loader) Refusal() error { return l.refusal }

// Follows reports whether an enabled job needs the file.
func (l *Loader) Follows(name string) bool { return l.files[name] != nil }

// Held lists the files that the gate keeps out.
func (l *Loader) Held() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.files)), func(name string) bool { return !l.files[name].held })
}

// read brings what is known of a file up to date. It reports false while that is being written,
// and gives content only if it had to read it.
func (l *Loader) read(name string, force bool) (t *tracked, content []byte, whole bool) {
	if l.files[name] == nil {
		l.files[name] = &tracked{path: l.project.Path(name), lookAt: lookerOf(name)}
	}
	t = l.files[name]
	if t.inline != nil || t.trusted && t.look.files != 0 && !force && time.Now().Before(l.restUntil) {
		return t, nil, true
	}
	began := time.Now()
	whole = t.observe(l.renamed) || force
	if t.look.files != 0 {
		l.walked += time.Since(began)
	}
	if whole && (t.stale() || force) {
		content, whole = t.refresh(readerOf(name))
	}
	if !whole {
		l.writing.Store(true)
	}
	return t, content, whole
}

// readSchedules brings l.own and l.refusal up to date, and reports false during a save.
func (l *Loader) readSchedules(from *Release, force bool) bool {
	main := l.files[Main]
	before := main.hash
	// A refusal of a folder can end though the file stays as it is, so such a file is read at each look.
	mendable := errors.Is(l.refusal, config.ErrDir)
	again := mendable && main.observe(l.renamed)
	t, content, whole := l.read(Main, force || again)
	if !whole {
		return false
	}
	same := !force && t.hash == before
	var own *config.File
	err := t.err
	switch {
	case err != nil:
	case same && !mendable:
		return true
	case !force && from.Config != nil && t.hash == from.Files[Main].Hash:
		own = from.Config
	default:
		own, err = l.parse(content, from.Zone)
	}
	l.own = own
	if !same || fmt.Sprint(err) != fmt.Sprint(l.refusal) {
		l.refusal = err
	}
	return true
}

// parse lets a folder that is not there fail only the runs that need it.
func (l *Loader) parse(content []byte, zone string) (*config.File, error) {
	if zone != "" {
		return ParseIn(l.project.Config, content, zone)
	}
	return config.Parse(l.project.Config, content, func(m runtime.Mount) error {
		if CheckFolder(m.Host) != nil {
			return nil
		}
		return l.project.CheckDir(m)
	})
}

func (l *Loader) admit(ctx context.Context, r *Release, name string) (admitted bool, err error) {
	t := l.files[name]
	if l.Gate == nil || t.inline != nil { // whose schedules have passed it
		return true, nil
	}
	admitted, err = l.Gate(ctx, r, name, t.hash, l.own)
	t.held = !admitted && err == nil
	return admitted, err
}
