//go:build unix && !linux

package folder

import "golang.org/x/sys/unix"

// TryLock locks a file until this handle is closed, unless another has any of it. A lock of a
// range would belong to the process, and so to all runs.
func (h Handle) TryLock(_, _ int64, exclusive bool) bool {
	how := unix.LOCK_SH
	if exclusive {
		how = unix.LOCK_EX
	}
	return h.control(func(fd uintptr) error { return unix.Flock(int(fd), how|unix.LOCK_NB) }) == nil
}
