// Package folder serves a run's granted folders to wazero. wazero's own mounts are no
// sandbox: a symbolic link leaves them, and a read-only one can be written to. Here every
// path goes through an [os.Root].
package folder

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/tetratelabs/wazero/experimental/sys"

	"github.com/wasched/wasched/runtime/descriptor"
)

const (
	// MaxPath is the length in bytes of the longest path below a granted folder.
	MaxPath = 4096
	// chunkSize is the most that is read or written between two calls of Check.
	chunkSize = 64 << 10
)

// ErrTooMany is the cause of a failure to open what the run's account has no descriptor for.
var ErrTooMany = errors.New("all runs together have too many files open: raise the limit on open files (ulimit -n, LimitNOFILE)")

// Set is all the folders and files that one run has open. It is used on one goroutine.
type Set struct {
	// Check is called between the chunks of long work. It may panic to end the run.
	Check func()
	// Descriptors is charged for all that is open.
	Descriptors descriptor.Account

	roots   []*os.Root
	files   map[*file]struct{}
	prepaid int // descriptors that were taken for mounts, and that no file has taken over
	cause   error
}

// open opens dir through whatever links lead to it or, given a base, by a way that stays in that.
func open(base, dir string) (*os.Root, error) {
	// Without the dot, OpenRoot would open a FIFO, and wait for its writer.
	const dot = string(os.PathSeparator) + "."
	if base == "" {
		return os.OpenRoot(dir + dot)
	}
	outer, err := os.OpenRoot(base + dot)
	if err != nil {
		return nil, err
	}
	defer outer.Close()
	return outer.OpenRoot(dir + dot)
}

// Mount opens a folder of the host. If base is not empty, dir is relative to it.
func (s *Set) Mount(base, dir string, writable bool) (sys.FS, error) {
	if dir == "" {
		return nil, fs.ErrNotExist
	}
	// One is for the root. The other is for wazero, which opens the folder again at its first
	// use, and panics if it cannot.
	for range 2 {
		if !s.Descriptors.TakeGranted() {
			return nil, ErrTooMany
		}
		s.prepaid++
	}
	root, err := open(base, dir)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	} else if err != nil {
		return nil, err
	}
	if s.files == nil {
		s.files = map[*file]struct{}{}
	}
	s.roots = append(s.roots, root)
	return &mount{set: s, root: root, writable: writable}, nil
}

// OpenFiles returns how many files and folders the guest has open.
func (s *Set) OpenFiles() int { return len(s.files) }

// TakeCause returns the host's last error, if any, and forgets it. wazero has names for few
// errors, and reports the others, such as a full disk, as EIO.
func (s *Set) TakeCause() error {
	cause := s.cause
	s.cause = nil
	return cause
}

// Close closes everything. As when a process exits, nobody is left to hear of an error.
func (s *Set) Close() {
	for f := range s.files {
		_ = f.Close()
	}
	for _, root := range s.roots {
		_ = root.Close()
	}
	for ; s.prepaid > 0; s.prepaid-- {
		s.Descriptors.Release()
	}
}

func (s *Set) errno(err error) sys.Errno {
	if err == nil || errors.Is(err, io.EOF) {
		return 0
	}
	if errno, ok := errors.AsType[sys.Errno](err); ok {
		return errno
	}
	if cause, ok := errors.AsType[syscall.Errno](err); ok {
		s.cause = cause
		return sys.UnwrapOSError(cause)
	}
	return sys.EPERM // os.Root's own refusal of a path that leads out
}
