package release

import (
	"hash/fnv"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// This file lets daemons with different state folders notice that they run the same file. Each
// holds a read lock on one byte of the file's folder, which the file's name picks. That needs no
// right to write, works between users, and outlasts a save that replaces the file.

func (p Project) openClaim(kind int16, command int) (*os.File, unix.Flock_t, error) {
	path := p.Config
	if info, err := os.Lstat(filepath.Join(filepath.Dir(path), "..data")); err != nil || info.IsDir() {
		path = resolve(path) // but not in a ConfigMap, whose links lead elsewhere after each edit
	}
	name := fnv.New32a()
	name.Write([]byte(filepath.Base(path)))
	lock := unix.Flock_t{Type: kind, Start: int64(name.Sum32()), Len: 1}
	if path == "" {
		return nil, lock, os.ErrNotExist
	}
	folder, err := os.Open(filepath.Dir(path))
	if err == nil {
		err = unix.FcntlFlock(folder.Fd(), command, &lock)
	}
	return folder, lock, err
}

// Claim shows others that this process runs the file of schedules, until release is called.
func (p Project) Claim() (release func()) {
	folder, _, _ := p.openClaim(unix.F_RDLCK, unix.F_OFD_SETLK) // without it, only the state folder is guarded
	return func() { _ = folder.Close() }
}

// Claimed reports whether a process of this machine runs the file of schedules.
func (p Project) Claimed() bool {
	folder, lock, err := p.openClaim(unix.F_WRLCK, unix.F_OFD_GETLK)
	_ = folder.Close()
	return err == nil && lock.Type != unix.F_UNLCK
}
