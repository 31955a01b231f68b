//go:build unix

package folder

import (
	"math"

	"golang.org/x/sys/unix"
)

// neverWait makes opening harmless if a FIFO or a terminal has just taken a file's place.
const neverWait = unix.O_NONBLOCK | unix.O_NOCTTY

// SetAppend says whether writes go to the end of the file.
func (h Handle) SetAppend(enable bool) error {
	flags := unix.O_NONBLOCK
	if enable {
		flags |= unix.O_APPEND
	}
	return h.control(func(fd uintptr) error {
		_, err := unix.FcntlInt(fd, unix.F_SETFL, flags)
		return err
	})
}

func (h Handle) volume() (volume, error) {
	var s unix.Statfs_t
	err := h.control(func(fd uintptr) error { return unix.Fstatfs(int(fd), &s) })
	v := volume{size: s.Blocks * uint64(s.Bsize), free: s.Bavail * uint64(s.Bsize), freeFiles: s.Ffree}
	if s.Files == 0 { // it makes them as they are needed
		v.freeFiles = math.MaxUint32
	}
	return v, err
}
