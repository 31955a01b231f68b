package folder

import (
	"cmp"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/tetratelabs/wazero/experimental/sys"
	wasi "github.com/tetratelabs/wazero/sys"
)

// WASI has no modes, and wazero asks for private ones. These are a shell's, before the umask.
const (
	fileMode   = 0o666
	folderMode = 0o777
)

// mount implements [sys.FS]. wazero itself refuses to link or rename between two of them.
type mount struct {
	set      *Set
	root     *os.Root
	writable bool
	used     bool // its first file has been opened, on a prepaid descriptor
}

// local makes a path relative. wazero joins it to that of an open folder, which can put a
// slash first, and lets a guest make it longer at each step.
func local(path string) (string, sys.Errno) {
	if len(path) > MaxPath {
		return "", sys.ENAMETOOLONG
	}
	return cmp.Or(strings.TrimLeft(path, "/"), "."), 0
}

// change is the way to every change that is made by path.
func (m *mount) change(path string, do func(name string) error) sys.Errno {
	if !m.writable {
		return sys.EROFS
	}
	name, errno := local(path)
	if errno != 0 {
		return errno
	}
	return m.set.errno(do(name))
}

// ordinary is false for links, FIFOs, devices and sockets.
func ordinary(mode fs.FileMode) bool { return mode.IsRegular() || mode.IsDir() }

var hostFlags = map[sys.Oflag]int{
	sys.O_RDWR: os.O_RDWR, sys.O_WRONLY: os.O_WRONLY,
	sys.O_APPEND: os.O_APPEND, sys.O_CREAT: os.O_CREATE, sys.O_EXCL: os.O_EXCL, sys.O_TRUNC: os.O_TRUNC,
	sys.O_SYNC: os.O_SYNC, sys.O_DSYNC: os.O_SYNC,
}

func (m *mount) OpenFile(path string, flag sys.Oflag, _ fs.FileMode) (sys.File, sys.Errno) {
	if !m.writable && flag&(sys.O_RDWR|sys.O_WRONLY|sys.O_CREAT|sys.O_TRUNC) != 0 {
		return nil, sys.EROFS
	}
	name, errno := local(path)
	if errno = cmp.Or(errno, m.vet(path, flag)); errno != 0 {
		return nil, errno
	}
	hostFlag := neverWait
	for guest, host := range hostFlags {
		if flag&guest != 0 {
			hostFlag |= host
		}
	}
	if !m.takeDescriptor() {
		m.set.cause = ErrTooMany
		return nil, sys.EIO
	}
	f, errno := m.open(name, hostFlag)
	if errno != 0 {
		m.set.Descriptors.Release()
		return nil, errno
	}
	m.set.files[f] = struct{}{}
	return f, 0
}

func (m *mount) takeDescriptor() bool {
	if m.used {
		return m.set.Descriptors.Take()
	}
	m.used = true
	m.set.prepaid--
	return true
}

func (m *mount) open(name string, hostFlag int) (*file, sys.Errno) {
	opened, err := m.root.OpenFile(name, hostFlag, fileMode)
	if err != nil {
		return nil, m.set.errno(err)
	}
	info, err := opened.Stat()
	if err != nil || !ordinary(info.Mode()) { // it was swapped since vet looked
		_ = opened.Close()
		return nil, cmp.Or(m.set.errno(err), sys.EPERM)
	}
	return &file{mount: m, host: opened, name: name, info: info, appends: hostFlag&os.O_APPEND != 0}, 0
}

// vet looks before a file is opened, since merely opening a device or a FIFO has effects.
func (m *mount) vet(path string, flag sys.Oflag) sys.Errno {
	look := m.Stat
	if flag&sys.O_NOFOLLOW != 0 {
		look = m.Lstat
	}
	const createNew = sys.O_CREAT | sys.O_EXCL
	switch stat, errno := look(path); {
	case errno == sys.ENOENT || flag&createNew == createNew:
		return 0 // for the open to judge
	case errno != 0:
		return errno
	case stat.Mode&fs.ModeSymlink != 0:
		return sys.ELOOP
	case flag&sys.O_DIRECTORY != 0 && !stat.Mode.IsDir():
		return sys.ENOTDIR
	case !ordinary(stat.Mode):
		return sys.EPERM
	}
	return 0
}

func (m *mount) Stat(path string) (wasi.Stat_t, sys.Errno)  { return m.stat(path, m.root.Stat) }
func (m *mount) Lstat(path string) (wasi.Stat_t, sys.Errno) { return m.stat(path, m.root.Lstat) }

func (m *mount) stat(path string, look func(string) (fs.FileInfo, error)) (wasi.Stat_t, sys.Errno) {
	name, errno := local(path)
	if errno != 0 {
		return wasi.Stat_t{}, errno
	}
	info, err := look(name)
	if err != nil {
		return wasi.Stat_t{}, m.set.errno(err)
	}
	return wasi.NewStat_t(info), 0
}

func (m *mount) Readlink(path string) (string, sys.Errno) {
	name, errno := local(path)
	if errno != 0 {
		return "", errno
	}
	target, err := m.root.Readlink(name)
	return target, m.set.errno(err)
}

func (m *mount) Mkdir(path string, _ fs.FileMode) sys.Errno {
	return m.change(path, func(name string) error { return m.root.Mkdir(name, folderMode) })
}

func (m *mount) Utimens(path string, atim, mtim int64) sys.Errno {
	return m.change(path, func(name string) error { return m.root.Chtimes(name, timeOf(atim), timeOf(mtim)) })
}

func timeOf(nanoseconds int64) time.Time {
	if nanoseconds == sys.UTIME_OMIT {
		return time.Time{}
	}
	return time.Unix(0, nanoseconds)
}

func (m *mount) Rmdir(path string) sys.Errno  { return m.remove(path, true, sys.ENOTDIR) }
func (m *mount) Unlink(path string) sys.Errno { return m.remove(path, false, sys.EISDIR) }

// remove tells files from folders, which [os.Root.Remove] does not.
func (m *mount) remove(path string, isDir bool, otherwise sys.Errno) sys.Errno {
	return m.change(path, func(name string) error {
		if info, err := m.root.Lstat(name); err == nil && info.IsDir() != isDir {
			return otherwise
		}
		return m.root.Remove(name)
	})
}

func (m *mount) Rename(from, to string) sys.Errno { return m.giveName(from, to, m.root.Rename) }
func (m *mount) Link(from, to string) sys.Errno   { return m.giveName(from, to, m.root.Link) }

// giveName takes only ordinary files: a symbolic link under a new name is as good as a new one.
func (m *mount) giveName(from, to string, give func(from, to string) error) sys.Errno {
	return m.change(from, func(name string) error {
		newName, errno := local(to)
		if errno != 0 {
			return errno
		}
		if info, err := m.root.Lstat(name); err == nil && !ordinary(info.Mode()) {
			return sys.EPERM
		}
		return give(name, newName)
	})
}

// Symlink refuses. A link could not lead its maker out, but could redirect another job's
// grant, or a program of the host that reads the folder.
func (m *mount) Symlink(_, path string) sys.Errno {
	return m.change(path, func(string) error { return sys.EPERM })
}

// Chmod is not in WASI preview 1.
func (*mount) Chmod(string, fs.FileMode) sys.Errno { return sys.ENOSYS }
