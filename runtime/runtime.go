// Package runtime is wasched's sandbox: it loads WASI preview 1 modules and runs them
// within a budget of time and memory. It knows nothing of schedules.
//
// [Runtime.Load] rewrites a module so that it calls the host at short intervals whatever it
// is doing, and compiles it once. [Plugin.Run] gives each run an instance that is as good as
// new, on the caller's goroutine. A guest sees only what its [Spec] holds and the [Function] values of
// the runtime, with a private /tmp, time zones and certificate authorities: no other file, socket
// or variable of the host.
//
// Compiling a damaged or hostile file can take more memory than the machine has, which ends
// a Go process. A program that loads such files sets [Options.Guard].
package runtime

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	goruntime "runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/runtime/internal/folder"
	"github.com/wasched/wasched/runtime/internal/mempool"
	"github.com/wasched/wasched/runtime/internal/rewrite"
	"github.com/wasched/wasched/runtime/internal/wasi"
)

// MaxPluginSize is the size in bytes of the largest module that can be loaded.
const MaxPluginSize = 256 << 20

// ErrClosed is the error of a load after [Runtime.Close], and of a run of a plugin that
// was released or whose runtime was closed.
var ErrClosed = errors.New("the plugin or its runtime is closed")

var errTooLarge = fmt.Errorf("the plugin is larger than the limit of %s", spell.FormatSize(MaxPluginSize))

// Options configures a [Runtime]. The zero value offers WASI only, and keeps nothing on disk.
type Options struct {
	// CacheDir is a folder that keeps compiled code between processes, several of which may
	// share it. It is made private (0700) and pruned, damaged entries are compiled again, and
	// it is skipped if it cannot be written or belongs to another user. Default: no cache.
	CacheDir string

	// Functions are what plugins may import besides WASI.
	Functions []Function

	// Guard vets bytes that are not in the cache before this process parses them; its error
	// refuses them. See [ChildGuard]. Default: none.
	Guard func(ctx context.Context, wasm []byte) error

	// TempDir is a private folder on a disk, which holds each run's /tmp. Several processes may
	// share it, and [New] removes what a crash has left there. Default: the system's, from which
	// nothing is removed after a crash.
	TempDir string

	// Reserve is a folder on whose volume guests leave 256MiB free, or an eighth if that is less.
	// Default: none.
	Reserve string
}

// Runtime loads plugins and holds what their runs share. It is safe for concurrent use.
type Runtime struct {
	host      host
	cache     *cache
	guard     func(context.Context, []byte) error
	pool      *mempool.Pool
	scratch   folder.Scratch
	reserve   folder.Reserve
	compiling chan struct{}       // a semaphore: one compile can take hundreds of MB
	allowance *semaphore.Weighted // the bytes of compileAllowance
	deep      chan struct{}       // a semaphore: see deepStack

	mu      sync.Mutex               // also guards each Plugin's counts
	plugins map[string]*Plugin       // by key
	loading map[string]chan struct{} // by key; closed when that load ends, well or not
	idle    idleInstances
	closed  bool
}

// New returns a runtime with no plugins. Close it when done.
func New(o Options) *Runtime {
	r := &Runtime{
		host:      host{wasi.Module: wasiFunctions()}.with(o.Functions),
		cache:     &cache{dir: o.CacheDir},
		guard:     o.Guard,
		pool:      mempool.New(),
		scratch:   folder.Scratch{Folder: o.TempDir},
		reserve:   folder.Reserve{Folder: o.Reserve},
		compiling: make(chan struct{}, compileWorkers()),
		allowance: semaphore.NewWeighted(compileAllowance()),
		deep:      make(chan struct{}, deepRuns),
		plugins:   map[string]*Plugin{},
		loading:   map[string]chan struct{}{},
	}
	r.scratch.Sweep()
	return r
}

// compileWorkers is at least two, because wazero heeds cancellation only when it has several.
func compileWorkers() int { return min(max(goruntime.GOMAXPROCS(0), 2), 8) }

// Close frees every plugin, released or not. Runs in progress go on to their end.
func (r *Runtime) Close() error {
	r.mu.Lock()
	r.closed = true
	var errs []error
	for _, p := range r.plugins {
		errs = append(errs, p.freeIfUnused())
	}
	r.closeScratchIfUnused()
	r.mu.Unlock()
	r.pool.Close()
	r.cache.close()
	return errors.Join(errs...)
}

