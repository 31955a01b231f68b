package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/gofrs/flock"
)

const homePattern = "wasched-tmp-*"

// Scratch makes the private folders of runs. They lie in a home that the process holds a lock
// in, by which another process can tell what a crash has left.
type Scratch struct {
	Folder string // default: the system's, which others may write to, and so is never swept

	mu   sync.Mutex
	home *flock.Flock
}

func lockOf(home string) *flock.Flock { return flock.New(filepath.Join(home, "lock")) }

// Sweep removes what processes that have ended left behind.
func (s *Scratch) Sweep() {
	if s.Folder == "" {
		return
	}
	homes, _ := fs.Glob(os.DirFS(s.Folder), homePattern)
	for _, home := range homes {
		lock := lockOf(filepath.Join(s.Folder, home))
		if free, _ := lock.TryLock(); free {
			removeHome(lock)
		}
	}
}

func removeHome(lock *flock.Flock) {
	home := filepath.Dir(lock.Path())
	Remove(home)
	_ = lock.Close()
	_ = os.RemoveAll(home) // Windows keeps a file that is open
}

// Make makes an empty folder, which the caller must [Remove].
func (s *Scratch) Make() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for fresh := false; ; fresh = true {
		if s.home != nil {
			path, err := os.MkdirTemp(filepath.Dir(s.home.Path()), "")
			if fresh || !errors.Is(err, fs.ErrNotExist) {
				return path, err
			}
			_ = s.home.Close() // somebody has tidied it away
			s.home = nil
		}
		if err := s.makeHome(); err != nil {
			return "", err
		}
	}
}

func (s *Scratch) makeHome() error {
	if s.Folder != "" {
		if err := os.MkdirAll(s.Folder, 0o700); err != nil {
			return err
		}
	}
	home, err := os.MkdirTemp(s.Folder, homePattern)
	if err != nil {
		return err
	}
	s.home = lockOf(home)
	return s.home.Lock()
}

// Close removes the process's home. No run may be using it.
func (s *Scratch) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.home != nil {
		removeHome(s.home)
		s.home = nil
	}
}

// Remove deletes a folder as far as it can. os.RemoveAll holds a descriptor for each level, and
// a guest can nest tens of thousands. So each folder is moved up beside the first, and emptied there.
func Remove(top string) {
	for moved, folders := 0, []string{top}; len(folders) > 0; folders = folders[1:] {
		entries, _ := os.ReadDir(folders[0])
		for _, entry := range entries {
			path := filepath.Join(folders[0], entry.Name())
			if os.Remove(path) != nil && entry.IsDir() {
				moved++
				if beside := top + "-" + strconv.Itoa(moved); os.Rename(path, beside) == nil {
					folders = append(folders, beside)
				}
			}
		}
		_ = os.Remove(folders[0])
	}
}
