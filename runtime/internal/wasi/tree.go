package wasi

import (
	"bytes"
	"hash/fnv"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/wasched/wasched/runtime/internal/folder"
)

// This file says what lies at a path: something in a folder of the host, something of our own
// making, or nothing.

const (
	// MaxPath is the length in bytes of the longest path.
	MaxPath = 4096
	// folderAge is how long the last folder is used before it is looked up again.
	folderAge = time.Millisecond
)

// mount is a folder of the host in the guest's tree.
type mount struct {
	at       string
	writable bool
	quota    *quota // of /tmp

	root    folder.Handle
	isOpen  bool
	scratch string // the folder to remove at the end
}

type tree struct {
	grants     []*mount
	tmp, zones *mount // nil until they are used

	// Whether a grant takes the place of each builtin, as of its first use: a bit for each.
	asked, hidden uint32

	finder  folder.Finder
	foundAt time.Duration // when the finder last started afresh
	paid    int           // descriptors, for the mounts and the finder
}

// Grant shows a folder of the host at a clean, absolute path. If base is not empty, the folder
// is relative to that. All grants come before the guest's first call.
func (s *System) Grant(at, base, hostPath string, writable bool) error {
	m := &mount{at: at, writable: writable}
	s.grants = append(s.grants, m)
	return s.openMount(m, base, hostPath)
}

func (s *System) openMount(m *mount, base, hostPath string) (err error) {
	for needed := max(2, s.paid+1); s.paid < needed; s.paid++ {
		if !s.Descriptors.TakeGranted() {
			return ErrTooMany
		}
	}
	m.root, err = folder.Open(base, hostPath)
	m.isOpen = err == nil
	return err
}

func (s *System) closeTree() {
	s.finder.Forget()
	for _, m := range s.grants {
		m.close()
	}
	s.tmp.close()
	s.zones.close()
	for ; s.paid > 0; s.paid-- {
		s.Descriptors.Release()
	}
}

func (m *mount) close() {
	if m != nil && m.isOpen {
		_ = m.root.Close()
	}
	if m != nil && m.scratch != "" {
		folder.Remove(m.scratch)
	}
}

// Forget has the next path looked up afresh. It follows each call by which the guest could
// learn that somebody else has moved a folder.
func (s *System) Forget() { s.finder.Forget() }

// place is a path of the guest's. With neither a mount nor a special file, it is outside all grants.
type place struct {
	path       string // absolute and clean
	wantFolder bool   // it was written with a slash or a dot at its end
	dotted     bool   // its last name was "." or "..", which cannot be removed or moved
	mount      *mount
	special    *special
	names      []string // of a folder in [System.Own]
}

// within reports whether a path is a folder, or below it.
func within(path, folder string) bool {
	return strings.HasPrefix(path, folder) && (len(path) == len(folder) || path[len(folder)] == '/' || folder == "/")
}

// inMount returns the path below the place's mount.
func (p place) inMount() string { return strings.TrimPrefix(p.path[len(p.mount.at):], "/") }

// onPath adapts a function that has a folder's descriptor first, and a path at parameter i.
func onPath(i int, call func(*System, place, params) error) func(*System, params) error {
	return func(s *System, p params) error {
		at, err := s.resolve(p, 0, i)
		if err != nil {
			return err
		}
		return call(s, at, p)
	}
}

// resolve reads a path from the parameters of a descriptor, and of a pointer and a length.
// ".." is resolved in the text. It may leave the folder only if the guest started with that:
// a library that opens one counts on staying inside.
func (s *System) resolve(p params, fd, text int) (place, error) {
	if p.u32(text+1) > MaxPath {
		return place{}, syscall.ENAMETOOLONG
	}
	name, err := s.span(p, text)
	if err != nil {
		return place{}, err
	}
	from, err := s.directoryOf(p.u32(fd))
	switch {
	case err != nil:
		return place{}, err
	case len(name) == 0:
		return place{}, syscall.ENOENT
	case bytes.IndexByte(name, 0) >= 0:
		return place{}, syscall.EINVAL
	case !from.preopened() && (name[0] == '/' || within(path.Clean(string(name)), "..")):
		return place{}, syscall.EPERM
	}
	start := strings.TrimSuffix(from.path, "/")
	if name[0] == '/' {
		start = ""
	}
	whole := start + "/" + string(name)
	clean := path.Clean(whole)
	if len(clean) > MaxPath {
		return place{}, syscall.ENAMETOOLONG
	}
	at := s.locate(clean)
	trimmed := strings.TrimRight(whole, "/")
	at.dotted = strings.HasSuffix(trimmed, "/.") || strings.HasSuffix(trimmed, "/..")
	at.wantFolder = at.dotted || trimmed != whole
	return at, nil
}

