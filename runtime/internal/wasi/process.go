package wasi

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"
	"syscall"
	"time"
)

// This file serves arguments, variables, clocks and randomness.

const (
	clockRealtime  = 0
	clockMonotonic = 1
	// The clocks of a process's and a thread's CPU time follow. They count wall time.
	lastClock = 3
)

func (s *System) procExit(p params) error {
	s.Guest.Exit(int32(p[0]))
	return nil
}

// putSizes stores how many strings there are, and how much room they need.
func (s *System) putSizes(list []string, p params) error {
	return cmp.Or(s.put32(p.u32(0), len(list)), s.put32(p.u32(1), terminatedSize(list)))
}

// putStrings stores an array of pointers, and the C strings that they point to.
func (s *System) putStrings(list []string, p params) error {
	pointers, err := s.view(p.u32(0), 4*uint64(len(list)))
	text, textErr := s.view(p.u32(1), uint64(terminatedSize(list)))
	if err := cmp.Or(err, textErr); err != nil {
		return err
	}
	at := 0
	for i, item := range list {
		le.PutUint32(pointers[4*i:], p.u32(1)+uint32(at))
		at += copy(text[at:], item) + 1
		text[at-1] = 0
	}
	return nil
}

func terminatedSize(list []string) int {
	size := len(list)
	for _, s := range list {
		size += len(s)
	}
	return size
}

// Environ returns the variables by which languages find what the tree has for them, and the
// run's own. Of equal keys it keeps the last, since guests' libraries disagree on which one wins.
func (s *System) Environ() []string {
	if s.environment != nil {
		return s.environment
	}
	// Some builds of CPython keep every path that starts with "/usr" to themselves, so theirs starts with "/.".
	signposts := [...]string{"TZ=" + s.zoneName(), "ZONEINFO=" + zonesPath, "PYTHONTZPATH=/." + zonesPath, "SSL_CERT_FILE=" + authoritiesPath}
	kept := make([]string, 0, len(signposts)+len(s.Env))
	index := map[string]int{}
	for _, variables := range [][]string{signposts[:], s.Env} {
		for _, variable := range variables {
			key, _, _ := strings.Cut(variable, "=")
			if i, seen := index[key]; seen {
				kept[i] = variable
			} else {
				index[key], kept = len(kept), append(kept, variable)
			}
		}
	}
	s.environment = kept
	return kept
}

// clock reads one of the guest's clocks, in nanoseconds.
func (s *System) clock(id uint32) uint64 {
	switch {
	case id == clockMonotonic:
		return uint64(time.Second + s.Guest.Elapsed()) // Go guests abort on a reading of 0
	case id != clockRealtime:
		return uint64(s.Guest.Elapsed())
	case s.Now != nil:
		return uint64(s.Now().UnixNano())
	}
	return uint64(time.Now().UnixNano())
}

func (s *System) clockResGet(p params) error {
	if p.u32(0) > lastClock {
		return syscall.EINVAL
	}
	return s.put64(p.u32(1), uint64(time.Microsecond))
}

func (s *System) clockTimeGet(p params) error {
	if p.u32(0) > lastClock {
		return syscall.EINVAL
	}
	return s.put64(p.u32(2), s.clock(p.u32(0)))
}

func (s *System) randomGet(p params) error {
	b, err := s.span(p, 0)
	s.fillRandom(b)
	return err
}

func (s *System) fillRandom(b []byte) {
	for chunk := range slices.Chunk(b, chunkSize/8) { // far slower than a copy
		rand.Read(chunk)
		s.Guest.Check()
	}
}
