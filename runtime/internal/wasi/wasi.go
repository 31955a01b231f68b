// Package wasi serves WASI preview 1 to one run: its arguments, clocks and randomness, its
// file tree, and one table of descriptors, all of which poll_oneoff can wait for.
//
// wazero's own has no root folder, cannot hold a socket that the host dialled, and lets a
// link lead out of a folder. Here no length that a guest passes decides how much the host
// allocates, or how long it works without a look at the run's deadline.
package wasi

import (
	"encoding/binary"
	"io"
	"syscall"
	"time"

	"github.com/wasched/wasched/internal/bell"
	"github.com/wasched/wasched/runtime/descriptor"
	"github.com/wasched/wasched/runtime/internal/folder"
)

// Module is the name that guests import from.
const Module = "wasi_snapshot_preview1"

// chunkSize is the most that a call handles between two looks at the deadline.
const chunkSize = 64 << 10

var le = binary.LittleEndian

// Guest is the run that a [System] serves.
type Guest interface {
	Memory() []byte
	// Elapsed returns how long the run has lasted.
	Elapsed() time.Duration
	// Check ends the run, by a panic, if it is over.
	Check()
	// Sleep waits for d, or until the bell rings, and reports whether the run may go on.
	Sleep(d time.Duration, rung bell.Bell) bool
	// Left returns how long it may yet last.
	Left() time.Duration
	// Exit ends the run, by a panic.
	Exit(code int32)
}

// System is one run's world. It is used on the run's goroutine, and must be closed.
type System struct {
	Guest          Guest
	Args, Env      []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Now            func() time.Time
	Zone           *time.Location
	TmpQuota       int64
	Scratch        *folder.Scratch
	Reserve        *folder.Reserve
	Own            *Folder           // may be nil
	Inputs         map[string]string // by name
	OutputLimit    int64             // with none, there is no output file and no folder of inputs
	// RootOnly preopens no folder but the root. Go needs no other, and would take the path
	// "/output.txt" for "put.txt" in a folder "/out".
	RootOnly bool

	// Descriptors is charged for what the host opens.
	Descriptors descriptor.Account
	// Refusal says why a write was last refused for want of room.
	Refusal error

	table
	tree
	output      []byte
	outputLost  error
	locks       map[string]*file // of databases, by the path of the folder that each stands for
	bell        bell.Bell
	environment []string
}

// Close closes everything, and removes /tmp. As when a process exits, nobody is left to hear of an error.
func (s *System) Close() {
	s.closeTable()
	for name := range s.locks {
		s.unlockDatabase(name)
	}
	s.closeTree()
}

// Function is one of WASI's functions.
type Function struct {
	// Params has a letter for each parameter: i for an i32, I for an i64.
	Params string
	call   func(s *System, p params) error
}

// Call takes the parameters from stack, and leaves the error number in its first place.
func (f Function) Call(s *System, stack []uint64) {
	stack[0] = uint64(numberOf(f.call(s, stack)))
}

