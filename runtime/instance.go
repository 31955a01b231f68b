package runtime

import (
	"context"
	"crypto/rand"
	"reflect"
	"slices"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// Making an instance is most of the cost of a start, because of its tables. So one whose module
// never changes them serves run after run. Between two it holds nothing of either: memory and
// descriptors belong to the run, and the globals are set again.

const (
	// maxIdleBytes bounds the idle instances of all plugins together, as they are weighed.
	maxIdleBytes = 64 << 20
	// What an instance weighs, besides its call stacks: to begin with, and for each global and
	// entry of a table.
	instanceBytes, entryBytes = 128 << 10, 64
)

// instanceConfig holds nothing of the guest's world, which its system serves.
var instanceConfig = wazero.NewModuleConfig().
	WithName("").         // named instances collide
	WithStartFunctions(). // wazero would take a missing one for success
	// These are never read, but wazero's defaults would be made anew for each instance.
	WithSysWalltime().WithSysNanotime().WithRandSource(rand.Reader)

// An instance is wazero's, and its allocator of memory.
type instance struct {
	api.Module
	plugin  *Plugin
	globals []api.MutableGlobal
	initial []uint64 // their values in the module
	calls   map[callee]*function
	weight  int

	memory  *linearMemory // of the run that it serves, if any
	binding bool          // the next allocation is ours, and not the guest's
}

// callee names an export, or else an entry of the table.
type callee struct {
	name  string
	index uint32
}

// A function is one of the guest's, with the stack that wazero keeps for calling it.
type function struct {
	api.Function
	stack   reflect.Value
	values  []uint64
	returns bool
	busy    bool
}

// takeInstance gives the guest an instance in the state of its image: the idle one that it has, or a new one.
func (g *Guest) takeInstance() error {
	if g.instance != nil && !g.instance.bind(&g.memory) {
		g.instance.close()
		g.instance = nil
	}
	if g.instance == nil {
		in := &instance{plugin: g.plugin, calls: map[callee]*function{}, memory: &g.memory}
		module, err := g.plugin.engine.runtime.InstantiateModule(experimental.WithMemoryAllocator(g.calls, in), g.plugin.engine.module, instanceConfig)
		if err != nil {
			return err
		}
		in.Module, g.instance = module, in
		for _, name := range g.plugin.globals {
			global := module.ExportedGlobal(name).(api.MutableGlobal)
			in.globals, in.initial = append(in.globals, global), append(in.initial, global.Get())
		}
	}
	values := g.spec.Image.globals
	if values == nil {
		values = g.instance.initial
	}
	for i, global := range g.instance.globals {
		global.Set(values[i])
	}
	return nil
}

// leaveInstance takes the run's memory from its instance, which it closes unless that can serve again.
func (g *Guest) leaveInstance() {
	in := g.instance
	if !g.plugin.reusable || !in.bind(&linearMemory{}) {
		in.close()
		g.instance = nil
		return
	}
	in.weight = instanceBytes + entryBytes*(g.plugin.tables+len(in.globals))
	for _, f := range in.calls {
		in.weight += f.stackSize()
	}
}

// bind swaps the instance's memory. wazero has no API for that, but it takes whatever its
// allocator returns for a growth. That fails only at the module's own maximum.
func (in *instance) bind(m *linearMemory) bool {
	in.memory, in.binding = m, true
	_, ok := in.Memory().Grow(1)
	in.binding = false
	return ok
}

func (in *instance) close() { _ = in.Close(context.Background()) } // it has no file that could fail to close

// Allocate implements [experimental.MemoryAllocator]. A module has at most one memory.
func (in *instance) Allocate(_, _ uint64) experimental.LinearMemory { return in }

// Reallocate implements [experimental.LinearMemory].
func (in *instance) Reallocate(size uint64) []byte {
	switch {
	case !in.binding:
		return in.memory.grow(size)
	case in.memory.lent == nil:
		return []byte{}
	}
	return in.memory.bytes()
}

// Free implements [experimental.LinearMemory], and leaves the work to the run.
func (*instance) Free() {}

// idleInstances are those that wait for a run. The last has waited least.
type idleInstances struct {
	list   []*instance
	weight int
}

func (idle *idleInstances) take(p *Plugin) *instance {
	for i, in := range slices.Backward(idle.list) {
		if in.plugin == p {
			idle.remove(i)
			return in
		}
	}
	return nil
}

func (idle *idleInstances) put(in *instance) {
	idle.list, idle.weight = append(idle.list, in), idle.weight+in.weight
	for idle.weight > maxIdleBytes {
		idle.list[0].close()
		idle.remove(0)
	}
}

// drop closes those of a plugin.
func (idle *idleInstances) drop(p *Plugin) {
	for in := idle.take(p); in != nil; in = idle.take(p) {
		in.close()
	}
}

func (idle *idleInstances) remove(i int) {
	idle.weight -= idle.list[i].weight
	idle.list = slices.Delete(idle.list, i, i+1)
}