// locate finds the nearest grant of a clean path, or what every guest has there. That gives
// way to a grant of its own path, and to what a grant further up really has.
func (s *System) locate(path string) place {
	if now := s.Guest.Elapsed(); now-s.foundAt > folderAge {
		s.foundAt = now
		s.Forget()
	}
	at := place{path: path}
	for _, m := range s.grants {
		if within(path, m.at) && (at.mount == nil || len(m.at) > len(at.mount.at)) {
			at.mount = m
		}
	}
	if s.Own != nil && within(path, OwnPath) && (at.mount == nil || at.mount.at == "/") {
		return s.Own.locate(path)
	}
	i := slices.IndexFunc(builtins, func(b builtin) bool { return within(path, b.path) })
	if i < 0 || at.mount != nil && s.hides(at.mount, i) {
		return at
	}
	return builtins[i].locate(s, path)
}

// hides reports whether a grant takes the place of a builtin. That holds for the whole run, or
// a job that removes its own tmp and makes it again would lose what it writes there.
func (s *System) hides(m *mount, builtin int) bool {
	path, bit := builtins[builtin].path, uint32(1)<<builtin
	if within(m.at, path) {
		return true
	}
	if s.asked&bit == 0 {
		s.asked |= bit
		if e, err := s.finder.Look(m.root, place{path: path, mount: m}.inMount(), false); err == nil && !e.Missing {
			s.hidden |= bit
		}
	}
	return s.hidden&bit != 0
}

// writableBelow reports whether the guest may write below a folder.
func (s *System) writableBelow(path string) bool {
	m := s.locate(path).mount
	return m != nil && m.writable || path == devicesPath
}

// madeUp lists the names that the tree has in a folder, and the host does not: the ways to the
// grants and, outside those, to what every guest has.
func (s *System) madeUp(at place) (names []string) {
	add := func(target string) {
		if within(target, at.path) && target != at.path {
			name, _, _ := strings.Cut(strings.TrimPrefix(target[len(at.path):], "/"), "/")
			names = append(names, name)
		}
	}
	names = slices.Clone(at.names)
	for _, m := range s.grants {
		add(m.at)
	}
	if s.Own != nil {
		add(OwnPath)
	}
	for i := 0; at.mount == nil && i < len(builtins); i++ {
		if within(builtins[i].path, at.path) && s.exists(builtins[i]) {
			add(builtins[i].path)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// madeUpStat describes something that is not on a disk.
func madeUpStat(path string, kind folder.Kind, size int) folder.Stat {
	inode := fnv.New64a()
	inode.Write([]byte(path))
	return folder.Stat{Inode: inode.Sum64()>>12 | 1, Links: 1, Kind: kind, Size: int64(size)}
}

// found is what lies at a place. Its entry has a folder only if it is on the host.
type found struct {
	folder.Entry
	onHost bool
}

// look finds out what lies at a place. If that is missing, its folder is there.
func (s *System) look(at place, follow bool) (f found, err error) {
	switch {
	case at.special != nil:
		f.Stat, err = at.special.stat(at.path)
	case at.mount != nil:
		if err := s.ready(at.mount); err != nil {
			return f, err
		}
		f.Entry, err = s.finder.Look(at.mount.root, at.inMount(), follow || at.wantFolder)
		f.onHost = true
		if (err != nil || f.Missing) && len(s.madeUp(at)) > 0 {
			return found{Entry: folder.Entry{Stat: madeUpStat(at.path, folder.Directory, 0)}}, nil
		}
	case at.names != nil || len(s.madeUp(at)) > 0:
		f.Stat = madeUpStat(at.path, folder.Directory, 0)
	default:
		above := s.locate(path.Dir(at.path))
		if f.Missing = above.names != nil || len(s.madeUp(above)) > 0; !f.Missing {
			err = syscall.ENOENT
		}
	}
	if err == nil && at.wantFolder && !f.Missing && f.Stat.Kind != folder.Directory {
		err = syscall.ENOTDIR
	}
	return f, err
}

// lookAtExisting is look for something that must be there.
func (s *System) lookAtExisting(at place, follow bool) (found, error) {
	f, err := s.look(at, follow)
	if f.Missing {
		err = syscall.ENOENT
	}
	return f, err
}

func (s *System) stat(at place, follow bool) (folder.Stat, error) {
	f, err := s.lookAtExisting(at, follow)
	return f.Stat, err
}
