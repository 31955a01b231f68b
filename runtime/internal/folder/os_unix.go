//go:build unix

package folder

import (
	"os"

	"golang.org/x/sys/unix"
)

// neverWait makes opening harmless if a FIFO or a terminal has just taken a file's place.
const neverWait = unix.O_NONBLOCK | unix.O_NOCTTY

func setAppend(f *os.File, enable bool) error {
	flags := unix.O_NONBLOCK
	if enable {
		flags |= unix.O_APPEND
	}
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETFL, flags)
	return err
}
