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

	rightShutdown = 1 << 28

	// By the bits' numbers in WASI: 0 to 8 read, write, seek and sync a file, 21 to 23 get and set its
	// size and times, and 27 polls it.
	rightsOfFiles = 1<<9 - 1 | 7<<21 | 1<<27
	// 9 to 18, 20 and 24 to 26 work on paths and list, 3 and 4 set flags and sync, and 21 and 23
	// get and set the folder's times.
	rightsOfFolders = 1<<19 - 1<<9 | 1<<20 | 7<<24 | 3<<3 | 5<<21
)

func (s *System) rights(o *opening) (own, inherited uint64) {
	own = rightsOfFiles
	switch object := o.object.(type) {
	case *directory:
		// Without rightWrite, C's access says that nothing below may be written. Its open then asks
		// for rightAllocate still, by which pathOpen knows a writer, and answers EROFS.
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
	if f, ok := o.object.(*outputFile); ok {
		f.appends = flags&flagAppend != 0
	}
	o.flags = flags
	return nil
}

func (o *opening) preopenedPath() (string, error) {
	if d, ok := o.object.(*directory); ok && d.preopened() {
		return d.preopenedAs, nil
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
