package wasi

import (
	"cmp"
	"os"
	"syscall"

	"github.com/wasched/wasched/runtime/internal/folder"
)

// This file opens and reads what a path names.

const followLinks = 1

// pathFilestatGet is path_filestat_get(fd, flags, path, len, result).
func (s *System) pathFilestatGet(p params) error {
	at, err := s.resolve(p, 0, 2)
	if name, _ := s.span(p, 2); err != nil && string(name) == ".." { // a listing has it, so it can be looked at
		at, err = s.parentOf(p.u32(0))
	}
	if err != nil {
		return err
	}
	stat, err := s.stat(at, p.u32(1)&followLinks != 0)
	if err != nil {
		return err
	}
	return s.putStat(p.u32(4), stat)
}

// pathReadlink is path_readlink(fd, path, len, buf, cap, result).
func (s *System) pathReadlink(at place, p params) error {
	buffer, err := s.span(p, 3)
	if err != nil {
		return err
	}
	link, err := s.lookAtExisting(at, false)
	if err != nil {
		return err
	}
	if link.Stat.Kind != folder.Symlink {
		return syscall.EINVAL
	}
	target, err := link.Folder.Readlink(link.Name)
	return cmp.Or(err, s.put32(p.u32(5), copy(buffer, target)))
}

// request is what an open asks for.
type request struct {
	create, folder, exclusive, truncate bool
	read, write                         bool
	flags                               uint16
}

// pathOpen is path_open(fd, flags, path, len, open flags, rights, inherited rights, descriptor's flags, result).
func (s *System) pathOpen(at place, p params) error {
	how, rights := p.u32(4), p[5]
	r := request{
		create: how&1 != 0, folder: how&2 != 0, exclusive: how&5 == 5, truncate: how&8 != 0,
		write: rights&(rightWrite|rightAllocate) != 0, flags: uint16(p[7]) & (flagAppend | flagNonblock | flagsSync),
	}
	r.read = rights&rightRead != 0 || !r.write
	result, err := s.view(p.u32(8), 4)
	if err != nil {
		return err
	}
	if s.Full() {
		return ErrTooMany
	}
	f, err := s.look(at, p.u32(1)&followLinks != 0 && !r.exclusive)
	if err != nil {
		return err
	}
	if err := r.refusal(at, f); err != nil {
		return err
	}
	o := opening{kind: f.Stat.Kind, readable: r.read, writable: r.write, flags: r.flags}
	switch {
	case f.onHost:
		err = s.openOnHost(&o, at, f, r)
	case at.special == nil:
		o.object = &directory{path: at.path}
	case at.special.output != nil:
		o.object = s.openOutput(r)
	case at.special.stream != nil:
		o.object, o.kind = at.special.stream.object, at.special.stream.kind
	default:
		o.object = openSpecial{at.special, at.path}
	}
	if err == nil {
		le.PutUint32(result, uint32(s.add(o)))
	}
	return err
}

// refusal returns the error of an open, as far as a look can tell.
func (r request) refusal(at place, f found) error {
	changes := r.write || r.truncate || f.Missing
	switch kind := f.Stat.Kind; {
	case r.create && r.folder:
		return syscall.EINVAL
	case f.Missing && !r.create:
		return syscall.ENOENT
	case !f.Missing && r.exclusive:
		return syscall.EEXIST
	case f.Missing && at.wantFolder, kind == folder.Directory && (changes || r.create):
		return syscall.EISDIR
	case kind == folder.Symlink:
		return syscall.ELOOP
	case r.folder && kind != folder.Directory:
		return syscall.ENOTDIR
	case at.special != nil && (kind == folder.CharacterDevice || at.special.output != nil):
		return nil
	case changes && (!f.onHost || !at.mount.writable):
		return syscall.EROFS
	case !f.Missing && !kind.Ordinary():
		return syscall.EPERM
	}
	return nil
}

// hostFlags returns the flags for the host's open. Those that make a change are left out where none is allowed.
func (r request) hostFlags(writable bool) (flags int) {
	for _, f := range [...]struct {
		asked bool
		flag  int
	}{
		{r.write && r.read, os.O_RDWR},
		{r.write && !r.read, os.O_WRONLY},
		{r.create && writable, os.O_CREATE},
		{r.exclusive, os.O_EXCL},
		{r.truncate, os.O_TRUNC},
		{r.flags&flagAppend != 0, os.O_APPEND},
		{r.flags&flagsSync != 0, os.O_SYNC},
	} {
		if f.asked {
			flags |= f.flag
		}
	}
	return flags
}

func (s *System) openOnHost(o *opening, at place, f found, r request) error {
	open := func() error {
		opened, stat, err := s.openEntry(at.mount, f.Entry, r.hostFlags(at.mount.writable))
		if err != nil {
			return err
		}
		if o.object, o.kind = opened, stat.Kind; stat.Kind == folder.Directory {
			o.object = &directory{path: at.path, host: opened}
		}
		return nil
	}
	switch {
	case f.Missing:
		return s.addName(at.mount, f.Entry, open)
	case r.truncate:
		return s.charge(at.mount, -f.Stat.Size, open)
	}
	return open()
}
