package wasi

import (
	"os"
	"slices"
	"strings"
	"syscall"
)

// This file gives SQLite real locks. WASI has none, so in a guest it locks a database by making
// the folder "<database>.lock". That would outlast a run that is stopped, cannot be made in a
// read-only grant, and means nothing to a native program. So the host takes the lock that the
// native SQLite would, and makes no folder.

const (
	lockSuffix     = ".lock"
	databaseHeader = "SQLite format 3\x00"
	// The bytes of a database that SQLite locks.
	lockedAt, lockedLength = 1 << 30, 512
)

// lockDatabase serves the making of a folder, if that stands for a lock.
func (s *System) lockDatabase(folderPath string) (isLock bool, err error) {
	name, named := strings.CutSuffix(folderPath, lockSuffix)
	if _, held := s.locks[folderPath]; held || !named {
		return held, syscall.EEXIST
	}
	at := s.locate(name)
	found, err := s.lookAtExisting(at, true)
	if err != nil || !slices.ContainsFunc(s.open, func(o *opening) bool { return isDatabase(o, found.Stat.Inode) }) {
		return false, nil
	}
	var locked *file // nil for one in memory, which nobody can change
	if found.onHost {
		exclusive := at.mount.writable
		if locked, _, err = s.openEntry(at.mount, found.Entry, request{read: true, write: exclusive}.hostFlags(false)); os.IsPermission(err) {
			exclusive = false
			locked, _, err = s.openEntry(at.mount, found.Entry, os.O_RDONLY)
		}
		if err != nil {
			return true, err
		}
		if !locked.TryLock(lockedAt, lockedLength, exclusive) {
			_ = locked.Close()
			return true, syscall.EEXIST
		}
	}
	if s.locks == nil {
		s.locks = map[string]*file{}
	}
	s.locks[folderPath] = locked
	return true, nil
}

// isDatabase reports whether a descriptor is of that file, and the file is SQLite's or may yet be.
func isDatabase(o *opening, inode uint64) bool {
	if o == nil || !o.readable {
		return false
	}
	content, isFile := o.object.(randomAccess)
	if !isFile {
		return false
	}
	if stat, err := content.Stat(); err != nil || stat.Inode != inode {
		return false
	}
	header := make([]byte, len(databaseHeader))
	n, err := content.ReadAt(header, 0)
	return err == nil && (n == 0 || string(header) == databaseHeader)
}

// unlockDatabase serves the removal of a folder, if that stands for a lock.
func (s *System) unlockDatabase(folderPath string) (isLock bool) {
	locked, held := s.locks[folderPath]
	if delete(s.locks, folderPath); locked != nil {
		_ = locked.Close()
	}
	return held
}
