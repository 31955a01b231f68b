//go:build !linux || portable

package folder

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/tetratelabs/wazero/sys"
)

// Handle is an open file or folder. Its methods do what they do on Linux.
type Handle struct {
	root   *os.Root
	path   string   // below root
	file   *os.File // nil for a folder in which names are only looked up
	isRoot bool
}

// dot keeps OpenRoot from opening a FIFO, and waiting for its writer.
const dot = string(os.PathSeparator) + "."

// hostError gives os.Root's refusal of a path its number.
func hostError(err error) error {
	if _, numbered := errors.AsType[syscall.Errno](err); err == nil || numbered {
		return err
	}
	return errEscape
}

func openRoot(path string) (Handle, error) {
	if path == "" {
		return Handle{}, syscall.ENOENT
	}
	root, err := os.OpenRoot(path + dot)
	return Handle{root: root, path: ".", isRoot: true}, hostError(err)
}

func (h Handle) subRoot(path string) (Handle, error) {
	root, err := h.root.OpenRoot(path + dot)
	return Handle{root: root, path: ".", isRoot: true}, hostError(err)
}

func (h Handle) at(name string) string { return h.path + "/" + name }

func (h Handle) descend(to string) (Handle, error) {
	info, err := h.root.Stat(h.at(to))
	if err == nil && !info.IsDir() {
		err = syscall.ENOTDIR
	}
	return Handle{root: h.root, path: h.at(to)}, hostError(err)
}

// OpenFile takes the flags of [os.OpenFile].
func (h Handle) OpenFile(name string, flags int) (Handle, error) {
	file, err := h.root.OpenFile(h.at(name), flags|neverWait, fileMode)
	return Handle{root: h.root, path: h.at(name), file: file}, hostError(err)
}

// Close closes the handle.
func (h Handle) Close() error {
	switch {
	case h.isRoot:
		return h.root.Close()
	case h.file != nil:
		return h.file.Close()
	}
	return nil
}

// Duplicate returns another handle of a folder, which needs its own Close.
func (h Handle) Duplicate() (Handle, error) { return Handle{root: h.root, path: h.path}, nil }

var kinds = map[fs.FileMode]Kind{
	0: Regular, fs.ModeDir: Directory, fs.ModeSymlink: Symlink, fs.ModeSocket: Socket,
	fs.ModeDevice: BlockDevice, fs.ModeDevice | fs.ModeCharDevice: CharacterDevice,
}

func statOf(info fs.FileInfo, err error) (Stat, error) {
	if err != nil {
		return Stat{}, hostError(err)
	}
	s := sys.NewStat_t(info)
	return Stat{
		Device: s.Dev, Inode: s.Ino, Links: s.Nlink, Kind: kinds[s.Mode.Type()], Size: s.Size,
		Accessed: s.Atim, Modified: s.Mtim, Changed: s.Ctim,
	}, nil
}

// Lstat describes a name.
func (h Handle) Lstat(name string) (Stat, error) { return statOf(h.root.Lstat(h.at(name))) }

// Stat describes the file itself.
func (h Handle) Stat() (Stat, error) { return statOf(h.file.Stat()) }

// Readlink returns a link's target.
func (h Handle) Readlink(name string) (string, error) {
	target, err := h.root.Readlink(h.at(name))
	if err == nil && filepath.IsAbs(target) {
		target = "/" + filepath.ToSlash(target)[len(filepath.VolumeName(target))+1:]
	}
	return filepath.ToSlash(target), hostError(err)
}

// Mkdir makes a folder.
func (h Handle) Mkdir(name string) error { return hostError(h.root.Mkdir(h.at(name), folderMode)) }

// Unlink removes anything but a folder.
func (h Handle) Unlink(name string) error { return h.remove(name, false, syscall.EISDIR) }

// Rmdir removes an empty folder.
func (h Handle) Rmdir(name string) error { return h.remove(name, true, syscall.ENOTDIR) }

func (h Handle) remove(name string, isDir bool, otherwise error) error {
	if stat, err := h.Lstat(name); err == nil && (stat.Kind == Directory) != isDir {
		return otherwise
	}
	return hostError(h.root.Remove(h.at(name)))
}

// Rename moves a name within one root. os.Root replaces no folder, so an empty one is removed first.
func (h Handle) Rename(name string, to Handle, newName string) error {
	source, err := h.root.Lstat(h.at(name))
	if target, absent := h.root.Lstat(to.at(newName)); err == nil && absent == nil && target.IsDir() {
		switch {
		case os.SameFile(source, target):
			return nil
		case !source.IsDir():
			return syscall.EISDIR
		}
		if err := to.Rmdir(newName); err != nil {
			return err
		}
	}
	return hostError(h.root.Rename(h.at(name), to.at(newName)))
}

// Link gives a file another name within one root.
func (h Handle) Link(name string, to Handle, newName string) error {
	return hostError(h.root.Link(h.at(name), to.at(newName)))
}

// SetTimes sets the times of a name or, with "", of the open file itself. Go can do that only by its name.
func (h Handle) SetTimes(name string, accessed, modified int64) error {
	path := h.at(name)
	if name == "" {
		path = h.path
		named, _ := h.root.Stat(path)
		if open, err := h.file.Stat(); err != nil || !os.SameFile(named, open) {
			return syscall.ENOENT
		}
	}
	return hostError(h.root.Chtimes(path, time.Unix(0, accessed), time.Unix(0, modified)))
}

// ReadAt reads once. At the end of the file it returns 0, and no error.
func (h Handle) ReadAt(p []byte, offset int64) (int, error) {
	n, err := h.file.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

// WriteAt writes once: at the end, if the file is open for appending.
func (h Handle) WriteAt(p []byte, offset int64) (int, error) {
	if _, err := h.file.Seek(offset, io.SeekStart); err != nil {
		return 0, err
	}
	return h.file.Write(p)
}

// Truncate sets the file's size.
func (h Handle) Truncate(size int64) error { return h.file.Truncate(size) }

// Sync puts the file on its disk.
func (h Handle) Sync() error { return h.file.Sync() }

func (h Handle) control(f func(fd uintptr) error) error {
	file := h.file
	if file == nil {
		var err error
		if file, err = h.root.Open(h.path); err != nil {
			return err
		}
		defer file.Close()
	}
	return f(file.Fd())
}

// Rewind starts a folder's listing again.
func (h Handle) Rewind() error {
	_, err := h.file.Seek(0, io.SeekStart)
	return err
}

// List adds the next few names of a folder to names, without "." and "..". At the end it adds none.
func (h Handle) List(names []Name) ([]Name, error) {
	for before := len(names); len(names) == before; { // files that vanish make a batch short
		infos, err := h.file.Readdir(256)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return names, err
		}
		for _, info := range infos {
			names = append(names, Name{info.Name(), sys.NewStat_t(info).Ino, kinds[info.Mode().Type()]})
		}
	}
	return names, nil
}
