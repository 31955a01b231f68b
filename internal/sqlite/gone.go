package sqlite

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// heldFile is a file that a writer has open, and the name that it had then.
type heldFile struct {
	path string
	info fs.FileInfo
}

// noteFiles learns which files [Store.Gone] is to look for.
func (s *Store) noteFiles() error {
	for _, path := range []string{s.path, s.path + "-wal", s.path + "-shm", s.lock.Path()} {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		s.files = append(s.files, heldFile{path, info})
	}
	return nil
}

// Gone reports whether the state folder, or a file of the journal in it, has been deleted, moved
// or replaced since Open. Another scheduler could then take the folder and run the same slots, so
// from then on every commit fails with [ErrGone]. It is not to be called after Close.
func (s *Store) Gone() bool {
	for _, file := range s.files {
		info, err := os.Stat(file.path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || err == nil && !os.SameFile(info, file.info) {
			s.gone.Store(true)
		}
	}
	return s.gone.Load()
}
