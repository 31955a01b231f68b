package runtime

import (
	"cmp"
	"slices"

	"github.com/wasched/wasched/runtime/internal/rewrite"
)

const (
	pageSize = 64 << 10
	// maxMemory is a page short of 4GiB, because compiled code holds the size in 32 bits.
	maxMemory = 4<<30 - pageSize
)

// Plugin is a compiled module. Any number of goroutines may run it at once.
type Plugin struct {
	runtime   *Runtime
	hash      string
	key       string // in the runtime's plugins
	engine    *engine
	exports   map[string]rewrite.Signature
	imports   []rewrite.Import
	builtByGo bool
	hasMemory bool
	start     Image    // what the module begins with; it has data only if that is reusable
	reusable  bool     // an instance may serve one run after another
	globals   []string // the exports that are then reset
	tables    int      // entries

	// Guarded by runtime.mu.
	holders int
	runs    int
	freed   bool
}

// Hash returns the SHA-256 of the module's bytes, in hexadecimal.
func (p *Plugin) Hash() string { return p.hash }

// Imports reports whether the plugin imports anything from the named module.
func (p *Plugin) Imports(module string) bool {
	return slices.ContainsFunc(p.imports, func(i rewrite.Import) bool { return i.Module == module })
}

// ImportsFunction reports whether the plugin imports one function.
func (p *Plugin) ImportsFunction(module, name string) bool {
	return slices.ContainsFunc(p.imports, func(i rewrite.Import) bool { return i.Module == module && i.Name == name })
}

// BuiltByGo reports whether Go's compiler made the module.
func (p *Plugin) BuiltByGo() bool { return p.builtByGo }

// Retain adds a reference to a plugin that the caller holds. It needs one more [Plugin.Release].
func (p *Plugin) Retain() {
	p.runtime.mu.Lock()
	defer p.runtime.mu.Unlock()
	p.holders++
}

// Release drops a reference. The plugin is freed once it has none and its runs have ended.
func (p *Plugin) Release() {
	p.runtime.mu.Lock()
	defer p.runtime.mu.Unlock()
	p.holders--
	_ = p.freeIfUnused() // no instance is open, so there is nothing to report
}

// beginRun keeps the plugin from being freed until endRun, and reports whether it can still run.
// It gives the guest an idle instance, if there is one.
func (p *Plugin) beginRun(g *Guest) bool {
	p.runtime.mu.Lock()
	defer p.runtime.mu.Unlock()
	if p.freed || p.runtime.closed {
		return false
	}
	p.runs++
	g.instance = p.runtime.idle.take(p)
	return true
}

func (p *Plugin) endRun(g *Guest) {
	p.runtime.mu.Lock()
	defer p.runtime.mu.Unlock()
	if g.instance != nil {
		p.runtime.idle.put(g.instance)
	}
	p.runs--
	_ = p.freeIfUnused() // as in Release
	p.runtime.closeScratchIfUnused()
}

// freeIfUnused needs runtime.mu held.
func (p *Plugin) freeIfUnused() error {
	if p.freed || p.runs > 0 || p.holders > 0 && !p.runtime.closed {
		return nil
	}
	p.freed = true
	delete(p.runtime.plugins, p.key)
	p.runtime.idle.drop(p)
	return p.engine.close()
}

// CheckMemory returns an error if the memory that the plugin starts with is over a budget
// in bytes (0 for [DefaultMemory]), so that every run would end as [OutOfMemory].
func (p *Plugin) CheckMemory(budget int64) error { return p.start.CheckMemory(budget) }

func memoryLimit(budget int64) int64 {
	return min(max(cmp.Or(budget, DefaultMemory), 0), maxMemory)
}
