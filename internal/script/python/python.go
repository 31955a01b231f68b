// Package python drives CPython. It takes any build for WASI that has its library built in, and
// needs no export of it but _start.
//
// To make an image, the interpreter runs guest/boot.py, which imports standard modules, tells the
// host of one function, and is stopped in a system call. A run starts from that memory, and the
// host calls that function through the table, as C would. Calls the other way are a writev on the
// root folder's descriptor, whose buffers are the arguments.
package python

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/binary"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/tetratelabs/wazero/api"

	"github.com/wasched/wasched/internal/script/bridge"
	"github.com/wasched/wasched/internal/script/engines"
	"github.com/wasched/wasched/runtime"
)

//go:embed guest/*.py guest/_wasched/*.py
var guest embed.FS

// Engine is CPython, with the images that have been needed so far.
type Engine struct {
	runtime *runtime.Runtime
	plugin  bridge.Lazy[runtime.Plugin]
	images  [len(preloaded)]bridge.Lazy[runtime.Image]
}

// New returns an engine that has yet to be compiled.
func New(r *runtime.Runtime) *Engine { return &Engine{runtime: r} }

// start returns a script with no files, on the image of a level.
func (e *Engine) start(ctx context.Context, level int) (*bridge.Script, error) {
	plugin, err := e.plugin.Get(func() (*runtime.Plugin, error) {
		wasm, err := engines.Read(engines.Python)
		if err != nil {
			return nil, err
		}
		return e.runtime.LoadEngine(ctx, wasm, intercepted)
	})
	if err != nil {
		return nil, err
	}
	image, err := e.images[level].Get(func() (*runtime.Image, error) { return makeImage(ctx, plugin, level) })
	if err != nil {
		return nil, err
	}
	return &bridge.Script{Engine: plugin, Image: image, Extra: functions(nil, nil, nil), Drive: func(r *bridge.Run) {
		function, entry := image.Note[0], image.Note[1]
		r.CallIndirect(entry, function, 0, 0, 0) // its vectorcall, with no arguments
		r.Exit(1)                                // it returns only if it could not even fail, for want of memory
	}}, nil
}

func makeImage(ctx context.Context, plugin *runtime.Plugin, level int) (*runtime.Image, error) {
	files := map[string]string{}
	_ = fs.WalkDir(guest, ".", func(name string, _ fs.DirEntry, _ error) error { // which is embedded
		if text, err := guest.ReadFile(name); err == nil {
			files[strings.TrimPrefix(name, "guest/")] = string(text)
		}
		return nil
	})
	modules := slices.Concat(preloaded[:level+1]...)
	boot := &bridge.Script{Own: runtime.NewFolder(files), Drive: func(r *bridge.Run) { r.Call("_start") }}
	boot.Extra = functions(nil, nil, nil)
	boot.Extra["ready"] = bridge.Function{Takes: "nn", Call: func(r *bridge.Run, a []bridge.Arg) int64 {
		// The arguments are the function's address, and where its type says how far into it the entry is.
		word := func(at uint32) uint32 { return binary.LittleEndian.Uint32(r.Read(at, 4)) }
		function := uint32(a[0].Number)
		r.Pause = []uint32{function, word(function + word(uint32(a[1].Number)))}
		return 0
	}}
	var said strings.Builder
	spec := bridge.Preparing(append([]string{"python", "-I", "-B", "-X", "utf8", runtime.OwnPath + "/boot.py"}, modules...)...)
	spec.Stderr = &said
	ctx, _ = boot.Begin(ctx, &spec)
	image, err := plugin.Image(ctx, fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, files, spec.Args))), spec)
	if err != nil {
		return nil, fmt.Errorf("cannot start Python: %w\n%s", err, said.String())
	}
	return image, nil
}

const (
	wasi = "wasi_snapshot_preview1"
	i32  = api.ValueTypeI32
	// root is the descriptor of the root folder, which nothing could be written to.
	root = 3
)

var intercepted = []runtime.Function{
	{
		Module: wasi, Name: "fd_write", Params: []api.ValueType{i32, i32, i32, i32}, Results: []api.ValueType{i32},
		Call: func(ctx context.Context, g *runtime.Guest, stack []uint64) {
			if uint32(stack[0]) != root {
				stack[0] = uint64(g.CallHost(wasi, "fd_write", stack[:4]...))
				return
			}
			call(bridge.Of(ctx), g.Read(uint32(stack[1]), 8*min(uint32(stack[2]), maxBuffers)))
			clear(g.Read(uint32(stack[3]), 4))
			stack[0] = 0
		},
	},
	{ // Unlike in a write, the interpreter holds its lock in this call, as the resumed function needs.
		Module: wasi, Name: "clock_res_get", Params: []api.ValueType{i32, i32}, Results: []api.ValueType{i32},
		Call: func(ctx context.Context, g *runtime.Guest, stack []uint64) {
			if note := bridge.Of(ctx).Pause; note != nil {
				g.Snapshot(note...)
			}
			stack[0] = uint64(g.CallHost(wasi, "clock_res_get", stack[:2]...))
		},
	},
}

const maxBuffers = 12

// call serves one writev. Its buffers are 24 bytes for the result and as scratch, the function's
// name, and the arguments, of which numbers are in decimal.
func call(r *bridge.Run, array []byte) {
	le := binary.LittleEndian
	buffers := make([]bridge.Arg, max(len(array)/8, 2))
	for i := range len(array) / 8 {
		buffers[i] = bridge.Arg{Ptr: le.Uint32(array[8*i:]), Length: le.Uint32(array[8*i+4:])}
	}
	args := buffers[2:]
	f := r.Find(r.Bytes(buffers[1]), len(args))
	for i, letter := range f.Takes {
		if letter == 'n' {
			args[i].Number, _ = strconv.ParseInt(r.Text(args[i], 21), 10, 64) // out of range, it gives the nearest
		}
	}
	r.Scratch = buffers[0].Ptr + 8
	result := f.Call(r, args)
	le.PutUint64(r.Read(buffers[0].Ptr, 8), uint64(result))
}
