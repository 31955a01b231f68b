package wasi

import (
	"syscall"

	"github.com/wasched/wasched/runtime/internal/folder"
)

// This file tells a guest about its descriptors and files, and changes their flags and times.

// Rights only tell a C library what a descriptor is good for. Grants decide what is allowed.
const (
	rightRead     = 1 << 1
	rightSeek     = 1 << 2
	rightTell     = 1 << 5
	rightWrite    = 1 << 6
	rightAllocate = 1 << 8

	rightsOfFiles   = 1<<9 - 1 | 7<<21 | 1<<27                    // fd_*, and poll
	rightsOfFolders = 1<<3 | 1<<4 | 1<<19 - 1<<9 | 3<<20 | 15<<23 // path_*, and what a folder takes of fd_*
	rightShutdown   = 1 << 28
)

func (s *System) rights(o *opening) (own, inherited uint64) {
	own = rightsOfFiles
	switch object := o.object.(type) {
	case *directory:
		// The other rights of a writer stay, by which an open for writing is known, and gets EROFS.
		if inherited = rightsOfFolders | rightsOfFiles; !s.writableBelow(object.path) {
			inherited &^= rightWrite
		}
		return rightsOfFolders, inherited
	case Stream:
		own = own&^(rightSeek|rightTell) | rightShutdown
	}
	if !o.readable {
		own &^= rightRead
	}
	if !o.writable {
		own &^= rightWrite
	}
	return own, 0
}

func (s *System) fdFdstatGet(o *opening, p params) error {
	b, err := s.view(p.u32(1), 24)
	if err != nil {
		return err
	}
	own, inherited := s.rights(o)
	le.PutUint64(b, uint64(o.kind)|uint64(o.flags)<<16)
	le.PutUint64(b[8:], own)
	le.PutUint64(b[16:], inherited)
	return nil
}

func (s *System) fdSetFlags(o *opening, p params) error {
	flags := o.flags&flagsSync | uint16(p[1])&(flagAppend|flagNonblock)
	if f, ok := o.object.(*file); ok && f.appends != (flags&flagAppend != 0) {
		if err := f.SetAppend(!f.appends); err != nil {
			return err
		}
		f.appends = !f.appends
	}
	o.flags = flags
	return nil
}

func (o *opening) preopenedPath() (string, error) {
	if d, ok := o.object.(*directory); ok && d.preopened {
		return d.path, nil
	}
	return "", syscall.EBADF
}

func (s *System) fdPrestatGet(o *opening, p params) error {
	path, err := o.preopenedPath()
	if err != nil {
		return err
	}
	return s.put64(p.u32(1), uint64(len(path))<<32)
}

func (s *System) fdPrestatDirName(o *opening, p params) error {
	path, err := o.preopenedPath()
	if err != nil {
		return err
	}
	b, err := s.span(p, 1)
	if err == nil && copy(b, path) < len(path) {
		return syscall.ENAMETOOLONG
	}
	return err
}

func (s *System) putStat(ptr uint32, stat folder.Stat) error {
	b, err := s.view(ptr, 64)
	if err != nil {
		return err
	}
	for i, field := range [...]uint64{
		stat.Device, stat.Inode, uint64(stat.Kind), stat.Links, uint64(stat.Size),
		uint64(stat.Accessed), uint64(stat.Modified), uint64(stat.Changed),
	} {
		le.PutUint64(b[8*i:], field)
	}
	return nil
}

func (s *System) statOf(o *opening) (folder.Stat, error) {
	switch object := o.object.(type) {
	case randomAccess:
		return object.Stat()
	case *directory:
		if object.host != nil {
			return object.host.Stat()
		}
		return s.stat(s.locate(object.path), true)
	}
	return folder.Stat{Kind: o.kind, Links: 1}, nil
}

func (s *System) fdFilestatGet(o *opening, p params) error {
	stat, err := s.statOf(o)
	if err != nil {
		return err
	}
	return s.putStat(p.u32(1), stat)
}

// newTimes works out a file's times from three parameters: two times, and what to do with each.
func (s *System) newTimes(old folder.Stat, p params) (accessed, modified int64, err error) {
	const given, now = 1, 2
	times := [2]int64{old.Accessed, old.Modified}
	for i := range times {
		switch p.u32(2) >> (2 * i) & (given | now) {
		case given:
			times[i] = int64(p[i])
		case now:
			times[i] = int64(s.clock(clockRealtime))
		case given | now:
			err = syscall.EINVAL
		}
	}
	return times[0], times[1], err
}

func (s *System) fdSetTimes(o *opening, p params) error {
	if d, ok := o.object.(*directory); ok {
		return s.setTimes(s.locate(d.path), true, p[1:])
	}
	f, ok := o.object.(*file)
	if !ok || !f.mount.writable {
		return syscall.EROFS
	}
	old, err := f.Stat()
	if err != nil {
		return err
	}
	accessed, modified, err := s.newTimes(old, p[1:])
	if err != nil {
		return err
	}
	return f.SetTimes("", accessed, modified)
}
