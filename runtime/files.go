package runtime

import (
	"errors"
	"slices"
	"syscall"

	"github.com/tetratelabs/wazero/api"

	"github.com/wasched/wasched/runtime/internal/folder"
)

const (
	// maxDescriptor bounds fd_renumber, since wazero's table is as long as the highest number in it.
	maxDescriptor = 1023

	// listingWindow is how much of a folder's listing wazero is asked for at a time.
	listingWindow = 4 << 10
	direntSize    = 24 // without the name
)

// pathLengths says which parameters are the lengths of paths, which wazero copies unchecked.
var pathLengths = map[string][]int{
	"path_create_directory": {2}, "path_filestat_get": {3}, "path_filestat_set_times": {3},
	"path_link": {3, 6}, "path_open": {3}, "path_readlink": {2}, "path_remove_directory": {2},
	"path_rename": {2, 5}, "path_symlink": {1, 4}, "path_unlink_file": {2},
}

// needNoMemory lists those of wazero's functions that take no pointer.
var needNoMemory = []string{
	"fd_advise", "fd_allocate", "fd_close", "fd_datasync", "fd_fdstat_set_flags", "fd_fdstat_set_rights",
	"fd_filestat_set_size", "fd_filestat_set_times", "fd_renumber", "fd_sync", "proc_raise", "sched_yield", "sock_shutdown",
}

// hostErrors are the errors that a program may act on, and that wazero reports as errIO.
var hostErrors = map[error]errno{
	syscall.EBUSY: errBusy, syscall.EDQUOT: errDquot, syscall.EFBIG: errFbig, syscall.EMFILE: errNfile,
	syscall.ENFILE: errNfile, syscall.ENOSPC: errNospc, syscall.EXDEV: errXdev, folder.ErrTooMany: errMfile,
}

// A wasiCall may overwrite its first parameter.
type wasiCall func(g *Guest, instance api.Module, params []uint64) errno

// borrowWASI wraps one of wazero's functions, nearly all of which work on files, in the
// bounds that it lacks.
func borrowWASI(name string, f api.GoModuleFunction) func(*Guest, api.Module, []uint64) {
	call := bounded(name, func(g *Guest, instance api.Module, params []uint64) errno {
		f.Call(g.parent, instance, params)
		if cause := g.folders.TakeCause(); errno(params[0]) == errIO && hostErrors[cause] != success {
			return hostErrors[cause]
		}
		return errno(params[0])
	})
	lengths, needsMemory := pathLengths[name], !slices.Contains(needNoMemory, name)
	return func(g *Guest, instance api.Module, stack []uint64) {
		if needsMemory && g.memory.lent == nil { // wazero would follow a nil pointer
			g.Fail(errors.New("the plugin called " + name + " but has no memory"))
		}
		for _, i := range lengths {
			if uint32(stack[i]) > folder.MaxPath {
				stack[0] = uint64(errNametoolong)
				return
			}
		}
		stack[0] = uint64(call(g, instance, stack))
	}
}

func bounded(name string, call wasiCall) wasiCall {
	switch name {
	case "path_open":
		return call.open
	case "path_link", "path_rename":
		return call.move
	case "fd_renumber":
		return call.renumber
	case "fd_readdir":
		return call.list
	}
	return call
}

func (call wasiCall) open(g *Guest, instance api.Module, params []uint64) errno {
	if g.folders.OpenFiles() >= MaxOpenFiles {
		return errMfile
	}
	return call(g, instance, params)
}

// move reports two mounts as two devices, on which programs fall back to copying.
func (call wasiCall) move(g *Guest, instance api.Module, params []uint64) errno {
	if err := call(g, instance, params); err != errNosys {
		return err
	}
	return errXdev
}

func (call wasiCall) renumber(g *Guest, instance api.Module, params []uint64) errno {
	switch from, to := uint32(params[0]), uint32(params[1]); {
	case to > maxDescriptor:
		return errBadf
	case to == from: // wazero would close the file but keep its entry, which no cap then counts
		return errInval
	}
	return call(g, instance, params)
}

// list fills the guest's buffer a window at a time, because wazero reads, and keeps, as many
// entries as could fit. Merely giving less would tell the guest that the listing has ended.
func (call wasiCall) list(g *Guest, instance api.Module, params []uint64) errno {
	fd, start, cookie, result := params[0], uint32(params[1]), params[3], params[4]
	buffer, ok := g.memory.view(start, uint64(uint32(params[2])))
	used, fits := g.memory.view(uint32(result), 4)
	if !ok || !fits {
		return errFault
	}
	for filled := 0; ; g.Check() {
		window := buffer[filled:]
		last := len(window) <= 2*listingWindow // so that none is too small for an entry
		if !last {
			window = window[:listingWindow]
		}
		if err := call(g, instance, []uint64{fd, uint64(start) + uint64(filled), uint64(len(window)), cookie, result}); err != success {
			return err
		}
		if n := int(le.Uint32(used)); last || n < len(window) {
			return g.putUint32(result, filled+n)
		}
		for len(window) >= direntSize {
			size := direntSize + uint64(le.Uint32(window[16:]))
			if size > uint64(len(window)) {
				break // the next window starts with this entry
			}
			cookie, window, filled = le.Uint64(window), window[size:], filled+int(size)
		}
	}
}
