package wasi

import (
	"slices"
	"syscall"

	"github.com/wasched/wasched/runtime/internal/folder"
)

// This file gives numbers to what a guest has open.

// MaxOpen is how many descriptors a run may have, besides those that it starts with.
const MaxOpen = 256

// object is what a descriptor stands for: a *directory, a [randomAccess] or a [Stream].
type object interface{ Close() error }

// The flags of a descriptor.
const (
	flagAppend   = 1
	flagNonblock = 4
	flagsSync    = 2 | 8 | 16
)

// opening is one descriptor.
type opening struct {
	object
	kind               folder.Kind
	readable, writable bool
	flags              uint16
	offset             int64 // of a randomAccess
	initial            bool  // the guest started with it
	lastWrite          lastWrite
}

type table struct {
	streams [3]opening // those that the guest starts with; most runs use no other
	open    []*opening // by number, with gaps; nil until more than those is needed
	opened  int        // those that count towards MaxOpen
	closing []leaving
}

// descriptors makes the table at its first use. After the streams come the root, by which it is
// the working folder of every language, and the grants.
func (s *System) descriptors() []*opening {
	if s.open != nil {
		return s.open
	}
	s.open = []*opening{s.initial(0), s.initial(1), s.initial(2)}
	preopen := func(name, path string) {
		s.open = append(s.open, &opening{object: &directory{path: path, preopenedAs: name}, kind: folder.Directory, initial: true})
	}
	if preopen("/", "/"); s.RootOnly {
		return s.open
	}
	for _, m := range s.grants {
		if m.at != "/" {
			preopen(m.at, m.at)
		}
	}
	// C libraries ask the nearest of these folders whether a path may be written to. They pass
	// over the second slash, which hides the name from a Go guest that was not known for one.
	for _, path := range [...]string{tmpPath, devicesPath} {
		if !slices.ContainsFunc(s.grants, func(m *mount) bool { return m.at == path }) {
			preopen("/"+path, path)
		}
	}
	return s.open
}

func (s *System) initial(fd int) *opening {
	if s.streams[fd].object == nil {
		s.streams[fd] = s.standard(fd)
		s.streams[fd].initial = true
	}
	return &s.streams[fd]
}

func (s *System) lookup(fd uint32) (*opening, error) {
	if s.open == nil && fd < uint32(len(s.streams)) {
		return s.initial(int(fd)), nil
	}
	if open := s.descriptors(); uint64(fd) < uint64(len(open)) && open[fd] != nil {
		return open[fd], nil
	}
	return nil, syscall.EBADF
}

// onOpen adapts a function whose first parameter is a descriptor.
func onOpen(call func(*System, *opening, params) error) func(*System, params) error {
	return func(s *System, p params) error {
		o, err := s.lookup(p.u32(0))
		if err != nil {
			return err
		}
		return call(s, o, p)
	}
}

// Opened returns how many descriptors count towards [MaxOpen].
func (s *System) Opened() int { return s.opened }

// Full reports whether the guest may open no more.
func (s *System) Full() bool {
	s.closeSent()
	return s.opened+len(s.closing) >= MaxOpen
}

// add returns the lowest number that is free. The caller has seen that the table is not full.
func (s *System) add(o opening) int {
	s.opened++
	fd := slices.Index(s.descriptors(), nil)
	if fd < 0 {
		fd, s.open = len(s.open), append(s.open, nil)
	}
	s.open[fd] = &o
	return fd
}

func (s *System) close(fd uint32) error {
	o, err := s.lookup(fd)
	if err != nil {
		return err
	}
	s.descriptors()[fd] = nil
	if !o.initial {
		s.opened--
	}
	if s.linger(o) {
		return nil
	}
	return o.Close()
}

func (s *System) fdClose(p params) error { return s.close(p.u32(0)) }

func (s *System) fdRenumber(p params) error {
	from, to := p.u32(0), p.u32(1)
	moved, err := s.lookup(from)
	if err != nil || from == to {
		return err
	}
	// A program that redirects a standard stream moves it aside first, and so leaves a gap.
	if _, err := s.lookup(to); err != nil && to > 2 {
		return err
	}
	_ = s.close(to) // as with dup2, nobody hears of its error
	s.open[from], s.open[to] = nil, moved
	return nil
}

func (s *System) closeTable() {
	for fd, o := range s.open {
		if o != nil {
			s.open[fd] = nil
			_ = o.Close()
		}
	}
	for _, l := range s.closing {
		_ = l.Close()
	}
}
