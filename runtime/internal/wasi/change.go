package wasi

import (
	"cmp"
	"syscall"

	"github.com/wasched/wasched/runtime/internal/folder"
)

// This file makes, removes and moves names, and sets their times.

// changeable returns why a name may not be changed, or nil.
func (at place) changeable() error {
	switch {
	case at.mount == nil || !at.mount.writable:
		return syscall.EROFS
	case at.path == at.mount.at:
		return syscall.EBUSY
	case at.dotted:
		return syscall.EINVAL
	}
	return nil
}

// lookAtName finds a name that is to be changed: with a slash at its end too, a link is not followed.
func (s *System) lookAtName(at place) (found, error) {
	at.wantFolder = false
	return s.look(at, false)
}

// lookAtOld finds a name that is to be removed or moved.
func (s *System) lookAtOld(at place) (found, error) {
	f, err := s.lookAtName(at)
	switch {
	case err != nil:
		return f, err
	case f.Missing:
		return f, syscall.ENOENT
	case at.wantFolder && f.Stat.Kind != folder.Directory:
		return f, syscall.ENOTDIR
	case !f.onHost:
		return f, syscall.EROFS
	}
	return f, nil
}

// lookAtNew finds the place for a name that must not be there yet.
func (s *System) lookAtNew(at place) (found, error) {
	f, err := s.lookAtName(at)
	if err == nil && !f.Missing {
		err = syscall.EEXIST
	}
	return f, cmp.Or(err, at.changeable())
}

func (s *System) pathCreateDirectory(at place, _ params) error {
	if isLock, err := s.lockDatabase(at.path); isLock {
		return err
	}
	f, err := s.lookAtNew(at)
	if err != nil {
		return err
	}
	return s.addName(at.mount, f.Entry, func() error { return f.Folder.Mkdir(f.Name) })
}

func (s *System) pathRemoveDirectory(at place, _ params) error {
	if s.unlockDatabase(at.path) {
		return nil
	}
	f, err := s.lookAtOld(at)
	if err := cmp.Or(err, at.changeable()); err != nil {
		return err
	}
	defer s.Forget()
	return s.removed(at, f, f.Folder.Rmdir(f.Name))
}

func (s *System) pathUnlinkFile(at place, _ params) error {
	if at.changeable() == nil && at.mount.quota == nil && !at.wantFolder { // no need to look first
		e, err := s.finder.Find(at.mount.root, at.inMount())
		if err != nil {
			return err
		}
		return e.Folder.Unlink(e.Name)
	}
	f, err := s.lookAtOld(at)
	if err := cmp.Or(err, at.changeable()); err != nil {
		return err
	}
	return s.removed(at, f, f.Folder.Unlink(f.Name))
}

func (s *System) removed(at place, f found, err error) error {
	if err == nil {
		s.refundName(at.mount, f.Stat)
	}
	return err
}

// pathSymlink refuses. A link could not lead its maker out, but could redirect another job's
// grant, or a program of the host that reads the folder.
func (s *System) pathSymlink(p params) error {
	at, err := s.resolve(p, 2, 3)
	if err == nil {
		_, err = s.lookAtNew(at)
	}
	return cmp.Or[error](err, syscall.EPERM)
}

// onMove adapts a function that gives a file another name. The old path is at parameter i, and
// is followed by the new one's descriptor and path.
func onMove(i int, call func(s *System, old found, from, to place) error) func(*System, params) error {
	return onPath(i, func(s *System, from place, p params) error {
		to, err := s.resolve(p, i+2, i+3)
		if err != nil {
			return err
		}
		old, err := s.source(from, to)
		if err != nil {
			return err
		}
		defer old.Folder.Close()
		return call(s, old, from, to)
	})
}

// source finds a file that is to get another name. Its folder needs closing. Only ordinary
// files are taken: a symbolic link under a new name is as good as a new one.
func (s *System) source(from, to place) (found, error) {
	f, err := s.lookAtOld(from)
	switch {
	case err != nil:
	case from.mount != to.mount && to.mount != nil:
		err = syscall.EXDEV // on which programs fall back to copying
	case from.mount != to.mount:
		err = syscall.EROFS
	case !f.Stat.Kind.Ordinary():
		err = syscall.EPERM
	default:
		err = cmp.Or(from.changeable(), to.changeable())
	}
	if err == nil {
		f.Folder, err = f.Folder.Duplicate()
	}
	return f, err
}

// pathLink is path_link(fd, flags, path, len, new fd, new path, len). It follows no link.
func (s *System) pathLink(old found, _, to place) error {
	name, err := s.lookAtNew(to)
	if err != nil {
		return err
	}
	if to.wantFolder {
		return syscall.ENOENT
	}
	return s.addName(to.mount, name.Entry, func() error { return old.Folder.Link(old.Name, name.Folder, name.Name) })
}

// pathRename is path_rename(fd, path, len, new fd, new path, len).
func (s *System) pathRename(old found, from, to place) error {
	if to.wantFolder && old.Stat.Kind != folder.Directory {
		return syscall.ENOTDIR
	}
	name, err := s.finder.Look(to.mount.root, to.inMount(), false)
	if err != nil {
		return err
	}
	defer s.Forget()
	if err := old.Folder.Rename(old.Name, name.Folder, name.Name); err != nil {
		return err
	}
	if !name.Missing && name.Stat.Inode != old.Stat.Inode {
		s.refundName(to.mount, name.Stat)
	}
	s.followRename(from.path, to.path)
	return nil
}

// pathSetTimes is path_filestat_set_times(fd, flags, path, len, accessed, modified, which).
func (s *System) pathSetTimes(at place, p params) error {
	return s.setTimes(at, p.u32(1)&followLinks != 0, p[4:])
}

func (s *System) setTimes(at place, follow bool, times params) error {
	f, err := s.lookAtExisting(at, follow)
	switch {
	case err != nil:
		return err
	case !f.onHost || !at.mount.writable:
		return syscall.EROFS
	case !f.Stat.Kind.Ordinary():
		return syscall.EPERM
	}
	accessed, modified, err := s.newTimes(f.Stat, times)
	if err != nil {
		return err
	}
	return f.Folder.SetTimes(f.Name, accessed, modified)
}
