package sqlite

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

// coarsestStamp is how long a folder may go on changing under one modification time.
const coarsestStamp = 2 * time.Second

// holding knows which files a writer has open, and notices when their names lead elsewhere.
type holding struct {
	mu    sync.Mutex
	files map[string]fs.FileInfo // by path
	gone  bool

	// No file can go without changing the folder. Looking only at that is much cheaper: on
	// Linux, asking about a file makes its next write update the inode too.
	dir    string
	folder fs.FileInfo
	since  time.Time // when the folder was first seen so
	calm   bool      // the files have been looked at since its stamp ran out
}

func hold(paths ...string) (*holding, error) {
	h := &holding{dir: filepath.Dir(paths[0]), files: map[string]fs.FileInfo{}}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		h.files[path] = info
	}
	return h, nil
}

func (h *holding) lost() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	folder, err := os.Stat(h.dir)
	switch {
	case err != nil || !os.SameFile(folder, h.folder) || !folder.ModTime().Equal(h.folder.ModTime()):
		h.folder, h.since, h.calm = folder, time.Now(), false
	case h.calm:
		return h.gone
	default:
		h.calm = time.Since(h.since) > coarsestStamp
	}
	for path, held := range h.files {
		info, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || err == nil && !os.SameFile(info, held) {
			h.gone = true
		}
	}
	return h.gone
}

// Gone reports whether the state folder, or a file of the journal in it, has been deleted, moved
// or replaced since Open. Another scheduler could then take the folder and run the same slots, so
// from then on every commit fails with [ErrGone]. It is not to be called after Close.
func (s *Store) Gone() bool { return s.held != nil && s.held.lost() }
