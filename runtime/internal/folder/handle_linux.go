//go:build !portable

package folder

import (
	"bytes"
	"encoding/binary"
	"errors"
	"path"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Handle is an open file or folder.
type Handle struct{ fd int }

// passage opens a folder only to look up names in it.
const passage = unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC

// uninterrupted repeats a call that a signal has broken off, as happens on network drives.
func uninterrupted(call func() error) error {
	for {
		if err := call(); err == nil || !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func (h Handle) open(name string, flags int) (opened Handle, err error) {
	err = uninterrupted(func() (err error) {
		opened.fd, err = unix.Openat(h.fd, name, flags, fileMode)
		return err
	})
	return opened, err
}

func openRoot(path string) (Handle, error) { return Handle{unix.AT_FDCWD}.open(path, passage) }

func (h Handle) subRoot(path string) (Handle, error) { return h.descend(path) }

// descend opens a folder below h. The kernel does so in one call if there is no link on the
// way, and it is new enough. Else the walk finds the folder, or the right error.
func (h Handle) descend(to string) (Handle, error) {
	fd, err := unix.Openat2(h.fd, to, &unix.OpenHow{Flags: passage, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS})
	if err == nil || errors.Is(err, unix.ENOENT) {
		return Handle{fd}, err
	}
	return h.walk(to)
}

// walk goes name by name. It never opens "..", which would lead out of a folder that was
// moved meanwhile, but starts again from the top.
func (h Handle) walk(to string) (Handle, error) {
	here, err := h.open(".", passage)
	walked := "." // the way to here, with no links
	for links := 0; err == nil && to != ""; {
		var name string
		name, to, _ = strings.Cut(to, "/")
		next := here
		switch {
		case name == "" || name == ".":
		case name == ".." && walked == ".":
			err = errEscape
		case name == "..":
			to, walked = path.Dir(walked)+"/"+to, "."
			next, err = h.open(".", passage)
		default:
			if next, err = here.open(name, passage|unix.O_NOFOLLOW); err == nil {
				walked = path.Join(walked, name)
			} else if target, notLink := here.Readlink(name); notLink == nil {
				links++
				next, to, err = here, target+"/"+to, checkLink(target, links)
			}
		}
		if next != here || err != nil {
			_ = here.Close()
		}
		here = next
	}
	return here, err
}

func checkLink(target string, links int) error {
	switch {
	case path.IsAbs(target):
		return errEscape
	case links > maxLinks:
		return unix.ELOOP
	}
	return nil
}

// OpenFile takes the flags of [os.OpenFile].
func (h Handle) OpenFile(name string, flags int) (Handle, error) {
	return h.open(name, flags|neverWait|unix.O_NOFOLLOW|unix.O_CLOEXEC)
}

// Close closes the handle.
func (h Handle) Close() error { return unix.Close(h.fd) }

// Duplicate returns another handle of a folder, which needs its own Close.
func (h Handle) Duplicate() (Handle, error) { return h.open(".", passage) }

// Lstat describes a name.
func (h Handle) Lstat(name string) (Stat, error) { return h.stat(name, unix.AT_SYMLINK_NOFOLLOW) }

// Stat describes the file itself.
func (h Handle) Stat() (Stat, error) { return h.stat("", unix.AT_EMPTY_PATH) }

// kinds is indexed by the type's bits of a mode, which are also a listing's d_type.
var kinds = [16]Kind{
	unix.DT_BLK: BlockDevice, unix.DT_CHR: CharacterDevice, unix.DT_DIR: Directory,
	unix.DT_REG: Regular, unix.DT_SOCK: Socket, unix.DT_LNK: Symlink,
}

func (h Handle) stat(name string, flags int) (Stat, error) {
	var s unix.Stat_t
	err := uninterrupted(func() error { return unix.Fstatat(h.fd, name, &s, flags) })
	return Stat{
		Device: s.Dev, Inode: s.Ino, Links: uint64(s.Nlink), Kind: kinds[s.Mode>>12&15], Size: s.Size, //nolint:unconvert // 32 bits on arm64
		Accessed: s.Atim.Nano(), Modified: s.Mtim.Nano(), Changed: s.Ctim.Nano(),
	}, err
}

// Readlink returns a link's target.
func (h Handle) Readlink(name string) (string, error) {
	target := make([]byte, unix.PathMax)
	n, err := count(func() (int, error) { return unix.Readlinkat(h.fd, name, target) })
	return string(target[:n]), err
}

// Mkdir makes a folder.
func (h Handle) Mkdir(name string) error {
	return uninterrupted(func() error { return unix.Mkdirat(h.fd, name, folderMode) })
}

// Unlink removes anything but a folder.
func (h Handle) Unlink(name string) error {
	return uninterrupted(func() error { return unix.Unlinkat(h.fd, name, 0) })
}

// Rmdir removes an empty folder.
func (h Handle) Rmdir(name string) error {
	return uninterrupted(func() error { return unix.Unlinkat(h.fd, name, unix.AT_REMOVEDIR) })
}

// Rename moves a name within one root.
func (h Handle) Rename(name string, to Handle, newName string) error {
	return uninterrupted(func() error { return unix.Renameat(h.fd, name, to.fd, newName) })
}

// Link gives a file another name within one root.
func (h Handle) Link(name string, to Handle, newName string) error {
	return uninterrupted(func() error { return unix.Linkat(h.fd, name, to.fd, newName, 0) })
}

// SetTimes sets the times of a name or, with "", of the open file itself.
func (h Handle) SetTimes(name string, accessed, modified int64) error {
	times := []unix.Timespec{unix.NsecToTimespec(accessed), unix.NsecToTimespec(modified)}
	if name != "" {
		return uninterrupted(func() error { return unix.UtimesNanoAt(h.fd, name, times, unix.AT_SYMLINK_NOFOLLOW) })
	}
	if _, _, errno := unix.Syscall6(unix.SYS_UTIMENSAT, uintptr(h.fd), 0, uintptr(unsafe.Pointer(&times[0])), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func count(call func() (int, error)) (n int, err error) {
	err = uninterrupted(func() (err error) {
		n, err = call()
		return err
	})
	return max(n, 0), err
}

// ReadAt reads once. At the end of the file it returns 0, and no error.
func (h Handle) ReadAt(p []byte, offset int64) (int, error) {
	return count(func() (int, error) { return unix.Pread(h.fd, p, offset) })
}

// WriteAt writes once: at the end, if the file is open for appending.
func (h Handle) WriteAt(p []byte, offset int64) (int, error) {
	return count(func() (int, error) { return unix.Pwrite(h.fd, p, offset) })
}

// Truncate sets the file's size.
func (h Handle) Truncate(size int64) error {
	return uninterrupted(func() error { return unix.Ftruncate(h.fd, size) })
}

// Sync puts the file on its disk.
func (h Handle) Sync() error { return uninterrupted(func() error { return unix.Fsync(h.fd) }) }

func (h Handle) control(f func(fd uintptr) error) error { return f(uintptr(h.fd)) }

// Rewind starts a folder's listing again.
func (h Handle) Rewind() error {
	_, err := unix.Seek(h.fd, 0, 0)
	return err
}

// List adds the next few names of a folder to names, without "." and "..". At the end it adds none.
func (h Handle) List(names []Name) ([]Name, error) {
	var buffer [16 << 10]byte
	for before := len(names); len(names) == before; {
		n, err := count(func() (int, error) { return unix.Getdents(h.fd, buffer[:]) })
		if n == 0 {
			return names, err
		}
		text := string(buffer[:n]) // one allocation for all the names
		for at := 0; at < n; {
			const lengthAt, typeAt, nameAt = 16, 18, 19 // in a linux_dirent64
			record := buffer[at:]
			name := Name{text[at+nameAt:][:bytes.IndexByte(record[nameAt:], 0)], binary.NativeEndian.Uint64(record), kinds[record[typeAt]&15]}
			at += int(binary.NativeEndian.Uint16(record[lengthAt:]))
			if record[typeAt] == unix.DT_UNKNOWN { // some file systems do not say
				stat, _ := h.Lstat(name.Name)
				name.Kind = stat.Kind
			}
			if name.Name != "." && name.Name != ".." {
				names = append(names, name)
			}
		}
	}
	return names, nil
}
