package runtime

import (
	"cmp"
	"time"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/sys"

	"github.com/wasched/wasched/internal/bell"
	"github.com/wasched/wasched/runtime/internal/wasi"
)

// This file joins a run to its system interface, and lets host functions add descriptors to that.

// MaxOpenFiles is how many files, folders and streams one run may have open. The next open fails
// with EMFILE, as does an earlier one that [Guest.Descriptors] has no room for.
const MaxOpenFiles = wasi.MaxOpen

// Stream is what a descriptor from [Guest.Open] stands for. Its methods never wait: it
// works in the background, and rings [Guest.Bell].
type Stream = wasi.Stream

// Socket is a [Stream] that the guest takes for a stream socket.
type Socket = wasi.Socket

// Folder is files in memory, which any number of runs may read.
type Folder = wasi.Folder

// OwnPath is where a guest finds [Spec.Own].
const OwnPath = wasi.OwnPath

// Where a guest leaves [Result.Output], and finds [Spec.Inputs].
const (
	OutputPath = wasi.OutputPath
	InputsPath = wasi.InputsPath
)

// Spares reports whether so many bytes may be written to the folder of [Options.Reserve], as if by a guest.
func (r *Runtime) Spares(bytes int64) bool { return r.reserve.Spares(bytes) }

// NewFolder returns a folder of these contents, by their paths as [io/fs] has them.
func NewFolder(files map[string]string) *Folder { return wasi.NewFolder(files) }

// Bell wakes a guest that waits, by its method Ring.
type Bell = bell.Bell

// errExit unwinds a guest that exits. wazero builds no error text for this type.
var errExit = sys.NewExitError(0)

func wasiFunctions() map[string]hostFunction {
	types := map[rune]api.ValueType{'i': api.ValueTypeI32, 'I': api.ValueTypeI64}
	functions := map[string]hostFunction{}
	for name, served := range wasi.Functions {
		f := hostFunction{call: func(g *Guest, stack []uint64) { served.Call(&g.system, stack) }}
		for _, letter := range served.Params {
			f.params = append(f.params, types[letter])
		}
		if name != "proc_exit" {
			f.results = []api.ValueType{api.ValueTypeI32}
		}
		functions[name] = f
	}
	return functions
}

// openSystem makes the run's world. Even if it fails, that must be closed.
func (g *Guest) openSystem(p *Plugin) error {
	s, r := &g.spec, p.runtime
	g.system = wasi.System{
		Guest: (*served)(g), Args: s.Args, Env: s.Env, Stdin: s.Stdin, Stdout: s.Stdout, Stderr: s.Stderr,
		Now: s.Now, Zone: s.Zone, TmpQuota: cmp.Or(s.Tmp, DefaultTmp), Scratch: &r.scratch, Reserve: &r.reserve,
		RootOnly: p.builtByGo || s.Drive != nil, Own: s.Own, Inputs: s.Inputs, OutputLimit: s.OutputLimit,
	}
	return g.mount()
}

// served is a guest as its system sees it.
type served Guest

func (g *served) Memory() []byte         { return g.memory.bytes() }
func (g *served) Elapsed() time.Duration { return time.Since(g.started) }
func (g *served) Left() time.Duration    { return g.spec.Timeout - g.Elapsed() }
func (g *served) Check()                 { (*Guest)(g).Check() }

func (g *served) Sleep(d time.Duration, rung bell.Bell) bool {
	if (*Guest)(g).over(g.Elapsed()) {
		return false
	}
	timer := time.NewTimer(min(d, g.Left()))
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-rung:
	case <-g.parent.Done():
	}
	return true
}

func (g *served) Exit(code int32) { (*Guest)(g).Exit(code) }

// Exit ends the run as if the guest had exited. It does not return.
func (g *Guest) Exit(code int32) {
	if g.exited, g.exitCode = true, code; g.depth == 0 {
		panic(errUnwind)
	}
	panic(errExit)
}

// Environ returns the variables that the guest has, with those that it is given unasked.
func (g *Guest) Environ() []string { return g.system.Environ() }

// Opened returns how many descriptors the guest has open, besides those that it started with.
func (g *Guest) Opened() int { return g.system.Opened() }

// CanOpen reports whether the guest has fewer than [MaxOpenFiles] open.
func (g *Guest) CanOpen() bool { return !g.system.Full() }

// Open gives the guest a WASI descriptor for a stream, if [Guest.CanOpen]. The stream is closed
// with that or with the run, once it has sent what it took.
func (g *Guest) Open(s Stream, nonblocking bool) int { return g.system.Open(s, nonblocking) }

// Stream returns the stream that a descriptor stands for, or nil.
func (g *Guest) Stream(fd uint32) Stream { return g.system.Stream(fd) }

// Bell returns what background work rings when it has got further.
func (g *Guest) Bell() Bell { return g.system.Bell() }

// Await waits until ready, which it asks each time that the bell rings, or ends the run.
func (g *Guest) Await(ready func() bool) { g.system.Await(ready) }
