package wasi

import (
	"os"
	"path"
	"slices"
	"syscall"

	"github.com/wasched/wasched/runtime/internal/folder"
)

// directory is an open folder. Paths below it go by its path, so that they reach other grants.
type directory struct {
	path        string
	preopenedAs string // its name, if the guest started with it
	host        *file  // nil if the folder is made up, or was preopened and has not been listed
	listing     *listing
}

func (d *directory) preopened() bool { return d.preopenedAs != "" }

func (d *directory) Close() error {
	if d.host == nil {
		return nil
	}
	return d.host.Close()
}

func (s *System) directoryOf(fd uint32) (*directory, error) {
	o, err := s.lookup(fd)
	if err != nil {
		return nil, err
	}
	if d, ok := o.object.(*directory); ok {
		return d, nil
	}
	return nil, syscall.ENOTDIR
}

func (s *System) parentOf(fd uint32) (place, error) {
	d, err := s.directoryOf(fd)
	if err != nil {
		return place{}, err
	}
	return s.locate(path.Dir(d.path)), nil
}

// followRename keeps the open folders' paths right when the guest has moved one.
func (s *System) followRename(from, to string) {
	for _, o := range s.open {
		if o == nil {
			continue
		}
		if d, ok := o.object.(*directory); ok && !d.preopened() && within(d.path, from) && len(to)+len(d.path)-len(from) <= MaxPath {
			d.path = to + d.path[len(from):]
		}
	}
}

// openDirectory opens the host's side of a preopened folder, if it has one.
func (s *System) openDirectory(d *directory) error {
	if d.host != nil || !d.preopened() {
		return nil
	}
	at := s.locate(d.path)
	at.wantFolder = true
	f, err := s.lookAtExisting(at, true)
	if err == nil && f.onHost {
		d.host, _, err = s.openEntry(at.mount, f.Entry, os.O_RDONLY)
	}
	return err
}

// listing is a pass through a folder: the dots, the names that are made up, and then the host's.
// A cookie is the number of names before one.
type listing struct {
	cookie uint64
	batch  []folder.Name
	next   int // in batch
	madeUp []string
}

func (s *System) startListing(d *directory) error {
	if err := s.openDirectory(d); err != nil {
		return err
	}
	if d.host != nil && d.listing != nil {
		if err := d.host.Rewind(); err != nil {
			return err
		}
	}
	l := &listing{madeUp: s.madeUp(s.locate(d.path))}
	for _, name := range append([]string{".", ".."}, l.madeUp...) {
		at := path.Join(d.path, name)
		stat := s.statInListing(at)
		l.batch = append(l.batch, folder.Name{Name: name, Inode: stat.Inode, Kind: stat.Kind})
	}
	d.listing = l
	return nil
}

// statInListing always has an inode, for C libraries give up at one of 0. It does not make /tmp.
func (s *System) statInListing(path string) folder.Stat {
	if at := s.locate(path); at.mount == nil || at.mount.isOpen {
		if stat, err := s.stat(at, true); err == nil {
			return stat
		}
	}
	return madeUpStat(path, folder.Directory, 0)
}

// peek returns the listing's next name, or nil at its end.
func (d *directory) peek() (*folder.Name, error) {
	l := d.listing
	for l.next == len(l.batch) {
		if d.host == nil {
			return nil, nil
		}
		d.host.system.Guest.Check()
		names, err := d.host.List(l.batch[:0])
		if l.batch, l.next = names, 0; len(names) == 0 {
			return nil, err
		}
		l.batch = slices.DeleteFunc(names, func(n folder.Name) bool { return slices.Contains(l.madeUp, n.Name) })
	}
	return &l.batch[l.next], nil
}

// fdReaddir is fd_readdir(fd, buf, cap, cookie, result). A buffer that is not full means the end,
// so the last name may be cut short. That one comes again in the next call.
func (s *System) fdReaddir(o *opening, p params) error {
	d, ok := o.object.(*directory)
	if !ok {
		return syscall.ENOTDIR
	}
	buffer, err := s.span(p, 1)
	if cookie := p[3]; err == nil && (d.listing == nil || cookie == 0 || cookie < d.listing.cookie) {
		err = s.startListing(d)
	}
	if err != nil {
		return err
	}
	filled := 0
	for l := d.listing; filled < len(buffer); l.next, l.cookie = l.next+1, l.cookie+1 {
		name, err := d.peek()
		if err != nil {
			return err
		}
		if name == nil {
			break
		}
		if l.cookie < p[3] {
			continue
		}
		var head [24]byte
		le.PutUint64(head[:], l.cookie+1)
		le.PutUint64(head[8:], name.Inode)
		le.PutUint64(head[16:], uint64(len(name.Name))|uint64(name.Kind)<<32)
		whole := filled + len(head) + len(name.Name)
		filled += copy(buffer[filled:], head[:])
		if filled += copy(buffer[filled:], name.Name); filled < whole {
			break
		}
	}
	return s.put32(p.u32(4), filled)
}
