package runtime

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
	"github.com/tetratelabs/wazero/sys"
)

const wasiModule = wasi_snapshot_preview1.ModuleName

// errno is a WASI error number.
type errno uint16

const (
	success        errno = 0
	errBadf        errno = 8
	errBusy        errno = 10
	errDquot       errno = 19
	errFault       errno = 21
	errFbig        errno = 22
	errInval       errno = 28
	errIO          errno = 29
	errMfile       errno = 33
	errNametoolong errno = 37
	errNfile       errno = 41
	errNospc       errno = 51
	errNosys       errno = 52
	errXdev        errno = 75
)

const (
	clockRealtime  = 0
	clockMonotonic = 1
)

var (
	le = binary.LittleEndian

	// errExit unwinds a guest that exits. wazero builds no error text for this type.
	errExit = sys.NewExitError(0)
)

// ownWASI replaces those of wazero's functions that ignore the deadline, or that would need
// a copy of its config for each setting of each run.
var ownWASI = map[string]func(g *Guest, params []uint64) errno{
	"args_sizes_get":    func(g *Guest, p []uint64) errno { return g.putSizes(g.spec.Args, p) },
	"args_get":          func(g *Guest, p []uint64) errno { return g.putStrings(g.spec.Args, p) },
	"environ_sizes_get": func(g *Guest, p []uint64) errno { return g.putSizes(lastOfEachKey(g.spec.Env), p) },
	"environ_get":       func(g *Guest, p []uint64) errno { return g.putStrings(lastOfEachKey(g.spec.Env), p) },
	"clock_time_get":    (*Guest).clockTimeGet,
	"random_get":        (*Guest).randomGet,
	"poll_oneoff":       (*Guest).pollOneoff,
	"proc_exit":         (*Guest).procExit,
}

// wasiFunctions returns all of WASI preview 1, by name.
var wasiFunctions = sync.OnceValue(func() map[string]hostFunction {
	ctx := context.Background()
	scratch := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfigInterpreter())
	defer scratch.Close(ctx)
	module, err := wasi_snapshot_preview1.NewBuilder(scratch).Compile(ctx)
	if err != nil {
		panic(err) // no input reaches this
	}
	functions := map[string]hostFunction{}
	for name, definition := range module.ExportedFunctions() {
		f := hostFunction{params: definition.ParamTypes(), results: definition.ResultTypes()}
		if own, ok := ownWASI[name]; ok {
			f.call = func(g *Guest, _ api.Module, stack []uint64) { stack[0] = uint64(own(g, stack)) }
		} else {
			f.call = borrowWASI(name, definition.GoFunction().(api.GoModuleFunction))
		}
		functions[name] = f
	}
	return functions
})

func (g *Guest) procExit(params []uint64) errno {
	g.exited, g.exitCode = true, api.DecodeI32(params[0])
	panic(errExit)
}

func (g *Guest) putUint32(ptr uint64, n int) errno {
	b, ok := g.memory.view(uint32(ptr), 4)
	if !ok {
		return errFault
	}
	le.PutUint32(b, uint32(n))
	return success
}

// putSizes stores how many strings there are, and how much room they need.
func (g *Guest) putSizes(list []string, params []uint64) errno {
	if err := g.putUint32(params[0], len(list)); err != success {
		return err
	}
	return g.putUint32(params[1], terminatedSize(list))
}

// putStrings stores an array of pointers, and the C strings that they point to.
func (g *Guest) putStrings(list []string, params []uint64) errno {
	pointers, ok := g.memory.view(uint32(params[0]), 4*uint64(len(list)))
	text, fits := g.memory.view(uint32(params[1]), uint64(terminatedSize(list)))
	if !ok || !fits {
		return errFault
	}
	at := 0
	for i, s := range list {
		le.PutUint32(pointers[4*i:], uint32(params[1])+uint32(at))
		at += copy(text[at:], s) + 1
		text[at-1] = 0
	}
	return success
}

func terminatedSize(list []string) int {
	size := len(list)
	for _, s := range list {
		size += len(s)
	}
	return size
}

// lastOfEachKey drops overridden variables, since guests' libraries disagree on which one wins.
func lastOfEachKey(env []string) []string {
	kept := make([]string, 0, len(env))
	index := map[string]int{}
	for _, variable := range env {
		key, _, _ := strings.Cut(variable, "=")
		if i, seen := index[key]; seen {
			kept[i] = variable
		} else {
			index[key], kept = len(kept), append(kept, variable)
		}
	}
	return kept
}

// clock reads one of the guest's clocks, in nanoseconds.
func (g *Guest) clock(id uint32) (uint64, errno) {
	switch {
	case id == clockMonotonic:
		return uint64(time.Second + time.Since(g.started)), success // Go guests abort on a reading of 0
	case id != clockRealtime:
		return 0, errInval
	case g.spec.Now != nil:
		return uint64(g.spec.Now().UnixNano()), success
	}
	return uint64(time.Now().UnixNano()), success
}

func (g *Guest) clockTimeGet(params []uint64) errno {
	now, err := g.clock(uint32(params[0]))
	if err != success {
		return err
	}
	b, ok := g.memory.view(uint32(params[2]), 8)
	if !ok {
		return errFault
	}
	le.PutUint64(b, now)
	return success
}

func (g *Guest) randomGet(params []uint64) errno {
	b, ok := g.memory.view(uint32(params[0]), uint64(uint32(params[1])))
	if !ok {
		return errFault
	}
	for chunk := range slices.Chunk(b, chunkSize/8) { // far slower than a copy
		rand.Read(chunk)
		g.Check()
	}
	return success
}
