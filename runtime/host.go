package runtime

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/wasched/wasched/internal/spell"
	"github.com/wasched/wasched/runtime/internal/rewrite"
)

// Function is a host function that plugins may import.
type Function struct {
	Module, Name    string
	Params, Results []api.ValueType

	// Call finds its parameters on stack and leaves its results there, from index 0. The upper
	// half of an i32 is not defined. ctx is the context given to [Plugin.Run]; the one with the
	// run's deadline is [Guest.Context]. A panic fails only the run.
	Call func(ctx context.Context, g *Guest, stack []uint64)
}

type hostFunction struct {
	params, results []api.ValueType
	call            func(g *Guest, stack []uint64)
}

// Call implements [api.GoFunction]. The meter cannot know what a host call costs, so
// each one looks at the deadline.
func (f hostFunction) Call(ctx context.Context, stack []uint64) {
	g := guestOf(ctx)
	g.Check()
	f.call(g, stack)
}

// tick is what a rewritten module calls when its counter runs out.
var tick = hostFunction{
	results: []api.ValueType{rewrite.TickResult},
	call: func(g *Guest, stack []uint64) {
		g.boundStack()
		stack[0] = rewrite.Quantum >> g.shift
	},
}

// host holds all that a plugin may import, by module and name.
type host map[string]map[string]hostFunction

// with returns a copy that also has these functions.
func (h host) with(functions []Function) host {
	h = maps.Clone(h)
	for module := range h {
		h[module] = maps.Clone(h[module])
	}
	for _, f := range functions {
		if h[f.Module] == nil {
			h[f.Module] = map[string]hostFunction{}
		}
		h[f.Module][f.Name] = hostFunction{f.Params, f.Results, func(g *Guest, stack []uint64) {
			f.Call(g.parent, g, stack)
		}}
	}
	return h
}

// otherHosts knows the import modules that show a plugin was built for something else.
var otherHosts = map[string]string{
	"go":                       "it was built for a browser; build with GOOS=wasip1",
	"gojs":                     "it was built for a browser; build with GOOS=wasip1",
	"wbg":                      "it was built with wasm-bindgen; build for wasm32-wasip1",
	"__wbindgen_placeholder__": "it was built with wasm-bindgen; build for wasm32-wasip1",
	"wasi_unstable":            "it was built for WASI preview 0; build for wasm32-wasip1",
	"extism:host/env":          "it was built for Extism; build a WASI command",
}

// check refuses the first import that the host cannot satisfy.
func (h host) check(imports []rewrite.Import) error {
	for _, wanted := range imports {
		name := printable(wanted.Module+"."+wanted.Name, maxName)
		offered, found := h[wanted.Module][wanted.Name]
		switch {
		case wanted.Kind != api.ExternTypeFunc:
			return fmt.Errorf("the plugin imports the %s %s, but only functions can be imported", api.ExternTypeName(wanted.Kind), name)
		case !found:
			return fmt.Errorf("the plugin imports %s, which the host does not offer%s", name, h.hint(wanted))
		case !slices.Equal(wanted.Signature.Params, offered.params) || !slices.Equal(wanted.Signature.Results, offered.results):
			return fmt.Errorf("the plugin imports %s as %s, but it is %s", name,
				describe(wanted.Signature.Params, wanted.Signature.Results), describe(offered.params, offered.results))
		}
	}
	return nil
}

// hint looks for the name, or one like it, in the module asked for and then in the others:
// C and Rust import from "env" unless they are told otherwise.
func (h host) hint(wanted rewrite.Import) string {
	if cause, known := otherHosts[wanted.Module]; known && h[wanted.Module] == nil {
		return ": " + cause
	}
	for _, module := range append([]string{wanted.Module}, slices.Sorted(maps.Keys(h))...) {
		if near, ok := spell.Nearest(wanted.Name, slices.Collect(maps.Keys(h[module]))); ok {
			return fmt.Sprintf(" (did you mean %q?)", module+"."+near)
		}
	}
	return ""
}

// link gives a plugin's engine the tick and its checked imports, and nothing else.
func (h host) link(ctx context.Context, engine wazero.Runtime, imports []rewrite.Import) error {
	builders := map[string]wazero.HostModuleBuilder{}
	add := func(module, name string, f hostFunction) {
		if builders[module] == nil {
			builders[module] = engine.NewHostModuleBuilder(module)
		}
		builders[module].NewFunctionBuilder().WithGoFunction(f, f.params, f.results).Export(name)
	}
	for _, wanted := range imports {
		add(wanted.Module, wanted.Name, h[wanted.Module][wanted.Name])
	}
	add(rewrite.TickModule, rewrite.TickName, tick)
	for module, builder := range builders {
		if _, err := builder.Instantiate(ctx); err != nil {
			return fmt.Errorf("host module %q: %w", module, err)
		}
	}
	return nil
}

// describe writes a signature, as in "func(i32, i32) i64".
func describe(params, results []api.ValueType) string {
	list := func(types []api.ValueType) string {
		var names []string
		for _, t := range types[:min(len(types), maxName)] {
			names = append(names, api.ValueTypeName(t))
		}
		return printable(strings.Join(names, ", "), maxName)
	}
	return strings.TrimSpace("func(" + list(params) + ") " + list(results))
}
