package folder

import (
	"errors"
	"io/fs"
	"path"
	"strings"
	"syscall"
)

// maxLinks is how many symbolic links one lookup follows.
const maxLinks = 40

// Finder resolves paths below a root. It keeps the last folder open, since programs work
// through one folder after the other: a stat is then a single system call.
type Finder struct {
	root, folder Handle
	path         string // of folder; empty if none is open
}

// Forget closes the folder. The caller does so whenever another may have taken its place.
func (f *Finder) Forget() {
	if f.path != "" {
		f.path = ""
		_ = f.folder.Close()
	}
}

// Entry is a name in a folder, which is open until the finder is next used.
type Entry struct {
	Folder Handle
	Name   string
	// Set by Look:
	Stat    Stat
	Missing bool
}

// Find returns the place of a path's last name. The path has slashes, and "" is the root.
func (f *Finder) Find(root Handle, at string) (Entry, error) {
	folder, name := path.Split(at)
	if name == ".." {
		folder, name = at, ""
	}
	if name == "" {
		name = "."
	}
	if folder == "" {
		f.Forget() // the caller may remove this name, which may be a link that led to the open folder
		return Entry{Folder: root, Name: name}, nil
	}
	if f.root != root || f.path != folder {
		f.Forget()
		opened, err := root.descend(folder)
		if err != nil {
			return Entry{}, err
		}
		f.root, f.folder, f.path = root, opened, folder
	}
	return Entry{Folder: f.folder, Name: name}, nil
}

// Look is Find with what is there. With follow, that is where a link leads.
func (f *Finder) Look(root Handle, at string, follow bool) (Entry, error) {
	for range maxLinks {
		e, err := f.Find(root, at)
		if err != nil {
			return e, err
		}
		if e.Stat, err = e.Folder.Lstat(e.Name); err != nil {
			if e.Missing = errors.Is(err, fs.ErrNotExist); e.Missing {
				return e, nil
			}
			return e, err
		}
		if !follow || e.Stat.Kind != Symlink {
			return e, nil
		}
		target, err := e.Folder.Readlink(e.Name)
		if err != nil {
			return e, err
		}
		if path.IsAbs(target) {
			return e, errEscape
		}
		at = at[:strings.LastIndexByte(at, '/')+1] + target
	}
	return Entry{}, syscall.ELOOP
}
