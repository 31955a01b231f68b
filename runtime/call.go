package runtime

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental/table"
)

// This file makes the calls that go against the usual direction: the host's into a guest, and
// those that it makes in a guest's name.

// Call calls an export whose parameters are all i32, and returns its i32, or 0 if it has no
// result. If the guest traps or exits, that ends the run.
func (g *Guest) Call(name string, args ...uint32) uint32 { return g.call(callee{name: name}, args) }

// CallIndirect is Call for an entry of the guest's table, which is what a C pointer to a function
// holds. That must return an i32.
func (g *Guest) CallIndirect(index uint32, args ...uint32) uint32 {
	return g.call(callee{index: index}, args)
}

func (g *Guest) call(target callee, args []uint32) uint32 {
	f := g.instance.calls[target]
	if f == nil || f.busy { // wazero's cannot be entered twice
		f = g.lookUp(target, len(args))
		g.instance.calls[target] = f
	}
	for i, arg := range args {
		f.values[i] = uint64(arg)
	}
	if g.depth == 0 {
		g.stack.enter(f)
	}
	g.depth, f.busy = g.depth+1, true
	err := f.CallWithStack(g.calls, f.values)
	if g.depth, f.busy = g.depth-1, false; f.stackSize() > deepStack {
		delete(g.instance.calls, target) // wazero never shrinks it
	}
	switch {
	case err != nil:
		g.unwound = cmp.Or(g.unwound, err)
		panic(errUnwind)
	case f.returns:
		return uint32(f.values[0])
	}
	return 0
}

func (g *Guest) lookUp(target callee, params int) *function {
	f := &function{values: make([]uint64, max(params, 1)), returns: true}
	if target.name == "" {
		i32 := []api.ValueType{api.ValueTypeI32}
		f.Function = table.LookupFunction(g.instance.Module, 0, target.index, slices.Repeat(i32, params), i32)
		return f
	}
	signature, found := g.plugin.exports[target.name]
	if !found {
		g.Fail(fmt.Errorf("the plugin exports no %q function", target.name))
	}
	f.Function, f.returns = g.instance.ExportedFunction(target.name), len(signature.Results) > 0
	f.values = make([]uint64, max(params, len(signature.Results)))
	return f
}

// CallHost calls one of the runtime's functions, WASI's included, just as the guest would have,
// and returns its result. It fails the run if there is no such function, or not of that many parameters.
func (g *Guest) CallHost(module, name string, args ...uint64) int64 {
	f, found := g.plugin.runtime.host[module][name]
	if !found || len(f.params) != len(args) {
		g.Fail(fmt.Errorf("the host offers no %s with %d parameters", printable(module+"."+name, maxName), len(args)))
	}
	stack := append(slices.Clip(args), 0) // with room for the result
	f.Call(g.calls, stack)
	switch {
	case len(f.results) == 0:
		return 0
	case f.results[0] == api.ValueTypeI32:
		return int64(api.DecodeI32(stack[0]))
	}
	return int64(stack[0])
}
