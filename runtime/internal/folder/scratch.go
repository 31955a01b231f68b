package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	homePattern = "wasched-tmp-*"
	sweepAgain  = 2 * time.Second
)

// Scratch makes the private folders of runs. They lie in a home that the process holds a lock
// in, by which another process can tell what a crash has left.
type Scratch struct {
	Folder string // default: the system's, which others may write to, and so is never swept

	mu    sync.Mutex
	home  *flock.Flock
	again *time.Timer
}

func lockOf(home string) *flock.Flock { return flock.New(filepath.Join(home, "lock")) }

// Sweep removes what processes that have ended left behind. It looks again a little later, since
// one that was killed just now may hold its lock still.
func (s *Scratch) Sweep() {
	if s.Folder != "" {
		s.sweep()
		s.again = time.AfterFunc(sweepAgain, s.sweep)
	}
}

func (s *Scratch) sweep() {
	homes, _ := fs.Glob(os.DirFS(s.Folder), homePattern)
	if len(homes) == 0 {
		return
	}
	// Whoever makes a home holds this until that is locked.
	making := lockOf(s.Folder)
	if making.Lock() != nil {
		return
	}
	_ = making.Close()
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
		making := lockOf(s.Folder)
		if err := making.Lock(); err != nil {
			return err
		}
		defer making.Close()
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
	if s.again != nil {
		s.again.Stop()
	}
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
