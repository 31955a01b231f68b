package rewrite

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// Most modules here are too long or too broken to write as text, so they are
// put together from bytes.

type parts map[byte][]byte // section id -> content

func (p parts) wasm() []byte {
	wasm := []byte(header)
	for _, id := range append(slices.Clone(sectionOrder), sectionTag, sectionCustom) {
		if content, ok := p[id]; ok {
			wasm = appendSized(append(wasm, id), content)
		}
	}
	return wasm
}

func (p parts) with(id byte, content []byte) parts {
	p[id] = content
	return p
}

func list(items ...[]byte) []byte {
	return append(appendUint(nil, len(items)), slices.Concat(items...)...)
}

func code(b ...byte) []byte        { return b }
func text(s string) []byte         { return appendSized(nil, s) }
func i32(v int32) []byte           { return appendSigned(code(opI32Const), int64(v)) }
func times(n int, b []byte) []byte { return bytes.Repeat(b, n) }
func join(pieces ...[]byte) []byte { return slices.Concat(pieces...) }
func forever(body ...[]byte) []byte {
	return join(code(opLoop, typeEmpty), join(body...), code(opBr, 0, opEnd))
}
func increment(global byte) []byte {
	return join(code(opGlobalGet, global), i32(1), code(opI32Add, opGlobalSet, global))
}

// The things that a program has, by index.
const (
	hostFunc, firstFunc, secondFunc = 0, 1, 2
	stepsGlobal, spareGlobal        = 0, 1
)

// program returns a module with one import, a memory, a table that holds its
// last function, two globals and a function for each body. The first is
// exported as "run". All functions take and return nothing, and have one local.
func program(bodies ...[]byte) parts {
	var types, codes [][]byte
	for _, body := range bodies {
		types = append(types, code(0))
		codes = append(codes, appendSized(nil, join(code(1, 1, typeI32), body, code(opEnd))))
	}
	global := code(typeI32, 1, opI32Const, 0, opEnd)
	return parts{
		sectionType:     list(code(typeFunc, 0, 0)),
		sectionImport:   list(join(text("host"), text("nothing"), code(KindFunc, 0))),
		sectionFunction: list(types...),
		sectionTable:    list(appendUint(code(typeFuncref, 0), 1<<16)),
		sectionMemory:   list(code(0, 16)),
		sectionGlobal:   list(global, global),
		sectionExport: list(
			join(text("run"), code(KindFunc, firstFunc)),
			join(text("steps"), code(KindGlobal, stepsGlobal)),
			join(text("spare"), code(KindGlobal, spareGlobal))),
		sectionElement: list(join(code(0), i32(0), code(opEnd, 1, byte(len(bodies))))),
		sectionCode:    list(codes...),
	}
}

var errStopped = errors.New("stopped by the tick")

// An engine is a wazero runtime with the sandbox's features and a tick.
type engine struct {
	wazero.Runtime
	tick func(guest api.Module) (refill uint64)
}

const features = api.CoreFeaturesV2 | experimental.CoreFeaturesTailCall | experimental.CoreFeaturesExtendedConst

func newEngine(t testing.TB, config wazero.RuntimeConfig) *engine {
	t.Helper()
	e := &engine{
		Runtime: wazero.NewRuntimeWithConfig(t.Context(), config.WithCoreFeatures(features)),
		tick:    func(api.Module) uint64 { return Quantum },
	}
	t.Cleanup(func() { e.Close(context.Background()) })
	tick := api.GoModuleFunc(func(_ context.Context, guest api.Module, stack []uint64) { stack[0] = e.tick(guest) })
	for _, host := range []wazero.HostModuleBuilder{
		e.NewHostModuleBuilder(TickModule).NewFunctionBuilder().WithGoModuleFunction(tick, nil, []api.ValueType{TickResult}).Export(TickName),
		e.NewHostModuleBuilder("host").NewFunctionBuilder().WithFunc(func() {}).Export("nothing"),
	} {
		if _, err := host.Instantiate(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	return e
}

func (e *engine) start(t testing.TB, wasm []byte) api.Module {
	t.Helper()
	guest, err := e.InstantiateWithConfig(t.Context(), wasm, wazero.NewModuleConfig().WithName(""))
	if err != nil {
		t.Fatal(err)
	}
	return guest
}

// fill does the host's part for a reusable module.
func fill(guest api.Module, data []Segment) api.Module {
	for _, s := range data {
		guest.Memory().Write(uint32(s.Address), s.Content)
	}
	return guest
}

func (e *engine) compiles(wasm []byte) error {
	compiled, err := e.CompileModule(context.Background(), wasm)
	if err != nil {
		return err
	}
	return compiled.Close(context.Background())
}

func mustRewrite(t testing.TB, wasm []byte) *Module {
	t.Helper()
	m, err := Rewrite(wasm)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// run rewrites a module, and calls its "run".
func (e *engine) run(t testing.TB, wasm []byte) (api.Module, error) {
	t.Helper()
	m := mustRewrite(t, wasm)
	guest := fill(e.start(t, m.Wasm), m.Data)
	_, err := guest.ExportedFunction("run").Call(t.Context())
	return guest, err
}

func steps(guest api.Module) int { return int(guest.ExportedGlobal("steps").Get()) }