// closeScratchIfUnused needs mu held.
func (r *Runtime) closeScratchIfUnused() {
	if r.closed && len(r.plugins) == 0 {
		r.scratch.Close()
	}
}

// Load returns the plugin for a module, compiling it unless the same bytes are loaded
// already. Each successful call needs one [Plugin.Release]. The error for a module that is
// damaged, unsupported or imports what is not offered is written to follow its file's name.
func (r *Runtime) Load(ctx context.Context, wasm []byte) (*Plugin, error) {
	return r.load(ctx, wasm, r.host, "")
}

// LoadEngine is Load for an interpreter that the caller drives, by [Spec.Drive]. It may also
// import these functions, which take the place of any of the same name.
func (r *Runtime) LoadEngine(ctx context.Context, wasm []byte, functions []Function) (*Plugin, error) {
	return r.load(ctx, wasm, r.host.with(functions), " as an engine")
}

func (r *Runtime) load(ctx context.Context, wasm []byte, h host, role string) (*Plugin, error) {
	if len(wasm) > MaxPluginSize {
		return nil, errTooLarge
	}
	hash := hashOf(wasm)
	key := hash + role
	if p, err := r.findOrClaim(ctx, key); p != nil || err != nil {
		return p, err
	}
	p, err := r.compile(ctx, hash, wasm, h)

	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.loading[key])
	delete(r.loading, key)
	if err != nil {
		return nil, err
	}
	if r.closed {
		return nil, errors.Join(ErrClosed, p.engine.close())
	}
	p.key, r.plugins[key] = key, p
	return p, nil
}

func hashOf(wasm []byte) string {
	sum := sha256.Sum256(wasm)
	return hex.EncodeToString(sum[:])
}

// findOrClaim returns the loaded plugin, retained, or nil when it falls to the caller to
// compile it. A failure is not shared with those who wait: it may be the loader's own cancellation.
func (r *Runtime) findOrClaim(ctx context.Context, key string) (*Plugin, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ctx.Err() == nil {
		if r.closed {
			return nil, ErrClosed
		}
		if p := r.plugins[key]; p != nil {
			p.holders++
			return p, nil
		}
		done, busy := r.loading[key]
		if !busy {
			r.loading[key] = make(chan struct{})
			return nil, nil
		}
		r.mu.Unlock()
		select {
		case <-done:
		case <-ctx.Done():
		}
		r.mu.Lock()
	}
	return nil, ctx.Err()
}

func (r *Runtime) compile(ctx context.Context, hash string, wasm []byte, h host) (*Plugin, error) {
	select {
	case r.compiling <- struct{}{}:
		defer func() { <-r.compiling }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer r.cache.pruneSoon()

	cached := r.cache.has(hash)
	if !cached { // until the end: with no cache, this process compiles it too
		need := compileMemoryCap(len(wasm))
		if err := r.allowance.Acquire(ctx, need); err != nil {
			return nil, err
		}
		defer r.allowance.Release(need)
	}
	if !cached && r.guard != nil {
		if err := r.guard(ctx, wasm); err != nil {
			return nil, err
		}
		cached = r.cache.has(hash)
	}
	module, err := rewrite.Rewrite(wasm)
	if err != nil {
		return nil, err
	}
	if err := h.check(module.Imports); err != nil {
		return nil, err
	}
	engine, err := r.cache.compile(ctx, hash, module.Wasm, cached)
	if err != nil {
		return nil, err
	}
	if err := h.link(ctx, engine.runtime, module.Imports); err != nil {
		return nil, errors.Join(err, engine.close())
	}
	return &Plugin{
		runtime:   r,
		hash:      hash,
		engine:    engine,
		exports:   module.Exports,
		imports:   module.Imports,
		builtByGo: module.BuiltByGo,
		hasMemory: module.HasMemory,
		start:     Image{plugin: hash, size: int64(module.MinPages) * pageSize, data: module.Data},
		reusable:  module.Reusable,
		globals:   module.Globals,
		tables:    module.TableEntries,
		holders:   1,
	}, nil
}