// Functions holds all of WASI preview 1. Each returns an i32, but for proc_exit.
var Functions = map[string]Function{
	"args_get":          {"ii", func(s *System, p params) error { return s.putStrings(s.Args, p) }},
	"args_sizes_get":    {"ii", func(s *System, p params) error { return s.putSizes(s.Args, p) }},
	"environ_get":       {"ii", func(s *System, p params) error { return s.putStrings(s.Environ(), p) }},
	"environ_sizes_get": {"ii", func(s *System, p params) error { return s.putSizes(s.Environ(), p) }},
	"clock_res_get":     {"ii", (*System).clockResGet},
	"clock_time_get":    {"iIi", (*System).clockTimeGet},
	"random_get":        {"ii", (*System).randomGet},
	"poll_oneoff":       {"iiii", (*System).pollOneoff},
	"proc_exit":         {"i", (*System).procExit},
	"proc_raise":        {"i", always(syscall.ENOSYS)},
	"sched_yield":       {"", always(nil)}, // every call offers others a turn

	"fd_advise":             {"iIIi", onFile((*System).fdAdvise)},
	"fd_allocate":           {"iII", onFile((*System).fdAllocate)},
	"fd_close":              {"i", (*System).fdClose},
	"fd_datasync":           {"i", onOpen((*System).fdSync)},
	"fd_fdstat_get":         {"ii", onOpen((*System).fdFdstatGet)},
	"fd_fdstat_set_flags":   {"ii", onOpen((*System).fdSetFlags)},
	"fd_fdstat_set_rights":  {"iII", onOpen(func(*System, *opening, params) error { return syscall.ENOTSUP })},
	"fd_filestat_get":       {"ii", onOpen((*System).fdFilestatGet)},
	"fd_filestat_set_size":  {"iI", onOpen((*System).fdSetSize)},
	"fd_filestat_set_times": {"iIIi", onOpen((*System).fdSetTimes)},
	"fd_pread":              {"iiiIi", onOpen((*System).fdPread)},
	"fd_prestat_dir_name":   {"iii", onOpen((*System).fdPrestatDirName)},
	"fd_prestat_get":        {"ii", onOpen((*System).fdPrestatGet)},
	"fd_pwrite":             {"iiiIi", onOpen((*System).fdPwrite)},
	"fd_read":               {"iiii", onOpen((*System).fdRead)},
	"fd_readdir":            {"iiiIi", onOpen((*System).fdReaddir)},
	"fd_renumber":           {"ii", (*System).fdRenumber},
	"fd_seek":               {"iIii", onOpen((*System).fdSeek)},
	"fd_sync":               {"i", onOpen((*System).fdSync)},
	"fd_tell":               {"ii", onOpen((*System).fdTell)},
	"fd_write":              {"iiii", onOpen((*System).fdWrite)},

	"path_create_directory":   {"iii", onPath(1, (*System).pathCreateDirectory)},
	"path_filestat_get":       {"iiiii", (*System).pathFilestatGet},
	"path_filestat_set_times": {"iiiiIIi", onPath(2, (*System).pathSetTimes)},
	"path_link":               {"iiiiiii", onMove(2, (*System).pathLink)},
	"path_open":               {"iiiiiIIii", onPath(2, (*System).pathOpen)},
	"path_readlink":           {"iiiiii", onPath(1, (*System).pathReadlink)},
	"path_remove_directory":   {"iii", onPath(1, (*System).pathRemoveDirectory)},
	"path_rename":             {"iiiiii", onMove(1, (*System).pathRename)},
	"path_symlink":            {"iiiii", (*System).pathSymlink},
	"path_unlink_file":        {"iii", onPath(1, (*System).pathUnlinkFile)},

	"sock_accept":   {"iii", onSocket(func(*System, *opening, Socket, params) error { return syscall.EINVAL })},
	"sock_recv":     {"iiiiii", onSocket((*System).sockRecv)},
	"sock_send":     {"iiiii", onSocket((*System).sockSend)},
	"sock_shutdown": {"ii", onSocket((*System).sockShutdown)},
}

func always(err error) func(*System, params) error {
	return func(*System, params) error { return err }
}

// params are those of a call. The upper half of an i32 is not defined.
type params []uint64

func (p params) u32(i int) uint32 { return uint32(p[i]) }

// view returns a range of the guest's memory.
func (s *System) view(ptr uint32, length uint64) ([]byte, error) {
	all, end := s.Guest.Memory(), uint64(ptr)+length
	if end > uint64(len(all)) {
		return nil, syscall.EFAULT
	}
	return all[ptr:end:end], nil
}

// span returns the range that parameters i and i+1 give as a pointer and a length.
func (s *System) span(p params, i int) ([]byte, error) { return s.view(p.u32(i), uint64(p.u32(i+1))) }

func (s *System) put32(ptr uint32, n int) error {
	b, err := s.view(ptr, 4)
	if err == nil {
		le.PutUint32(b, uint32(n))
	}
	return err
}

func (s *System) put64(ptr uint32, n uint64) error {
	b, err := s.view(ptr, 8)
	if err == nil {
		le.PutUint64(b, n)
	}
	return err
}
