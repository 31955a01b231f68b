package release

import (
	"context"
	"errors"
	"fmt"
	goruntime "runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"weak"

	"github.com/wasched/wasched/hostapi"
	"github.com/wasched/wasched/internal/bell"
	"github.com/wasched/wasched/internal/script"
	"github.com/wasched/wasched/internal/script/source"
	"github.com/wasched/wasched/runtime"
)

// retryAfter is when a compile is tried again that failed through no fault of the plugin's.
const retryAfter = time.Second

// Cache compiles plugins in the background, each content once. It keeps one for as long as a
// release that has it is reachable, so a run finishes on the version that it was claimed with.
// It is safe for concurrent use.
type Cache struct {
	runtime  *runtime.Runtime
	scripts  *script.Loader
	places   chan struct{} // one for each plugin that is in memory to be compiled
	finished bell.Bell     // a compile has ended

	ctx      context.Context // ends with Close
	cancel   context.CancelFunc
	compiles sync.WaitGroup

	mu       sync.Mutex
	programs map[string]weak.Pointer[program] // by hash
}

// program is the place in the cache of one content.
type program struct {
	hash string
	busy atomic.Bool
	last atomic.Pointer[compile] // nil until one has ended
}

type compile struct {
	began  time.Time
	plugin Plugin
	err    error
}

// NewCache returns an empty cache, which the caller closes.
func NewCache(p Project) *Cache {
	o := runtime.Options{CacheDir: p.Cache, TempDir: p.Tmp, Reserve: p.State, Functions: hostapi.Functions()}
	if p.Guard != nil {
		o.Guard = runtime.ChildGuard(append(slices.Clip(p.Guard), p.Cache)...)
	}
	c := &Cache{
		runtime: runtime.New(o), programs: map[string]weak.Pointer[program]{},
		places: make(chan struct{}, goruntime.GOMAXPROCS(0)), finished: bell.New(),
	}
	c.scripts = script.NewLoader(c.runtime, p.Bundler)
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c
}

// Spares reports whether the state folder has room for so many bytes, besides its reserve.
func (c *Cache) Spares(bytes int64) bool { return c.runtime.Spares(bytes) }

// Warnings says what about this machine keeps plugins from running as well as they could.
func (c *Cache) Warnings() []string { return c.runtime.Warnings() }

// Close ends the compiles and frees the plugins. Runs in progress go on to their end.
func (c *Cache) Close() {
	c.cancel()
	c.compiles.Wait()
	_ = c.runtime.Close() // nothing is left to do about memory that will not unmap
}

// Attach lets a release from elsewhere run here. Its plugins are read from source when they are needed.
func (c *Cache) Attach(r *Release, source Source) {
	r.cache, r.source = c, source
	for name, file := range r.Files {
		if file.Hash != "" && name != Main {
			file.program = c.program(file.Hash)
			r.Files[name] = file
		}
	}
}

func (c *Cache) program(hash string) *program {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.programs[hash].Value()
	if p == nil {
		p = &program{hash: hash}
		c.programs[hash] = weak.Make(p)
		goruntime.AddCleanup(p, c.forget, hash)
	}
	return p
}

func (c *Cache) forget(hash string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.programs[hash].Value() == nil { // else it has come back
		delete(c.programs, hash)
	}
}

// load returns what came of the program's last compile, or [ErrNotReady]. It starts one if there
// has been none, or if that failed and either began before stale or may succeed by now.
func (c *Cache) load(p *program, source Source, stale time.Time) (Plugin, error) {
	last := p.last.Load()
	wanted := last == nil || last.err != nil && (last.began.Before(stale) || passing(last.err) && time.Since(last.began) > retryAfter)
	if wanted && p.busy.CompareAndSwap(false, true) {
		c.compiles.Go(func() {
			next := &compile{began: time.Now()}
			next.plugin, next.err = c.compile(p, source)
			p.last.Store(next)
			p.busy.Store(false)
			c.finished.Ring()
		})
	}
	if last == nil {
		return nil, ErrNotReady
	}
	return last.plugin, last.err
}

// passing reports whether the machine failed, as for want of descriptors, and not the plugin.
func passing(err error) bool {
	return errors.Is(err, ErrNotReady) || errors.As(err, new(syscall.Errno))
}

func (c *Cache) compile(p *program, read Source) (Plugin, error) {
	c.places <- struct{}{}
	defer func() { <-c.places }()
	content, err := read(c.ctx, p.hash)
	switch {
	case errors.Is(err, ErrGone):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrNotReady, err)
	case source.IsPacked(content):
		return c.compileScript(content)
	}
	plugin, err := c.runtime.Load(c.ctx, content)
	if err != nil {
		return nil, err
	}
	goruntime.AddCleanup(p, (*runtime.Plugin).Release, plugin)
	return plugin, nil
}

func (c *Cache) compileScript(packed []byte) (Plugin, error) {
	files, err := source.Unpack(packed)
	if err != nil {
		return nil, err
	}
	loaded, err := c.scripts.Load(c.ctx, files)
	if err != nil {
		return nil, err
	}
	return loaded, nil
}
